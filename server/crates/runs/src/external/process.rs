//! An agent's process in the sandbox, with its standard streams on this side.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use choir_agents::{Input, OutputPipe};
use choir_api::WsPath;
use choir_base::Tail;
use choir_daemon_rpc::{CHUNK_BYTES, Exchange, ExecEvent, ExecSpec, Sandbox, SandboxError, calls};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::task::AbortOnDropHandle;

use super::launch::Launch;
use crate::Result;

const LAST_WORDS_BYTES: usize = 2000;

#[derive(Default)]
struct Record {
    last_words: Tail<LAST_WORDS_BYTES>,
    exit_code: Option<i32>,
}

/// Dropping it ends it.
pub struct Process {
    job: String,
    record: Arc<Mutex<Record>>,
    _carrier: AbortOnDropHandle<()>,
}

impl Process {
    /// Also returns the folder that it starts in, which is not `/workspace` in host mode.
    pub async fn start(
        sandbox: &Sandbox,
        Launch { script, variables, .. }: Launch,
        job: String,
        within: Duration,
    ) -> Result<(Self, Input, OutputPipe, String)> {
        let spec = ExecSpec {
            program: "bash".into(),
            args: ["-c".into(), format!("pwd\n{script}")].into(),
            cwd: WsPath::root(),
            variables,
            timeout_ms: within.as_millis() as u64,
            merge_output: false,
            takes_input: true,
            job: job.clone(),
            by_agent: true,
        };
        let Exchange { mut requests, mut replies } = sandbox.stream(calls::Exec(spec)).await?;
        let ((input, mut unsent), (mut printed, output)) =
            (tokio::io::duplex(CHUNK_BYTES), tokio::io::duplex(CHUNK_BYTES));
        let record = Arc::<Mutex<Record>>::default();
        let send = async move {
            let mut chunk = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = unsent.read(&mut chunk).await
                && requests.send(&Bytes::copy_from_slice(&chunk[..length])).await.is_ok()
            {
            }
            std::future::pending::<()>().await;
        };
        let noted = record.clone();
        let receive = async move {
            loop {
                match replies.wait().await {
                    Ok(ExecEvent::Stdout(chunk)) => _ = printed.write_all(&chunk).await,
                    Ok(ExecEvent::Stderr(chunk)) => noted.lock().last_words.push(&chunk),
                    Ok(ExecEvent::Exit { code, .. }) => return noted.lock().exit_code = Some(code),
                    Err(_) => return,
                }
            }
        };
        let carrier = tokio::spawn(async move {
            tokio::select! { () = send => {}, () = receive => {} }
        });
        let (process, mut output, mut folder) = (
            Self { job, record, _carrier: AbortOnDropHandle::new(carrier) },
            tokio::io::BufReader::new(output),
            String::new(),
        );
        tokio::io::AsyncBufReadExt::read_line(
            &mut (&mut output).take(choir_api::limits::PATH_BYTES as u64),
            &mut folder,
        )
        .await
        .or(Err(SandboxError::Lost))?;
        Ok((process, Box::new(input), Box::new(output), folder.trim_end().into()))
    }

    pub fn note(&self, line: &[u8]) {
        self.record.lock().last_words.push(&[line, b"\n"].concat());
    }

    pub fn last_words(&self) -> String {
        self.record.lock().last_words.text()
    }

    pub fn has_exited(&self) -> bool {
        self.record.lock().exit_code.is_some()
    }

    /// Once its output has ended.
    pub fn ending(&self) -> String {
        match self.record.lock().exit_code {
            Some(127) => {
                "Its program was not found. Check its `command`, or install it in Terminal.".into()
            }
            Some(code) => format!("It exited with status {code}."),
            None => "Its sandbox stopped.".into(),
        }
    }

    /// With all that it started, so that nothing of it writes after its last checkpoint.
    pub async fn end(self, sandbox: &Sandbox) {
        let _ = sandbox.call(calls::EndJob(self.job.clone())).await;
    }
}
