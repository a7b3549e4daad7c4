//! Pieces that several apps use.

pub mod checks;
mod conflicts;
mod controls;
mod dialog;
mod diff;
pub mod encoding;
mod limits;
pub mod manifest;
mod markdown;
mod menu;
pub mod past;
mod player;
pub mod rewind;
pub mod secrets;
mod states;

pub use choir_api::format;
pub use controls::{Icon, IconButton, Logo, Prose, Segments, Tabs};
pub use dialog::{DialogHost, Dialogs, Question};
pub use diff::{ChangeList, DiffView, SkippedList};
pub use limits::{LimitList, Means};
pub use markdown::Markdown;
pub use menu::{MenuHost, MenuItem, Menus};
pub use player::{Played, Player, SpeedChoice, may_autoplay};
pub use states::{Alert, Empty, Loaded, Loading, ShowMore};
