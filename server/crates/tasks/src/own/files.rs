//! What a thread's pull request would commit.

use std::collections::{HashMap, HashSet};

use choir_api::{DiffLine, DiffQuery, FileDiff, GitScope, PullFile, Thread, UserId, WsPath};
use choir_git::{Compared, Repository};

use super::{OwnPulls, newest};
use crate::Result;

/// Whether it was added, and its text.
type Edit = (bool, String);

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
        // `None` where its lines cannot all be read.
        let mut own = HashMap::<WsPath, Option<HashSet<Edit>>>::new();
        let here =
            thread.runs.iter().filter(|run| run.workspace_id == repository.workspace.info.id);
        for run in here {
            // It fails for a run that history has thinned.
            let Ok(diff) = self.runs.diff(user, run, None, query.clone()).await else { continue };
            for file in diff.files {
                let known =
                    own.entry(file.file.encoded_path.clone()).or_insert(Some(HashSet::new()));
                known.take_if(|_| file.note.is_some());
                known.iter_mut().for_each(|known| known.extend(edits(&file)));
            }
        }
        let uncommitted =
            repository.diff(&Compared::Scope(GitScope::Uncommitted), &query).await?.files;
        let judge = |path: &WsPath| {
            let now =
                uncommitted.iter().find(|it| it.file.encoded_path == *path && it.note.is_none());
            let is_own: Vec<_> = match (now, own.get(path)) {
                (Some(now), Some(Some(own))) => {
                    edits(now).map(|edit| own.contains(&edit)).collect()
                }
                _ => Vec::new(),
            };
            PullFile {
                path: path.to_string(),
                encoded_path: path.clone(),
                has_own_edits: is_own.is_empty() || is_own.contains(&true),
                has_other_edits: is_own.contains(&false),
            }
        };
        Ok(query.files.iter().map(judge).collect())
    }
}
