//! What a customised desktop's own origin can and cannot do.

use crate::support::*;

#[tokio::test]
async fn promoting_a_desktop_takes_a_passkey_and_only_a_person_can_open_it() {
    let (server, desktop, key) = customised(&[]).await;
    let session = &desktop.workspace.client;
    let by_token =
        Workspace { client: server.token("first", "control"), id: desktop.workspace.id.clone() }
            .frontend("desktop");
    by_token.promote(true, "waiting").await;
    let question = session.question().await;
    session.answer(&question, json!({"choice": "once"})).await.error(403, "passkey_required");
    session.choose("refuse").await;
    assert_eq!(desktop.newest_past(&["waiting"]).await["status"], "refused");
    assert_has(session.page("/").await.text(), "Launcher");

    assert_eq!(desktop.promote_with(&key).await["status"], "live");
    assert_has(session.page("/").await.text(), "Roll back");
    assert_has(session.page("/safe").await.text(), "Launcher");
    by_token.post("/links", json!({"role": "live"})).await.error(403, "insufficient_scope");
    by_token
        .workspace
        .client
        .put("/desktop/grants", json!({"granted": []}))
        .await
        .error(403, "insufficient_scope");
    assert_eq!(
        session.post("/desktop", json!({})).await.json()["workspace_id"],
        desktop.workspace.id
    );
}

#[tokio::test]
async fn it_sees_only_what_was_granted_and_dev_only_its_own() {
    let (_server, desktop, key) = customised(&[]).await;
    let (session, own) = (&desktop.workspace.client, desktop.workspace.id.as_str());
    let (granted, private) = (session.workspace().await, session.workspace().await);
    let (open, hidden) = (
        granted.run(json!({"command": "echo shared"})).await,
        private.run(json!({"command": "echo confidential"})).await,
    );
    desktop.promote_with(&key).await;
    let before = desktop.visit("live").await.client;
    session.put("/desktop/grants", json!({"granted": [granted.id]})).await.ok();
    before.get("/me").await.error(403, "desktop_replaced");

    let (live, dev) = (desktop.visit("live").await.client, desktop.visit("dev").await.client);
    assert_eq!(column(&live.items("/workspaces").await, "id"), [own, &granted.id]);
    assert_eq!(column(&dev.get("/session").await.json()["workspaces"], "id"), [own]);
    live.get(&format!("/runs/{}/receipt", open.id)).await.ok();
    live.get(&format!("/runs/{}/events", hidden.id)).await.error(404, "not_found");
    live.get(&private.route("/list")).await.error(404, "not_found");
    dev.get(&granted.route("/list")).await.error(404, "not_found");
    let heard = live.events("").await.to_string();
    assert_has(&heard, r#""text":"shared\n""#);
    for secret in ["confidential", &private.id, &hidden.id, "signed_in"] {
        assert!(!heard.contains(secret), "{secret}");
    }
    for elsewhere in ["same-site", "cross-site", "none"] {
        live.with("sec-fetch-site", elsewhere).get("/me").await.error(403, "wrong_origin");
    }
    assert_eq!(live.with("sec-fetch-dest", "document").page("/").await.status, 403);
}

#[tokio::test]
async fn all_that_it_holds_ends_with_its_release_or_its_session() {
    let (_server, desktop, key) = customised(&[]).await;
    desktop.promote_with(&key).await;
    let first = desktop.visit("live").await;
    desktop.promote_with(&key).await;
    let second = desktop.visit("live").await;
    assert_ne!(first.origin, second.origin);
    first.client.get("/me").await.error(403, "desktop_replaced");
    first.get("/desktop.js").await.ok();

    let inside = Workspace { client: second.client.clone(), id: desktop.workspace.id.clone() };
    inside.start_app("127.0.0.1", 3000).await;
    let preview = inside.preview(3000).await;
    assert_has(preview.get("/").await.ok().header("content-security-policy"), &second.origin);
    let stream =
        second.client.request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    desktop.post("/roll-back", json!({})).await.ok();
    stream.bytes().await.unwrap();
    eventually("its preview closes", async || (preview.get("/").await.status == 401).then_some(()))
        .await;

    let (again, session) = (desktop.visit("live").await.client, &desktop.workspace.client);
    assert_eq!(session.items("/tokens").await, json!([]));
    again.get("/me").await.ok();
    session.post("/sign-out", json!({})).await.ok();
    assert!([401, 403].contains(&again.get("/me").await.status));
}

#[tokio::test]
async fn an_empty_page_is_refused_with_no_browser_at_all() {
    let (_server, desktop, _) = customised(&[]).await;
    desktop.workspace.write("public/index.html", "").await.ok();
    assert_has(&desktop.promote(false, "refused").await["reason"], "The page is blank");
}

#[tokio::test]
async fn shared_host_names_cannot_hold_a_desktop() {
    let server = Server::start(&[("CHOIR_PREVIEW_HOSTS", "a.example.test".into())]);
    assert_has(
        server.user("first").post("/desktop", json!({})).await.error(409, "no_preview_hosts"),
        "preview_domain",
    );
}
