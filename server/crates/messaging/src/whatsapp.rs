//! WhatsApp's Cloud API.

use aws_lc_rs::hmac;
use choir_api::ChannelKind;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::{Incoming, Message, ServiceError};

/// An outage, or one of its rate limits. They come with the status 400.
const PASSING_CODES: [u64; 7] = [2, 4, 80_007, 130_429, 131_000, 131_016, 131_056];
/// Free text, more than a day after the person's last message.
const TOO_LATE: u64 = 131_047;
const UNDELIVERABLE: u64 = 131_026;
/// The lists that can name a person twice, with the fields of the number and of the user id.
const NAMINGS: [(&str, &str, &str); 3] = [
    ("contacts", "wa_id", "user_id"),
    ("messages", "from", "from_user_id"),
    ("statuses", "recipient_id", "recipient_user_id"),
];

/// What one call of the webhook holds.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Incoming>,
    pub reports: Vec<Report>,
    /// Numbers with their user ids. Someone who has a username may later come with the id alone.
    pub aliases: Vec<(String, String)>,
}

/// What became of a message that WhatsApp had taken.
pub struct Report {
    pub receipt: String,
    pub outcome: Result<(), ServiceError>,
    pub needs_template: bool,
}

/// WhatsApp has taken it, and has not delivered it yet.
#[derive(Default)]
pub(crate) struct Taken {
    /// What it calls that number, which its messages will come from.
    pub spelling: Option<String>,
    pub receipt: Option<String>,
}

