//! The most that a sandbox's model call can cost, known before it is sent.

use std::collections::BTreeMap;

use choir_api::{FigureSource, ModelApi, Prices, Tokens};
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::discovery::Found;
use crate::profile::Profile;
use crate::usage::{ASSUMED_PRICES, Tariff};
use crate::vendor::Vendor;
use crate::{Charge, Model, ModelClient, Usage};

const LIMIT_FIELDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// A reply that had less room would be of no use to an agent.
const LEAST_OUTPUT_TOKENS: u64 = 4096;
/// Each can make the reply come from another model, or later and uncounted.
const REFUSED_FIELDS: [&str; 3] = ["background", "fallbacks", "models"];

/// Written out again before it is sent, so that the server reads what was priced.
#[derive(Default)]
pub struct CallBody(BTreeMap<String, Box<RawValue>>);

pub struct PricedCall {
    pub model: String,
    pub body: CallBody,
    tariff: Tariff,
    /// The most that its input can be, and what it likely is.
    input_tokens: u64,
    likely_input_tokens: u64,
    /// Of each of its `replies`.
    output_tokens: u64,
    replies: u64,
    limit_field: &'static str,
}

impl CallBody {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let unread = |error| format!("A model request must be a JSON object: {error}.");
        let body = Self(serde_json::from_slice(json).map_err(unread)?);
        // Some servers ignore a key's case.
        let is_refused = |key: &&String| {
            **key != key.to_ascii_lowercase()
                || !key.is_ascii()
                || (REFUSED_FIELDS.contains(&key.as_str())
                    && !["false", "null"].contains(&body.0[*key].get()))
        };
        match body.0.keys().find(is_refused) {
            Some(key) => {
                Err(format!("The gate cannot price a request with `{key}`. Leave it out."))
            }
            None => Ok(body),
        }
    }

    pub fn model(&self) -> Option<String> {
        self.get("model")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&self.0).unwrap_or_default()
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// Servers also take `1e3` and `"1000"`.
    fn count(&self, key: &str) -> Option<u64> {
        let number: f64 = self.0.get(key)?.get().trim_matches('"').trim().parse().ok()?;
        (number >= 1.0).then_some(number.ceil() as u64)
    }

    fn set(&mut self, key: &str, value: &Value) {
        self.0.extend(to_raw_value(value).map(|value| (key.into(), value)));
    }

    fn bytes(&self) -> u64 {
        self.0.values().map(|value| value.get().len() as u64).sum()
    }

    /// Whether the server may add input that is not in the request.
    fn refers_to_more(&self) -> bool {
        let signs = ["\"file_id\"", "\"file_url\"", "\"url\"", "\"document\"", "\"file_data\""];
        let is_set = |key: &str| self.0.get(key).is_some_and(|value| value.get() != "null");
        ["previous_response_id", "conversation"].into_iter().any(is_set)
            || self.0.values().any(|value| signs.iter().any(|sign| value.get().contains(sign)))
    }

    fn likely_tokens(&self) -> u64 {
        const BYTES_A_TOKEN: u64 = 3;
        /// A picture costs far less than its base64 would as text.
        const PICTURE_FROM_BYTES: usize = 10_000;
        let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/".contains(it);
        let words = self.0.values().flat_map(|value| value.get().split(|it| !is_base64(it)));
        let spared: usize = words.map(|word| word.len().saturating_sub(PICTURE_FROM_BYTES)).sum();
        (self.bytes() - spared as u64) / BYTES_A_TOKEN
    }
}

impl ModelClient {
    /// At the prices of the model that `body` names. `route` is what follows `/v1`.
    pub fn price(&self, route: &str, body: CallBody) -> PricedCall {
        let model = body.model().unwrap_or(self.model.name.clone());
        let profile =
            if model == self.model.name { self.profile() } else { self.profile_of(&model) };
        let asked = LIMIT_FIELDS.iter().filter_map(|field| body.count(field)).max();
        let most = profile.output.unwrap_or(profile.window);
        PricedCall {
            model,
            // No token is shorter than a byte.
            input_tokens: if body.refers_to_more() {
                profile.window
            } else {
                body.bytes().min(profile.window)
            },
            likely_input_tokens: body.likely_tokens(),
            output_tokens: if route == "/embeddings" { 0 } else { asked.unwrap_or(most) },
            replies: body.count("n").unwrap_or(1),
            limit_field: match (route, self.model.api, profile.vendor) {
                ("/responses", ..) => "max_output_tokens",
                (_, ModelApi::Openai | ModelApi::Responses, Vendor::OpenAi) => {
                    "max_completion_tokens"
                }
                _ => "max_tokens",
            },
            tariff: profile.tariff,
            body,
        }
    }

