//! WhatsApp takes a message first and delivers it later, and can name a person by an id alone.

use aws_lc_rs::hmac;

use crate::support::*;

const NUMBER: &str = "447700900123";
const USER_ID: &str = "GB.1349120865530274";

async fn hook(person: &Person, mut value: Value) {
    value["metadata"] = json!({"phone_number_id": "77"});
    let body = json!({"entry": [{"changes": [{"field": "messages", "value": value}]}]}).to_string();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"app-secret"), body.as_bytes());
    let request = reqwest::Client::new().post(format!("{}/hooks/whatsapp", person.server.origin()));
    Reply::of(
        request.header("x-hub-signature-256", format!("sha256={}", hex::encode(tag))).body(body),
    )
    .await
    .ok();
}

/// Of the message with this number, from 1, once it has been sent and Choir knows its id.
async fn report(person: &Person, number: usize, status: &str, code: u32) -> Value {
    let sent = eventually("it is sent", async || {
        person.outside.sent("whatsapp").await.get(number - 1).cloned()
    })
    .await;
    eventually("its id is kept", async || {
        let kept =
            sqlx::query("SELECT 1 FROM outbox WHERE receipt = $1").bind(sent["receipt"].as_str());
        kept.fetch_optional(&mut person.server.database().await).await.unwrap().map(drop)
    })
    .await;
    let one = json!({"id": sent["receipt"], "status": status, "recipient_id": NUMBER, "recipient_user_id": USER_ID, "errors": [{"code": code}]});
    hook(person, json!({"statuses": [one]})).await;
    sent
}

async fn problem(person: &Person) -> Value {
    person.session.get("/recovery-means").await.json()["channels"][0]["problem"].take()
}

#[tokio::test]
async fn a_failure_that_comes_later_is_tried_again_or_shown() {
    let person = Person::start(&[]).await;
    person.session.post("/channels", json!({"kind": "whatsapp", "address": NUMBER})).await.ok();
    let throttled = report(&person, 1, "failed", 130_429).await;
    assert_eq!(problem(&person).await, Value::Null);
    assert_eq!(report(&person, 2, "failed", 131_026).await["text"], throttled["text"]);
    assert_has(problem(&person).await, "Check that it has WhatsApp");
}

#[tokio::test]
async fn someone_with_a_username_is_obeyed_and_late_text_goes_again_in_a_template() {
    let person = Person::start(&[]).await;
    person.bind("whatsapp", NUMBER).await;
    report(&person, 1, "delivered", 0).await;
    let write = async |id: &str| {
        hook(
            &person,
            json!({"messages": [{"id": "wamid.1", "from_user_id": id, "text": {"body": "/help"}}]}),
        )
        .await;
        let is_reply = |one: &Value| one["to"] == id;
        eventually("it replies", async || {
            person.outside.sent("whatsapp").await.iter().position(is_reply)
        })
        .await
            + 1
    };
    let help = report(&person, write(USER_ID).await, "failed", 131_047).await;
    assert!(
        help["template"].is_null() && help["text"].as_str().unwrap().contains("/fix"),
        "{help}"
    );
    let is_again =
        |one: &Value| one["template"] == "notice" && one["text"].as_str().unwrap().contains("/fix");
    eventually("it goes again", async || {
        person.outside.sent("whatsapp").await.into_iter().find(is_again)
    })
    .await;

    let stranger = report(&person, write("GB.999").await, "delivered", 0).await;
    assert_has(&stranger["text"], "not bound to a Choir account");
}
