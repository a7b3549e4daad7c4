//! Files that a program holds open, and databases that it keeps writing to.

use crate::support::*;

/// Holds a database open, and with `busy` keeps writing to it.
const SERVER: &str = "import os, signal, sqlite3, sys, time
db = sqlite3.connect('app.db', isolation_level=None, timeout=30)
signal.signal(signal.SIGTERM, lambda *_: (db.close(), os._exit(0)))
db.execute('pragma journal_mode=' + sys.argv[1])
db.execute('pragma wal_autocheckpoint=20')
db.execute('create table if not exists notes (text, filler)')
db.execute('insert into notes values (?, 0)', ['first'])
open('/tmp/ready', 'w')
while True:
    if 'busy' in sys.argv:
        db.execute('insert into notes values (?, randomblob(9000))', ['busy'])
        db.execute('delete from notes where rowid < last_insert_rowid() - 200')
    time.sleep(0.002)";
const SQL: &str = "sql() { python3 -c 'import sqlite3, sys; db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
print(*[row[0] for row in db.execute(sys.argv[2])])' \"$@\"; }";

async fn serve(workspace: &Workspace, arguments: &str) {
    workspace.write("server.py", SERVER).await.ok();
    let start = format!(
        "rm -f /tmp/ready; setsid python3 server.py {arguments} >/dev/null 2>&1 &
        until [ -e /tmp/ready ]; do sleep 0.02; done"
    );
    workspace.sh(&start).await;
}

#[tokio::test]
async fn a_database_that_a_server_holds_open_is_replaced_only_once_that_is_stopped() {
    let (_server, workspace) = workspace().await;
    serve(&workspace, "wal").await;
    let run =
        workspace.command(&format!("{SQL}; sql app.db 'delete from notes'; echo x > other")).await;
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["app.db", "other"]);

    let refusal = run.undo(json!({})).await.error(409, "in_use");
    assert_has(&refusal["message"], "app.db is open for writing in `python3 server.py wal`");
    assert!(workspace.has("other").await);
    assert_eq!(run.undo(json!({"dry_run": true})).await.json()["writers"], refusal["writers"]);
    run.undo(json!({"stop": [1]})).await.error(409, "in_use");

    run.undo(json!({"stop": [refusal["writers"][0]["pid"]]})).await.ok();
    let look = format!(
        "{SQL}; ! pgrep -f '^python3 server'; sql app.db 'select text from notes'; sql app.db 'pragma integrity_check'"
    );
    assert_eq!(workspace.sh(&look).await, "first\nok\n");
    assert!(!workspace.has("other").await);
}

#[tokio::test]
async fn a_reader_stops_nothing_and_a_writer_outside_the_sandbox_does() {
    let (server, workspace) = workspace().await;
    workspace.sh("echo 1 | tee read written").await;
    let run = workspace.command("echo 2 | tee read written").await;
    workspace.sh("setsid sleep 600 < read >/dev/null 2>&1 &").await;
    let held = std::fs::File::options()
        .append(true)
        .open(server.files_of(&workspace).join("written"))
        .unwrap();
    let refusal = run.undo(json!({})).await.error(409, "in_use");
    assert_eq!(
        refusal["writers"],
        json!([{"path": "written", "pid": null, "command": "a program outside the sandbox"}])
    );
    drop(held);
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("cat read written").await, "1\n1\n");
}

#[tokio::test]
async fn each_checkpoint_of_a_busy_database_is_sound_and_a_later_write_is_a_conflict() {
    for journal in ["wal", "delete"] {
        let (_server, workspace) = workspace().await;
        serve(&workspace, &format!("{journal} busy")).await;
        let mut checkpoints = Vec::new();
        for round in 0..12 {
            workspace.sh("sleep 0.05").await;
            checkpoints.push(
                workspace
                    .post("/checkpoints", json!({"label": format!("Round {round}")}))
                    .await
                    .id(),
            );
        }
        let run = workspace.command(&format!("{SQL}; sql app.db 'create table added (x)'")).await;
        workspace.sh("sleep 0.1").await;
        let plan = run.undo(json!({"dry_run": true})).await;
        if journal == "wal" {
            let resolutions = settled(&plan.error(409, "conflict"), json!("undo"));
            let plan = run.undo(json!({"dry_run": true, "resolutions": resolutions})).await.json();
            run.undo(json!({"resolutions": resolutions, "stop": [plan["writers"][0]["pid"]]}))
                .await
                .ok();
            assert_eq!(
                workspace.sh(&format!("{SQL}; sql app.db 'select name from sqlite_master'")).await,
                "notes\n"
            );
        }
        workspace.post("/sandbox/stop", json!({})).await.ok();
        let mut held = 0;
        for checkpoint in checkpoints {
            held += usize::from(workspace.restore(&checkpoint).await["kept"] == json!([]));
            assert_eq!(
                workspace.sh(&format!("{SQL}; sql app.db 'pragma integrity_check'")).await,
                "ok\n"
            );
        }
        // With a rollback journal it cannot be held still, and history then says that it lacks it.
        assert!(held == 12 || journal == "delete", "{held}");
    }
}

