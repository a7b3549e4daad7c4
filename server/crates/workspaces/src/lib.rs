//! A workspace joins a sandbox to a history and to the gate, and knows who is writing.
//!
//! Routes and runs act on files only through here, so no write goes unrecorded.

mod checkouts;
mod checkpointer;
mod commands;
mod context;
mod copies;
mod creation;
mod egress;
mod environment;
mod error;
mod files;
mod history_reader;
mod merging;
mod placement;
mod registry;
mod removing;
mod slides;
mod snapshots;
mod supervisor;
mod terminals;
#[cfg(test)]
mod testing;
mod workspace;

pub use checkpointer::{Checkpointer, Rewind};
pub use commands::{Execution, exec_spec};
pub use context::{Services, repository_in};
pub use creation::{blank, register};
pub use egress::{Egress, PushPermit, RunLease};
pub use environment::{BuildEvent, Environment};
pub use error::{Result, WorkspaceError};
pub use files::{Download, Files, Upload};
pub use history_reader::HistoryReader;
pub use placement::Placement;
pub use placement::folders::ROUTE as FOLDERS_ROUTE;
pub use registry::Workspaces;
pub use removing::remove_folder;
pub use slides::{Slides, picture_type};
pub use supervisor::{SandboxLease, Stage, Supervisor};
pub use terminals::Terminals;
pub use workspace::Workspace;
