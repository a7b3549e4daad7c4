//! Random changes, with checkpoints between. The seed is fixed.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// As bash reads them.
const NAMES: [&str; 10] = [
    "a",
    "b",
    "c",
    "' -x '",
    "$'new\\nline'",
    "$'\\xff\\xfe'",
    "%meta",
    ".gitignore",
    "GIT~1",
    "$'e\\xcc\\x81'",
];
/// All leave it readable: history does not hold what it cannot read.
const MODES: [&str; 5] = ["u=rwX,go=", "a=rX", "755", "u=rwX,go=rX", "u=rwX,g=rwX,o="];
const STATE: &str = "pass() { find . -mindepth 1 \\( -name filler -o -path \"./$leave\" \\) -prune -o \"$@\" | LC_ALL=C sort | cat -v; }
    pass -printf '%p %y %m %l\\n'; pass -type f -exec sha1sum {} +";
const BUSY_WRITER: &str = "cd busy; until [ -e /tmp/stop ]; do n=$((n + 1))
    mkdir -p new/in; echo $n > new/in/$((n % 7)); echo $n >> log; rm -rf $((n % 3)); mv new $((n % 3)); done";

fn path() -> impl Strategy<Value = String> {
    let name = prop_oneof![2 => select(&NAMES[..3]), 1 => select(&NAMES[..])];
    prop::collection::vec(name, 1..4).prop_map(|names| format!("./{}", names.join("/")))
}

fn change() -> impl Strategy<Value = String> {
    (0..12, path(), path(), select(&MODES[..]), 0..50).prop_map(|(kind, one, other, mode, n)| {
        let parent = |path: &str| format!("mkdir -p {}", path.rsplit_once('/').unwrap().0);
        match kind {
            0..=2 => format!("{}; printf '{n}\\r\\n\\0' > {one}", parent(&one)),
            3 => format!("find {one} -type f -exec sh -c 'echo {n} >> \"$0\"' {{}} \\;"),
            4 => format!("{}; mv -fT {one} {other}", parent(&other)),
            5 => format!("mv -fT {one} swap; mv -fT {other} {one}; mv -fT swap {other}"),
            6 => format!("rm -rf {one}; mkdir -p {one}"),
            7 => format!("rm -rf {one}; : > {one}"),
            8 => format!("rm -rf {one}; {}; ln -s {other} {one}", parent(&one)),
            9 => format!("chmod {mode} {one}"),
            10 => format!("cp -aT {one} {other}"),
            _ => format!("chmod -R u+w {one}; rm -rf {one}"),
        }
    })
}

/// Shell scripts. A change that is not possible where it falls does nothing.
fn rounds(seed: u64, count: usize) -> Vec<String> {
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let round = prop::collection::vec(change(), 4..16)
        .prop_map(|lines| format!("set +e\n{}\ntrue", lines.join("\n")));
    prop::collection::vec(round, count).new_tree(&mut runner).unwrap().current()
}

/// With enough files that checkpoints rely on the watcher.
async fn large_workspace() -> (Server, Workspace) {
    let (server, workspace) = workspace().await;
    workspace.sh("mkdir filler busy; cd filler; seq 1100 | xargs touch").await;
    workspace.checkpoint().await;
    (server, workspace)
}

fn daemon_of(server: &Server) -> Pid {
    let is_daemon = |pid: &i32| {
        let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        line.split('\0').skip(1).take(2).eq(["internal", "daemon"])
    };
    Pid::from_raw(server.descendants().into_iter().find(is_daemon).unwrap()).unwrap()
}

async fn state(workspace: &Workspace, leave: &str) -> String {
    workspace.sh(&format!("leave={leave}; {STATE}")).await
}

/// `seen` has each checkpoint with the state that it was taken of, apart from the folder `leave`.
async fn assert_each_returns(workspace: &Workspace, seen: &[(String, String)], leave: &str) {
    assert!(seen.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() > seen.len() / 2);
    // Out of order, so that restores go both ways and start from each other's results.
    for step in 0..seen.len() {
        let ((checkpoint, expected), there) =
            (&seen[step * 7 % seen.len()], state(workspace, "").await);
        let before = workspace.restore(checkpoint).await["before"].take();
        assert_eq!(&state(workspace, leave).await, expected);
        let reached = workspace.checkpoint().await;
        assert_eq!(
            workspace.get(&format!("/checkpoints/{reached}/diff?from={checkpoint}")).await.json()["files"],
            json!([])
        );
        workspace.restore(before.as_str().unwrap()).await;
        assert_eq!(state(workspace, "").await, there);
        workspace.restore(checkpoint).await;
    }
    workspace.sh("chmod -R u+w .").await;
}

#[tokio::test]
async fn any_checkpoint_returns_exactly_and_so_does_what_it_replaced() {
    for (seed, (_server, workspace)) in
        [(1, workspace().await), (2, large_workspace().await), (3, large_workspace().await)]
    {
        let mut seen = Vec::new();
        for round in rounds(seed, 20) {
            workspace.sh(&round).await;
            seen.push((workspace.checkpoint().await, state(&workspace, "").await));
        }
        assert_each_returns(&workspace, &seen, "").await;
    }
}

