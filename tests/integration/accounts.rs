//! Fresh touches, more devices, and what an admin decides.

use crate::support::*;

#[tokio::test]
async fn changing_a_way_in_takes_a_fresh_touch_of_the_accounts_own_passkey() {
    let person = Person::start(&[]).await;
    let Person { server, session, key, .. } = &person;
    let (elsewhere, (_, others_key)) =
        (key.session(key.sign_in().await), server.admin("second").await);
    let drive = format!("POST {}", session.workspace().await.route("/drive-passwords"));
    server.age(5).await;
    for call in [
        "POST /passkey-options",
        "DELETE /passkeys/a",
        "POST /device-links",
        "POST /tokens",
        "POST /recovery-codes",
        "POST /channels",
        "DELETE /channels/a",
        "PUT /channels/a/grant",
        "POST /invitations",
        "PUT /users/a",
        "POST /users/a/confirm",
        &drive,
    ] {
        let (method, route) = call.split_once(' ').unwrap();
        session.send(method.parse().unwrap(), route, "{}").await.error(403, "touch_required");
    }
    let challenge = async |who: &Client| who.post("/touch/options", json!({})).await.json();
    session
        .post("/touch", others_key.sign(&challenge(session).await))
        .await
        .error(401, "passkey_refused");
    session
        .post("/touch", key.sign(&challenge(&elsewhere).await))
        .await
        .error(401, "ceremony_expired");
    person.touch().await;
    elsewhere.post("/device-links", json!({})).await.error(403, "touch_required");

    let link = async || {
        session.post("/device-links", json!({})).await.json()["url"].as_str().unwrap().to_owned()
    };
    let (mut phone, late) = (Authenticator::new(server.anonymous()), link().await);
    server.age(10).await;
    phone.join(&late).await.error(403, "link_expired");
    person.touch().await;
    phone.join(&link().await).await.ok();
    let route = format!("/passkeys/{}", column(&session.items("/passkeys").await, "id")[1]);
    session.put(&route, json!({"name": "Phone"})).await.ok();
    assert_eq!(column(&session.items("/passkeys").await, "name")[1], "Phone");
}

#[tokio::test]
async fn an_admin_invites_limits_and_disables_but_cannot_enter_an_account() {
    let server = Server::start(&[]);
    let ((admin, _), mut key) =
        (server.admin("admin").await, Authenticator::new(server.anonymous()));
    let invite = async || admin.post("/invitations", json!({"name": "second"})).await;
    invite().await.ok();
    admin.post("/invitations", json!({"name": "second", "admin": true})).await.error(409, "exists");
    let reply = key.join(invite().await.json()["url"].as_str().unwrap()).await;
    let (user, token) = (key.session(reply), server.token("second", "control"));
    invite().await.error(409, "exists");
    let [route, own] =
        [user.get("/me").await.id(), admin.get("/me").await.id()].map(|id| format!("/users/{id}"));
    user.get("/users").await.error(403, "not_admin");
    user.put(&route, json!({})).await.error(403, "not_admin");
    user.post("/invitations", json!({"name": "third"})).await.error(403, "not_admin");
    admin.put(&own, json!({"disabled": true})).await.error(400, "invalid_request");

    admin.put(&route, json!({"quotas": {"workspaces": 2, "sandboxes": 1}})).await.ok();
    let (first, second) = (token.workspace().await, token.workspace().await);
    token.post("/workspaces", json!({"name": "Third"})).await.error(409, "limit_reached");
    let run = first.start(json!({"command": "touch begun; sleep 600"})).await;
    first.wait_for_file("begun").await;
    second.post("/exec", json!({"command": "true"})).await.error(409, "limit_reached");

    admin.put(&route, json!({"disabled": true})).await.ok();
    for client in [&user, &token] {
        client.get("/me").await.error(401, "unauthenticated");
    }
    key.sign_in().await.error(403, "disabled");
    assert_eq!(
        admin.put(&route, json!({"disabled": false})).await.json()["quotas"]["workspaces"],
        2
    );
    token.get("/me").await.error(401, "unauthenticated");
    let client = key.session(key.sign_in().await);
    Run { client: client.clone(), ..run }.ends("cancelled").await;
    assert!(Workspace { client, ..first }.has("begun").await);
}

#[tokio::test]
async fn a_quota_of_agents_queues_the_next() {
    let person = Person::start(&[]).await;
    let route = format!("/users/{}", person.session.get("/me").await.id());
    person.session.put(&route, json!({"quotas": {"agents": 1}})).await.ok();
    person
        .model
        .script(json!({"replies": [{"text": "One.", "hold": true}, {"text": "Two."}]}))
        .await;
    let (one, other) = (person.session.workspace().await, person.session.workspace().await);
    one.start(json!({"prompt": "Go"})).await.wait_for("model_text").await;
    let second = other.start(json!({"prompt": "Go"})).await;
    other.sh("true").await;
    assert_eq!(second.get("").await["status"], "queued");
    person.model.release().await;
    second.ends("succeeded").await;
}

#[tokio::test]
async fn what_a_revoked_session_had_begun_is_never_finished() {
    let person = Person::start(&[]).await;
    person.bind("email", "first@example.com").await;
    let thief = person.key.session(person.key.sign_in().await);
    let link = thief.post("/device-links", json!({})).await.json()["url"].take();
    let (mut feed, body) = futures::channel::mpsc::channel::<std::io::Result<&'static str>>(1);
    let held = Reply::of(
        thief.request(Method::POST, "/api/v1/tokens").body(reqwest::Body::wrap_stream(body)),
    );
    let revoke = async {
        feed.try_send(Ok(" ")).unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let newest = column(&person.session.items("/sessions").await, "id").remove(0);
        person.session.delete(&format!("/credentials/{newest}")).await.ok();
        feed.try_send(Ok(r#"{"name": "Kept", "scope": "control"}"#)).unwrap();
        feed.close_channel();
    };
    tokio::join!(held, revoke).0.error(401, "unauthenticated");
    let mut phone = Authenticator::new(person.server.anonymous());
    phone.join(link.as_str().unwrap()).await.error(403, "link_expired");
    phone.join(&person.server.cli(&["user", "link", "first"])).await.ok();
    person.outside.heard("email", "A passkey was made", 1).await;
}

#[tokio::test]
async fn removing_a_passkey_signs_its_device_out() {
    let server = Server::start(&[]);
    let (session, _key) = server.admin("first").await;
    let (link, mut phone) = (
        session.post("/device-links", json!({})).await.json(),
        Authenticator::new(server.anonymous()),
    );
    let joined = phone.join(link["url"].as_str().unwrap()).await;
    let on_phone = [phone.session(joined), phone.session(phone.sign_in().await)];
    let stream = on_phone[0].request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    on_phone[1].get("/me").await.ok();
    let passkeys = column(&session.items("/passkeys").await, "id");
    session.delete(&format!("/passkeys/{}", passkeys[1])).await.ok();
    stream.bytes().await.unwrap();
    for device in on_phone {
        device.get("/me").await.error(401, "unauthenticated");
    }
    session.get("/me").await.ok();
}
