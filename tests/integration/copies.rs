//! Runs in throwaway copies.

use crate::support::*;

#[tokio::test]
async fn copies_run_side_by_side_and_are_merged_around_later_edits() {
    let (_server, workspace) = workspace().await;
    workspace.sh("seq 9 > lines; mkdir node_modules; echo cached > node_modules/a; mkdir -p ~/.local/bin; echo tool > ~/.local/bin/tool; echo x > ~/.netrc").await;
    let edit = |line: &str| json!({"command": format!("until [ -e ~/go ]; do sleep 0.05; done; {line}"), "in_copy": true});
    let first = workspace
        .start(edit("sed -i s/1/one/ lines; cat node_modules/a ~/.local/bin/tool > seen; test ! -e ~/.netrc"))
        .await;
    let second = workspace.start(edit("sed -i s/1/uno/ lines")).await;
    let copies = [first.copy().await, second.copy().await];
    for run in [&first, &second] {
        run.wait_for("tool_started").await;
    }
    copies[0].post("/merge", json!({})).await.error(409, "still_running");
    workspace.run(json!({"command": "sed -i s/9/nine/ lines"})).await;
    for (copy, run) in copies.iter().zip([&first, &second]) {
        copy.sh("touch ~/go").await;
        run.ends("succeeded").await;
    }
    let follow_up =
        workspace.run(json!({"command": "echo more > extra", "follows": first.id})).await;
    assert_eq!(workspace.items("/runs").await.as_array().unwrap().len(), 4);
    let plan = copies[0].post("/merge", json!({"dry_run": true})).await.json();
    assert_eq!(column(&plan["files"], "path"), ["extra", "lines", "seen"]);
    assert!(!workspace.has("extra").await);

    copies[0].post("/merge", json!({})).await.ok();
    assert_eq!(
        workspace.sh("cat lines seen extra | xargs").await,
        "one 2 3 4 5 6 7 8 nine cached tool more\n"
    );
    copies[0].get("").await.error(404, "not_found");
    let moved = follow_up.get("").await;
    assert_eq!((&moved["copy"], &moved["workspace_id"]), (&json!("merged"), &json!(workspace.id)));

    let clash = copies[1].post("/merge", json!({})).await;
    assert_eq!((clash.status, workspace.read("lines").await.lines().next()), (409, Some("one")));
    let conflict = &serde_json::from_str::<Value>(&clash.text()).unwrap()["error"]["conflicts"][0];
    assert!(conflict["undone_text"].as_str().unwrap().starts_with("uno"));
    copies[1].delete("").await.ok();
    assert_eq!(
        (&second.get("").await["copy"], &second.get("/receipt").await["files"]),
        (&json!("dropped"), &json!([]))
    );

    first.post("/undo").await.ok();
    assert_eq!(
        workspace.sh("ls | xargs; xargs < lines").await,
        "lines node_modules\n1 2 3 4 5 6 7 8 nine\n"
    );
}

#[tokio::test]
async fn a_copy_that_holds_work_outlasts_a_cancel_and_stops_the_end_of_its_original() {
    let (server, workspace) = workspace().await;
    let hang = "touch begun; sleep 600";
    let kept = workspace.run(json!({"command": "touch made", "in_copy": true})).await;
    let follow_up = workspace.start(json!({"command": hang, "follows": kept.id})).await;
    let copy = kept.copy().await;
    copy.wait_for_file("begun").await;
    assert_eq!(follow_up.post("/cancel").await.json()["copy"], "open");
    copy.post("/runs", json!({"command": "true", "in_copy": true}))
        .await
        .error(400, "invalid_request");
    workspace.post("/merge", json!({})).await.error(400, "invalid_request");
    copy.post("/merge", json!({})).await.ok();
    assert!(workspace.has("made").await);

    let idle = workspace.start(json!({"command": "sleep 600", "in_copy": true})).await;
    let copy = idle.copy().await;
    idle.wait_for("tool_started").await;
    assert_eq!(idle.post("/cancel").await.json()["copy"], "dropped");
    assert!(!server.files_of(&copy).exists());

    let run = workspace.start(json!({"command": "touch work; sleep 600", "in_copy": true})).await;
    let copy = run.copy().await;
    copy.wait_for_file("work").await;
    let cancelled = run.post("/cancel").await.json();
    assert_eq!((&cancelled["status"], &cancelled["copy"]), (&json!("cancelled"), &json!("open")));
    assert!(copy.has("work").await && !workspace.has("work").await);

    workspace
        .start(json!({"command": "sleep 600", "in_copy": true}))
        .await
        .wait_for("tool_started")
        .await;
    let refusal = workspace.delete("").await.error(409, "unmerged_copies");
    assert_has(
        &refusal["message"],
        "A copy of it holds work that was never merged: “Copy: touch work; sleep 600”.",
    );
    assert_eq!(column(&workspace.items("/unmerged").await[0]["files"], "path"), ["work"]);
    workspace.delete("?discard_copies=true").await.ok();
    assert_eq!(workspace.client.items("/workspaces").await, json!([]));
}
