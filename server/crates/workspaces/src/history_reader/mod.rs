//! Reading a workspace's history. It takes no lock, and needs no sandbox.

mod blame;
mod diffs;
mod last_good;
mod news;

use std::sync::Arc;

use choir_api::{
    Checkpoint, CheckpointId, FileChange, HistoryUsage, Moment, Outline, Page, RecentChange, RunId,
    WsPath,
};
use choir_history::{History, Span, Summary, Tree};
use choir_store::{CheckpointFilter, StoredCheckpoint};
use futures::{Stream, StreamExt};

use crate::context::Context;
use crate::{Result, WorkspaceError};

/// How many checkpoints one request looks through for those that changed a path.
const SEARCHED_CHECKPOINTS: usize = 2000;
const PART_BYTES: u64 = 8 * 1024 * 1024;
const RECENT_CHECKPOINTS: usize = 20;
const RECENT_FILES_A_CHECKPOINT: usize = 200;

const LISTED_SKIPS: usize = 200;

#[derive(Clone)]
pub struct HistoryReader {
    pub(crate) context: Arc<Context>,
}

pub fn tree_of(checkpoint: Option<&StoredCheckpoint>) -> Result<Tree> {
    Ok(checkpoint.map_or(Ok(Tree::empty()), |checkpoint| Tree::parse(&checkpoint.tree))?)
}

pub fn span(checkpoint: &StoredCheckpoint) -> Result<Span> {
    if checkpoint.thinned {
        return Err(WorkspaceError::Thinned);
    }
    Ok((Tree::parse(&checkpoint.base_tree)?, Tree::parse(&checkpoint.tree)?))
}

/// Checkpoints that follow one another directly become one span.
pub fn joined_spans(checkpoints: &[StoredCheckpoint]) -> Result<Vec<Span>> {
    let mut spans: Vec<Span> = Vec::new();
    for checkpoint in checkpoints {
        let (before, after) = span(checkpoint)?;
        match spans.last_mut() {
            Some(last) if last.1 == before => last.1 = after,
            _ => spans.push((before, after)),
        }
    }
    Ok(spans)
}

/// The spans as one change, without what others did between them.
pub fn as_one(history: &mut History, spans: &[Span]) -> choir_history::Result<Span> {
    let (before, mut after) = spans.first().copied().unwrap_or((Tree::empty(), Tree::empty()));
    for &(base, tree) in spans.iter().skip(1) {
        after = history.replay(after, (base, tree))?;
    }
    Ok((before, after))
}

/// The files as one change. What happened in repositories is told span by span.
fn summary_of(history: &mut History, spans: &[Span]) -> choir_history::Result<Summary> {
    let (old, new) = as_one(history, spans)?;
    let mut whole = history.summary(old, new)?;
    if spans.len() > 1 {
        (whole.git, whole.unheld) = Default::default();
        for &(old, new) in spans {
            let part = history.summary(old, new)?;
            whole.git.extend(part.git);
            whole
                .unheld
                .retain(|(file, _)| part.unheld.iter().all(|(again, _)| again.path != file.path));
            whole.unheld.extend(part.unheld);
        }
    }
    Ok(whole)
}

