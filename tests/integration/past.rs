//! Reading history, and taking a part of it.

use crate::support::*;

#[tokio::test]
async fn entries_are_filtered_and_a_file_has_its_versions() {
    let (_server, workspace) = workspace().await;
    workspace.write("src/a", "one").await.ok();
    workspace.write("100%25", "").await.ok();
    workspace.run(json!({"command": "printf two > src/a"})).await;
    let labels = async |query: &str| {
        column(&workspace.items(&format!("/checkpoints?{query}")).await, "label")
    };
    assert_eq!(labels("path=src").await, ["$ printf two > src/a", "Saved src/a"]);
    assert_eq!(labels("q=%25").await, ["Saved 100%"]);
    assert_eq!((labels("author=user").await.len(), labels("author=agent").await.len()), (3, 0));
    workspace.get("/checkpoints?author=nobody").await.error(400, "invalid_request");

    let page = workspace.get("/checkpoints?path=src/a&limit=1").await.json();
    assert_eq!(
        labels(&format!("path=src/a&cursor={}", page["next"].as_str().unwrap())).await,
        ["Saved src/a"]
    );
    let file = format!("/checkpoints/{}/files/src/a", column(&page["items"], "id")[0]);
    assert_eq!(workspace.get(&file).await.text(), "two");
    assert_eq!(workspace.get(&format!("{file}?before=true")).await.text(), "one");
    workspace.get(&format!("{file}b")).await.error(404, "not_found");
}

#[tokio::test]
async fn a_page_from_the_past_is_served_as_safely_as_a_present_one() {
    let (_server, workspace) = workspace().await;
    for name in ["a.html", "a.svg"] {
        workspace.write(name, "<script>alert(1)</script>").await.ok();
        let now = workspace.get(&format!("/files/{name}")).await.ok();
        let then = workspace
            .get(&format!("/checkpoints/{}/files/{name}", workspace.checkpoint().await))
            .await
            .ok();
        for header in ["content-type", "content-security-policy", "x-content-type-options"] {
            assert_eq!(then.header(header), now.header(header));
        }
    }
}

#[tokio::test]
async fn any_two_compare_and_a_file_or_folder_is_restored_alone() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir -p a/in b; echo old | tee a/in/x b/y c").await;
    let old = workspace.checkpoint().await;
    workspace.sh("rm -r a; echo new | tee b/y b/z").await;
    workspace.checkpoint().await;
    workspace.write("c", "new\n").await.ok();
    let diff = workspace
        .get(&format!("/checkpoints/{}/diff?from={old}", workspace.checkpoint().await))
        .await
        .json();
    assert_eq!(column(&diff["files"], "path"), ["a/in/x", "b/y", "b/z", "c"]);

    let route = format!("/checkpoints/{old}/restore");
    let restored = workspace.post(&route, json!({"paths": ["a/in/x", "b"]})).await.json();
    assert_eq!(column(&restored["files"], "path"), ["a/in/x", "b/y", "b/z"]);
    assert_eq!(workspace.sh("grep -r . | sort").await, "a/in/x:old\nb/y:old\nc:new\n");
    assert_eq!(workspace.post(&route, json!({"paths": []})).await.json()["files"], json!([]));
}

#[tokio::test]
async fn a_fork_is_that_checkpoint_with_a_history_of_its_own() {
    let (_server, workspace) = workspace().await;
    workspace.sh("git init -q; mkdir empty; echo 1 > a; chmod 600 a; ln -s a b").await;
    let (then, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    workspace.sh("rm a; touch later").await;
    let id = workspace
        .post(&format!("/checkpoints/{checkpoint}/fork"), json!({"name": "Other way"}))
        .await
        .id();
    let fork = Workspace { id, ..workspace.clone() };
    workspace.delete("").await.ok();
    assert_eq!(fork.state().await, then);
    let first = fork.checkpoint().await;
    fork.sh("rm -r * .git").await;
    fork.restore(&first).await;
    assert_eq!(fork.state().await, then);
}

#[tokio::test]
async fn an_outline_lists_names_with_caches_folded_and_previews_give_lines() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir -p node_modules/x src; seq 9 > src/a; ln -s src link").await;
    let first = workspace.checkpoint().await;
    let entries =
        workspace.get(&format!("/checkpoints/{first}/outline")).await.json()["entries"].take();
    assert_eq!(column(&entries, "name"), ["link", "node_modules", "src", "a"]);
    assert_eq!(column(&entries, "kind"), ["link", "folded", "folder", "file"]);
    assert_eq!(
        workspace.items(&format!("/checkpoints/{first}/previews?path=src/a&line=4")).await,
        json!(["4\n5"])
    );

    workspace.sh("mv src/a src/b").await;
    let changed = workspace
        .get(&format!("/checkpoints/{}/outline?from={first}", workspace.checkpoint().await))
        .await
        .json();
    assert_eq!(column(&changed["entries"], "kind"), ["folder", "gone", "file"]);
    assert_eq!(
        column(&workspace.items("/history/recent").await, "encoded_path"),
        ["src/a", "src/b"]
    );
}

