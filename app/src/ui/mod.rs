//! Pieces that several apps use.

mod controls;
mod dialog;
mod diff;
pub mod format;
mod markdown;
pub mod rewind;
mod states;

pub use controls::{Icon, IconButton, Logo, Prose};
pub use dialog::{DialogHost, Dialogs, Question};
pub use diff::{ChangeList, DiffView};
pub use markdown::Markdown;
pub use states::{Alert, Empty, Loaded, Loading, ShowMore};
