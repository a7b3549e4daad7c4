//! Running commands.

use std::time::Duration;

use bytes::Bytes;
use choir_api::{Event, ExecMode, ExecReply, ExecRequest, WsPath, limits};
use choir_base::new_id;
use choir_daemon_rpc::{
    CHUNK_BYTES, Exchange, ExecEvent, ExecSpec, Replies, Requests, SHELL_PROGRAM, Sandbox,
    SandboxError, calls,
};
use futures::{FutureExt, Stream, StreamExt};
use tokio::sync::mpsc::Sender;
use tokio::time::Instant;

use crate::egress::PUBLISHING_JOB;
use crate::{Result, Workspace, WorkspaceError};

/// The daemon enforces the timeout. This is for a daemon that does not.
const GRACE: Duration = Duration::from_secs(30);

const KILLED: i32 = 137;

/// A command that has started. Dropping it ends the command.
pub struct Execution {
    exchange: Exchange<calls::Exec>,
    deadline: Instant,
}

/// Checks a request, and says exactly what to start.
pub fn exec_spec(request: &ExecRequest, job: String) -> Result<ExecSpec> {
    let refuse = |why: String| Err(WorkspaceError::BadCommand(why));
    let args = request.args.clone().unwrap_or_default();
    let words = || std::iter::once(&request.command).chain(&args);
    let timeout_ms = request.timeout_ms.unwrap_or(limits::EXEC_DEFAULT_TIMEOUT_MS);
    if request.command.trim().is_empty() {
        return refuse("The command is empty. Name a program or a shell line.".into());
    } else if words().any(|word| word.contains('\0')) {
        return refuse("A command cannot hold a NUL byte. Put such data in a file.".into());
    } else if words().map(|word| word.len() + 1).sum::<usize>() > limits::PROMPT_BYTES {
        return refuse(format!(
            "A command can be {} bytes. Put it in a script.",
            limits::PROMPT_BYTES
        ));
    } else if !(1..=limits::EXEC_MAX_TIMEOUT_MS).contains(&timeout_ms) {
        return refuse(format!("timeout_ms must be from 1 to {}.", limits::EXEC_MAX_TIMEOUT_MS));
    }
    let (program, args) = match request.mode.unwrap_or_default() {
        ExecMode::Exec => (request.command.clone(), args),
        ExecMode::Shell => {
            let line = ["-c", "--", &request.command, "bash"].map(String::from);
            (SHELL_PROGRAM.into(), line.into_iter().chain(args).collect())
        }
    };
    let cwd = WsPath::parse_mounted(request.cwd.as_deref().unwrap_or_default())?;
    Ok(ExecSpec {
        program,
        args,
        cwd,
        variables: Vec::new(),
        timeout_ms,
        merge_output: false,
        takes_input: false,
        job,
        by_agent: false,
    })
}

async fn feed(requests: &mut Requests<calls::Exec>, input: impl Stream<Item = Bytes>) {
    let mut input = std::pin::pin!(input);
    while let Some(mut rest) = input.next().await {
        while !rest.is_empty() {
            if requests.send(&rest.split_to(rest.len().min(CHUNK_BYTES))).await.is_err() {
                return;
            }
        }
    }
    let _ = requests.send(&Bytes::new()).await;
}

async fn next_by(deadline: Instant, replies: &mut Replies<calls::Exec>) -> Result<ExecEvent> {
    let event = tokio::time::timeout_at(deadline, replies.wait()).await;
    Ok(event.unwrap_or(Err(SandboxError::Unresponsive(GRACE)))?)
}

impl Execution {
    pub async fn start(sandbox: &Sandbox, spec: ExecSpec) -> Result<Self> {
        let allowed = Duration::from_millis(spec.timeout_ms) + GRACE;
        let exchange = sandbox.stream(calls::Exec(spec)).await?;
        Ok(Self { exchange, deadline: Instant::now() + allowed })
    }

    /// All the input of one that takes some. If it has ended, its exit says why.
    pub async fn send(&mut self, input: &[u8]) {
        let all = futures::stream::iter([Bytes::copy_from_slice(input)]);
        feed(&mut self.exchange.requests, all).await;
    }

