//! Runs: a prompt for the agent, or a command of the person's own, recorded so it can be undone.
//!
//! A run goes on with no browser open. One run at a time works in a workspace; others queue.

mod agent;
mod assess;
mod attachments;
mod blame;
pub mod brain;
pub mod broker;
mod comments;
mod comparisons;
mod copies;
mod driver;
mod environment;
mod error;
mod external;
mod inbox;
mod mcp_sessions;
mod merging;
mod output;
mod proofs;
mod recap;
mod receipt;
mod requests;
mod scanner;
mod steering;
mod threads;
mod tools;
mod verifying;
mod work;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use choir_api::{
    CopyState, Diff, DiffQuery, Envelope, Event, Page, Rewound, Run, RunId, RunStatus, UserId,
};
use choir_approvals::Approvals;
use choir_base::{new_id, now_ms};
use choir_events::Events;
use choir_models::Models;
use choir_sandbox::Provider;
use choir_store::Store;
use choir_workspaces::{Rewind, Workspace, Workspaces};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use error::{Result, RunError};
pub use mcp_sessions::McpClient;
pub use scanner::{Clamd, Scanner};
pub use threads::ThreadPart;
pub use tools::{Tool, only_reads, specs};

pub const LONGEST_APPROVAL: Duration = Duration::from_secs(24 * 60 * 60);
const UNFINISHED_RUNS_A_USER: usize = 100;

#[derive(Clone, Copy)]
pub struct Budget {
    pub turns: u32,
    /// Input and output together, over all of a run's model calls, without what was cached.
    pub tokens: u64,
    /// With what programs in the sandbox spend through the gate meanwhile.
    pub cost_usd: f64,
    pub time: Duration,
}

pub struct Services {
    pub store: Store,
    pub events: Events,
    pub workspaces: Arc<Workspaces>,
    pub experiments: Arc<choir_proof::Experiments>,
    pub models: Arc<Models>,
    pub provider: Arc<dyn Provider>,
    pub budget: Budget,
    /// For each user. Further runs of an agent queue.
    pub agents_at_once: u16,
    pub approvals: Arc<Approvals>,
    /// Beside the policy's built-in check.
    pub scanners: Vec<Box<dyn Scanner>>,
}

pub struct Runs {
    services: Services,
    unfinished: Mutex<HashMap<RunId, Arc<Control>>>,
    visits: mcp_sessions::McpSessions,
}

/// How others steer a run that has not ended.
struct Control {
    owner: UserId,
    workspace: choir_api::WorkspaceId,
    thread: choir_api::ThreadId,
    /// The ends of its thread's earlier runs. One that takes a copy is in another queue than theirs.
    after: Vec<CancellationToken>,
    /// Shared by the workspace's unfinished runs, and held by the one at work.
    queue: Arc<tokio::sync::Mutex<()>>,
    /// Shared by the owner's unfinished runs. An agent at work holds one.
    seats: Arc<Semaphore>,
    stop: CancellationToken,
    stopped_as: OnceLock<RunStatus>,
    inbox: steering::Inbox,
    ended: CancellationToken,
}

impl Control {
    fn ask_to_stop(&self, status: RunStatus) {
        let _ = self.stopped_as.set(status);
        self.stop.cancel();
    }

    async fn stop_as(&self, status: RunStatus) {
        self.ask_to_stop(status);
        self.ended.cancelled().await;
    }
}

impl Runs {
    /// Also closes the runs that an earlier server left unfinished.
    pub async fn open(services: Services) -> Result<Arc<Self>> {
        let runs = Self { services, unfinished: Mutex::default(), visits: Default::default() };
        for (owner, run) in
            runs.services.store.unfinished_runs(runs.services.workspaces.node()).await?
        {
            // Starting its sandbox gives the turn that was cut short its checkpoint.
            if run.status != RunStatus::Queued
                && let Ok(workspace) = runs.workspace_of(&owner, &run).await
            {
                let _ = workspace.sandbox().await;
            }
            let (id, why) = (run.id.clone(), Some(RunError::ServerStopped.to_string()));
            if let Err(error) = runs.end(&owner, run, RunStatus::Interrupted, why).await {
                tracing::error!(run = %id, "a run that was cut short could not be ended: {error}");
            }
        }
        Ok(Arc::new(runs))
    }

