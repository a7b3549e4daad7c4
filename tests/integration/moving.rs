//! Moving an installation to PostgreSQL, and workspaces from node to node.

use rustix::process::Signal;

use crate::support::*;

const AWKWARD: &str = "printf 'a\\r\\n' > $'odd\\n\\xff'; chmod 600 odd*; ln odd* hard; ln -s /etc link; mkdir -p empty node_modules locked; \
    echo cache > node_modules/x; touch locked/in; chmod 555 locked; mkfifo pipe; truncate -s 9M node_modules/sparse; echo login > ~/.login";

#[tokio::test]
async fn draining_waits_for_a_run_and_then_moves_files_history_copies_and_snapshots() {
    let mut fleet = Fleet::start(1, 1, Some(Nats::plain()), &[]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    workspace.write("a", "one").await.ok();
    let (first, snapshot) =
        (workspace.checkpoint().await, workspace.post("/snapshots", json!({})).await.id());
    let copied = workspace.run(json!({"command": "echo copy > b", "in_copy": true})).await;
    let copy = Workspace {
        id: copied.get("").await["workspace_id"].as_str().unwrap().into(),
        ..workspace.clone()
    };
    workspace.start_app("127.0.0.1", 3000).await;
    let preview = workspace.preview(3000).await;
    preview.get("/").await.ok();
    workspace.sh(AWKWARD).await;
    let state = workspace.state().await;
    assert_has(fleet.servers[0].cli_error(&["worker", "drain", "w0"]), "Add a worker first");
    fleet.add_worker();

    let run = workspace.start(json!({"command": "until [ -e /tmp/go ]; do sleep 0.1; done"})).await;
    let mut draining = fleet.servers[0].command(&["worker", "drain", "w0"]).spawn().unwrap();
    eventually("new workspaces go elsewhere", async || {
        fleet.servers[0].cli_output(&["worker", "list"]).contains("draining").then_some(())
    })
    .await;
    assert_eq!(
        (fleet.holder(&workspace.client.workspace().await).await, fleet.holder(&workspace).await),
        (1, 0)
    );
    workspace.try_sh("touch /tmp/go").await;
    run.ends("succeeded").await;
    assert!(draining.wait().unwrap().success());

    assert_eq!((fleet.holder(&workspace).await, fleet.holder(&copy).await), (1, 1));
    eventually("the old worker holds nothing", async || {
        (!fleet.workers[0].files_of(&workspace).exists()).then_some(())
    })
    .await;
    assert_eq!(
        (workspace.state().await, workspace.sh("cat ~/.login; stat -c %h hard").await),
        (state, "login\n2\n".into())
    );
    assert_eq!(fleet.workers[1].cli(&["history", "verify"]), "History is sound.");
    assert_eq!(
        workspace.client.workspace_from(json!({"snapshot_id": snapshot})).await.read("a").await,
        "one"
    );

    // And back, to a node that remembers it.
    fleet.servers[0].cli_output(&["worker", "resume", "w0"]);
    fleet.servers[0].cli(&["worker", "drain", "w1"]);
    fleet.servers[0].cli_output(&["worker", "remove", "w1"]);
    workspace.start_app("127.0.0.1", 3000).await;
    preview.get("/").await.ok();
    copy.post("/merge", json!({})).await.ok();
    assert_eq!(workspace.read("b").await, "copy\n");
    workspace.restore(&first).await;
    assert!(!workspace.has("b").await);
}

#[tokio::test]
async fn no_write_is_lost_and_no_two_sandboxes_run_while_a_workspace_moves() {
    let mut fleet = Fleet::start(1, 0, None, &[("CHOIR_DRAIN_SECONDS", "1".into())]);
    fleet.add(Server::unprivileged(&[]));
    let (workspace, holder) = (fleet.servers[0].user("first").workspace().await, 0);
    workspace.sh("mkdir ~/shut; echo hidden > ~/shut/in; chmod 000 ~/shut/in ~/shut").await;
    fleet.add_worker();
    let run = workspace.start(json!({"command": "touch began; sleep 600"})).await;
    workspace.wait_for_file("began").await;
    let mut draining =
        fleet.servers[0].command(&["worker", "drain", &format!("w{holder}")]).spawn().unwrap();
    let mut written = Vec::new();
    for number in 0.. {
        let has_moved = draining.try_wait().unwrap().is_some();
        written.extend(
            (workspace.write(&format!("f{number}"), "x").await.status < 300).then_some(number),
        );
        if has_moved {
            break;
        }
    }
    run.ends("interrupted").await;
    let found = column(&workspace.items("/list?path=").await, "name");
    assert!(
        written.len() > 1 && written.iter().all(|number| found.contains(&format!("f{number}"))),
        "{written:?} {found:?}"
    );
    assert_eq!(fleet.holder(&workspace).await, 1 - holder);
    assert_eq!(
        workspace.sh("cd; stat -c %a shut; chmod -R u+rX shut; cat shut/in").await,
        "0\nhidden\n"
    );
    eventually("the old worker runs nothing", async || {
        fleet.workers[holder].descendants().is_empty().then_some(())
    })
    .await;
    assert!(!fleet.workers[holder].files_of(&workspace).exists());
}

#[tokio::test]
async fn an_installation_on_sqlite_moves_over_whole() {
    let (model, postgres) = (
        ModelServer::start(json!([shell("echo agent > b"), {"text": "Done."}, {"text": "Again."}]))
            .await,
        Postgres::start(),
    );
    let mut server = Server::alone(&[]);
    server.serve();
    let (session, _key) = server.admin("first").await;
    let workspace = session.workspace().await;
    session.put("/settings/model", json!({"api": "openai", "url": model.url_for("openai"), "model": "scripted", "key": MODEL_KEY})).await.ok();
    workspace.write("a", "mine").await.ok();
    let run = workspace.run(json!({"prompt": "Write \u{0} b."})).await;
    workspace.post("/snapshots", json!({})).await.ok();
    workspace.post("/sandbox/stop", json!({})).await.ok();
    let records = async || {
        let lists = [
            "/passkeys",
            "/snapshots",
            "/audit",
            &workspace.route("/checkpoints"),
            &workspace.route("/runs"),
        ]
        .map(String::from);
        (
            futures::future::join_all(lists.iter().map(|path| session.items(path))).await,
            session.events("").await,
        )
    };
    let (lists, events) = records().await;

    server.settings.push(("CHOIR_DATABASE_URL".into(), postgres.url.clone()));
    assert_has(server.cli_error(&["database", "move"]), "Another Choir is serving");
    server.stop(Signal::TERM);
    assert_has(
        server.cli_error(&["serve", "--listen", "127.0.0.1:0"]),
        "Run `choir database move`",
    );
    assert_has(server.cli(&["database", "move"]), "records copied");
    assert_has(server.cli_error(&["database", "move"]), "no SQLite database that is in use");
    let url = server.settings.pop().unwrap();
    assert_has(server.cli_error(&["serve", "--listen", "127.0.0.1:0"]), "Set CHOIR_DATABASE_URL");
    let early = Server::alone(&[("CHOIR_DATABASE_URL", postgres.url.clone())]);
    std::fs::create_dir(early.path("data"))
        .and(std::fs::write(early.path("data/secret.key"), [7; 32]))
        .unwrap();
    assert_has(early.cli_error(&["serve", "--listen", "127.0.0.1:0"]), "is not the key");
    server.settings.push(url);
    server.serve();

    // The one new event says that the workspace's host is up.
    let (mut moved_lists, mut moved_events) = records().await;
    moved_lists[2].as_array_mut().unwrap().remove(0);
    assert_eq!(moved_events.as_array_mut().unwrap().pop().unwrap()["event"]["change"], "host_up");
    assert_eq!((moved_lists, moved_events), (lists, events));
    workspace.run(json!({"prompt": "Once more."})).await;
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("ls").await, "a\n");

    let mut other = Server::alone(&[]);
    other.user("second");
    other.settings.push(("CHOIR_DATABASE_URL".into(), postgres.url.clone()));
    assert_has(other.cli_error(&["database", "move"]), "nothing was changed");
}
