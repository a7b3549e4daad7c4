//! What has changed since a time, for an agent that was not looking.

use choir_api::{AuthorKind, Checkpoint, FileChange, RunId, WsPath};
use choir_store::{CheckpointFilter, StoredCheckpoint};

use crate::history_reader::span;
use crate::{HistoryReader, Result};

const REPORTED_REWINDS: usize = 10;
const REPORTED_FILES: usize = 20;
const SEARCHED_CHECKPOINTS: usize = 1000;

impl HistoryReader {
    /// For an agent: the restores and undos after this time, and the time of the last.
    pub async fn rewinds_after(&self, time: i64) -> Result<Option<(String, i64)>> {
        let filter = CheckpointFilter {
            authors: vec![AuthorKind::Restore],
            after_time: time,
            ..Default::default()
        };
        let all = self.changes_of(&filter, REPORTED_REWINDS).await?;
        let line = |(checkpoint, files): &(Checkpoint, Vec<FileChange>)| {
            let names: Vec<&str> =
                files.iter().take(REPORTED_FILES).map(|file| file.path.as_str()).collect();
            let more = if files.len() > names.len() { " and more" } else { "" };
            let changed =
                (!files.is_empty()).then(|| format!("changed {}{more}", names.join(", ")));
            let in_git =
                checkpoint.git.iter().take(REPORTED_FILES).map(|change| format!("git: {change}"));
            format!(
                "{} ({})\n",
                checkpoint.label,
                changed.into_iter().chain(in_git).collect::<Vec<_>>().join("; ")
            )
        };
        let lines: String = all.iter().rev().map(line).collect();
        let note = format!(
            "<reversed by=\"the person\">\n{lines}Read these files again before you rely on them, and do not redo what was undone.\n</reversed>"
        );
        Ok(all.first().map(|(newest, _)| (note, newest.created_at)))
    }

    /// The files that anyone but these runs edited after this time, and the time of the newest checkpoint.
    pub async fn edits_after(
        &self,
        time: i64,
        own: &[RunId],
    ) -> Result<Option<(Vec<WsPath>, i64)>> {
        let all = self.checkpoints_after(time).await?;
        let Some(newest) = all.first().map(|newest| newest.info.created_at) else {
            return Ok(None);
        };
        let is_others = |one: &&StoredCheckpoint| {
            one.info.author.kind != AuthorKind::Restore
                && one.info.run_id.as_ref().is_none_or(|run| !own.contains(run))
        };
        let spans = all.iter().filter(is_others).map(span).collect::<Result<Vec<_>>>()?;
        let mut paths = Vec::new();
        for (old, new) in spans {
            let files = self.context.with_history(move |history| history.changes(old, new)).await?;
            paths.extend(files.into_iter().map(|file| file.encoded_path));
        }
        Ok(Some((paths, newest)))
    }

    /// How the files differ now from what they were at this time.
    pub async fn changed_since(&self, time: i64) -> Result<Vec<FileChange>> {
        let all = self.checkpoints_after(time).await?;
        let Some((newest, oldest)) = all.first().zip(all.last()) else { return Ok(Vec::new()) };
        let (old, new) = (span(oldest)?.0, span(newest)?.1);
        self.context.with_history(move |history| history.changes(old, new)).await
    }

    /// Newest first.
    async fn checkpoints_after(&self, time: i64) -> Result<Vec<StoredCheckpoint>> {
        let filter = CheckpointFilter { after_time: time, with_folded: true, ..Default::default() };
        Ok(self
            .context
            .services
            .store
            .checkpoints(&self.context.info.id, &filter, SEARCHED_CHECKPOINTS)
            .await?)
    }
}
