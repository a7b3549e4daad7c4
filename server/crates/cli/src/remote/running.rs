//! `choir run`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use choir_api::{
    Effort, Envelope, Event, NewRun, Receipt, RunId, RunStatus, Session, endpoints, format, plural,
    wire_name,
};
use clap::Args;
use eventsource_stream::Eventsource;
use futures::StreamExt;
use tokio::signal::unix::{SignalKind, signal};

use super::printer::{Piece, Printer};
use super::{Client, Target, plain, say_json};

/// Longer than two heartbeats.
const DEAD_AFTER: Duration = Duration::from_secs(40);
/// A second apart, which outlasts a restart.
const RECONNECTIONS: u32 = 60;

#[derive(Args)]
pub struct Run {
    /// With `$ ` in front it is a shell line of your own. `-` reads it from standard input
    prompt: String,
    /// pi, claude, codex, gemini, or one that choir.toml declares [default: the built-in one]
    #[arg(long)]
    agent: Option<String>,
    /// The name of a saved model [default: the thread's, or your default]
    #[arg(long)]
    model: Option<String>,
    /// low, medium, high, xhigh or max
    #[arg(long, value_parser = |text: &str| serde_json::from_value::<Effort>(text.into()))]
    effort: Option<Effort>,
    /// Continue the conversation of this run
    #[arg(long, value_name = "RUN")]
    follows: Option<String>,
    /// Send a picture or another file of this machine with the prompt
    #[arg(long, value_name = "FILE")]
    attach: Vec<std::path::PathBuf>,
    /// Work in a throwaway copy of the workspace, to merge or drop in Runs
    #[arg(long)]
    in_copy: bool,
    #[command(flatten)]
    target: Target,
}

impl Run {
    pub async fn run(self) -> Result<ExitCode> {
        let client = Client::open(self.target).await?;
        let text = if self.prompt == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            self.prompt
        };
        let command = text.strip_prefix("$ ").map(String::from);
        let mut attachments = Vec::new();
        for file in &self.attach {
            attachments.push(client.attach(file).await?);
        }
        let model_id = match self.model {
            Some(name) => Some(super::model::find(&client, Some(name)).await?),
            None => None,
        };
        let request = NewRun {
            model_id,
            effort: self.effort,
            attachments,
            in_copy: self.in_copy,
            prompt: command.is_none().then_some(text),
            command,
            agent: self.agent,
            follows: self.follows.map(RunId),
            ..NewRun::default()
        };
        let mut interrupts = signal(SignalKind::interrupt())?;
        let Session { cursor, .. } = client.call(endpoints::get_session()).await?;
        let choir_api::Run { id, .. } =
            client.submit(endpoints::start_run(&client.workspace), &request).await?;
        let cancel = async {
            interrupts.recv().await;
            eprintln!("\nCancelling. Press Ctrl-C again to leave now.");
            let route = endpoints::cancel_run(&id);
            tokio::select! {
                Err(error) = client.call(&route) => error,
                _ = interrupts.recv() => anyhow::anyhow!("Left the run {id} before it had ended."),
            }
        };
        let run = tokio::select! {
            ended = follow(&client, &id, cursor) => ended?,
            error = cancel => return Err(error),
        };
        if !client.json {
            run.error.iter().for_each(|error| eprintln!("{}", plain(error)));
            match client.call(endpoints::run_receipt(&id)).await {
                Ok(receipt) => sum_up(&run, receipt),
                // A server that interrupts a run is about to stop.
                Err(_) => eprintln!("{} · run {id}", run.status.name()),
            }
        }
        Ok(ExitCode::from(match run.status {
            RunStatus::Succeeded => 0,
            RunStatus::Cancelled => 130,
            RunStatus::Interrupted => 3,
            _ => 1,
        }))
    }
}

fn sum_up(run: &choir_api::Run, Receipt { files, duration_ms, cost_usd, unpriced, .. }: Receipt) {
    files.iter().for_each(|file| eprintln!("{:>9} {}", wire_name(&file.change), plain(&file.path)));
    eprintln!(
        "{} · {} · {} · {} · run {}",
        run.status.name(),
        plural(files.len(), "file"),
        format::duration(duration_ms),
        format::cost(cost_usd, unpriced),
        run.id
    );
}

/// Shows each of the run's events once, across lost connections, and returns how it ended.
async fn follow(client: &Client, id: &RunId, mut cursor: i64) -> Result<choir_api::Run> {
    let (mut failures, mut printer) = (0, Printer::default());
    loop {
        let mut frames = match client
            .stream(endpoints::stream_events().query(format!("follow=1&cursor={cursor}")))
            .await
        {
            Ok(response) => response.bytes_stream().eventsource(),
            Err(error) if failures < RECONNECTIONS && error.is::<reqwest::Error>() => {
                failures += 1;
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
            Err(error) => return Err(error),
        };
        while let Ok(Some(Ok(frame))) = tokio::time::timeout(DEAD_AFTER, frames.next()).await {
            // Heartbeats, and events that this build does not know, are passed over.
            let Ok(envelope) = serde_json::from_str::<Envelope>(&frame.data) else { continue };
            (cursor, failures) = (envelope.cursor, 0);
            if envelope.event.run_id() != Some(id) {
                continue;
            } else if client.json {
                say_json(&envelope)?;
            } else {
                printer.hear(&envelope.event, client.origin()).iter().try_for_each(Piece::print)?;
            }
            if let Event::RunChanged { run, .. } = envelope.event
                && run.status.is_over()
            {
                return Ok(run);
            }
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
