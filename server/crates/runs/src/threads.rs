//! A thread as a whole: its title, its one diff and its one undo.

use std::collections::HashSet;
use std::sync::Arc;

use choir_api::{
    CheckpointId, CopyState, Diff, DiffQuery, Event, MessageRef, Page, RewindRequest, Rewound, Run,
    RunId, Step, Thread, ThreadId, ThreadSummary, UserId, WorkspaceId, WsPath, checked_name,
};
use choir_store::StoredCheckpoint;
use choir_workspaces::{Rewind, Workspace};

use crate::{Result, RunError, Runs};

/// Some of a thread's checkpoints, oldest first, each with whether the person may have undone it already.
type Changes = Vec<(StoredCheckpoint, bool)>;

/// With neither, the whole thread.
pub struct ThreadPart {
    pub run: Option<RunId>,
    pub after: Option<CheckpointId>,
}

impl Runs {
    /// With no cost or context: [`with_usage`](Self::with_usage) reads those from all its events.
    pub async fn thread(&self, user: &UserId, id: &ThreadId) -> Result<Thread> {
        choir_threads::find(&self.services.store, user, id).await?.ok_or(RunError::NoThread)
    }

    /// For a thread that is shown.
    pub async fn with_usage(&self, thread: Thread) -> Result<Thread> {
        Ok(choir_threads::with_usage(&self.services.store, thread).await?)
    }

    pub async fn require_thread(&self, user: &UserId, id: ThreadId) -> Result<ThreadId> {
        let newest = self.services.store.newest_thread_run(user, &id).await?;
        newest.and(Some(id)).ok_or(RunError::NoThread)
    }

    pub async fn threads(
        &self,
        workspace: &WorkspaceId,
        before: Option<i64>,
    ) -> Result<Page<ThreadSummary>> {
        Ok(self.services.store.threads(workspace, before).await?)
    }

    pub async fn rename_thread(
        &self,
        user: &UserId,
        thread: Thread,
        title: &str,
    ) -> Result<Thread> {
        let title = checked_name(title).map_err(|error| RunError::BadRequest(error.to_string()))?;
        let workspace_id = newest_of(&thread)?.workspace_id.clone();
        let event = Event::ThreadRenamed {
            workspace_id,
            thread_id: thread.id.clone(),
            title: title.into(),
        };
        let mut renamed = self.services.events.begin(user, event).await?;
        renamed.tx.set_thread_title(&thread.id, title).await?;
        renamed.commit().await?;
        self.with_usage(Thread { title: title.into(), ..thread }).await
    }

    /// Of the changes that stand. Once all are undone it shows them all, as a run's does.
    pub async fn thread_diff(
        &self,
        user: &UserId,
        thread: &Thread,
        part: ThreadPart,
        query: DiffQuery,
    ) -> Result<Diff> {
        let workspace = self.workspace_of(user, newest_of(thread)?).await?;
        let mut all = self.changes_of(&workspace, thread, &thread.runs, None).await?;
        let mut standing = workspace.history.still_standing(all.clone()).await?;
        if let Some(run) = &part.run {
            thread.runs.iter().find(|own| own.id == *run).ok_or(RunError::NotFound)?;
            all = workspace
                .history
                .run_checkpoints(run, None)
                .await?
                .into_iter()
                .map(|one| (one, false))
                .collect();
            standing.clear();
        }
        let mut shown: Vec<_> = if standing.is_empty() {
            all.into_iter().map(|(one, _)| one).collect()
        } else {
            standing
        };
        // One of a copy that was dropped is gone, and all that stands is then new.
        let (store, id) = (&self.services.store, &workspace.info.id);
        if let Some(after) = &part.after
            && let Some(seen) = store.checkpoint(id, after).await?
        {
            shown.retain(|one| (one.position, one.step) > (seen.position, seen.step));
        }
        let mut diff = workspace.history.diff_of(&shown, query).await?;
        // What a copy did is not missing from an original that never took it.
        if thread.runs.iter().all(|run| matches!(run.copy, None | Some(CopyState::Open))) {
            workspace.history.mark_gone(&mut diff).await?;
        }
        Ok(diff)
    }

    /// Oldest first, in the workspace of its newest run.
    pub(crate) async fn standing_changes(
        &self,
        user: &UserId,
        thread: &Thread,
    ) -> Result<(Arc<Workspace>, Vec<StoredCheckpoint>)> {
        let workspace = self.workspace_of(user, newest_of(thread)?).await?;
        let all = self.changes_of(&workspace, thread, &thread.runs, None).await?;
        let standing = workspace.history.still_standing(all).await?;
        Ok((workspace, standing))
    }

