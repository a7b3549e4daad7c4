//! Taking checkpoints, each with its author.

use std::sync::Arc;

use choir_api::{AuthorKind, Checkpoint, WsPath, checked_name};
use choir_base::Lease;
use choir_daemon_rpc::{Rescan, Sandbox, SandboxError, TerminalUse, calls};
use choir_history::{History, HistoryError, Tree};
use choir_store::OpenTurn;
use futures::future::BoxFuture;
use tokio::sync::MutexGuard;

use super::{CheckpointState, Checkpointer};
use crate::checkpointer::Caption;
use crate::context::Context;
use crate::history_reader::tree_of;
use crate::{Result, WorkspaceError};

/// The sole right to take checkpoints of a workspace.
pub struct Recorder<'a> {
    pub sandbox: Arc<Sandbox>,
    pub rescan: Rescan,
    pub(super) checkpointer: &'a Checkpointer,
    pub(super) context: &'a Context,
    pub(super) lease: Option<Lease>,
    pub(super) state: MutexGuard<'a, CheckpointState>,
}

pub fn is_lost<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(WorkspaceError::Sandbox(SandboxError::Lost)))
}

pub fn is_overfull<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(WorkspaceError::History(HistoryError::TooManyFiles(_))))
}

impl Recorder<'_> {
    pub async fn checkpoint(&mut self, label: Option<&str>) -> Result<Checkpoint> {
        let label = label.filter(|label| !label.trim().is_empty()).map(checked_name).transpose()?;
        let Some(label) = label else {
            self.record_others().await?;
            return self.newest_listed().await;
        };
        let ((tree, others), base) = (self.capture_others().await?, self.newest_tree().await?);
        if self
            .context
            .with_history(move |history| history.summary(base, tree))
            .await?
            .is_invisible()
        {
            self.commit(tree, others).await?;
            return self.commit_named(tree, Caption::new(AuthorKind::User, ""), label).await;
        }
        self.commit_named(tree, others, label).await
    }

    pub async fn begin_turn(&mut self, mut turn: OpenTurn) -> Result<()> {
        self.rescan = Rescan::Ignored;
        match self.record_others().await {
            // The person's command may be the cure. Its checkpoint will hold all since the last.
            outcome if turn.author == AuthorKind::User && is_overfull(&outcome) => {
                turn.author = AuthorKind::Mixed
            }
            outcome => outcome?,
        }
        self.set_turn(Some(turn)).await
    }

    /// It keeps the sandbox from going idle for as long as it records.
    pub fn holding(mut self, lease: Lease) -> Self {
        self.lease.replace(lease);
        self
    }

    pub fn is_in_turn(&self) -> bool {
        self.state.turn.is_some()
    }

    /// Settles what a crash left, and records what changed while no sandbox ran.
    pub async fn recover(&mut self) -> Result<()> {
        let Context { services, info, .. } = self.context;
        self.state.turn = services.store.open_turn(&info.id).await?;
        if let Some(turn) = self.state.turn.as_mut().filter(|_| info.linked_folder.is_some()) {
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
        let Context { services, info, .. } = self.context;
        if let Some(rewind) = services.store.pending_rewind(&info.id).await? {
            self.record(Caption::of_part(&rewind, "Interrupted")).await?;
            self.carry_out(&rewind).await?;
        }
        if let Some(label) = self.state.arrival.take() {
            return self.record(Caption::new(AuthorKind::User, &label)).await;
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
            tracing::warn!(workspace = %self.context.info.id, "checkpoint failed: {error}");
        }
    }

    /// After a write of known author to `paths`. What changed elsewhere meanwhile is not theirs.
    pub async fn record_own(&mut self, caption: Caption, mut paths: Vec<WsPath>) -> Result<()> {
        let (base, tree) = (self.newest_tree().await?, self.capture().await?);
        for path in paths.clone() {
            let real: [Option<WsPath>; 2] = self.sandbox.call(calls::Resolve(path)).await?;
            paths.extend(real.into_iter().flatten());
        }
        let own = self
            .context
            .with_history(move |history| {
                history.graft(base, tree, &paths).and_then(|own| history.save().map(|()| own))
            })
            .await?;
        self.commit_apart(own, caption, tree).await
    }

    /// If there is none, it makes one.
    pub async fn newest_listed(&mut self) -> Result<Checkpoint> {
        if let Some(newest) = self.checkpointer.history.newest_checkpoint().await? {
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
        self.checkpointer
            .history
            .newest_checkpoint()
            .await?
            .ok_or(WorkspaceError::NotFound("checkpoint"))
    }

    /// After a restore that wrote all of `goal`.
    pub async fn record_reached(&mut self, goal: Tree, caption: Caption) -> Result<()> {
        let tree = self.capture().await?;
        self.commit_apart(goal, caption, tree).await
    }

    async fn commit_apart(&mut self, own: Tree, caption: Caption, tree: Tree) -> Result<()> {
        let rest = move |history: &mut History| history.summary(own, tree);
        if own == tree || self.context.with_history(rest).await?.is_invisible() {
            return self.commit(tree, caption).await;
        }
        self.commit(own, caption).await?;
        self.commit(tree, self.others().await?).await
    }

    pub async fn newest_tree(&self) -> Result<Tree> {
        tree_of(
            self.context.services.store.newest_checkpoint(&self.context.info.id).await?.as_ref(),
        )
    }

    async fn capture_others(&mut self) -> Result<(Tree, Caption)> {
        let caption = self.others().await?;
        Ok((self.capture().await?, caption))
    }

    fn others(&self) -> BoxFuture<'_, Result<Caption>> {
        Box::pin(async move {
            let commands = self.checkpointer.activity.take_commands();
            let terminals: TerminalUse = self.sandbox.call(calls::TakeTerminalUse).await?;
            let is_unattended =
                self.state.turn.is_none() && commands.is_none() && terminals != TerminalUse::Typed;
            let caption = match (&self.state.turn, commands, terminals != TerminalUse::Idle) {
                (Some(turn), commands, terminals) => {
                    let author = if commands.is_some() || terminals {
                        AuthorKind::Mixed
                    } else {
                        turn.author
                    };
                    Caption {
                        run: Some(turn.run.clone()),
                        turn: turn.number,
                        ..Caption::new(author, &turn.label)
                    }
                }
                (None, Some(commands), false) => Caption::new(AuthorKind::User, &commands),
                (None, Some(_), true) => Caption::new(AuthorKind::User, "Commands and Terminal"),
                (None, None, true) => Caption::new(AuthorKind::Terminal, "Changed in Terminal"),
                (None, None, false) if self.context.info.linked_folder.is_some() => {
                    Caption::new(AuthorKind::Unknown, "Found in the linked folder")
                }
                (None, None, false) => {
                    Caption::new(AuthorKind::Unknown, "Changed in the background")
                }
            };
            Ok(Caption { is_unattended, ..caption })
        })
    }

    fn capture(&mut self) -> BoxFuture<'_, Result<Tree>> {
        Box::pin(async move {
            let (sandbox, mut cache) =
                (self.sandbox.clone(), std::mem::take(&mut self.state.cache));
            let (rescan, limits) = (self.rescan, self.context.services.history_limits());
            let capture = move |history: &mut History| {
                Ok((history.capture(&sandbox, &mut cache, rescan, limits), cache))
            };
            let tree;
            (tree, self.state.cache) = self.context.with_history(capture).await?;
            Ok(tree?)
        })
    }

    pub async fn set_turn(&mut self, turn: Option<OpenTurn>) -> Result<()> {
        self.state.turn = turn;
        let mut tx = self.context.services.store.write_for(&self.context.owner).await?;
        tx.set_open_turn(&self.context.info.id, self.state.turn.as_ref()).await?;
        Ok(tx.commit().await?)
    }
}
