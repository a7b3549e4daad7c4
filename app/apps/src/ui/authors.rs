//! How each kind of author is shown.

use choir_api::AuthorKind;
use icondata_lu as icons;

/// A tone, an icon and a name.
pub fn look_of_author(kind: AuthorKind) -> (&'static str, icondata_core::Icon, &'static str) {
    match kind {
        AuthorKind::User => ("success", icons::LuUser, "You"),
        AuthorKind::Terminal => ("success", icons::LuTerminal, "You"),
        AuthorKind::Drive => ("success", icons::LuHardDrive, "The drive"),
        AuthorKind::Agent => ("accent", icons::LuSparkles, "Agent"),
        AuthorKind::Restore => ("neutral", icons::LuUndo2, "Choir"),
        AuthorKind::Mixed => ("warning", icons::LuUsers, "A run, or you"),
        AuthorKind::Unknown => ("neutral", icons::LuCircleDashed, "Unknown"),
    }
}
