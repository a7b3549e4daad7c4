//! Applying a declaration: when it takes effect, and what happens when it does not.

use crate::support::*;

#[tokio::test]
async fn a_declaration_takes_effect_only_when_a_person_applies_what_they_saw() {
    let write = call(
        "write",
        json!({"path": "choir.toml", "content": "[environment]\nsetup = 'echo $A > made'\nvariables = { A = 'one $HOME' }"}),
    );
    let (mut server, workspace, _model) =
        agent("openai", json!([write, {"text": "Please apply it."}])).await;
    assert_eq!(workspace.environment().await["status"], "none");
    assert_has(
        workspace.post("/environment", json!({})).await.error(400, "invalid_request"),
        "Nothing is declared",
    );
    workspace.run(json!({"prompt": "Declare it"})).await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    let seen = workspace.environment().await;
    assert_eq!(
        (&seen["status"], &workspace.get("/sandbox").await.json()["running"]),
        (&json!("pending"), &json!(false))
    );
    assert_eq!(workspace.sh("ls; echo $A").await, "choir.toml\n\n");

    workspace.sh("sed -i s/one/two/ choir.toml").await;
    workspace.post("/environment", json!({"digest": seen["digest"]})).await.error(409, "stale");
    let run = workspace.apply(&workspace.read("choir.toml").await).await;
    assert_eq!(
        (workspace.read("made").await, &workspace.environment().await["status"]),
        ("two $HOME\n".into(), &json!("ready"))
    );
    run.post("/undo").await.ok();
    assert!(!workspace.has("made").await);

    workspace.write("choir.toml", "[environment]\npackage = []").await.ok();
    assert_has(
        workspace.post("/environment", json!({})).await.error(422, "bad_manifest"),
        "line 2",
    );
    server.crash_and_restart();
    assert_eq!(workspace.sh("echo $A").await, "two $HOME\n");
}

#[tokio::test]
async fn a_build_that_is_cancelled_or_cut_short_leaves_the_old_environment() {
    let (mut server, workspace) = workspace().await;
    workspace.apply("environment.variables.A = 'old'").await;
    let slow = "[environment]\nvariables.A = 'new'\nsetup = 'echo begun; sleep 600'";
    let run = workspace.declare(slow).await;
    assert_eq!(run.wait_for("tool_output").await["text"], "begun\n");
    assert_eq!(workspace.environment().await["status"], "building");
    assert_eq!(run.post("/cancel").await.json()["status"], "cancelled");
    assert_eq!(
        (workspace.sh("echo $A").await, &workspace.environment().await["status"]),
        ("old\n".into(), &json!("pending"))
    );
    workspace.declare(slow).await.wait_for("tool_output").await;
    server.crash_and_restart();
    assert_eq!(
        (workspace.sh("echo $A").await, &workspace.environment().await["status"]),
        ("old\n".into(), &json!("failed"))
    );
}

#[tokio::test]
async fn cancel_ends_a_builder_and_removes_what_it_made() {
    // A registry that never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = silent.local_addr().unwrap().to_string();
    let server = Server::start(&[("CHOIR_PRIVATE_HOSTS", host.clone())]);
    let workspace = server.user("first").workspace().await;
    workspace.set_rules(json!({"allowed_hosts": [host]})).await;
    workspace.sh("true").await;
    let before = server.descendants().len();
    let run = workspace.declare(&format!("environment.image = '{host}/any'")).await;
    run.wait_for("host_contacted").await;
    let unfinished = || server.path("data/environments").read_dir().unwrap().count();
    assert!(unfinished() == 1 && server.descendants().len() > before);
    assert_eq!(run.post("/cancel").await.json()["status"], "cancelled");
    eventually("nothing is left", async || {
        (unfinished() == 0 && server.descendants().len() == before).then_some(())
    })
    .await;
}

#[tokio::test]
async fn another_tier_has_services_and_variables_and_refuses_a_root_with_the_reason() {
    let sprites = Sprites::start();
    let mut in_host_mode = Server::unprivileged(&[("CHOIR_ISOLATION", "host".into())]);
    in_host_mode.serve();
    for (server, reason) in
        [(Server::start(&sprites.settings()), "A sprite"), (in_host_mode, "Host mode")]
    {
        let workspace = server.user("first").workspace().await;
        workspace.apply("environment.variables.A = 'set'\nservices.a.command = 'echo $A > ~/seen; exec sleep 600'").await;
        assert_eq!(workspace.sh("cat ~/seen").await, "set\n");
        workspace.write("choir.toml", "environment.packages = ['jq']").await.ok();
        assert_has(
            workspace.post("/environment", json!({})).await.error(400, "invalid_request"),
            reason,
        );
        assert_has(&workspace.environment().await["problem"], reason);
    }
}

#[tokio::test]
async fn a_fix_task_gets_the_environment_and_its_set_up() {
    let person = Person::beside(Outside::start(), &[]).await;
    let project = person.project().await;
    project.apply("[environment]\nvariables.A = 'set'\nsetup = 'echo $A > ~/installed'").await;
    person
        .model
        .script(json!({"replies": [shell("cat ~/installed > fixed.txt"), {"text": "Done."}]}))
        .await;
    let task =
        person.session.post("/tasks", json!({"project": project.id, "text": "Fix it"})).await.id();
    let run = eventually("its run starts", async || {
        person.session.get(&format!("/tasks/{task}")).await.json()["runs"][0]
            .as_str()
            .map(String::from)
    });
    let run = Run { client: person.session.clone(), id: run.await };
    run.ends("succeeded").await;
    let commands = run.get("/receipt").await["commands"].take();
    assert_eq!(
        commands,
        json!([{"command": "echo $A > ~/installed", "exit_code": 0}, {"command": "cat ~/installed > fixed.txt", "exit_code": 0}])
    );
}

#[tokio::test]
async fn a_copy_a_snapshot_and_a_release_get_what_the_set_up_makes_in_the_home_folder() {
    let (_server, workspace) = workspace().await;
    let site = workspace.site("[environment]\nsetup = 'mkdir -p ~/tools; touch ~/tools/a'\n[verifiers.tool]\ncommand = 'test -e ~/tools/a'").await;
    workspace.apply(&workspace.read("choir.toml").await).await;
    workspace.run(json!({"command": "test -e ~/tools/a", "in_copy": true})).await;
    let snapshot = workspace.post("/snapshots", json!({})).await.id();
    let new = json!({"name": "Second", "snapshot_id": snapshot});
    let id = workspace.client.post("/workspaces", new).await.id();
    Workspace { client: workspace.client.clone(), id }.run(json!({"verify": true})).await;
    site.promote(false, "live").await;
}
