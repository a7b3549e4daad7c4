//! Pieces that several apps use: the shell's, and those that only apps need.

pub mod checks;
mod conflicts;
mod diff;
pub mod manifest;
mod markdown;
pub mod past;
mod player;
pub mod rewind;

pub use choir_app::ui::*;
pub use diff::{ChangeList, DiffView, SkippedList};
pub use markdown::Markdown;
pub use player::{Played, Player, SpeedChoice, may_autoplay};
