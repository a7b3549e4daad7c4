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
