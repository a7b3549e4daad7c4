//! Widgets that know no workspace.

// `cargo install` ignores .cargo/config.toml, and without its flag the views' types nest deeply.
#![recursion_limit = "1024"]

mod control_flow;
mod controls;
mod dialog;
mod limits;
mod menu;
pub mod secrets;
mod states;

pub use choir_api::format;
pub use control_flow::{For, Show};
pub use controls::{Icon, IconButton, Log, Logo, Prose, Segments, Tabs};
pub use dialog::{DialogHost, Dialogs, Question};
pub use limits::{LimitList, Means};
pub use menu::{MenuHost, MenuItem, Menus};
pub use states::{Alert, Empty, Loaded, Loading, ShowMore};
