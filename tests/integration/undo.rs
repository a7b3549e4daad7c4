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
