//! One streamed model call, with retries.

use std::time::Duration;

use choir_api::{Effort, ModelApi, ModelInfo, Tokens, format};

use crate::address::{PublicOnly, refuse_private_literal};
use crate::backoff::Backoff;
use crate::dialects::Request;
use crate::discovery::Findings;
use crate::failure::Failure;
use crate::model::CONTEXT_TOKENS;
use crate::profile::Profile;
use crate::vendor::Vendor;
use crate::{
    Charge, Conversation, Message, Model, ModelError, Native, Remedy, Reply, Result, Usage, stream,
};

const CONNECT_WITHIN: Duration = Duration::from_secs(20);
/// Reasoning models can think for minutes before their first word.
const SILENT_FOR: Duration = Duration::from_secs(600);
const REASON_CHARS: usize = 600;
/// No server's window is smaller, so a count below this is a server that counts badly.
const LEAST_TRUNCATED_TOKENS: u64 = 1500;

pub enum Progress {
    Text(String),
    Thinking(String),
    /// What the server has counted of this attempt so far.
    Counted(Usage),
    /// The text and the thinking so far are void.
    Retry {
        reason: String,
        wait: Duration,
    },
}

pub struct ModelClient {
    pub model: Model,
    pub effort: Option<Effort>,
    pub(crate) http: reqwest::Client,
    pub(crate) findings: Findings,
}

impl ModelClient {
    /// For the server's own model, which may be at a private address.
    pub fn trusted(model: Model) -> Result<Self> {
        Self::new(model, true, Findings::default())
    }

