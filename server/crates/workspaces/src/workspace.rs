//! The handle to one workspace. Its parts own the state, and it joins them.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use choir_api::{
    Checkpoint, DESKTOP_FRONTEND, Event, Isolation, RewindRequest, Rewound, User, UserId,
    WorkspaceChange, checked_name,
};
use choir_daemon_rpc::Rescan;
use choir_store::{OpenTurn, StoredWorkspace};
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::checkpointer::is_lost;
use crate::context::Context;
use crate::creation::repository_of;
use crate::environment::EnvironmentState;
use crate::supervisor::SandboxQuota;
use crate::{
    Checkpointer, Egress, Environment, Files, HistoryReader, Placement, Probes, Result, Rewind,
    SandboxLease, Services, Slides, Supervisor, Terminals, Workspaces,
};

/// A request can fail a moment before its sandbox is known to have gone.
const LOST_SANDBOX_ENDS_WITHIN: Duration = Duration::from_secs(2);

/// Each of the first three parts has one lock, and they are taken in this order.
pub struct Workspace {
    pub info: choir_api::Workspace,
    pub owner: UserId,
    pub supervisor: Arc<Supervisor>,
    pub checkpointer: Arc<Checkpointer>,
    pub egress: Arc<Egress>,
    pub environment: Environment,
    pub files: Files,
    pub history: HistoryReader,
    pub placement: Placement,
    pub probes: Arc<Probes>,
    pub slides: Slides,
    pub terminals: Terminals,
    pub(crate) context: Arc<Context>,
}

impl Workspace {
    pub(crate) fn assemble(
        stored: StoredWorkspace,
        owner: User,
        services: Arc<Services>,
        all: Weak<Workspaces>,
        quota: Arc<SandboxQuota>,
    ) -> Self {
        let repository = repository_of(&stored, &owner, &services.vault);
        let rules = stored.rules.unwrap_or_else(|| services.default_rules.clone());
        let context = Arc::new(Context {
            provider: services.tiers.of(stored.info.tier),
            info: stored.info.clone(),
            owner: owner.id.clone(),
            owner_name: owner.name.clone(),
            owner_is_admin: owner.admin,
            services,
            environment: EnvironmentState { applied: stored.environment, ..Default::default() }
                .into(),
            closed: CancellationToken::new(),
            retirement: OnceLock::new(),
        });
        let checkpointer = Arc::new(Checkpointer::new(context.clone()));
        let egress = Arc::new(Egress::new(context.clone(), all, rules, repository));
        let supervisor =
            Arc::new(Supervisor::new(context.clone(), checkpointer.clone(), egress.clone(), quota));
        Self {
            info: stored.info,
            owner: owner.id,
            environment: Environment {
                context: context.clone(),
                supervisor: supervisor.clone(),
                egress: egress.clone(),
            },
            files: Files {
                context: context.clone(),
                supervisor: supervisor.clone(),
                programs: Default::default(),
            },
            history: HistoryReader { context: context.clone() },
            placement: Placement {
                context: context.clone(),
                supervisor: supervisor.clone(),
                checkpointer: checkpointer.clone(),
                egress: egress.clone(),
            },
            probes: Arc::new(Probes::new(context.clone(), supervisor.clone(), egress.clone())),
            slides: Slides { context: context.clone() },
            terminals: Terminals(supervisor.clone()),
            supervisor,
            checkpointer,
            egress,
            context,
        }
    }

    /// The running sandbox, which is started if need be.
    pub async fn sandbox(&self) -> Result<SandboxLease> {
        self.supervisor.lease().await
    }

    /// With no label and no change, the newest checkpoint already is this one.
    pub async fn checkpoint(&self, label: Option<&str>) -> Result<Checkpoint> {
        self.supervisor.recorder().await?.checkpoint(label).await
    }

    pub fn rewind<'a>(
        &'a self,
        rewind: Rewind<'a>,
        request: RewindRequest,
    ) -> BoxFuture<'a, Result<Rewound>> {
        Box::pin(async move { self.supervisor.recorder().await?.rewind(rewind, request).await })
    }

    /// Until [`end_turn`](Self::end_turn), changes are put down to this run.
    pub async fn begin_turn(&self, turn: OpenTurn) -> Result<()> {
        self.supervisor.recorder().await?.begin_turn(turn).await
    }

    pub async fn end_turn(&self) -> Result<()> {
        let mut recorder = self.supervisor.recorder().await?;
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
            recorder = self.checkpointer.recorder(&lost).await;
        }
        recorder.set_turn(None).await?;
        recorded
    }

    /// `info` has the one that it had when it was opened.
    pub async fn name(&self) -> Result<String> {
        Ok(self.context.services.workspace(&self.owner, &self.info.id).await?.name)
    }

    pub async fn rename(&self, name: &str) -> Result<choir_api::Workspace> {
        let (services, name) = (&self.context.services, checked_name(name)?.into());
        let info =
            choir_api::Workspace { name, ..services.workspace(&self.owner, &self.info.id).await? };
        let event =
            Event::WorkspaceChanged { workspace: info.clone(), change: WorkspaceChange::Renamed };
        let mut renamed = services.events.begin(&self.owner, event).await?;
        renamed.tx.rename_workspace(&info.id, &info.name).await?;
        renamed.commit().await?;
        Ok(info)
    }

    pub fn has_active_run(&self) -> bool {
        self.egress.active_run().is_some()
    }

    pub async fn isolation(&self) -> Isolation {
        self.context.services.tiers.isolation(&self.context.provider, Duration::MAX).await
    }

    pub async fn emit(&self, event: Event) -> Result<()> {
        self.context.emit(event).await
    }

    /// Whether this is no longer the way to reach it.
    pub fn is_closed(&self) -> bool {
        self.context.is_closed()
    }

    /// Returns once the workspace has been destroyed or retired.
    pub async fn gone(&self) {
        self.context.closed.cancelled().await;
    }

    /// Whether this frontend of it is its owner's customised desktop.
    pub async fn holds_desktop(&self, frontend: &str) -> Result<bool> {
        Ok(frontend == DESKTOP_FRONTEND
            && self
                .context
                .services
                .store
                .desktop(&self.owner)
                .await?
                .is_some_and(|desktop| desktop.workspace == self.info.id))
    }
}
