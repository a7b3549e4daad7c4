//! What idle sandboxes cost, with many running at once.

use std::process::{Command, Stdio};

use crate::support::{Server, json};
use crate::{Row, median, milliseconds};

const SANDBOXES: usize = 200;

pub fn megabytes(pids: impl IntoIterator<Item = i32>) -> f64 {
    let of = |pid| {
        let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))
            .expect("run this as root, who may read a daemon's memory");
        rollup
            .lines()
            .find_map(|line| line.strip_prefix("Pss:"))
            .unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse::<f64>()
            .unwrap()
    };
    pids.into_iter().map(of).sum::<f64>() * 1024.0 / 1e6
}

pub async fn idle() -> Vec<Row> {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let (client, before, mut shells) =
        (server.user("first"), megabytes([server.pid()]), Vec::new());
    let mut first_commands = Vec::new();
    for count in 1..=SANDBOXES {
        let (began, workspace) = (std::time::Instant::now(), client.workspace().await);
        workspace.post("/exec", json!({"command": "true"})).await.ok();
        first_commands.push(milliseconds(began));
        shells.push(workspace.terminal().await.1);
        if count == 1 {
            eprintln!(
                "One sandbox alone, which shares no pages with others: {:.1} MB",
                megabytes(server.descendants())
            );
        }
    }
    for shell in &mut shells {
        shell.keys("echo answered-$?\r").await;
        shell.until("answered-0").await;
    }
    assert!(
        client
            .items("/sandboxes")
            .await
            .as_array()
            .unwrap()
            .iter()
            .all(|state| state["running"] == json!(true))
    );
    let ours =
        (megabytes(server.descendants()) + megabytes([server.pid()]) - before) / SANDBOXES as f64;

    let bare = ["--unshare-all", "--ro-bind", "/", "/", "--as-pid-1", "bash", "--norc"];
    let peers: Vec<_> = (0..SANDBOXES)
        .map(|_| Command::new("bwrap").args(bare).stdin(Stdio::piped()).spawn().unwrap())
        .collect();
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    let pids = peers.iter().flat_map(|peer| {
        crate::support::descendants_of(peer.id() as i32).into_iter().chain([peer.id() as i32])
    });
    let theirs = megabytes(pids) / SANDBOXES as f64;
    peers.into_iter().for_each(|mut peer| drop(peer.wait()));
    let up_to = |count: usize| median(first_commands[count - 11..count].into());
    vec![
        Row {
            work: "An idle sandbox with one shell, 200 at once",
            unit: "MB",
            ours,
            peer: "bare bubblewrap and bash",
            theirs,
            target: "at most 10 MB",
        },
        Row {
            work: "A new workspace's first command, among 200",
            unit: "ms",
            ours: up_to(SANDBOXES),
            peer: "among 20",
            theirs: up_to(SANDBOXES / 10),
            target: "",
        },
    ]
}
