//! Getting back in with two proofs.

use crate::support::*;

const DAY: i64 = 24 * 60;

pub async fn prove(browser: &Client, code: &str) -> Reply {
    browser.post("/recovery/approve", json!({"code": code})).await
}

async fn complete(server: &Server, browser: &Client) -> (Authenticator, Client) {
    let mut key = Authenticator::new(server.anonymous());
    let answer = key.register(&browser.post("/recovery/options", json!({})).await.json());
    let session = key.session(browser.post("/recovery/complete", answer).await);
    (key, session)
}

#[tokio::test]
async fn two_channels_recover_an_account_and_end_every_old_way_in() {
    let person = Person::start(&[]).await;
    let Person { server, outside, session, .. } = &person;
    person.bind("email", "first@example.com").await;
    let chat = person.bind("telegram", "").await;
    let (token, workspace) = (server.token("first", "control"), session.workspace().await);
    session.put(&format!("{chat}/grant"), json!({"workspaces": [workspace.id]})).await.ok();
    workspace.post("/drive-passwords", json!({"name": "Laptop"})).await.ok();
    person.codes().await;
    server.age(DAY).await;
    person.touch().await;
    person.bind("whatsapp", "+44 7700 900123").await;
    let link = session.post("/device-links", json!({})).await.json()["url"].take();

    let (browser, stranger) =
        (server.recover(" FIRST@example.com").await, server.recover("first").await);
    let mail = outside.heard("email", "asked to recover", 1).await;
    let codes = [code_in(&mail), code_in(&outside.heard("telegram", "asked to recover", 1).await)];
    assert_has(outside.heard("whatsapp", "asked to recover", 1).await, "too new to get a code");
    assert_eq!(outside.sent("whatsapp").await.last().unwrap()["template"], "notice");
    assert_has(&mail, &format!("/recover#{}", codes[0]));
    server.anonymous().page("/recover").await.ok();
    prove(&stranger, &codes[0]).await.error(403, "wrong_code");
    prove(&server.anonymous(), &codes[0]).await.error(403, "no_recovery");
    assert_eq!(
        prove(&browser, &format!(" {} ", codes[0].to_lowercase())).await.json()["remaining"],
        1
    );
    prove(&browser, &codes[0]).await.error(403, "wrong_code");
    browser.post("/recovery/options", json!({})).await.error(403, "unproved");
    prove(&browser, &codes[1]).await.ok();
    session.get("/me").await.ok();

    let (key, recovered) = complete(server, &browser).await;
    for old in [session, &token] {
        old.get("/me").await.error(401, "unauthenticated");
    }
    person.key.sign_in().await.error(401, "unknown_passkey");
    Authenticator::new(server.anonymous())
        .join(link.as_str().unwrap())
        .await
        .error(403, "link_expired");
    for used in [&browser, &stranger] {
        used.post("/recovery/options", json!({})).await.error(403, "no_recovery");
    }
    key.sign_in().await.ok();
    assert_eq!(recovered.items(&workspace.route("/drive-passwords")).await, json!([]));
    let channels = recovered.get("/recovery-means").await.json()["channels"].take();
    assert_eq!(
        (column(&channels, "address"), &channels[1]["workspaces"]),
        (vec!["f•••@example.com".into(), "•••001".into()], &json!([]))
    );
    outside.heard("whatsapp", "was recovered", 1).await;
    assert_eq!(recovered.get("/recovery-means").await.json()["codes_left"], 0);
    let outcomes = column(&recovered.items("/audit?kind=sign_in").await, "outcome").join(", ");
    [
        "Recovered",
        "Proof given",
        "Proof refused",
        "Recovery asked",
        "Channel bound",
        "Chat granted",
    ]
    .iter()
    .for_each(|one| assert_has(&outcomes, one));
    let stored = ["data/choir.db", "data/choir.db-wal", "log"]
        .map(|file| std::fs::read(server.path(file)).unwrap())
        .concat();
    assert!(codes.iter().all(|code| !String::from_utf8_lossy(&stored).contains(code)));
}

#[tokio::test]
async fn a_recovery_code_is_one_proof_once_and_with_no_channel_an_admin_is_the_other() {
    let server = Server::start(&[]);
    let ((admin, _), mut key) =
        (server.admin("admin").await, Authenticator::new(server.anonymous()));
    let reply = key.join(&server.cli(&["user", "add", "second"])).await;
    let user = key.session(reply);
    let codes = user.post("/recovery-codes", json!({})).await.json()["codes"].take();
    let (code, route) = (
        |at: usize| codes[at].as_str().unwrap(),
        format!("/users/{}/confirm", user.get("/me").await.id()),
    );
    let browser = server.recover("second").await;
    admin.post(&route, json!({"code": ""})).await.error(403, "wrong_code");
    let reference = prove(&browser, code(0)).await.json()["reference"].take();
    prove(&browser, code(1)).await.error(403, "wrong_code");
    prove(&server.recover("second").await, code(0)).await.error(403, "wrong_code");
    prove(&server.recover("admin").await, code(1)).await.error(403, "wrong_code");
    assert_eq!(user.get("/recovery-means").await.json()["codes_left"], 9);

    assert_eq!(admin.items("/users").await[1]["awaits_confirmation"], true);
    user.post(&route, json!({"code": reference})).await.error(403, "not_admin");
    admin.post(&route, json!({"code": "ABCDEF"})).await.error(403, "wrong_code");
    browser.post("/recovery/options", json!({})).await.error(403, "unproved");
    admin.post(&route, json!({"code": reference})).await.ok();
    let recovered = complete(&server, &browser).await.1;
    let fresh = recovered.post("/recovery-codes", json!({})).await.json()["codes"].take();
    server.age(5 * 365 * DAY).await;
    prove(&server.recover("second").await, fresh[0].as_str().unwrap())
        .await
        .error(403, "wrong_code");
}

