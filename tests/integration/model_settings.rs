//! Saved models: their figures, what they cost, and testing them.

use crate::support::*;

async fn admin() -> (Server, Client) {
    let server = Server::start(&[]);
    server.cli(&["user", "add", "admin", "--admin"]);
    let client = server.token("admin", "control");
    (server, client)
}

async fn vendor(name: &str, window: u64, replies: Value) -> ModelServer {
    let model = ModelServer::start(json!([])).await;
    model.script(json!({"vendor": name, "context_tokens": window, "replies": replies})).await;
    model
}

#[tokio::test]
async fn figures_come_from_the_person_then_the_server_then_the_catalogue() {
    let (_server, client) = admin().await;
    for (name, api, model, window, context_source, price_source) in [
        ("anthropic", "anthropic", "claude-sonnet-5-6", 50_000, "server", "catalogue"),
        ("openai", "responses", "gpt-6.1-sol", 272_000, "catalogue", "catalogue"),
        ("gemini", "openai", "gemini-3.8-flash", 1_048_576, "catalogue", "catalogue"),
        ("openrouter", "openai", "anthropic/claude-sonnet-5.6", 50_000, "server", "server"),
        ("llamacpp", "anthropic", "granite-4.0-350m-Q8_0.gguf", 50_000, "server", "local"),
        ("vllm", "openai", "Qwen/Qwen3-8B", 50_000, "server", "local"),
    ] {
        let server = vendor(name, 50_000, json!([])).await;
        let mut choice = server.choice(api, model);
        let listed = client.post("/settings/model/list", choice.clone()).await.json();
        assert!(column(&listed["items"], "model").contains(&model.into()), "{listed}");
        let found = client.put("/settings/model", choice.clone()).await.json()["current"].take();
        let figures = |info: &Value| {
            json!([info["context_tokens"], info["context_source"], info["price_source"]])
        };
        assert_eq!(figures(&found), json!([window, context_source, price_source]), "{name}");
        (choice["context_tokens"], choice["input_price"]) = (json!(9000), json!(7.0));
        let entered = client.put("/settings/model", choice).await.json()["current"].take();
        assert_eq!(figures(&entered), json!([9000, "entered", "entered"]), "{name}");
        assert_eq!(entered["prices"]["output"], found["prices"]["output"]);
    }
}

