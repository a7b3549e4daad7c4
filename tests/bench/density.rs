//! What idle sandboxes cost, with many running at once.

use std::process::{Command, Stdio};

use crate::Row;
use crate::support::{Server, json};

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

pub async fn idle_memory() -> Row {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let (client, before, mut shells) =
        (server.user("first"), megabytes([server.pid()]), Vec::new());
    for count in 1..=SANDBOXES {
        let workspace = client.workspace().await;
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
    Row {
        work: "An idle sandbox with one shell, 200 at once",
        unit: "MB",
        ours,
        peer: "bare bubblewrap and bash",
        theirs,
        target: "at most 10 MB",
    }
}
