//! Merges that know what was read, and one task for several models.

use crate::support::*;

/// The agent reads `lib.sh` and writes a caller of it in a copy, while the person renames that function.
async fn diverged() -> (Server, Workspace, ModelServer, Workspace) {
    let replies = json!([call("read", json!({"path": "lib.sh"})), shell("echo greet >> main.sh"), {"text": "Done."}]);
    let (server, workspace, model) = agent("openai", replies).await;
    workspace.write("choir.toml", "verifiers.tests.command = 'sh -e main.sh'").await.ok();
    workspace.change("echo 'greet() { echo hi; }' > lib.sh; echo '. ./lib.sh' > main.sh").await;
    let copy = workspace.run(json!({"prompt": "Greet", "in_copy": true})).await.copy().await;
    workspace.change("sed -i s/greet/hello/ lib.sh; touch unread").await;
    (server, workspace, model, copy)
}

#[tokio::test]
async fn a_merge_that_would_break_the_verifiers_stops_until_the_agent_has_caught_up() {
    let (_server, workspace, model, copy) = diverged().await;
    let before = workspace.state().await;
    assert_eq!(
        copy.post("/merge", json!({"dry_run": true})).await.json()["stale_reads"],
        json!(["lib.sh"])
    );
    let refusal = copy.post("/merge", json!({})).await.error(409, "merged_tree_fails");
    assert_has(&refusal["probes"][0]["log"], "greet: not found");
    assert_eq!(workspace.state().await, before);

    model
        .script(
            json!({"replies": [shell("sed -i s/greet/hello/ main.sh"), {"text": "Caught up."}]}),
        )
        .await;
    let id = copy.post("/update", json!({})).await.id();
    Run { client: workspace.client.clone(), id }.ends("succeeded").await;
    assert_has(model.last_heard().await, r"read them again:\n- lib.sh");
    let merged = copy.post("/merge", json!({})).await.json();
    assert_eq!(
        json!([column(&merged["files"], "path"), merged["stale_reads"], merged["unverified"]]),
        json!([["main.sh"], [], null])
    );
    assert_eq!(workspace.sh("sh -e main.sh").await, "hi\n");
}

#[tokio::test]
async fn an_update_that_was_taken_back_does_not_undo_the_originals_work() {
    let (_server, workspace, model, copy) = diverged().await;
    let before = copy.checkpoint().await;
    model.script(json!({"replies": [shell("echo : > main.sh"), {"text": "Gave up."}]})).await;
    let id = copy.post("/update", json!({})).await.id();
    Run { client: workspace.client.clone(), id }.ends("succeeded").await;
    copy.restore(&before).await;
    let merged = copy.post("/merge", json!({"force": true})).await.json();
    assert_eq!(
        json!([column(&merged["files"], "path"), merged["stale_reads"]]),
        json!([["main.sh"], ["lib.sh"]])
    );
}

#[tokio::test]
async fn a_package_that_only_the_original_has_does_not_stop_a_merge() {
    let (_server, workspace, _model, copy) = diverged().await;
    workspace.change("mkdir node_modules; echo 'greet() { :; }' > node_modules/dep; echo '. node_modules/dep' > lib.sh").await;
    copy.post("/merge", json!({})).await.ok();
    workspace.sh("grep greet main.sh; sh -e main.sh").await;
}

#[tokio::test]
async fn stopping_the_check_merges_nothing() {
    let (server, workspace, _model, copy) = diverged().await;
    workspace.change("echo 'sleep 6003' >> lib.sh").await;
    let is_sleeping = |pid: &i32| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it == b"sleep\x006003\0")
    };
    let stop = async {
        eventually("it probes", async || server.descendants().into_iter().find(is_sleeping)).await;
        copy.post("/sandbox/stop", json!({})).await.ok();
    };
    let (merge, ()) = tokio::join!(copy.post("/merge", json!({})), stop);
    assert_has(merge.error(400, "invalid_request"), "nothing was merged");
    assert_eq!(workspace.read("main.sh").await, ". ./lib.sh\n");
}

