//! What a sandbox has for an agent: its program, a sign-in, and a Node that is new enough.

use choir_api::{ExecRequest, headline};
use choir_daemon_rpc::Sandbox;
use choir_workspaces::{Execution, exec_spec};

use super::ExternalAgent;
use super::roster::Kind;
use crate::{Result, RunError};

pub const NEWER_NODE: &str = "Run `npm install --global node@24` in this workspace's Terminal, or start the server with a newer Node first on its PATH.";

pub struct Installation {
    pub is_installed: bool,
    pub has_sign_in: bool,
}

impl Kind {
    /// The most that its package, or one that it depends on, asks for.
    fn oldest_node(self) -> Option<(u32, u32)> {
        match self {
            Self::Pi => Some((22, 19)),
            Self::Claude => Some((22, 12)),
            Self::Codex | Self::Gemini => Some((20, 0)),
            Self::Declared => None,
        }
    }

    /// A shell condition.
    fn sign_in_test(self) -> &'static str {
        match self {
            // pi leaves an empty object there.
            Self::Pi => r#"grep -qs '"type"' ~/.pi/agent/auth.json"#,
            // The file also holds tokens for MCP servers. A declared agent may be Claude's adapter.
            Self::Claude | Self::Declared => {
                r#"grep -qs '"claudeAiOauth"' ~/.claude/.credentials.json || grep -qs '"primaryApiKey"' ~/.claude.json"#
            }
            Self::Codex => "[ -s ~/.codex/auth.json ]",
            Self::Gemini => "[ -s ~/.gemini/oauth_creds.json ]",
        }
    }
}

impl ExternalAgent {
    /// The error says why the agent cannot start there, and the cure.
    pub(super) async fn probe(&self, sandbox: &Sandbox) -> Result<Installation> {
        let mut script = format!(
            "command -v bash >/dev/null || echo no-bash\n{} && echo signed-in\n",
            self.kind.sign_in_test()
        );
        if let Some(program) = self.preset.and_then(|preset| preset.command.split(' ').next()) {
            script += &format!(
                r#"file=$(command -v {program}) && echo installed
if [ -z "$file" ] || head -c 100 "$file" | grep -qa '^#!.*node'; then echo "node $(node --version)"; fi"#
            );
        }
        let spec = exec_spec(&ExecRequest::shell(&script), choir_base::new_id())?;
        let said = Execution::start(sandbox, spec).await?.reply().await?.stdout;
        let says = |word| said.lines().any(|line| line == word);
        if says("no-bash") {
            let why =
                "needs bash, and this workspace's image has none. Add `bash` to its `packages`.";
            return Err(RunError::BadRequest(format!("{} {why}", self.title())));
        }
        let found =
            Installation { is_installed: says("installed"), has_sign_in: says("signed-in") };
        self.require_model(found.has_sign_in)?;
        // A build that is not a script needs no Node.
        let node = said.lines().find_map(|line| line.strip_prefix("node "));
        match node.zip(self.kind.oldest_node()).and_then(|(node, oldest)| lack_of(node, oldest)) {
            Some(lack) => Err(RunError::BadRequest(format!("{} {lack}", self.title()))),
            None => Ok(found),
        }
    }
}

/// `found` is what `node --version` printed.
fn lack_of(found: &str, oldest @ (major, minor): (u32, u32)) -> Option<String> {
    let found = found.trim().trim_start_matches('v');
    let mut numbers = found.split('.').map_while(|number| number.parse().ok());
    let needs = format!("needs Node {major}.{minor} or later, and this workspace has");
    match numbers.next().zip(numbers.next()) {
        Some(version) if version >= oldest => None,
        Some(_) => Some(format!("{needs} {}. {NEWER_NODE}", headline(found))),
        None => Some(format!(
            "{needs} none. Add `nodejs` and `npm` to the `packages` of its environment, or start the server with one first on its PATH."
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        for enough in ["v22.19.0", "v23.0.0-nightly1", "v100.1.0"] {
            assert_eq!(lack_of(enough, (22, 19)), None);
        }
        for (found, told) in [("v22.9.0", "has 22.9.0."), ("v8.20.1", "has 8.20.1."), ("", "none")]
        {
            assert!(lack_of(found, (22, 19)).is_some_and(|lack| lack.contains(told)));
        }
    }
}
