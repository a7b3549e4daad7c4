//! Why a model call failed, and whether to make it again. The rules are those of the vendors' own
//! SDKs: 408, 409, 429 and 5xx are retried, `x-should-retry` overrides that, and `retry-after` sets
//! the wait. An empty account is never retried, whatever its status.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::dialects::Need;
use crate::model::CONTEXT_TOKENS;
use crate::{ModelError, Remedy};

/// All in lower case, as the vendors word them.
const OUT_OF_CREDIT: [&str; 9] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "usage_limit_exceeded",
    "spend_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_error",
    "credit balance is too low",
    "you have reached your specified",
    "exceeded_current_quota_error",
];
const OVERFLOW: [&str; 11] = [
    "prompt is too long",
    "context limit",
    "context_length_exceeded",
    "context length",
    "context size",
    "exceeds the context window",
    "input tokens exceed the configured limit",
    "exceeds the maximum number of tokens allowed",
    "exceeded model token limit",
    "exceed_context_size_error",
    "request_too_large",
];
/// In an overflow's message, what stands before the window's size.
const BEFORE_THE_WINDOW: [&str; 5] = [
    "tokens > ",
    "context length is ",
    "configured limit of ",
    "tokens allowed (",
    "model token limit: ",
];
const STALE_REASONING: [&str; 6] = [
    "invalid `signature`",
    "blocks in the latest assistant message cannot be modified",
    "invalid_encrypted_content",
    "items are not persisted",
    "without its required 'reasoning' item",
    "corrupted thought signature",
];
const NEEDS: [(&str, Need); 6] = [
    ("must be passed back", Need::ReasoningContent),
    ("reasoning_content is missing", Need::ReasoningContent),
    ("missing a thought_signature", Need::ThoughtSignature),
    ("reasoning.summary", Need::NoReasoningSummary),
    ("does not support thinking", Need::NoEffort),
    ("effort", Need::NoEffort),
];
/// Refusals that a setting cures.
const CURES: [(&str, &str); 4] = [
    (
        "function tools with reasoning_effort",
        "Choose the Responses API for this model in Settings.",
    ),
    ("anthropic-workspace-id", "Enter the key's workspace id in Settings."),
    ("--jinja", "Restart llama-server with --jinja."),
    ("does not support tools", "Choose a model that can call tools."),
];

pub enum Failure {
    Passing {
        reason: String,
        wait: Option<Duration>,
    },
    /// The reply began, and did not end properly.
    Cut(String),
    Final(String),
    /// With the window, if the server named it.
    Overflow(Option<u64>),
    Truncated(u64),
    Unfit(Remedy, String),
    Needs(Need, String),
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self::Passing { reason: reason.into(), wait: None }
    }

    pub fn of_connection(error: &reqwest::Error, url: &str) -> Self {
        let causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
        let cause = causes.last().unwrap_or(error);
        match cause.downcast_ref::<ModelError>() {
            Some(refusal) => Self::Final(refusal.to_string()),
            None => {
                Self::passing(format!("The model server at {url} could not be reached: {cause}"))
            }
        }
    }

    pub fn of_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its error in a list.
        let parsed = parsed.get(0).unwrap_or(&parsed);
        // A page of HTML from a proxy says nothing that its status does not.
        let plain = if body.trim_start().starts_with('<') { "" } else { body.trim() };
        let reason =
            format!("The model server answered {status}: {}", message_of(parsed).unwrap_or(plain));
        let reason = reason.trim_end_matches([':', ' ', '.']).to_owned();
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let retry = match header("x-should-retry") {
            Some("true") => true,
            Some("false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        let words = body.to_lowercase();
        let lasting = match status {
            _ if status == 402 || has(&words, &OUT_OF_CREDIT) => Some(out_of_credit(&reason)),
            413 => Some(Self::Overflow(None)),
            400 | 404 | 422 | 500 => Self::of_request(&words, parsed, &reason),
            _ => None,
        };
        lasting.unwrap_or_else(|| match status {
            _ if retry => Self::Passing {
                reason,
                wait: asked_wait(header("retry-after-ms"), header("retry-after")),
            },
            _ if matches!(status, 401 | 403)
                || words.contains("valid api key")
                || words.contains("api key not valid") =>
            {
                Self::Final(format!("The model key was refused. Check it in Settings. {reason}."))
            }
            300..400 | 404 => {
                Self::Final(format!("{reason}. Check the model's name and URL in Settings."))
            }
            _ => Self::Final(format!("{reason}. Check the model in Settings.")),
        })
    }

    /// For an error that arrives inside a stream that began with 200.
    pub fn of_event(event: &Value) -> Self {
        let error = event.get("error").unwrap_or(event);
        let said = message_of(event).unwrap_or("no reason given").trim_end_matches('.');
        let (words, reason) = (
            error.to_string().to_lowercase(),
            format!("The model server refused the request: {said}"),
        );
        if error["code"] == 402 || has(&words, &OUT_OF_CREDIT) {
            return out_of_credit(&reason);
        }
        let is_ours = has(
            &words,
            &[
                "invalid_request_error",
                "invalid_prompt",
                "authentication_error",
                "permission_error",
            ],
        );
        Self::of_request(&words, event, &reason).unwrap_or_else(|| match is_ours {
            true => Self::Final(format!("{reason}. Check the model in Settings.")),
            false => Self::passing(format!("The model server failed midway: {said}")),
        })
    }

    /// A refusal of something in the request that can be changed.
    fn of_request(words: &str, body: &Value, reason: &str) -> Option<Self> {
        let unfit = |remedy| Self::Unfit(remedy, format!("{reason}."));
        Some(if let Some((_, cure)) = CURES.iter().find(|(sign, _)| words.contains(sign)) {
            Self::Final(format!("{reason}. {cure}"))
        } else if has(words, &OVERFLOW) {
            Self::Overflow(body["error"]["n_ctx"].as_u64().or_else(|| window_in(message_of(body)?)))
        } else if has(words, &STALE_REASONING) {
            unfit(Remedy::DropReasoning)
        } else if let Some((_, need)) = NEEDS.iter().find(|(sign, _)| words.contains(sign)) {
            Self::Needs(*need, format!("{reason}. Check the model in Settings."))
        } else if has(words, &["image", "multimodal"]) {
            unfit(Remedy::DropPictures)
        } else {
            return None;
        })
    }
}

