//! Which MCP servers are declared, and which of them the person has accepted.

use std::collections::BTreeMap;

use choir_api::{
    ApprovalKind, ApprovalStatus, Decision, ExecRequest, Level, Profile, headline, limits,
};
use choir_daemon_rpc::helper::McpServer;
use choir_manifest::MCP_SERVERS;
use choir_policy::{Action, Call};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::tools::Toolbox;
use crate::tools::files::path_of;

const JSON_FILE: &str = ".mcp.json";
const WHY: &str = "The workspace declares this MCP server. It would run in the sandbox and give the agent its tools. You are asked again if the declaration changes.";

#[derive(Deserialize)]
struct JsonFile {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, Value>,
}

impl Toolbox {
    /// In the order of their names.
    pub(super) async fn accepted_mcp_servers(&self) -> Result<Vec<(String, McpServer)>> {
        let mut accepted = Vec::new();
        for (name, server) in self.declared().await? {
            if self.is_accepted(&name, &server).await? {
                accepted.push((name, server));
            }
        }
        Ok(accepted)
    }

    /// Where both files have a name, `choir.toml` wins.
    async fn declared(&self) -> Result<BTreeMap<String, McpServer>> {
        let mut declared = BTreeMap::new();
        match choir_verify::newest_manifest(&self.workspace).await? {
            Ok(manifest) => declared.extend(manifest.mcp_servers),
            Err(mistake) => {
                let text = self.read_text(&path_of(choir_manifest::FILE)?).await;
                if text.is_some_and(|text| text.contains("[mcp")) {
                    self.notify(format!("{mistake} No MCP server of that file is started."))
                        .await?;
                }
            }
        }
        let Some(text) = self.read_text(&path_of(JSON_FILE)?).await else { return Ok(declared) };
        let servers = match serde_json::from_str::<JsonFile>(&text) {
            _ if text.len() > limits::MANIFEST_BYTES => Err("It is over 64 KiB".into()),
            Ok(file) if file.servers.len() > MCP_SERVERS => {
                Err(format!("It can declare {MCP_SERVERS} servers"))
            }
            file => file.map(|file| file.servers).map_err(|error| headline(&error.to_string())),
        };
        if let Err(why) = &servers {
            self.notify(format!("{JSON_FILE} is not used. {why}.")).await?;
        }
        for (name, written) in servers.unwrap_or_default() {
            let name = headline(&name);
            let why = match McpServer::deserialize(&written) {
                _ if written["disabled"] == true => continue,
                _ if written["type"] == "sse" => {
                    "The old SSE transport is not spoken. Use its `http` address.".into()
                }
                Ok(server) if server.is_complete() => {
                    declared.entry(name).or_insert(server);
                    continue;
                }
                Ok(_) => McpServer::NEEDS.into(),
                Err(error) => headline(&error.to_string()),
            };
            self.notify(format!("The MCP server `{name}` of {JSON_FILE} is not started. {why}"))
                .await?;
        }
        Ok(declared)
    }

    async fn is_accepted(&self, name: &str, server: &McpServer) -> Result<bool> {
        let (profile, services) = (self.workspace.egress.rules().profile, &self.runs.services);
        let request = server.command.as_ref().map(|command| match server.shell_line() {
            Some(line) => ExecRequest::shell(line),
            None => ExecRequest {
                command: with_defaults(command),
                args: Some(server.args.iter().map(|word| with_defaults(word)).collect()),
                ..Default::default()
            },
        });
        let action = request.clone().map_or(Action::Call(Call::default()), Action::Execute);
        let risk = self.runs.assess(&self.sandbox, Profile::Balanced, action).await?.decision;
        if risk.level == Level::Deny {
            self.notify(format!("The policy refused the MCP server `{name}`. {}", risk.reason))
                .await?;
            return Ok(false);
        }
        // With the risks, so that it is asked about again if its script has gained one.
        let declaration = serde_json::to_vec(&(name, server, &risk.factors)).unwrap_or_default();
        let hash = hex::encode(Sha256::digest(declaration));
        let refused = format!("{hash} refused in {}", self.run.thread_id);
        let original = self.workspace.info.copy_of.as_ref().unwrap_or(&self.run.workspace_id);
        let known = services.store.accepted_mcp_servers(original).await?;
        if known.contains(&hash) || known.contains(&refused) {
            return Ok(known.contains(&hash));
        } else if profile == Profile::Unattended {
            self.notify(format!("The MCP server `{name}` has not been accepted, and the unattended profile asks nothing.")).await?;
            return Ok(false);
        }

        let mut subject = vec![format!(
            "{name}: {}",
            request
                .map(|request| request.display_line())
                .or(server.url.clone())
                .unwrap_or_default()
        )];
        subject.extend(server.env.iter().map(|(variable, value)| format!("{variable}={value}")));
        subject.extend(server.headers.iter().map(|(header, value)| format!("{header}: {value}")));
        let reason =
            if risk.level == Level::A { WHY.into() } else { format!("{WHY} {}", risk.reason) };
        let decision = Decision { level: risk.level.max(Level::B), reason, ..risk };
        let status = self.ask(ApprovalKind::McpServer, subject.join("\n"), &decision).await?.status;
        if status.allows() || status == ApprovalStatus::Refused {
            let mut tx = services.store.write_for(&self.workspace.owner).await?;
            tx.accept_mcp_server(original, if status.allows() { &hash } else { &refused }).await?;
            tx.commit().await?;
        }
        if !status.allows() {
            self.notify(format!("The MCP server `{name}` was not accepted, so the agent goes on without it. A new thread asks again.")).await?;
        }
        Ok(status.allows())
    }
}

/// As it runs where each variable in `${NAME:-default}` is unset.
fn with_defaults(word: &str) -> String {
    let mut parts = word.split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |whole, part| {
        let filled = part
            .split_once('}')
            .and_then(|(inside, after)| Some((inside.split_once(":-")?.1, after)));
        whole + &filled.map_or(format!("${{{part}"), |(default, after)| format!("{default}{after}"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_default_is_judged_as_what_would_run() {
        assert_eq!(super::with_defaults("${A:-r}${B:-m} ${C}/x"), "rm ${C}/x");
    }
}
