//! Pieces that several apps use: the shell's, and those that only apps need.

mod authors;
pub mod bisecting;
pub mod checks;
pub mod codec;
pub mod conflicts;
mod diff;
pub mod environment;
mod file_links;
pub mod in_tab;
pub mod manifest;
mod markdown;
pub mod media;
pub mod merging;
pub mod mindmap;
mod nearness;
mod outgoing;
pub mod past;
mod player;
pub mod proof;
pub mod rewind;
pub mod transcript;
pub mod unmerged;

pub use authors::look_of_author;
pub use choir_ui::*;
pub use diff::{
    ChangeList, Chosen, DiffView, GitList, Offer, PlainLines, Review, ReviewBar, SkippedList,
    fetch_diff, line_counts,
};
pub use file_links::FileLinks;
pub use markdown::Markdown;
pub use nearness::{nearness, once_near};
pub use outgoing::outgoing;
pub use player::{Played, Player, SpeedChoice, may_autoplay};

/// For a frame of a workspace's page. It cannot move the desktop's page, and what it opens stays under the same rules.
pub const FRAME_SANDBOX: &str = "allow-scripts allow-same-origin allow-forms allow-popups allow-modals allow-downloads allow-pointer-lock";
