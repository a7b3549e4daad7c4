//! A person and an agent in one file.

use crate::support::*;

#[tokio::test]
async fn a_run_from_the_pane_returns_a_patch_and_can_write_nothing() {
    let replies = json!([
        shell("touch ran"),
        call("write", json!({"path": "other.txt", "content": "x"})),
        call("edit", json!({"path": "a.txt", "old_text": "unsaved", "new_text": "better"})),
        {"text": "Done."},
    ]);
    let (_server, workspace, model) = agent("anthropic", replies).await;
    workspace.write("a.txt", "saved\n").await.ok();
    let before = workspace.state().await;
    let draft = json!({"encoded_path": "a.txt", "text": "one\nunsaved\n", "selection": "unsaved"});
    let run = workspace.run(json!({"prompt": "Improve it", "draft": draft})).await;

    let proposal = run.get("/receipt").await["proposal"].take();
    assert_eq!(proposal["text"], "one\nbetter\n");
    assert_eq!(
        proposal["patch"],
        "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-unsaved\n+better\n"
    );
    assert_eq!(workspace.state().await, before);
    assert_has(model.last_heard().await, "<selection>\\nunsaved");
    assert_eq!(model.last_heard().await.matches("This run can only read").count(), 2);
    assert_has(
        workspace.post("/runs", json!({"command": "ls", "draft": draft})).await.text(),
        "goes with a `prompt`",
    );
}

#[tokio::test]
async fn an_agent_cannot_write_over_a_save_that_it_has_not_seen() {
    let (read, write) = (
        call("read", json!({"path": "a.txt"})),
        call("write", json!({"path": "a.txt", "content": "agent\n"})),
    );
    let held = |mut reply: Value| {
        reply["hold"] = json!(true);
        reply
    };
    let (_server, workspace, model) = agent("openai", json!([read, held(write.clone()), write, held(read.clone()), write, write, {"text": "Done."}])).await;
    let asked = async |count| {
        eventually("the model is asked", async || {
            (model.requests().await.len() == count).then_some(())
        })
        .await
    };
    workspace.write("a.txt", "first\n").await.ok();
    let run = workspace.start(json!({"prompt": "Rewrite it"})).await;
    asked(2).await;
    workspace.write("a.txt", "person\n").await.ok();
    model.release().await;
    asked(4).await;
    assert_eq!(workspace.read("a.txt").await, "person\n");
    model.release().await;
    run.ends("succeeded").await;
    assert_eq!(workspace.read("a.txt").await, "agent\n");
    assert_eq!(
        model.last_heard().await.matches("changed after it was read").count(),
        2,
        "{}",
        model.last_heard().await
    );
}
