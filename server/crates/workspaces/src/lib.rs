//! A workspace joins a sandbox to a history and to the gate, and knows who is writing.
//!
//! Routes and runs act on files only through here, so no write goes unrecorded.

mod catching_up;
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
mod probes;
mod registry;
mod removing;
mod slides;
mod snapshots;
mod supervisor;
mod terminals;
#[cfg(test)]
mod testing;
mod workspace;

pub use catching_up::Divergence;
pub use checkpointer::{Checkpointer, Rewind};
pub use commands::{Execution, exec_spec};
pub use context::{Services, repository_in};
pub use creation::{blank, register};
pub use egress::{Egress, PushPermit, RunLease};
pub use environment::{BuildEvent, Environment};
pub use error::{Result, WorkspaceError};
pub use files::{Download, Files, Upload};
pub use history_reader::{HistoryReader, as_one, joined_spans, span};
pub use placement::Placement;
pub use placement::folders::ROUTE as FOLDERS_ROUTE;
pub use probes::{Base, MakeTree, Probe, Probes};
pub use registry::Workspaces;
pub use removing::remove_folder;
pub use slides::{Slides, picture_type};
pub use supervisor::{SandboxLease, Stage, Supervisor};
pub use terminals::Terminals;
pub use workspace::Workspace;
