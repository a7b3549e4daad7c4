//! Sixty turns against each vendor's strict stand-in, with all that can break a replay.

use crate::support::*;

const WINDOW: u64 = 24_000;
const RUNS: usize = 12;
const SUMMARY: &str = "Summary of the work so far.";

/// The stand-in's name for it, the API, the model, and whether its server tells its window.
type Vendor = (&'static str, &'static str, &'static str, bool);

const CLAUDE: Vendor = ("anthropic", "anthropic", "claude-sonnet-5-6", true);
const GPT: Vendor = ("openai", "responses", "gpt-6.1-sol", false);
const KIMI: Vendor = ("kimi", "openai", "kimi-k3", false);

async fn add(client: &Client, (vendor, api, name, tells_window): Vendor) -> (ModelServer, String) {
    let model = ModelServer::start(json!([])).await;
    model
        .script(json!({"vendor": vendor, "context_tokens": WINDOW, "caches": true, "replies": []}))
        .await;
    let mut choice = model.choice(api, name);
    choice["context_tokens"] = json!((!tells_window).then_some(WINDOW));
    let id = column(&client.post("/settings/models", choice).await.json()["models"], "id")
        .pop()
        .unwrap();
    (model, id)
}

fn five_turns(run: usize) -> Vec<Value> {
    let read = |path: &str| json!({"name": "read", "arguments": {"path": path}});
    let write =
        json!({"name": "write", "arguments": {"path": format!("out/{run}.txt"), "content": "é\n"}});
    let picture = if run == 6 { "a.png" } else { "missing.txt" };
    let calls = [
        json!([read("long.txt"), read("short.txt")]),
        json!([write]),
        json!([read(picture), read("short.txt")]),
        json!([read("short.txt")]),
        json!([]),
    ];
    let turn = |(turn, calls): (usize, Value)| {
        let text = (turn % 2 == 0).then(|| format!("Step {turn} of {run}."));
        json!({"thinking": format!("Thought {turn} of {run}"), "text": text.unwrap_or_default(), "calls": calls, "hold": (run, turn) == (2, 0)})
    };
    calls.into_iter().enumerate().map(turn).collect()
}

fn without_cache_marks(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "cache_control")
            .map(|(name, value)| (name, without_cache_marks(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_cache_marks).collect(),
        other => other.clone(),
    }
}

fn begins_with(later: &Value, earlier: &Value) -> bool {
    let (later, earlier) = (without_cache_marks(later), without_cache_marks(earlier));
    let list = if later.get("input").is_some() { "input" } else { "messages" };
    ["system", "instructions", "tools"].iter().all(|field| later[field] == earlier[field])
        && later[list].as_array().unwrap().starts_with(earlier[list].as_array().unwrap())
}

async fn lasts(vendor: Vendor, other: Vendor) {
    let mut server = Server::start(&[]);
    server.cli(&["user", "add", "admin", "--admin"]);
    let workspace = server.token("admin", "control").workspace().await;
    let models = [add(&workspace.client, vendor).await, add(&workspace.client, other).await];
    workspace.sh("seq -f 'line %g of a file that is read again and again' 100 > long.txt; echo short > short.txt").await;
    workspace.write("a.png", PICTURE).await.ok();

    let (mut follows, mut sent, mut thoughts) = (Value::Null, Vec::new(), String::new());
    for number in 0..RUNS {
        let which = usize::from([3, 9].contains(&number));
        let (model, id) = &models[which];
        model.script(json!({"replies": five_turns(number)})).await;
        let before = model.exchanges().await.len();
        let attachments = if number == 1 { json!(["a.png"]) } else { json!([]) };
        let run = workspace.start(json!({"prompt": format!("Task {number}"), "follows": follows, "model_id": id, "attachments": attachments})).await;
        if number == 2 {
            run.wait_for("model_text").await;
            run.steer(json!({"message": "Mind the tabs"})).await.ok();
            model.release().await;
        }
        run.ends("succeeded").await;
        assert_eq!(run.get("/receipt").await["turns"], 5);
        thoughts += &column(&run.events("model_thinking").await, "text").concat();
        sent.extend(
            model.exchanges().await.into_iter().skip(before).map(|exchange| (which, exchange)),
        );
        if number == 4 {
            server.crash_and_restart();
        }
        follows = json!(run.id);
    }

    for (_, exchange) in &sent {
        assert_eq!(
            (&exchange["status"], &exchange["notes"]),
            (&json!(200), &Value::Null),
            "{}",
            exchange["refusal"]
        );
    }
    let is_summary = |exchange: &Value| exchange["body"].to_string().contains("<summary_request>");
    let compactions = sent.iter().filter(|(_, exchange)| is_summary(exchange)).count();
    assert!(
        (1..6).contains(&compactions) && sent.len() == 60 + compactions,
        "{compactions} of {}",
        sent.len()
    );
    for (at, ((was, earlier), (is, later))) in sent.iter().zip(&sent[1..]).enumerate() {
        let starts_afresh = is_summary(earlier) || was != is;
        assert_eq!(
            begins_with(&later["body"], &earlier["body"]),
            !starts_afresh,
            "request {}",
            at + 1
        );
    }
    for kept in [SUMMARY, "Task 0", "Mind the tabs"] {
        assert_has(models[0].0.last_heard().await, kept);
    }
    assert_has(thoughts, "Thought 4 of 9");
}

macro_rules! vendors {
    ($($name:ident: $vendor:expr, $other:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            lasts($vendor, $other).await;
        }
    )*};
}

vendors! {
    anthropic: CLAUDE, KIMI;
    openai_responses: GPT, CLAUDE;
    openai_chat: ("openai", "openai", "gpt-5.4", false), GPT;
    gemini: ("gemini", "openai", "gemini-3.8-flash", false), CLAUDE;
    deepseek: ("deepseek", "openai", "deepseek-v4-pro", false), GPT;
    kimi: KIMI, GPT;
    openrouter: ("openrouter", "openai", "anthropic/claude-sonnet-5.6", true), KIMI;
    ollama: ("ollama", "openai", "qwen3:8b", true), CLAUDE;
    llama_cpp: ("llamacpp", "openai", "granite-4.0-350m-Q8_0.gguf", true), GPT;
    vllm: ("vllm", "openai", "Qwen/Qwen3-8B", true), KIMI;
}
