//! The server is killed at its first step on disk, then from the same start at its second, and so on.
//!
//! With `KILL_AT_SENDS` set, each message to a sandbox is a step too, which takes far longer.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

fn copy(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    assert!(Command::new("cp").arg("-a").args([from, to]).status().unwrap().success());
}

/// Posts to `route` after `prepare`, and calls `check` on a new server. Returns how many died.
async fn at_each_stage(
    server: &mut Server,
    workspace: &Workspace,
    (prepare, route): (&str, &str),
    check: impl AsyncFn(),
) -> usize {
    let (library, countdown) = (server.path("countdown.so"), server.path("countdown"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/integration/support/countdown.c");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-ldl", "-o"])
            .arg(&library)
            .args(std::env::var_os("KILL_AT_SENDS").map(|_| "-DSENDS"))
            .status()
            .unwrap()
            .success()
    );
    server.stop(Signal::TERM);
    copy(&server.path("data"), &server.path("start"));
    server.settings.extend(
        [("LD_PRELOAD", &library), ("COUNTDOWN_FILE", &countdown)]
            .map(|(name, path)| (name.into(), path.display().to_string())),
    );

    for stage in 0..2000 {
        copy(&server.path("start"), &server.path("data"));
        server.serve();
        workspace.sh(prepare).await;
        fs::write(&countdown, vec![0; stage]).unwrap();
        let reply = workspace
            .client
            .request(Method::POST, &format!("/api/v1{}", workspace.route(route)))
            .send()
            .await;
        server.stop(Signal::KILL);
        fs::remove_file(&countdown).unwrap();
        assert_eq!(server.cli(&["history", "verify"]), "History is sound.", "at stage {stage}");
        server.serve();
        check().await;
        server.stop(Signal::KILL);
        if let Ok(reply) = reply {
            assert!(reply.status().is_success());
            println!("{route} was cut short at {stage} steps");
            return stage;
        }
    }
    panic!("it never finished");
}

