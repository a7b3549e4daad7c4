//! Checkpoints, diffs, restore and undo.
//!
//! git2 is only the object store: a bare repository outside the sandbox. The daemon streams raw
//! bytes and we build the trees, because git's index would rewrite line endings, forget modes
//! and pass over nested repositories. Everything here blocks, so call it from a blocking thread.

mod apply;
mod blame;
mod browse;
mod capture;
mod carrying;
mod changes;
mod content;
mod database;
mod diff;
mod export;
mod fetch;
mod generated;
mod git;
mod import;
mod inventory;
mod merge;
mod moves;
mod objects;
mod pack;
mod patch;
mod paths;
mod plan;
mod renames;
mod retention;
mod stat_cache;
mod tree;
mod upkeep;

use std::path::Path;

use choir_api::{
    Diff, DiffQuery, FileChange, GitChange, RewindRequest, SkipReason, Skipped, Touch, Writer,
    WsPath,
};
use choir_daemon_rpc::{Rescan, Sandbox, SandboxError};

pub use carrying::Carried;
pub use export::Commit;
pub use merge::Findings;
pub use patch::{FilePatch, Marker, Patch, Piece};
pub use plan::{Goal, Plan};
pub use retention::{Candidates, Fate, Thinning};
pub use stat_cache::{STAT_CACHE_FILE, StatCache};
pub use upkeep::Footprint;

use crate::changes::Changed;
use crate::merge::{Git, Merge, OnConflict};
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
        "The workspace has more than {0} files, too many for history. Delete some, or list its \
         large folders in .choirignore."
    )]
    TooManyFiles(usize),
    #[error("{path} is in an encoding that has no {lacked:?}. Take that character out.")]
    Unencodable { path: String, lacked: char },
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

/// What a checkpoint may take in.
#[derive(Clone, Copy)]
pub struct Limits {
    pub files: usize,
    pub file_bytes: u64,
    /// A large file is left out rather than leave the disk with less than this.
    pub free_floor_bytes: u64,
}

/// All that a person is told of a change.
#[derive(Default)]
pub struct Summary {
    pub files: Vec<FileChange>,
    pub git: Vec<GitChange>,
    /// Changes that history saw but does not hold, and so cannot reverse.
    pub unheld: Vec<(FileChange, SkipReason)>,
    /// Whether each of its files is a SQLite database.
    pub is_of_databases: bool,
}

impl Summary {
    /// Whether History would have nothing to show for it.
    pub fn is_invisible(&self) -> bool {
        self.files.is_empty() && self.git.is_empty()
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
        limits: Limits,
    ) -> Result<Tree> {
        let mut fetcher = fetch::Fetcher { objects: &mut self.objects, sandbox, limits };
        capture::capture(&mut fetcher, cache, rescan).map(Tree)
    }

    /// Keeps any prune waiting from now until this is dropped.
    pub fn hold(&self) -> Result<()> {
        self.objects.hold()
    }

    /// Where a restore, an undo or a merge leads from `current`. Call [`save`](Self::save) to keep it.
    pub fn plan(&mut self, current: Tree, goal: &Goal, request: &RewindRequest) -> Result<Plan> {
        plan::plan(&mut self.objects, current, goal, request)
    }

    /// `into`, with what `from` has at each of `paths`.
    pub fn graft(&mut self, into: Tree, from: Tree, paths: &[WsPath]) -> Result<Tree> {
        let family = |path| database::with_family(&self.objects, &[into.0, from.0], path);
        let paths = paths.iter().map(family).collect::<Result<Vec<_>>>()?.concat();
        paths::graft(&mut self.objects, into.0, from.0, &paths).map(Tree)
    }

    /// Makes in `tree` a change that was already decided. Where they clash, the change wins.
    pub fn replay(&mut self, tree: Tree, (before, after): Span) -> Result<Tree> {
        Merge::new(&mut self.objects, OnConflict::TakeTheirs, Git::AsFiles)
            .trees([before.0, tree.0, after.0])
    }

