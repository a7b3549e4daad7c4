//! One streamed model call, with retries.

use std::time::Duration;

use choir_api::{ModelApi, Tokens};
use eventsource_stream::Eventsource;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use crate::address::{PublicOnly, refuse_private_literal};
use crate::failure::Failure;
use crate::{Conversation, Model, ModelError, Reply, Result, anthropic, estimate_tokens, openai};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CONNECT_WITHIN: Duration = Duration::from_secs(20);
/// Reasoning models can think for minutes before their first word.
const SILENT_FOR: Duration = Duration::from_secs(300);
const STREAM_BYTES: usize = 32 * 1024 * 1024;
const ERROR_BODY_BYTES: usize = 16 * 1024;
const REASON_CHARS: usize = 600;

pub enum Progress {
    Text(String),
    /// The text so far is void.
    Retry {
        reason: String,
        wait: Duration,
    },
}

/// Builds a reply from a dialect's stream events.
pub(crate) trait Assembler: Send {
    /// Returns any new text.
    fn take(&mut self, event: &Value) -> std::result::Result<Option<String>, Failure>;
    /// `None` if the stream has not reached its proper end.
    fn finish(self: Box<Self>, saw_done: bool) -> Option<Reply>;
}

pub struct ModelClient {
    pub model: Model,
    pub(crate) http: reqwest::Client,
}

impl ModelClient {
    pub(crate) fn new(model: Model, private_addresses: bool) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .user_agent(choir_api::http::USER_AGENT)
            // A redirect would carry the key to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_WITHIN)
            .read_timeout(SILENT_FOR);
        if model.url.starts_with("http:") {
            // Spares loading the system's certificates, and keeps a local model off any proxy.
            http = http.tls_certs_only([]).no_proxy();
        }
        if !private_addresses {
            refuse_private_literal(&model.url)?;
            let host =
                url::Url::parse(&model.url).ok().and_then(|url| url.host_str().map(Into::into));
            http = http.dns_resolver(PublicOnly { host: host.unwrap_or_default() });
        }
        let no_tls = |error| {
            ModelError::Call(format!("TLS could not be set up ({error}). Install ca-certificates."))
        };
        Ok(Self { model, http: http.build().map_err(no_tls)? })
    }

    pub async fn reply(
        &self,
        conversation: &Conversation,
        report: impl Fn(Progress),
    ) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let (reason, asked) = match self.attempt(conversation, &report).await {
                Ok(reply) => return Ok(with_usage(reply, conversation)),
                Err(Failure::ContextOverflow) => return Err(ModelError::ContextOverflow),
                Err(Failure::Final(reason)) => return Err(ModelError::Call(self.shown(&reason))),
                Err(Failure::Passing { reason, wait }) => (self.shown(&reason), wait),
            };
            let jitter = 1.0 - f64::from(choir_store::random_bytes::<1>()[0]) / 1024.0;
            let wait = asked.unwrap_or(FIRST_WAIT.mul_f64(jitter) * 2u32.pow(attempt - 1));
            if wait > LONGEST_WAIT {
                return Err(ModelError::Call(format!(
                    "{reason}. Try again in {} seconds.",
                    wait.as_secs()
                )));
            } else if attempt == ATTEMPTS {
                let next = "Check the model server, then send a follow-up to go on";
                return Err(ModelError::Call(format!(
                    "{reason}, {ATTEMPTS} times in a row. {next}."
                )));
            }
            report(Progress::Retry { reason, wait });
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Scrubbed before it is cut, so that no part of a key is left at the cut.
    fn shown(&self, reason: &str) -> String {
        self.model.scrub(reason).chars().take(REASON_CHARS).collect()
    }

    async fn attempt(
        &self,
        conversation: &Conversation,
        report: &impl Fn(Progress),
    ) -> std::result::Result<Reply, Failure> {
        let (request, mut assembler): (RequestBuilder, Box<dyn Assembler>) = match self.model.api {
            ModelApi::Anthropic => (
                anthropic::request(&self.http, &self.model, conversation),
                Box::<anthropic::Stream>::default(),
            ),
            ModelApi::Openai => (
                openai::request(&self.http, &self.model, conversation),
                Box::<openai::Stream>::default(),
            ),
        };
        let response =
            request.send().await.map_err(|e| Failure::of_connection(&e, &self.model.url))?;
        let (mut received, mut unfinished) = (0, Vec::new());
        let bytes = streaming(response).await?.bytes_stream().map_err(drop).and_then(|chunk| {
            received += chunk.len();
            unfinished.extend_from_slice(&chunk);
            // The parser reads an unfinished line from its start at each chunk.
            let ends_a_line = chunk.iter().any(|byte| b"\r\n".contains(byte));
            let lines = if ends_a_line { std::mem::take(&mut unfinished) } else { Vec::new() };
            std::future::ready(if received > STREAM_BYTES { Err(()) } else { Ok(lines) })
        });
        let mut events = bytes.eventsource();
        let mut saw_done = false;
        while let Some(Ok(event)) = events.next().await {
            saw_done = event.data.trim() == "[DONE]";
            if saw_done {
                break;
            } else if event.data.trim().is_empty() {
                continue;
            }
            let garbled = |_| Failure::passing("The model server sent an event that is not JSON");
            if let Some(text) =
                assembler.take(&serde_json::from_str(&event.data).map_err(garbled)?)?
            {
                report(Progress::Text(text));
            }
        }
        assembler.finish(saw_done).ok_or_else(Failure::cut)
    }
}

async fn streaming(mut response: Response) -> std::result::Result<Response, Failure> {
    let kind = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .unwrap_or_default();
    if !response.status().is_success() {
        let mut body = Vec::new();
        while body.len() < ERROR_BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        Err(Failure::of_status(
            response.status().as_u16(),
            response.headers(),
            &String::from_utf8_lossy(&body),
        ))
    } else if kind.starts_with("text/html") || kind.starts_with("application/json") {
        Err(Failure::Final(format!(
            "The model server sent {kind}, not a stream. Check its URL in Settings."
        )))
    } else {
        Ok(response)
    }
}

/// A budget must hold even where a server counts nothing.
fn with_usage(mut reply: Reply, conversation: &Conversation) -> Reply {
    if reply.tokens.total() == 0 {
        reply.tokens = Tokens {
            input: estimate_tokens(conversation),
            output: estimate_tokens(&reply.said),
            cached: 0,
        };
    }
    reply
}
