//! Probes and copies of a large workspace, beside `cp -a`, and typing during a bisection.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::history::{FILES, fill, git, start};
use crate::support::{Server, Workspace, agent, json, within};
use crate::terminal::{ECHO, KEYS, Shell};
use crate::{Row, median, milliseconds};

const CACHE_FILES: usize = 30_000;
const ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(1800);
/// It keeps both cores busy for a second, as a test suite would.
const BUSY_CHECK: &str =
    "for n in 1 2; do timeout 1 sh -c 'while :; do :; done' & done; wait; ! grep -r broken notes";

async fn large(server: &Server, times: usize) -> Workspace {
    let workspace = server.user(&format!("user{times}")).workspace().await;
    workspace.sh("mkdir node_modules").await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    fill(&server.files_of(&workspace).join("node_modules"), CACHE_FILES * times);
    fill(&server.files_of(&workspace), FILES * times);
    for change in 0..60 {
        workspace.change(&format!("echo {change} >> 0/{}/3.txt", change % 50)).await;
    }
    workspace
}

/// The times of a search that never passes.
struct Search {
    until_base: f64,
    /// Its files differ from today's in up to 50.
    probe: f64,
    /// The last state that it tries is the empty workspace.
    emptying: f64,
}

async fn search(workspace: &Workspace) -> Search {
    let (began, mut seen) = (Instant::now(), Vec::<(f64, f64)>::new());
    let route = workspace.start_bisection(json!({"command": "false"})).await;
    let total = loop {
        let search = workspace.client.get(&route).await.json();
        let probes = search["probes"].as_f64().unwrap();
        if search["status"] != "running" {
            assert_eq!(search["verdict"], "never_passed");
            break probes;
        } else if probes > seen.last().map_or(0.0, |last| last.1) {
            seen.push((milliseconds(began), probes));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    // Progress is saved a few times a second, so what is seen around the last probes is late.
    seen.retain(|(_, probes)| *probes < total - 2.0);
    let [first, .., last] = seen[..] else { panic!("it was too quick to time") };
    let probe = (last.0 - first.0) / (last.1 - first.1);
    let until_base = first.0 - first.1 * probe;
    Search { until_base, probe, emptying: milliseconds(began) - until_base - (total - 1.0) * probe }
}

async fn copy(workspace: &Workspace) -> f64 {
    rustix::fs::sync();
    let began = Instant::now();
    let run = workspace.start(json!({"command": "true", "in_copy": true})).await;
    within(PATIENCE, "it ends", async || run.get("").await["ended_at"].as_i64()).await;
    milliseconds(began)
}

fn cp(from: &Path, to: &Path) -> f64 {
    rustix::fs::sync();
    let began = Instant::now();
    assert!(Command::new("cp").arg("-a").args([from, to]).status().unwrap().success());
    milliseconds(began)
}

pub async fn beside_cp() -> Vec<Row> {
    let (server, peers) = (start(), tempfile::tempdir().unwrap());
    let (workspace, mut times) = (large(&server, 1).await, [const { Vec::new() }; 8]);
    let (files, repository) = (server.files_of(&workspace), peers.path().join("repository"));
    std::fs::create_dir(&repository).unwrap();
    fill(&repository, FILES);
    git(&repository, &["init -q", "add -A", "commit -qm all"]);
    // Nothing is deleted meanwhile: ext4 is slow to hand out inodes that were just freed.
    for round in 0..ROUNDS {
        times[0].push(cp(&files, &peers.path().join(format!("copy{round}"))));
        rustix::fs::sync();
        times[1].push(git(&repository, &[&format!("worktree add -q --detach ../tree{round}")]));
        times[2].push(copy(&workspace).await);
        times[3].push(search(&workspace).await.until_base);
        workspace.change("date +%N > 0/0/0.txt").await;
        let Search { until_base, probe, emptying } = search(&workspace).await;
        times[4].push(until_base);
        times[5].push(probe);
        times[7].push(emptying);
        // It takes the base, so the next round has none.
        times[6].push(copy(&workspace).await);
    }
    let [cp, worktree, cold_copy, base, refresh, probe, warm_copy, emptying] = times.map(median);
    let (larger, mut tenfold) = (large(&server, 10).await, Vec::new());
    for _ in 0..ROUNDS {
        tenfold.push(search(&larger).await.probe);
    }
    let row =
        |work, ours, (peer, theirs), target| Row { work, unit: "ms", ours, peer, theirs, target };
    let cp = ("cp -a", cp);
    vec![
        row("A probe of 50,000 files and a cache of 30,000", probe, cp, "at most 0.1"),
        row("×10 files", median(tenfold), ("at the first size", probe), "at most 2"),
        row("A probe of a state with none of the 50,000", emptying, cp, ""),
        row("The first base", base, cp, ""),
        row("The next base, after one edit", refresh, cp, ""),
        row("A copy's first command, where there is a base", warm_copy, cp, "0.2"),
        row("The same, with none", cold_copy, cp, "0.2"),
        row("The same", cold_copy, ("git worktree add, with no cache", worktree), ""),
    ]
}

pub async fn bisection() -> Vec<Row> {
    let (server, workspace, model) = agent("openai", json!([])).await;
    let checkpoints = workspace.written_by_three(&model, 200, 44).await;
    let (mut shell, mut usual, mut during) =
        (Shell::open(&server, &workspace).await, Vec::new(), Vec::new());
    shell.exchange(&format!("{ECHO}\r"), "ready-0").await;
    for _ in 0..KEYS {
        usual.push(shell.echo_time().await);
    }
    let route = workspace.start_bisection(json!({"command": BUSY_CHECK})).await;
    let found = loop {
        for _ in 0..100 {
            during.push(shell.echo_time().await);
        }
        let search = workspace.client.get(&route).await.json();
        if search["status"] != "running" {
            break search;
        }
    };
    assert_eq!(found["checkpoint_id"], checkpoints[44]);
    let slowest = |samples: &mut Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() * 95 / 100]
    };
    let row = |work, ours, theirs, target| Row {
        work,
        unit: "ms",
        ours,
        peer: "at rest",
        theirs,
        target,
    };
    let tail =
        row("The same, at the 95th percentile", slowest(&mut during), slowest(&mut usual), "");
    let (work, ours) =
        ("Probes to find a break among 200 checkpoints", found["probes"].as_f64().unwrap());
    vec![
        Row { work, unit: "", ours, peer: "checkpoints", theirs: 200.0, target: "at most 18" },
        row(
            "One key's echo meanwhile, with both cores busy",
            median(during),
            median(usual),
            "at most 2",
        ),
        tail,
    ]
}
