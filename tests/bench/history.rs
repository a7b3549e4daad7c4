//! Checkpoints and restores of a large tree, beside git on a copy of it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::support::{Server, Workspace, json, memory_of};
use crate::{Row, median, milliseconds};

pub const FILES: usize = 50_000;
const ROUNDS: usize = 21;
const FIRST_ROUNDS: usize = 3;
const LARGE_ROUNDS: usize = 5;
const CHANGED: &str = "0/7/3.txt";

/// 50 files of about 1 KB to a folder, and 50 folders to a folder.
pub fn fill(root: &Path, files: usize) {
    let owner = std::os::unix::fs::MetadataExt::uid(&root.metadata().unwrap());
    for n in 0..files {
        let folder = root.join(format!("{}/{}", n / 2500, n / 50 % 50));
        if n % 50 == 0 {
            fs::create_dir_all(&folder).unwrap();
        }
        let text: String = (0..30)
            .map(|line| format!("let value_{line} = compute({});\n", n * 7919 + line * 104_729))
            .collect();
        fs::write(folder.join(format!("{}.txt", n % 50)), text).unwrap();
    }
    assert!(
        Command::new("chown")
            .arg("-R")
            .arg(format!("{owner}:{owner}"))
            .arg(root)
            .status()
            .unwrap()
            .success()
    );
    rustix::fs::sync();
}

/// With its defaults, but that it starts no housekeeping.
pub fn git(folder: &Path, commands: &[&str]) -> f64 {
    let began = Instant::now();
    for command in commands {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ]);
        assert!(git.args(command.split(' ')).current_dir(folder).status().unwrap().success());
    }
    milliseconds(began)
}

/// Its files are put there while no sandbox runs, so the time includes starting one.
pub async fn first_checkpoint(server: &Server, workspace: &Workspace, files: usize) -> f64 {
    workspace.sh("true").await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    fill(&server.files_of(workspace), files);
    let began = Instant::now();
    workspace.checkpoint().await;
    milliseconds(began)
}

/// The time, and the checkpoint from before the change.
async fn one_file(server: &Server, workspace: &Workspace, round: usize) -> (f64, String) {
    let before = workspace.checkpoint().await;
    fs::write(server.files_of(workspace).join(CHANGED), round.to_string()).unwrap();
    let began = Instant::now();
    assert_ne!(workspace.checkpoint().await, before);
    (milliseconds(began), before)
}

pub fn start() -> Server {
    Server::start(&[("CHOIR_LOG", "warn".into())])
}

pub async fn beside_git() -> Vec<Row> {
    const COMMIT: [&str; 2] = ["add -A", "commit -qm change"];
    let server = start();
    let (client, mut times, mut pair) = (server.user("first"), [const { Vec::new() }; 6], None);
    for _ in 0..FIRST_ROUNDS {
        let (workspace, copy) = (client.workspace().await, tempfile::tempdir().unwrap());
        times[0].push(first_checkpoint(&server, &workspace, FILES).await);
        fill(copy.path(), FILES);
        git(copy.path(), &["init -q"]);
        times[1].push(git(copy.path(), &COMMIT));
        pair = Some((workspace, copy));
    }
    let (workspace, copy) = pair.unwrap();
    rustix::fs::sync();
    for round in 0..ROUNDS {
        let (took, before) = one_file(&server, &workspace, round).await;
        times[2].push(took);
        let began = Instant::now();
        workspace.restore(&before).await;
        times[4].push(milliseconds(began));

        fs::write(copy.path().join(CHANGED), round.to_string()).unwrap();
        times[3].push(git(copy.path(), &COMMIT));
        times[5].push(git(copy.path(), &["reset -q --hard HEAD~"]));
        assert_eq!(
            workspace.read(CHANGED).await,
            fs::read_to_string(copy.path().join(CHANGED)).unwrap()
        );
    }
    let medians = times.map(median);
    let rows = [
        ("The first checkpoint of 50,000 files", "git add and commit", "at most 1"),
        ("A checkpoint of one file in 50,000", "git add and commit", "at most 0.25"),
        ("Its restore", "git reset --hard", "at most 0.5"),
    ];
    let row = |((work, peer, target), pair): (_, &[f64])| Row {
        work,
        unit: "ms",
        ours: pair[0],
        peer,
        theirs: pair[1],
        target,
    };
    rows.into_iter().zip(medians.chunks(2)).map(row).collect()
}

