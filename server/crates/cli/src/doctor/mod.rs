//! `choir doctor`: checks this machine by really using it. It works in a scratch data folder, so
//! it can run beside a server.

mod bot;
mod host;
mod messaging;
mod sandbox;
mod services;

use anyhow::{Result, bail};
use choir_config::Settings;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// It works, with less than it could.
    Warning,
    Failed,
    /// A check that it depends on failed.
    Skipped,
}

#[derive(Serialize)]
struct Finding {
    status: Status,
    detail: String,
    cure: Option<String>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

impl Finding {
    fn ok(detail: impl ToString) -> Self {
        Self { status: Status::Ok, detail: detail.to_string(), cure: None }
    }

    fn warning(cause: impl ToString, cure: &str) -> Self {
        Self { status: Status::Warning, detail: cause.to_string(), cure: Some(cure.into()) }
    }

    fn failed(cause: impl ToString, cure: &str) -> Self {
        Self { status: Status::Failed, ..Self::warning(cause, cure) }
    }

    /// Our errors give their cause in the first sentence, and their cure in the rest.
    fn of_error(error: impl ToString) -> Self {
        let message = error.to_string();
        match message.split_once(". ") {
            Some((cause, cure)) => Self::failed(format!("{cause}."), cure),
            None => Self::failed(message, "Fix that, then run `choir doctor` again."),
        }
    }
}

pub async fn run(settings: Result<Settings>, json: bool) -> Result<()> {
    let findings = match settings {
        Err(error) => vec![("settings", Finding::of_error(error))],
        Ok(settings) => {
            let mut all = sandbox::check(&settings).await;
            all.push(("scanner", host::scanner(&settings).await));
            all.push(("data", host::data_folder(&settings)));
            all.push(("origin", host::origin(&settings)));
            all.extend(services::machines(&settings).await);
            all.extend(messaging::check(&settings.outside.messaging).await);
            if let Some(bot) = &settings.outside.bot {
                all.push(("github", bot::check(bot, settings.outside.shares_token).await));
            }
            all
        }
    };
    let checks: Vec<Check> =
        findings.into_iter().map(|(name, finding)| Check { name, finding }).collect();
    let failures = checks.iter().filter(|check| check.finding.status == Status::Failed).count();
    if json {
        println!("{:#}", serde_json::json!({"ok": failures == 0, "checks": checks}));
    } else {
        for Check { name, finding } in &checks {
            println!("{:<8} {name:<10} {}", choir_api::wire_name(&finding.status), finding.detail);
            finding.cure.iter().for_each(|cure| println!("{:<19} {cure}", ""));
        }
    }
    if failures > 0 {
        bail!("{} failed.", choir_api::plural(failures, "check"));
    }
    Ok(())
}
