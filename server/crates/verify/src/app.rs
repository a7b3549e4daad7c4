//! One running copy of a frontend.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use choir_api::{FrontendRole, Hop, format, limits};
use choir_daemon_rpc::Sandbox;
use choir_manifest::FrontendSpec;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::PORT_VARIABLE;
use crate::process::{End, Line, Process};

const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(100);
const ANSWER_BYTES: u64 = 1024 * 1024;
const ASK_EVERY: Duration = Duration::from_secs(2);

/// Why a frontend is not serving.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct ServeError {
    pub hop: Hop,
    pub reason: String,
    pub output: String,
}

impl ServeError {
    /// One that is not the app's own fault.
    pub fn sandbox(cause: impl ToString) -> Self {
        Self { hop: Hop::Sandbox, reason: cause.to_string(), output: String::new() }
    }

    pub fn app(reason: impl ToString) -> Self {
        Self { hop: Hop::App, ..Self::sandbox(reason) }
    }
}

/// Dropping it ends it.
pub struct App {
    pub sandbox: Arc<Sandbox>,
    pub port: u16,
    pub spec: FrontendSpec,
    process: Process,
}

pub async fn build(sandbox: &Arc<Sandbox>, line: &str, within: Duration) -> Result<(), ServeError> {
    let process = Process::start(sandbox, Line::Shell(line), Vec::new(), within)
        .await
        .map_err(ServeError::sandbox)?;
    match process.ended().await {
        End::Exit(0) => Ok(()),
        end => Err(ended("The build", &end, &process)),
    }
}

fn ended(what: &str, end: &End, process: &Process) -> ServeError {
    let hop = if *end == End::Lost { Hop::Sandbox } else { Hop::App };
    ServeError { hop, reason: format!("{what} {end}."), output: process.output() }
}

async fn free_port(sandbox: &Sandbox) -> Result<u16, ServeError> {
    static GIVEN: AtomicUsize = AtomicUsize::new(0);
    let ports = limits::FRONTEND_PORTS;
    for _ in ports.clone() {
        // In host mode, servers share the machine's ports.
        let place = GIVEN.fetch_add(1, Ordering::Relaxed) + std::process::id() as usize * 31;
        let port = ports.start + (place % ports.len()) as u16;
        if sandbox.connect_ahead(port).await.is_err() {
            return Ok(port);
        }
    }
    Err(ServeError::sandbox("Every port for frontends is taken. Stop the sandbox, then try again."))
}

impl App {
    /// Returns once it answers.
    pub async fn start(
        sandbox: Arc<Sandbox>,
        spec: &FrontendSpec,
        role: FrontendRole,
    ) -> Result<Self, ServeError> {
        let port = free_port(&sandbox).await?;
        let command =
            spec.dev.as_ref().filter(|_| role == FrontendRole::Dev).or(spec.command.as_ref());
        let line = command.map_or_else(
            || Line::Own("serve-folder", format!("./{}", spec.folder)),
            |line| Line::Shell(line),
        );
        let process =
            Process::start(&sandbox, line, vec![(PORT_VARIABLE, port.to_string())], FOR_EVER)
                .await
                .map_err(ServeError::sandbox)?;
        let app = Self { sandbox, port, spec: spec.clone(), process };
        tokio::select! {
            biased;
            error = app.exited() => Err(error),
            answered = app.answers_within(spec.start_within) => answered,
        }?;
        Ok(app)
    }

    pub async fn exited(&self) -> ServeError {
        ended("The server", &self.process.ended().await, &self.process)
    }

    /// Returns once it has given no good answer for its `answer_seconds`.
    pub async fn fell_silent(&self) -> ServeError {
        loop {
            sleep(ASK_EVERY).await;
            if let Err(error) = self.answers_within(self.spec.answer_within).await {
                return error;
            }
        }
    }

    pub async fn stop(&self) {
        self.process.stop().await;
    }

    /// Empty if it gives none in time.
    pub async fn first_page(&self) -> String {
        let (within, Ok(mut connection)) =
            (self.spec.start_within, self.sandbox.connect_ahead(self.port).await)
        else {
            return String::new();
        };
        timeout(within, self.ask(&mut connection.stream, "/", within / 2)).await.unwrap_or_default()
    }

    /// The longest that it can be unwell before `fell_silent` returns.
    pub fn noticed_within(&self) -> Duration {
        ASK_EVERY + self.spec.answer_within
    }

    pub fn output(&self) -> String {
        self.process.output()
    }

    async fn answers_within(&self, limit: Duration) -> Result<(), ServeError> {
        let (path, mut last) = (&self.spec.health, (Hop::App, String::new()));
        let keep_asking = async {
            loop {
                let Ok(mut connection) = self.sandbox.connect_ahead(self.port).await else {
                    last = (Hop::Port, "did not listen on `$PORT`".into());
                    sleep(ASK_AGAIN_AFTER).await;
                    continue;
                };
                if last.0 == Hop::Port || last.1.is_empty() {
                    last = (Hop::App, format!("did not answer `{path}`"));
                }
                match status_in(&self.ask(&mut connection.stream, path, ASK_AGAIN_AFTER).await) {
                    // An app's own sign-in may turn the question away.
                    Some(..=399 | 401 | 403) => return,
                    Some(status) => last.1 = format!("answered `{path}` with {status}"),
                    None => last.1 = format!("answered `{path}` with no HTTP"),
                }
                sleep(ASK_AGAIN_AFTER).await;
            }
        };
        let outcome = timeout(limit, keep_asking).await;
        outcome.map_err(|_| ServeError {
            hop: last.0,
            reason: format!("For {}, the server {}.", format::span(limit.as_secs()), last.1),
            output: self.output(),
        })
    }

    /// The start of the answer, head and all. `rest_within` counts from its first bytes.
    async fn ask(
        &self,
        stream: &mut choir_daemon_rpc::mux::Stream,
        path: &str,
        rest_within: Duration,
    ) -> String {
        let (port, mut answer) = (self.port, vec![0; "HTTP/1.1 200".len()]);
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: localhost:{port}\r\nAccept: text/html, */*\r\nUser-Agent: Choir\r\nConnection: close\r\n\r\n"
        );
        let _ = stream.write_all(request.as_bytes()).await.and(stream.flush().await);
        if stream.read_exact(&mut answer).await.is_ok() {
            // Also because some servers print an error if they are cut off in mid-answer.
            let _ = timeout(rest_within, stream.take(ANSWER_BYTES).read_to_end(&mut answer)).await;
        }
        String::from_utf8_lossy(&answer).into()
    }
}

fn status_in(answer: &str) -> Option<u16> {
    answer.strip_prefix("HTTP/")?.get(4..7)?.parse().ok()
}