#[tokio::test]
async fn writes_that_nobody_announces_get_an_entry_when_they_go_quiet() {
    let (server, workspace) = workspace().await;
    workspace.write("a", "one").await.ok();
    std::fs::write(server.files_of(&workspace).join("a"), "two").unwrap();
    eventually("it is recorded", async || {
        (workspace.authors().await == ["user", "unknown"]).then_some(())
    })
    .await;
}

fn touches(events: &Value) -> Vec<String> {
    let all =
        events.as_array().unwrap().iter().flat_map(|event| event["touches"].as_array().unwrap());
    all.map(|touch| {
        format!("{} {} {}", touch["kind"], touch["encoded_path"], touch["lines"]).replace('"', "")
    })
    .collect()
}

#[tokio::test]
async fn a_run_tells_what_it_touched_down_to_the_lines() {
    let script = json!([
        call("read", json!({"path": "src/a", "first_line": 2, "lines": 3})),
        shell("cat src/b; sed -i 's/^5$/five/' src/a; rm src/c; touch src/d"),
        {"text": "Done."},
    ]);
    let (_server, workspace, _model) = agent("openai", script).await;
    workspace.sh("mkdir src; cd src; seq 9 | tee a b c unread").await;
    let touches =
        touches(&workspace.run(json!({"prompt": "Work"})).await.events("files_touched").await);
    let log = column(&workspace.client.events("").await, "event/type");
    let first = |kind: &str| log.iter().position(|one| one == kind).unwrap();
    assert!(first("checkpoint_created") < first("turn_started"), "{log:?}");
    for touch in [
        "read src/a [[2,4]]",
        "read src/b []",
        "written src/a [[5,5]]",
        "removed src/c []",
        "made src/d []",
    ] {
        assert!(touches.contains(&touch.into()), "{touch} is not in {touches:?}");
    }
    assert!(!touches.concat().contains("unread"), "{touches:?}");
}

#[tokio::test]
async fn a_flood_of_reads_is_a_sweep_and_costs_history_nothing() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh("mkdir -p src/deep; cd src/deep; for n in $(seq 2000); do echo $n > $n; done")
        .await;
    workspace.checkpoint().await;
    let before = workspace.get("/history").await.json();
    let run = workspace.run(json!({"command": "grep -r 1999 src"})).await;
    let touches = touches(&run.events("files_touched").await);
    assert!(touches.contains(&"swept src/deep []".into()) && touches.len() < 100, "{touches:?}");
    assert_eq!(workspace.get("/history").await.json(), before);
}

#[tokio::test]
async fn a_save_through_a_link_is_the_persons_and_one_that_changes_nothing_claims_nothing() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir a; echo old > a/b; ln -s a/b link; ln -s a folder").await;
    let writer = workspace.sh("until [ -e /tmp/stop ]; do n=$((n + 1)); echo $n > busy; done");
    tokio::join!(writer, async {
        workspace.wait_for_file("busy").await;
        for (path, content) in [("link", "new"), ("link", "new"), ("folder/c", "new")] {
            workspace.write(path, content).await.ok();
        }
        workspace.sh("touch /tmp/stop").await;
    });
    let mut saved = Vec::new();
    for id in column(&workspace.items("/checkpoints?q=Saved").await, "id") {
        saved.extend(column(
            &workspace.get(&format!("/checkpoints/{id}/diff")).await.json()["files"],
            "path",
        ));
    }
    assert_eq!(saved, ["a/c", "a/b"]);
}

#[tokio::test]
async fn a_search_finds_the_checkpoints_that_changed_a_file_of_that_name() {
    let (_server, workspace) = workspace().await;
    for line in ["mkdir src; touch src/Tides.js", "touch other", "rm -r src"] {
        workspace.run(json!({"command": line})).await;
    }
    let found = workspace.items("/checkpoints?q=tides.JS").await;
    assert_eq!(column(&found, "label"), ["$ rm -r src", "$ mkdir src; touch src/Tides.js"]);
}
