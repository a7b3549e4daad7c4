//! Threads: one diff and one undo, going back, steering and compaction.

use rustix::process::Signal;

use crate::support::*;

fn writes(path: &str, content: &str) -> [Value; 2] {
    [
        call("write", json!({"path": path, "content": content})),
        json!({"text": format!("Wrote {path}.")}),
    ]
}

fn route(first: &Run, rest: &str) -> String {
    format!("/threads/{}{rest}", first.id)
}

async fn changed(first: &Run) -> Vec<String> {
    column(&first.client.get(&route(first, "/diff")).await.json()["files"], "path")
}

#[tokio::test]
async fn a_thread_has_one_title_one_diff_and_one_undo_without_what_others_wrote() {
    let (_server, workspace, _model) =
        agent("responses", json!([writes("a", "1\n"), writes("b", "2\n")].concat())).await;
    let client = &workspace.client;
    let first = workspace.run(json!({"prompt": "Begin\nwith this"})).await;
    let other = workspace.run(json!({"command": "echo mine > mine"})).await;
    let second = workspace.run(json!({"prompt": "More", "follows": first.id})).await;

    let thread = client.get(&route(&first, "")).await.json();
    assert_eq!(
        (&thread["title"], column(&thread["runs"], "id")),
        (&json!("Begin…"), vec![first.id.clone(), second.id.clone()])
    );
    assert_eq!(column(&thread["runs"], "thread_id"), [first.id.as_str(); 2]);
    assert!(thread["context"]["used"].as_u64() > Some(1000), "{thread}");
    client.put(&route(&first, "/title"), json!({"title": " "})).await.error(400, "invalid_request");
    client.put(&route(&first, "/title"), json!({"title": "Two files"})).await.ok();
    let listed = workspace.items("/threads").await;
    assert_eq!(column(&listed, "title"), ["Two files", "$ echo mine > mine"]);
    assert_eq!(column(&listed, "last_run/id"), [second.id.clone(), other.id]);
    client.get(&route(&second, "")).await.error(404, "not_found");

    assert_eq!(changed(&first).await, ["a", "b"]);
    client.post(&route(&first, "/undo"), json!({"dry_run": true})).await.ok();
    assert!(workspace.has("a").await && first.get("").await["undone_at"].is_null());
    client.post(&route(&first, "/undo"), json!({})).await.ok();
    assert_eq!(workspace.sh("ls").await, "mine\n");
    assert!(
        first.get("").await["undone_at"].is_i64() && second.get("").await["undone_at"].is_i64()
    );
}

#[tokio::test]
async fn going_back_forgets_the_later_messages_with_or_without_their_files() {
    for with_files in [true, false] {
        let script = [
            writes("a", "1\n"),
            writes("a", "2\n"),
            writes("b", "3\n"),
            writes("c", "4\n"),
            writes("d", "5\n"),
        ]
        .concat();
        let (_server, workspace, model) = agent("anthropic", json!(script)).await;
        let first = workspace.run(json!({"prompt": "First words"})).await;
        let second = workspace.run(json!({"prompt": "Regretted words", "follows": first.id})).await;
        workspace.write("mine", "mine").await.ok();
        workspace.run(json!({"prompt": "Later words", "follows": second.id})).await;
        if with_files {
            workspace
                .client
                .post(&route(&first, &format!("/undo?since={}", second.id)), json!({}))
                .await
                .ok();
        }
        let again = workspace
            .run(json!({"prompt": "Better words", "replaces": {"run_id": second.id}}))
            .await;
        let heard = model.last_heard().await;
        assert_eq!(
            ["First words", "Better words", "Regretted", "Later"]
                .map(|words| heard.contains(words)),
            [true, true, false, false]
        );
        assert_has(
            heard,
            if with_files { "<changed>\\nmine\\n" } else { "<changed>\\na, b, mine\\n" },
        );
        assert_eq!(workspace.read("a").await, if with_files { "1\n" } else { "2\n" });
        assert_eq!(
            json!(changed(&first).await),
            if with_files { json!(["a", "c"]) } else { json!(["a", "b", "c"]) }
        );
        assert_eq!(again.get("").await["follows"], first.id);

        let afresh = workspace
            .run(json!({"prompt": "From the top", "replaces": {"run_id": first.id}}))
            .await;
        assert!(!model.last_heard().await.contains("words"));
        assert_eq!(afresh.get("").await["thread_id"], first.id);
        workspace.client.post(&route(&first, "/undo"), json!({})).await.ok();
        assert_eq!(workspace.sh("ls").await, "mine\n");
    }
}

