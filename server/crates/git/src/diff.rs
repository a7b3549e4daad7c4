//! git's diffs, in the form that history's have.

use std::collections::HashMap;

use choir_api::{Diff, DiffQuery, FileChange, FileDiff, GitScope, WsPath, limits};

use crate::command::{Git, Output};
use crate::patch::{FilePatch, parse};
use crate::status::change_of;
use crate::{GitError, Repository, Result, refused};

const SCRIPT: &str = include_str!("diff.sh");
const UNREAD: &str =
    "git’s diff could not be read. A file may have changed meanwhile, so try again.";
/// Where a branch is likely to have begun, the likeliest first.
const BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
/// More would not fit one command line.
const NAMED_BYTES: usize = 100_000;

/// Which two sides.
pub enum Compared {
    Scope(GitScope),
    /// With its first parent.
    Commit(CommitId),
}

/// It cannot be taken for an option.
pub struct CommitId(pub(crate) String);

impl CommitId {
    pub fn parse(id: String) -> Result<Self> {
        match (4..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            true => Ok(Self(id)),
            false => Err(GitError::BadRequest("Name the commit by its id, in hexadecimal.".into())),
        }
    }
}

impl Repository {
    /// It lists the files first, so that git reads only those whose lines are wanted.
    pub async fn diff(&self, compared: &Compared, query: &DiffQuery) -> Result<Diff> {
        self.read(async |git| {
            let words = git.sides(compared).await?;
            let is_named = !query.files.is_empty();
            let listing = git.compare(&words, is_named, &query.files).await?;
            if listing.found_no_repository() {
                return Ok(Diff::default());
            }
            let listing = listing.or_refuse("git could not make the diff.")?;
            let listed = parse(&listing.stdout, listing.is_cut || !is_named);
            let listed = listed.map_or_else(|| refused(UNREAD), Ok)?;
            let mut all =
                listed.iter().map(|patch| git.shown(patch, false)).collect::<Result<Vec<_>>>()?;
            all.retain(|file| query.covers(&file.file.encoded_path));
            let first = all.iter().take(query.files_with_lines(all.len()));
            let wanted: Vec<_> = first.flat_map(FileDiff::paths).cloned().collect();
            let second;
            let patches = if is_named || wanted.is_empty() {
                listed
            } else {
                second = git
                    .compare(&words, true, &wanted)
                    .await?
                    .or_refuse("git could not make the diff.")?;
                files_in(&second)?
            };
            let by_name: HashMap<_, _> = patches.iter().map(|patch| (patch.path, patch)).collect();
            query.fill(&all, |file, with_lines| {
                match by_name.get(git.inside(&file.file.encoded_path)?).filter(|_| with_lines) {
                    Some(patch) => git.shown(patch, true),
                    None => Ok(file.clone()),
                }
            })
        })
        .await
    }

    /// As it would be checked out, on one side of that diff.
    pub async fn file(
        &self,
        compared: &Compared,
        path: &WsPath,
        is_after: bool,
    ) -> Result<Option<Vec<u8>>> {
        self.read(async |git| {
            let revision = match (compared, is_after) {
                (Compared::Commit(CommitId(id)), true) => id.clone(),
                (Compared::Scope(GitScope::Staged), true)
                | (Compared::Scope(GitScope::Unstaged), false) => ":0".into(),
                (_, true) => return Ok(None),
                (_, false) => git.base(compared).await?,
            };
            let name = [revision.as_bytes(), b":", git.inside(path)?, b"\0"].concat();
            match git.script("xargs -0 git cat-file --filters", &[], &name).await? {
                Output { is_cut: true, .. } => refused("That version is over 32 MiB."),
                Output { code, stdout, .. } => Ok((code == 0).then_some(stdout)),
            }
        })
        .await
    }
}

pub fn files_in(output: &Output) -> Result<Vec<FilePatch<'_>>> {
    parse(&output.stdout, output.is_cut).map_or_else(|| refused(UNREAD), Ok)
}

impl Git<'_> {
    /// With no paths, of every file.
    pub async fn patches(self, compared: &Compared, paths: &[WsPath]) -> Result<Output> {
        let output = self.compare(&self.sides(compared).await?, true, paths).await?;
        output.or_refuse("git could not make the diff.")
    }

    async fn compare(self, sides: &[String], with_lines: bool, paths: &[WsPath]) -> Result<Output> {
        let words = sides.iter().map(String::as_str).chain(with_lines.then_some("--unified=3"));
        let names = Some(self.names(paths)?).filter(|names| names.len() <= NAMED_BYTES);
        self.script(SCRIPT, &words.collect::<Vec<_>>(), &names.unwrap_or_default()).await
    }

    /// The script's arguments.
    async fn sides(self, compared: &Compared) -> Result<Vec<String>> {
        let words = |words: &[&str]| words.iter().copied().map(String::from).collect();
        Ok(match compared {
            Compared::Scope(GitScope::Staged) => words(&["index", "--find-renames", "--cached"]),
            // To git's status, a move that is not staged is two files, and each is staged or discarded
            // alone. The last word leaves out the combined diff of a conflict.
            Compared::Scope(GitScope::Unstaged) => words(&["files", "--no-renames", "-0"]),
            Compared::Scope(_) => words(&["files", "--find-renames", &self.base(compared).await?]),
            Compared::Commit(CommitId(id)) => {
                words(&["commits", "--find-renames", &self.base(compared).await?, id])
            }
        })
    }

    /// The commit on the old side. Before the first, the empty tree.
    async fn base(self, compared: &Compared) -> Result<String> {
        let script = r#"own=$1; shift; for base; do git merge-base HEAD "$base" 2>/dev/null && exit; done
git rev-parse -q --verify "$own" || git hash-object -t tree /dev/null"#;
        let (own, bases) = match compared {
            Compared::Commit(CommitId(id)) => (format!("{id}^"), &[][..]),
            Compared::Scope(GitScope::Branch) => ("HEAD".into(), &BASES[..]),
            Compared::Scope(_) => ("HEAD".into(), &[][..]),
        };
        Ok(self.script(script, &[&[own.as_str()], bases].concat(), &[]).await?.text())
    }

    fn shown(self, patch: &FilePatch, with_lines: bool) -> Result<FileDiff> {
        let encoded_path = self.outside(patch.path)?;
        let (path, change) = (encoded_path.to_string(), change_of(patch.letter));
        let file = FileChange { path, encoded_path, change };
        let moved_from = patch.moved_from.map(|old| self.outside(old)).transpose()?;
        if !with_lines {
            return Ok(FileDiff::deferred(file, moved_from));
        }
        let (mut notes, mut hunks, mut room) =
            (patch.notes(), Vec::new(), limits::DIFF_LINES_A_FILE);
        for hunk in patch.hunks.iter().filter(|_| !patch.is_lfs_pointer()) {
            let mut lines = hunk.lines();
            let shown: Vec<_> = lines.by_ref().take(room).collect();
            room -= shown.len();
            hunks.extend((!shown.is_empty()).then_some(shown));
            if lines.next().is_some() {
                notes.push(format!("Only the first {} lines are shown", limits::DIFF_LINES_A_FILE));
                break;
            }
        }
        let notes = notes.iter().map(|note| choir_api::headline(note)).collect();
        let version = patch.version().filter(|_| hunks.is_empty());
        Ok(FileDiff { version, ..FileDiff::new(file, moved_from, notes, hunks) })
    }
}