    pub(crate) fn new(model: Model, private_addresses: bool, findings: Findings) -> Result<Self> {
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
            http = http.dns_resolver(PublicOnly { host: model.host() });
        }
        let no_tls = |error| {
            ModelError::Call(format!("TLS could not be set up ({error}). Install ca-certificates."))
        };
        Ok(Self { model, effort: None, http: http.build().map_err(no_tls)?, findings })
    }

    pub(crate) fn profile(&self) -> Profile {
        Profile::known(&self.model, &self.findings.lock())
    }

    pub fn info(&self) -> ModelInfo {
        self.profile().info(&self.model)
    }

    /// In tokens. It can shrink after a call that did not fit.
    pub fn window(&self) -> u64 {
        self.profile().window
    }

    pub fn charge(&self, usage: &Usage) -> Charge {
        self.profile().tariff.charge(usage)
    }

    pub async fn reply(
        &self,
        conversation: &Conversation,
        report: impl Fn(Progress) + Sync,
    ) -> Result<Reply> {
        let mut backoff = Backoff::default();
        loop {
            let (reason, asked, was_cut) = match self.attempt(conversation, &report).await {
                Ok(reply) => return Ok(reply),
                Err(Failure::Passing { reason, wait }) => (self.shown(&reason), wait, false),
                Err(Failure::Cut(reason)) => (reason, None, true),
                Err(failure) => return Err(self.error_of(failure)),
            };
            let wait = backoff
                .next(asked, was_cut)
                .map_err(|end| ModelError::Call(format!("{reason}{end}")))?;
            report(Progress::Retry { reason, wait });
            tokio::time::sleep(wait).await;
        }
    }

    /// One call, and another at once if its refusal showed what this server needs.
    pub(crate) async fn attempt(
        &self,
        conversation: &Conversation,
        report: &(impl Fn(Progress) + Sync),
    ) -> std::result::Result<Reply, Failure> {
        loop {
            match self.send(conversation, report).await {
                Err(Failure::Needs(need, _)) if !self.findings.lock().needs.contains(&need) => {
                    self.findings.lock().needs.push(need)
                }
                outcome => return outcome,
            }
        }
    }

    async fn send(
        &self,
        conversation: &Conversation,
        report: &(impl Fn(Progress) + Sync),
    ) -> std::result::Result<Reply, Failure> {
        self.check_ollamas_window(conversation)?;
        let (model, profile) = (&self.model, self.profile());
        let needs = self.findings.lock().needs.clone();
        let (route, body, assembler) =
            Request { model, profile: &profile, conversation, effort: self.effort, needs: &needs }
                .render();
        let sent = model.authorised(self.http.post(model.route(route))).json(&body).send();
        drop(body);
        let response = sent.await.map_err(|error| Failure::of_connection(&error, &model.url))?;
        let (mut reply, parts) =
            stream::assemble(stream::accepted(response).await?, assembler, report).await?;
        let counted = reply.usage.tokens.input;
        if profile.vendor == Vendor::Ollama && self.findings.lock().reported.context.is_none() {
            // It tells a model's window only once that is loaded.
            self.rediscover().await;
            self.check_ollamas_window(conversation)?;
        }
        if model.api == ModelApi::Openai && is_truncated(conversation, counted) {
            let told =
                self.findings.lock().reported.context.filter(|_| profile.vendor == Vendor::Ollama);
            return Err(Failure::Truncated(
                told.unwrap_or(counted.next_power_of_two().max(*CONTEXT_TOKENS.start())),
            ));
        }
        if reply.usage.tokens.total() == 0 {
            // A budget must hold even where a server counts nothing.
            let output = Message::Assistant(reply.message.clone()).estimated_tokens();
            reply.usage.tokens =
                Tokens { input: conversation.estimated_tokens(), output, ..Tokens::default() };
        }
        reply.message.native = Some(Native { origin: model.origin(), parts });
        Ok(reply)
    }

    /// Ollama drops the oldest messages of a request that is too long, and says nothing.
    fn check_ollamas_window(
        &self,
        conversation: &Conversation,
    ) -> std::result::Result<(), Failure> {
        let reported = &self.findings.lock().reported;
        match reported.context.filter(|_| reported.vendor == Vendor::Ollama) {
            Some(window) if conversation.estimated_tokens() > window => {
                Err(Failure::Truncated(window))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn error_of(&self, failure: Failure) -> ModelError {
        let learn = |window: Option<u64>| {
            let mut found = self.findings.lock();
            found.learned_window = window.or(found.learned_window);
            let profile = Profile::known(&self.model, &found);
            (format::thousands(profile.window), profile.vendor.how_to_widen())
        };
        match failure {
            Failure::Overflow(window) => {
                let (window, cure) = learn(window);
                let why = format!(
                    "The conversation does not fit the model's context window of {window} tokens. {cure}"
                );
                ModelError::Unfit(Remedy::Shorten, why)
            }
            Failure::Truncated(window) => {
                let (window, cure) = learn(Some(window));
                let why = format!(
                    "The model server silently truncates a request that is over its context window of about {window} tokens, as this one is. {cure}"
                );
                ModelError::Unfit(Remedy::ShortenTruncated, why)
            }
            Failure::Unfit(remedy, reason) => ModelError::Unfit(remedy, self.shown(&reason)),
            Failure::Final(reason) | Failure::Needs(_, reason) => {
                ModelError::Call(self.shown(&reason))
            }
            Failure::Passing { reason, .. } | Failure::Cut(reason) => ModelError::Call(format!(
                "{}. Check that it runs, and its URL.",
                self.shown(&reason)
            )),
        }
    }

    /// Scrubbed before it is cut, so that no part of a key is left at the cut.
    fn shown(&self, reason: &str) -> String {
        let reason: Vec<char> = self.model.scrub(reason).chars().collect();
        match reason.len() > REASON_CHARS {
            // Its end says what to do.
            true => reason[..REASON_CHARS / 2]
                .iter()
                .chain(&['…'])
                .chain(&reason[reason.len() - REASON_CHARS / 2..])
                .collect(),
            false => reason.into_iter().collect(),
        }
    }
}

/// Whether the server counted far less than it was sent. One that truncates still keeps the opening
/// and the newest messages. One that counts no more than those has only left its cache out.
fn is_truncated(conversation: &Conversation, counted: u64) -> bool {
    let newest =
        conversation.counted.map_or(&[][..], |(messages, _)| &conversation.messages[messages..]);
    let uncached = newest.iter().map(Message::estimated_tokens).sum::<u64>();
    (LEAST_TRUNCATED_TOKENS.max(uncached)..conversation.words() / 2).contains(&counted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_count_is_a_truncation_unless_it_is_just_what_was_not_cached() {
        let messages = vec![
            Message::user("word ".repeat(20_000)),
            Message::assistant("Yes."),
            Message::user("word ".repeat(2000)),
        ];
        let conversation =
            Conversation { messages, counted: Some((2, 20_000)), ..Conversation::default() };
        assert_eq!(
            [10, 2000, 4000, 22_000].map(|counted| is_truncated(&conversation, counted)),
            [false, false, true, false]
        );
    }
}
