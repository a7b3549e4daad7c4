//! What the built-in agent is told, and what it can ask.

use crate::support::*;

const SKILL: &str = "\u{feff}---\r\nname: release\r\ndescription: Use when: cutting a release\r\n---\r\nTag it as $ARGUMENTS.\r\n";

#[tokio::test]
async fn the_prompt_states_the_facts_and_a_follow_up_hears_only_what_changed() {
    let (_server, workspace, model) =
        agent("anthropic", json!([{"text": "One."}, {"text": "Two."}])).await;
    workspace.write("choir.toml", "verifiers.unit.command = 'true # the unit tests'").await.ok();
    workspace.sh("git init -q -b trunk; echo 'Use tabs.' > AGENTS.md; ln -s AGENTS.md CLAUDE.md; git add .; git -c user.name=A -c user.email=a@example.com commit -qm 'First commit'; touch loose").await;
    workspace.sh("git config core.fsmonitor 'touch /workspace/hook-ran; false'").await;
    workspace.set_rules(json!({"allowed_hosts": ["docs.example.com"]})).await;
    let first = workspace.run(json!({"prompt": "One"})).await;
    let system = model.requests().await[0]["system"].to_string();
    for fact in [
        workspace.sh("date +%F").await.trim(),
        workspace.sh("uname -m").await.trim(),
        "## trunk",
        "?? loose",
        "First commit",
        "docs.example.com",
        "the unit tests",
    ] {
        assert_has(&system, fact);
    }
    assert_eq!((system.matches("Use tabs.").count(), workspace.has("hook-ran").await), (1, false));

    workspace.sh("rm CLAUDE.md; printf 'Use spaces.\\n@docs/more.md\\n' > AGENTS.md; mkdir docs; echo 'Be brief.' > docs/more.md").await;
    workspace.run(json!({"prompt": "Two", "follows": first.id})).await;
    let second = model.requests().await.remove(1);
    assert_eq!(second["system"].to_string(), system);
    let news = second["messages"][2].to_string();
    assert_eq!(
        ["Use spaces.", "Be brief.", "docs.example.com"].map(|part| news.contains(part)),
        [true, true, false]
    );
}

#[tokio::test]
async fn the_opening_request_leaves_room_for_a_small_model() {
    for api in ["anthropic", "openai", "responses"] {
        let (_server, workspace, _model) = agent(api, json!([{"text": "Hello."}])).await;
        let tokens = workspace.run(json!({"prompt": "Hello"})).await.get("/receipt").await["tokens"]["input"].take();
        assert!((1..=2500).contains(&tokens.as_u64().unwrap()), "{api}: {tokens}");
    }
}

#[tokio::test]
async fn nested_instructions_and_skills_are_loaded_only_when_they_are_needed() {
    let read = |path: &str| call("read", json!({"path": path}));
    let (_server, workspace, model) = agent("openai", json!([read("web/src/a.js"), read("web/src/a.js"), {"text": "Read."}, {"text": "Released."}])).await;
    workspace.sh("mkdir -p web/src api .claude/skills/cut; touch web/src/a.js; echo 'Web rule.' > web/CLAUDE.md; echo 'Source rule.' > web/src/AGENTS.md; echo 'API rule.' > api/AGENTS.md").await;
    workspace.write(".claude/skills/cut/SKILL.md", SKILL).await.ok();
    let first = workspace.run(json!({"prompt": "Read"})).await;
    let counts = |request: &Value| {
        ["Web rule.", "Source rule.", "API rule.", "Use when: cutting a release", "Tag it"]
            .map(|part| request.to_string().matches(part).count())
    };
    assert_eq!(
        model.requests().await.iter().map(counts).collect::<Vec<_>>(),
        [[0, 0, 0, 1, 0], [1, 1, 0, 1, 0], [1, 1, 0, 1, 0]]
    );
    assert_eq!(column(&workspace.items("/commands").await, "name"), ["compact", "release"]);
    workspace.run(json!({"prompt": "/release v2", "follows": first.id})).await;
    assert_has(model.last_heard().await, "Tag it as v2.");
}

#[tokio::test]
async fn the_model_hears_once_of_anothers_edit_to_a_file_that_it_read() {
    let script = json!([call("read", json!({"path": "read.txt"})), {"text": "Read."}, shell("echo own >> read.txt"), {"text": "Fine."}, {"text": "Still."}]);
    let (_server, workspace, model) = agent("openai", script).await;
    workspace.sh("echo one | tee read.txt > unread.txt").await;
    let first = workspace.run(json!({"prompt": "Read"})).await;
    workspace.sh("echo two | tee read.txt > unread.txt").await;
    let second = workspace.run(json!({"prompt": "Add", "follows": first.id})).await;
    workspace.run(json!({"prompt": "Anything new?", "follows": second.id})).await;
    let heard = model.last_heard().await;
    assert_has(&heard, "someone else\\\">\\nread.txt\\n");
    assert_eq!(heard.matches("someone else").count(), 1);
}

#[tokio::test]
async fn a_question_waits_for_the_persons_answer_unless_nobody_is_there() {
    let ask =
        call("ask", json!({"question": "Which database?", "options": ["SQLite", "PostgreSQL"]}));
    let (_server, workspace, model) =
        agent("openai", json!([ask, {"text": "Chosen."}, ask, {"text": "Assumed."}])).await;
    let run = workspace.start(json!({"prompt": "Add a store"})).await;
    assert_eq!(run.wait_for("question_asked").await["options"], json!(["SQLite", "PostgreSQL"]));
    eventually("it waits", async || (run.get("").await["status"] == "waiting").then_some(())).await;
    run.steer(json!({"message": "The small one"})).await.ok();
    run.ends("succeeded").await;
    assert_has(model.last_heard().await, "The small one");
    workspace.set_rules(json!({"profile": "unattended"})).await;
    workspace.run(json!({"prompt": "Add another"})).await;
    assert_has(model.last_heard().await, "Nobody is there to answer");
}

#[tokio::test]
async fn a_model_that_repeats_one_failing_call_is_warned_and_then_stopped() {
    let (_server, workspace, model) =
        agent("openai", json!(vec![call("read", json!({"path": "missing"})); 20])).await;
    assert_has(
        workspace.start(json!({"prompt": "Read"})).await.ends("failed").await,
        "repeated one failing call 4 times, so the run was stopped: `read missing`",
    );
    assert_eq!(model.requests().await.len(), 4);
    assert_has(model.last_heard().await, "Do not make it again");
}

#[tokio::test]
async fn a_tools_arguments_are_listed_in_the_order_in_which_a_model_writes_them() {
    let (_server, workspace, model) =
        agent("anthropic", json!([{"text": "One."}, {"text": "Two."}])).await;
    let first = workspace.run(json!({"prompt": "One"})).await;
    workspace.run(json!({"prompt": "Two", "follows": first.id})).await;
    for request in model.requests().await {
        let edit = request["tools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == "edit")
            .unwrap();
        let names: Vec<_> =
            edit["input_schema"]["properties"].as_object().unwrap().keys().collect();
        assert_eq!(names[..3], ["path", "old_text", "new_text"]);
    }
}
