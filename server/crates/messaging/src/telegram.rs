//! Telegram's Bot API.

use choir_api::ChannelKind;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::{Incoming, Message, ServiceError};

const UPDATES: [&str; 2] = ["message", "callback_query"];
/// Under the time that a reply may take.
const POLL_SECONDS: u64 = 25;

#[derive(Clone)]
pub struct Telegram {
    pub http: reqwest::Client,
    pub url: String,
    pub token: SecretString,
    /// With none, updates are polled for.
    pub webhook_secret: Option<SecretString>,
}

impl Telegram {
    async fn call(&self, method: &str, body: Value) -> Result<Value, ServiceError> {
        let url = format!("{}/bot{}/{method}", self.url, self.token.expose_secret());
        let response = ServiceError::send("Telegram", self.http.post(url).json(&body)).await?;
        let status = response.status();
        let mut reply: Value = ServiceError::json_in(response).await.unwrap_or_default();
        if reply["ok"] == true {
            return Ok(reply["result"].take());
        }
        let why = format!(
            "Telegram answered {status}. {}",
            reply["description"].as_str().unwrap_or_default()
        );
        Err(ServiceError::of(
            why,
            status == 429 || !status.is_client_error(),
            reply["parameters"]["retry_after"].as_u64(),
        ))
    }

    pub(crate) async fn send(&self, to: &str, message: &Message) -> Result<(), ServiceError> {
        let buttons = message
            .buttons
            .iter()
            .map(|(label, command)| json!({"text": label, "callback_data": command}));
        let mut body = json!({"chat_id": to, "text": message.for_chat(), "link_preview_options": {"is_disabled": true}});
        if !message.buttons.is_empty() {
            body["reply_markup"] = json!({"inline_keyboard": [buttons.collect::<Vec<_>>()]});
        }
        self.call("sendMessage", body).await.map(drop)
    }

    /// Opening it sends the bot `/start PAYLOAD`. A bot cannot write first.
    pub async fn link(&self, payload: &str) -> Result<String, ServiceError> {
        Ok(format!("https://t.me/{}?start={payload}", self.try_login().await?))
    }

    /// The bot's name.
    pub async fn try_login(&self) -> Result<String, ServiceError> {
        Ok(self.call("getMe", json!({})).await?["username"].as_str().unwrap_or_default().into())
    }

    /// Sets the webhook, or removes one that would stop polling.
    pub async fn register(&self, hook: &str) -> Result<(), ServiceError> {
        let call = match &self.webhook_secret {
            Some(secret) => self.call("setWebhook", json!({"url": hook, "secret_token": secret.expose_secret(), "allowed_updates": UPDATES})),
            None => self.call("deleteWebhook", json!({})),
        };
        call.await.map(drop)
    }

    /// Asking with an `offset` confirms the updates before it.
    pub async fn updates(&self, offset: Option<i64>) -> Result<Vec<Value>, ServiceError> {
        let request = json!({"offset": offset.unwrap_or(0), "timeout": POLL_SECONDS, "allowed_updates": UPDATES});
        Ok(serde_json::from_value(self.call("getUpdates", request).await?).unwrap_or_default())
    }

    pub fn is_genuine(&self, header: &str) -> bool {
        self.webhook_secret
            .as_ref()
            .is_some_and(|secret| secret.expose_secret().as_bytes().ct_eq(header.as_bytes()).into())
    }

    /// `None` for a group, a forwarded message, and all that is not text.
    pub async fn read(&self, update: &Value) -> Option<Incoming> {
        let (press, written) = (&update["callback_query"], &update["message"]);
        let (from, chat, text) = if press.is_object() {
            // It only stops the button's spinner.
            let _ =
                self.call("answerCallbackQuery", json!({"callback_query_id": press["id"]})).await;
            (&press["from"], &press["message"]["chat"], &press["data"])
        } else {
            (&written["from"], &written["chat"], &written["text"])
        };
        let is_own_word = chat["type"] == "private"
            && chat["id"] == from["id"]
            && written["forward_origin"].is_null();
        Some(Incoming {
            kind: ChannelKind::Telegram,
            delivery: update["update_id"].as_i64().filter(|_| is_own_word)?.to_string(),
            from: from["id"].as_i64()?.to_string(),
            text: text.as_str()?.into(),
        })
    }
}
