//! Taking checkpoints, each with its author.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use choir_api::{AuthorKind, Checkpoint, WorkspaceId, WsPath, checked_name};
use choir_daemon::protocol::{FileRequest, Request, Rescan, TerminalRequest, TerminalUse};
use choir_history::{History, HistoryError, StatCache, Tree};
use choir_sandbox::{Sandbox, SandboxError};
use choir_store::{OpenTurn, StoredCheckpoint};
use tokio::sync::MutexGuard;

use crate::committing::Caption;
use crate::{Result, Workspace, WorkspaceError};

/// A request can fail a moment before its sandbox is known to have gone.
const LOST_SANDBOX_ENDS_WITHIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Ledger {
    pub cache: StatCache,
    turn: Option<OpenTurn>,
    /// Whether the last checkpoint only repeated one that a program made unattended.
    pub is_churning: bool,
}

/// The sole right to take checkpoints of a workspace.
pub struct Recorder<'a> {
    pub workspace: &'a Workspace,
    pub sandbox: Arc<Sandbox>,
    pub ledger: MutexGuard<'a, Ledger>,
    pub rescan: Rescan,
}

/// `folder` holds a folder for each workspace.
pub fn repository_in(folder: &Path, workspace: &WorkspaceId) -> PathBuf {
    folder.join(workspace.as_str()).join("history.git")
}

/// Passes on a task's panic, the only way that one of ours can fail to finish.
pub fn joined<T>(outcome: std::result::Result<T, tokio::task::JoinError>) -> T {
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Workspace {
    pub(crate) async fn recorder(&self, sandbox: &Arc<Sandbox>) -> Recorder<'_> {
        Recorder {
            workspace: self,
            sandbox: sandbox.clone(),
            ledger: self.ledger.lock().await,
            rescan: Rescan::Never,
        }
    }

    /// With a sandbox that runs. An orderly stop waits until it is dropped.
    pub(crate) async fn live_recorder(self: &Arc<Self>) -> Result<Recorder<'_>> {
        loop {
            let recorder = self.recorder(&self.sandbox().await?).await;
            if !recorder.sandbox.was_stopped() {
                return Ok(recorder);
            }
        }
    }

    pub(crate) async fn with_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut History) -> choir_history::Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = repository_in(&self.services.folder, &self.info.id);
        Ok(joined(tokio::task::spawn_blocking(move || work(&mut History::new(&repository))).await)?)
    }

    /// With no label and no change, the newest checkpoint already is this one.
    pub async fn checkpoint(self: &Arc<Self>, label: Option<&str>) -> Result<Checkpoint> {
        let label = label.filter(|label| !label.trim().is_empty()).map(checked_name).transpose()?;
        let mut recorder = self.live_recorder().await?;
        let Some(label) = label else {
            recorder.record_others().await?;
            return recorder.newest_listed().await;
        };
        let ((tree, others), base) =
            (recorder.capture_others().await?, recorder.newest_tree().await?);
        if self.with_history(move |history| history.summary(base, tree)).await?.is_invisible() {
            recorder.commit(tree, others).await?;
            return recorder.commit_named(tree, Caption::new(AuthorKind::User, ""), label).await;
        }
        recorder.commit_named(tree, others, label).await
    }

    /// Until [`end_turn`](Self::end_turn), changes are put down to this run.
    pub async fn begin_turn(self: &Arc<Self>, mut turn: OpenTurn) -> Result<()> {
        let mut recorder = self.live_recorder().await?;
        recorder.rescan = Rescan::Ignored;
        match recorder.record_others().await {
            // The person's command may be the cure. Its checkpoint will hold all since the last.
            outcome if turn.author == AuthorKind::User && is_overfull(&outcome) => {
                turn.author = AuthorKind::Mixed
            }
            outcome => outcome?,
        }
        recorder.set_turn(Some(turn)).await
    }

    pub async fn end_turn(self: &Arc<Self>) -> Result<()> {
        let mut recorder = self.live_recorder().await?;
        if !recorder.is_in_turn() {
            return Ok(());
        }
        recorder.rescan = Rescan::Ignored;
        let recorded = recorder.record_others().await;
        if is_lost(&recorded) {
            // The turn stays open, so that the next sandbox's recovery records it as this run's.
            let lost = recorder.sandbox.clone();
            drop(recorder);
            if tokio::time::timeout(LOST_SANDBOX_ENDS_WITHIN, lost.stopped()).await.is_ok() {
                return self.sandbox().await.map(drop);
            }
            recorder = self.recorder(&lost).await;
        }
        recorder.set_turn(None).await?;
        recorded
    }
}

pub fn is_lost<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(WorkspaceError::Sandbox(SandboxError::Lost)))
}

