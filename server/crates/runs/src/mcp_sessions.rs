//! Tool calls from an agent that is somewhere else, such as an MCP client.
//!
//! Calls that follow one another make up one run, with a turn for each. So they pass the policy, and
//! have a transcript, a receipt and an undo, as the built-in agent's do.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use choir_api::{AuthorKind, CredentialId, Event, NewRun, RunStatus, User, WorkspaceId};
use choir_models::{ToolCall, ToolResult};
use choir_workspaces::Workspace;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use crate::driver::{Job, Work};
use crate::tools::{ReadSet, Tool, Toolbox};
use crate::{Result, RunError, Runs};

/// A run ends when its client has been quiet this long, or at once if another run is waiting.
const QUIET_FOR: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(100);
const REMEMBERED_SESSIONS: usize = 1000;
const WAITING_CALLS: usize = 64;
/// A call can arrive just as its run ends, and then goes to the next.
const ATTEMPTS: usize = 3;

pub type McpSessions = tokio::sync::Mutex<HashMap<(CredentialId, WorkspaceId), McpSession>>;

pub struct McpSession {
    visits: mpsc::Sender<ClientCall>,
    read_set: Arc<ReadSet>,
}

pub struct ClientCall {
    call: ToolCall,
    may_execute: bool,
    answer: oneshot::Sender<std::result::Result<ToolResult, String>>,
}

pub struct McpClient<'a> {
    pub user: &'a User,
    pub credential: &'a CredentialId,
    /// Its token's.
    pub name: &'a str,
    pub may_execute: bool,
}

impl Runs {
    /// Dropping this in mid-call cancels the run.
    pub async fn call_tool(
        self: &Arc<Self>,
        visitor: McpClient<'_>,
        workspace: &Arc<Workspace>,
        call: ToolCall,
    ) -> Result<ToolResult> {
        for _ in 0..ATTEMPTS {
            let (answer, answered) = oneshot::channel();
            let visits = self.visits_of(&visitor, workspace).await?;
            if let Err(mpsc::error::TrySendError::Full(_)) = visits.try_send(ClientCall {
                call: call.clone(),
                may_execute: visitor.may_execute,
                answer,
            }) {
                return Err(RunError::BadRequest(format!(
                    "{WAITING_CALLS} calls are already waiting. Wait for their answers."
                )));
            }
            if let Ok(outcome) = answered.await {
                return outcome.map_err(RunError::Failed);
            }
        }

        Err(RunError::Stopped)
    }

    async fn visits_of(
        self: &Arc<Self>,
        visitor: &McpClient<'_>,
        workspace: &Arc<Workspace>,
    ) -> Result<mpsc::Sender<ClientCall>> {
        let (key, mut all) =
            ((visitor.credential.clone(), workspace.info.id.clone()), self.visits.lock().await);
        if all.len() >= REMEMBERED_SESSIONS {
            all.retain(|_, known| !known.visits.is_closed());
        }
        let read_set = match all.get(&key) {
            Some(known) if !known.visits.is_closed() => return Ok(known.visits.clone()),
            known => known.map(|known| known.read_set.clone()).unwrap_or_default(),
        };
        let (visits, arrivals) = mpsc::channel(WAITING_CALLS);
        let (runs, user, workspace) = (self.clone(), visitor.user.clone(), workspace.clone());
        let work =
            (Work::Mcp(arrivals.into(), read_set.clone()), format!("{}, over MCP", visitor.name));
        // On its own task, so that a caller who gives up cannot leave a run half made.
        let begun = tokio::spawn(async move {
            runs.enqueue(&user, workspace, None, NewRun::default(), work).await
        });
        begun.await.or(Err(RunError::Stopped))??;
        all.insert(key, McpSession { visits: visits.clone(), read_set });
        Ok(visits)
    }
}

/// Or they would be carried out in a new run, although the person has stopped this one.
pub fn turn_away(arrivals: &mut mpsc::Receiver<ClientCall>, why: &RunError) {
    arrivals.close();
    while let Ok(visit) = arrivals.try_recv() {
        let _ = visit.answer.send(Err(why.to_string()));
    }
}

impl Job {
    pub(crate) async fn serve_visits(
        &self,
        tools: &Toolbox,
        arrivals: &mut mpsc::Receiver<ClientCall>,
    ) -> Result<()> {
        let (began, mut turn) = (Instant::now(), 0);
        let outcome = loop {
            tokio::select! {
                biased;
                () = tools.stop.cancelled() => break Err(RunError::Stopped),
                Some(visit) = arrivals.recv() => {
                    turn += 1;
                    if let Err(error) = self.serve_visit(tools, visit, turn).await {
                        break Err(error);
                    }
                }
                () = self.should_yield() => arrivals.close(),
                else => break Ok(()),
            }
            if self.has_followers() || began.elapsed() > self.budget.time / 2 {
                arrivals.close();
            }
            if arrivals.is_closed() && arrivals.is_empty() {
                break Ok(());
            }
        };
        arrivals.close();
        outcome
    }

    async fn serve_visit(
        &self,
        tools: &Toolbox,
        ClientCall { call, may_execute, mut answer }: ClientCall,
        turn: u32,
    ) -> Result<()> {
        if answer.is_closed() {
            return Ok(());
        }
        let mut work = std::pin::pin!(async {
            tools.workspace_only.store(!may_execute, Ordering::Relaxed);
            let subject = tools.parse(&call).as_ref().map(Tool::subject).unwrap_or_default();
            tools
                .name_turn(
                    AuthorKind::Agent,
                    Some(turn),
                    format!("{}: {} {subject}", self.run.title(), call.name),
                )
                .await?;
            tools
                .emit(Event::TurnStarted {
                    run_id: self.run.id.clone(),
                    turn,
                    model: "an MCP client’s".into(),
                })
                .await?;
            let mut result = tools.call(&call).await?;
            tools.end_turn().await?;
            result.text += &tools.news_of_rewinds().await?;
            Ok(result)
        });
        let outcome: Result<ToolResult> = tokio::select! {
            outcome = &mut work => outcome,
            () = answer.closed() => {
                self.control.ask_to_stop(RunStatus::Cancelled);
                work.await
            }
        };
        let _ = answer.send(outcome.as_ref().cloned().map_err(RunError::to_string));
        outcome.map(drop)
    }

    async fn should_yield(&self) {
        let until = Instant::now() + QUIET_FOR;
        while Instant::now() < until && !self.has_followers() {
            sleep(LOOK_EVERY).await;
        }
    }

    fn has_followers(&self) -> bool {
        self.runs
            .unfinished
            .lock()
            .iter()
            .any(|(id, other)| other.workspace == self.run.workspace_id && *id != self.run.id)
    }
}