#[tokio::test]
async fn a_request_ends_by_cancel_by_expiry_or_with_a_channel_even_once_proved() {
    let person = Person::start(&[]).await;
    let Person { server, outside, session, .. } = &person;
    let (channel, codes) =
        (person.bind("whatsapp", "+52 55 5550 0100").await, person.codes().await);
    server.age(DAY).await;
    for (round, ending) in ["cancel", "expiry", "removal"].into_iter().enumerate() {
        let browser = server.recover("first").await;
        assert_eq!(prove(&browser, &codes[round]).await.json()["reference"], json!(null));
        prove(&browser, &code_in(&outside.heard("whatsapp", "is your code", round + 2).await))
            .await
            .ok();
        let answer = Authenticator::new(server.anonymous())
            .register(&browser.post("/recovery/options", json!({})).await.json());
        person.touch().await;
        match ending {
            "cancel" => {
                _ = session
                    .delete(&format!(
                        "/recoveries/{}",
                        column(&session.items("/recoveries").await, "id")[0]
                    ))
                    .await
                    .ok()
            }
            "expiry" => server.age(15).await,
            _ => _ = session.delete(&channel).await.ok(),
        }
        browser.post("/recovery/complete", answer).await.error(403, "no_recovery");
    }
    person.key.sign_in().await.ok();
}

#[tokio::test]
async fn known_and_unknown_names_get_the_same_answers() {
    let person = Person::start(&[]).await;
    person.bind("email", "first@example.com").await;
    person.server.age(DAY).await;
    let answers = async |name: &str| {
        let (browser, mut seen) = (person.server.recover(name).await, Vec::new());
        seen.push(browser.get("/recovery/progress").await);
        seen.push(browser.post("/recovery/options", json!({})).await);
        for _ in 0..6 {
            seen.push(prove(&browser, "WRONG123").await);
        }
        for _ in 0..3 {
            seen.push(browser.post("/recovery/start", json!({"identifier": name})).await);
        }
        seen.iter()
            .map(|reply| {
                (
                    reply.status,
                    reply.text(),
                    reply.headers.get("set-cookie").map(|cookie| cookie.len()),
                )
            })
            .collect::<Vec<_>>()
    };
    let known = answers("first").await;
    assert_eq!(
        known.iter().map(|one| one.0).collect::<Vec<_>>(),
        [200, 403, 403, 403, 403, 403, 403, 429, 202, 202, 429]
    );
    for name in ["nobody", "nobody@example.com", "'\0; --"] {
        assert_eq!(answers(name).await, known, "{name}");
    }
}

#[tokio::test]
async fn a_channel_is_bound_by_a_fresh_code_once_and_to_one_account() {
    let person = Person::start(&[]).await;
    let Person { server, outside, session, .. } = &person;
    for (kind, address) in [
        ("email", "a@example.com\r\nBcc: b@example.com"),
        ("email", "a@example.com, b@example.com"),
        ("whatsapp", "07700 900123"),
    ] {
        session
            .post("/channels", json!({"kind": kind, "address": address}))
            .await
            .error(400, "invalid_request");
    }
    let bind = async |who: &Client, nth| {
        let id =
            who.post("/channels", json!({"kind": "email", "address": "a@example.com"})).await.id();
        (
            format!("/channels/{id}/verify"),
            json!({"code": code_in(&outside.heard("email", "Your code", nth).await)}),
        )
    };
    let (link, (route, code)) = (
        session.post("/channels", json!({"kind": "telegram"})).await.json(),
        bind(session, 1).await,
    );
    server.age(15).await;
    session.post(&route, code.clone()).await.error(404, "not_found");
    outside
        .telegram(
            7,
            &format!("/start {}", link["link"]["url"].as_str().unwrap().split_once('=').unwrap().1),
        )
        .await;
    outside.heard("telegram", "used or has expired", 1).await;

    person.touch().await;
    let (route, fresh) = bind(session, 2).await;
    session.post(&route, code).await.error(403, "wrong_code");
    session.post(&route, fresh.clone()).await.ok();
    session.post(&route, fresh).await.error(403, "wrong_code");
    let other = server.admin("second").await.0;
    let (route, code) = bind(&other, 3).await;
    assert_has(other.post(&route, code).await.error(400, "invalid_request"), "another account");
}

#[tokio::test]
async fn with_no_proof_at_all_an_admin_helps_after_a_wait_in_which_the_owner_can_cancel() {
    let server = Server::start(&[]);
    let (admin, owner) = (server.admin("admin").await.0, server.admin("second").await.0);
    let route = format!("/users/{}/confirm", owner.get("/me").await.id());
    for is_cancelled in [true, false] {
        let browser = server.recover("second").await;
        let reference =
            browser.post("/recovery/ask-admin", json!({})).await.json()["reference"].take();
        admin.post(&route, json!({"code": reference})).await.ok();
        browser.post("/recovery/options", json!({})).await.error(403, "unproved");
        let shown = owner.items("/recoveries").await[0].take();
        assert!(shown["ready_at"].is_i64(), "{shown}");
        if is_cancelled {
            owner.delete(&format!("/recoveries/{}", shown["id"].as_str().unwrap())).await.ok();
            browser.post("/recovery/options", json!({})).await.error(403, "no_recovery");
        } else {
            let waited = "UPDATE recoveries SET body = replace(body, $1, '1')";
            let mut database = server.database().await;
            sqlx::query(waited)
                .bind(shown["ready_at"].to_string())
                .execute(&mut database)
                .await
                .unwrap();
            assert_eq!(
                complete(&server, &browser).await.1.get("/me").await.json()["name"],
                "second"
            );
        }
    }
}
