//! Running one verifier.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Check, FrontendRole};
use choir_daemon_rpc::{Sandbox, SandboxError};
use choir_manifest::{Action, Manifest, Step, Tour, Verifier};
use choir_workspaces::{Result, Workspace};
use futures::future::BoxFuture;

use crate::evidence::EvidenceFolder;
use crate::process::{End, Line, Process};
use crate::{App, EVIDENCE_VARIABLE, URL_VARIABLE, VERDICT};

const VERDICT_CHARS: usize = 500;

/// Where a verifier's frontend comes from.
pub enum Address<'a> {
    Running(&'a App),
    /// A copy is started for it alone, as this declares it.
    Declared(&'a Manifest),
}

/// The receipt keeps the pictures that it leaves.
pub async fn check(
    workspace: &Workspace,
    sandbox: &Arc<Sandbox>,
    verifier: &Verifier,
    address: Address<'_>,
) -> Result<Check> {
    Ok(attempt(workspace, sandbox, verifier, address, true).await?.0)
}

/// With how its command ended, unless its frontend did not start.
pub fn attempt<'a>(
    workspace: &'a Workspace,
    sandbox: &'a Arc<Sandbox>,
    verifier: &'a Verifier,
    address: Address<'a>,
    keeps_pictures: bool,
) -> BoxFuture<'a, Result<(Check, Option<End>)>> {
    Box::pin(async move {
        workspace.environment.await_services(sandbox).await?;
        let (began, name) = (Instant::now(), &verifier.info.name);
        let (check, end) = match (&verifier.info.frontend, address) {
            (None, _) => run(workspace, sandbox, verifier, None, keeps_pictures).await?,
            (Some(_), Address::Running(app)) => {
                run(workspace, sandbox, verifier, Some(app), keeps_pictures).await?
            }
            (Some(frontend), Address::Declared(manifest)) => match manifest.frontend(frontend) {
                None => {
                    let why = format!("The frontend `{frontend}` is no longer declared.");
                    (Check::failed(name, why, String::new()), None)
                }
                Some(spec) => match start_copy(sandbox, spec).await {
                    Err(error) => (Check::failed(name, error.reason, error.output), None),
                    Ok(app) => {
                        let check =
                            run(workspace, sandbox, verifier, Some(&app), keeps_pictures).await;
                        app.stop().await;
                        check?
                    }
                },
            },
        };
        Ok((Check { duration_ms: began.elapsed().as_millis() as i64, ..check }, end))
    })
}

async fn run(
    workspace: &Workspace,
    sandbox: &Arc<Sandbox>,
    verifier: &Verifier,
    app: Option<&App>,
    keeps_pictures: bool,
) -> Result<(Check, Option<End>)> {
    let (info, evidence) = (&verifier.info, EvidenceFolder::open(sandbox).await?);
    let mut variables = vec![(EVIDENCE_VARIABLE, evidence.path.clone()), ("CI", "true".into())];
    variables.extend(app.map(|app| (URL_VARIABLE, format!("http://localhost:{}", app.port))));
    let line = match &info.command {
        Some(line) => Line::Shell(line),
        None => {
            let mut steps = verifier.steps.clone();
            if !matches!(steps.first(), Some(Step { action: Action::Visit(_), .. })) {
                steps.insert(0, Step::first_page());
            }
            let is_desktop =
                workspace.holds_desktop(info.frontend.as_deref().unwrap_or_default()).await?;
            Line::Own(
                "browse",
                serde_json::to_string(&Tour { steps, is_desktop }).unwrap_or_default(),
            )
        }
    };
    let process =
        Process::start(sandbox, line, variables, Duration::from_secs(info.timeout_seconds)).await?;
    let (end, mut log) = (process.ended().await, process.output());
    let failure = match &end {
        End::Lost => return Err(SandboxError::Lost.into()),
        End::Exit(0) => None,
        end => verdict_in(&log).filter(|_| info.command.is_none()).or(Some(format!("It {end}."))),
    };
    if let Some(said) = app.map(App::output).filter(|said| failure.is_some() && !said.is_empty()) {
        log += &format!("\n\nThe frontend printed:\n{said}");
    }
    let slides =
        if keeps_pictures { evidence.gather(workspace, &mut log).await? } else { Vec::new() };
    Ok((Check { name: info.name.clone(), failure, log, slides, duration_ms: 0 }, Some(end)))
}

/// With no command of its own, dev serves what was built.
async fn start_copy(
    sandbox: &Arc<Sandbox>,
    spec: &choir_manifest::FrontendSpec,
) -> std::result::Result<App, crate::ServeError> {
    if let (None, Some(line)) = (&spec.dev, &spec.build) {
        crate::build(sandbox, line, spec.build_within).await?;
    }
    App::start(sandbox.clone(), spec, FrontendRole::Dev).await
}

fn verdict_in(log: &str) -> Option<String> {
    Some(
        log.lines()
            .rev()
            .find_map(|line| line.strip_prefix(VERDICT))?
            .chars()
            .take(VERDICT_CHARS)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_is_the_last_line_that_starts_as_one() {
        let log = format!("{VERDICT}first\n{VERDICT}second\nthe page said {VERDICT}third");
        assert_eq!(verdict_in(&log).unwrap(), "second");
        assert_eq!(verdict_in("none"), None);
        let long = format!("{VERDICT}{}", "é".repeat(VERDICT_CHARS + 1));
        assert_eq!(verdict_in(&long).unwrap(), "é".repeat(VERDICT_CHARS));
    }
}