#[tokio::test]
async fn the_cache_has_its_own_prices_and_does_not_use_up_the_token_budget() {
    let (_server, client) = admin().await;
    let workspace = client.workspace().await;
    let usage = json!({"input": 100_000, "cache_read": 98_000, "cache_write": 1000, "output": 100, "cost": 0.5});
    let replies = json!([{"calls": [{"name": "list", "arguments": {}}], "usage": usage}, {"text": "Done.", "usage": usage}]);
    // 1,000 plain at $2, 98,000 read at $0.10, 1,000 written at $2.50 and 100 out at $10, twice.
    for (name, api, model, cost) in [
        ("anthropic", "anthropic", "claude-sonnet-5-6", 0.0306),
        ("openai", "responses", "gpt-6.1-sol", 0.0306),
        ("openrouter", "openai", "anthropic/claude-sonnet-5.6", 1.0),
        ("llamacpp", "openai", "mine", 0.0),
    ] {
        let server = vendor(name, 200_000, replies.clone()).await;
        client.put("/settings/model", server.choice(api, model)).await.ok();
        let run = workspace.run(json!({"prompt": "Work", "max_tokens": 5000})).await;
        for priced in
            [run.get("/receipt").await, client.get(&format!("/threads/{}", run.id)).await.json()]
        {
            assert!((priced["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9, "{name}: {priced}");
            assert_eq!(priced["unpriced"], false);
        }
    }
}

#[tokio::test]
async fn a_thread_keeps_the_model_and_the_effort_that_it_chose() {
    let (_server, client) = admin().await;
    let workspace = client.workspace().await;
    let (claude, gpt) = (
        vendor("anthropic", 200_000, json!([{"text": "A"}])).await,
        vendor("openai", 200_000, json!([{"text": "B"}, {"text": "C"}])).await,
    );
    claude.script(json!({"replies": [], "workspaces": true})).await;
    let mut first = claude.choice("anthropic", "claude-sonnet-5-6");
    first["anthropic_workspace"] = json!("wrkspc_01");
    client.post("/settings/models", first).await.ok();
    let settings = client.post("/settings/models", gpt.choice("responses", "gpt-5.4")).await.json();
    let second = column(&settings["models"], "id").remove(1);
    assert_eq!(settings["current"]["model"], "claude-sonnet-5-6");

    let chosen = workspace.run(json!({"prompt": "One", "model_id": second, "effort": "max"})).await;
    workspace.run(json!({"prompt": "Other", "effort": "low"})).await;
    let follow_up = workspace.run(json!({"prompt": "Two", "follows": chosen.id})).await;
    assert_eq!(column(&json!(gpt.requests().await), "reasoning/effort"), ["xhigh", "xhigh"]);
    let sent = claude.requests().await.remove(0);
    assert_eq!(
        json!([sent["output_config"]["effort"], sent["thinking"]["display"], sent["max_tokens"]]),
        json!(["low", "summarized", 50_000])
    );

    let route = format!("/settings/models/{second}");
    assert_eq!(
        client.post(&format!("{route}/default"), json!({})).await.json()["current"]["model"],
        "gpt-5.4"
    );
    assert_eq!(client.delete(&route).await.json()["current"]["model"], "claude-sonnet-5-6");
    assert_has(
        workspace
            .post("/runs", json!({"prompt": "Three", "follows": follow_up.id}))
            .await
            .error(404, "not_found"),
        "choose another",
    );
}

#[tokio::test]
async fn the_newest_gpt_on_chat_completions_works_or_names_the_cure() {
    let (_server, client) = admin().await;
    let workspace = client.workspace().await;
    let server = vendor("openai", 200_000, json!([{"text": "Fine."}])).await;
    client.put("/settings/model", server.choice("openai", "gpt-5.6-terra")).await.ok();
    workspace.run(json!({"prompt": "Work", "effort": "high"})).await;
    client.put("/settings/model", server.choice("openai", "gpt-6.1-sol")).await.ok();
    assert_has(
        workspace.start(json!({"prompt": "Work"})).await.ends("failed").await,
        "Choose the Responses API",
    );
}

#[tokio::test]
async fn a_server_behind_another_name_teaches_what_it_needs_by_one_refusal() {
    let (_server, client) = admin().await;
    let workspace = client.workspace().await;
    for name in ["deepseek", "kimi"] {
        let first =
            vendor("anthropic", 200_000, json!([call("list", json!({})), {"text": "Listed."}]))
                .await;
        client.put("/settings/model", first.choice("anthropic", "claude-sonnet-5-6")).await.ok();
        let run = workspace.run(json!({"prompt": "List"})).await;
        let second =
            vendor(name, 200_000, json!([call("list", json!({})), {"text": "Again."}])).await;
        client.put("/settings/model", second.choice("openai", "house-model")).await.ok();
        let again = workspace.run(json!({"prompt": "Again", "follows": run.id})).await;
        second.script(json!({"replies": [{"text": "Yes."}]})).await;
        workspace.run(json!({"prompt": "Sure?", "follows": again.id})).await;
        let statuses: Vec<_> =
            second.exchanges().await.iter().map(|one| one["status"].clone()).collect();
        assert_eq!(statuses, [400, 200, 200, 200], "{name}");
    }
}

#[tokio::test]
async fn a_server_that_truncates_in_silence_is_caught_and_named() {
    let (_server, client) = admin().await;
    let workspace = client.workspace().await;
    let ollama = vendor("ollama", 4096, json!([shell("touch acted")])).await;
    client.put("/settings/model", ollama.choice("openai", "qwen3:8b")).await.ok();
    // The first is caught once the model has loaded, and the second before it is sent.
    for _ in 0..2 {
        let error = workspace
            .start(json!({"prompt": "Keep this in mind. ".repeat(1000)}))
            .await
            .ends("failed")
            .await;
        assert_has(
            &error,
            "silently truncates a request that is over its context window of about 4,096",
        );
        assert_has(&error, "OLLAMA_CONTEXT_LENGTH");
    }
    assert_eq!((ollama.requests().await.len(), workspace.has("acted").await), (1, false));
}

#[tokio::test]
async fn a_test_makes_a_round_trip_and_says_what_to_fix() {
    let (server, client) = admin().await;
    let read = call("read", json!({"path": "code.txt"}));
    let small =
        vendor("llamacpp", 8192, json!([read, {"text": "No idea."}, {"text": "I have no tools."}]))
            .await;
    let test = async |choice: Value| {
        let test = client.post("/settings/model/test", choice).await.json();
        (test["works"] == true, column(&test["steps"], "outcome"), test["steps"].to_string())
    };
    let (works, outcomes, told) = test(small.choice("openai", "mine")).await;
    assert_eq!(
        (works, json!(outcomes)),
        (true, json!(["passed", "passed", "warning", "warning", "passed"]))
    );
    assert_has(told, "--ctx-size");
    assert_has(small.last_heard().await, "The number is");
    let (works, outcomes, told) = test(small.choice("openai", "mine")).await;
    assert_eq!((works, json!(outcomes)), (false, json!(["passed", "failed"])));
    assert_has(told, "--jinja");
    assert_eq!(client.get("/settings/model").await.json()["models"], json!([]));

    let claude =
        vendor("anthropic", 200_000, json!([read, {"text": "Read."}, read, {"text": "Read."}]))
            .await;
    let cli = |variables: &[(&str, String)]| {
        let output = server.command(&["model", "test"]).envs(variables.to_vec()).output().unwrap();
        (output.status.code(), text_of(&output))
    };
    let (code, said) = cli(&claude.settings("anthropic"));
    assert_eq!(code, Some(0), "{said}");
    assert_has(said, "ok    Tool call");
    let (code, said) =
        cli(&[claude.settings("anthropic"), vec![("CHOIR_MODEL_KEY", "sk-wrong".into())]].concat());
    assert_eq!(code, Some(1));
    assert_has(said, "FAIL  Connection: The model key was refused");
    client.put("/settings/model", claude.choice("anthropic", "claude-sonnet-5-6")).await.ok();
    let token = server.cli(&["token", "create", "--user", "admin", "--scope", "control"]);
    assert_has(
        cli(&[("CHOIR_TOKEN", token), ("CHOIR_URL", server.origin())]).1,
        "$2.00 in and $10.00 out",
    );
}

#[tokio::test]
async fn the_command_line_chooses_a_model_by_its_name() {
    let (server, client) = admin().await;
    client.workspace().await;
    let claude = vendor("anthropic", 200_000, json!([{"text": "Hello."}])).await;
    for name in ["claude-sonnet-5-6", "claude-opus-5-5"] {
        client.post("/settings/models", claude.choice("anthropic", name)).await.ok();
    }
    let token = server.cli(&["token", "create", "--user", "admin", "--scope", "control"]);
    let run = |model| {
        let mut command = server.command(&["run", "Hi", "--model", model, "--effort", "high"]);
        text_of(
            &command.env("CHOIR_TOKEN", &token).env("CHOIR_URL", server.origin()).output().unwrap(),
        )
    };
    assert_has(run("opus"), "Yours are:\n  claude-sonnet-5-6\n  claude-opus-5-5");
    assert_has(run("claude-opus-5-5"), "Hello.");
    let sent = claude.requests().await.remove(0);
    assert_eq!([&sent["model"], &sent["output_config"]["effort"]], ["claude-opus-5-5", "high"]);
}