pub fn is_overfull<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(WorkspaceError::History(HistoryError::TooManyFiles(_))))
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
        if let Some(turn) = self.ledger.turn.as_mut().filter(|_| info.linked_folder.is_some()) {
            // The person may have worked in the folder since.
            turn.author = AuthorKind::Mixed;
        }
        let settled = self.settle().await;
        // Even after a failure, or all later work would be put down to that run.
        if self.is_in_turn() && !is_lost(&settled) {
            self.set_turn(None).await?;
        }
        settled
    }

    async fn settle(&mut self) -> Result<()> {
        let Workspace { services, info, .. } = self.workspace;
        if let Some(rewind) = services.store.pending_rewind(&info.id).await? {
            self.record(Caption::of_part(&rewind, "Interrupted")).await?;
            self.carry_out(&rewind).await?;
        }
        self.record_others().await
    }

    /// Records any change under this caption.
    pub async fn record(&mut self, caption: Caption) -> Result<()> {
        let tree = self.capture().await?;
        self.commit(tree, caption).await
    }

    /// Records any change as the work of whatever was active.
    pub async fn record_others(&mut self) -> Result<()> {
        let (tree, caption) = self.capture_others().await?;
        self.commit(tree, caption).await
    }

    /// For where there is no caller to fail.
    pub async fn record_quietly(&mut self, rescan: Rescan) {
        self.rescan = rescan;
        // A turn ends in a checkpoint of its own.
        if !self.is_in_turn()
            && self.sandbox.is_running()
            && let Err(error) = self.record_others().await
        {
            tracing::warn!(workspace = %self.workspace.info.id, "checkpoint failed: {error}");
        }
    }

    /// After a write of known author to `paths`. What changed elsewhere meanwhile is not theirs.
    pub async fn record_own(&mut self, caption: Caption, mut paths: Vec<WsPath>) -> Result<()> {
        let (base, tree) = (self.newest_tree().await?, self.capture().await?);
        for path in paths.clone() {
            let real: [Option<WsPath>; 2] =
                self.sandbox.call(Request::Files(FileRequest::Resolve(path))).await?;
            paths.extend(real.into_iter().flatten());
        }
        let own = self
            .workspace
            .with_history(move |history| {
                history.graft(base, tree, &paths).and_then(|own| history.save().map(|()| own))
            })
            .await?;
        self.commit_apart(own, caption, tree).await
    }

    /// If there is none, it makes one.
    pub async fn newest_listed(&mut self) -> Result<Checkpoint> {
        if let Some(newest) = self.workspace.newest_checkpoint().await? {
            return Ok(newest);
        }
        self.commit_named(self.newest_tree().await?, Caption::new(AuthorKind::User, ""), "Empty")
            .await
    }

    async fn commit_named(
        &mut self,
        tree: Tree,
        caption: Caption,
        label: &str,
    ) -> Result<Checkpoint> {
        self.commit(tree, Caption { label: label.into(), named: true, ..caption }).await?;
        self.workspace.newest_checkpoint().await?.ok_or(WorkspaceError::NotFound("checkpoint"))
    }

    /// After a restore that wrote all of `goal`.
    pub async fn record_reached(&mut self, goal: Tree, caption: Caption) -> Result<()> {
        let tree = self.capture().await?;
        self.commit_apart(goal, caption, tree).await
    }

    async fn commit_apart(&mut self, own: Tree, caption: Caption, tree: Tree) -> Result<()> {
        let rest = move |history: &mut History| history.summary(own, tree);
        if own == tree || self.workspace.with_history(rest).await?.is_invisible() {
            return self.commit(tree, caption).await;
        }
        self.commit(own, caption).await?;
        self.commit(tree, self.others().await?).await
    }

    pub async fn newest_tree(&self) -> Result<Tree> {
        tree_of(
            self.workspace
                .services
                .store
                .newest_checkpoint(&self.workspace.info.id)
                .await?
                .as_ref(),
        )
    }

    async fn capture_others(&mut self) -> Result<(Tree, Caption)> {
        let caption = self.others().await?;
        Ok((self.capture().await?, caption))
    }

    async fn others(&self) -> Result<Caption> {
        let commands = self.workspace.activity.take_commands();
        let terminals: TerminalUse =
            self.sandbox.call(Request::Terminal(TerminalRequest::TakeActivity)).await?;
        let is_unattended =
            self.ledger.turn.is_none() && commands.is_none() && terminals != TerminalUse::Typed;
        let caption = match (&self.ledger.turn, commands, terminals != TerminalUse::Idle) {
            (Some(turn), commands, terminals) => {
                let author =
                    if commands.is_some() || terminals { AuthorKind::Mixed } else { turn.author };
                Caption {
                    run: Some(turn.run.clone()),
                    turn: turn.number,
                    ..Caption::new(author, &turn.label)
                }
            }
            (None, Some(commands), false) => Caption::new(AuthorKind::User, &commands),
            (None, Some(_), true) => Caption::new(AuthorKind::User, "Commands and Terminal"),
            (None, None, true) => Caption::new(AuthorKind::Terminal, "Changed in Terminal"),
            (None, None, false) if self.workspace.info.linked_folder.is_some() => {
                Caption::new(AuthorKind::Unknown, "Found in the linked folder")
            }
            (None, None, false) => Caption::new(AuthorKind::Unknown, "Changed in the background"),
        };
        Ok(Caption { is_unattended, ..caption })
    }

    async fn capture(&mut self) -> Result<Tree> {
        let (sandbox, mut cache) = (self.sandbox.clone(), std::mem::take(&mut self.ledger.cache));
        let (rescan, limits) = (self.rescan, self.workspace.services.history_limits());
        let capture = move |history: &mut History| {
            Ok((history.capture(&sandbox, &mut cache, rescan, limits), cache))
        };
        let tree;
        (tree, self.ledger.cache) = self.workspace.with_history(capture).await?;
        Ok(tree?)
    }

    async fn set_turn(&mut self, turn: Option<OpenTurn>) -> Result<()> {
        self.ledger.turn = turn;
        let mut tx = self.workspace.services.store.write_for(&self.workspace.owner).await?;
        tx.set_open_turn(&self.workspace.info.id, self.ledger.turn.as_ref()).await?;
        Ok(tx.commit().await?)
    }
}
