//! What is particular to sprites.dev, against its stand-in.

use crate::support::*;

async fn start() -> (Sprites, Server, Workspace) {
    let sprites = Sprites::start();
    let server = Server::start(&sprites.settings());
    let workspace = server.user("first").workspace().await;
    (sprites, server, workspace)
}

#[tokio::test]
async fn a_sprite_is_closed_kept_awake_woken_checkpointed_and_destroyed() {
    let (sprites, server, workspace) = start().await;
    sprites.control(json!({"rateLimits": 2})).await;
    workspace.sh("echo one > a; echo one > ~/cache; test ! -e /.sprite").await;
    let sprite = eventually("it is held awake", async || {
        Some(sprites.control(json!({})).await[0].take()).filter(|one| one["tasks"] == 1)
    })
    .await;
    assert_eq!(
        (&sprite["rules"], &sprite["url_settings"]["auth"]),
        (&json!([{"domain": "*", "action": "deny"}]), &json!("sprite"))
    );

    sprites.control(json!({"sleep": true})).await;
    eventually("it is woken", async || {
        (workspace.get("/files/a").await.body == b"one\n").then_some(())
    })
    .await;
    assert_eq!(
        sprites.control(json!({"checkpointErrors": 1})).await[0]["uploads"],
        sprite["uploads"]
    );

    let save = async || workspace.post("/disk-checkpoints", json!({"label": "Set up"})).await;
    assert_has(&save().await.error(502, "service_failed")["message"], "storage is unavailable");
    let saved = save().await.id();
    workspace.sh("echo two > a; echo two > ~/cache").await;
    let restore = async |id: &str| {
        workspace.post(&format!("/disk-checkpoints/{id}/restore"), json!({})).await
    };
    restore("v9").await.error(404, "not_found");
    let replaced = restore(&saved).await.id();
    assert_eq!(workspace.sh("cat a ~/cache").await, "one\none\n");
    assert_eq!(column(&workspace.items("/disk-checkpoints").await, "id"), [replaced, saved]);

    let local =
        workspace.client.put(&workspace.route("/tier"), json!({"tier": "bubblewrap"})).await;
    assert_has(&local.error(400, "invalid_request")["message"], "Save a snapshot");
    let snapshot = workspace.post("/snapshots", json!({})).await.id();
    assert_eq!(
        workspace
            .client
            .workspace_from(json!({"snapshot_id": snapshot, "tier": "bubblewrap"}))
            .await
            .read("a")
            .await,
        "one\n"
    );
    workspace.delete("").await.ok();
    assert_eq!(sprites.control(json!({})).await, json!([]));
    assert!(!server.log().contains(&server.setting("CHOIR_SPRITES_TOKEN").unwrap()));
}

#[tokio::test]
async fn nothing_runs_until_the_network_is_closed_and_each_refusal_names_its_cure() {
    let (sprites, mut server, workspace) = start().await;
    let refusal =
        async || workspace.get("/list?path=").await.error(502, "service_failed")["message"].take();
    sprites.control(json!({"most": 0})).await;
    assert_has(refusal().await, "raise the plan's limit");
    sprites.control(json!({"most": 1, "dropsPolicy": true})).await;
    assert_has(refusal().await, "did not close the sprite's network");
    assert_eq!(sprites.control(json!({})).await[0]["status"], "cold");

    server.settings.push(("CHOIR_SPRITES_TOKEN".into(), "wrong".into()));
    server.crash_and_restart();
    assert_has(refusal().await, "Check `sprites_token`");
    assert_has(&workspace.client.get("/isolation").await.json()["problem"], "401");
    workspace.delete("").await.ok();
    assert_eq!(sprites.control(json!({})).await.as_array().unwrap().len(), 1);
    server.settings.pop();
    server.crash_and_restart();
    eventually("the sprite is destroyed", async || {
        (sprites.control(json!({})).await == json!([])).then_some(())
    })
    .await;

    sprites.control(json!({"dropsPolicy": false})).await;
    let lost = workspace.client.workspace().await;
    lost.write("a", "kept").await.ok();
    lost.post("/sandbox/stop", json!({})).await.ok();
    let owner = Client::new(sprites.url.clone()).with(
        "authorization",
        &format!("Bearer {}", server.setting("CHOIR_SPRITES_TOKEN").unwrap()),
    );
    Reply::of(owner.request(Method::DELETE, &format!("/v1/sprites/choir-{}", lost.id))).await.ok();
    assert_has(
        &lost.get("/files/a").await.error(502, "service_failed")["message"],
        "fork the newest checkpoint",
    );
    let newest = column(&lost.items("/checkpoints").await, "id").remove(0);
    let id = lost.post(&format!("/checkpoints/{newest}/fork"), json!({"name": "Saved"})).await.id();
    assert_eq!(Workspace { id, ..lost }.read("a").await, "kept");
}