    /// For a run whose node has gone. Its open turn is checkpointed when that node is back.
    pub async fn abandon(&self, owner: &UserId, run: Run, node: &str) -> Result<()> {
        self.end(
            owner,
            run,
            RunStatus::Interrupted,
            Some(RunError::NodeLost(node.into()).to_string()),
        )
        .await
    }

    pub fn unfinished_count(&self) -> usize {
        self.unfinished.lock().len()
    }

    pub async fn get(&self, user: &UserId, id: &RunId) -> Result<Run> {
        self.services.store.run(user, id).await?.ok_or(RunError::NotFound)
    }

    pub async fn list(
        &self,
        workspace: &choir_api::WorkspaceId,
        item: Option<&choir_api::WorkItemId>,
        before: Option<i64>,
    ) -> Result<Page<Run>> {
        Ok(self.services.store.runs(workspace, item, before).await?)
    }

    pub async fn events(&self, run: &Run, after: i64) -> Result<Page<Envelope>> {
        Ok(self.services.store.run_events(&run.id, after).await?)
    }

    /// Returns once the run has ended and its last turn is checkpointed. A copy that it took is destroyed if it holds no work.
    pub async fn cancel(&self, user: &UserId, run: &Run) -> Result<Run> {
        self.require_here(run).await?;
        let control = self.unfinished.lock().get(&run.id).cloned();
        if let Some(control) = control {
            control.stop_as(RunStatus::Cancelled).await;
            let ended = self.get(user, &run.id).await?;
            if ended.copy == Some(CopyState::Open) && ended.status == RunStatus::Cancelled {
                self.drop_copy_taken_by(&ended, &self.workspace_of(user, &ended).await?).await?;
            }
        }
        self.get(user, &run.id).await
    }

    pub async fn undo(
        &self,
        user: &UserId,
        run: Run,
        request: choir_api::RewindRequest,
    ) -> Result<Rewound> {
        let is_whole = !request.dry_run
            && request.turn.is_none()
            && request.paths.is_none()
            && request.git != Some(false);
        if !run.status.is_over() && request.turn.is_none() {
            return Err(RunError::StillRunning);
        }
        let workspace = self.workspace_of(user, &run).await?;
        let undone = workspace
            .rewind(Rewind::UndoRun { run: &run.id, title: &run.title() }, request)
            .await?;
        if is_whole && !(undone.changes_nothing() && undone.unreversed().next().is_some()) {
            self.mark_undone(user, &run.id).await?;
        }
        Ok(undone)
    }

    /// The undo's checkpoint has done so already, unless there was nothing left to write.
    async fn mark_undone(&self, user: &UserId, id: &RunId) -> Result<()> {
        match self.get(user, id).await? {
            Run { undone_at: Some(_), .. } => Ok(()),
            run => self.save(user, &Run { undone_at: Some(now_ms()), ..run }).await,
        }
    }

    pub async fn diff(
        &self,
        user: &UserId,
        run: &Run,
        turn: Option<u32>,
        query: DiffQuery,
    ) -> Result<Diff> {
        Ok(self.workspace_of(user, run).await?.history.run_diff(&run.id, turn, query).await?)
    }

    /// Cancels its runs and stops its sandbox, within seconds.
    pub async fn stop_sandbox(&self, workspace: &Arc<Workspace>) {
        workspace.supervisor.stop_soon(self.cancel_all_in(workspace)).await;
    }

    /// Before its sandbox is stopped or destroyed.
    pub async fn cancel_all_in(&self, workspace: &Workspace) {
        self.stop_all_in(workspace, RunStatus::Cancelled).await;
    }

    pub async fn stop_all_in(&self, workspace: &Workspace, status: RunStatus) {
        let own = self.controls_in(workspace);
        futures::future::join_all(own.iter().map(|run| run.stop_as(status))).await;
        self.services.experiments.stop_all_in(Some(&workspace.info.id)).await;
    }

    fn controls_in(&self, workspace: &Workspace) -> Vec<Arc<Control>> {
        let all = self.unfinished.lock();
        all.values().filter(|run| run.workspace == workspace.info.id).cloned().collect()
    }

