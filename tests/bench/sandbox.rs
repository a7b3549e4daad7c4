//! From asking for a workspace to the reply of its first command.

use std::process::Command;
use std::time::Instant;

use futures::future::join_all;

use crate::history::start;
use crate::support::{Client, Server, Workspace, binary, json};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 61;
const AT_ONCE: usize = 100;
const ROUNDS_AT_ONCE: usize = 7;

fn bare() -> Command {
    let mut bare = Command::new("bwrap");
    bare.args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]);
    bare
}

/// With its milliseconds.
pub async fn new_workspace(client: &Client) -> (Workspace, f64) {
    let (began, workspace) = (Instant::now(), client.workspace().await);
    let reply = workspace.post("/exec", json!({"command": "true"})).await;
    let took = milliseconds(began);
    assert_eq!(reply.json()["exit_code"], 0);
    (workspace, took)
}

pub async fn first_command() -> Vec<Row> {
    let as_root = one_by_one("A new workspace's first command", start()).await;
    let mut server = Server::unprivileged(&[("CHOIR_LOG", "warn".into())]);
    std::fs::copy(binary().with_file_name("choir-sandbox"), server.path("choir-sandbox")).unwrap();
    server.serve();
    vec![as_root, one_by_one("The same, on a server that is not root", server).await]
}

async fn one_by_one(work: &'static str, server: Server) -> Row {
    let (client, mut ours, mut theirs) = (server.user("first"), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(new_workspace(&client).await.1);
        let began = Instant::now();
        assert!(bare().status().unwrap().success());
        theirs.push(milliseconds(began));
    }
    let (ours, theirs) = (median(ours), median(theirs));
    Row { work, unit: "ms", ours, peer: "bare bubblewrap", theirs, target: "at most 3" }
}

pub async fn at_once() -> Row {
    // The kernel takes a moment to clear away the namespaces of the round before.
    let rest = || tokio::time::sleep(std::time::Duration::from_secs(2));
    let (server, mut ours, mut theirs) = (start(), Vec::new(), Vec::new());
    let client = server.user("first");
    for _ in 0..ROUNDS_AT_ONCE {
        let began = Instant::now();
        let made = join_all((0..AT_ONCE).map(|_| new_workspace(&client))).await;
        ours.push(milliseconds(began));
        for (workspace, _) in made {
            workspace.delete("").await.ok();
        }
        rest().await;

        let began = Instant::now();
        let peers: Vec<_> = (0..AT_ONCE).map(|_| bare().spawn().unwrap()).collect();
        assert!(peers.into_iter().all(|mut peer| peer.wait().unwrap().success()));
        theirs.push(milliseconds(began));
        rest().await;
    }
    Row {
        work: "100 new workspaces at once, until all have answered",
        unit: "ms",
        ours: median(ours),
        peer: "100 bare bubblewraps",
        theirs: median(theirs),
        target: "at most 4",
    }
}
