//! git's diffs, in the form that history's have.

use choir_api::{Diff, FileChange, FileDiff, GitScope, limits};

use crate::command::{Git, Output};
use crate::patch::{FilePatch, parse};
use crate::status::change_of;
use crate::{Repository, Result, refused};

const SCRIPT: &str = include_str!("diff.sh");
/// Where a branch is likely to have begun, the likeliest first.
const BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const MOST_FILES: usize = 1000;
const MOST_LINES: usize = 150_000;
const MOST_LINES_A_FILE: usize = 5000;

impl Repository {
    pub async fn diff(&self, scope: GitScope) -> Result<Diff> {
        self.read(async |git| {
            if !git.status().await?.is_repository {
                return Ok(Diff::default());
            }
            let output = git.patches(scope).await?;
            let (all, mut lines_left) = (files_in(&output)?, MOST_LINES);
            let files = all.iter().take(MOST_FILES).map(|one| git.shown(one, &mut lines_left));
            Ok(Diff {
                files: files.collect::<Result<_>>()?,
                more_files: all.len().saturating_sub(MOST_FILES) as u64,
                ..Diff::default()
            })
        })
        .await
    }
}

pub fn files_in(output: &Output) -> Result<Vec<FilePatch<'_>>> {
    parse(&output.stdout, output.is_cut).map_or_else(
        || {
            refused(
                "git’s diff could not be read. A file may have changed meanwhile, so try again.",
            )
        },
        Ok,
    )
}

impl Git<'_> {
    pub async fn patches(self, scope: GitScope) -> Result<Output> {
        // To git's status, a move that is not staged is two files, and each is staged or discarded alone.
        let renames = if scope == GitScope::Unstaged { "--no-renames" } else { "--find-renames" };
        let against = match scope {
            GitScope::Staged => "--cached".into(),
            // It leaves out the combined diff of a conflict.
            GitScope::Unstaged => "-0".into(),
            GitScope::Uncommitted => self.last_tree().await?,
            GitScope::Branch => self.fork_point().await?,
        };
        self.script(SCRIPT, &[&against, renames], &[])
            .await?
            .or_refuse("git could not make the diff.")
    }

    /// Before the first commit, the empty one.
    async fn last_tree(self) -> Result<String> {
        let script = "git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null";
        Ok(self.script(script, &[], &[]).await?.or_refuse("git could not read HEAD.")?.text())
    }

    async fn fork_point(self) -> Result<String> {
        let script = r#"for base; do git merge-base HEAD "$base" 2>/dev/null && exit; done"#;
        match self.script(script, &BASES, &[]).await?.text() {
            none if none.is_empty() => self.last_tree().await,
            commit => Ok(commit),
        }
    }

    fn shown(self, patch: &FilePatch, lines_left: &mut usize) -> Result<FileDiff> {
        let (encoded_path, mut notes) = (self.outside(patch.path)?, patch.notes());
        if let Some(old) = patch.moved_from {
            notes.insert(0, format!("Moved from {}", self.outside(old)?));
        }
        let (allowed, mut hunks) = (MOST_LINES_A_FILE.min(*lines_left), Vec::new());
        let mut room = allowed;
        for hunk in &patch.hunks {
            let mut lines = hunk.lines();
            let shown: Vec<_> = lines.by_ref().take(room).collect();
            room -= shown.len();
            hunks.extend((!shown.is_empty()).then_some(shown));
            if lines.next().is_some() {
                notes.push(format!("Only the first {allowed} lines are shown"));
                break;
            }
        }
        *lines_left -= allowed - room;
        let note = notes.join(" · ").chars().take(limits::PATH_BYTES).collect::<String>();
        let (path, change) = (encoded_path.to_string(), change_of(patch.letter));
        Ok(FileDiff {
            file: FileChange { path, encoded_path, change },
            note: Some(note).filter(|note| !note.is_empty()),
            hunks,
            gone: Vec::new(),
        })
    }
}
