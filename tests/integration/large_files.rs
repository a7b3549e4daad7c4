//! Files in chunks, files past the limit, hard links, and what a restart reads.

use rustix::process::Signal;

use crate::support::*;

const MB: u64 = 1_000_000;

async fn stored_bytes(workspace: &Workspace) -> u64 {
    workspace.checkpoint().await;
    workspace.get("/history").await.json()["bytes"].as_u64().unwrap()
}

#[tokio::test]
async fn a_large_file_costs_only_what_changed_and_comes_back() {
    let (server, workspace) = workspace().await;
    workspace.sh("head -c 60M /dev/urandom > data; chmod 600 data").await;
    let (before, first) = (workspace.state().await, stored_bytes(&workspace).await);
    let (checkpoint, sum) = (workspace.checkpoint().await, workspace.sh("sha1sum < data").await);
    workspace.sh("{ echo start; cat data; echo end; } > new; mv new data").await;
    assert!(stored_bytes(&workspace).await - first < 2 * MB);
    workspace.restore(&checkpoint).await;

    let run = workspace.command("echo gone > data").await;
    let receipt = run.get("/receipt").await;
    assert_eq!(
        (column(&receipt["files"], "path"), &receipt["irreversible"]),
        (vec!["data".into()], &json!([]))
    );
    run.post("/undo").await.ok();
    assert_eq!(workspace.state().await, before);

    let served = workspace.get(&format!("/checkpoints/{checkpoint}/files/data")).await;
    assert_eq!(served.header("content-length"), (60 << 20).to_string());
    assert!(served.body == workspace.get("/files/data").await.body);
    let export = server.path("export");
    server.cli(&["workspace", "export", &workspace.id, export.to_str().unwrap()]);
    let show = "git fsck --strict && git show main:data | sha1sum";
    let shown = std::process::Command::new("sh")
        .args(["-c", show])
        .current_dir(export.join("history.git"))
        .output();
    assert_eq!(String::from_utf8(shown.unwrap().stdout).unwrap(), sum);
}