#[tokio::test]
async fn a_checkpoint_that_is_cut_short_loses_neither_state() {
    // A few objects are written loose, and many as a pack.
    for change in ["echo new > 1", "for n in $(seq 30); do echo new $n > $n; done"] {
        let (mut server, workspace) = workspace().await;
        workspace.sh("for n in 1 2; do echo $n > $n; done").await;
        let (old, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
        let elsewhere = workspace.client.workspace().await;
        elsewhere.sh(&format!("echo 2 > 2; {change}")).await;
        let new = elsewhere.state().await;
        let check = async || {
            assert_eq!(workspace.state().await, new);
            let before = workspace.restore(&checkpoint).await["before"].take();
            assert_eq!(workspace.state().await, old);
            workspace.restore(before.as_str().unwrap()).await;
            assert_eq!(workspace.state().await, new);
        };
        assert!(at_each_stage(&mut server, &workspace, (change, "/checkpoints"), check).await >= 5);
    }
}

#[tokio::test]
async fn a_restore_that_is_cut_short_is_whole_or_never_began() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("mkdir a; echo 1 > a/1; echo 2 > b; ln -s b c").await;
    let (goal, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    workspace.sh("rm -r a c; echo 3 | tee a b d").await;
    let outcomes = std::cell::RefCell::new(Vec::new());
    let check = async || {
        let is_restored = workspace.state().await == goal;
        if is_restored {
            let all = workspace.items("/checkpoints").await;
            let before =
                all.as_array().unwrap().iter().find(|one| one["author"]["kind"] != "restore");
            workspace.restore(before.unwrap()["id"].as_str().unwrap()).await;
        }
        assert_eq!(workspace.sh("ls; cat *").await, "a\nb\nd\ne\n3\n3\n3\nunsaved\n");
        outcomes.borrow_mut().push(is_restored);
    };
    let route = format!("/checkpoints/{checkpoint}/restore");
    at_each_stage(&mut server, &workspace, ("echo unsaved > e", &route), check).await;
    let mut outcomes = outcomes.into_inner();
    outcomes.pop();
    outcomes.dedup();
    assert_eq!(outcomes, [false, true]);
}

#[tokio::test]
async fn a_prune_that_is_cut_short_keeps_all_that_is_listed() {
    let (mut server, workspace) = workspace().await;
    let mut versions = Vec::new();
    for change in ["for n in $(seq 20); do echo $n > $n; done", "rm 1", "rm 2", "rm 3"] {
        workspace.sh(&format!("{change}; head -c 600K /dev/urandom > big")).await;
        versions.push((workspace.checkpoint().await, workspace.get("/files/big").await.body));
    }
    let now = workspace.state().await;
    server.settings.push(("CHOIR_HISTORY_BUDGET".into(), "2M".into()));
    let check = async || {
        let listed = column(&workspace.items("/checkpoints").await, "id");
        assert!(matches!(listed.len(), 1 | 4), "{listed:?}");
        for (checkpoint, content) in versions.iter().filter(|(id, _)| listed.contains(id)) {
            assert!(
                workspace.get(&format!("/checkpoints/{checkpoint}/files/big")).await.body
                    == *content
            );
        }
        assert_eq!(workspace.state().await, now);
        let usage = workspace.post("/history/thin", json!({})).await.json();
        assert!(usage["bytes"].as_u64() < usage["budget_bytes"].as_u64(), "{usage}");
    };
    assert!(at_each_stage(&mut server, &workspace, ("true", "/history/thin"), check).await >= 10);
}

const GIT_WORK: &str =
    "echo 4 > file; git commit -qam 4; git branch -qD side; git stash clear; git tag v2
    git reflog expire --expire=now --all; git gc -q --prune=now";

#[tokio::test]
async fn an_undo_in_git_that_is_cut_short_is_whole_or_never_began() {
    let (mut server, workspace) = repository().await;
    let before = workspace.git_state().await;
    let run = workspace.command(GIT_WORK).await;
    let (after, outcomes) = (workspace.git_state().await, std::cell::RefCell::new(Vec::new()));
    let check = async || {
        let (state, is_undone) =
            (workspace.git_state().await, !run.get("").await["undone_at"].is_null());
        assert_eq!(&state, if is_undone { &before } else { &after });
        outcomes.borrow_mut().push(is_undone);
    };
    let route = format!("/checkpoints/{}/undo", workspace.checkpoint().await);
    at_each_stage(&mut server, &workspace, ("true", &route), check).await;
    let outcomes = outcomes.into_inner();
    assert!(
        !outcomes[0] && outcomes.iter().filter(|is_undone| **is_undone).count() > 2,
        "{outcomes:?}"
    );
}

#[tokio::test]
async fn a_merge_that_is_cut_short_loses_nothing_and_can_be_finished() {
    let (mut server, workspace) = repository().await;
    workspace.sh("echo '*.log' > .choirignore").await;
    let before = workspace.git_state().await;
    let work = "echo 4 > file; git commit -qam 4; git tag v2; echo made > a.log";
    let run = workspace.run(json!({"command": work, "in_copy": true})).await;
    let copy = run.copy().await;
    let (made, receipt, kept) =
        (copy.git_state().await, run.get("/receipt").await, std::cell::Cell::new(0));
    let check = async || {
        if run.get("").await["copy"] == "open" {
            assert_eq!(copy.git_state().await, made);
            kept.set(kept.get() + 1);
            let reply = copy.post("/merge", json!({})).await;
            if reply.status == 409 {
                let resolutions = settled(&reply.error(409, "conflict"), json!("undo"));
                assert_eq!(column(&resolutions, "encoded_path"), ["a.log"]);
                copy.post("/merge", json!({"resolutions": resolutions})).await.ok();
            }
        }
        assert_eq!(workspace.git_state().await, made);
        assert_eq!(run.get("/receipt").await, receipt);
        run.post("/undo").await.ok();
        workspace.sh("rm a.log").await;
        assert_eq!(workspace.git_state().await, before);
    };
    let stages = at_each_stage(&mut server, &copy, ("true", "/merge"), check).await;
    assert!((3..=stages).contains(&kept.get()), "{} of {stages}", kept.get());
}
