//! The person's own git repositories, read from the files that history holds of them.
//!
//! No git runs on the host, and none of this trusts what it reads.

mod describe;
mod index;
mod merge;
mod merge_logs;
mod merge_refs;
mod odb;
mod refs;
mod stash;
mod storage;

use choir_api::WsPath;
use choir_daemon_rpc::chunks::fingerprint;
use git2::Oid;

pub use self::describe::{changes, preview, tell};
use crate::Result;
use crate::objects::Objects;
use crate::paths::{entry_at, leaves};
use crate::tree::{self, Entry, Listing};

/// Of an index, `packed-refs` or a reflog. A larger one is taken as damaged.
const FILE_BYTES: usize = 512 * 1024 * 1024;

/// Each file that shows an operation to be under way, with the operation's name.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("BISECT_LOG", "bisect"),
];

const PLAIN_NAMES: [&str; 13] = [
    "branches",
    "commondir",
    "config",
    "config.worktree",
    "description",
    "git-daemon-export-ok",
    "gitdir",
    "hooks",
    "info",
    "locked",
    "modules",
    "shallow",
    "worktrees",
];

/// What a name in a git directory is for.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Storage,
    Refs,
    /// A table of refs, which is not read.
    Reftable,
    Logs,
    Index,
    Operation,
    /// Notes that git makes in passing, and that nobody would miss.
    Scratch,
    Lock,
    /// Config, hooks, other repositories, and whatever is not known.
    Plain,
}

impl Part {
    fn of(name: &[u8]) -> Self {
        match str::from_utf8(name).unwrap_or_default() {
            "objects" | "lfs" => Self::Storage,
            name if name.ends_with(".lock") => Self::Lock,
            name if name.starts_with("sharedindex.") => Self::Storage,
            "HEAD" | "refs" | "packed-refs" => Self::Refs,
            "reftable" => Self::Reftable,
            "logs" => Self::Logs,
            "index" => Self::Index,
            "ORIG_HEAD"
            | "FETCH_HEAD"
            | "AUTO_MERGE"
            | "REBASE_HEAD"
            | "MERGE_RR"
            | "rr-cache"
            | "COMMIT_EDITMSG"
            | "TAG_EDITMSG"
            | "gc.log"
            | "gc.pid"
            | "fsmonitor--daemon"
            | "fsmonitor--daemon.ipc" => Self::Scratch,
            "MERGE_MSG" | "MERGE_MODE" | "MERGE_AUTOSTASH" | "SQUASH_MSG" => Self::Operation,
            name if name.starts_with("BISECT_") => Self::Operation,
            name if OPERATIONS.iter().any(|(sign, _)| *sign == name) => Self::Operation,
            _ => Self::Plain,
        }
    }
}

/// Whether it is a `.git`, or beneath one.
pub fn is_inside(path: &WsPath) -> bool {
    path.names().any(|name| name == b".git")
}

/// A `.git` folder, one of its submodules' or worktrees', or a bare repository.
///
/// Outside a `.git`, it must hold only what git makes. Or else three stray names would
/// keep a folder's changes out of every diff.
pub fn is_git_dir(objects: &Objects, path: &WsPath, trees: &[Option<Oid>]) -> Result<bool> {
    let is_gits = |name: &Vec<u8>| {
        Part::of(name) != Part::Plain || PLAIN_NAMES.iter().any(|known| known.as_bytes() == name)
    };
    for tree in trees.iter().flatten() {
        let folder = GitDir::open(objects, Some(*tree))?;
        let has_layout = folder.has("HEAD") && (folder.has("objects") || folder.has("commondir"));
        if path.name() == b".git"
            || (has_layout && (is_inside(path) || folder.listing.keys().all(is_gits)))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether two files are an index that stages the same things.
pub fn is_same_index(objects: &Objects, sides: [Option<Entry>; 2]) -> Result<bool> {
    let [one, other] = sides.map(|side| {
        side.and_then(Entry::content).map_or(Ok(None), |file| file.read(objects, FILE_BYTES))
    });
    let (Some(one), Some(other)) = (one?, other?) else { return Ok(false) };
    let is_same = |id_bytes| {
        index::Index::parse(&one, id_bytes)
            .is_some_and(|one| Some(one) == index::Index::parse(&other, id_bytes))
    };
    Ok([20, 32].into_iter().any(is_same))
}

/// What a repository keeps when its folder is renamed, and another is unlikely to have.
pub fn identities(objects: &Objects, tree: Oid) -> Result<Vec<u64>> {
    let folder = GitDir::open(objects, Some(tree))?;
    let log = folder.bytes(objects, "logs/HEAD")?.unwrap_or_default();
    let first_move = log.split(|byte| *byte == b'\n').next().filter(|line| !line.is_empty());
    let stored = folder.get("objects").and_then(Entry::tree);
    let facts = first_move.into_iter().chain(stored.as_ref().map(Oid::as_bytes));
    Ok(facts.map(fingerprint).collect())
}

/// One side's git directory. It is empty if that side has none.
struct GitDir {
    tree: Oid,
    listing: Listing,
}

impl GitDir {
    fn open(objects: &Objects, tree: Option<Oid>) -> Result<Self> {
        let tree = tree.unwrap_or(crate::Tree::empty().0);
        Ok(Self { tree, listing: tree::read(objects, tree)? })
    }

    fn get(&self, name: &str) -> Option<Entry> {
        self.listing.get(name.as_bytes()).copied()
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn part(&self, part: Part) -> Listing {
        let own = self.listing.iter().filter(|(name, _)| Part::of(name) == part);
        own.map(|(name, entry)| (name.clone(), *entry)).collect()
    }

    fn bytes(&self, objects: &Objects, path: &str) -> Result<Option<Vec<u8>>> {
        match entry_at(objects, self.tree, &WsPath::parse(path)?)? {
            Some(Entry::File { content, .. }) => content.read(objects, FILE_BYTES),
            _ => Ok(None),
        }
    }

    fn files(
        &self,
        objects: &Objects,
        name: &str,
    ) -> Result<std::collections::BTreeMap<WsPath, Entry>> {
        self.get(name)
            .map_or(Ok(Default::default()), |entry| leaves(objects, WsPath::parse(name)?, entry))
    }

    fn locks(&self, objects: &Objects) -> Result<Vec<WsPath>> {
        let own = self.part(Part::Lock).into_keys().filter_map(|name| WsPath::parse(name).ok());
        Ok(own
            .chain(
                self.files(objects, "refs")?
                    .into_keys()
                    .filter(|path| path.name().ends_with(b".lock")),
            )
            .collect())
    }

    fn operation(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(sign, _)| self.has(sign)).map(|(_, name)| *name)
    }

    /// The length of its object ids.
    fn id_bytes(&self, objects: &Objects) -> Result<usize> {
        // A worktree has no config of its own, but its reflog starts with an id.
        if self.has("commondir") {
            let log = self.bytes(objects, "logs/HEAD")?.unwrap_or_default();
            return Ok(if log.iter().position(|byte| *byte == b' ') == Some(64) { 32 } else { 20 });
        }
        let config = self.bytes(objects, "config")?.unwrap_or_default();
        let mut lines = String::from_utf8_lossy(&config).to_lowercase();
        lines.retain(|character| !matches!(character, ' ' | '\t'));
        Ok(if lines.contains("\nobjectformat=sha256") { 32 } else { 20 })
    }
}
