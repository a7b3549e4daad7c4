//! Model calls that a program in a sandbox makes, which get the real key here and are counted.

use choir_api::{ModelApi, Tokens};
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde_json::Value;

use crate::ModelClient;

const LONGEST_EVENT_BYTES: usize = 8 * 1024 * 1024;

impl ModelClient {
    /// `None` for a route that is not a model call, since a key may also open files and billing.
    /// `route` is what follows `/v1`.
    pub fn relayed(&self, method: &Method, route: &str) -> Option<RequestBuilder> {
        let model = &self.model;
        let (base, calls) = match model.api {
            ModelApi::Anthropic => (
                format!("{}/v1", model.url.trim_end_matches("/v1")),
                &["/messages", "/messages/count_tokens"][..],
            ),
            ModelApi::Openai => {
                (model.url.clone(), &["/chat/completions", "/responses", "/embeddings"][..])
            }
        };
        ((method == Method::POST && calls.contains(&route))
            || (method == Method::GET && route == "/models"))
            .then_some(())?;
        let request = self.http.request(method.clone(), base + route);
        Some(match (&model.key, model.api) {
            (Some(key), ModelApi::Anthropic) => request.header("x-api-key", key.expose_secret()),
            (Some(key), ModelApi::Openai) => request.bearer_auth(key.expose_secret()),
            (None, _) => request,
        })
    }
}

/// Reads the tokens used out of a reply as it passes, streamed or not.
#[derive(Default)]
pub struct Meter {
    tokens: Tokens,
    /// A line of a stream, or all so far of a reply that is one JSON value.
    unread: Vec<u8>,
    bytes: u64,
}

impl Meter {
    pub fn feed(&mut self, chunk: &[u8]) {
        self.bytes += chunk.len() as u64;
        for line in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.unread.len() < LONGEST_EVENT_BYTES {
                self.unread.extend(line);
            }
            if line.ends_with(b"\n") && !self.unread.starts_with(b"{") {
                self.read();
            }
        }
    }

    /// A cap must hold even where a server counts nothing, or the caller hangs up before it does.
    pub fn finish(mut self, request_bytes: usize) -> Tokens {
        /// A streamed token comes wrapped in an event of about this size.
        const BYTES_A_STREAMED_TOKEN: u64 = 100;
        self.read();
        let guess = self.bytes / BYTES_A_STREAMED_TOKEN;
        match self.tokens {
            Tokens { input: 0, .. } => {
                Tokens { input: request_bytes as u64 / 3, output: guess, cached: 0 }
            }
            Tokens { output: 0 | 1, .. } => Tokens { output: guess, ..self.tokens },
            counted => counted,
        }
    }

    fn read(&mut self) {
        let text = std::mem::take(&mut self.unread);
        let event: Value = serde_json::from_slice(text.strip_prefix(b"data:").unwrap_or(&text))
            .unwrap_or_default();
        for usage in [&event["usage"], &event["message"]["usage"], &event["response"]["usage"]] {
            count(&mut self.tokens, usage);
        }
    }
}

/// Takes in any dialect's `usage`. Its counts are running totals.
pub(crate) fn count(tokens: &mut Tokens, usage: &Value) {
    let sum = |places: &[&str]| {
        places
            .iter()
            .filter_map(|place| usage.pointer(place)?.as_u64())
            .fold(0, u64::saturating_add)
    };
    let input = sum(&["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"])
        .max(sum(&["/prompt_tokens"]));
    let cached = [
        "/cache_read_input_tokens",
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
    ];
    tokens.input = tokens.input.max(input);
    tokens.output = tokens.output.max(sum(&["/output_tokens"])).max(sum(&["/completion_tokens"]));
    tokens.cached = cached.iter().map(|place| sum(&[place])).fold(tokens.cached, u64::max);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metered(reply: &str) -> Tokens {
        let mut meter = Meter::default();
        reply.as_bytes().chunks(7).for_each(|chunk| meter.feed(chunk));
        meter.finish(3000)
    }

    #[test]
    fn a_reply_is_counted_streamed_or_whole_and_guessed_if_it_has_no_count() {
        let counted = Tokens { input: 30, output: 5, cached: 20 };
        let start = r#"{"message":{"usage":{"input_tokens":10,"cache_read_input_tokens":20}}}"#;
        assert_eq!(
            metered(&format!(
                "event: a\ndata: {start}\n\ndata: {{\"usage\":{{\"output_tokens\":5}}}}\n\n"
            )),
            counted
        );
        let whole = "{\n \"usage\": {\"prompt_tokens\": 30,\n \"completion_tokens\": 5, \"prompt_tokens_details\": {\"cached_tokens\": 20}}\n}";
        assert_eq!(metered(whole), counted);
        assert_eq!(
            metered(&"data: {}\n\n".repeat(30)),
            Tokens { input: 1000, output: 3, cached: 0 }
        );
    }
}