#[tokio::test]
async fn a_run_that_was_undone_and_brought_back_is_undone_with_its_thread() {
    let (_server, workspace, _model) =
        agent("openai", json!([writes("a", "1\n"), writes("b", "2\n")].concat())).await;
    let first = workspace.run(json!({"prompt": "One"})).await;
    let second = workspace.run(json!({"prompt": "Two", "follows": first.id})).await;
    let before = second.post("/undo").await.json()["before"].take();
    assert_eq!(changed(&first).await, ["a"]);
    workspace.restore(before.as_str().unwrap()).await;
    assert_eq!(changed(&first).await, ["a", "b"]);
    workspace.client.post(&route(&first, "/undo"), json!({})).await.ok();
    assert_eq!(workspace.sh("ls").await, "");
}

#[tokio::test]
async fn a_steer_holds_the_calls_that_are_left_can_carry_a_picture_and_can_be_gone_back_to() {
    let execute = |line: &str| json!({"name": "execute", "arguments": {"command": line}});
    let mut calls = vec![execute("touch began; until [ -e /tmp/go ]; do sleep 0.05; done")];
    calls.extend((1..=5).map(|number| execute(&format!("touch left-{number}"))));
    let script =
        [&[json!({"calls": calls})][..], &writes("steered", ""), &writes("reworded", "")].concat();
    let (_server, workspace, model) = agent("anthropic", json!(script)).await;
    workspace.write("a.png", PICTURE).await.ok();
    let run = workspace.start(json!({"prompt": "Work"})).await;
    workspace.wait_for_file("began").await;
    run.steer(json!({"message": "Look", "attachments": ["gone.png"]}))
        .await
        .error(400, "invalid_request");
    run.steer(json!({"message": "Stop, and look", "attachments": ["a.png"]})).await.ok();
    let replaces = json!({"run_id": run.id, "steer": 1});
    workspace
        .post("/runs", json!({"prompt": "Too soon", "replaces": replaces}))
        .await
        .error(409, "still_running");
    workspace.sh("touch /tmp/go").await;
    run.ends("succeeded").await;

    assert_eq!(workspace.sh("ls").await, "a.png\nbegan\nsteered\n");
    let heard = model.requests().await[1]["messages"][2]["content"].take();
    assert_eq!(column(&heard, "type")[5..], ["tool_result", "image", "text"]);
    assert_has(&heard[1]["content"], "Not run, because the person has written");
    assert_has(&heard[7]["text"], "Stop, and look");

    workspace
        .client
        .post(&route(&run, &format!("/undo?since={}&steer=2", run.id)), json!({}))
        .await
        .error(400, "invalid_request");
    workspace
        .client
        .post(&route(&run, &format!("/undo?since={}&steer=1", run.id)), json!({}))
        .await
        .ok();
    workspace.run(json!({"prompt": "Do this instead", "replaces": replaces})).await;
    let heard = model.last_heard().await;
    assert!(
        heard.contains("touch began") && !heard.contains("and look") && !heard.contains("steered"),
        "{heard}"
    );
    assert_eq!(changed(&run).await, ["began", "reworded"]);
}

#[tokio::test]
async fn a_thread_goes_on_after_a_crash_in_the_middle_of_a_call() {
    for api in ["anthropic", "openai", "responses"] {
        let mut slow = shell("touch began; sleep 600");
        slow["thinking"] = json!("This takes long");
        let (mut server, workspace, model) = agent(api, json!([slow, {"text": "Back."}])).await;
        let run = workspace.start(json!({"prompt": "Work"})).await;
        workspace.wait_for_file("began").await;
        run.steer(json!({"message": "Never heard"})).await.ok();
        server.stop(Signal::KILL);
        server.serve();
        run.ends("interrupted").await;
        let command =
            workspace.run(json!({"command": "echo my own output", "follows": run.id})).await;
        workspace.run(json!({"prompt": "Go on", "follows": command.id})).await;
        for told in [
            "sleep 600",
            "stopped before this call gave a result",
            "The person added: Never heard",
            "my own output",
        ] {
            assert_has(model.last_heard().await, told);
        }
    }
}

