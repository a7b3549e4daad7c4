//! The vendors' own SDKs as the measure: of our requests, by their types, and of the stand-in
//! that the other tests trust, by their parsers.

use std::process::Command;

use crate::support::*;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests");

fn two_calls() -> Value {
    json!({"text": "Reading both — é.", "calls": [
        {"name": "write", "arguments": {"path": "a.txt", "content": "long enough to be \"split\" — in pieces\n"}},
        {"name": "read", "arguments": {"path": "missing.txt"}},
    ]})
}

/// What the compiler says of these as the SDK's type for a streamed request.
fn type_errors(api: &str, requests: &[Value]) -> String {
    let (package, name) = match api {
        "anthropic" => ("@anthropic-ai/sdk", "Sdk.MessageCreateParamsStreaming"),
        "responses" => ("openai", "Sdk.Responses.ResponseCreateParamsStreaming"),
        _ => ("openai", "Sdk.Chat.ChatCompletionCreateParamsStreaming"),
    };
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(format!("{TESTS}/node_modules"), folder.path().join("node_modules"))
        .unwrap();
    std::fs::write(
        folder.path().join("requests.mts"),
        format!(
            "import type Sdk from {package:?};\nexport const all: {name}[] = {:#};",
            json!(requests)
        ),
    )
    .unwrap();
    let mut compiler = Command::new(format!("{TESTS}/node_modules/.bin/tsc"));
    text_of(
        &compiler
            .args([
                "--noEmit",
                "--strict",
                "--skipLibCheck",
                "--module",
                "nodenext",
                "requests.mts",
            ])
            .current_dir(&folder)
            .output()
            .unwrap(),
    )
}

#[tokio::test]
async fn every_request_fits_the_vendors_types() {
    for api in ["anthropic", "openai", "responses"] {
        let (_server, workspace, model) = agent(api, json!([two_calls(), {"text": "Cut", "too_long": true}, {"text": "Done."}, {"text": "Yes."}])).await;
        let run = workspace.run(json!({"prompt": "Work"})).await;
        workspace.run(json!({"prompt": "Sure?", "follows": run.id})).await;
        let mut requests = model.requests().await;
        assert_eq!((requests.len(), type_errors(api, &requests).trim()), (4, ""));
        requests[1][if api == "responses" { "input" } else { "messages" }][1]["misspelt"] =
            json!(1);
        assert_has(type_errors(api, &requests), "misspelt");
    }
}

#[tokio::test]
async fn the_vendors_parsers_read_the_stand_in_as_we_do() {
    for (api, endings, overflow) in [
        ("anthropic", ["tool_use", "max_tokens"], "prompt is too long"),
        ("openai", ["tool_calls", "length"], "maximum context length"),
        ("responses", ["completed", "max_output_tokens"], "exceeds the context window"),
    ] {
        let model = ModelServer::start(json!([two_calls(), {"text": "Cut", "too_long": true}, {"status": 429, "headers": {"retry-after": "7"}}, {"status": 529}])).await;
        let ask = |count: &str| {
            let output = Command::new("node")
                .args([
                    &format!("{TESTS}/apps/vendor-client.mjs"),
                    api,
                    &model.url_for(api),
                    MODEL_KEY,
                    count,
                ])
                .output()
                .unwrap();
            serde_json::from_slice::<Value>(&output.stdout)
                .unwrap_or_else(|_| panic!("{}", text_of(&output)))
        };
        let read = ask("4");
        assert_eq!(
            read[0],
            json!({"text": two_calls()["text"], "calls": two_calls()["calls"], "ending": endings[0], "is_counted": true})
        );
        assert_eq!(
            (&read[1]["ending"], &read[2]["retry_after"]),
            (&json!(endings[1]), &json!("7"))
        );
        assert_eq!(column(&read, "error")[2..], ["RateLimitError", "InternalServerError"]);
        model.script(json!({"replies": [], "context_tokens": 1})).await;
        let refused = ask("1")[0].take();
        assert_eq!(refused["error"], "BadRequestError");
        assert_has(&refused["message"], overflow);
    }
}
