//! Feeds the policy what the sandbox and the scanners know.

use std::sync::Arc;

use choir_api::inspect::{Content, PathFact, PathQuery};
use choir_api::{Decision, ExecRequest, Factor, Profile, limits};
use choir_daemon_rpc::{Inspected, Sandbox, SandboxError, calls};
use choir_policy::{Action, Facts};
use choir_workspaces::{Workspace, exec_spec};

use crate::{Result, Runs};

/// A script can name a script, which can name a path.
const ROUNDS: usize = 8;
/// Keeps a request of the longest patterns inside one frame.
const QUERIES_AT_ONCE: usize = 100;
/// Of all the scripts that one action runs.
const SCRIPTS_BYTES: usize = 4 * limits::SCRIPT_BYTES;

/// With all that it rests on, so that a change in either shows.
#[derive(PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    facts: Arc<Facts>,
}

impl Runs {
    /// What the policy would say if the agent asked to run this now. Nothing is run.
    pub async fn assess_command(
        &self,
        workspace: &Arc<Workspace>,
        mut request: ExecRequest,
    ) -> Result<Decision> {
        request.cwd = Some(exec_spec(&request, String::new())?.cwd.to_string());
        Ok(self
            .assess(
                &*workspace.sandbox().await?,
                workspace.egress.rules().profile,
                Action::Execute(request),
            )
            .await?
            .decision)
    }

    pub(crate) async fn assess(
        &self,
        sandbox: &Sandbox,
        profile: Profile,
        action: Action,
    ) -> Result<Verdict> {
        let (mut facts, mut room, mut rounds) = (Arc::new(Facts::new()), SCRIPTS_BYTES, 0);
        let mut assessment = loop {
            let (action, known) = (action.clone(), facts.clone());
            let parsed =
                tokio::task::spawn_blocking(move || choir_policy::assess(&action, &known)).await;
            let assessment = parsed
                .map_err(|panic| crate::RunError::Failed(format!("The policy failed: {panic}")))?;
            rounds += 1;
            if assessment.wanted.is_empty() || rounds == ROUNDS {
                break assessment;
            }
            for queries in assessment.wanted.chunks(QUERIES_AT_ONCE) {
                Arc::make_mut(&mut facts).extend(
                    queries.iter().cloned().zip(inspect(sandbox, queries, &mut room).await?),
                );
            }
        };
        if !assessment.wanted.is_empty() {
            assessment.findings.add(Factor::Unscanned, "its scripts are nested too deeply");
        }
        for scanner in &self.services.scanners {
            for (name, script) in &assessment.scripts {
                match scanner.scan(script.as_bytes()).await {
                    Ok(None) => {}
                    Ok(Some(found)) => {
                        assessment.findings.add(Factor::Malware, &format!("{found}, in {name}"))
                    }
                    Err(error) => {
                        assessment.findings.add(
                            Factor::Unscanned,
                            &format!("{} is down: {error}", scanner.name()),
                        );
                        break;
                    }
                }
            }
        }
        Ok(Verdict { decision: assessment.findings.decision(profile), facts })
    }
}

async fn inspect(
    sandbox: &Sandbox,
    queries: &[PathQuery],
    room: &mut usize,
) -> Result<Vec<PathFact>> {
    let mut replies = sandbox.stream(calls::Inspect(queries.into())).await?.replies;
    let (mut facts, mut text) = (Vec::new(), Vec::new());
    while facts.len() < queries.len() {
        match replies.next().await? {
            Inspected::Chunk(_) if text.len() > limits::SCRIPT_BYTES => {
                return Err(SandboxError::Protocol("a script over the size limit").into());
            }
            Inspected::Chunk(chunk) => text.extend(chunk),
            Inspected::Fact(mut fact) => {
                let text = std::mem::take(&mut text);
                if matches!(fact.content, Content::Text(_)) {
                    fact.content = if text.len() > *room {
                        Content::Unreadable
                    } else {
                        Content::Text(String::from_utf8_lossy(&text).into())
                    };
                    *room = room.saturating_sub(text.len());
                }
                facts.push(fact);
            }
        }
    }
    Ok(facts)
}
