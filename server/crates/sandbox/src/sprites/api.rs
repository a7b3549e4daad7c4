//! Calls to sprites.dev.

use std::time::Duration;

use choir_daemon_rpc::{Result, SandboxError};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const SILENT_FOR: Duration = Duration::from_secs(300);
const REPLY_BYTES: usize = 1 << 20;

pub type Socket = WebSocketStream<reqwest::Upgraded>;

#[derive(Clone)]
pub struct Account {
    pub url: String,
    pub token: SecretString,
}

pub struct Api {
    account: Account,
    http: reqwest::Client,
}

pub fn failure(what: impl std::fmt::Display) -> SandboxError {
    SandboxError::Service(format!("sprites.dev {what}"))
}

impl Api {
    pub fn new(account: Account) -> reqwest::Result<Self> {
        // WebSockets need HTTP/1.
        let http = reqwest::Client::builder()
            .http1_only()
            .connect_timeout(LONGEST_WAIT)
            .read_timeout(SILENT_FOR);
        Ok(Self { account, http: http.user_agent(choir_api::http::USER_AGENT).build()? })
    }

    /// `path` follows `/v1/sprites`.
    pub fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let url = format!("{}/v1/sprites{path}?{query}", self.account.url.trim_end_matches('/'));
        self.http
            .request(method, url.trim_end_matches('?'))
            .bearer_auth(self.account.token.expose_secret())
    }

    /// `None` for a 404. It waits out a rate limit, and a sprite that is slow to wake.
    pub async fn find(&self, mut request: RequestBuilder) -> Result<Option<Response>> {
        for attempt in 1.. {
            let spare = request.try_clone().filter(|_| attempt < ATTEMPTS);
            let reply = request.send().await.map_err(|error| {
                failure(format!(
                    "cannot be reached: {}. Check `sprites_url` and the network.",
                    error.without_url()
                ))
            })?;
            let status = reply.status();
            if status == StatusCode::NOT_FOUND {
                break;
            } else if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
                return Ok(Some(reply));
            }
            let asked = reply
                .headers()
                .get("retry-after")
                .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let text = text_of(reply).await?;
            let said: Value = serde_json::from_str(&text).unwrap_or_default();
            let wait = Duration::from_secs(
                asked.or(said["retry_after_seconds"].as_u64()).unwrap_or(attempt.into()),
            );
            let is_full = said["error"] == "concurrent_sprite_limit_exceeded";
            let cure = match (status.as_u16(), spare) {
                (429, _) if is_full => {
                    "Stop or destroy another workspace there, or raise the plan's limit."
                }
                (429 | 502 | 503, Some(spare)) if wait <= LONGEST_WAIT => {
                    tokio::time::sleep(wait).await;
                    request = spare;
                    continue;
                }
                (401 | 403, _) => "Check `sprites_token`.",
                _ => "Try again later.",
            };
            let why = choir_api::headline(
                said["message"].as_str().or(said["error"].as_str()).unwrap_or(&text),
            );
            return Err(failure(format!(
                "answered {}: {}. {cure}",
                status.as_u16(),
                why.trim_end_matches('.')
            )));
        }
        Ok(None)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.find(request).await?.ok_or_else(|| {
            failure("has no such sprite or checkpoint. Look again, or check `sprites_url`.")
        })
    }

    pub async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let text = text_of(self.send(self.request(Method::GET, path, &[])).await?).await?;
        serde_json::from_str(&text)
            .map_err(|error| failure(format!("sent what cannot be read: {error}.")))
    }

    /// For the calls that report their progress line by line, and a failure inside a 200.
    pub async fn follow(&self, request: RequestBuilder) -> Result<()> {
        let text = text_of(self.send(request).await?).await?;
        let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        match lines.find(|line| line["type"] == "error") {
            Some(line) => Err(failure(format!(
                "failed: {}. Try again later.",
                choir_api::headline(
                    line["error"].as_str().or(line["data"].as_str()).unwrap_or_default()
                )
            ))),
            None => Ok(()),
        }
    }

    pub async fn socket(&self, path: &str, query: &[(&str, &str)]) -> Result<Socket> {
        let upgrade = [
            ("connection", "Upgrade".into()),
            ("upgrade", "websocket".into()),
            ("sec-websocket-version", "13".into()),
            ("sec-websocket-key", generate_key()),
        ];
        let request = upgrade
            .into_iter()
            .fold(self.request(Method::GET, path, query), |request, (name, value)| {
                request.header(name, value)
            });
        let upgraded =
            self.send(request).await?.upgrade().await.map_err(|error| {
                failure(format!("opened no WebSocket: {}.", error.without_url()))
            })?;
        let config = WebSocketConfig::default().max_message_size(Some(16 * REPLY_BYTES));
        Ok(WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await)
    }
}

pub async fn text_of(mut reply: Response) -> Result<String> {
    let mut bytes = Vec::new();
    while let Some(chunk) =
        reply.chunk().await.map_err(|_| failure("broke off its answer. Try again."))?
    {
        bytes.extend(chunk);
        if bytes.len() > REPLY_BYTES {
            return Err(failure("sent an answer of more than 1 MiB."));
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}
