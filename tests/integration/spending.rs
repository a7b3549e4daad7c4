//! The caps on what a sandbox's own programs spend on the model.

use crate::support::*;

/// Each of its replies costs $0.10, and $0.35 may be spent.
async fn capped() -> (Server, Workspace, ModelServer) {
    let reply = json!({"text": "Relayed.", "usage": {"input": 10, "output": 1000}});
    let model = ModelServer::start(json!(vec![reply; 20])).await;
    let prices = [
        ("CHOIR_MODEL_INPUT_PRICE", "0".into()),
        ("CHOIR_MODEL_OUTPUT_PRICE", "100".into()),
        ("CHOIR_MAX_COST_USD", "0.35".into()),
    ];
    let server = Server::start(&[&model.settings("anthropic"), &prices[..]].concat());
    let workspace = server.user("first").workspace().await;
    (server, workspace, model)
}

fn call_of(model: &str) -> String {
    let body = json!({"model": model, "max_tokens": 1000, "stream": true, "messages": [{"role": "user", "content": "Hi"}]});
    format!(
        "curl -s $ANTHROPIC_BASE_URL/v1/messages -H \"x-api-key: $ANTHROPIC_API_KEY\" -H 'anthropic-version: 2023-06-01' -d '{body}'"
    )
}

#[tokio::test]
async fn calls_side_by_side_stay_under_the_cap_and_a_restart_forgets_nothing() {
    let (mut server, workspace, model) = capped().await;
    let burst =
        format!("for n in $(seq 10); do {} > $n & done; wait; cat [0-9]*", call_of("scripted"));
    let replies = workspace.sh(&burst).await;
    assert_eq!(
        [replies.matches("Relayed.").count(), replies.matches("spending cap").count()],
        [3, 7]
    );
    server.crash_and_restart();
    assert_has(workspace.sh(&call_of("scripted")).await, "$0.35 a day: $0.05 is left");

    let run = workspace.run(json!({"command": burst})).await;
    assert_has(run.events("tool_output").await, "$0.35 for this run");
    assert_eq!(model.requests().await.len(), 6);
    let yesterday = "UPDATE spending SET spent_at = spent_at - 86400000";
    sqlx::raw_sql(yesterday).execute(&mut server.database().await).await.unwrap();
    assert_has(workspace.sh(&call_of("scripted")).await, "Relayed.");
}

#[tokio::test]
async fn a_call_is_priced_as_the_model_that_it_names() {
    let model = ModelServer::start(json!(vec![
        json!({"text": "Relayed.", "usage": {"input": 1000, "output": 800}});
        2
    ]))
    .await;
    // Its own model is on this machine, and free.
    let cap = ("CHOIR_MAX_COST_USD", "0.018".into());
    let server = Server::start(&[model.settings("anthropic"), vec![cap]].concat());
    let workspace = server.user("first").workspace().await;
    assert_has(workspace.sh(&call_of("claude-opus-5-5")).await, "this call could cost $0.02");
    assert_has(workspace.sh(&call_of("scripted")).await, "Relayed.");
    assert_has(workspace.sh(&call_of("claude-sonnet-5")).await, "Relayed.");
    let used = workspace.client.events("").await;
    let used =
        used.as_array().unwrap().iter().rfind(|one| one["event"]["type"] == "model_used").unwrap();
    assert_eq!(
        (&used["event"]["model"], &used["event"]["cost_usd"]),
        (&json!("claude-sonnet-5"), &json!(0.01))
    );
}
