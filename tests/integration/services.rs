//! Declared services: they start with the sandbox, are kept running, and are waited for.

use crate::support::*;

const SLOW_SERVER: &str = r#"[services.web]
command = "echo starting; echo start >> $SERVICE_DATA/starts; sleep 1; exec python3 -m http.server 3000 -d $SERVICE_DATA"
port = 3000
[verifiers.up]
command = "curl -f localhost:3000/starts"
"#;

async fn state_of(workspace: &Workspace) -> (String, u64) {
    let service = workspace.environment().await["services"][0].take();
    (service["state"].as_str().unwrap().into(), service["restarts"].as_u64().unwrap())
}

#[tokio::test]
async fn a_service_is_waited_for_and_restarted_and_outlives_a_cancel() {
    let (_server, workspace) = workspace().await;
    workspace.apply(SLOW_SERVER).await;
    assert_eq!(state_of(&workspace).await, ("ready".into(), 0));
    let run = workspace.start(json!({"command": "echo begun; sleep 600"})).await;
    run.wait_for("tool_output").await;
    run.post("/cancel").await.ok();
    assert_eq!(workspace.sh("curl -fs sandbox:3000/starts").await, "start\n");

    workspace
        .run(json!({"command": "pkill -9 -f 'http[.]server'; sleep 0.3; touch changed"}))
        .await;
    assert_eq!(state_of(&workspace).await, ("ready".into(), 1));
    workspace.post("/services/web/restart", json!({})).await.ok();
    assert_has(&workspace.get("/services/web/log").await.json()["text"], "exited with status 137");
    workspace.sh("true").await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_eq!(state_of(&workspace).await.0, "stopped");
    workspace.run(json!({"command": "[ $(curl -fs localhost:3000/starts | wc -l) = 4 ]"})).await;
    assert_eq!(column(&workspace.items("/list").await, "name"), ["changed", "choir.toml"]);
}

#[tokio::test]
async fn a_service_does_not_keep_an_idle_sandbox_alive_and_gets_to_save_its_data() {
    let server = Server::start(&[("CHOIR_SANDBOX_IDLE_SECONDS", "1".into())]);
    let workspace = server.user("first").workspace().await;
    workspace
        .apply(r#"services.a.command = "trap 'echo saved > ~/data; exit' TERM; sleep 600 & wait""#)
        .await;
    eventually("it goes idle", async || {
        (workspace.get("/sandbox").await.json()["running"] == false).then_some(())
    })
    .await;
    assert_eq!(workspace.sh("cat ~/data").await, "saved\n");
}

#[tokio::test]
async fn a_service_that_cannot_start_fails_the_build_with_its_log_but_stops_no_later_run() {
    let (_server, workspace) = workspace().await;
    let needs_setup = "services.a.command = 'cat needed && exec sleep 600'\n";
    let error = workspace.declare(needs_setup).await.ends("failed").await;
    assert_has(&error, "The service `a` exited with status 1");
    assert_has(&error, "needed: No such file");
    assert_eq!(workspace.environment().await["services"], json!([]));
    let silent = "services.a = { command = 'sleep 600', port = 3000, start_seconds = 1 }";
    assert_has(workspace.declare(silent).await.ends("failed").await, "was not ready in time");

    workspace.apply(&format!("{needs_setup}environment.setup = 'touch needed'")).await;
    workspace.sh("rm needed").await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_has(
        workspace.run(json!({"command": "touch needed"})).await.events("run_notice").await,
        "The service `a` exited",
    );
    eventually("it recovers", async || (state_of(&workspace).await.0 == "ready").then_some(()))
        .await;
}

#[tokio::test]
async fn a_service_that_puts_itself_in_the_background_is_started_once() {
    let (_server, workspace) = workspace().await;
    workspace.apply("services.a.command = 'setsid sleep 601 &'").await;
    assert_eq!(workspace.sh("sleep 1; pgrep -cf '^sleep 601'").await, "1\n");
    assert_eq!(state_of(&workspace).await, ("ready".into(), 0));
}

#[tokio::test]
async fn nobody_waits_for_a_service_that_keeps_dying_soon_after_it_is_ready() {
    let (_server, workspace) = workspace().await;
    workspace.apply("services.a.command = 'sleep 0.5; exit 1'").await;
    // Its pause is then over three seconds.
    eventually("it pauses", async || {
        (state_of(&workspace).await == ("restarting".into(), 6)).then_some(())
    })
    .await;
    workspace.sh("true").await;
    assert_eq!(state_of(&workspace).await, ("restarting".into(), 6));
}
