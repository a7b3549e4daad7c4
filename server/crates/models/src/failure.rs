//! Why a model call failed, and whether to make it again. The rules are those of both vendors'
//! own SDKs: 408, 409, 429 and 5xx are retried, `x-should-retry` overrides that, and
//! `retry-after` sets the wait.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ModelError;

pub enum Failure {
    Passing { reason: String, wait: Option<Duration> },
    Final(String),
    ContextOverflow,
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self::Passing { reason: reason.into(), wait: None }
    }

    pub fn cut() -> Self {
        Self::passing("The model's reply was cut off midway")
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
        // A page of HTML from a proxy says nothing that its status does not.
        let said = message_of(&parsed).unwrap_or(if body.trim_start().starts_with('<') {
            ""
        } else {
            body.trim()
        });
        let reason = format!("The model server answered {status}: {said}");
        let reason = reason.trim_end_matches([':', ' ', '.']).to_owned();
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let out_of_credit = parsed["error"]["code"] == "insufficient_quota";
        let retry = match header("x-should-retry") {
            Some("true") => true,
            Some("false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500..) && !out_of_credit,
        };
        match status {
            413 => Self::ContextOverflow,
            400 | 422 | 500 if is_overflow(body) => Self::ContextOverflow,
            _ if retry => Self::Passing {
                reason,
                wait: asked_wait(header("retry-after-ms"), header("retry-after")),
            },
            401 | 403 => {
                Self::Final(format!("The model key was refused. Check it in Settings. {reason}."))
            }
            300..400 | 404 => {
                Self::Final(format!("{reason}. Check the model's name and URL in Settings."))
            }
            _ if out_of_credit => Self::Final(format!("{reason}. Add credit to that account.")),
            _ => Self::Final(format!("{reason}. Check the model in Settings.")),
        }
    }

    /// For an error that arrives inside a stream that began with 200.
    pub fn of_event(event: &Value) -> Self {
        let said = message_of(event).unwrap_or("no reason given").trim_end_matches('.');
        if is_overflow(&event.to_string()) {
            Self::ContextOverflow
        } else if event["error"]["type"] == "invalid_request_error" {
            Self::Final(format!(
                "The model server refused the request: {said}. Check the model in Settings."
            ))
        } else {
            Self::passing(format!("The model server failed midway: {said}"))
        }
    }
}

fn message_of(error: &Value) -> Option<&str> {
    [&error["error"]["message"], &error["error"], &error["message"]]
        .into_iter()
        .find_map(Value::as_str)
}

/// As Anthropic, OpenAI, vLLM and llama.cpp word it.
fn is_overflow(body: &str) -> bool {
    let signs = [
        "prompt is too long",
        "context limit",
        "context_length_exceeded",
        "context length",
        "context size",
    ];
    signs.iter().any(|sign| body.contains(sign))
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
        let of = |body| Failure::of_status(429, &HeaderMap::new(), body);
        assert!(matches!(
            of(r#"{"error":{"code":"rate_limit_exceeded"}}"#),
            Failure::Passing { .. }
        ));
        assert!(matches!(of(r#"{"error":{"code":"insufficient_quota"}}"#), Failure::Final(_)));
    }
}
