//! Mail, through Resend or SMTP.

use std::net::IpAddr;
use std::time::Duration;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use crate::{Message, ServiceError};

const SMTP_WITHIN: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Mail {
    from: Mailbox,
    route: Route,
}

#[derive(Clone)]
enum Route {
    Resend { http: reqwest::Client, url: String, key: SecretString },
    Smtp(AsyncSmtpTransport<Tokio1Executor>),
}

fn sender(from: &str) -> Result<Mailbox, &'static str> {
    from.parse().or(Err("`mail_from` must be an address, such as Choir <choir@example.com>."))
}

impl Mail {
    pub fn resend(
        http: reqwest::Client,
        from: &str,
        url: String,
        key: SecretString,
    ) -> Result<Self, &'static str> {
        Ok(Self { from: sender(from)?, route: Route::Resend { http, url, key } })
    }

    pub fn smtp(from: &str, url: &str) -> Result<Self, &'static str> {
        let unfit = "`smtp_url` must be such as smtps://USER:PASSWORD@HOST, or smtp://HOST:587.";
        let (from, mut url) = (sender(from)?, Url::parse(url).or(Err(unfit))?);
        let host = url.host_str().ok_or(unfit)?.trim_matches(['[', ']']);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        // The login and recovery codes would cross the network in the clear.
        if url.scheme() == "smtp" && !is_loopback {
            let is_plain = !url.query_pairs().any(|(name, _)| name == "tls");
            // With TLS, the library's usual port is another.
            url.set_port(url.port().or(is_plain.then_some(25))).or(Err(unfit))?;
            url.set_query(Some("tls=required"));
        }
        // Some relays refuse the library's own greeting, which is `[127.0.0.1]`.
        if url.path().trim_matches('/').is_empty() {
            url.set_path(from.email.domain());
        }
        let transport =
            AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).or(Err(unfit))?;
        Ok(Self { from, route: Route::Smtp(transport.build()) })
    }

    pub fn is_address(text: &str) -> bool {
        text.len() <= 254 && text.parse::<Address>().is_ok() && !text.contains(['"', ',', '<'])
    }

    /// Sends nothing.
    pub async fn try_login(&self) -> Result<String, ServiceError> {
        match &self.route {
            Route::Smtp(transport) => within_time(transport.test_connection()).await?,
            // A key that may only send can ask nothing else, and a mail with no fields is refused after it.
            Route::Resend { http, url, key } => {
                let request = http.post(format!("{url}/emails")).bearer_auth(key.expose_secret());
                match ServiceError::send("Resend", request.json(&json!({}))).await?.status() {
                    reqwest::StatusCode::UNPROCESSABLE_ENTITY => {}
                    status => {
                        return Err(ServiceError::Lasting(format!("Resend answered {status}.")));
                    }
                }
            }
        }
        Ok(self.from.email.to_string())
    }

    /// `id` is the same for each try, so that a message whose answer was lost goes once.
    pub(crate) async fn send(
        &self,
        id: &str,
        to: &str,
        message: &Message,
    ) -> Result<(), ServiceError> {
        let (http, url, key) = match &self.route {
            Route::Resend { http, url, key } => (http, url, key),
            Route::Smtp(transport) => return self.send_by(transport, id, to, message).await,
        };
        let body = json!({"from": self.from.to_string(), "to": [to], "subject": message.subject, "text": message.text});
        let request = http.post(format!("{url}/emails")).bearer_auth(key.expose_secret());
        let response =
            ServiceError::send("Resend", request.header("idempotency-key", id).json(&body)).await?;
        let (status, wait) = (response.status(), ServiceError::number_in(&response, "retry-after"));
        if status.is_success() {
            return Ok(());
        }
        let error: Value = ServiceError::json_in(response).await.unwrap_or_default();
        let name = error["name"].as_str().unwrap_or_default();
        let is_passing = status.is_server_error()
            || name == "concurrent_idempotent_requests"
            || (status == 429 && !name.ends_with("quota_exceeded"));
        Err(ServiceError::of(format!("Resend answered {status}, {name}."), is_passing, wait))
    }

    async fn send_by(
        &self,
        transport: &AsyncSmtpTransport<Tokio1Executor>,
        id: &str,
        to: &str,
        message: &Message,
    ) -> Result<(), ServiceError> {
        let unfit = || ServiceError::Lasting("The mail could not be put together.".into());
        let mail = lettre::Message::builder()
            .from(self.from.clone())
            .to(to.parse().map_err(|_| unfit())?)
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .subject(&message.subject)
            .header(ContentType::TEXT_PLAIN)
            .body(message.text.clone())
            .map_err(|_| unfit())?;
        within_time(transport.send(mail)).await
    }
}

async fn within_time<T>(
    talk: impl Future<Output = Result<T, lettre::transport::smtp::Error>>,
) -> Result<(), ServiceError> {
    match tokio::time::timeout(SMTP_WITHIN, talk).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(error)) => Err(ServiceError::of(
            format!("The mail server failed: {error}."),
            !error.is_permanent(),
            None,
        )),
        Err(_) => Err(ServiceError::Passing("The mail server is not answering.".into(), None)),
    }
}
