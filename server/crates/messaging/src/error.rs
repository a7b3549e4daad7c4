//! How a call to an outside service fails.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response};

const REPLY_WITHIN: Duration = Duration::from_secs(30);
const REPLY_BYTES: usize = 16 * choir_api::limits::MIB;
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// With how long the service asked to be left alone.
    #[error("{0}")]
    Passing(String, Option<Duration>),
    #[error("{0}")]
    Lasting(String),
}

impl ServiceError {
    pub fn of(why: String, is_passing: bool, wait_seconds: Option<u64>) -> Self {
        let wait = wait_seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_WAIT));
        if is_passing { Self::Passing(why, wait) } else { Self::Lasting(why) }
    }

    /// The error never holds the URL, since Telegram's holds its token.
    pub async fn send(service: &str, request: RequestBuilder) -> Result<Response, Self> {
        request.send().await.map_err(|error| {
            Self::Passing(format!("{service} cannot be reached: {}.", error.without_url()), None)
        })
    }

    /// `None` if it is cut short, too long, or not JSON.
    pub async fn json_in(mut response: Response) -> Option<serde_json::Value> {
        let mut body = Vec::new();
        while body.len() <= REPLY_BYTES
            && let Some(chunk) = response.chunk().await.ok()?
        {
            body.extend(chunk);
        }
        serde_json::from_slice(&body).ok()
    }

    pub fn number_in(response: &Response, header: &str) -> Option<u64> {
        response.headers().get(header)?.to_str().ok()?.parse().ok()
    }
}

/// From a second, doubling, to five minutes.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_secs((1 << failures.min(9)).min(300))
}

/// Resend and GitHub refuse a request with no user agent.
pub fn http_client() -> reqwest::Result<Client> {
    Client::builder().user_agent(choir_api::http::USER_AGENT).timeout(REPLY_WITHIN).build()
}
