//! How a run's status is shown.

use choir_api::{CopyState, Run, RunStatus};
use icondata_lu as icons;

/// Its tone, its icon and its name.
pub fn look_of(run: &Run) -> (&'static str, icondata_core::Icon, &'static str) {
    let (tone, icon) = match run.status {
        RunStatus::Failed if run.undone_at.is_some() => {
            return ("danger", icons::LuUndo2, "Failed, undone");
        }
        _ if run.undone_at.is_some() => return ("neutral", icons::LuUndo2, "Undone"),
        RunStatus::Succeeded if run.copy == Some(CopyState::Open) => {
            return ("accent", icons::LuGitBranch, "To review");
        }
        RunStatus::Succeeded if run.copy == Some(CopyState::Dropped) => {
            return ("neutral", icons::LuTrash2, "Dropped");
        }
        _ if run.copy == Some(CopyState::Published) => {
            return ("success", icons::LuGitPullRequest, "Published");
        }
        _ if run.copy == Some(CopyState::Merged) => {
            return ("success", icons::LuGitMerge, "Merged");
        }
        RunStatus::Queued => ("neutral", icons::LuClock),
        RunStatus::Running | RunStatus::Verifying => ("accent spinning", icons::LuLoaderCircle),
        RunStatus::Waiting => ("warning", icons::LuHand),
        RunStatus::Succeeded => ("success", icons::LuCircleCheck),
        RunStatus::Failed => ("danger", icons::LuCircleX),
        RunStatus::Cancelled => ("neutral", icons::LuBan),
        RunStatus::Interrupted => ("warning", icons::LuUnplug),
    };
    (tone, icon, run.status.name())
}
