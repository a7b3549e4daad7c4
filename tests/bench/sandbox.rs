//! From asking for a workspace to the reply of its first command.

use std::process::Command;
use std::time::Instant;

use crate::support::{Server, json};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 61;

pub async fn first_command() -> Row {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let client = server.user("first");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let reply = client.workspace().await.post("/exec", json!({"command": "true"})).await;
        ours.push(milliseconds(began));
        assert_eq!(reply.json()["exit_code"], 0);

        let began = Instant::now();
        let bare =
            ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"];
        assert!(Command::new("bwrap").args(bare).status().unwrap().success());
        theirs.push(milliseconds(began));
    }
    Row {
        work: "A new workspace's first command",
        unit: "ms",
        ours: median(ours),
        peer: "bare bubblewrap",
        theirs: median(theirs),
        target: "at most 8",
    }
}
