//! What a thread's pull request would commit.

use std::collections::{HashMap, HashSet};

use choir_api::{DiffLine, DiffQuery, FileDiff, GitScope, PullFile, Thread, UserId, WsPath};
use choir_git::{Compared, Repository};

use super::{OwnPulls, newest};
use crate::Result;

const SHOWN_EDITS: usize = 5;

/// Whether it was added, and its text.
type Edit = (bool, String);

#[derive(Default)]
struct Known {
    edits: HashSet<Edit>,
    /// Whether the thread also did what lines do not show.
    has_more: bool,
}

fn edits(file: &FileDiff) -> impl Iterator<Item = Edit> {
    let changed = file.hunks.iter().flatten().filter(|line| !line.is_context());
    changed.map(|DiffLine { old, text, .. }| (old.is_none(), text.clone()))
}

impl OwnPulls {
    /// Lines that the person left out of a commit on purpose must not be taken for the thread's.
    pub async fn files(&self, user: &UserId, thread: &Thread) -> Result<Vec<PullFile>> {
        let workspace = self.runs.workspace_of(user, newest(thread)?).await?;
        let touched: HashSet<_> = self.runs.thread_files(user, thread).await?.into_iter().collect();
        let repository = Repository { workspace, folder: WsPath::root() };
        let mut files = repository.changed_paths().await?;
        files.retain(|path| touched.contains(path));
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let query = DiffQuery { files, ..DiffQuery::default() };
        let mut own = HashMap::<WsPath, Known>::new();
        let here =
            thread.runs.iter().filter(|run| run.workspace_id == repository.workspace.info.id);
        for run in here {
            // It fails for a run that history has thinned.
            let Ok(diff) = self.runs.diff(user, run, None, query.clone()).await else { continue };
            for file in diff.files {
                let known = own.entry(file.file.encoded_path.clone()).or_default();
                known.edits.extend(edits(&file));
                known.has_more |= file.note.is_some();
            }
        }
        let uncommitted =
            repository.diff(&Compared::Scope(GitScope::Uncommitted), &query).await?.files;
        let judge = |path: &WsPath| {
            let now = uncommitted.iter().find(|it| it.file.encoded_path == *path);
            let known = own.get(path);
            let is_own = |edit: &Edit| known.is_some_and(|known| known.edits.contains(edit));
            let (owns, others): (Vec<_>, Vec<_>) =
                now.into_iter().flat_map(edits).partition(is_own);
            let signed =
                |(is_added, text): &Edit| format!("{} {text}", if *is_added { '+' } else { '−' });
            PullFile {
                path: path.to_string(),
                encoded_path: path.clone(),
                has_own_edits: others.is_empty()
                    || !owns.is_empty()
                    || known.is_none_or(|known| known.has_more),
                other_edits: others.iter().take(SHOWN_EDITS).map(signed).collect(),
            }
        };
        Ok(query.files.iter().map(judge).collect())
    }
}
