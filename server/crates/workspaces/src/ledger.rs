//! Taking checkpoints, each with its author.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{
    Author, AuthorKind, Checkpoint, CheckpointId, Diff, Event, FileChange, Page, RunId,
    checked_name, headline,
};
use choir_daemon::protocol::{Request, TerminalRequest};
use choir_history::{History, OnConflict, StatCache, Tree};
use choir_sandbox::{Sandbox, SandboxError};
use choir_store::{OpenTurn, StoredCheckpoint, new_id, now_ms};
use tokio::sync::MutexGuard;

use crate::{Result, Workspace, WorkspaceError};

/// A request can fail a moment before its sandbox is known to have gone.
const LOST_SANDBOX_ENDS_WITHIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Ledger {
    cache: StatCache,
    turn: Option<OpenTurn>,
}

/// The sole right to take checkpoints of a workspace.
pub struct Recorder<'a> {
    pub workspace: &'a Workspace,
    pub sandbox: Arc<Sandbox>,
    ledger: MutexGuard<'a, Ledger>,
}

/// What a checkpoint says of itself.
pub struct Caption {
    author: AuthorKind,
    label: String,
    run: Option<RunId>,
    /// Recorded even if nothing changed.
    named: bool,
}

impl Caption {
    pub fn new(author: AuthorKind, label: &str) -> Self {
        Self { author, label: headline(label), run: None, named: false }
    }
}

/// A change, as the trees before and after it.
pub type Span = (Tree, Tree);

pub fn span(checkpoint: &StoredCheckpoint) -> Result<Span> {
    Ok((Tree::parse(&checkpoint.base_tree)?, Tree::parse(&checkpoint.tree)?))
}

/// Passes on a task's panic, the only way that one of ours can fail to finish.
pub fn joined<T>(outcome: std::result::Result<T, tokio::task::JoinError>) -> T {
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Workspace {
    pub(crate) async fn recorder(&self, sandbox: &Arc<Sandbox>) -> Recorder<'_> {
        Recorder { workspace: self, sandbox: sandbox.clone(), ledger: self.ledger.lock().await }
    }

    pub(crate) async fn with_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut History) -> choir_history::Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = self.services.folder.join(self.info.id.as_str()).join("history.git");
        Ok(joined(tokio::task::spawn_blocking(move || work(&mut History::new(&repository))).await)?)
    }

    /// With no label and no change, the newest checkpoint already is this one.
    pub async fn checkpoint(self: &Arc<Self>, label: Option<&str>) -> Result<Checkpoint> {
        let label = label.filter(|label| !label.trim().is_empty()).map(checked_name).transpose()?;
        let mut recorder = self.recorder(&self.sandbox().await?).await;
        if label.is_none()
            && let Some(newest) = recorder.record_others().await?
        {
            return Ok(newest.info);
        }
        let (tree, others) = recorder.capture_others().await?;
        let newest = self.services.store.newest_checkpoint(&self.info.id).await?;
        let unchanged = tree_of(newest.as_ref())? == tree;
        let caption = if unchanged { Caption::new(AuthorKind::User, "") } else { others };
        let named = Caption { label: label.unwrap_or("Empty").into(), named: true, ..caption };
        Ok(recorder.commit(tree, named).await?.ok_or(WorkspaceError::NotFound("checkpoint"))?.info)
    }

    /// Until [`end_turn`](Self::end_turn), changes are put down to this run.
    pub async fn begin_turn(
        self: &Arc<Self>,
        run: &RunId,
        author: AuthorKind,
        label: &str,
    ) -> Result<()> {
        let mut recorder = self.recorder(&self.sandbox().await?).await;
        recorder.record_others().await?;
        recorder.set_turn(Some(OpenTurn { run: run.clone(), author, label: label.into() })).await
    }

    pub async fn end_turn(self: &Arc<Self>) -> Result<()> {
        let mut recorder = self.recorder(&self.sandbox().await?).await;
        if !recorder.is_in_turn() {
            return Ok(());
        }
        let recorded = recorder.record_others().await;
        if matches!(recorded, Err(WorkspaceError::Sandbox(SandboxError::Lost))) {
            // The turn stays open, so that the next sandbox's recovery records it as this run's.
            let lost = recorder.sandbox.clone();
            drop(recorder);
            if tokio::time::timeout(LOST_SANDBOX_ENDS_WITHIN, lost.stopped()).await.is_ok() {
                return self.sandbox().await.map(drop);
            }
            recorder = self.recorder(&lost).await;
        }
        recorder.set_turn(None).await?;
        recorded.map(drop)
    }

    pub async fn checkpoints(&self, before: Option<i64>) -> Result<Page<Checkpoint>> {
        Ok(self.services.store.checkpoints(&self.info.id, before).await?)
    }

    pub(crate) async fn stored_checkpoint(&self, id: &CheckpointId) -> Result<StoredCheckpoint> {
        let found = self.services.store.checkpoint(&self.info.id, id).await?;
        found.ok_or(WorkspaceError::NotFound("checkpoint"))
    }

    pub async fn checkpoint_diff(&self, id: &CheckpointId) -> Result<Diff> {
        let (before, after) = span(&self.stored_checkpoint(id).await?)?;
        self.with_history(move |history| history.diff(before, after)).await
    }

    pub async fn run_diff(&self, run: &RunId) -> Result<Diff> {
        self.with_run_change(run, History::diff).await
    }

    pub async fn run_changes(&self, run: &RunId) -> Result<Vec<FileChange>> {
        self.with_run_change(run, History::changes).await
    }

    /// Reads a run's turns as one change, without what others did between them.
    async fn with_run_change<T: Send + 'static>(
        &self,
        run: &RunId,
        read: fn(&History, Tree, Tree) -> choir_history::Result<T>,
    ) -> Result<T> {
        let spans = joined_spans(&self.services.store.run_checkpoints(run).await?)?;
        self.with_history(move |history| {
            let (before, mut after) =
                spans.first().copied().unwrap_or((Tree::empty(), Tree::empty()));
            for &(base, tree) in spans.iter().skip(1) {
                after = history.merge(base, after, tree, OnConflict::TakeTheirs)?.tree;
            }
            read(history, before, after)
        })
        .await
    }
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