    /// Starts a brain, and stops it once it has said hello and asked for its first turn.
    pub async fn try_brain(&self) -> Result<()> {
        let token: String = new_id();
        let launched = self
            .services
            .provider
            .launch(choir_sandbox::Role::Brain { token: token.clone() })
            .await?;
        match broker::serve(launched.pipe, &token, &CancellationToken::new(), |_| async {
            Err(RunError::Stopped)
        })
        .await
        {
            Err(RunError::Stopped) => Ok(()),
            Err(RunError::Broker(broker::BrokerError::Closed)) => {
                Err(RunError::Failed(launched.process.post_mortem().await))
            }
            outcome => outcome,
        }
    }

    /// Interrupts every run, and waits for their checkpoints.
    pub async fn shut_down(&self) {
        let all: Vec<_> = self.unfinished.lock().values().cloned().collect();
        futures::future::join_all(all.iter().map(|run| run.stop_as(RunStatus::Interrupted))).await;
        self.services.experiments.stop_all_in(None).await;
    }

    /// A new quota holds from when the owner next has no unfinished run.
    fn enlist(&self, owner: &UserId, quotas: choir_api::Quotas, run: &Run) -> Result<Arc<Control>> {
        let mut unfinished = self.unfinished.lock();
        if unfinished.values().filter(|other| other.owner == *owner).count()
            >= UNFINISHED_RUNS_A_USER
        {
            return Err(RunError::TooMany(UNFINISHED_RUNS_A_USER));
        }
        let neighbour = unfinished.values().find(|other| other.workspace == run.workspace_id);
        let seats = match unfinished.values().find(|other| other.owner == *owner) {
            Some(other) => other.seats.clone(),
            None => Arc::new(Semaphore::new(choir_api::Quotas::lower(
                quotas.agents,
                self.services.agents_at_once.into(),
            ))),
        };
        let earlier = unfinished.values().filter(|other| other.thread == run.thread_id);
        let control = Arc::new(Control {
            thread: run.thread_id.clone(),
            after: earlier.map(|other| other.ended.clone()).collect(),
            seats,
            owner: owner.clone(),
            workspace: run.workspace_id.clone(),
            queue: neighbour.map(|other| other.queue.clone()).unwrap_or_default(),
            stop: CancellationToken::new(),
            stopped_as: OnceLock::new(),
            inbox: Default::default(),
            ended: CancellationToken::new(),
        });
        unfinished.insert(run.id.clone(), control.clone());
        Ok(control)
    }

    /// Only the node that is at work on a run can steer or stop it.
    async fn require_here(&self, run: &Run) -> Result<()> {
        if !run.status.is_over() {
            self.services.workspaces.require_held(&run.workspace_id).await?;
        }
        Ok(())
    }

    pub async fn workspace_of(&self, user: &UserId, run: &Run) -> Result<Arc<Workspace>> {
        Ok(self.services.workspaces.get(user, &run.workspace_id).await?)
    }

    fn end<'a>(
        &'a self,
        owner: &'a UserId,
        run: Run,
        status: RunStatus,
        error: Option<String>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            // Its copy may have been dropped meanwhile.
            let Run { workspace_id, copy, status: was, .. } = self.get(owner, &run.id).await?;
            // Another node has ended it, while this one was cut off.
            if was.is_over() {
                return Ok(());
            }
            self.services.store.fold_output(owner, &run.id).await?;
            let run = Run { status, error, ended_at: Some(now_ms()), workspace_id, copy, ..run };
            let report = self.report(owner, &run).await?;
            // Together, so that neither a crash nor another node can end it twice.
            self.save_after(Some(report), owner, &run).await
        })
    }

    async fn save(&self, owner: &UserId, run: &Run) -> Result<()> {
        self.save_after(None, owner, run).await
    }

    async fn save_after(&self, first: Option<Event>, owner: &UserId, run: &Run) -> Result<()> {
        let (events, event) =
            (&self.services.events, Event::RunChanged { run_id: run.id.clone(), run: run.clone() });
        let mut changed = match first {
            Some(first) => events.begin(owner, first).await?.followed_by(event).await?,
            None => events.begin(owner, event).await?,
        };
        let position = changed.cursor();
        if !changed.tx.save_run(owner, position, run).await? {
            return Err(RunError::Stopped);
        }
        Ok(changed.commit().await?)
    }
}