#[tokio::test]
async fn force_merges_all_the_same() {
    let (_server, workspace, _model, copy) = diverged().await;
    assert_eq!(
        copy.post("/merge", json!({"force": true})).await.json()["stale_reads"],
        json!(["lib.sh"])
    );
    assert_has(workspace.sh_error("sh -e main.sh").await, "greet: not found");
}

#[tokio::test]
async fn a_verifier_that_fails_in_the_copy_too_does_not_stop_a_merge() {
    let (_server, workspace, _model, copy) = diverged().await;
    copy.change("echo false >> main.sh").await;
    assert_has(
        &copy.post("/merge", json!({})).await.json()["unverified"],
        "also in a probe of the copy alone",
    );
    assert_has(workspace.read("main.sh").await, "false");
}

#[tokio::test]
async fn a_folder_can_be_renamed_in_a_copy_whose_caches_are_still_fresh() {
    let mut server = Server::unprivileged(&[]);
    server.serve();
    let workspace = server.user("first").workspace().await;
    workspace
        .change("mkdir -p src/deep node_modules; echo 1 > src/deep/a; echo 2 > node_modules/b")
        .await;
    let times = "stat -c %y src/deep/a node_modules/b";
    let copy = workspace.run(json!({"command": "true", "in_copy": true})).await.copy().await;
    assert_eq!(copy.sh(times).await, workspace.sh(times).await);
    copy.sh("python3 -c 'import os; os.rename(\"src\", \"lib\")'").await;
    copy.post("/merge", json!({})).await.ok();
    assert_eq!(workspace.sh("test ! -e src; cat lib/deep/a").await, "1\n");
}

#[tokio::test]
async fn several_models_get_one_task_and_one_is_kept() {
    let writes = |word: &str| json!([shell(&format!("echo {word} > answer")), {"text": "Done."}]);
    let first = ModelServer::start(writes("first")).await;
    let server = Server::start(&first.settings("openai"));
    let workspace = server.admin("first").await.0.workspace().await;
    let (client, second) = (&workspace.client, ModelServer::start(writes("second")).await);
    workspace.write("choir.toml", "verifiers.tests.command = 'test -e answer'").await.ok();
    let models =
        client.post("/settings/models", second.choice("openai", "other")).await.json()["models"]
            .take();
    let contenders: Vec<_> =
        column(&models, "id").iter().map(|id| json!({"model_id": id})).collect();
    let start = async |contenders: &[Value]| {
        workspace.post("/comparisons", json!({"prompt": "Answer", "contenders": contenders})).await
    };
    assert_has(start(&contenders[..1]).await.error(400, "invalid_request"), "from 2 to 4");

    let threads = column(&start(&contenders).await.json()["items"], "id");
    let (mut copies, mut answers) = (Vec::new(), Vec::new());
    for id in &threads {
        let run = Run { client: client.clone(), id: id.clone() };
        run.ends("succeeded").await;
        assert_eq!(run.proof().await["hunks"][0]["checked"], true);
        assert_eq!(
            column(&client.items(&format!("/threads/{id}/comparison")).await, "id"),
            threads
        );
        copies.push(run.copy().await);
        answers.push(copies[copies.len() - 1].read("answer").await);
    }
    assert!(!workspace.has("answer").await && answers[0] != answers[1]);
    copies[1].post("/merge", json!({})).await.ok();
    copies[0].delete("").await.ok();
    assert_eq!(workspace.read("answer").await, answers[1]);
    let compared = client.items(&format!("/threads/{}/comparison", threads[0])).await;
    assert_eq!(column(&compared, "runs/0/copy"), ["dropped", "merged"]);
}

#[tokio::test]
async fn a_contender_that_cannot_start_leaves_none_behind() {
    let (_server, workspace, _model) = agent("openai", json!([shell("sleep 600")])).await;
    let contenders = json!([{}, {"agent": "nobody"}]);
    let refusal =
        workspace.post("/comparisons", json!({"prompt": "Answer", "contenders": contenders})).await;
    assert_has(refusal.error(400, "invalid_request"), "nobody");
    assert_eq!(column(&workspace.client.items("/workspaces").await, "id"), [workspace.id]);
}
