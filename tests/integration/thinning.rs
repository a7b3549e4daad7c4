//! What history takes up, and the command that verifies it.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn large_files_rewritten_for_ten_turns_stay_within_the_budget() {
    // By a program, since the policy would ask before a shell line overwrote what history lacks.
    let turn = |n| shell(&format!("python3 churn.py; echo {n} > turn"));
    let (server, workspace, _model, _key) =
        supervised((1..=10).map(turn).collect(), &[("CHOIR_HISTORY_BUDGET", "5M".into())]).await;
    workspace.write("churn.py", "import os\nfor name, size in ('held', 1), ('huge', 200): open(name, 'wb').write(os.urandom(size << 20))").await.ok();
    let named = workspace.post("/checkpoints", json!({"label": "Good"})).await.id();
    let run = workspace.run(json!({"prompt": "Churn"})).await;

    let usage = eventually("history is thinned", async || {
        Some(workspace.get("/history").await.json())
            .filter(|usage| usage["bytes"].as_u64() <= Some(5 << 20))
    })
    .await;
    assert_eq!(usage["skipped"], json!([{"path": "huge", "reason": "too_large"}]));
    assert!(usage["thinned"].as_u64() >= Some(5), "{usage}");
    let first_turn = run.events("checkpoint_created").await[0]["checkpoint"]["id"].take();
    let refusal = workspace
        .post(&format!("/checkpoints/{}/restore", first_turn.as_str().unwrap()), json!({}))
        .await;
    assert_has(&refusal.error(410, "thinned")["message"], "budget");
    run.post("/undo").await.error(410, "thinned");

    workspace.client.post(&format!("/runs/{}/undo", run.id), json!({"turn": 10})).await.ok();
    assert_eq!(workspace.read("turn").await, "9\n");
    workspace.restore(&named).await;
    assert_eq!(workspace.sh("ls; rm huge").await, "churn.py\nhuge\n");
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
}

#[tokio::test]
async fn a_name_protects_a_checkpoint_and_what_was_thinned_can_be_stored_again() {
    let server = Server::start(&[("CHOIR_HISTORY_BUDGET", "1M".into())]);
    let workspace = server.user("first").workspace().await;
    let version = async |n: u32| {
        workspace
            .sh(&format!(
                "[ -e /tmp/{n} ] || head -c 500K /dev/urandom > /tmp/{n}; cp /tmp/{n} file"
            ))
            .await;
        workspace.checkpoint().await
    };
    let route = workspace.route(&format!("/checkpoints/{}", version(1).await));
    assert_eq!(workspace.client.put(&route, json!({"label": "Keep"})).await.json()["named"], true);
    for n in 2..=5 {
        version(n).await;
    }
    workspace.post("/history/thin", json!({})).await.ok();
    assert_eq!(column(&workspace.items("/checkpoints?named=true").await, "label"), ["Keep"]);

    workspace.client.put(&route, json!({})).await.ok();
    workspace.post("/history/thin", json!({})).await.ok();
    workspace.client.get(&route).await.error(410, "thinned");
    let again = version(1).await;
    version(6).await;
    workspace.restore(&again).await;
    workspace.sh("cmp file /tmp/1").await;
}

#[tokio::test]
async fn packing_within_the_budget_loses_nothing() {
    let (server, workspace) = workspace().await;
    for n in 0..10 {
        workspace.write("folder/file", n.to_string()).await.ok();
    }
    let usage = workspace.post("/history/thin", json!({})).await.json();
    assert_eq!((&usage["checkpoints"], &usage["thinned"]), (&json!(10), &json!(0)));
    for (n, id) in column(&workspace.items("/checkpoints").await, "id").iter().rev().enumerate() {
        workspace.restore(id).await;
        assert_eq!(workspace.read("folder/file").await, n.to_string());
    }
    assert_eq!(server.cli(&["history", "verify", &workspace.id]), "History is sound.");
}

#[tokio::test]
async fn verify_names_the_checkpoint_and_the_file_that_are_damaged() {
    let (server, workspace) = workspace().await;
    workspace.write("docs/a.txt", "precious").await.ok();
    let id = workspace.sh("git hash-object docs/a.txt").await;
    let object = server.files_of(&workspace).with_file_name(format!(
        "history.git/objects/{}/{}",
        &id[..2],
        &id[2..40]
    ));
    fs::remove_file(&object).unwrap();
    fs::write(object, "noise").unwrap();
    assert_has(
        server.cli_error(&["history", "verify"]),
        "\"Saved docs/a.txt\" cannot give /docs/a.txt",
    );
    assert_has(server.cli_error(&["history", "verify", "nothing"]), "no such workspace");
}