    /// `tree` without a change, as far as later changes allow.
    pub fn without(&mut self, tree: Tree, (before, after): Span) -> Result<Tree> {
        Merge::new(&mut self.objects, OnConflict::KeepOurs, Git::Reverse)
            .trees([after.0, tree.0, before.0])
    }

    pub fn save(&mut self) -> Result<()> {
        self.objects.flush()
    }

    /// Turns a workspace that is at `current` into `goal`. False if something had changed since
    /// `current`, in which case that part was left alone. In a linked folder, a goal that is not
    /// the workspace's own past passes the guard of the host's git.
    pub fn apply(
        &mut self,
        sandbox: &Sandbox,
        (current, goal): Span,
        is_own_past: bool,
    ) -> Result<bool> {
        apply::apply(&mut self.objects, sandbox, current.0, goal.0, is_own_past)
    }

    /// Who is writing to a file that [`apply`](Self::apply) would replace, or to one of `also`.
    pub fn writers(
        &mut self,
        sandbox: &Sandbox,
        (current, goal): Span,
        also: &[WsPath],
    ) -> Result<Vec<Writer>> {
        apply::writers(&mut self.objects, sandbox, [current.0, goal.0], also)
    }

    pub fn changes(&self, old: Tree, new: Tree) -> Result<Vec<FileChange>> {
        Ok(changes::between(&self.objects, old.0, new.0)?
            .files
            .iter()
            .map(Changed::summary)
            .collect())
    }

    pub fn summary(&self, old: Tree, new: Tree) -> Result<Summary> {
        let changes = changes::between(&self.objects, old.0, new.0)?;
        let unheld = |one: &Changed| Some((one.summary(), one.skip_reason()?));
        let mut is_of_databases = true;
        for changed in &changes.files {
            is_of_databases = is_of_databases && database::is_database(&self.objects, changed.new)?;
        }
        Ok(Summary {
            is_of_databases,
            files: changes.files.iter().map(Changed::summary).collect(),
            git: git::tell(&self.objects, &changes.repositories)?,
            unheld: changes.unheld.iter().filter_map(unheld).collect(),
        })
    }

    /// What going from `current` to `goal` does to files, and to repositories.
    pub fn preview_of(
        &self,
        current: Tree,
        goal: Tree,
    ) -> Result<(Vec<FileChange>, Vec<GitChange>)> {
        let changes = changes::between(&self.objects, current.0, goal.0)?;
        Ok((
            changes.files.iter().map(Changed::summary).collect(),
            git::preview(&self.objects, &changes.repositories)?,
        ))
    }

    pub fn diff(&self, old: Tree, new: Tree, query: &DiffQuery) -> Result<Diff> {
        diff::diff(&self.objects, old.0, new.0, query)
    }

    pub fn touches(&self, old: Tree, new: Tree) -> Result<Vec<Touch>> {
        diff::touches(&self.objects, old.0, new.0)
    }

    /// With those of what it leaves out.
    pub fn top_names(&self, tree: Tree) -> Result<Vec<String>> {
        let names = tree::read(&self.objects, tree.0)?.into_keys();
        Ok(names.map(|name| String::from_utf8_lossy(&name).into()).collect())
    }

    /// Whether any file's path is one that `is_wanted`.
    pub fn has_file(&self, tree: Tree, is_wanted: impl Fn(&WsPath) -> bool) -> Result<bool> {
        let all = paths::leaves(&self.objects, WsPath::root(), tree::Entry::folder(tree.0))?;
        Ok(all.iter().any(|(path, entry)| {
            entry.unheld().is_none() && !git::is_inside(path) && is_wanted(path)
        }))
    }

    pub fn skipped(&self, tree: Tree, most: usize) -> Result<Vec<Skipped>> {
        changes::skipped(&self.objects, tree.0, most)
    }
}

/// Waits for the daemon from a blocking thread.
fn wait<T>(exchange: impl Future<Output = choir_daemon_rpc::Result<T>>) -> Result<T> {
    Ok(tokio::runtime::Handle::current().block_on(exchange)?)
}
