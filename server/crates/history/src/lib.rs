//! Checkpoints, diffs, restore and undo.
//!
//! git2 is only the object store: a bare repository outside the sandbox. The daemon streams raw
//! bytes and we build the trees, because git's index would rewrite line endings, forget modes
//! and pass over nested repositories. Everything here blocks, so call it from a blocking thread.

mod apply;
mod browse;
mod capture;
mod changes;
mod diff;
mod export;
mod fetch;
mod import;
mod inventory;
mod merge;
mod objects;
mod paths;
mod plan;
mod tree;
mod upkeep;

use std::path::Path;

use choir_api::{Diff, FileChange, Resolution, Skipped, Touch, WsPath};
use choir_daemon::protocol::Rescan;
use choir_sandbox::{Sandbox, SandboxError};

pub use capture::StatCache;
pub use export::Commit;
pub use merge::{Merged, OnConflict};
pub use plan::Goal;
pub use upkeep::{Footprint, Thinning};

use crate::objects::Objects;

pub type Result<T> = std::result::Result<T, HistoryError>;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("The history store failed: {}. Run `choir history verify`.", .0.message())]
    Git(git2::Error),
    #[error("The history store failed: {0}. Run `choir history verify`.")]
    Io(std::io::Error),
    #[error("The disk is full, so history could not be written. Free some space, then try again.")]
    Full,
    #[error("The history store holds a folder listing that cannot be read.")]
    Damaged,
    #[error(
        "The workspace has more than {0} files, too many for history. List its large folders \
         in .choirignore."
    )]
    TooManyFiles(usize),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

impl From<git2::Error> for HistoryError {
    /// libgit2 gives only the text of the system's error.
    fn from(error: git2::Error) -> Self {
        let is_full =
            ["No space left", "quota exceeded"].iter().any(|sign| error.message().contains(sign));
        if is_full { Self::Full } else { Self::Git(error) }
    }
}

impl From<std::io::Error> for HistoryError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io(error),
        }
    }
}

impl From<choir_api::PathError> for HistoryError {
    fn from(_: choir_api::PathError) -> Self {
        Self::Damaged
    }
}

/// A whole workspace at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tree(git2::Oid);

/// A change, as the trees before and after it.
pub type Span = (Tree, Tree);

impl Tree {
    pub fn empty() -> Self {
        Self(objects::id_of(git2::ObjectType::Tree, b""))
    }

    pub fn parse(hex: &str) -> Result<Self> {
        Ok(Self(hex.parse()?))
    }
}

impl std::fmt::Display for Tree {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// One workspace's store, opened for one piece of work.
pub struct History {
    objects: Objects,
}

impl History {
    pub fn new(repository: &Path) -> Self {
        Self { objects: Objects::new(repository) }
    }

    /// Records the workspace as it is. The tree is on disk when this returns.
    pub fn capture(
        &mut self,
        sandbox: &Sandbox,
        cache: &mut StatCache,
        rescan: Rescan,
    ) -> Result<Tree> {
        capture::capture(&mut self.objects, sandbox, cache, rescan).map(Tree)
    }

    /// Keeps any prune waiting from now until this is dropped.
    pub fn hold(&self) -> Result<()> {
        self.objects.hold()
    }

    /// Where a restore or an undo of `current` leads, changing `only` those paths if some are given.
    pub fn plan(
        &mut self,
        current: Tree,
        goal: &Goal,
        only: Option<&[WsPath]>,
        resolutions: &[Resolution],
    ) -> Result<Merged> {
        plan::plan(&mut self.objects, current, goal, only, resolutions)
    }

    /// `into`, with what `from` has at each of `paths`.
    pub fn graft(&mut self, into: Tree, from: Tree, paths: &[WsPath]) -> Result<Tree> {
        paths::graft(&mut self.objects, into.0, from.0, paths).map(Tree)
    }

    /// Applies to `ours` the change from `base` to `theirs`. Call [`save`](Self::save) to keep it.
    pub fn merge(
        &mut self,
        base: Tree,
        ours: Tree,
        theirs: Tree,
        on_conflict: OnConflict,
    ) -> Result<Merged> {
        merge::merge(&mut self.objects, [base.0, ours.0, theirs.0], on_conflict)
    }

    pub fn save(&mut self) -> Result<()> {
        self.objects.flush()
    }

    /// Turns a workspace that is at `current` into `goal`. False if something had changed since
    /// `current`, in which case that part was left alone.
    pub fn apply(&self, sandbox: &Sandbox, current: Tree, goal: Tree) -> Result<bool> {
        apply::apply(&self.objects, sandbox, current.0, goal.0)
    }

    pub fn changes(&self, old: Tree, new: Tree) -> Result<Vec<FileChange>> {
        let changes = changes::between(&self.objects, old.0, new.0)?;
        Ok(changes.iter().map(changes::Changed::summary).collect())
    }

    pub fn diff(&self, old: Tree, new: Tree, within: &WsPath) -> Result<Diff> {
        diff::diff(&self.objects, old.0, new.0, within)
    }

    pub fn touches(&self, old: Tree, new: Tree) -> Result<Vec<Touch>> {
        diff::touches(&self.objects, old.0, new.0)
    }

    pub fn skipped(&self, tree: Tree, most: usize) -> Result<Vec<Skipped>> {
        changes::skipped(&self.objects, tree.0, most)
    }
}

/// Waits for the daemon from a blocking thread.
fn wait<T>(exchange: impl Future<Output = choir_sandbox::Result<T>>) -> Result<T> {
    Ok(tokio::runtime::Handle::current().block_on(exchange)?)
}
