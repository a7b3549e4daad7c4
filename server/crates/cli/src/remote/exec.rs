//! `choir exec`.

use std::io::{Read, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use choir_api::{ErrorReply, ExecMode, ExecReply, ExecRequest, endpoints, format, limits};
use clap::Args;
use futures::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;

use super::{Client, Target, say_json};

const READ_BYTES: usize = 64 * 1024;

#[derive(Args)]
pub struct Exec {
    /// One argument is a bash line. More are a program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    /// Leave standard input unread, as in a loop that reads it
    #[arg(long, short)]
    no_input: bool,
    #[command(flatten)]
    target: Target,
}

impl Exec {
    pub async fn run(mut self) -> Result<ExitCode> {
        let (client, command) = (Client::open(self.target).await?, self.command.remove(0));
        let mode = if self.command.is_empty() { ExecMode::Shell } else { ExecMode::Exec };
        let request = ExecRequest {
            command,
            args: Some(self.command),
            mode: Some(mode),
            timeout_ms: Some(self.timeout.saturating_mul(1000)),
            cwd: None,
        };
        let (mut kept, mut truncated) = ([Vec::new(), Vec::new()], false);
        let take = |is_error: bool, chunk: &[u8]| match (client.json, is_error) {
            (true, _) => {
                let kept = &mut kept[usize::from(is_error)];
                let room = limits::EXEC_OUTPUT_BYTES - kept.len();
                truncated |= chunk.len() > room;
                kept.write_all(&chunk[..chunk.len().min(room)])
            }
            (_, true) => std::io::stderr().write_all(chunk),
            _ => std::io::stdout().write_all(chunk).and_then(|()| std::io::stdout().flush()),
        };
        let reply = exchange(&client, &request, !self.no_input, take).await?;
        let (timed_out, exit_code) = (reply.timed_out, reply.exit_code);
        if client.json {
            let [stdout, stderr] = kept.map(|bytes| String::from_utf8_lossy(&bytes).into());
            say_json(&ExecReply { stdout, stderr, truncated, ..reply })?;
        } else if timed_out {
            eprintln!(
                "choir: it was stopped after {}. Raise --timeout.",
                format::span(self.timeout)
            );
        }
        // As `timeout` does.
        Ok(ExitCode::from(if timed_out { 124 } else { u8::try_from(exit_code).unwrap_or(1) }))
    }
}

async fn exchange(
    client: &Client,
    request: &ExecRequest,
    has_input: bool,
    mut take: impl FnMut(bool, &[u8]) -> std::io::Result<()>,
) -> Result<ExecReply> {
    let (mut to_server, mut from_server) =
        client.socket(&endpoints::exec_socket(&client.workspace)).await?.split();
    to_server.send(Message::text(serde_json::to_string(request)?)).await?;
    let send = async {
        let mut chunks = read_input(has_input);
        while let Some(chunk) = chunks.recv().await {
            // If the connection has failed, the other half says so.
            let _ = to_server.send(Message::binary(chunk?)).await;
        }
        std::future::pending().await
    };
    let receive = async {
        while let Some(Ok(message)) = from_server.next().await {
            match message {
                Message::Binary(frame) if !frame.is_empty() => take(frame[0] == 2, &frame[1..])?,
                Message::Text(text) => match serde_json::from_str(&text) {
                    Ok(ErrorReply { error }) => bail!(error.message),
                    Err(_) => return Ok(serde_json::from_str(&text)?),
                },
                _ => {}
            }
        }
        bail!("The connection was lost before the command had ended, so it was stopped.")
    };
    tokio::select! {
        reply = receive => reply,
        failure = send => failure,
    }
}

/// The last chunk is empty. It has a thread of its own, since the runtime would wait for a read as it ends.
fn read_input(has_input: bool) -> mpsc::Receiver<Result<Vec<u8>>> {
    let (sender, chunks) = mpsc::channel(1);
    std::thread::spawn(move || {
        loop {
            let mut chunk = vec![0; READ_BYTES];
            let read = if has_input { std::io::stdin().read(&mut chunk) } else { Ok(0) };
            let is_last = !matches!(read, Ok(1..));
            let read = read.map(|length| chunk[..length].to_vec()).map_err(|error| {
                anyhow::anyhow!("Standard input cannot be read: {error}. Add --no-input.")
            });
            if sender.blocking_send(read).is_err() || is_last {
                break;
            }
        }
    });
    chunks
}
