//! Messages, when their service is down, limiting or losing answers.

use crate::support::*;

#[tokio::test]
async fn a_message_outlives_an_outage_and_a_restart_and_goes_once() {
    let mut person = Person::start(&[]).await;
    person.outside.fail(json!({"path": "/emails", "status": 500, "late": true, "times": 2})).await;
    person
        .session
        .post("/channels", json!({"kind": "email", "address": "a@example.com"}))
        .await
        .ok();
    person.outside.heard("email", "Your code", 1).await;
    person.server.crash_and_restart();
    person
        .session
        .post("/channels", json!({"kind": "email", "address": "a@example.com"}))
        .await
        .ok();
    person.outside.heard("email", "Your code", 2).await;
    let sent = person.outside.sent("email").await;
    assert!(sent.len() == 2 && sent[0]["text"] != sent[1]["text"] && sent[0]["html"].is_null());
    assert_eq!(person.outside.sent("fault").await.len(), 2);
}

#[tokio::test]
async fn each_service_is_left_alone_for_as_long_as_it_asks_and_a_lasting_refusal_is_given_up() {
    let person = Person::start(&[]).await;
    let outside = &person.outside;
    for (kind, address, fault) in [
        (
            "email",
            "a@example.com",
            json!({"path": "/emails", "status": 429, "headers": {"retry-after": "2"}, "body": {"name": "rate_limit_exceeded"}}),
        ),
        (
            "telegram",
            "",
            json!({"path": "/sendMessage", "status": 429, "body": {"ok": false, "parameters": {"retry_after": 2}}}),
        ),
        (
            "whatsapp",
            "447700900123",
            json!({"path": "/messages", "status": 400, "times": 2, "body": {"error": {"code": 130_429}}}),
        ),
    ] {
        outside.fail(fault).await;
        person.bind(kind, address).await;
        let at = |message: &Value| message["at"].as_i64().unwrap();
        assert!(
            at(&outside.sent(kind).await[0]) - at(outside.sent("fault").await.last().unwrap())
                >= 2000,
            "{kind}"
        );
    }
    outside.heard("email", "WhatsApp", 1).await;
    outside
        .fail(json!({"path": "/emails", "status": 429, "body": {"name": "daily_quota_exceeded"}}))
        .await;
    person.codes().await;
    person.server.recover("first").await;
    outside.heard("email", "asked to recover", 1).await;
    assert!(!json!(outside.sent("email").await).to_string().contains("New recovery codes"));
    assert!(
        person.server.log().contains("daily_quota_exceeded")
            && !person.server.log().contains("tg-7be0c2")
    );
}

#[tokio::test]
async fn mail_goes_by_smtp_past_a_greylist() {
    let outside = Outside::start();
    let settings =
        [("CHOIR_RESEND_KEY", String::new()), ("CHOIR_SMTP_URL", outside.smtp_url.clone())];
    let person = Person::beside(outside, &settings).await;
    person.bind("email", "a@example.com").await;
    assert_has(
        person.outside.heard("email", "To: a@example.com", 1).await,
        "Content-Type: text/plain",
    );
    assert_has(person.server.log(), "Try later");
}