pub async fn growth() -> Row {
    let server = start();
    let client = server.user("first");
    let (small, large) = (client.workspace().await, client.workspace().await);
    first_checkpoint(&server, &small, FILES / 10).await;
    first_checkpoint(&server, &large, FILES * 10).await;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        ours.push(one_file(&server, &large, round).await.0);
        theirs.push(one_file(&server, &small, round).await.0);
    }
    Row {
        work: "A checkpoint of one file in 500,000",
        unit: "ms",
        ours: median(ours),
        peer: "in 5,000",
        theirs: median(theirs),
        target: "at most 2",
    }
}

/// The first row's peer is the size of the file.
pub async fn large_file() -> Vec<Row> {
    const BYTES: f64 = (1 << 30) as f64;
    let server = start();
    let workspace = server.user("first").workspace().await;
    let (file, mut samples) = (server.files_of(&workspace).join("data"), [const { Vec::new() }; 3]);
    let stored = async || workspace.get("/history").await.json()["bytes"].as_f64().unwrap();
    workspace.sh("head -c 1G /dev/urandom > data").await;
    workspace.checkpoint().await;
    let all = [server.descendants(), vec![server.pid()]].concat();
    let peak: u64 = all.iter().map(|pid| memory_of(*pid, "VmHWM")).sum();
    for _ in 0..LARGE_ROUNDS {
        let (before, bytes) = (workspace.checkpoint().await, stored().await);
        std::io::Write::write_all(
            &mut fs::File::options().append(true).open(&file).unwrap(),
            &[7; 1024],
        )
        .unwrap();
        let began = Instant::now();
        assert_ne!(workspace.checkpoint().await, before);
        samples[0].push(milliseconds(began));
        samples[2].push(stored().await - bytes);
        // The watcher's own checkpoint would otherwise run beside the peer.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        let began = Instant::now();
        assert!(Command::new("sha256sum").arg(&file).output().unwrap().status.success());
        samples[1].push(milliseconds(began));
    }
    let [ours, theirs, added] = samples.map(median);
    vec![
        Row {
            work: "Peak memory after the first checkpoint of 1 GiB",
            unit: "MB",
            ours: peak as f64 / 1e6,
            peer: "the file",
            theirs: BYTES / 1e6,
            target: "",
        },
        Row {
            work: "History added by 1 KB more in a 1 GiB file",
            unit: "MB",
            ours: added / 1e6,
            peer: "the file",
            theirs: BYTES / 1e6,
            target: "under 2 MB",
        },
        Row {
            work: "Its checkpoint",
            unit: "ms",
            ours,
            peer: "sha256sum",
            theirs,
            target: "at most 1",
        },
    ]
}

/// The time includes starting the sandbox.
pub async fn after_restart() -> Row {
    let mut server = start();
    let (workspace, copy) = (server.user("first").workspace().await, tempfile::tempdir().unwrap());
    first_checkpoint(&server, &workspace, FILES).await;
    fill(copy.path(), FILES);
    // git reads again the files that are as new as its index.
    std::thread::sleep(std::time::Duration::from_secs(2));
    git(copy.path(), &["init -q", "add -A", "commit -qm first", "status -s"]);
    let (newest, mut ours, mut theirs) = (workspace.checkpoint().await, Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        server.stop(rustix::process::Signal::TERM);
        server.serve();
        // A server tries its sandboxes as it starts.
        workspace.client.get("/isolation").await.ok();
        let began = Instant::now();
        assert_eq!(workspace.checkpoint().await, newest);
        ours.push(milliseconds(began));
        theirs.push(git(copy.path(), &["status -s"]));
    }
    let (ours, theirs) = (median(ours), median(theirs));
    Row {
        work: "The first checkpoint after a restart, of 50,000 files",
        unit: "ms",
        ours,
        peer: "git status",
        theirs,
        target: "at most 2",
    }
}