#[tokio::test]
async fn it_holds_while_another_program_writes() {
    let (_server, workspace) = large_workspace().await;
    let (_, mut seen) = tokio::join!(workspace.sh(BUSY_WRITER), async {
        workspace.wait_for_file("busy/log").await;
        let mut seen = Vec::new();
        for round in rounds(4, 12) {
            workspace.sh(&round).await;
            let (finished, checkpoint) =
                (workspace.sh("cat busy/log").await, workspace.checkpoint().await);
            let held = workspace
                .get(&format!("/checkpoints/{checkpoint}/files/busy/log"))
                .await
                .ok()
                .text();
            assert!(held.starts_with(&finished), "a finished write is missing");
            seen.push((checkpoint, state(&workspace, "busy").await));
        }
        workspace.sh("touch /tmp/stop").await;
        seen
    });
    seen.push((workspace.checkpoint().await, state(&workspace, "busy").await));
    assert_each_returns(&workspace, &seen, "busy").await;
}

#[tokio::test]
async fn it_holds_after_the_watcher_overflows() {
    let (server, workspace) = large_workspace().await;
    let daemon = daemon_of(&server);
    let filler = server.files_of(&workspace).join("filler");
    let appears =
        async |name: &str| eventually(name, async || fs::remove_file(filler.join(name)).ok()).await;
    let room = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let mut seen = Vec::new();
    for round in rounds(5, 5) {
        // The daemon is paused, so its queue is full before the round begins.
        let script = format!(
            "touch filler/ready; until [ -e filler/go ]; do sleep 0.01; done; rm filler/go
             for n in $(seq {}); do : > filler/$((n % 2 + 1)); done; {round}; touch filler/done",
            room.trim()
        );
        tokio::join!(workspace.sh(&script), async {
            appears("ready").await;
            kill_process(daemon, Signal::STOP).unwrap();
            fs::write(filler.join("go"), "").unwrap();
            appears("done").await;
            kill_process(daemon, Signal::CONT).unwrap();
        });
        seen.push((workspace.checkpoint().await, state(&workspace, "").await));
    }
    assert_each_returns(&workspace, &seen, "").await;
}

#[tokio::test]
async fn writes_that_raise_no_event_are_recorded() {
    const MAPPER: &str = "python3 -c \"
import mmap, os, time
memory = mmap.mmap(os.open('mapped', os.O_RDWR), 0)
for word in b'two', b'six':
    memory[:] = word
    open('/tmp/wrote-' + word.decode(), 'w').close()
    while not os.path.exists('/tmp/seen-' + word.decode()): time.sleep(0.01)\"";
    let (_server, workspace) = large_workspace().await;
    let held = async |path: &str| {
        workspace
            .get(&format!("/checkpoints/{}/files/{path}", workspace.checkpoint().await))
            .await
            .text()
    };
    workspace.sh("mkdir node_modules; printf one | tee mapped first").await;
    assert_eq!(held("first").await, "one");
    workspace.sh("ln first busy/second; printf two > busy/second").await;
    assert_eq!(held("first").await, "two");
    workspace.sh("ln first node_modules/third; printf six > node_modules/third").await;
    assert_eq!((held("first").await, held("busy/second").await), ("six".into(), "six".into()));

    workspace.sh("printf old > other").await;
    assert_eq!(held("other").await, "old");
    workspace.sh("ln -f other busy/second; printf new > busy/second").await;
    assert_eq!(held("other").await, "new");

    tokio::join!(workspace.sh(MAPPER), async {
        for word in ["two", "six"] {
            workspace.sh(&format!("until [ -e /tmp/wrote-{word} ]; do sleep 0.01; done")).await;
            assert_eq!(held("mapped").await, word);
            workspace.sh(&format!("touch /tmp/seen-{word}")).await;
        }
    });
}

#[tokio::test]
async fn a_write_through_memory_is_found_after_its_sandbox_is_killed() {
    const MAPPER: &str = "python3 -c \"
import mmap, os, time
memory = mmap.mmap(os.open('mapped', os.O_RDWR), 0)
for word in b'two', b'six':
    memory[:] = word
    while not os.path.exists('/tmp/go'): time.sleep(0.01)
time.sleep(600)\" &";
    let (server, workspace) = workspace().await;
    workspace
        .sh(&format!(
            "printf one > mapped; {MAPPER} until grep -q two mapped; do :; done; sleep 0.1"
        ))
        .await;
    workspace.checkpoint().await;
    workspace.sh("touch /tmp/go; until grep -q six mapped; do :; done").await;
    kill_process(daemon_of(&server), Signal::KILL).unwrap();
    eventually("it has died", async || {
        workspace.client.events("").await.to_string().contains("died").then_some(())
    })
    .await;
    assert_eq!(
        workspace
            .get(&format!("/checkpoints/{}/files/mapped", workspace.checkpoint().await))
            .await
            .text(),
        "six"
    );
}