fn has(words: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| words.contains(sign))
}

fn out_of_credit(reason: &str) -> Failure {
    Failure::Final(format!("{reason}. Add credit to that account, or raise its spending limit."))
}

fn message_of(error: &Value) -> Option<&str> {
    [&error["error"]["message"], &error["error"], &error["message"]]
        .into_iter()
        .find_map(Value::as_str)
}

fn window_in(message: &str) -> Option<u64> {
    let after = BEFORE_THE_WINDOW.iter().find_map(|sign| message.split_once(sign))?.1;
    let digits: String =
        after.chars().filter(|c| *c != ',').take_while(char::is_ascii_digit).collect();
    digits.parse().ok().filter(|window| (1024..=*CONTEXT_TOKENS.end()).contains(window))
}

fn asked_wait(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let seconds = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    let until = |text| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    milliseconds
        .and_then(|text| seconds(text, 1000.0))
        .or_else(|| seconds_or_date.and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_wait_is_read_in_each_form() {
        assert_eq!(asked_wait(Some("250"), Some("9")), Some(Duration::from_millis(250)));
        assert_eq!(asked_wait(None, Some("1.5")), Some(Duration::from_millis(1500)));
        assert_eq!(asked_wait(Some("-1"), Some("NaN")), None);
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(asked_wait(None, Some(&date)).unwrap() > Duration::from_secs(3000));
    }

    #[test]
    fn a_rate_limit_is_retried_but_an_empty_account_is_not() {
        let retry =
            HeaderMap::from_iter([("x-should-retry".parse().unwrap(), "true".parse().unwrap())]);
        let of = |status, error: Value| {
            Failure::of_status(status, &retry, &json!({"error": error}).to_string())
        };
        for code in ["rate_limit_exceeded", "slow_down"] {
            assert!(matches!(of(429, json!({"code": code})), Failure::Passing { .. }), "{code}");
        }
        for (status, error) in [
            (429, json!({"type": "insufficient_quota"})),
            (429, json!({"code": "credit_balance_exhausted"})),
            (429, json!({"code": "organization_usage_limit_exceeded"})),
            (429, json!({"code": "api_key_spend_limit_exceeded"})),
            (429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})),
            (402, json!({})),
            (400, json!({"message": "Your credit balance is too low to access the API"})),
            (400, json!({"message": "You have reached your specified API usage limits"})),
        ] {
            let is_named =
                |failure| matches!(failure, Failure::Final(why) if why.contains("Add credit"));
            assert!(is_named(of(status, error.clone())), "{error}");
            assert!(
                status == 402 || is_named(Failure::of_event(&json!({"error": error}))),
                "{error}"
            );
        }
    }

    #[test]
    fn an_overflow_is_known_in_each_vendors_words_and_gives_the_window() {
        for (message, window) in [
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            ("Your input exceeds the context window of this model.", None),
            ("Input tokens exceed the configured limit of 272,000 tokens.", Some(272_000)),
            (
                "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
                Some(8192),
            ),
            ("Your request exceeded model token limit: 262144 (requested: 270000)", Some(262_144)),
            ("This endpoint's maximum context length is 32768 tokens.", Some(32_768)),
        ] {
            let body = json!([{"error": {"message": message}}]).to_string();
            let failure = Failure::of_status(400, &HeaderMap::new(), &body);
            assert!(matches!(failure, Failure::Overflow(found) if found == window), "{message}");
        }
    }
}
