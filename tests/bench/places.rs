//! What a worker and a virtual machine cost, beside a sandbox on the server itself.

use std::time::Instant;

use crate::density::megabytes;
use crate::support::{Fleet, Nats, Server, Workspace, json, with_guest};
use crate::{Row, median, milliseconds};

const PEER: &str = "bubblewrap on the server";

fn quiet() -> Vec<(&'static str, String)> {
    vec![("CHOIR_LOG", "warn".into())]
}

async fn first_command(server: &Server, rounds: usize) -> (f64, Workspace) {
    let (client, mut samples) = (server.user("first"), Vec::new());
    loop {
        let (began, workspace) = (Instant::now(), client.workspace().await);
        assert_eq!(
            workspace.post("/exec", json!({"command": "true"})).await.json()["exit_code"],
            0
        );
        samples.push(milliseconds(began));
        if samples.len() == rounds {
            return (median(samples), workspace);
        }
        workspace.delete("").await.ok();
    }
}

async fn echo(workspace: &Workspace) -> f64 {
    let ((_, mut socket), mut samples) = (workspace.terminal().await, Vec::new());
    socket.keys("stty raw -echo; echo ready$?; cat\r").await;
    socket.until("ready0").await;
    for _ in 0..501 {
        let began = Instant::now();
        socket.keys("x").await;
        socket.until("x").await;
        samples.push(milliseconds(began));
    }
    median(samples)
}

pub async fn beside_bubblewrap() -> Vec<Row> {
    let measure = async |server: &Server, rounds| {
        let (first, workspace) = first_command(server, rounds).await;
        (first, echo(&workspace).await, megabytes(server.descendants()))
    };
    let local = measure(&Server::start(&quiet()), 21).await;
    let worker = measure(&Fleet::start(1, 2, Some(Nats::plain()), &quiet()).servers[0], 21).await;
    let vm = measure(
        &Server::start(&[with_guest(&quiet()), vec![("CHOIR_ISOLATION", "vm".into())]].concat()),
        5,
    )
    .await;
    let row = |work, unit, ours, theirs| Row { work, unit, ours, peer: PEER, theirs, target: "" };
    vec![
        row("A new workspace's first command, on a worker", "ms", worker.0, local.0),
        row("One key's echo, from a worker", "ms", worker.1, local.1),
        row("A new workspace's first command, in a VM", "ms", vm.0, local.0),
        row("One key's echo, from a VM", "ms", vm.1, local.1),
        row("An idle VM with one shell", "MB", vm.2, local.2),
    ]
}
