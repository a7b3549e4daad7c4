//! What broke this? The search's own property test is in its crate.

use crate::support::*;

const CHECK: &str = "! grep -r broken notes";

#[track_caller]
fn assert_blames_nothing(found: &Value, verdict: &str) {
    let seen = [&found["status"], &found["verdict"], &found["checkpoint_id"]];
    assert_eq!(seen, [&json!("succeeded"), &json!(verdict), &Value::Null], "{found}");
}

#[tokio::test]
async fn a_break_among_200_checkpoints_by_three_writers_is_found_in_18_probes() {
    let (_server, workspace, model) = agent("openai", json!([])).await;
    let checkpoints = workspace.written_by_three(&model, 200, 44).await;
    let found = workspace.bisect(CHECK).await;
    assert_eq!(
        (&found["checkpoint_id"], &found["undo_passes"]),
        (&json!(checkpoints[44]), &json!(true)),
        "{found}"
    );
    assert!(found["probes"].as_u64().unwrap() <= 18 && found["states"] == 201, "{found}");
    let suspect = &found["suspects"][0];
    assert_eq!(
        json!([
            suspect["thread_title"],
            suspect["checkpoint"]["author"]["kind"],
            suspect["checkpoint"]["turn"]
        ]),
        json!(["Write note 44", "agent", 1])
    );
    workspace.post(&format!("/checkpoints/{}/undo", checkpoints[44]), json!({})).await.ok();
    workspace.sh(CHECK).await;
}

#[tokio::test]
async fn it_steps_over_what_does_not_build_and_narrows_to_one_hunk() {
    let (_server, workspace) = workspace().await;
    workspace.write("choir.toml", "verifiers.tests.command = 'python3 check.py'").await.ok();
    workspace.change("seq -f 'v%g = 1' 60 > values.py; echo 'import values; assert values.v30 == 1' > check.py").await;
    for line in ["echo 'def f(:' >> values.py", "touch a", "touch b", "sed -i '$d' values.py"] {
        workspace.change(line).await;
    }
    let culprit = workspace.change("sed -i -E '/^v(5|30|50) /s/1$/2/' values.py; touch c").await;
    for line in ["touch d", "echo 'def f(:' >> values.py", "touch e", "sed -i '$d' values.py"] {
        workspace.change(line).await;
    }
    let found = workspace
        .client
        .ended(&workspace.start_bisection(json!({"verifier": "tests"})).await)
        .await;
    assert_eq!(found["checkpoint_id"], culprit, "{found}");
    let hunks = found["hunks"][0]["hunks"].as_array().unwrap();
    assert_eq!((found["hunks"].as_array().unwrap().len(), hunks.len()), (1, 1), "{found}");
    assert_has(&hunks[0], "v30 = 2");
}

#[tokio::test]
async fn an_old_break_that_was_fixed_is_not_blamed_and_an_undo_that_does_not_help_is_not_offered() {
    let (_server, workspace) = workspace().await;
    for line in [
        "mkdir notes; echo fine > notes/a",
        "echo broken > notes/a",
        "touch b",
        "echo mended > notes/a",
    ] {
        workspace.change(line).await;
    }
    let culprit = workspace.change("echo broken > notes/c").await;
    workspace.change("echo broken > notes/d").await;
    let found = workspace.bisect(CHECK).await;
    assert_eq!(
        (&found["checkpoint_id"], &found["undo_passes"]),
        (&json!(culprit), &json!(false)),
        "{found}"
    );
}

#[tokio::test]
async fn a_new_test_can_be_kept_in_every_probe() {
    let (_server, workspace) = workspace().await;
    workspace.change("echo 1 > value").await;
    let culprit = workspace.change("echo 2 > value").await;
    workspace.change("echo 'grep 1 value' > check.sh").await;
    assert_blames_nothing(&workspace.bisect("sh check.sh").await, "never_passed");
    let route =
        workspace.start_bisection(json!({"command": "sh check.sh", "keep": ["check.sh"]})).await;
    assert_eq!(workspace.client.ended(&route).await["checkpoint_id"], culprit);
}

#[tokio::test]
async fn it_says_when_the_command_is_flaky_or_broke_outside_history() {
    let outside = Outside::start();
    let server = Server::start(&outside.settings());
    let workspace = server.user("first").workspace().await;
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    workspace.write("choir.toml", "verifiers.tests.command = 'cat node_modules/dep'").await.ok();
    workspace.run(json!({"command": "mkdir node_modules; touch a node_modules/dep"})).await;
    workspace.change("rm node_modules/dep; touch b").await;
    assert_blames_nothing(&workspace.bisect("cat node_modules/dep").await, "outside_history");
    workspace.run(json!({"command": "mkdir -p node_modules; touch node_modules/dep; printf '\\nverifiers.lint.command = \"false\"' >> choir.toml"})).await;
    assert_blames_nothing(&workspace.bisect("false").await, "never_passed");
    assert_blames_nothing(&workspace.bisect("exit 125").await, "unknown");

    // It passes in the first probe, and fails once the page has changed.
    let page = outside.publish("/coin", json!({"body": "heads"})).await;
    let route = workspace
        .start_bisection(
            json!({"command": format!("side=$(curl -fsS {page}); sleep 2; test $side = heads")}),
        )
        .await;
    eventually("it has asked", async || outside.requests().await.get(0).cloned()).await;
    outside.publish("/coin", json!({"body": "tails"})).await;
    assert_blames_nothing(&workspace.client.ended(&route).await, "flaky");
}

#[tokio::test]
async fn a_bad_request_names_its_cause_and_a_search_can_be_stopped() {
    let (_server, workspace) = workspace().await;
    workspace.change("touch a").await;
    for (request, cause) in [
        (json!({}), "either"),
        (json!({"command": "true", "verifier": "tests"}), "either"),
        (json!({"verifier": "tests"}), "declares no verifier `tests`"),
        (json!({"command": "true", "timeout_seconds": 0}), "from 1 to"),
    ] {
        assert_has(
            workspace.post("/bisections", request).await.error(400, "invalid_request"),
            cause,
        );
    }
    let route = workspace.start_bisection(json!({"command": "sleep 600"})).await;
    let stopped = workspace.client.post(&format!("{route}/cancel"), json!({})).await.json();
    assert_eq!(
        [&stopped["status"], &stopped["summary"]],
        ["failed", "It was stopped before it was done."]
    );
}

#[tokio::test]
async fn the_agent_has_it_as_a_tool() {
    let replies = json!([call("bisect", json!({"command": CHECK})), {"text": "Found it."}]);
    let (_server, workspace, model) = agent("anthropic", replies).await;
    workspace.change("mkdir notes; echo fine > notes/a").await;
    let culprit = workspace.change("echo broken > notes/a").await;
    workspace.change("touch later").await;
    workspace.run(json!({"prompt": "What broke it?"})).await;
    let heard = model.last_heard().await;
    for part in [&culprit, r"-fine\n+broken", "With this change undone, it passes"] {
        assert_has(&heard, part);
    }
}
