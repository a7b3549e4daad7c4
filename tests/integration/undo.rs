//! Undoing a run's changes to files.

use crate::support::*;

#[tokio::test]
async fn every_kind_of_change_is_in_a_runs_diff_and_is_undone() {
    let (_server, workspace) = workspace().await;
    workspace.sh("for name in edited removed moved mode; do echo $name > $name; done").await;
    let before = workspace.state().await;
    let run = workspace
        .run(json!({"command": "sed -i s/e/E/ edited; rm removed; mv moved there; chmod +x mode"}))
        .await;
    let files = run.get("/receipt").await["files"].take();
    assert_eq!(column(&files, "path"), ["edited", "mode", "moved", "removed", "there"]);
    assert_eq!(column(&files, "change"), ["modified", "modified", "deleted", "deleted", "added"]);
    assert_eq!(run.get("/diff").await["files"][1]["note"], "Mode 644 → 755");
    let after = workspace.state().await;
    run.post("/undo").await.ok();
    assert_eq!(workspace.state().await, before);
    workspace
        .post(&format!("/checkpoints/{}/undo", workspace.checkpoint().await), json!({}))
        .await
        .ok();
    assert_eq!(workspace.state().await, after);
}

#[tokio::test]
async fn undo_keeps_later_edits_to_the_same_file() {
    let (_server, workspace) = workspace().await;
    workspace.sh("seq 9 > a").await;
    let run = workspace.run(json!({"command": "sed -i s/1/agent/ a"})).await;
    workspace.sh("sed -i s/9/person/ a; touch later").await;
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("xargs < a; ls").await, "1 2 3 4 5 6 7 8 person\na\nlater\n");
}

#[tokio::test]
async fn a_conflict_is_reported_and_nothing_is_written() {
    let (_server, workspace) = workspace().await;
    workspace.write("a", "one\n").await.ok();
    let run = workspace.run(json!({"command": "echo two > a; touch b"})).await;
    workspace.write("a", "three\n").await.ok();
    let before = workspace.state().await;
    assert_eq!(column(&run.post("/undo").await.error(409, "conflict")["conflicts"], "path"), ["a"]);
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_save_in_the_middle_of_a_run_stays_the_persons() {
    let script = json!([shell("touch first; until [ -e /tmp/go ]; do sleep 0.05; done; touch second"), {"text": "Done."}]);
    let (_server, workspace, _model) = agent("openai", script).await;
    let run = workspace.start(json!({"prompt": "Work"})).await;
    workspace.wait_for_file("first").await;
    workspace.write("mine", "").await.ok();
    run.post("/undo").await.error(409, "still_running");
    workspace.sh("touch /tmp/go").await;
    run.ends("succeeded").await;
    assert_eq!(workspace.authors().await, ["agent", "user", "mixed"]);
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["first", "second"]);
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("ls").await, "mine\n");
}

#[tokio::test]
async fn a_cancelled_turn_an_edit_and_a_new_run_each_have_their_author() {
    let script = json!([shell("touch a; sleep 600"), call("write", json!({"path": "c", "content": ""})), {"text": "Done."}]);
    let (_server, workspace, _model) = agent("anthropic", script).await;
    let cancelled = workspace.start(json!({"prompt": "First"})).await;
    workspace.wait_for_file("a").await;
    assert_eq!(cancelled.post("/cancel").await.json()["status"], "cancelled");
    workspace.write("b", "").await.ok();
    workspace.run(json!({"prompt": "Second"})).await;
    assert_eq!(workspace.authors().await, ["agent", "user", "agent"]);
}

#[tokio::test]
async fn one_turn_is_undone_alone_and_the_agent_is_told() {
    let script = json!([shell("sed -i s/1/one/ a"), shell("sed -i s/5/five/ a; touch b"), shell("sed -i s/9/nine/ a"), {"text": "Done."}, {"text": "Noted."}]);
    let (_server, workspace, model) = agent("openai", script).await;
    workspace.sh("seq 9 > a").await;
    let run = workspace.run(json!({"prompt": "Spell them"})).await;
    assert_eq!(column(&run.get("/diff?turn=2").await["files"], "path"), ["a", "b"]);
    workspace.client.post(&format!("/runs/{}/undo", run.id), json!({"turn": 2})).await.ok();
    assert_eq!(workspace.sh("xargs < a; ls").await, "one 2 3 4 5 6 7 8 nine\na\n");
    workspace.run(json!({"prompt": "Go on", "follows": run.id})).await;
    assert_has(model.last_heard().await, "Undid: Turn 2: Spell them (changed a, b)");
}

