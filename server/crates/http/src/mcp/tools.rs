//! Carrying out an MCP call, within what its token names.

use std::sync::Arc;

use choir_api::{Capability, Event, NewRun, RewindRequest, Run, Step, headline, wire_name};
use choir_auth::Grant;
use choir_cluster::Call;
use choir_models::ToolCall;
use choir_runs::{McpClient, RunError};
use choir_workspaces::{Rewind, Workspace, WorkspaceError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::App;

const LISTED_CHECKPOINTS: usize = 50;

#[derive(Clone)]
pub struct Caller {
    pub app: Arc<App>,
    pub grant: Grant,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    /// Each one's base64 and media type.
    pub pictures: Vec<(String, String)>,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self { text: value.to_string(), pictures: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Arguments {
    workspace: Option<String>,
    prompt: Option<String>,
    follows: Option<String>,
    run: Option<String>,
    checkpoint: Option<String>,
    label: Option<String>,
}

fn mistake<T>(why: &str) -> choir_runs::Result<T> {
    Err(RunError::BadRequest(why.into()))
}

impl Caller {
    /// A control token can do all.
    pub fn can(&self, needs: Option<Capability>) -> bool {
        needs
            .zip(self.grant.mcp.as_ref())
            .is_none_or(|(needs, access)| access.capabilities.contains(&needs))
    }

    /// Both the answer and the error are for the client's model.
    pub async fn call(
        &self,
        tool: &str,
        needs: Option<Capability>,
        given: Value,
    ) -> Result<Answer, String> {
        let arguments: Arguments = serde_json::from_value(given.clone())
            .map_err(|error| format!("The arguments are not valid: {error}."))?;
        let all = self.app.workspaces_of(&self.grant).await.map_err(|error| error.to_string())?;
        let Some(needs) = needs else {
            return Ok(Value::from_iter(
                all.iter().map(|one| json!({"id": one.id, "name": one.name})),
            )
            .into());
        };
        let is_meant = |one: &&choir_api::Workspace| {
            arguments
                .workspace
                .as_ref()
                .is_none_or(|wanted| one.id.0 == *wanted || one.name == *wanted)
        };
        let workspace = match all.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [only] => match (
                self.app.workspaces.get(&self.grant.user.id, &only.id).await,
                &self.app.cluster,
            ) {
                (Err(WorkspaceError::Elsewhere(host)), Some(cluster)) if host.up => {
                    let call = Call::Tool {
                        credential: self.grant.credential.clone(),
                        name: tool.into(),
                        arguments: given,
                    };
                    return cluster.ask(&host, &call).await.map_err(|error| error.to_string())?;
                }
                (found, _) => found.map_err(|error| error.to_string()),
            },
            [] => Err(
                "This token has no such workspace. The `workspaces` tool lists those that it has."
                    .into(),
            ),
            _ => Err("Give `workspace`, as an id from the `workspaces` tool.".into()),
        };
        let is_allowed = self.can(Some(needs));
        if let (Ok(workspace), true, Capability::Read | Capability::Write | Capability::Exec) =
            (&workspace, is_allowed, needs)
        {
            // These are audited as part of the run that they make up.
            return self.act(workspace, tool, given).await;
        }
        let (caller, tool) = (self.clone(), tool.to_owned());
        // On its own task, so that a client that hangs up leaves nothing half done or unrecorded.
        let managed = tokio::spawn(async move {
            let outcome = match &workspace {
                _ if !is_allowed => Err(format!(
                    "This token lacks the capability `{}`. The person can make another in Auth.",
                    wire_name(&needs)
                )),
                Err(why) => Err(why.clone()),
                Ok(workspace) => caller
                    .manage(workspace, &tool, arguments)
                    .await
                    .map(Answer::from)
                    .map_err(|error| error.to_string()),
            };
            let event = Event::McpCalled {
                workspace_id: workspace.ok().map(|workspace| workspace.info.id.clone()),
                token: caller.grant.name,
                call: headline(&format!("{tool} {given}")),
                refusal: outcome.as_ref().err().cloned(),
            };
            caller
                .app
                .events
                .emit(&caller.grant.user.id, event)
                .await
                .map_err(|error| error.to_string())
                .and(outcome)
        });
        managed.await.map_err(|panic| panic.to_string())?
    }

    async fn act(
        &self,
        workspace: &Arc<Workspace>,
        tool: &str,
        arguments: Value,
    ) -> Result<Answer, String> {
        let Grant { user, credential, name, .. } = &self.grant;
        let call =
            ToolCall { id: String::new(), name: tool.into(), arguments: arguments.to_string() };
        let result = self
            .app
            .runs
            .call_tool(
                McpClient { user, credential, name, may_execute: self.can(Some(Capability::Exec)) },
                workspace,
                call,
            )
            .await
            .map_err(|error| error.to_string())?;
        let pictures =
            result.pictures.into_iter().map(|one| (one.base64, one.media_type)).collect();
        if result.failed { Err(result.text) } else { Ok(Answer { text: result.text, pictures }) }
    }

    async fn manage(
        &self,
        workspace: &Arc<Workspace>,
        tool: &str,
        arguments: Arguments,
    ) -> choir_runs::Result<Value> {
        let (runs, user) = (&self.app.runs, &self.grant.user);
        let run = match arguments.run {
            Some(id) => Some(
                runs.get(&user.id, &id.into())
                    .await
                    .ok()
                    .filter(|run| run.workspace_id == workspace.info.id)
                    .ok_or(RunError::NotFound)?,
            ),
            None => None,
        };
        Ok(match (tool, run, arguments.checkpoint.map(Into::into)) {
            // Never a `command`, which is the person's own and needs no approval.
            ("start_run", ..) => json!(
                runs.start(
                    user,
                    workspace.clone(),
                    NewRun {
                        prompt: arguments.prompt.or(Some(String::new())),
                        follows: arguments.follows.map(Into::into),
                        ..NewRun::default()
                    }
                )
                .await?
            ),
            ("get_run", Some(run), _) => self.report(run).await?,
            ("cancel_run", Some(run), _) => json!(runs.cancel(&user.id, &run).await?),
            ("checkpoints", ..) => json!(
                workspace
                    .history
                    .checkpoints(&Default::default(), "", None, LISTED_CHECKPOINTS)
                    .await?
                    .items
            ),
            ("checkpoint", ..) => json!(workspace.checkpoint(arguments.label.as_deref()).await?),
            ("restore", _, Some(id)) => {
                json!(workspace.rewind(Rewind::Restore(&id), RewindRequest::default()).await?)
            }
            ("undo", None, Some(id)) => {
                json!(workspace.rewind(Rewind::Undo(&id), RewindRequest::default()).await?)
            }
            ("undo", Some(run), None) => {
                json!(runs.undo(&user.id, run, RewindRequest::default()).await?)
            }
            ("undo", ..) => return mistake("Give either `checkpoint` or `run`."),
            ("restore", ..) => return mistake("Give `checkpoint`."),
            _ => return mistake("Give `run`."),
        })
    }

    async fn report(&self, run: Run) -> choir_runs::Result<Value> {
        let (receipt, steps) = (
            self.app.runs.receipt(&self.grant.user.id, &run).await?,
            self.app.runs.transcript(&run).await?.steps,
        );
        let reply = steps
            .into_iter()
            .rev()
            .find_map(|step| if let Step::Reply(text) = step { Some(text) } else { None });
        Ok(
            json!({"status": run.status, "error": run.error, "reply": reply, "files": receipt.files, "commands": receipt.commands, "checks": receipt.checks, "cost_usd": receipt.cost_usd}),
        )
    }
}
