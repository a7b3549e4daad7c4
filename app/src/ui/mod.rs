//! Pieces that the shell and the apps both use.

mod controls;
mod dialog;
mod limits;
mod menu;
pub mod secrets;
mod states;

pub use choir_api::format;
pub use controls::{Icon, IconButton, Log, Logo, Prose, Segments, Tabs};
pub use dialog::{DialogHost, Dialogs, Question};
pub use limits::{LimitList, Means};
pub use menu::{MenuHost, MenuItem, Menus};
pub use states::{Alert, Empty, Loaded, Loading, ShowMore};