#[tokio::test]
async fn a_long_run_is_compacted_and_keeps_the_task_and_the_plan() {
    // Once with the window's size known, and once learning it from the server's refusal.
    for known in [Some("8000"), None] {
        let plan = call(
            "plan",
            json!({"steps": [{"text": "Count", "status": "in_progress"}, {"text": "Report back"}]}),
        );
        let replies =
            [vec![plan], vec![shell("seq 1000"); 12], vec![json!({"text": "Done."})]].concat();
        let model = ModelServer::start(json!([])).await;
        model.script(json!({"replies": replies, "context_tokens": 8000})).await;
        let mut settings = model.settings("openai");
        settings.extend(known.map(|size| ("CHOIR_MODEL_CONTEXT_TOKENS", size.into())));
        let server = Server::start(&settings);
        let run =
            server.user("first").workspace().await.run(json!({"prompt": "The task itself"})).await;
        let refusals = model.exchanges().await.iter().filter(|one| one["status"] != 200).count();
        assert_eq!(refusals, usize::from(known.is_none()));
        for kept in [
            "The task itself",
            "[in progress] Count\\n[ ] Report back",
            "Summary of the work so far.",
        ] {
            assert_has(model.last_heard().await, kept);
        }
        assert_eq!(
            column(&run.events("plan_changed").await[0]["plan"], "status"),
            ["in_progress", "pending"]
        );
    }
}

#[tokio::test]
async fn the_person_can_ask_for_a_compaction() {
    let (_server, workspace, model) =
        agent("anthropic", json!([{"text": "A long answer."}, {"text": "Yes."}])).await;
    assert_has(
        workspace.start(json!({"prompt": "/compact"})).await.ends("failed").await,
        "nothing to compact",
    );
    let first = workspace.run(json!({"prompt": "A question"})).await;
    let compacted =
        workspace.run(json!({"prompt": "/compact keep the names", "follows": first.id})).await;
    assert_has(model.last_heard().await, "keep the names");
    workspace.run(json!({"prompt": "Sure?", "follows": compacted.id})).await;
    let heard = model.last_heard().await;
    assert_eq!(
        ["A question", "Summary of the work", "A long answer", "/compact"]
            .map(|part| heard.contains(part)),
        [true, true, false, false]
    );
}

#[tokio::test]
async fn a_follow_up_may_write_over_an_undo_but_not_over_anothers_unread_edit() {
    let script = [
        &writes("a", "1\n")[..],
        &writes("a", "2\n"),
        &[json!({"text": "Nothing."})],
        &writes("a", "3\n"),
    ]
    .concat();
    let (server, workspace, _model) = agent("openai", json!(script)).await;
    workspace.write("a", "0\n").await.ok();
    let first = workspace.run(json!({"prompt": "One"})).await;
    first.post("/undo").await.ok();
    let second = workspace.run(json!({"prompt": "Two", "follows": first.id})).await;
    assert_eq!(workspace.read("a").await, "2\n");
    workspace.write("a", "mine\n").await.ok();
    let question = workspace.run(json!({"prompt": "Any news?", "follows": second.id})).await;
    workspace.run(json!({"prompt": "Three", "follows": question.id})).await;
    assert_eq!(workspace.read("a").await, "mine\n");

    let mut database = server.database().await;
    let mut is_stored = async || {
        sqlx::query("SELECT 1 FROM thread_entries")
            .fetch_optional(&mut database)
            .await
            .unwrap()
            .is_some()
    };
    assert!(is_stored().await);
    workspace.delete("").await.ok();
    assert!(!is_stored().await);
}

#[tokio::test]
async fn a_follow_up_in_a_copy_waits_for_the_run_that_it_follows() {
    let script = json!([{"text": "First reply.", "hold": true}, {"text": "Second reply."}]);
    let (_server, workspace, model) = agent("anthropic", script).await;
    let first = workspace.start(json!({"prompt": "One"})).await;
    first.wait_for("model_text").await;
    let second =
        workspace.start(json!({"prompt": "Two", "follows": first.id, "in_copy": true})).await;
    workspace.sh("true").await;
    assert_eq!(second.get("").await["status"], "queued");
    model.release().await;
    second.ends("succeeded").await;
    assert_has(model.last_heard().await, "First reply.");
    workspace.client.post(&route(&first, "/undo"), json!({})).await.ok();
    assert!(
        first.get("").await["undone_at"].is_null(),
        "the copy's undo does not reach the original"
    );
}
