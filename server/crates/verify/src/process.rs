//! A command of `choir.toml`, with all that it starts, and the end of what it prints.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{WsPath, format};
use choir_base::{Tail, new_id};
use choir_daemon_rpc::{ExecEvent, ExecSpec, OWN_PROGRAM, SHELL_PROGRAM, Sandbox, calls};
use choir_workspaces::{Execution, Result};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

const KEPT_BYTES: usize = 16 * 1024;

pub enum Line<'a> {
    Shell(&'a str),
    /// A command of `choir internal`, and its argument.
    Own(&'static str, String),
}

#[derive(Clone, PartialEq)]
pub enum End {
    Exit(i32),
    TimedOut(Duration),
    /// Its sandbox has gone.
    Lost,
}

/// Dropping it ends it.
pub struct Process {
    tail: Arc<Mutex<Tail<KEPT_BYTES>>>,
    end: watch::Receiver<Option<End>>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Process {
    pub async fn start(
        sandbox: &Arc<Sandbox>,
        line: Line<'_>,
        variables: Vec<(&str, String)>,
        within: Duration,
    ) -> Result<Self> {
        let (program, args) = match line {
            Line::Shell(line) => (SHELL_PROGRAM, ["-c", "--", line].map(String::from)),
            Line::Own(command, argument) => {
                (OWN_PROGRAM, ["internal".into(), command.into(), argument])
            }
        };
        let job: String = new_id();
        let spec = ExecSpec {
            program: program.into(),
            args: args.into(),
            cwd: WsPath::root(),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            timeout_ms: within.as_millis() as u64,
            merge_output: true,
            takes_input: false,
            job: job.clone(),
            // An agent may have written the line, so the gate must ask about a push.
            by_agent: true,
        };
        let execution = Execution::start(sandbox, spec).await?;
        let ((ended, end), stop) = (watch::channel(None), CancellationToken::new());
        let process = Self {
            tail: Arc::default(),
            end,
            _stop_on_drop: stop.clone().drop_guard(),
            stop: stop.clone(),
        };
        let (tail, sandbox) = (process.tail.clone(), sandbox.clone());
        tokio::spawn(async move {
            let end = stop.run_until_cancelled(follow(execution, &tail, within)).await;
            let _ = sandbox.call(calls::EndJob(job)).await;
            ended.send_replace(end.or(Some(End::Lost)));
        });
        Ok(process)
    }

    /// Returns once nothing of it is left.
    pub async fn ended(&self) -> End {
        self.end
            .clone()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|end| end.clone())
            .unwrap_or(End::Lost)
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.ended().await;
    }

    pub fn output(&self) -> String {
        // That library drops tabs with the other control characters.
        strip_ansi_escapes::strip_str(self.tail.lock().text().replace('\t', "    "))
            .trim_end()
            .into()
    }
}

async fn follow(mut execution: Execution, tail: &Mutex<Tail<KEPT_BYTES>>, within: Duration) -> End {
    loop {
        match execution.next().await {
            Ok(ExecEvent::Stdout(chunk) | ExecEvent::Stderr(chunk)) => tail.lock().push(&chunk),
            Ok(ExecEvent::Exit { timed_out: true, .. }) => return End::TimedOut(within),
            Ok(ExecEvent::Exit { code, .. }) => return End::Exit(code),
            Err(_) => return End::Lost,
        }
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with status {code}"),
            Self::TimedOut(limit) => {
                write!(f, "was stopped at its time limit of {}", format::span(limit.as_secs()))
            }
            Self::Lost => f.write_str("stopped with its sandbox"),
        }
    }
}
