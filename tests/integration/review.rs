//! Reviewing a thread: comments on lines, and undoing one hunk.

use crate::support::*;

#[tokio::test]
async fn comments_reach_the_agent_as_one_message_with_their_lines() {
    let replies =
        json!([shell(r"printf 'one\r\ntwo\r\n' > a.txt"), {"text": "Done."}, {"text": "Heard."}]);
    let (_server, workspace, model) = agent("openai", replies).await;
    let first = workspace.run(json!({"prompt": "Write it", "in_copy": true})).await;
    let comment = |line| json!({"path": "a.txt", "line": line, "text": "Shorter"});
    for line in [0, 3] {
        let refused = workspace
            .post("/runs", json!({"follows": first.id, "comments": [comment(line)]}))
            .await;
        assert_has(refused.error(400, "invalid_request"), &format!("a.txt:{line} names no line"));
    }
    let removed = json!({"path": "b.txt", "line": 7, "text": "Keep it", "quote": "  old", "is_removed": true});
    let run = workspace.run(json!({"follows": first.id, "comments": [comment(2), removed]})).await;
    let message = "a.txt:2\n> two\nShorter\n\nb.txt:7, a line that was removed\n> old\nKeep it";
    assert!(run.get("").await["input"].as_str().unwrap().ends_with(message));
    assert_has(model.last_heard().await, "> two");
}

#[tokio::test]
async fn one_hunk_is_undone_beside_later_edits_and_the_rest_can_still_be() {
    let (_server, workspace) = workspace().await;
    workspace.sh("seq 30 > a").await;
    let run = workspace.run(json!({"command": "sed -i 's/^5$/five/; s/^25/late/' a"})).await;
    workspace.sh("sed -i 1imine a").await;
    let route = format!("/threads/{}/diff", run.id);
    let diff = workspace.client.get(&route).await.json();
    let undo =
        json!({"encoded_path": "a", "hunk": diff["files"][0]["hunks"][1], "old": diff["old"]});
    assert_eq!(diff["files"][0]["gone"], json!([]));
    workspace.post("/hunks/undo", undo.clone()).await.ok();
    workspace.post("/hunks/undo", undo).await.error(409, "stale");
    assert_eq!(workspace.sh("grep '[a-z]' a").await, "mine\nfive\n");
    assert_eq!(workspace.client.get(&route).await.json()["files"][0]["gone"], json!([1]));
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("grep '[a-z]' a; wc -l < a").await, "mine\n31\n");
}

#[tokio::test]
async fn a_workspace_is_made_renamed_and_listed_while_it_runs() {
    let server = Server::start(&[]);
    let client = server.user("first");
    let token = server.cli(&["token", "create", "--user", "first", "--scope", "control"]);
    let choir = |words: &[&str]| {
        let mut command = server.command(words);
        text_of(
            &command.env("CHOIR_URL", server.origin()).env("CHOIR_TOKEN", &token).output().unwrap(),
        )
    };
    let workspace = Workspace { client, id: choir(&["workspace", "create", "Old"]).trim().into() };
    workspace.sh("sleep 601 >/dev/null 2>&1 &").await;
    let route = workspace.route("/name");
    workspace.client.put(&route, json!({"name": "\n"})).await.error(400, "invalid_request");
    workspace.client.put(&route, json!({"name": " New "})).await.ok();
    assert_eq!(choir(&["workspace", "list"]).trim(), format!("{}\tNew", workspace.id));
    assert_eq!(workspace.post("/snapshots", json!({})).await.json()["name"], "New");
    workspace.sh("pgrep -f '^sleep 601'").await;
}