    /// Those that its runs changed, however many.
    pub async fn thread_files(&self, user: &UserId, thread: &Thread) -> Result<Vec<WsPath>> {
        let (workspace, mut all) = (self.workspace_of(user, newest_of(thread)?).await?, Vec::new());
        for run in thread.runs.iter().filter(|run| run.workspace_id == workspace.info.id) {
            let changes = workspace.history.run_changes(&run.id).await?;
            all.extend(changes.files.into_iter().map(|file| file.encoded_path));
        }
        Ok(all)
    }

    /// While a follow-up's copy is open, only what was done in it. With `since`, only what came from that message of the person's on.
    pub async fn undo_thread(
        &self,
        user: &UserId,
        thread: Thread,
        since: Option<MessageRef>,
        request: RewindRequest,
    ) -> Result<Rewound> {
        let workspace = self.workspace_of(user, newest_of(&thread)?).await?;
        if thread.runs.iter().any(|run| !run.status.is_over()) {
            return Err(RunError::StillRunning);
        }
        let (first, after_turn) = match &since {
            None => (0, None),
            Some(message) => {
                let at = thread
                    .runs
                    .iter()
                    .position(|run| run.id == message.run_id)
                    .ok_or(RunError::NotFound)?;
                (at, self.turn_of(&thread.runs[at], message.steer).await?)
            }
        };
        let changes =
            self.changes_of(&workspace, &thread, &thread.runs[first..], after_turn).await?;
        let checkpoints = workspace.history.still_standing(changes).await?;
        let is_whole = !request.dry_run && request.paths.is_none() && request.git != Some(false);
        let title =
            if since.is_some() { format!("The end of {}", thread.title) } else { thread.title };
        let undone =
            workspace.rewind(Rewind::UndoAll { checkpoints, title: &title }, request).await?;
        let whole_runs = thread.runs.into_iter().skip(first + usize::from(after_turn.is_some()));
        for run in whole_runs.filter(|run| {
            is_whole && run.undone_at.is_none() && run.workspace_id == workspace.info.id
        }) {
            self.mark_undone(user, &run.id).await?;
        }
        Ok(undone)
    }

    /// The turn that was under way at one of a run's steers.
    pub(crate) async fn turn_of(&self, run: &Run, steer: Option<u32>) -> Result<Option<u32>> {
        let Some(steer) = steer else { return Ok(None) };
        let turn = self.transcript(run).await?.steps.into_iter().find_map(|step| match step {
            Step::Steered { number, turn, .. } if number == steer => Some(turn),
            _ => None,
        });
        let none =
            || RunError::BadRequest(format!("That run has no steer {steer}. They count from 1."));
        turn.map(Some).ok_or_else(none)
    }

    /// Of the first of `runs`, only what came `after_turn`.
    async fn changes_of(
        &self,
        workspace: &Arc<Workspace>,
        thread: &Thread,
        runs: &[Run],
        after_turn: Option<u32>,
    ) -> Result<Changes> {
        let whole: Vec<_> =
            runs.iter().skip(after_turn.is_some().into()).map(|run| run.id.clone()).collect();
        let mut all = workspace.history.whole_runs(&whole).await?;
        if let Some((run, turn)) = runs.first().zip(after_turn) {
            let own = workspace.history.run_checkpoints(&run.id, None).await?;
            let kept = own.iter().rposition(|one| one.info.turn.is_some_and(|own| own <= turn));
            all.splice(..0, own.into_iter().skip(kept.map_or(0, |last| last + 1)));
        }
        let replaced = thread.runs.iter().filter_map(|other| other.replaces.as_ref());
        let cut: HashSet<_> =
            replaced.filter(|it| it.steer.is_some()).map(|it| &it.run_id).collect();
        let doubtful = runs.iter().filter(|run| run.undone_at.is_some() || cut.contains(&run.id));
        let doubtful: HashSet<_> = doubtful.map(|run| &run.id).collect();
        let judged = |one: StoredCheckpoint| {
            let is_doubtful = one.info.run_id.as_ref().is_some_and(|run| doubtful.contains(run));
            (one, is_doubtful)
        };
        Ok(all.into_iter().map(judged).collect())
    }
}

fn newest_of(thread: &Thread) -> Result<&Run> {
    thread.runs.last().ok_or(RunError::NoThread)
}
