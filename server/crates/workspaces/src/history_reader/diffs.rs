//! Diffs of checkpoints, runs and threads.

use choir_api::{Diff, DiffLine, DiffQuery, Moment, RunId};
use choir_store::StoredCheckpoint;

use super::{as_one, joined_spans, summary_of};
use crate::{HistoryReader, Result};

fn moment(checkpoint: &StoredCheckpoint, before: bool) -> Moment {
    Moment { checkpoint_id: checkpoint.info.id.clone(), before }
}

impl HistoryReader {
    pub async fn diff(&self, old: Moment, new: Moment, query: DiffQuery) -> Result<Diff> {
        let (before, after) = (self.tree_at(&old).await?, self.tree_at(&new).await?);
        let diff =
            self.context.with_history(move |history| history.diff(before, after, &query)).await?;
        Ok(Diff { old: Some(old), new: Some(new), ..diff })
    }

    pub async fn run_diff(&self, run: &RunId, turn: Option<u32>, query: DiffQuery) -> Result<Diff> {
        self.diff_of(&self.run_checkpoints(run, turn).await?, query).await
    }

    /// These checkpoints as one change, without what others did between them.
    pub async fn diff_of(&self, all: &[StoredCheckpoint], query: DiffQuery) -> Result<Diff> {
        let spans = joined_spans(all)?;
        let diff = self
            .context
            .with_history(move |history| {
                let (old, new) = as_one(history, &spans)?;
                let diff = history.diff(old, new, &query)?;
                Ok(if spans.len() > 1 && query.files.is_empty() {
                    Diff { git: summary_of(history, &spans)?.git, ..diff }
                } else {
                    diff
                })
            })
            .await?;
        Ok(Diff {
            old: all.first().map(|first| moment(first, true)),
            new: all.last().map(|last| moment(last, false)),
            ..diff
        })
    }

    /// Marks the hunks that the newest checkpoint no longer has. Where that cannot be told, none is.
    pub async fn mark_gone(&self, diff: &mut Diff) -> Result<()> {
        let newest = self
            .newest_checkpoint()
            .await?
            .map(|newest| Moment { checkpoint_id: newest.id, before: false });
        let plain = diff.files.iter().filter(|file| !file.hunks.is_empty());
        let files: Vec<_> = plain.flat_map(|file| file.paths().cloned()).collect();
        let Some((old, newest)) = diff.old.clone().zip(newest).filter(|_| !files.is_empty()) else {
            return Ok(());
        };
        let standing = self.diff(old, newest, DiffQuery { files, ..DiffQuery::default() }).await?;
        for file in diff.files.iter_mut().filter(|file| file.moved_from.is_none()) {
            let now =
                standing.files.iter().find(|now| now.file.encoded_path == file.file.encoded_path);
            let lines = || now.iter().flat_map(|now| now.hunks.iter().flatten());
            let is_gone = |at: &usize| {
                let changed = file.hunks[*at].iter().filter(|line| !line.is_context());
                // The longest is the least likely to stand in another hunk too.
                changed.max_by_key(|line| line.text.len()).is_some_and(|line| {
                    let sides = |line: &DiffLine| (line.old.is_some(), line.new.is_some());
                    !lines().any(|other| sides(other) == sides(line) && other.text == line.text)
                })
            };
            if now.is_none_or(|now| now.note.is_none()) {
                file.gone = (0..file.hunks.len()).filter(is_gone).collect();
            }
        }
        Ok(())
    }
}
