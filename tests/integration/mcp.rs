//! `/mcp`, through the official TypeScript client.

use crate::support::*;

async fn token(workspace: &Workspace, capabilities: &[&str]) -> Value {
    let access = json!({"capabilities": capabilities, "workspaces": [workspace.id]});
    workspace
        .client
        .post("/tokens", json!({"name": "Laptop", "scope": "mcp", "mcp": access}))
        .await
        .json()
}

/// The names of the tools, and the result of each call.
async fn use_tools(
    server: &Server,
    generation: &str,
    token: &Value,
    calls: Value,
) -> (Vec<String>, Vec<String>) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/apps/mcp-client.mjs");
    let arguments = [
        script,
        generation,
        &format!("{}/mcp", server.origin()),
        token["token"].as_str().unwrap(),
        &calls.to_string(),
    ];
    let output = tokio::process::Command::new("node")
        .args(arguments)
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    let found: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text_of(&output)));
    (column(&found["tools"], "name"), serde_json::from_value(found["results"].clone()).unwrap())
}

#[tokio::test]
async fn both_generations_see_and_call_only_what_the_token_names() {
    let (server, workspace, ..) = supervised(Vec::new(), &[]).await;
    let other = workspace.client.workspace().await;
    workspace.write("notes.txt", "high water").await.ok();
    other.write("notes.txt", "private").await.ok();
    workspace.sh("echo at home > ~/notes.txt; ln -s ~/notes.txt link").await;
    let token = token(&workspace, &["read"]).await;
    let calls = json!([
        ["workspaces", {}],
        ["read", {"path": "notes.txt"}],
        ["read", {"path": "notes.txt", "workspace": other.id}],
        ["write", {"path": "notes.txt", "content": ""}],
        ["start_run", {"prompt": "Delete it all"}],
        ["read", {"path": 7}],
        ["read", {"path": "~/notes.txt"}],
        ["read", {"path": "link"}],
        ["search", {"pattern": "home", "path": "~"}],
    ]);
    for generation in ["sessions", "stateless"] {
        let (tools, results) = use_tools(&server, generation, &token, calls.clone()).await;
        assert_eq!(tools, ["workspaces", "read", "list", "search"]);
        assert_eq!(
            results[..2],
            [json!([{"id": workspace.id, "name": "Project"}]).to_string(), "high water\n".into()]
        );
        for (result, part) in results[2..].iter().zip([
            "no such workspace",
            "lacks the capability `write`",
            "lacks the capability `runs`",
            "not valid",
            "can read only there",
            "can read only there",
            "can read only there",
        ]) {
            assert!(result.starts_with("Error: ") && result.contains(part), "{result}");
        }
    }
    assert_eq!(workspace.read("notes.txt").await, "high water");
    assert_has(
        workspace.client.items("/audit").await,
        "Over MCP, with the token Laptop. This token lacks the capability `write`",
    );
}

