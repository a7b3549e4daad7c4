//! An agent's edit of one file in a large tree, with a model that answers at once: the built-in
//! agent in its sandbox, and pi with none.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use futures::StreamExt;

use crate::caddy::Started;
use crate::history::{FILES, fill, first_checkpoint};
use crate::support::{Method, ModelServer, Server, Value, call, json, pi};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 21;
const FILE: &str = "0/7/3.txt";
const PROMPT: &str = "Rename it.";

/// Each round renames what the last one did.
fn replies(round: usize, edit: fn(String, String) -> Value) -> Value {
    let name = |round| format!("let value_0{} ", "x".repeat(round));
    let edit = call("edit", edit(name(round), name(round + 1)));
    json!({"replies": [call("read", json!({"path": FILE})), edit, {"text": "Done."}]})
}

pub async fn beside_pi() -> Vec<Row> {
    let model = ModelServer::start(json!([])).await;
    let server =
        Server::start(&[model.settings("openai"), vec![("CHOIR_LOG", "warn".into())]].concat());
    let workspace = server.user("first").workspace().await;
    first_checkpoint(&server, &workspace, FILES).await;
    let events =
        workspace.client.request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    let mut events = eventsource_stream::EventStream::new(events.bytes_stream());

    let (home, tree) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fill(tree.path(), FILES);
    pi::set_up(home.path(), &model);
    let start_pi = || {
        let mut command = Command::new(pi::PROGRAM);
        command.args(pi::ARGUMENTS.split(' ')).envs(pi::variables(home.path())).current_dir(&tree);
        command.env("OPENAI_API_KEY", crate::support::MODEL_KEY);
        Started(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    };
    let mut edits = 0;
    let mut ask_pi = async |kept: Option<&mut Started>| {
        let edit = |old, new| json!({"path": FILE, "edits": [{"oldText": old, "newText": new}]});
        model.script(replies(edits, edit)).await;
        edits += 1;
        let (began, mut new) = (Instant::now(), None);
        let Started(pi) = kept.unwrap_or_else(|| new.insert(start_pi()));
        writeln!(pi.stdin.as_mut().unwrap(), "{}", json!({"type": "prompt", "message": PROMPT}))
            .unwrap();
        let mut lines = BufReader::new(pi.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(r#""type":"agent_settled""#)));
        milliseconds(began)
    };

    let (mut times, mut kept, mut follows) = ([const { Vec::new() }; 4], start_pi(), None);
    for round in 0..2 * ROUNDS {
        let edit = |old, new| json!({"path": FILE, "old_text": old, "new_text": new});
        model.script(replies(round, edit)).await;
        let (began, goes_on) = (Instant::now(), round % 2 == 1);
        let request = json!({"prompt": PROMPT, "follows": follows.as_ref().filter(|_| goes_on)});
        let run = workspace.start(request).await;
        loop {
            let event: Value = serde_json::from_str(&events.next().await.unwrap().unwrap().data)
                .unwrap_or_default();
            let changed = &event["event"]["run"];
            if changed["id"] == run.id && !changed["ended_at"].is_null() {
                break assert_eq!(changed["status"], "succeeded");
            }
        }
        times[usize::from(goes_on)].push(milliseconds(began));
        if goes_on {
            follows = Some(run.id);
        }
        times[2 + usize::from(goes_on)].push(ask_pi(goes_on.then_some(&mut kept)).await);
    }
    let edited = std::fs::read_to_string(tree.path().join(FILE)).unwrap();
    assert!(edited.contains(&"x".repeat(2 * ROUNDS)));
    assert_eq!(workspace.read(FILE).await, edited);
    let [new, follow_up, started, running] = times.map(median);
    let row = |work, ours, peer, theirs| Row {
        work,
        unit: "ms",
        ours,
        peer,
        theirs,
        target: "at most 1",
    };
    vec![
        row("A task that edits one file in 50,000", new, "pi, from its start", started),
        row("The same, as a follow-up", follow_up, "pi, still running", running),
    ]
}
