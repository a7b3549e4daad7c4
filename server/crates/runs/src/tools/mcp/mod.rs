//! The tools of the MCP servers that the workspace declares. A helper is each one's client.

mod accepting;
mod judging;
mod naming;

use std::time::Duration;

use choir_api::{Event, headline};
use choir_daemon_rpc::helper::{McpRequest, McpServer, McpTool};
use choir_models::{ToolCall, ToolSpec};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

pub use self::judging::action_of;
use super::arguments::object_in;
use super::helper::Helper;
use super::{Outcome, Toolbox, mistake};
use crate::{Result, RunError};

/// With ours, under the 128 that OpenAI takes.
const TOOLS: usize = 100;
const SCHEMA_BYTES: usize = 16 * 1024;
/// It may have to be downloaded first.
const START_WITHIN: Duration = Duration::from_secs(120);
const ANSWER_WITHIN: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct McpServers {
    helpers: Vec<Mutex<Helper>>,
    tools: Vec<Offered>,
}

struct Offered {
    spec: ToolSpec,
    /// Its place in `helpers`.
    server: usize,
    tool: McpTool,
}

pub struct McpCall {
    server: usize,
    /// As its server names it.
    tool: String,
    pub arguments: Map<String, Value>,
    read_only: bool,
    destructive: bool,
}

impl McpServers {
    pub fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.tools.iter().map(|offered| offered.spec.clone())
    }

    /// The server checks the fields itself, against a schema that can be of any kind.
    pub fn parse(&self, call: &ToolCall) -> Option<std::result::Result<McpCall, String>> {
        let Offered { server, tool, .. } =
            self.tools.iter().find(|one| one.spec.name == call.name)?;
        let arguments =
            object_in(&call.arguments).map_err(|why| format!("The arguments are not valid: {why}"));
        Some(arguments.map(|arguments| McpCall {
            server: *server,
            tool: tool.name.clone(),
            arguments,
            read_only: tool.read_only,
            destructive: tool.destructive,
        }))
    }
}

impl Toolbox {
    /// A server that is not accepted, or that fails, is a notice in the thread.
    pub async fn start_mcp_servers(&self) -> Result<()> {
        if self.draft.is_some() {
            return Ok(());
        }
        let accepted = self.accepted_mcp_servers().await?;
        let starts = accepted.iter().enumerate().map(|(at, (_, server))| self.connect(at, server));
        let mut servers = McpServers::default();
        for ((name, _), started) in accepted.iter().zip(futures::future::join_all(starts).await) {
            let (helper, mut tools) = match started {
                Err(RunError::BadRequest(why)) => {
                    self.notify(format!("The MCP server `{name}` did not start. {why}")).await?;
                    continue;
                }
                started => started?,
            };
            let offered = tools.len();
            tools.retain(|tool| serde_json::json!(tool.schema).to_string().len() <= SCHEMA_BYTES);
            tools.sort_by(|a, b| a.name.cmp(&b.name));
            tools.dedup_by(|a, b| a.name == b.name);
            tools.truncate(TOOLS - servers.tools.len());
            if tools.len() < offered {
                self.notify(format!(
                    "The agent gets {} of the {offered} tools of the MCP server `{name}`. It can have {TOOLS} in all, each with a schema of up to 16 KiB.",
                    tools.len()
                ))
                .await?;
            }
            for tool in tools {
                let spec = naming::spec_of(name, &tool, |taken| {
                    servers.tools.iter().any(|one| one.spec.name == taken)
                });
                servers.tools.push(Offered { spec, server: servers.helpers.len(), tool });
            }
            servers.helpers.push(helper.into());
        }
        let _ = self.mcp_servers.set(servers);
        Ok(())
    }

    async fn connect(&self, place: usize, server: &McpServer) -> Result<(Helper, Vec<McpTool>)> {
        let mut helper = self.start_helper("mcp-client", &format!("mcp-{place}")).await?;
        let reply = self
            .ask_helper(&mut helper, &McpRequest::Connect(server.clone()), START_WITHIN)
            .await?;
        Ok((helper, reply.tools))
    }

    pub(super) async fn call_mcp(&self, call: McpCall) -> Result<Outcome> {
        let Some(helper) = self.mcp_servers.get().and_then(|all| all.helpers.get(call.server))
        else {
            return mistake(format!("The server of {} is not running.", headline(&call.tool)));
        };
        let request = McpRequest::Call { tool: call.tool, arguments: call.arguments };
        Ok(self.ask_helper(&mut *helper.lock().await, &request, ANSWER_WITHIN).await?.into())
    }

    pub(super) async fn end_mcp_servers(&self) {
        for helper in self.mcp_servers.get().into_iter().flat_map(|all| &all.helpers) {
            self.end_helper(&mut *helper.lock().await).await;
        }
    }

    async fn notify(&self, text: String) -> Result<()> {
        self.emit(Event::RunNotice { run_id: self.run.id.clone(), text: text.trim_end().into() })
            .await
    }
}