#[tokio::test]
async fn calls_pass_the_policy_and_make_one_run_that_can_be_undone() {
    let (server, workspace, _model, _) = supervised(Vec::new(), &[]).await;
    let token = token(&workspace, &["write", "exec", "runs", "history"]).await;
    let calls = json!([
        ["write", {"path": "a.txt", "content": "one"}],
        ["execute", {"command": "cp a.txt b.txt; cat b.txt"}],
        ["execute", {"command": "dd if=/dev/zero of=/dev/sda"}],
        ["execute", {"command": "git push; touch pushed"}],
    ]);
    let ((_, results), question) = tokio::join!(
        use_tools(&server, "stateless", &token, calls),
        workspace.client.choose("refuse")
    );
    assert_eq!(
        (results[1].as_str(), &question["subject"]),
        ("one", &json!("git push; touch pushed"))
    );
    assert_has(&results[2], "Error: The policy refused this.");
    assert_has(&results[3], "Error: The person refused this.");
    assert_eq!(workspace.authors().await, ["agent", "agent"]);

    let (_, started) = use_tools(
        &server,
        "sessions",
        &token,
        json!([["start_run", {"prompt": "Say so", "command": "touch unasked"}]]),
    )
    .await;
    let id = started[0].parse::<Value>().unwrap()["id"].take();
    let runs = eventually("the last run ends", async || {
        Some(workspace.items("/runs").await).filter(|runs| runs[0]["ended_at"].is_i64())
    })
    .await;
    assert_eq!(column(&runs, "status"), ["succeeded"; 2], "{runs}");
    assert_eq!(
        (&runs[1]["driver"], &runs[1]["input"]),
        (&json!("mcp"), &json!("Laptop, over MCP"))
    );
    let (_, results) = use_tools(
        &server,
        "sessions",
        &token,
        json!([["get_run", {"run": id}], ["undo", {"run": runs[1]["id"]}]]),
    )
    .await;
    assert_has(&results[0], r#""reply":"Done.""#);
    assert_eq!(workspace.sh("ls").await, "");
}

#[tokio::test]
async fn cancel_stops_waiting_calls_too_and_the_client_hears_of_an_undo() {
    let (server, workspace) = workspace().await;
    let execute = async |line: &str| {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "execute", "arguments": {"command": line}}});
        let request = server
            .token("first", "control")
            .request(Method::POST, "/mcp")
            .headers(workspace.client.headers.clone());
        request
            .header("accept", "application/json, text/event-stream")
            .json(&call)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    let (second, cancel) = (
        async { (workspace.wait_for_file("begun").await, execute("touch second").await).1 },
        async {
            workspace.wait_for_file("later").await;
            let run = workspace.items("/runs").await[0]["id"].as_str().unwrap().to_owned();
            workspace.client.post(&format!("/runs/{run}/cancel"), json!({})).await.ok();
            run
        },
    );
    let (_, refused, run) =
        tokio::join!(execute("touch begun; sleep 3; touch later; sleep 600"), second, cancel);
    assert_has(refused, "The run was stopped.");
    workspace.client.post(&format!("/runs/{run}/undo"), json!({})).await.ok();
    assert_has(execute("ls").await, "(No output.)\\n\\n<reversed");
}

#[tokio::test]
async fn revoking_a_token_withdraws_its_waiting_call() {
    let (server, workspace, ..) = supervised(Vec::new(), &[]).await;
    let (token, session) = (token(&workspace, &["exec"]).await, &workspace.client);
    let revoke = async {
        session.question().await;
        session.delete(&format!("/credentials/{}", token["id"].as_str().unwrap())).await.ok();
    };
    let ((_, results), ()) = tokio::join!(
        use_tools(&server, "stateless", &token, json!([["execute", {"command": "git push"}]])),
        revoke
    );
    assert_eq!(results, ["Error: The token was revoked."]);
    eventually("the run is cancelled", async || {
        (workspace.items("/runs").await[0]["status"] == "cancelled").then_some(())
    })
    .await;
    assert_eq!(session.items("/approvals").await, json!([]));
}

#[tokio::test]
async fn an_mcp_token_works_only_at_mcp_and_only_from_our_host_and_origin() {
    let (server, workspace, ..) = supervised(Vec::new(), &[]).await;
    let secret = token(&workspace, &["read"]).await["token"].as_str().unwrap().to_owned();
    let client = server.anonymous().with("authorization", &format!("Bearer {secret}"));
    assert_has(client.get("/workspaces").await.error(403, "insufficient_scope"), "only at /mcp");
    assert_eq!(Drive::new(&workspace, &secret).ask("PROPFIND", "", "").await.status, 401);
    assert!(!client.page("/").await.text().contains(&workspace.id));
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    for (caller, status) in [
        (client.clone(), 200),
        (server.token("first", "control"), 200),
        (server.token("first", "observer"), 403),
        (workspace.client.clone(), 401),
        (server.anonymous(), 401),
        (client.with("origin", "http://elsewhere.example"), 403),
        (client.with("host", "elsewhere.example"), 403),
    ] {
        let reply = Reply::of(
            caller
                .with("accept", "application/json, text/event-stream")
                .request(Method::POST, "/mcp")
                .json(&list),
        )
        .await;
        assert_eq!(reply.status, status, "{:?} {}", caller.headers, reply.text());
    }
    let stranger = server.user("second").workspace().await;
    for mcp in [
        Value::Null,
        json!({"capabilities": [], "workspaces": [workspace.id]}),
        json!({"capabilities": ["read"], "workspaces": [stranger.id]}),
    ] {
        workspace
            .client
            .post("/tokens", json!({"name": "Bad", "scope": "mcp", "mcp": mcp}))
            .await
            .error(400, "invalid_request");
    }
}
