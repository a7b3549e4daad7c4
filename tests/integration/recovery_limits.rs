//! Each rate limit and lock-out of signing in and recovering.

use crate::recovery::prove;
use crate::support::*;

/// How many go through before the first 429.
async fn allowed(mut ask: impl AsyncFnMut(usize) -> Reply) -> usize {
    for count in 0..200 {
        let reply = ask(count).await;
        if reply.status == 429 {
            assert!(reply.header("retry-after").parse::<u32>().unwrap() > 0);
            return count;
        }
    }
    panic!("there is no limit");
}

fn from(client: &Client, address: &str) -> Client {
    client.with("x-forwarded-for", address)
}

#[tokio::test]
async fn limits_outlive_a_restart_and_believe_only_a_configured_proxy() {
    let mut server = Server::start(&[]);
    let start = async |client: Client, name: String| {
        client.post("/recovery/start", json!({"identifier": name})).await
    };
    assert_eq!(
        allowed(async |n| start(
            from(&server.anonymous(), &format!("192.0.2.{n}")),
            format!("user {n}")
        )
        .await)
        .await,
        20
    );
    server.settings.push(("CHOIR_TRUSTED_PROXIES".into(), "127.0.0.1, 10.0.0.0/8".into()));
    server.crash_and_restart();
    let client = server.anonymous();
    start(client.clone(), "late".into()).await.error(429, "rate_limited");
    assert_eq!(
        allowed(async |n| start(from(&client, &format!("192.0.2.{n}")), "One".into()).await).await,
        3
    );
    let spoofed = |n| from(&client, &format!("192.0.2.{n}, 2001:db8::{n}, 10.1.1.1"));
    assert_eq!(allowed(async |n| start(spoofed(n), format!("other {n}")).await).await, 20);
    server.age(60).await;
    start(client, "one".into()).await.ok();
}

#[tokio::test]
async fn five_wrong_codes_lock_a_request_and_no_other() {
    let person = Person::start(&[]).await;
    let (server, codes) = (&person.server, person.codes().await);
    let (owner, stranger) = (server.recover("first").await, server.recover("first").await);
    assert_eq!(allowed(async |_| prove(&stranger, "WRONG").await).await, 5);
    prove(&stranger, &codes[0]).await.error(429, "rate_limited");
    // A right one starts the count again. Its wait for an admin also outlasts the lock.
    assert_eq!(
        allowed(async |n| prove(&owner, if n == 1 { &codes[0] } else { "WRONG" }).await).await,
        7
    );
    server.age(15).await;
    assert_eq!(allowed(async |_| prove(&owner, "WRONG").await).await, 2, "ten an hour");

    server.age(60).await;
    let mut browser = owner;
    let guesses = allowed(async |n| {
        if n % 4 == 0 {
            browser = server.recover(&format!("user {n}")).await;
        }
        prove(&browser, "WRONG").await
    });
    assert_eq!(guesses.await, 50);
}

#[tokio::test]
async fn failed_assertions_lock_an_address_but_never_a_working_passkey() {
    let Person { server, key, session, .. } = Person::start(&[]).await;
    let forged = async |_| {
        let mut assertion = key.assertion().await;
        assertion["credential"]["response"]["signature"] = json!("AAAA");
        server.anonymous().post("/sign-in/verify", assertion).await
    };
    assert_eq!(allowed(&forged).await, 10);
    key.sign_in().await.ok();
    assert_eq!(
        column(&session.items("/audit").await, "outcome")
            .iter()
            .filter(|one| *one == "Refused")
            .count(),
        10
    );
    server.age(29).await;
    assert_eq!(allowed(&forged).await, 0);
    server.age(1).await;
    for _ in 0..100 {
        server.anonymous().post("/sign-in/options", json!({})).await.ok();
    }
    assert_eq!(forged(0).await.status, 401);
}

#[tokio::test]
async fn what_a_session_or_a_proved_request_can_ask_for_is_limited_too() {
    let person = Person::start(&[]).await;
    let Person { server, outside, session, .. } = &person;
    let route = person.bind("email", "first@example.com").await + "/verify";
    let code = person.codes().await.remove(0);
    let again = session.post("/recovery-codes", json!({})).await;
    assert_has(again.error(429, "rate_limited"), "Try again in 24 hours");
    for (route, body, left) in [
        ("/recovery-codes", json!({}), 0),
        ("/channels", json!({"kind": "telegram"}), 2),
        (&route, json!({"code": "WRONG"}), 9),
        ("/passkey-options", json!({}), 5),
        ("/touch/options", json!({}), 10),
    ] {
        assert_eq!(
            allowed(async |_| session.post(route, body.clone()).await).await,
            left,
            "{route}"
        );
    }
    server.age(24 * 60 - 1).await;
    server.recover("first").await;
    outside.heard("email", "too new", 1).await;
    server.age(1).await;
    let browser = server.recover("first").await;
    for code in [code, code_in(&outside.heard("email", "asked to recover", 2).await)] {
        prove(&browser, &code).await.ok();
    }
    for route in ["/recovery/options", "/recovery/complete"] {
        let answer = json!({"ceremony": "", "credential": {}});
        assert_eq!(
            allowed(async |_| browser.post(route, answer.clone()).await).await,
            5,
            "{route}"
        );
    }
}
