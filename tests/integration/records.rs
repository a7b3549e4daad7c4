//! What the database keeps, folds, trims and erases.

use rustix::process::Signal;

use crate::support::*;

async fn count(server: &Server, sql: String) -> i64 {
    sqlx::query_scalar(sqlx::AssertSqlSafe(sql))
        .fetch_one(&mut server.database().await)
        .await
        .unwrap()
}

fn is_on_disk(server: &Server, word: &str) -> bool {
    let mut grep = std::process::Command::new("grep");
    grep.args(["-rqi", word]).arg(server.path("data")).status().unwrap().success()
}

#[tokio::test]
async fn destroy_erases_prompts_and_output_and_keeps_the_audit_entries() {
    let replies = |word: &str| {
        [shell("cat notes"), json!({"thinking": word, "text": format!("{word} it is.")})]
    };
    let script = [replies("Walrus"), replies("Walrus"), replies("Heron")].concat();
    let (mut server, doomed, _model) = agent("anthropic", json!(script)).await;
    let (client, other) = (&doomed.client, doomed.client.workspace().await);
    doomed.write("notes", "Walrus").await.ok();
    let run = doomed.run(json!({"prompt": "Of the Walrus"})).await;
    doomed.run(json!({"prompt": "Walrus again", "in_copy": true})).await;
    doomed.post("/work-items", json!({"description": "Feed the Walrus"})).await.ok();
    doomed.post("/checkpoints", json!({"label": "Before the Walrus"})).await.ok();
    let kept = other.run(json!({"prompt": "Of the Heron"})).await;
    let audit = format!("/audit?workspace={}", doomed.id);
    let before = column(&client.items(&audit).await, "outcome");
    assert!(is_on_disk(&server, "walrus"));

    doomed.delete("").await.ok();
    client.get(&format!("/runs/{}", run.id)).await.error(404, "not_found");
    assert!(!client.events("").await.to_string().contains("Walrus"));
    assert!(column(&client.items(&audit).await, "outcome").ends_with(&before));
    assert_has(client.items(&audit).await, "cat notes");
    assert_has(kept.events("model_text").await, "Heron");
    server.stop(Signal::KILL);
    assert!(is_on_disk(&server, "heron") && !is_on_disk(&server, "walrus"));
}

#[tokio::test]
async fn output_is_folded_when_its_run_ends_and_every_cursor_still_holds() {
    let (server, workspace) = workspace().await;
    let line =
        "for n in $(seq 40); do echo é$n; sleep 0.06; done; until [ -e go ]; do sleep 0.05; done";
    let run = workspace.start(json!({"command": line})).await;
    let rows = async || {
        count(&server, "SELECT COUNT(*) FROM events WHERE body LIKE '%\"tool_output\"%'".into())
            .await
    };
    // Any other event of the run's, such as a write, would divide the output in two.
    eventually("the last line is stored", async || {
        run.events("tool_output").await.to_string().contains("é40").then_some(())
    })
    .await;
    let live = workspace.client.events("").await.as_array().unwrap().clone();
    assert!(rows().await > 10);
    workspace.write("go", "").await.ok();
    run.ends("succeeded").await;
    assert_eq!(rows().await, 1);
    for after in [0, live.len() / 2, live.len() - 1] {
        let again = workspace.client.events(&format!("?cursor={after}")).await;
        assert!(again.as_array().unwrap().starts_with(&live[after..]), "after {after}");
    }
    let whole: String = (1..=40).map(|number| format!("é{number}\n")).collect();
    assert_eq!(column(&run.events("tool_output").await, "text"), [whole]);
}

#[tokio::test]
async fn retention_keeps_runs_and_the_audit_log_and_an_old_cursor_is_told_to_reload() {
    let model = ModelServer::start(json!([{"text": "Seen."}])).await;
    let mut server = Server::start(&model.settings("openai"));
    let workspace = server.user("first").workspace().await;
    let client = &workspace.client;
    let attach = async |name: &str| {
        let route = workspace.route(&format!("/attachments?name={name}"));
        client.send(Method::POST, &route, "words").await.json()["encoded_path"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (sent, unsent) = (attach("sent.txt").await, attach("unsent.txt").await);
    let run = workspace.run(json!({"prompt": "Look", "attachments": [sent]})).await;
    let (audit, receipt) = (client.items("/audit?kind=run").await, run.get("/receipt").await);
    let passing = async || {
        count(
            &server,
            "SELECT COUNT(*) FROM events WHERE run_id IS NULL AND audit_kind IS NULL".into(),
        )
        .await
    };
    assert_ne!(passing().await, 0);
    server.crash_and_restart();
    client.get("/events?cursor=1").await.ok();
    assert!(workspace.has(&unsent).await);

    server.settings.push(("CHOIR_RETENTION_SECONDS".into(), "1".into()));
    server.crash_and_restart();
    eventually("the unsent file goes", async || (!workspace.has(&unsent).await).then_some(()))
        .await;
    eventually("events are trimmed", async || {
        (client.get("/events?cursor=1").await.status == 410).then_some(())
    })
    .await;
    assert_has(client.get("/events?cursor=1").await.error(410, "cursor_expired"), "Reload");
    client.events(&format!("?cursor={}", client.get("/session").await.json()["cursor"])).await;
    assert_eq!(
        (client.items("/audit?kind=run").await, run.get("/receipt").await),
        (audit, receipt)
    );
    assert_eq!(column(&run.events("model_text").await, "text"), ["Seen."]);
    assert_eq!(workspace.read(&sent).await, "words");
}

#[tokio::test]
async fn a_command_is_in_the_audit_log_from_its_start() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("true").await;
    let route = format!("/api/v1{}", workspace.route("/exec"));
    for name in ["stopped", "crashed"] {
        let body = json!({"command": format!("touch {name}; sleep 600"), "mode": "shell"});
        let asked = tokio::spawn(
            workspace.client.request(Method::POST, &route).body(body.to_string()).send(),
        );
        workspace.wait_for_file(name).await;
        match name {
            "stopped" => _ = workspace.post("/sandbox/stop", json!({})).await.ok(),
            _ => server.crash_and_restart(),
        }
        let _ = asked.await;
        assert_has(&workspace.client.items("/audit?kind=command").await[0]["subject"], name);
    }
    assert_eq!(
        column(&workspace.client.items("/audit?kind=command").await, "outcome"),
        ["Started", "Started", "Exit 0"]
    );
}

#[tokio::test]
async fn a_run_ends_once_and_a_damaged_event_stops_nothing() {
    let (mut server, workspace) = workspace().await;
    let run = workspace.start(json!({"command": "echo said; sleep 600"})).await;
    run.wait_for("tool_output").await;
    server.stop(Signal::KILL);
    let damage = "UPDATE events SET body = '{\"type\": \"tool_out' WHERE position = 2 OR body LIKE '%\"tool_output\"%'";
    sqlx::raw_sql(damage).execute(&mut server.database().await).await.unwrap();
    server.serve();
    run.ends("interrupted").await;
    server.crash_and_restart();
    assert_eq!(
        column(&workspace.client.items("/audit?kind=run").await, "outcome"),
        ["Interrupted"]
    );
    let kinds = column(&workspace.client.events("").await, "event/type");
    assert_eq!(kinds.iter().filter(|kind| *kind == "unreadable").count(), 2);
    run.get("/receipt").await;
    workspace.client.items("/audit").await;
    workspace.delete("").await.ok();
}