#[tokio::test]
async fn a_repository_with_a_large_pack_comes_back_whole() {
    let (_server, workspace) = repository().await;
    workspace.sh("head -c 52M /dev/urandom > data; git -c core.compression=0 add data; git commit -qm data
        git -c core.compression=0 gc -q; test $(stat -c %s .git/objects/pack/*.pack) -gt 52428800").await;
    let before = workspace.git_state().await;
    for line in [
        "rm -rf .git",
        "git reset -q --hard HEAD~; git reflog expire --expire=now HEAD main; git gc -q --prune=now",
    ] {
        workspace.command(line).await.post("/undo").await.ok();
        assert_eq!(workspace.git_state().await, before, "{line}");
    }
}

#[tokio::test]
async fn a_backup_holds_chunks_and_verify_finds_one_that_is_lost() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("head -c 3M /dev/urandom > data").await;
    let (before, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    // So small a change is stored loose.
    workspace.sh("echo more >> data").await;
    workspace.checkpoint().await;
    let backup = server.path("backup.tar.gz");
    server.cli(&["backup", backup.to_str().unwrap()]);
    server.stop(Signal::TERM);

    let objects = server.files_of(&workspace).with_file_name("history.git/objects");
    let lose = "for id in $(git cat-file --batch-all-objects --batch-check | awk '$2 == \"blob\" {print $1}'); do
        git cat-file blob $id | tail -c 5 | grep -qax '.*more' && rm -f $(echo $id | sed 's|..|&/|'); done";
    std::process::Command::new("sh").args(["-c", lose]).current_dir(objects).output().unwrap();
    assert_has(server.cli_error(&["history", "verify"]), "cannot give /data");

    std::fs::remove_dir_all(server.path("data")).unwrap();
    server.cli(&["restore", backup.to_str().unwrap(), "--keep-credentials"]);
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
    server.serve();
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_change_to_what_history_does_not_hold_is_on_the_receipt_and_in_the_preview() {
    let server = Server::start(&[("CHOIR_HISTORY_BUDGET", "1M".into())]);
    let workspace = server.user("first").workspace().await;
    // With enough files that checkpoints rely on the watcher.
    workspace.sh("mkdir -p filler data/deep; (cd filler; seq 1100 | xargs touch); truncate -s 65M huge untouched
        printf 'data\\n*.log\\n' > .choirignore; echo 1 | tee data/deep/a a.log b.log").await;
    workspace.checkpoint().await;
    workspace.sh("echo before the run > b.log").await;
    let run = workspace.command("echo x >> huge; echo 22 > data/deep/a; rm a.log").await;
    let receipt = run.get("/receipt").await;
    assert_eq!(column(&receipt["irreversible"], "subject"), ["a.log", "data", "huge"]);
    assert_has(&receipt["irreversible"][2]["reason"], "over the size limit");
    assert_eq!(
        column(&run.undo(json!({"dry_run": true})).await.json()["kept"], "path"),
        ["a.log", "data", "huge"]
    );
    assert_eq!(workspace.assess("rm huge").await["level"], "b");

    let run = workspace.command("echo 333 > data/deep/a").await;
    assert_eq!(column(&run.get("/receipt").await["irreversible"], "subject"), ["data"]);
}

#[tokio::test]
async fn a_change_that_is_larger_than_the_budget_can_still_be_undone() {
    let server = Server::start(&[("CHOIR_HISTORY_BUDGET", "16M".into())]);
    let workspace = server.user("first").workspace().await;
    workspace.sh("head -c 70M /dev/urandom > data").await;
    let before = workspace.sh("sha1sum data").await;
    let run = workspace.command("rm data").await;
    workspace.command("touch later").await;
    workspace.post("/history/thin", json!({})).await.ok();
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("sha1sum data").await, before);
}

#[tokio::test]
async fn hard_links_stay_one_file() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo 1 > a; mkdir in; ln a in/b; ln a c; cp a alone").await;
    for line in [
        "echo 2 >> a",
        "sed -i s/1/2/ c",
        "rm in/b",
        "rm -r a c in",
        "ln -f a alone",
        "cp a x; mv x a",
    ] {
        workspace.command(line).await.post("/undo").await.ok();
        assert_eq!(
            workspace.sh("stat -c %h a in/b c alone | xargs; cat a in/b c alone | xargs").await,
            "3 3 3 1\n1 1 1 1\n",
            "{line}"
        );
    }
}

#[tokio::test]
async fn a_restart_reads_only_the_files_that_changed() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("head -c 40M /dev/zero > large; for n in $(seq 40); do head -c 1M /dev/zero > $n; done; echo 1 > small; sleep 0.1").await;
    let checkpoint = workspace.checkpoint().await;
    server.stop(Signal::KILL);
    std::fs::write(server.files_of(&workspace).join("small"), "2\n").unwrap();
    server.serve();
    let diff = workspace
        .get(&format!("/checkpoints/{}/diff?from={checkpoint}", workspace.checkpoint().await))
        .await;
    assert_eq!(column(&diff.json()["files"], "path"), ["small"]);
    let read = |pid: i32| {
        let counts = std::fs::read_to_string(format!("/proc/{pid}/io")).unwrap_or_default();
        counts
            .lines()
            .find_map(|line| line.strip_prefix("rchar: ")?.parse::<u64>().ok())
            .unwrap_or(0)
    };
    assert!((1..10 * MB).contains(&server.descendants().into_iter().map(read).sum::<u64>()));
}

#[tokio::test]
async fn too_many_files_can_be_deleted_or_ignored() {
    let server = Server::start(&[("CHOIR_HISTORY_MAX_FILES", "100".into())]);
    let workspace = server.user("first").workspace().await;
    for cure in 0..4 {
        workspace.sh("rm -f .choirignore; mkdir -p many; cd many; seq 200 | xargs touch").await;
        assert_has(
            &workspace.post("/checkpoints", json!({})).await.error(409, "limit_reached")["message"],
            ".choirignore",
        );
        workspace.write("other", "x").await.error(409, "limit_reached");
        match cure {
            0 => drop(workspace.write(".choirignore", "many\n").await.ok()),
            1 => drop(workspace.delete("/files/many").await.ok()),
            2 => drop(workspace.post("/trash", json!({"paths": ["many"]})).await.ok()),
            _ => drop(workspace.command("rm -r many").await),
        }
        workspace.checkpoint().await;
    }
}

#[tokio::test]
async fn a_pack_that_history_does_not_hold_is_told_of_and_comes_from_a_copy() {
    let server = Server::start(&[("CHOIR_HISTORY_BUDGET", "8M".into())]);
    let workspace = server.user("first").workspace().await.with_repository("").await;
    let work = "set -e; head -c 65M /dev/urandom > data; git -c core.bigFileThreshold=1m -c core.compression=0 add data
        git commit -qm data; rm data";
    let copy = workspace.run(json!({"command": work, "in_copy": true})).await.copy().await;
    copy.post("/merge", json!({})).await.ok();
    assert_eq!(
        workspace.sh("git fsck --no-dangling; git cat-file -s main:data").await,
        "68157440\n"
    );

    let run = workspace.command("rm -rf .git").await;
    assert_has(&run.get("/receipt").await["irreversible"][0]["subject"], ".git/objects/pack/pack-");
    assert_eq!(
        column(&run.undo(json!({"dry_run": true})).await.json()["kept"], "reason"),
        ["too_large"]
    );
}

#[tokio::test]
async fn an_ignored_folder_that_is_too_large_to_watch_is_taken_as_changed() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo data > .choirignore; mkdir data; cd data; seq 100001 | xargs touch").await;
    let receipt = workspace.command("echo changed > data/99999").await.get("/receipt").await;
    assert_has(&receipt["irreversible"][0]["reason"], "too large to be watched");
}
