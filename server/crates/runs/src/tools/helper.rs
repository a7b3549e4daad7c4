//! A helper: our own binary in the sandbox, which answers each line of JSON with one.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use choir_api::{WsPath, format, limits};
use choir_base::Tail;
use choir_daemon_rpc::helper::Reply;
use choir_daemon_rpc::{CHUNK_BYTES, Exchange, ExecEvent, ExecSpec, OWN_PROGRAM, calls};
use serde::Serialize;

use super::{Outcome, Toolbox, mistake};
use crate::{Result, RunError};

const REPLY_BYTES: usize = 32 * limits::MIB;
const LAST_WORDS_BYTES: usize = 2000;
const PICTURES_A_CALL: usize = 4;

/// Dropping it ends it, with all that it started.
pub struct Helper {
    /// `None` once it has failed.
    exchange: Option<Exchange<calls::Exec>>,
    job: String,
    last_words: Tail<LAST_WORDS_BYTES>,
}

impl Helper {
    pub fn is_running(&self) -> bool {
        self.exchange.is_some()
    }

    /// The end of what it, and the programs under it, wrote as errors.
    pub fn last_words(&mut self) -> String {
        choir_text::on_screen(&self.last_words.text())
    }

    async fn exchange(
        &mut self,
        exchange: &mut Exchange<calls::Exec>,
        line: &str,
    ) -> Result<Reply> {
        for chunk in line.as_bytes().chunks(CHUNK_BYTES) {
            // If it has gone, its exit says why.
            let _ = exchange.requests.send(&Bytes::copy_from_slice(chunk)).await;
        }
        let mut reply = Vec::new();
        while !reply.ends_with(b"\n") {
            match exchange.replies.wait().await? {
                ExecEvent::Stdout(_) if reply.len() > REPLY_BYTES => {
                    return mistake("Its answer is over 32 MiB. Ask for less.");
                }
                ExecEvent::Stdout(chunk) => reply.extend_from_slice(&chunk),
                ExecEvent::Stderr(chunk) => self.last_words.push(&chunk),
                ExecEvent::Exit { code, .. } => {
                    return mistake(format!("It exited with status {code}. {}", self.last_words()));
                }
            }
        }
        serde_json::from_slice(&reply)
            .or_else(|error| mistake(format!("Its answer is garbled: {error}.")))
    }
}

impl From<Reply> for Outcome {
    fn from(reply: Reply) -> Self {
        let mut outcome = if reply.failed { Self::failed(reply.text) } else { reply.text.into() };
        for picture in reply.pictures.iter().take(PICTURES_A_CALL) {
            if let Err(why) =
                outcome.add_picture(BASE64_STANDARD.decode(picture).unwrap_or_default())
            {
                outcome.output += &format!("\n[A picture was left out. {why}]");
            }
        }
        outcome
    }
}

impl Toolbox {
    /// A command of `choir internal`. `name` tells its processes from the run's others.
    pub(super) fn own_command(&self, name: &str, args: &[&str], timeout_ms: u64) -> ExecSpec {
        ExecSpec {
            program: OWN_PROGRAM.into(),
            args: ["internal"].iter().chain(args).map(|word| (*word).into()).collect(),
            cwd: WsPath::root(),
            variables: Vec::new(),
            timeout_ms,
            merge_output: false,
            takes_input: false,
            job: format!("{}/{name}", self.run.id),
            by_agent: true,
        }
    }

    pub(super) async fn start_helper(&self, command: &str, name: &str) -> Result<Helper> {
        let spec = ExecSpec { takes_input: true, ..self.own_command(name, &[command], u64::MAX) };
        let job = spec.job.clone();
        let exchange = Some(self.sandbox.stream(calls::Exec(spec)).await?);
        Ok(Helper { exchange, job, last_words: Tail::default() })
    }

    /// After an error the helper is ended, since its next line could be a late answer.
    pub(super) async fn ask_helper(
        &self,
        helper: &mut Helper,
        request: &impl Serialize,
        within: Duration,
    ) -> Result<Reply> {
        let Some(mut exchange) = helper.exchange.take() else {
            return mistake("It has stopped, and starts again with the next run.");
        };
        let line = format!("{}\n", serde_json::json!(request));
        let answer = tokio::time::timeout(within, helper.exchange(&mut exchange, &line));
        let Ok(reply) = self.stop.run_until_cancelled(answer).await.ok_or(RunError::Stopped)?
        else {
            return mistake(format!(
                "It did not answer in {}. {}",
                format::span(within.as_secs()),
                helper.last_words()
            ));
        };
        helper.exchange = reply.is_ok().then_some(exchange);
        reply
    }

    /// Returns once nothing of it is left to write.
    pub(super) async fn end_helper(&self, helper: &mut Helper) {
        helper.exchange = None;
        let _ = self.sandbox.call(calls::EndJob(helper.job.clone())).await;
    }
}
