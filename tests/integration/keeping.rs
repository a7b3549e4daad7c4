//! Backups, exports, and data folders that are not as they should be.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use rustix::process::Signal;

use crate::support::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];
const AWKWARD: &str = "printf 'a\\r\\n' > $'odd\\n\\xff'; echo x > %meta; echo '*.log' > .gitignore; echo kept > a.log; echo run > tool; chmod 4755 tool; \
    ln -s /etc link; mkdir -p empty node_modules releases; echo cache > node_modules/x; echo mine > releases/history.git; git init -q .; echo login > ~/.login";

fn text(path: std::path::PathBuf) -> String {
    path.display().to_string()
}

#[tokio::test]
async fn a_backup_taken_under_writes_restores_to_the_same_server() {
    let model = ModelServer::start(json!([{"text": "Heard."}])).await;
    let mut server = Server::unprivileged(&[]);
    server.serve();
    let (session, _key) = server.admin("first").await;
    let (workspace, busy) = (session.workspace().await, session.workspace().await);
    session.put("/settings/model", json!({"api": "openai", "url": model.url_for("openai"), "model": "scripted", "key": MODEL_KEY})).await.ok();
    workspace.sh(&format!("{AWKWARD}; touch ~/shut; chmod 000 ~/shut")).await;
    let run = workspace.run(json!({"command": "echo run > made"})).await;
    let (snapshot, state, checkpoints) = (
        workspace.post("/snapshots", json!({})).await.id(),
        workspace.state().await,
        workspace.items("/checkpoints").await,
    );
    busy.write("first", "before").await.ok();
    busy.sh("while :; do mkdir -p d; seq 9999 > d/$RANDOM; rm -r d; done >/dev/null 2>&1 &").await;

    let file = text(server.host_folder("backups").join("all.tar.gz"));
    let mut backup = server.command(&["backup", &file]).spawn().unwrap();
    for number in (0..).take_while(|_| backup.try_wait().unwrap().is_none()) {
        busy.write("count", format!("{number}")).await.ok();
        busy.post("/history/thin", json!({})).await.ok();
    }
    assert!(backup.wait().unwrap().success());
    assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
    assert_has(server.cli_error(&["backup", &file]), "exists already");
    assert_has(server.cli_error(&["restore", &file]), "is not empty");

    server.stop(Signal::TERM);
    fs::rename(server.path("data"), server.path("lost")).unwrap();
    server.host_folder("data");
    server.cli(&["restore", &file, "--keep-credentials"]);
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
    server.serve();
    assert_eq!(
        (workspace.state().await, workspace.items("/checkpoints").await),
        (state, checkpoints)
    );
    assert_eq!(
        (workspace.sh("cat ~/.login; stat -c %a ~/shut").await, busy.read("first").await),
        ("login\n0\n".into(), "before".into())
    );
    workspace.run(json!({"prompt": "The key still opens."})).await;
    run.post("/undo").await.ok();
    assert!(
        !workspace.has("made").await
            && session.workspace_from(json!({"snapshot_id": snapshot})).await.has("made").await
    );
}

