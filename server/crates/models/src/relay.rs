//! Model calls that a program in a sandbox makes, which get the real key here and are counted.

use choir_api::{ModelApi, Tokens};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::{ModelClient, Usage};

const LONGEST_EVENT_BYTES: usize = 8 * 1024 * 1024;

impl ModelClient {
    /// `None` for a route that is not a model call, since a key may also open files and billing.
    /// `route` is what follows `/v1`.
    pub fn relayed(&self, method: &Method, route: &str) -> Option<RequestBuilder> {
        let calls = match self.model.api {
            ModelApi::Anthropic => &["/messages", "/messages/count_tokens"][..],
            ModelApi::Openai | ModelApi::Responses => {
                &["/chat/completions", "/responses", "/embeddings"]
            }
        };
        ((method == Method::POST && calls.contains(&route))
            || (method == Method::GET && route == "/models"))
            .then(|| {
                self.model.authorised(self.http.request(method.clone(), self.model.route(route)))
            })
    }
}

/// Reads the tokens used out of a reply as it passes, streamed or not.
#[derive(Default)]
pub struct Meter {
    usage: Usage,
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
    pub fn finish(mut self, request_bytes: usize) -> Usage {
        /// A streamed token comes wrapped in an event of about this size.
        const BYTES_A_STREAMED_TOKEN: u64 = 100;
        self.read();
        let guess = self.bytes / BYTES_A_STREAMED_TOKEN;
        let tokens = match self.usage.tokens {
            Tokens { input: 0, .. } => {
                Tokens { input: request_bytes as u64 / 3, output: guess, ..Tokens::default() }
            }
            counted @ Tokens { output: 0 | 1, .. } => Tokens { output: guess, ..counted },
            counted => counted,
        };
        Usage { tokens, ..self.usage }
    }

    fn read(&mut self) {
        let text = std::mem::take(&mut self.unread);
        let event: Value = serde_json::from_slice(text.strip_prefix(b"data:").unwrap_or(&text))
            .unwrap_or_default();
        for usage in [&event["usage"], &event["message"]["usage"], &event["response"]["usage"]] {
            self.usage.count(usage);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metered(reply: &str) -> Tokens {
        let mut meter = Meter::default();
        reply.as_bytes().chunks(7).for_each(|chunk| meter.feed(chunk));
        meter.finish(3000).tokens
    }

    #[test]
    fn a_reply_is_counted_streamed_or_whole_and_guessed_if_it_has_no_count() {
        let counted = Tokens { input: 30, output: 5, cached: 20, cache_written: 0 };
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
            Tokens { input: 1000, output: 3, ..Tokens::default() }
        );
    }
}
