//! `choir bisect`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use choir_api::{Bisection, ExecRequest, ExperimentStatus, NewBisection, endpoints, wire_name};
use clap::Args;

use super::{Client, Target, plain, say, say_json};

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Bisect {
    /// A shell line, or a program and its arguments. It passes with 0, and 125 means that it cannot tell
    #[arg(trailing_var_arg = true, required_unless_present = "verifier")]
    command: Vec<String>,
    /// A verifier of choir.toml, in place of a command
    #[arg(long, conflicts_with = "command")]
    verifier: Option<String>,
    /// A file or folder that every probe has as it is today, such as a new test
    #[arg(long, value_name = "PATH")]
    keep: Vec<String>,
    /// For each probe [default: the verifier's, or 300]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    #[command(flatten)]
    target: Target,
}

impl Bisect {
    pub async fn run(self) -> Result<ExitCode> {
        let client = Client::open(self.target).await?;
        let command = self.command.split_first().map(|(first, rest)| match rest {
            [] => first.clone(),
            _ => {
                ExecRequest { args: Some(rest.into()), ..ExecRequest::shell(first) }.display_line()
            }
        });
        let new = NewBisection {
            command,
            verifier: self.verifier,
            keep: self.keep,
            timeout_seconds: self.timeout,
        };
        let begun = client.submit(endpoints::start_bisection(&client.workspace), &new).await?;
        let found = tokio::select! {
            found = follow(&client, begun.clone()) => found?,
            _ = tokio::signal::ctrl_c() => client.call(endpoints::cancel_bisection(&begun.id)).await?,
        };
        if client.json {
            say_json(&found)?;
        } else if found.status == ExperimentStatus::Failed {
            bail!("{}", found.summary);
        } else {
            say(&plain(&found.report()))?;
        }
        if let (Some(id), Some(true), false) =
            (&found.checkpoint_id, found.undo_passes, client.json)
        {
            eprintln!("\n`choir undo {id}` undoes it.");
        }
        Ok(u8::from(found.checkpoint_id.is_none()).into())
    }
}

async fn follow(client: &Client, mut search: Bisection) -> Result<Bisection> {
    while search.status == ExperimentStatus::Running {
        tokio::time::sleep(LOOK_EVERY).await;
        let told = search.trail.len();
        search = client.call(endpoints::get_bisection(&search.id)).await?;
        for tried in search.trail.iter().skip(told).filter(|_| !client.json) {
            let outcome = wire_name(&tried.outcome).replace('_', " ");
            eprintln!("State {} of {}: {outcome}", tried.state + 1, search.states);
        }
    }
    Ok(search)
}
