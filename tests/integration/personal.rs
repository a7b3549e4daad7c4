//! What follows a person into every workspace.

use crate::support::*;

#[tokio::test]
async fn a_variable_is_for_one_workspace_or_for_all_and_the_nearest_wins() {
    let (server, workspace) = workspace().await;
    let (client, other) = (&workspace.client, workspace.client.workspace().await);
    workspace.apply("environment.variables = { B = 'declared', C = 'declared' }").await;
    let awkward = "it's \"$HOME\" {gate}\n`x`";
    for (route, value) in [
        ("/variables/A".into(), awkward),
        ("/variables/B".into(), "all"),
        (workspace.route("/variables/C"), "own"),
    ] {
        client.put(&route, json!({"value": value})).await.ok();
    }
    let print = r#"printf '%s|' "$A" "$B" "$C""#;
    assert_eq!(workspace.sh(print).await, format!("{awkward}|declared|own|"));
    assert_eq!(other.sh(print).await, format!("{awkward}|all||"));
    assert_eq!(server.user("second").workspace().await.sh(print).await, "|||");
    workspace.run(json!({"command": "[ $C = own ]", "in_copy": true})).await;
    server.token("first", "observer").get("/variables").await.error(403, "insufficient_scope");
    client.delete("/variables/A").await.ok();
    assert_eq!(other.sh(print).await, "|all||");
}

#[tokio::test]
async fn dotfiles_identity_time_zone_instructions_and_skills_reach_every_workspace() {
    let (_server, running, model) = agent("openai", json!([call("read", json!({"path": "/home/choir/.agents/skills/tidy/SKILL.md"})), {"text": "Done."}])).await;
    running.sh("echo mine > ~/.bashrc").await;
    let dotfiles = json!([
        {"path": "~/.bashrc", "content": "alias hello='echo hello from dotfiles'\r\n"},
        {"path": ".agents/skills/tidy/SKILL.md", "content": "---\ndescription: Tidies up\n---\nSort the imports."},
    ]);
    let setup = json!({"git_name": "A \"B\" C", "git_email": "a@example.com", "time_zone": "Asia/Tokyo", "instructions": "Answer in Welsh.", "dotfiles": dotfiles});
    running.client.put("/settings/personal", setup).await.ok();
    for workspace in [&running, &running.client.workspace().await] {
        let facts = "git init -q; git commit -q --allow-empty -m a; git log --format='%an %ae'; git branch --show-current; date +%z; cat ~/.claude/CLAUDE.md; ls ~/.claude/skills";
        assert_eq!(
            workspace.sh(facts).await,
            "A \"B\" C a@example.com\nmain\n+0900\nAnswer in Welsh.\ntidy\n"
        );
        let (_, mut terminal) = workspace.terminal().await;
        terminal.keys("hello\r").await;
        terminal.until("hello from dotfiles").await;
    }
    assert_eq!(
        running
            .sh("cat ~/.bashrc.before-choir; git config user.name Local; git config user.name")
            .await,
        "mine\nLocal\n"
    );
    running.run(json!({"prompt": "Tidy"})).await;
    for part in ["Answer in Welsh.", "Tidies up", "Sort the imports."] {
        assert_has(model.last_heard().await, part);
    }
    let refused =
        running.client.put("/settings/personal", json!({"time_zone": "Asia/Tokio"})).await;
    assert_has(refused.error(400, "invalid_request"), "not a time zone");
}

#[tokio::test]
async fn a_sign_in_reaches_the_chosen_workspaces_alone_and_stays_fresh() {
    let server = Server::start(&[]);
    let session = server.admin("first").await.0;
    let [first, chosen, other] =
        [session.workspace().await, session.workspace().await, session.workspace().await];
    let share = async |workspace: &Workspace, shared| {
        session
            .put(&workspace.route("/agent-sign-ins"), json!({"agent": "codex", "shared": shared}))
            .await
    };
    let token_in =
        async |workspace: &Workspace| workspace.sh("cat ~/.codex/auth.json || true").await;
    assert_has(share(&first, true).await.error(400, "invalid_request"), "sign in there first");
    first.sh(r#"mkdir ~/.codex; printf '"token-one"' > ~/.codex/auth.json"#).await;
    share(&first, true).await.ok();
    share(&chosen, true).await.ok();
    assert_eq!([token_in(&chosen).await, token_in(&other).await], ["\"token-one\"", ""]);
    let by_token = server
        .token("first", "control")
        .put(&other.route("/agent-sign-ins"), json!({"agent": "codex", "shared": true}))
        .await;
    by_token.error(403, "insufficient_scope");

    chosen.sh(r#"printf '"token-two"' > ~/.codex/auth.json"#).await;
    for workspace in [&chosen, &first] {
        workspace.post("/sandbox/stop", json!({})).await.ok();
    }
    assert_eq!(token_in(&first).await, "\"token-two\"");
    share(&chosen, false).await.ok();
    assert_eq!(token_in(&chosen).await, "");
    first.delete("").await.ok();
    assert_has(share(&other, true).await.error(400, "invalid_request"), "no sign-in to share");
}
