//! The session against a scripted agent, for what the real ones cannot be made to do on cue.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use super::*;

struct Peer {
    session: AcpSession,
    heard: Lines<BufReader<DuplexStream>>,
    said: DuplexStream,
    /// All but `Progress`.
    events: Vec<AgentEvent>,
}

impl Peer {
    async fn new(options: AcpOptions, introduction: Value) -> Self {
        let ((input, heard), (said, output)) = (tokio::io::duplex(9999), tokio::io::duplex(9999));
        let session = AcpSession::new(Box::new(input), Box::new(output), options);
        let mut peer =
            Self { session, heard: BufReader::new(heard).lines(), said, events: Vec::new() };
        peer.answer("initialize", introduction).await;
        peer
    }

    /// With a prompt under way, whose request it returns.
    async fn at_work() -> (Self, Value) {
        let steers = json!({"protocolVersion": 1, "_meta": {"steering": {"supported": true}}});
        let mut peer = Self::new(AcpOptions::default(), steers).await;
        peer.answer("session/new", json!({"sessionId": "s"})).await;
        peer.session.prompt(Message::new("Work"));
        let prompt = peer.hears("session/prompt").await;
        peer.events.clear();
        (peer, prompt)
    }

    /// Returns once the session has read it.
    async fn says(&mut self, message: Value) {
        self.said.write_all(format!("{message}\nread\n").as_bytes()).await.unwrap();
        loop {
            match self.session.next().await.unwrap() {
                AgentEvent::Junk(_) => return,
                AgentEvent::Progress => {}
                event => self.events.push(event),
            }
        }
    }

    async fn updates(&mut self, update: Value) {
        self.says(json!({"method": "session/update", "params": {"update": update}})).await;
    }

    async fn hears(&mut self, method: &str) -> Value {
        let request: Value = self.heard.next_line().await.unwrap().unwrap().parse().unwrap();
        assert_eq!(request["method"], method);
        request
    }

    async fn replies(&mut self, request: &Value, result: Value) {
        self.says(json!({"id": request["id"], "result": result})).await;
    }

    /// Returns the request's parameters.
    async fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.hears(method).await;
        self.replies(&request, result).await;
        request["params"].take()
    }
}

fn chunk(text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}

fn ended() -> Value {
    json!({"stopReason": "end_turn"})
}

#[tokio::test]
async fn history_that_is_loaded_is_not_news_even_if_it_comes_after_the_reply() {
    let options = AcpOptions { resume: Some("old".into()), ..AcpOptions::default() };
    let loads = json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}});
    let mut peer = Peer::new(options, loads).await;
    let load = peer.hears("session/load").await;
    assert_eq!(load["params"], json!({"sessionId": "old", "cwd": "", "mcpServers": []}));
    peer.updates(chunk("Before")).await;
    peer.updates(json!({"sessionUpdate": "plan", "entries": [{"content": "Old"}]})).await;
    peer.updates(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "status": "completed"}))
        .await;
    peer.replies(&load, Value::Null).await;
    peer.updates(chunk("Late")).await;
    peer.session.prompt(Message::new("Go on"));
    peer.updates(chunk("New")).await;
    let opened = AgentEvent::Opened { session: "old".into(), resumed: true };
    assert_eq!(peer.events, [opened, AgentEvent::Turn, AgentEvent::Text("New".into())]);
}

#[tokio::test]
async fn a_steer_that_crosses_the_end_or_fails_becomes_the_next_prompt() {
    for outcome in ["promptRequired", "failed"] {
        let (mut peer, prompt) = Peer::at_work().await;
        peer.session.steer(Message::new("One more thing"));
        let steer = peer.hears("_session/steering").await;
        assert_eq!(steer["params"]["_meta"]["steering"]["idleBehavior"], "promptRequired");
        peer.replies(&prompt, ended()).await;
        peer.replies(&steer, json!({"outcome": outcome})).await;
        assert_eq!(peer.events, []);
        let next = peer.answer("session/prompt", ended()).await;
        assert_eq!(next["prompt"][0]["text"], "One more thing");
        assert_eq!(peer.events, [AgentEvent::Done(Ok(()))]);
    }
}

#[tokio::test]
async fn an_error_that_codex_will_retry_is_no_failure() {
    let (mut peer, prompt) = Peer::at_work().await;
    let news = json!({"codex": {"error": {"message": "Reconnecting", "willRetry": true}}});
    peer.updates(json!({"sessionUpdate": "session_info_update", "_meta": news})).await;
    peer.replies(&prompt, ended()).await;
    let retrying = AgentEvent::Retrying { reason: "Reconnecting".into(), wait: None };
    assert_eq!(peer.events, [AgentEvent::Turn, retrying, AgentEvent::Done(Ok(()))]);
}

#[tokio::test]
async fn mode_model_and_the_nearest_effort_are_set_as_options_and_a_later_mode_is_told() {
    let option = |category: &str, values: &[&str]| {
        let named = |value: &&str| json!({"value": value, "name": value.to_uppercase()});
        let group = json!({"group": "all", "options": values.iter().map(named).collect::<Value>()});
        json!({"id": category, "category": category, "currentValue": values[0], "options": [group]})
    };
    let offered = [
        option("mode", &["auto", "default", "plan"]),
        option("model", &["small", "large"]),
        option("thought_level", &["none", "low", "high"]),
    ];
    let (model, effort) = (Some("large".into()), Some(Effort::Max));
    let wanted = AcpOptions { model, effort, ..AcpOptions::default() };
    let mut peer = Peer::new(wanted, json!({"protocolVersion": 1})).await;
    peer.answer("session/new", json!({"sessionId": "s", "configOptions": offered})).await;
    for (id, value) in [("mode", "default"), ("model", "large"), ("thought_level", "high")] {
        let set = peer.answer("session/set_config_option", json!({})).await;
        assert_eq!(set, json!({"sessionId": "s", "configId": id, "value": value}));
    }
    peer.updates(json!({"sessionUpdate": "current_mode_update", "currentModeId": "plan"})).await;
    let mode = |name: &str| AgentEvent::Mode(name.into());
    let opened = AgentEvent::Opened { session: "s".into(), resumed: false };
    assert_eq!(peer.events, [mode("DEFAULT"), opened, mode("PLAN")]);
}