    /// The reply has no output in it. `None` if `output` was closed first.
    async fn stream(
        mut self,
        input: impl Stream<Item = Bytes>,
        output: Sender<ExecEvent>,
    ) -> Result<Option<ExecReply>> {
        let Exchange { requests, replies } = &mut self.exchange;
        let carry = async {
            loop {
                // A slow reader may have held the last output past the deadline.
                match next_by(self.deadline.max(Instant::now() + GRACE), replies).await? {
                    ExecEvent::Exit { code: exit_code, timed_out } => {
                        return Ok(Some(ExecReply {
                            exit_code,
                            timed_out,
                            ..ExecReply::default()
                        }));
                    }
                    printed => _ = output.send(printed).await,
                }
            }
        };
        tokio::select! {
            reply = carry => reply,
            () = output.closed() => Ok(None),
            never = feed(requests, input).then(|()| std::future::pending()) => never,
        }
    }

    pub async fn reply(mut self) -> Result<ExecReply> {
        let (mut stdout, mut stderr, mut truncated) = (Vec::new(), Vec::new(), false);
        let (exit_code, timed_out) = loop {
            let (kept, chunk) = match self.next().await? {
                ExecEvent::Stdout(chunk) => (&mut stdout, chunk),
                ExecEvent::Stderr(chunk) => (&mut stderr, chunk),
                ExecEvent::Exit { code, timed_out } => break (code, timed_out),
            };
            let room = limits::EXEC_OUTPUT_BYTES - kept.len();
            truncated |= chunk.len() > room;
            kept.extend_from_slice(&chunk[..chunk.len().min(room)]);
        };
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ok(ExecReply { exit_code, stdout, stderr, timed_out, truncated })
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<ExecEvent> {
        next_by(self.deadline, &mut self.exchange.replies).await
    }
}

impl Workspace {
    /// The person's own command.
    pub async fn exec(&self, request: &ExecRequest) -> Result<ExecReply> {
        self.exec_whole(request, new_id()).await
    }

    /// The same, for the push of a pull request, which a copy may make too.
    pub async fn publish_with(&self, request: &ExecRequest) -> Result<ExecReply> {
        self.exec_whole(request, format!("{PUBLISHING_JOB}{}", new_id::<String>())).await
    }

    /// The same, with its output sent as it comes. Closing `output` ends it.
    pub async fn exec_streaming(
        &self,
        request: &ExecRequest,
        input: impl Stream<Item = Bytes>,
        output: Sender<ExecEvent>,
    ) -> Result<ExecReply> {
        let spec = ExecSpec { takes_input: true, ..exec_spec(request, new_id())? };
        self.audited(request, spec, async move |sandbox, spec| {
            let job = spec.job.clone();
            match Execution::start(sandbox, spec).await?.stream(input, output).await? {
                Some(reply) => Ok(reply),
                // With input still unread, the daemon would not see that its stream has closed.
                None => Ok(sandbox
                    .call(calls::EndJob(job))
                    .await
                    .map(|()| ExecReply { exit_code: KILLED, ..ExecReply::default() })?),
            }
        })
        .await
    }

    async fn exec_whole(&self, request: &ExecRequest, job: String) -> Result<ExecReply> {
        self.audited(request, exec_spec(request, job)?, async |sandbox, spec| {
            Execution::start(sandbox, spec).await?.reply().await
        })
        .await
    }

    async fn audited(
        &self,
        request: &ExecRequest,
        spec: ExecSpec,
        run: impl AsyncFnOnce(&Sandbox, ExecSpec) -> Result<ExecReply>,
    ) -> Result<ExecReply> {
        self.context.require_built(&self.context.in_effect())?;
        let (workspace_id, command) = (self.info.id.clone(), request.display_line());
        let (events, _permit) =
            (&self.context.services.events, self.egress.permit_pushes(spec.job.clone()));
        // In the audit log before it runs, so that neither Stop nor a crash can hide it.
        let announce = async {
            let event = Event::CommandStarted {
                workspace_id: workspace_id.clone(),
                command: command.clone(),
            };
            let started = events.begin(&self.owner, event).await?;
            let cursor = started.cursor();
            started.commit().await.map(|()| cursor)
        };
        let (sandbox, start) = tokio::join!(self.sandbox(), announce);
        let (sandbox, start, _running) =
            (sandbox?, start?, self.checkpointer.activity.command(&command));
        self.environment.await_services(&sandbox).await?;
        let reply = run(&sandbox, spec).await?;
        let event = Event::CommandExecuted { workspace_id, command, exit_code: reply.exit_code };
        let mut ended = events.begin(&self.owner, event).await?;
        ended.tx.supersede_audit_entry(&self.owner, start).await?;
        ended.commit().await?;
        Ok(reply)
    }
}
