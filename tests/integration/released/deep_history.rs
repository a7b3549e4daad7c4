//! A workspace whose history holds each thing that it stores in a form of its own.

use crate::support::*;

const LINKS_AND_DATABASE: &str = r#"stat -c %h large
    python3 -c 'import sqlite3; print(sqlite3.connect("notes.db").execute("SELECT * FROM notes").fetchall())'"#;

async fn state_of(workspace: &Workspace) -> String {
    workspace.git_state().await + &workspace.sh(LINKS_AND_DATABASE).await
}

/// Returns what [`check`] needs. It takes two replies of the model's.
pub async fn write(session: &Client) -> Value {
    let personal = json!({"git_name": "First", "git_email": "first@example.com", "time_zone": "UTC", "instructions": "Be brief.", "dotfiles": []});
    session.put("/settings/personal", personal).await.ok();
    // git's sample hooks are not ours to keep.
    let workspace = session.workspace().await.with_repository("--template=").await;
    let secret = json!({"value": "opens-nothing-4f9a1c77", "hosts": ["api.example.com"]});
    session.put(&workspace.route("/secrets/KEY"), secret).await.ok();
    let mut states = serde_json::Map::new();
    let mut note = async || {
        let state = state_of(&workspace).await;
        states.insert(workspace.checkpoint().await, state.into());
    };
    workspace.sh(r#"printf 'large\nsame\n*.db\n' > .gitignore; yes 'a line of a large file' | head -c 1200000 > large || true; ln large same
        python3 -c 'import sqlite3; sqlite3.connect("notes.db").executescript("CREATE TABLE notes (a); INSERT INTO notes VALUES (1)")'
        git add .; git commit -qm ignored"#).await;
    note().await;
    let undone =
        workspace.command("echo more >> large; echo 4 > file; git commit -qam 4; git tag v2").await;
    note().await;
    undone.undo(json!({})).await.ok();
    let in_copy = json!({"command": "echo copy > merged; git add merged; git commit -qm merged", "in_copy": true});
    let merged = workspace.run(in_copy).await;
    merged.copy().await.post("/merge", json!({})).await.ok();
    note().await;

    let compared = json!({"prompt": "Look", "contenders": [{}, {"effort": "high"}]});
    let threads = column(&workspace.post("/comparisons", compared).await.json()["items"], "id");
    for id in &threads {
        Run { client: session.clone(), id: id.clone() }.ends("succeeded").await;
    }
    json!({"workspace": workspace.id, "states": states, "undone": undone.id, "merged": merged.id, "compared": threads})
}

pub async fn check(client: &Client, known: &Value) {
    let id = |name: &str| known[name].as_str().unwrap().to_owned();
    let workspace = Workspace { client: client.clone(), id: id("workspace") };
    let [undone, merged] =
        ["undone", "merged"].map(|name| Run { client: client.clone(), id: id(name) });
    assert!(undone.get("").await["undone_at"].is_i64());
    let route = format!("/threads/{}/comparison", known["compared"][0].as_str().unwrap());
    assert_eq!(json!(column(&client.items(&route).await, "id")), known["compared"]);
    assert_eq!(workspace.sh("echo ${KEY:+set} $TZ").await, "set UTC\n");

    merged.undo(json!({})).await.ok();
    assert_eq!(workspace.sh("git log -1 --format=%s; test ! -e merged").await, "ignored\n");
    for (checkpoint, state) in known["states"].as_object().unwrap() {
        workspace.restore(checkpoint).await;
        assert_eq!(state_of(&workspace).await, *state);
    }
}