#[derive(Clone)]
pub struct Whatsapp {
    pub http: reqwest::Client,
    /// With the API's version.
    pub url: String,
    pub token: SecretString,
    pub phone_id: String,
    pub app_secret: SecretString,
    pub verify_token: SecretString,
    /// An approved one, of the category authentication.
    pub template: String,
    /// An approved utility one, with one parameter. Free text arrives only within a day of the person's last message.
    pub notice_template: Option<String>,
    pub language: String,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn owned(text: &Value) -> Option<String> {
    text.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// `None` while it is only sent.
fn report_in(status: &Value) -> Option<Report> {
    let code = status["errors"][0]["code"].as_u64().unwrap_or(0);
    let why = match code {
        TOO_LATE => {
            "WhatsApp delivers only within a day of your last message. Write to Choir there.".into()
        }
        UNDELIVERABLE => "WhatsApp cannot reach this number. Check that it has WhatsApp.".into(),
        _ => format!("WhatsApp could not deliver a message, and gave the code {code}."),
    };
    let outcome = match status["status"].as_str()? {
        "delivered" | "read" => Ok(()),
        "failed" => Err(ServiceError::of(why, PASSING_CODES.contains(&code), None)),
        _ => return None,
    };
    Some(Report { receipt: owned(&status["id"])?, outcome, needs_template: code == TOO_LATE })
}

impl Whatsapp {
    /// The digits of a number with its country code.
    pub fn address(text: &str) -> Option<String> {
        let digits: String = text.chars().filter(|c| !" +-().".contains(*c)).collect();
        let fits =
            (7..=15).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
        (fits && !digits.starts_with('0')).then_some(digits)
    }

    /// `to` is a number or a user id.
    pub(crate) async fn send(&self, to: &str, message: &Message) -> Result<Taken, ServiceError> {
        let (kind, content) = match &message.code {
            Some(code) => {
                let code = json!([{"type": "text", "text": code}]);
                let components = json!([{"type": "body", "parameters": code}, {"type": "button", "sub_type": "url", "index": "0", "parameters": code}]);
                (
                    "template",
                    json!({"name": self.template, "language": {"code": self.language}, "components": components}),
                )
            }
            None if self.notice_template.is_some() && !message.subject.is_empty() => {
                // A parameter can hold no line break.
                let text = message.text.split_whitespace().collect::<Vec<_>>().join(" ");
                let components =
                    json!([{"type": "body", "parameters": [{"type": "text", "text": text}]}]);
                (
                    "template",
                    json!({"name": self.notice_template, "language": {"code": self.language}, "components": components}),
                )
            }
            None => ("text", json!({"body": message.for_chat()})),
        };
        let (key, to) = if Self::address(to).as_deref() == Some(to) {
            ("to", format!("+{to}"))
        } else {
            ("recipient", to.into())
        };
        let body = json!({"messaging_product": "whatsapp", "recipient_type": "individual", key: to, "type": kind, kind: content});
        let reply = self
            .call(self.http.post(format!("{}/{}/messages", self.url, self.phone_id)).json(&body))
            .await?;
        Ok(Taken {
            spelling: owned(&reply["contacts"][0]["wa_id"]),
            receipt: owned(&reply["messages"][0]["id"]),
        })
    }

    /// The number that it sends from.
    pub async fn try_login(&self) -> Result<String, ServiceError> {
        let number = self.call(self.http.get(format!("{}/{}", self.url, self.phone_id))).await?;
        Ok(owned(&number["display_phone_number"]).unwrap_or_default())
    }

    async fn call(&self, request: reqwest::RequestBuilder) -> Result<Value, ServiceError> {
        let response =
            ServiceError::send("WhatsApp", request.bearer_auth(self.token.expose_secret())).await?;
        let (status, wait) = (response.status(), ServiceError::number_in(&response, "retry-after"));
        let reply: Value = ServiceError::json_in(response).await.unwrap_or_default();
        if status.is_success() {
            return Ok(reply);
        }
        let code = reply["error"]["code"].as_u64().unwrap_or(0);
        let is_passing = status.is_server_error() || status == 429 || PASSING_CODES.contains(&code);
        Err(ServiceError::of(
            format!("WhatsApp answered {status}, with the code {code}."),
            is_passing,
            wait,
        ))
    }

    pub fn is_verify_token(&self, token: &[u8]) -> bool {
        self.verify_token.expose_secret().as_bytes().ct_eq(token).into()
    }

    /// `None` unless `signature` is of these very bytes.
    pub fn read(&self, body: &[u8], signature: &str) -> Option<Batch> {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.app_secret.expose_secret().as_bytes());
        hmac::verify(&key, body, &hex::decode(signature.strip_prefix("sha256=")?).ok()?).ok()?;
        let batch: Value = serde_json::from_slice(body).unwrap_or_default();
        let changes = items(&batch["entry"])
            .flat_map(|entry| items(&entry["changes"]))
            .map(|change| &change["value"]);
        // One app can have several numbers.
        let ours = changes.filter(|value| value["metadata"]["phone_number_id"] == *self.phone_id);
        let read = |message: &Value| {
            let context = &message["context"];
            let is_own_word = message["group_id"].is_null()
                && context["forwarded"] != true
                && context["frequently_forwarded"] != true;
            Some(Incoming {
                kind: ChannelKind::Whatsapp,
                delivery: message["id"].as_str().filter(|_| is_own_word)?.into(),
                from: owned(&message["from"]).or(owned(&message["from_user_id"]))?,
                text: message["text"]["body"].as_str()?.into(),
            })
        };
        let mut all = Batch::default();
        for value in ours {
            all.messages.extend(items(&value["messages"]).filter_map(read));
            all.reports.extend(items(&value["statuses"]).filter_map(report_in));
            for (list, number, id) in NAMINGS {
                all.aliases.extend(
                    items(&value[list]).filter_map(|one| owned(&one[number]).zip(owned(&one[id]))),
                );
            }
        }
        Some(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_taken_as_people_type_it_but_needs_its_country_code() {
        assert_eq!(Whatsapp::address("+1 (202) 555-0100").unwrap(), "12025550100");
        for unfit in ["020 7946 0000", "+1 555", "+1 202 555 0100 x2"] {
            assert_eq!(Whatsapp::address(unfit), None);
        }
    }

    #[test]
    fn only_a_signed_word_of_the_senders_own_to_our_number_is_read() {
        let whatsapp = Whatsapp {
            http: crate::http_client().unwrap(),
            url: String::new(),
            token: "".into(),
            phone_id: "ours".into(),
            app_secret: "secret".into(),
            verify_token: "".into(),
            template: String::new(),
            notice_template: None,
            language: String::new(),
        };
        let change = |to: &str, text: &str, forwarded: bool| {
            let message = json!({"id": "1", "from": "2", "text": {"body": text}, "context": {"forwarded": forwarded}});
            json!({"value": {"metadata": {"phone_number_id": to}, "messages": [message]}})
        };
        let changes =
            [change("ours", "a", true), change("other", "b", false), change("ours", "c", false)];
        let body = json!({"entry": [{"changes": changes}]}).to_string();
        let read = |secret: &[u8]| {
            let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), body.as_bytes());
            let all = whatsapp.read(body.as_bytes(), &format!("sha256={}", hex::encode(tag)))?;
            Some(all.messages.into_iter().map(|one| one.text).collect::<Vec<_>>())
        };
        assert_eq!(read(b"secret").unwrap(), ["c"]);
        assert_eq!(read(b"another"), None);
    }
}