#[tokio::test]
async fn a_long_diff_lists_every_file_and_gives_the_same_lines_a_page_at_a_time() {
    let (_server, workspace) = workspace().await;
    workspace.sh("git init -q; for n in {100..249}; do seq $n 300 > $n; done; git add .; git commit -qm A").await;
    let run = workspace.run(json!({"command": "sed -i s/^299/late/ *"})).await;
    let newest = workspace.checkpoint().await;
    for route in [
        workspace.route("/git/diff"),
        workspace.route(&format!("/checkpoints/{newest}/diff")),
        format!("/runs/{}/diff", run.id),
        format!("/threads/{}/diff", run.id),
    ] {
        let files = async |query| {
            workspace.client.get(&format!("{route}?{query}")).await.json()["files"].take()
        };
        let (whole, brief) = (files("").await, files("brief=true").await);
        let with_lines = |all: &Value| {
            all.as_array().unwrap().iter().filter(|one| one["is_deferred"] == false).count()
        };
        assert_eq!((with_lines(&whole), with_lines(&brief)), (150, 20), "{route}");
        assert_eq!((column(&brief, "path"), &brief[19]), (column(&whole, "path"), &whole[19]));
        assert_eq!(
            files("brief=true&file=120&file=249&file=none").await,
            json!([whole[20], whole[149]])
        );
        assert_eq!(whole[149]["hunks"][0][4]["text"], "late");
    }
}

#[tokio::test]
async fn a_brief_diff_joins_the_two_names_of_a_moved_file() {
    let (_server, workspace) = workspace().await;
    workspace.sh("seq 30 > edited; seq 50 70 > same; seq 100 130 > unlike; touch empty").await;
    let line = "mkdir to; mv edited to/a; mv same to/b; echo more >> to/a; rm unlike empty; seq 200 230 > c; touch d";
    let route = format!("/threads/{}/diff", workspace.run(json!({"command": line})).await.id);
    let files = async |query| {
        workspace.client.get(&format!("{route}?{query}")).await.json()["files"].take()
    };
    let brief = files("brief=true").await;
    assert_eq!(column(&brief, "path"), ["c", "d", "empty", "to/a", "to/b", "unlike"]);
    assert_eq!(
        (&brief[3]["moved_from"], &brief[4]["note"]),
        (&json!("edited"), &json!("Moved from same"))
    );
    assert_eq!(column(&brief[3]["hunks"][0], "text"), ["28", "29", "30", "more"]);
    assert_eq!(files("brief=true&file=to/a&file=edited").await, json!([brief[3]]));
    assert_eq!(files("").await.as_array().unwrap().len(), 8);
}

#[tokio::test]
async fn a_threads_diff_can_be_one_runs_or_what_came_after_a_checkpoint() {
    let (_server, workspace) = workspace().await;
    let first = workspace.run(json!({"command": "touch a"})).await;
    let seen = workspace.checkpoint().await;
    let second = workspace.run(json!({"command": "echo > b", "follows": first.id})).await;
    workspace.run(json!({"command": "echo c > c", "follows": second.id})).await;
    let diff = async |query: String| {
        workspace.client.get(&format!("/threads/{}/diff?{query}", first.id)).await
    };
    assert_eq!(column(&diff(format!("run={}", second.id)).await.json()["files"], "path"), ["b"]);
    assert_eq!(column(&diff(format!("after={seen}")).await.json()["files"], "path"), ["b", "c"]);
    diff("run=other".into()).await.error(404, "not_found");
}

#[tokio::test]
async fn each_line_is_put_down_to_its_writer_across_a_move_and_a_switch_of_branches() {
    let replies = json!([shell("true"), shell("sed -i s/two/deux/ a"), {"text": "Done."}]);
    let (_server, workspace, _model) = agent("openai", replies).await;
    workspace.write("a", "one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n").await.ok();
    let run = workspace.run(json!({"prompt": "Translate"})).await;
    for line in [
        "git init -q; git commit -qm Empty --allow-empty; git branch empty",
        r"mv a b; printf 'six\r\n' >> b",
        "git add b; git commit -qm B; git switch -q empty",
        "git switch -q main",
    ] {
        workspace.sh(line).await;
        workspace.checkpoint().await;
    }
    let blame = workspace.get("/blame?path=b").await.json();
    assert_eq!(blame["text"], "one\ndeux\nthree\nfour\nfive\nsix\n");
    let [mine, agents, command] =
        [0, 1, 5].map(|line| &blame["origins"][blame["lines"][line].as_u64().unwrap() as usize]);
    assert_eq!(mine["checkpoint"]["label"], "Saved a");
    assert_eq!(
        (&agents["checkpoint"]["run_id"], &agents["checkpoint"]["turn"], &agents["thread_title"]),
        (&json!(run.id), &json!(2), &json!("Translate"))
    );
    assert_has(&command["checkpoint"]["label"], "mv a b");
    assert_eq!(workspace.get("/blame?path=a").await.json()["origins"], json!([]));
}