    /// Another model of the same server. If its price is unknown, it is no cheaper than this one.
    fn profile_of(&self, name: &str) -> Profile {
        let model = Model { name: name.into(), entered: Default::default(), ..self.model.clone() };
        let mut found = Found::default();
        found.reported.vendor = self.findings.lock().reported.vendor;
        let (mut profile, own) = (Profile::known(&model, &found), self.profile().tariff);
        if profile.tariff.source != FigureSource::Catalogue && own.source != FigureSource::Local {
            let input = own.prices.input.max(ASSUMED_PRICES.input);
            let output = own.prices.output.max(ASSUMED_PRICES.output);
            let prices =
                Prices { input, output, cache_read: Some(input / 10.0), cache_write: None };
            profile.tariff = Tariff { prices, source: FigureSource::Unknown, tiers: Vec::new() };
        }
        profile
    }
}

impl PricedCall {
    pub fn charge(&self, usage: &Usage) -> Charge {
        self.tariff.charge(usage)
    }

    pub fn most_usd(&self) -> f64 {
        self.usd_with(self.input_tokens, self.output_tokens)
    }

    /// With the input as it likely is.
    pub fn likely_most_usd(&self) -> f64 {
        self.usd_with(self.likely_input_tokens, self.output_tokens)
    }

    /// Shortens the reply until it can cost no more than `usd`. False if too little would be left.
    pub fn fit_within(&mut self, usd: f64) -> bool {
        let [input_usd, with_one] =
            [0, 1].map(|output| self.usd_with(self.likely_input_tokens, output));
        let tokens = ((usd - input_usd) / (with_one - input_usd)) as u64;
        if self.likely_most_usd() <= usd {
            return true;
        } else if !(LEAST_OUTPUT_TOKENS..self.output_tokens).contains(&tokens) {
            return false;
        }
        self.output_tokens = tokens;
        let given = LIMIT_FIELDS.into_iter().filter(|field| self.body.0.contains_key(*field));
        let given: Vec<&str> = given.collect();
        for field in if given.is_empty() { vec![self.limit_field] } else { given } {
            self.body.set(field, &json!(tokens));
        }
        // Anthropic refuses a budget for thinking that fills the whole reply.
        if let Some(mut thinking) = self.body.get::<Value>("thinking")
            && thinking["budget_tokens"].as_u64().is_some_and(|budget| budget > tokens / 2)
        {
            thinking["budget_tokens"] = json!(tokens / 2);
            self.body.set("thinking", &thinking);
        }
        true
    }

    fn usd_with(&self, input: u64, output_tokens: u64) -> f64 {
        let output = output_tokens.saturating_mul(self.replies);
        // Writing it all to the cache is the dearest way to take it in.
        let cost = |cache_written| {
            let tokens = Tokens { input, output, cached: 0, cache_written };
            self.charge(&Usage { tokens, ..Usage::default() }).capped_usd
        };
        cost(0).max(cost(input))
    }
}

#[cfg(test)]
mod tests {
    use choir_api::{ModelId, ModelUpdate};

    use super::*;

    fn priced(body: Value) -> PricedCall {
        let update = ModelUpdate {
            url: Some("http://models.example".into()),
            model: Some("own".into()),
            input_price: Some(0.0),
            output_price: Some(100.0),
            ..ModelUpdate::new(ModelApi::Anthropic)
        };
        let client =
            ModelClient::trusted(Model::new(ModelId::of_server(), update).unwrap()).unwrap();
        client.price("/messages", CallBody::parse(body.to_string().as_bytes()).unwrap())
    }

    #[test]
    fn a_call_is_priced_by_all_that_it_asks_for() {
        assert_eq!(priced(json!({"model": "own", "max_tokens": 1000})).most_usd(), 0.1);
        assert_eq!(priced(json!({"max_tokens": "1e3", "n": 5})).most_usd(), 0.5);
        assert!(priced(json!({"max_tokens": -1})).most_usd() > 10.0);
        let unknown = priced(json!({"model": "never-heard-of", "max_tokens": 1000}));
        assert!(unknown.most_usd() > 0.1 && unknown.charge(&Usage::default()).unpriced);
        for body in [r#"{"Model": "x"}"#, r#"{"background": true}"#, r#"{"models": ["x"]}"#, "[]"] {
            assert!(CallBody::parse(body.as_bytes()).is_err(), "{body}");
        }
        let twice = CallBody::parse(br#"{"model": "dear", "model": "cheap"}"#).unwrap();
        assert_eq!(twice.to_bytes(), br#"{"model":"cheap"}"#);
    }

    #[test]
    fn no_kind_of_input_is_reserved_for_at_less_than_it_can_be() {
        let of = |content: Value| priced(json!({"messages": [{"content": content}]}));
        assert!(of(json!("a".repeat(90_000))).input_tokens > 90_000);
        assert!(of(json!("潮".repeat(9000))).likely_input_tokens >= 9000);
        assert!(of(json!([{"type": "input_file", "file_id": "a"}])).input_tokens > 100_000);
    }

    #[test]
    fn a_long_reply_is_shortened_to_what_is_left_but_not_to_nothing() {
        let mut call = priced(json!({"max_tokens": 64_000, "thinking": {"budget_tokens": 60_000}}));
        assert!(!call.fit_within(0.1) && call.fit_within(0.500_05));
        assert_eq!(
            call.body.to_bytes(),
            br#"{"max_tokens":5000,"thinking":{"budget_tokens":2500}}"#
        );
    }
}
