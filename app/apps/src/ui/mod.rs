//! Pieces that several apps use: the shell's, and those that only apps need.

pub mod checks;
pub mod codec;
mod conflicts;
mod diff;
mod file_links;
pub mod manifest;
mod markdown;
pub mod past;
mod player;
pub mod rewind;
pub mod unmerged;

pub use choir_ui::*;
pub use diff::{ChangeList, DiffView, GitList, SkippedList, diff_lines, line_counts};
pub use file_links::FileLinks;
pub use markdown::Markdown;
pub use player::{Played, Player, SpeedChoice, may_autoplay};
