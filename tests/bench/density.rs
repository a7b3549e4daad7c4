//! What idle sandboxes cost, with many running at once.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::sandbox::new_workspace;
use crate::support::{Client, Server, descendants_of};
use crate::{Row, median};

const SANDBOXES: usize = 1000;
/// Below a user's limit on sandboxes.
const EACH_USER: usize = 200;
const ROUNDS: usize = 31;
const WATCHED_FOR: Duration = Duration::from_secs(20);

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

/// Of one core, that these processes use.
async fn percent_of_a_core(pids: &[i32]) -> f64 {
    let nanoseconds = || {
        let threads = pids.iter().flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")));
        let counts = threads
            .flatten()
            .flatten()
            .flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")));
        counts.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>()
    };
    let before = nanoseconds();
    tokio::time::sleep(WATCHED_FOR).await;
    100.0 * (nanoseconds() - before) / WATCHED_FOR.as_nanos() as f64
}

async fn first_command(client: &Client) -> f64 {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let (workspace, took) = new_workspace(client).await;
        times.push(took);
        workspace.delete("").await.ok();
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    median(times)
}

pub async fn idle() -> Vec<Row> {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let (visitor, mut shells) = (server.user("visitor"), Vec::new());
    let (alone, before) = (first_command(&visitor).await, megabytes([server.pid()]));
    for number in 0..SANDBOXES / EACH_USER {
        let client = server.user(&format!("user-{number}"));
        for _ in 0..EACH_USER {
            shells.push(new_workspace(&client).await.0.terminal().await.1);
        }
    }
    // Until the threads that the starts left have ended.
    tokio::time::sleep(WATCHED_FOR).await;
    let all = [server.descendants(), vec![server.pid()]].concat();
    let (busy, among) = (percent_of_a_core(&all).await, first_command(&visitor).await);
    let ours = (megabytes(all) - before) / SANDBOXES as f64;
    for shell in &mut shells {
        shell.keys("echo answered-$?\r").await;
        shell.until("answered-0").await;
    }
    drop((shells, server));

    let bare = ["--unshare-all", "--ro-bind", "/", "/", "--as-pid-1", "bash", "--norc"];
    let peers: Vec<_> = (0..SANDBOXES)
        .map(|_| Command::new("bwrap").args(bare).stdin(Stdio::piped()).spawn().unwrap())
        .collect();
    tokio::time::sleep(WATCHED_FOR / 2).await;
    let theirs = megabytes(descendants_of(std::process::id() as i32)) / SANDBOXES as f64;
    peers.into_iter().for_each(|mut peer| drop(peer.wait()));
    let row =
        |work, unit, ours, (peer, theirs), target| Row { work, unit, ours, peer, theirs, target };
    vec![
        row(
            "An idle sandbox with one shell, 1,000 at once",
            "MB",
            ours,
            ("bare bubblewrap and bash", theirs),
            "they fit",
        ),
        row("The processor time of those 1,000", "%", busy, ("one core", 100.0), ""),
        row(
            "A new workspace's first command, among them",
            "ms",
            among,
            ("alone", alone),
            "at most 1.5",
        ),
    ]
}