#[tokio::test]
async fn a_dump_of_postgresql_and_a_backup_of_each_node_restore_a_fleet() {
    let mut fleet = Fleet::start(1, 1, None, &[]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    workspace.write("kept", "before").await.ok();
    let run = workspace.run(json!({"command": "echo run > made"})).await;
    let checkpoints = workspace.items("/checkpoints").await;

    let dump = text(fleet.servers[0].path("dump"));
    let archive = |node: &Server| text(node.path("node.tar"));
    fleet.postgres.tool("pg_dump", &["--format=custom", "--file", &dump]);
    for node in fleet.workers.iter().chain(&fleet.servers) {
        node.cli(&["backup", &archive(node)]);
    }
    workspace.write("kept", "after").await.ok();

    for node in fleet.workers.iter_mut().chain(&mut fleet.servers) {
        node.stop(Signal::TERM);
        fs::rename(node.path("data"), node.path("lost")).unwrap();
        node.cli(&["restore", &archive(node), "--keep-credentials"]);
    }
    fleet.postgres.tool("psql", &["-c", "DROP SCHEMA public CASCADE; CREATE SCHEMA public"]);
    fleet.postgres.tool("pg_restore", &[&dump]);
    fleet.servers[0].serve();
    fleet.workers[0].work(&[]);
    let kept = async || {
        let reply = workspace.get("/files/kept").await;
        (reply.status == 200).then(|| reply.text())
    };
    assert_eq!(eventually("the worker is back", kept).await, "before");
    assert_eq!(workspace.items("/checkpoints").await, checkpoints);
    run.post("/undo").await.ok();
    assert!(!workspace.has("made").await);

    // The worker alone, first beside a database that has gone on, and then beside one that has not.
    for (later_by, status) in [(2 * 3_600_000, 200), (-2 * 3_600_000, 401)] {
        let shift = format!("UPDATE events SET created_at = created_at + {later_by}");
        fleet.postgres.tool("psql", &["-c", &shift]);
        let worker = &mut fleet.workers[0];
        worker.stop(Signal::TERM);
        fs::remove_dir_all(worker.path("data")).unwrap();
        worker.cli(&["restore", &archive(worker)]);
        worker.work(&[]);
        assert_eq!(workspace.client.get("/me").await.status, status);
    }
}

#[tokio::test]
async fn a_backup_that_is_cut_or_is_something_else_restores_nothing() {
    let (server, workspace) = workspace().await;
    workspace.write("a", "text").await.ok();
    let (whole, cut) = (text(server.path("whole.tar")), text(server.path("cut.tar")));
    assert_has(
        server.cli_error(&["backup", &text(server.path("data/inside.tar"))]),
        "inside the data folder",
    );
    server.cli(&["backup", &whole]);
    let (bytes, fresh) = (fs::read(&whole).unwrap(), Server::alone(&[]));
    // The second ends cleanly, just before its last member.
    let last =
        bytes.windows(22).rposition(|part| part == b"PaxHeaders/backup.json").unwrap() / 512 * 512;
    for content in [&bytes[..bytes.len() / 2], &bytes[..last], b"not an archive", b""] {
        fs::write(&cut, content).unwrap();
        assert_has(fresh.cli_error(&["restore", &cut]), "Nothing was restored");
        assert!(!fresh.path("data/secret.key").exists());
    }
    fresh.cli(&["restore", &whole]);
}

#[tokio::test]
async fn an_export_is_plain_files_and_a_repository_that_git_accepts() {
    let (server, workspace) = workspace().await;
    workspace.write("notes", "one\n").await.ok();
    workspace.sh(AWKWARD).await;
    workspace.post("/checkpoints", json!({"label": "All set"})).await.ok();
    workspace.run(json!({"command": "echo two > notes"})).await;
    let folder = server.path("export");
    server.cli(&["workspace", "export", &workspace.id, &text(folder.clone())]);
    assert_has(
        server.cli_error(&["workspace", "export", &workspace.id, &text(folder.clone())]),
        "Name a new folder",
    );
    let sh = |line: &str| {
        let output = Command::new("bash")
            .args(["-ec", line])
            .env("LC_ALL", "C")
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", text_of(&output));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    assert_eq!(
        sh(
            "git -C history.git fsck --strict; git clone -q history.git clone; git -C clone show HEAD~2:notes"
        ),
        "one\n"
    );
    assert_eq!(
        sh("git -C clone log -1 --format=%s HEAD~1; git -C clone rev-list --count HEAD"),
        "All set\n3\n"
    );
    assert_eq!(
        sh("diff -r --no-dereference -x .git files clone || true"),
        "Only in files: empty\nOnly in files: node_modules\n"
    );
    assert_eq!(sh("stat -c %a files/tool; test -x clone/tool; readlink clone/link"), "755\n/etc\n");
}

#[tokio::test]
async fn a_damaged_or_missing_database_is_named_and_nothing_is_touched() {
    let (mut server, workspace) = workspace().await;
    workspace.write("a", "text").await.ok();
    server.stop(Signal::TERM);
    let file = server.path("data/choir.db");
    choir_store::Store::open_sqlite(&file).await.unwrap().check_and_close().await.unwrap();
    let sound = fs::read(&file).unwrap();
    let mut holed = sound.clone();
    holed[sound.len() / 2..].fill(0xa5);
    for damaged in [
        holed,
        sound[..sound.len() / 2].to_vec(),
        b"not a database, though long enough to be taken for one".repeat(99),
    ] {
        fs::write(&file, &damaged).unwrap();
        assert_has(server.cli_error(&SERVE), "`choir restore`");
        assert!(fs::read(&file).unwrap() == damaged);
    }
    fs::write(&file, "").unwrap();
    assert_has(server.cli_error(&SERVE), "holds workspaces");
    for name in ["choir.db", "choir.db-wal", "choir.db-shm"] {
        let _ = fs::remove_file(server.path("data").join(name));
    }
    fs::write(&file, sound).unwrap();
    server.serve();
    assert_eq!(workspace.read("a").await, "text");
}

#[test]
fn a_read_only_data_folder_is_named() {
    let mut server = Server::unprivileged(&[]);
    server.serve();
    server.stop(Signal::TERM);
    for part in ["data/serve.lock", "data/choir.db"] {
        let set = |mode| {
            fs::set_permissions(server.path(part), fs::Permissions::from_mode(mode)).unwrap()
        };
        set(0o400);
        assert_has(server.cli_error(&SERVE), "`chown -R`");
        set(0o600);
    }
}

#[tokio::test]
async fn a_restored_backup_revives_nothing_that_was_revoked() {
    let mut server = Server::start(&[]);
    let ((session, key), token) = (server.admin("first").await, server.token("first", "control"));
    let workspace = session.workspace().await;
    let password = workspace.post("/drive-passwords", json!({"name": "Laptop"})).await.json();
    let drive = Drive::new(&workspace, password["token"].as_str().unwrap());
    session.post("/recovery-codes", json!({})).await.ok();
    let file = text(server.path("all.tar.gz"));
    server.cli(&["backup", &file]);
    for (flags, status, codes) in [(&["--keep-credentials"][..], 200, 10), (&[], 401, 0)] {
        server.stop(Signal::TERM);
        fs::remove_dir_all(server.path("data")).unwrap();
        server.cli(&[&["restore", &file], flags].concat());
        server.serve();
        assert_eq!([session.get("/me").await.status, token.get("/me").await.status], [status; 2]);
        assert_eq!(drive.ask("OPTIONS", "", "").await.status, status);
        let fresh = key.session(key.sign_in().await);
        assert_eq!(fresh.get("/recovery-means").await.json()["codes_left"], codes);
        server.crash_and_restart();
        fresh.get("/me").await.ok();
    }
}