pub fn tree_of(checkpoint: Option<&StoredCheckpoint>) -> Result<Tree> {
    Ok(checkpoint.map_or(Ok(Tree::empty()), |checkpoint| Tree::parse(&checkpoint.tree))?)
}

impl Recorder<'_> {
    pub fn is_in_turn(&self) -> bool {
        self.ledger.turn.is_some()
    }

    /// Settles what a crash left, and records what changed while no sandbox ran.
    pub async fn recover(&mut self) -> Result<()> {
        let Workspace { services, info, .. } = self.workspace;
        self.ledger.turn = services.store.open_turn(&info.id).await?;
        if let Some(rewind) = services.store.pending_rewind(&info.id).await? {
            self.record(Caption::new(
                AuthorKind::Restore,
                &format!("Interrupted: {}", rewind.label),
            ))
            .await?;
            self.carry_out(&rewind).await?;
        }
        self.record_others().await?;
        if self.is_in_turn() { self.set_turn(None).await } else { Ok(()) }
    }

    /// Records any change under this caption, and returns the newest checkpoint.
    pub async fn record(&mut self, caption: Caption) -> Result<Option<StoredCheckpoint>> {
        let tree = self.capture().await?;
        self.commit(tree, caption).await
    }

    /// Records any change as the work of whatever was active.
    pub async fn record_others(&mut self) -> Result<Option<StoredCheckpoint>> {
        let (tree, caption) = self.capture_others().await?;
        self.commit(tree, caption).await
    }

    async fn capture_others(&mut self) -> Result<(Tree, Caption)> {
        let commands = self.workspace.activity.take_commands();
        let terminals = self.sandbox.call(Request::Terminal(TerminalRequest::TakeActivity)).await?;
        let caption = match (&self.ledger.turn, commands, terminals) {
            (Some(turn), commands, terminals) => {
                let author =
                    if commands.is_some() || terminals { AuthorKind::Mixed } else { turn.author };
                Caption { run: Some(turn.run.clone()), ..Caption::new(author, &turn.label) }
            }
            (None, Some(commands), false) => Caption::new(AuthorKind::User, &commands),
            (None, Some(_), true) => Caption::new(AuthorKind::User, "Commands and Terminal"),
            (None, None, true) => Caption::new(AuthorKind::Terminal, "Changed in Terminal"),
            (None, None, false) if self.workspace.info.linked_folder.is_some() => {
                Caption::new(AuthorKind::Unknown, "Found in the linked folder")
            }
            (None, None, false) => Caption::new(AuthorKind::Unknown, "Changed in the background"),
        };
        Ok((self.capture().await?, caption))
    }

    async fn capture(&mut self) -> Result<Tree> {
        let (sandbox, mut cache) = (self.sandbox.clone(), std::mem::take(&mut self.ledger.cache));
        let capture =
            move |history: &mut History| Ok((history.capture(&sandbox, &mut cache)?, cache));
        let tree;
        (tree, self.ledger.cache) = self.workspace.with_history(capture).await?;
        Ok(tree)
    }

    async fn commit(&self, tree: Tree, caption: Caption) -> Result<Option<StoredCheckpoint>> {
        let Workspace { services, info, owner, .. } = self.workspace;
        let newest = services.store.newest_checkpoint(&info.id).await?;
        let base = tree_of(newest.as_ref())?;
        if base == tree && !caption.named {
            return Ok(newest);
        }
        let changes =
            self.workspace.with_history(move |history| history.changes(base, tree)).await?;
        let checkpoint = Checkpoint {
            id: new_id(),
            label: caption.label,
            named: caption.named,
            author: Author { kind: caption.author },
            run_id: caption.run,
            files_changed: changes.len() as u64,
            created_at: now_ms(),
        };
        let event = Event::CheckpointCreated {
            workspace_id: info.id.clone(),
            checkpoint: checkpoint.clone(),
        };
        let stored = StoredCheckpoint {
            info: checkpoint,
            tree: tree.to_string(),
            base_tree: base.to_string(),
        };
        let mut created = services.events.begin(owner, event).await?;
        let position = created.cursor();
        created.tx.insert_checkpoint(&info.id, position, &stored).await?;
        created.commit().await?;
        Ok(Some(stored))
    }

    async fn set_turn(&mut self, turn: Option<OpenTurn>) -> Result<()> {
        self.ledger.turn = turn;
        let mut tx = self.workspace.services.store.write().await?;
        tx.set_open_turn(&self.workspace.info.id, self.ledger.turn.as_ref()).await?;
        Ok(tx.commit().await?)
    }
}
