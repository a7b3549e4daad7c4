//! Making an account, and signing in with a passkey.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::support::*;

async fn joined() -> (Server, Authenticator, Client) {
    let server = Server::start(&[]);
    let mut key = Authenticator::new(server.anonymous());
    let reply = key.join(&server.link).await;
    let session = key.session(reply);
    (server, key, session)
}

#[tokio::test]
async fn the_first_account_needs_the_printed_link_which_works_once() {
    let server = Server::start(&[]);
    let mut key = Authenticator::new(server.anonymous());
    key.join("").await.error(403, "link_expired");
    key.join("a-guess").await.error(403, "link_expired");
    let reply = key.join(&server.link).await;
    assert_has(reply.header("set-cookie"), "HttpOnly; SameSite=Lax");
    assert_eq!(key.session(reply).get("/me").await.json()["admin"], true);
    Authenticator::new(server.anonymous()).join(&server.link).await.error(403, "link_expired");
}

#[tokio::test]
async fn a_replayed_assertion_is_refused() {
    let (server, key, _) = joined().await;
    let (client, mut assertion) = (server.anonymous(), key.assertion().await);
    client.post("/sign-in/verify", assertion.clone()).await.ok();
    client.post("/sign-in/verify", assertion.clone()).await.error(401, "ceremony_expired");
    assertion["ceremony"] = key.assertion().await["ceremony"].take();
    assert_has(
        client.post("/sign-in/verify", assertion).await.error(401, "passkey_refused"),
        "challenge",
    );
}

#[tokio::test]
async fn a_tampered_assertion_is_refused() {
    let (server, mut key, _) = joined().await;
    for (field, code) in [
        ("signature", "passkey_refused"),
        ("authenticatorData", "passkey_refused"),
        ("clientDataJSON", "passkey_refused"),
        ("userHandle", "unknown_passkey"),
    ] {
        let mut assertion = key.assertion().await;
        let field = &mut assertion["credential"]["response"][field];
        let mut bytes = URL_SAFE_NO_PAD.decode(field.as_str().unwrap()).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        *field = URL_SAFE_NO_PAD.encode(bytes).into();
        server.anonymous().post("/sign-in/verify", assertion).await.error(401, code);
    }
    key.sign_in().await.ok();
    for origin in ["http://localhost:1".into(), format!("http://preview.localhost:{}", server.port)]
    {
        key.origin = origin;
        assert_has(key.sign_in().await.error(401, "passkey_refused"), "origin");
    }
}

#[tokio::test]
async fn a_counter_may_stay_at_zero_but_may_not_go_back() {
    let (server, mut key, _) = joined().await;
    for counter in [0, 0, 0, 5] {
        key.counter = counter;
        key.sign_in().await.ok();
    }
    key.counter = 4;
    key.sign_in().await.error(401, "passkey_refused");
    assert_has(server.log(), "sign-in refused");
}

#[tokio::test]
async fn a_passkey_that_becomes_backed_up_still_works() {
    const ELIGIBLE_AND_BACKED_UP: u8 = 0x18;
    let (_server, mut key, _) = joined().await;
    key.flags |= ELIGIBLE_AND_BACKED_UP;
    assert_eq!(key.sign_in().await.json()["name"], "first");
}

#[tokio::test]
async fn a_locked_out_user_gets_back_in_with_a_new_link() {
    let server = Server::start(&[]);
    let unused = server.cli(&["user", "add", "second"]);
    let link = server.cli(&["user", "link", "second"]);
    assert!(link.starts_with(&server.origin()), "{link}");
    let mut key = Authenticator::new(server.anonymous());
    key.join(&unused).await.error(403, "link_expired");
    key.join(&link).await.ok();
    let user = key.sign_in().await.json();
    assert_eq!((&user["name"], &user["admin"]), (&json!("second"), &json!(false)));
    assert_has(server.cli_error(&["user", "add", "SECOND"]), "choir user link");
}

#[tokio::test]
async fn sessions_and_tokens_are_stored_hashed_and_can_be_revoked() {
    let (server, key, session) = joined().await;
    let other = key.session(key.sign_in().await);
    let issued =
        session.post("/tokens", json!({"name": "script", "scope": "control"})).await.json();
    let secret = issued["token"].as_str().unwrap();
    let token = server.anonymous().with("authorization", &format!("Bearer {secret}"));
    token.get("/me").await.ok();

    let stored = ["data/choir.db", "data/choir.db-wal"]
        .map(|file| std::fs::read(server.path(file)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&stored);
    let cookie = session.headers["cookie"].to_str().unwrap().split_once('=').unwrap().1;
    assert!(stored.contains("script") && !stored.contains(secret) && !stored.contains(cookie));

    session.delete(&format!("/credentials/{}", issued["id"].as_str().unwrap())).await.ok();
    token.get("/me").await.error(401, "unauthenticated");
    other.post("/sign-out", json!({})).await.ok();
    other.get("/me").await.error(401, "unauthenticated");
    session.get("/me").await.ok();
}

#[tokio::test]
async fn the_last_passkey_cannot_be_removed() {
    let (server, first, session) = joined().await;
    let route = format!("/passkeys/{}", column(&session.items("/passkeys").await, "id")[0]);
    session.delete(&route).await.error(409, "last_passkey");
    let mut second = Authenticator::new(server.anonymous());
    let answer = second.register(&session.post("/passkey-options", json!({})).await.json());
    session.post("/passkeys", answer).await.ok();
    session.delete(&route).await.ok();
    first.sign_in().await.error(401, "unknown_passkey");
    second.sign_in().await.ok();
}

#[tokio::test]
async fn a_cookie_writes_only_from_the_desktops_origin() {
    let (server, _, session) = joined().await;
    let workspace = session.workspace().await;
    let (terminal, _) = workspace.terminal().await;
    let elsewhere = workspace.with("origin", "http://preview.localhost");
    let error = elsewhere.write("a", "").await.error(403, "wrong_origin");
    assert_has(&error, "http://preview.localhost");
    assert_has(&error, &server.origin());
    assert_eq!(Socket::try_attach(&elsewhere, &terminal).await.err(), Some(403));
    let mut unnamed = workspace.clone();
    unnamed.client.headers.remove("origin");
    unnamed.write("a", "").await.error(403, "wrong_origin");
}

#[tokio::test]
async fn passkeys_work_behind_a_tls_proxy() {
    let server = Server::start(&[("CHOIR_PUBLIC_URL", "https://choir.example:443/".into())]);
    assert!(server.link.starts_with("https://choir.example/join#"));
    let mut key = Authenticator::new(server.anonymous().with("host", "choir.example"));
    key.origin = "https://choir.example".into();
    let reply = key.join(&server.link).await;
    assert!(
        reply.header("set-cookie").starts_with("__Host-")
            && reply.header("set-cookie").ends_with("Secure")
    );
    key.session(reply).workspace().await;
}