impl HistoryReader {
    /// For work that saves nothing.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut History) -> choir_history::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.context.with_history(work).await
    }

    pub async fn usage(&self) -> Result<HistoryUsage> {
        let (store, id) = (&self.context.services.store, &self.context.info.id);
        let ([checkpoints, named, thinned], tree) = (
            store.count_checkpoints(id).await?,
            tree_of(store.newest_checkpoint(id).await?.as_ref())?,
        );
        let (footprint, skipped) = self
            .context
            .with_history(move |history| {
                Ok((history.footprint()?, history.skipped(tree, LISTED_SKIPS)?))
            })
            .await?;
        Ok(HistoryUsage {
            bytes: footprint.bytes,
            budget_bytes: self.context.services.history_budget,
            checkpoints,
            named,
            thinned,
            skipped,
        })
    }

    /// Newest first. With a `path` or text, a page can be short and still have a next.
    pub async fn checkpoints(
        &self,
        filter: &CheckpointFilter,
        text: &str,
        path: Option<WsPath>,
        most: usize,
    ) -> Result<Page<Checkpoint>> {
        let text = text.to_lowercase();
        let searched = if path.is_some() || !text.is_empty() { SEARCHED_CHECKPOINTS } else { most };
        let mut rows = self
            .context
            .services
            .store
            .checkpoints(&self.context.info.id, filter, searched + 1)
            .await?;
        let has_more = rows.len() > searched;
        rows.truncate(searched);
        let spans = rows.iter().map(span).collect::<Result<Vec<_>>>()?;
        let pick = move |history: &mut History| {
            let (mut page, last) = (Page::whole(Vec::new()), rows.len().saturating_sub(1));
            for (place, (row, (old, new))) in rows.into_iter().zip(spans).enumerate() {
                page.next = (has_more || place < last).then(|| row.position.to_string());
                let has_text = |name: &str| name.to_lowercase().contains(&text);
                if path.as_ref().map_or(Ok(true), |path| history.differs_at(old, new, path))?
                    && (has_text(&row.info.label)
                        || row.info.git.iter().any(|change| has_text(&change.summary))
                        || history.changes(old, new)?.iter().any(|file| has_text(&file.path)))
                {
                    page.items.push(row.info);
                }
                if page.items.len() == most {
                    break;
                }
            }
            Ok(page)
        };
        self.context.with_history(pick).await
    }

    pub async fn stored_checkpoint(&self, id: &CheckpointId) -> Result<StoredCheckpoint> {
        let found = self
            .context
            .services
            .store
            .checkpoint(&self.context.info.id, id)
            .await?
            .ok_or(WorkspaceError::NotFound("checkpoint"))?;
        span(&found).map(|_| found)
    }

    pub(crate) async fn tree_at(&self, Moment { checkpoint_id, before }: &Moment) -> Result<Tree> {
        let (old, new) = span(&self.stored_checkpoint(checkpoint_id).await?)?;
        Ok(if *before { old } else { new })
    }

    /// Its own turns, also if they were made in a copy.
    pub async fn run_checkpoints(
        &self,
        run: &RunId,
        turn: Option<u32>,
    ) -> Result<Vec<StoredCheckpoint>> {
        let mut all =
            self.context.services.store.run_checkpoints(&self.context.info.id, run).await?;
        all.retain(|one| one.merged_copy().is_none() && (turn.is_none() || one.info.turn == turn));
        Ok(all)
    }

    /// What it takes to undo these runs, oldest first. The run that took a copy stands for its merge.
    ///
    /// The runs are of one thread.
    pub async fn whole_runs(&self, runs: &[RunId]) -> Result<Vec<StoredCheckpoint>> {
        let (store, id) = (&self.context.services.store, &self.context.info.id);
        let mut all = match runs {
            [] => Vec::new(),
            [run] => store.run_checkpoints(id, run).await?,
            [run, ..] => store.thread_checkpoints(id, run).await?,
        };
        let wanted: std::collections::HashSet<&RunId> = runs.iter().collect();
        all.retain(|one| one.info.run_id.as_ref().is_some_and(|run| wanted.contains(run)));
        let merged: Vec<_> = all.iter().filter_map(|one| one.merged_copy().cloned()).collect();
        all.retain(|one| one.merged_from.as_ref().is_none_or(|copy| !merged.contains(copy)));
        all.sort_by_key(|one| (one.position, one.step));
        Ok(all)
    }

    /// Leaves out each checkpoint that is marked as perhaps undone, if its change is indeed gone.
    pub async fn still_standing(
        &self,
        all: Vec<(StoredCheckpoint, bool)>,
    ) -> Result<Vec<StoredCheckpoint>> {
        let certain = all.iter().take_while(|(_, is_doubtful)| !is_doubtful).count();
        let spans = all[certain..].iter().map(|(one, _)| span(one)).collect::<Result<Vec<_>>>()?;
        let mut tree = tree_of(
            self.context.services.store.newest_checkpoint(&self.context.info.id).await?.as_ref(),
        )?;
        self.context
            .with_history(move |history| {
                let mut all = all;
                for (at, (before, after)) in spans.into_iter().enumerate().rev() {
                    let reversed = history.without(tree, (before, after))?;
                    if all[certain + at].1 && history.summary(tree, reversed)?.is_invisible() {
                        all.remove(certain + at);
                    }
                    tree = reversed;
                }
                Ok(all.into_iter().map(|(one, _)| one).collect())
            })
            .await
    }

    /// Of its turns that history still holds.
    pub async fn run_changes(&self, run: &RunId) -> Result<Summary> {
        let mut all = self.run_checkpoints(run, None).await?;
        all.retain(|one| !one.thinned);
        let spans = joined_spans(&all)?;
        self.context.with_history(move |history| summary_of(history, &spans)).await
    }

    pub async fn outline(
        &self,
        at: &Moment,
        from: Option<CheckpointId>,
        folder: WsPath,
        levels: u16,
    ) -> Result<Outline> {
        let from = match from {
            Some(checkpoint_id) => self.tree_at(&Moment { checkpoint_id, before: false }).await?,
            None => Tree::empty(),
        };
        let tree = self.tree_at(at).await?;
        self.context.with_history(move |history| history.outline(from, tree, &folder, levels)).await
    }

    /// Its size and its bytes. The store is not held between parts, so a slow reader holds up nothing.
    pub async fn stream_at(
        &self,
        at: &Moment,
        path: WsPath,
    ) -> Result<(u64, impl Stream<Item = Result<Vec<u8>>> + use<>)> {
        let (tree, size) = self.size_at(at, path.clone()).await?;
        let context = self.context.clone();
        let part = move |offset| {
            let (context, path) = (context.clone(), path.clone());
            async move {
                context
                    .with_history(move |history| history.file_part(tree, &path, offset, PART_BYTES))
                    .await
            }
        };
        Ok((size, futures::stream::iter((0..size).step_by(PART_BYTES as usize)).then(part)))
    }

    /// No more than its first `most` bytes.
    pub async fn file_at(&self, at: &Moment, path: WsPath, most: u64) -> Result<Vec<u8>> {
        let (tree, _) = self.size_at(at, path.clone()).await?;
        self.context.with_history(move |history| history.file_part(tree, &path, 0, most)).await
    }

    async fn size_at(&self, at: &Moment, path: WsPath) -> Result<(Tree, u64)> {
        let tree = self.tree_at(at).await?;
        let size = self.context.with_history(move |history| history.file_size(tree, &path)).await?;
        Ok((tree, size.ok_or(WorkspaceError::NotFound("file in that checkpoint"))?))
    }

    pub async fn previews(&self, at: &Moment, wanted: Vec<(WsPath, usize)>) -> Result<Vec<String>> {
        let tree = self.tree_at(at).await?;
        self.context
            .with_history(move |history| {
                wanted.iter().map(|(path, line)| history.preview(tree, path, *line)).collect()
            })
            .await
    }

    /// Newest first. What the workspace began with is no change.
    pub async fn recent_changes(&self) -> Result<Vec<RecentChange>> {
        let mut found = Vec::new();
        for (checkpoint, files) in
            self.changes_of(&CheckpointFilter::default(), RECENT_CHECKPOINTS).await?
        {
            let change = |file: FileChange| RecentChange {
                encoded_path: file.encoded_path,
                changed_at: checkpoint.created_at,
            };
            found.extend(files.into_iter().take(RECENT_FILES_A_CHECKPOINT).map(change));
        }
        Ok(found)
    }

    pub(crate) async fn changes_of(
        &self,
        filter: &CheckpointFilter,
        most: usize,
    ) -> Result<Vec<(Checkpoint, Vec<FileChange>)>> {
        let mut found = Vec::new();
        for row in
            self.context.services.store.checkpoints(&self.context.info.id, filter, most).await?
        {
            let (old, new) = span(&row)?;
            if old != Tree::empty() || !filter.authors.is_empty() {
                found.push((
                    row.info,
                    self.context.with_history(move |history| history.changes(old, new)).await?,
                ));
            }
        }
        Ok(found)
    }
}
