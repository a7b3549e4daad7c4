//! Commands from Telegram and WhatsApp.

use aws_lc_rs::hmac;

use crate::support::*;

const CHAT: i64 = Person::CHAT;

async fn deliver(server: &Server, path: &str, header: (&str, &str), body: String) -> Reply {
    Reply::of(server.anonymous().with(header.0, header.1).request(Method::POST, path).body(body))
        .await
}

#[tokio::test]
async fn only_a_bound_private_chat_is_obeyed_within_its_grant_and_level_c_goes_to_the_desktop() {
    let person = Person::start(&[]).await;
    let (project, outside) = (person.project().await, &person.outside);
    let grant = person.bind("telegram", "").await + "/grant";
    outside.telegram(CHAT, "/fix tides 23").await;
    outside.heard("telegram", "no project", 1).await;
    person.session.put(&grant, json!({"workspaces": [project.id]})).await.ok();
    let (from, text) = (json!({"id": CHAT}), "/fix tides 23");
    for message in [
        json!({"from": from, "chat": {"id": -5, "type": "group"}, "text": text}),
        json!({"from": from, "chat": {"id": CHAT, "type": "private"}, "text": text, "forward_origin": {"type": "user"}}),
    ] {
        outside.ask("/services/update", json!({"message": message})).await;
    }
    for _ in 0..5 {
        outside.telegram(7, text).await;
    }
    for (command, reply) in [
        ("/fix tides", "Write /fix"),
        ("hello", "not a command"),
        ("/projects@choir_test_bot", "acme/tides"),
        ("/status", "no tasks"),
    ] {
        outside.telegram(CHAT, command).await;
        outside.heard("telegram", reply, 1).await;
    }
    assert_eq!(outside.sent("telegram").await.iter().filter(|one| one["to"] == "7").count(), 3);

    let replies = [shell("touch made; git push"), shell("git push --force")];
    person.model.script(json!({"replies": replies})).await;
    outside.telegram(CHAT, "/feat Tides <b>bold</b> _tides_\nand more").await;
    assert_has(outside.heard("telegram", "/approve", 1).await, "touch made; git push");
    let asked = outside.sent("telegram").await.pop().unwrap();
    assert!(asked["parse_mode"].is_null());
    let press = json!({"id": "1", "from": from, "message": {"chat": {"id": CHAT, "type": "private"}}, "data": asked["reply_markup"]["inline_keyboard"][0][0]["callback_data"]});
    for reply in ["Approved once", "No such question"] {
        outside.ask("/services/update", json!({"callback_query": press})).await;
        outside.heard("telegram", reply, 1).await;
    }
    assert_has(outside.heard("telegram", "only the desktop", 1).await, &person.server.origin());
    outside
        .telegram(
            CHAT,
            &format!("/approve {}", &person.session.question().await["id"].as_str().unwrap()[..8]),
        )
        .await;
    outside.heard("telegram", "Only the desktop can approve", 1).await;

    outside.telegram(CHAT, "/cancel").await;
    outside.heard("telegram", "Cancelled · <b>bold</b> _tides_", 1).await;
    assert_eq!(column(&project.items("/unmerged").await[0]["files"], "path"), ["made"]);
    assert_has(person.session.items("/audit?kind=command").await, "From Telegram");
    assert!(
        outside
            .sent("telegram")
            .await
            .iter()
            .all(|one| !one["text"].to_string().contains("at turn"))
    );
}

#[tokio::test]
async fn a_webhook_must_be_signed_and_a_repeated_delivery_starts_nothing_twice() {
    let secret = "0123456789abcdef";
    let mut person = Person::start(&[("CHOIR_TELEGRAM_WEBHOOK_SECRET", secret.into())]).await;
    person.outside.heard("webhook", secret, 1).await;
    let update = json!({"update_id": 1, "message": {"from": {"id": 7}, "chat": {"id": 7, "type": "private"}, "text": "/help"}});
    for (given, status) in [("wrong", 403), ("", 403), (secret, 200)] {
        assert_eq!(
            deliver(
                &person.server,
                "/hooks/telegram",
                ("x-telegram-bot-api-secret-token", given),
                update.to_string()
            )
            .await
            .status,
            status
        );
    }
    person.outside.heard("telegram", "not bound", 1).await;
    let subscribe = async |token: &str| {
        person
            .server
            .anonymous()
            .page(&format!(
                "/hooks/whatsapp?hub.mode=subscribe&hub.verify_token={token}&hub.challenge=81"
            ))
            .await
    };
    subscribe("wrong").await.error(403, "bad_signature");
    assert_eq!(subscribe("verify-token").await.text(), "81");

    let grant = person.bind("whatsapp", "+52 55 5550 0100").await + "/grant";
    person.session.put(&grant, json!({"workspaces": [person.project().await.id]})).await.ok();
    person.agent_will("touch fixed").await;
    let batch = |messages: Vec<(String, &str)>| {
        let messages: Vec<_> = messages.iter().map(|(id, text)| json!({"id": id, "from": "5215555500100", "type": "text", "text": {"body": text}})).collect();
        json!({"entry": [{"changes": [{"value": {"metadata": {"phone_number_id": "77"}, "messages": messages}}]}]}).to_string()
    };
    let signed = async |server: &Server, key: &str, body: &str| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), body.as_bytes());
        deliver(
            server,
            "/hooks/whatsapp",
            ("x-hub-signature-256", &format!("sha256={}", hex::encode(tag))),
            body.into(),
        )
        .await
    };
    let fix = batch(vec![("wamid.1".into(), "/fix tides 23")]);
    signed(&person.server, "another", &fix).await.error(403, "bad_signature");
    assert_eq!(person.session.items("/tasks").await, json!([]));
    let (one, other) = tokio::join!(
        signed(&person.server, "app-secret", &fix),
        signed(&person.server, "app-secret", &fix)
    );
    assert_eq!((one.status, other.status), (200, 200));
    person.outside.heard("whatsapp", "/pull/100", 1).await;
    person.server.crash_and_restart();
    signed(&person.server, "app-secret", &fix).await.ok();
    assert_eq!(column(&person.session.items("/tasks").await, "id").len(), 1);

    person.server.age(1).await;
    signed(
        &person.server,
        "app-secret",
        &batch((0..40).map(|n| (n.to_string(), "/help")).collect()),
    )
    .await
    .ok();
    assert_eq!(
        column(&person.session.items("/audit?kind=command").await, "subject")
            .iter()
            .filter(|one| *one == "/help")
            .count(),
        30
    );
}