#[tokio::test]
async fn a_file_that_keeps_being_rewritten_neither_floods_the_list_nor_pushes_out_the_persons_work()
{
    let server = Server::start(&[("CHOIR_HISTORY_BUDGET", "2M".into())]);
    let workspace = server.user("first").workspace().await;
    workspace.write("notes", "0").await.ok();
    let rewrite = async |round: u64| {
        let mut state = round + 1;
        let byte = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        };
        std::fs::write(
            server.files_of(&workspace).join("state.db"),
            (0..400_000).map(byte).collect::<Vec<u8>>(),
        )
        .unwrap();
        workspace.checkpoint().await;
    };
    for round in 1..=12 {
        rewrite(round).await;
        rewrite(round + 100).await;
        workspace.write("notes", round.to_string()).await.ok();
    }
    let usage = workspace.post("/history/thin", json!({})).await.json();
    assert!(usage["bytes"].as_u64() < usage["budget_bytes"].as_u64(), "{usage}");
    let authors = workspace.authors().await;
    assert_eq!(authors, [vec!["user"; 12], vec!["unknown", "user"]].concat());
    let saves = column(&workspace.items("/checkpoints?author=user&author=terminal").await, "id");
    let restored = workspace.restore(&saves[10]).await;
    assert_eq!(
        (workspace.read("notes").await, column(&restored["kept"], "reason")),
        ("2".into(), vec!["busy".into()])
    );
}

#[tokio::test]
async fn folded_checkpoints_are_listed_on_request_and_among_a_files_versions() {
    let (server, workspace) = workspace().await;
    workspace.checkpoint().await;
    for round in 0..3 {
        std::fs::write(server.files_of(&workspace).join("state"), round.to_string()).unwrap();
        workspace.checkpoint().await;
    }
    for (query, count) in [("author=unknown", 1), ("author=unknown&all=true", 3), ("path=state", 3)]
    {
        assert_eq!(
            column(&workspace.items(&format!("/checkpoints?{query}")).await, "id").len(),
            count,
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_log_never_comes_back_without_its_database() {
    let (_server, workspace) = workspace().await;
    workspace.write(".choirignore", "*.db\n").await.ok();
    serve(&workspace, "wal").await;
    let checkpoint = workspace.checkpoint().await;
    workspace.sh(&format!("{SQL}; sql app.db 'insert into notes values (2, 0)'")).await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_eq!(column(&workspace.restore(&checkpoint).await["kept"], "path"), ["app.db"]);
    assert_eq!(
        workspace.sh(&format!("{SQL}; sql app.db 'select text from notes'")).await,
        "first 2\n"
    );
}

#[tokio::test]
async fn conflicts_in_several_files_that_one_process_keeps_writing_can_all_be_settled() {
    let (_server, workspace) = workspace().await;
    let run = workspace.command("echo run | tee a b").await;
    workspace.sh("setsid bash -c 'exec 3>>a 4>>b; while read -t 0.01 || :; do echo x >&3; echo x >&4; done <> <(:)' >/dev/null 2>&1 & sleep 0.2").await;
    let resolutions =
        settled(&run.undo(json!({"dry_run": true})).await.error(409, "conflict"), json!("undo"));
    workspace.sh("sleep 0.1").await;
    let writers =
        run.undo(json!({"dry_run": true, "resolutions": resolutions})).await.json()["writers"]
            .take();
    run.undo(json!({"resolutions": resolutions, "stop": [writers[0]["pid"]]})).await.ok();
    assert_eq!(workspace.sh("ls").await, "");
}
