//! pi's process. It starts with the first prompt, and again after it has stopped.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use choir_agents::Output;
use choir_agents::pi::{Pi, Prompt};
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Daemon;

/// After this, a refusal can only be told on the stream.
const TAKEN_WITHIN: Duration = Duration::from_secs(5);
const ABORT_WITHIN: Duration = Duration::from_secs(10);
const EXIT_WITHIN: Duration = Duration::from_secs(2);
const LAST_WORDS_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Agent {
    pi: Arc<Pi>,
    stop: CancellationToken,
    /// Once its process has gone, and the stream has been told why.
    ended: CancellationToken,
    last_words: Arc<Mutex<Vec<u8>>>,
}

impl Agent {
    fn note(&self, output: &[u8]) {
        let mut words = self.last_words.lock();
        words.extend(output);
        // Twice what is shown, so that a secret that is cut here is not shown at all.
        let excess = words.len().saturating_sub(2 * LAST_WORDS_BYTES);
        words.drain(..excess);
    }

    fn last_words(&self, daemon: &Daemon) -> String {
        let words =
            daemon.log.secrets.lock().scrubbed(&String::from_utf8_lossy(&self.last_words.lock()));
        words[words.ceil_char_boundary(words.len().saturating_sub(LAST_WORDS_BYTES))..]
            .trim()
            .into()
    }

    async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }
}

impl Daemon {
    pub async fn prompt(self: &Arc<Self>, prompt: Prompt) -> Result<(), String> {
        let agent = self
            .running_agent()
            .await
            .inspect_err(|why| self.log.error("agent_not_started", why))?;
        let mut queued = json!({"message": prompt.message});
        prompt.streaming_behavior.inspect(|delivery| queued["streamingBehavior"] = json!(delivery));
        self.log.daemon_event("prompt_queued", queued);
        let (daemon, taken) = (self.clone(), agent.pi.prompt(&prompt));
        let outcome = tokio::spawn(async move {
            let Err(refusal) = taken.await else { return Ok(()) };
            let why = format!("{refusal} {}", agent.last_words(&daemon)).trim().to_owned();
            daemon.log.error("prompt_rejected", &why);
            Err(why)
        });
        timeout(TAKEN_WITHIN, outcome).await.ok().and_then(Result::ok).unwrap_or(Ok(()))
    }

    /// One that will not stop is ended.
    pub async fn abort(self: &Arc<Self>) -> Result<(), String> {
        let Some(agent) =
            self.agent.lock().await.clone().filter(|agent| !agent.ended.is_cancelled())
        else {
            return Ok(());
        };
        match timeout(ABORT_WITHIN, agent.pi.abort()).await {
            Ok(Err(refusal @ choir_agents::pi::PiError::Refused(_))) => {
                return Err(refusal.to_string());
            }
            Ok(Ok(()) | Err(choir_agents::pi::PiError::Gone)) => {}
            _ => {
                agent.end().await;
                self.log.error(
                    "agent_hung",
                    format!(
                        "pi did not answer the abort, so it was ended. {}",
                        agent.last_words(self)
                    ),
                );
                self.queue_commits(false).await;
            }
        }
        Ok(())
    }

    pub async fn stop_agent(&self) {
        let mut slot = self.agent.lock().await;
        if let Some(agent) = slot.take() {
            agent.end().await;
        }
    }

    async fn running_agent(self: &Arc<Self>) -> Result<Agent, String> {
        let mut slot = self.agent.lock().await;
        if let Some(agent) = slot.clone().filter(|agent| !agent.ended.is_cancelled()) {
            return Ok(agent);
        } else if self.stopping.is_cancelled() {
            return Err("The daemon is stopping.".into());
        }
        let config = &self.config;
        let mut command = self.environment.lock().command(&config.pi_command);
        command
            .args(&config.pi_arguments)
            .current_dir(&config.pi_folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            format!(
                "{:?} did not start in {}: {error}. Install it with `npm install -g @earendil-works/pi-coding-agent`, or set SANDBOX_DAEMON_PI_COMMAND.",
                config.pi_command,
                config.pi_folder.display()
            )
        })?;
        let ((input, output), errors) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take())
            .ok_or("pi has no pipes.")?;
        let (pi, output) = Pi::connect(Box::new(input), Box::new(output));
        let agent = Agent {
            pi: Arc::new(pi),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
            last_words: Arc::default(),
        };
        tokio::spawn(self.clone().supervise(agent.clone(), child, output, errors));
        Ok(slot.insert(agent).clone())
    }

    async fn supervise(
        self: Arc<Self>,
        agent: Agent,
        mut child: Child,
        output: impl Stream<Item = Output>,
        mut errors: ChildStderr,
    ) {
        let (_ended, group) =
            (agent.ended.clone().drop_guard(), child.id().and_then(|id| Pid::from_raw(id as i32)));
        let (listener, mut output) = (agent.clone(), std::pin::pin!(output));
        let errors = tokio::spawn(async move {
            let mut chunk = [0; LAST_WORDS_BYTES];
            while let Ok(length @ 1..) = errors.read(&mut chunk).await {
                listener.note(&chunk[..length]);
            }
        });
        let (mut is_huge, mut is_at_work) = (false, false);
        let relay = async {
            while let Some(output) = output.next().await {
                match output {
                    Output::Object(record) => {
                        let ends_turn = record["type"] == "turn_end";
                        is_at_work = (is_at_work || record["type"] == "agent_start")
                            && record["type"] != "agent_settled";
                        self.log.agent_event(record);
                        if ends_turn {
                            self.queue_commits(true).await;
                        }
                    }
                    Output::Junk(line) => agent.note(format!("{line}\n").as_bytes()),
                    Output::HugeLine => return is_huge = true,
                }
            }
        };
        // What it started can hold its pipe open after it has gone.
        let exited = async {
            let _ = child.wait().await;
            tokio::time::sleep(EXIT_WITHIN).await;
        };
        tokio::select! {
            () = relay => {}
            () = exited => {}
            () = agent.stop.cancelled() => {}
        }
        // pi ends its own commands, which have groups of their own, only if it is asked nicely.
        let _ = group.map(|group| kill_process_group(group, Signal::TERM));
        let _ = timeout(EXIT_WITHIN, child.wait()).await;
        let _ = group.map(|group| kill_process_group(group, Signal::KILL));
        let status =
            child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        let _ = timeout(EXIT_WITHIN, errors).await;
        if !agent.stop.is_cancelled() {
            let why = if is_huge {
                "pi printed a line of over 32 MiB, so it was ended.".into()
            } else {
                format!("pi stopped, with {status}.")
            };
            self.log.error("agent_exited", format!("{why} {}", agent.last_words(&self)).trim());
            self.queue_commits(false).await;
        } else if is_at_work {
            self.log.error("agent_stopped", "pi was stopped before it had finished its prompt.");
            self.queue_commits(false).await;
        }
    }
}