#[tokio::test]
async fn an_agent_at_work_is_told_of_an_undo_between_its_turns() {
    let mut held = shell("touch b");
    held["hold"] = json!(true);
    let (_server, workspace, model) =
        agent("anthropic", json!([shell("touch a"), held, {"text": "Done."}])).await;
    let run = workspace.start(json!({"prompt": "Work"})).await;
    let first = run.wait_for("checkpoint_created").await["checkpoint"]["id"].take();
    eventually("the model is asked again", async || {
        (model.requests().await.len() == 2).then_some(())
    })
    .await;
    workspace.post(&format!("/checkpoints/{}/undo", first.as_str().unwrap()), json!({})).await.ok();
    model.release().await;
    run.ends("succeeded").await;
    assert_has(model.last_heard().await, "(changed a)");
    assert_eq!(workspace.sh("ls").await, "b\n");
}

#[tokio::test]
async fn each_conflict_is_settled_as_chosen_unless_its_file_has_changed_again() {
    let (_server, workspace) = workspace().await;
    workspace.sh("seq 5 | tee keep undo text").await;
    let run = workspace.run(json!({"command": "sed -i s/[15]/agent/ *"})).await;
    workspace.sh("sed -i 1s/agent/person/ *").await;
    let undo = async |resolutions: &[Value]| {
        workspace
            .client
            .post(&format!("/runs/{}/undo", run.id), json!({"resolutions": resolutions}))
            .await
    };
    let settle = |conflicts: Value| -> Vec<Value> {
        let choice =
            |path: &Value| if path == "text" { json!({"text": "both\n"}) } else { path.clone() };
        let settled = |one: &Value| json!({"encoded_path": one["encoded_path"], "version": one["version"], "choice": choice(&one["path"])});
        conflicts.as_array().unwrap().iter().map(settled).collect()
    };
    let conflicts = undo(&[]).await.error(409, "conflict")["conflicts"].take();
    assert_eq!(
        (&conflicts[0]["kept_text"], &conflicts[0]["undone_text"]),
        (&json!("person\n2\n3\n4\n5\n"), &json!("1\n2\n3\n4\n5\n"))
    );

    workspace.sh("sed -i s/person/again/ text").await;
    let (before, mut resolutions) = (workspace.state().await, settle(conflicts));
    let stale = undo(&resolutions).await.error(409, "conflict")["conflicts"].take();
    assert_eq!(
        (column(&stale, "path"), workspace.state().await),
        (vec!["text".into()], before.clone())
    );

    resolutions.splice(1..2, settle(stale));
    let undone = undo(&resolutions).await.json();
    assert_eq!(workspace.sh("cat keep undo text | xargs").await, "person 2 3 4 5 1 2 3 4 5 both\n");
    workspace.restore(undone["before"].as_str().unwrap()).await;
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_server_left_in_a_terminal_shares_a_runs_changes_only_if_it_writes() {
    let (_server, workspace) = workspace().await;
    let (_, mut terminal) = workspace.terminal().await;
    let app = "http.createServer(({url}, reply) => { console.log(url); if (url == '/write') fs.writeFileSync('log', url); reply.end() }).listen(3000, () => console.log(6 * 7, 'ready'))";
    terminal.keys(&format!("node -e \"{app}\"\r")).await;
    terminal.until("ready\r").await;
    for (path, author) in [("read", "user"), ("write", "mixed")] {
        workspace.run(json!({"command": format!("curl -s --noproxy '*' localhost:3000/{path}; touch {path}")})).await;
        assert_eq!(workspace.authors().await.last().unwrap(), author);
    }
}
