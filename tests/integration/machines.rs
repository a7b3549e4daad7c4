//! Several servers and workers, and what happens when one of them or their services is lost.

use futures::StreamExt;
use rustix::process::Signal;

use crate::support::*;

/// Follows a user's events, and gives their cursors up to the first event that holds `sign`.
async fn follow(client: &Client, sign: &'static str) -> tokio::task::JoinHandle<Vec<i64>> {
    use eventsource_stream::Eventsource;
    let reply =
        client.request(Method::GET, "/api/v1/events?follow=1&cursor=0").send().await.unwrap();
    tokio::spawn(async move {
        let (mut events, mut cursors) = (reply.bytes_stream().eventsource(), Vec::new());
        loop {
            let event = events.next().await.unwrap().unwrap();
            cursors.extend((event.event == "message").then(|| event.id.parse::<i64>().unwrap()));
            if event.data.contains(sign) {
                return cursors;
            }
        }
    })
}

fn assert_whole(cursors: Vec<i64>) {
    assert_eq!(cursors, (1..=cursors.len() as i64).collect::<Vec<_>>());
}

async fn host_is_up(workspace: &Workspace, up: bool) {
    eventually("its host's state is known", async || {
        (workspace.get("").await.json()["host"]["up"] == up).then_some(())
    })
    .await;
}

#[tokio::test]
async fn two_servers_on_postgresql_alone_share_workspaces_events_secrets_and_revocations() {
    let model = ModelServer::start(json!([{"text": "Heard."}])).await;
    let fleet = Fleet::start(2, 0, None, &[]);
    let (session, _key) = fleet.servers[0].admin("first").await;
    let here = fleet.servers[0].token("first", "control").workspace().await;
    let there = here.through(&fleet.servers[1]);
    assert_eq!(there.get("").await.json()["host"]["name"], "s0");
    let followed = follow(&there.client, "Heard.").await;

    let settings = json!({"api": "openai", "url": model.url_for("openai"), "model": "scripted", "key": MODEL_KEY});
    there.client.put("/settings/model", settings).await.ok();
    there.write("a", "text").await.ok();
    there.run(json!({"prompt": "Say something."})).await;
    assert_whole(followed.await.unwrap());
    assert_eq!(
        (here.read("a").await, there.client.items("/sandboxes").await[0]["running"].take()),
        ("text".into(), json!(true))
    );

    let elsewhere = there.client.workspace().await;
    assert_eq!(elsewhere.get("").await.json()["host"]["name"], "s1");
    let (_, mut socket) = elsewhere.through(&fleet.servers[0]).terminal().await;
    let token = session.items("/tokens").await[0]["id"].take();
    session.delete(&format!("/credentials/{}", token.as_str().unwrap())).await.ok();
    socket.ends().await;
}

#[tokio::test]
async fn a_run_outlives_a_server_nats_and_the_database_and_loses_no_event() {
    let replies = json!([shell("echo one > a"), {"hold": true, "calls": [{"name": "execute", "arguments": {"command": "echo two > b", "mode": "shell"}}]}, {"text": "All done."}]);
    let model = ModelServer::start(replies).await;
    let mut fleet = Fleet::start(2, 2, Some(Nats::with_operator()), &model.settings("openai"));
    let first = fleet.servers[0].user("first").workspace().await;
    let second = first.through(&fleet.servers[1]);
    let followed = follow(&second.client, "All done.").await;
    let run = first.start(json!({"prompt": "Write two files."})).await;
    eventually("the second turn has begun", async || {
        (model.requests().await.len() == 2).then_some(())
    })
    .await;

    fleet.servers[0].stop(Signal::KILL);
    fleet.nats.as_mut().unwrap().crash();
    // Work is still handed out.
    second.client.workspace().await.sh("true").await;
    model.release().await;
    let run = Run { client: second.client.clone(), id: run.id };
    run.ends("succeeded").await;
    assert_whole(followed.await.unwrap());
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["a", "b"]);

    fleet.nats.as_mut().unwrap().resume();
    fleet.postgres.crash();
    fleet.postgres.resume();
    eventually("the database is used again", async || {
        (second.write("c", "three").await.status < 300).then_some(())
    })
    .await;
    eventually("the run is undone", async || (run.post("/undo").await.status == 200).then_some(()))
        .await;
    assert_eq!(second.sh("ls").await, "c\n");
}

#[tokio::test]
async fn a_dead_workers_runs_are_interrupted_and_its_workspaces_wait_for_it() {
    let mut fleet = Fleet::start(1, 2, Some(Nats::plain()), &[]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    let holder = fleet.holder(&workspace).await;
    workspace.write("saved", "kept").await.ok();
    let (checkpoint, run) = (
        workspace.checkpoint().await,
        workspace.start(json!({"command": "echo half > cut; sleep 600"})).await,
    );
    workspace.wait_for_file("cut").await;

    fleet.workers[holder].stop(Signal::KILL);
    assert_has(
        &workspace.get("/files/saved").await.error(503, "host_down")["message"],
        &format!("on w{holder}"),
    );
    assert_has(run.ends("interrupted").await, &format!("w{holder} stopped answering"));
    host_is_up(&workspace, false).await;
    assert_eq!(workspace.items("/runs").await[0]["status"], "interrupted");
    assert_eq!(fleet.holder(&workspace.client.workspace().await).await, 1 - holder);
    assert!(!fleet.workers[1 - holder].files_of(&workspace).exists());
    assert_has(
        fleet.servers[0].cli_error(&["worker", "remove", &format!("w{holder}")]),
        "--lose-workspaces",
    );

    fleet.workers[holder].work(&[]);
    assert_eq!(workspace.sh("cat saved cut").await, "kepthalf\n");
    assert!(column(&workspace.items("/checkpoints").await, "id").contains(&checkpoint));
    run.post("/undo").await.ok();
    assert!(!workspace.has("cut").await);
}

#[tokio::test]
async fn a_worker_that_was_only_frozen_stops_the_runs_that_were_given_up() {
    let fleet = Fleet::start(1, 1, None, &[]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    let run = workspace.start(json!({"command": "touch began; exec sleep 601"})).await;
    workspace.wait_for_file("began").await;
    fleet.workers[0].signal(Signal::STOP);
    let (waiting, _) = tokio::join!(workspace.get("/list?path="), run.ends("interrupted"));
    let no_room = workspace.client.post("/workspaces", json!({"name": "More"})).await;
    fleet.workers[0].signal(Signal::CONT);
    waiting.error(503, "host_down");
    no_room.error(503, "no_worker");

    host_is_up(&workspace, true).await;
    assert_eq!(workspace.try_sh("pgrep -f 'slee[p] 601'").await["exit_code"], 1);
    assert_eq!(run.events("run_reported").await.as_array().unwrap().len(), 1);
    run.ends("interrupted").await;
}

#[tokio::test]
async fn a_worker_follows_the_servers_settings_and_its_folder_cannot_serve() {
    let mut fleet = Fleet::start(1, 1, None, &[]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    workspace.sh("true").await;
    fleet.servers[0].settings.push(("CHOIR_TIERS".into(), "vm".into()));
    fleet.servers[0].crash_and_restart();
    let is_required = async || {
        workspace.get("/list?path=").await.text().contains("choir vm prepare").then_some(())
    };
    eventually("the worker requires a VM", is_required).await;
    fleet.workers[0].stop(Signal::TERM);
    assert_has(fleet.workers[0].cli_error(&["serve", "--listen", "127.0.0.1:0"]), "is a worker's");
}

#[tokio::test]
async fn work_goes_through_jetstream_and_on_without_it_when_nats_freezes() {
    let fleet = Fleet::start(1, 2, Some(Nats::plain()), &[]);
    let queue = async_nats::jetstream::new(
        async_nats::connect(fleet.nats.as_ref().unwrap().url()).await.unwrap(),
    );
    let consumer =
        async || queue.get_stream("CHOIR_WORK").await.ok()?.consumer_info("workers").await.ok();
    eventually("the workers wait for work", async || {
        consumer().await.filter(|info| info.num_waiting == 2)
    })
    .await;
    let client = fleet.servers[0].user("first");
    for _ in 0..4 {
        client.workspace().await;
    }
    eventually("each offer has been taken", async || {
        consumer().await.filter(|info| info.ack_floor.stream_sequence == 4)
    })
    .await;

    let followed = follow(&client, "checkpoint_created").await;
    let nats = rustix::process::Pid::from_raw(fleet.nats.as_ref().unwrap().pid()).unwrap();
    rustix::process::kill_process(nats, Signal::STOP).unwrap();
    client.workspace().await.write("a", "text").await.ok();
    assert_whole(followed.await.unwrap());
}

#[tokio::test]
async fn the_link_takes_only_members_and_a_token_works_once() {
    let mut fleet = Fleet::start(1, 0, None, &[]);
    let (server, mut worker, stranger) =
        (&fleet.servers[0], Server::alone(&[("CHOIR_NODE_NAME", "w0".into())]), Server::alone(&[]));
    let token = server.cli(&["worker", "token"]);
    assert_has(stranger.cli_error(&["worker"]), "has not joined yet");
    assert_has(
        stranger.cli_error(&["worker", "--token", &token[..40]]),
        "not a whole worker token",
    );
    worker.work(&["--token", &token]);
    assert_has(stranger.cli_error(&["worker", "--token", &token]), "was used or has expired");

    let nodes = choir_store::Store::nodes_at(&fleet.postgres.url).await.unwrap();
    let target = nodes.iter().find(|node| node.name == "s0").unwrap();
    let ask_for_key = async |holder: &Server, wanted: &choir_api::NodeId| {
        let identity = choir_cluster::Identity::open(&holder.path("data/node.key")).unwrap();
        let request = axum::extract::Request::post(choir_cluster::CALL)
            .body(axum::body::Body::from("\"Key\""))
            .unwrap();
        Some(
            choir_cluster::connect(&identity, wanted, &target.address)
                .await
                .ok()?
                .send_request(request)
                .await
                .unwrap()
                .status()
                .as_u16(),
        )
    };
    assert_eq!(ask_for_key(&worker, &target.id).await, Some(200));
    assert_eq!(ask_for_key(&stranger, &target.id).await, Some(403));
    assert_eq!(ask_for_key(&worker, &"0".repeat(64).into()).await, None);
    assert!(
        reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .post(format!("http://{}/call", target.address))
            .send()
            .await
            .is_err()
    );

    let twin = Server::alone(&[]);
    assert!(
        std::process::Command::new("cp")
            .arg("-a")
            .arg(worker.path("data"))
            .arg(twin.path("data"))
            .status()
            .unwrap()
            .success()
    );
    assert_has(twin.cli_error(&["worker"]), "a copy of this data folder");

    server.cli_output(&["worker", "remove", "w0"]);
    eventually("the removed worker stops", async || worker.has_ended().then_some(())).await;
    eventually("its key opens nothing", async || {
        (ask_for_key(&worker, &target.id).await == Some(403)).then_some(())
    })
    .await;
    assert_has(worker.cli_error(&["worker"]), "has been removed");

    fleet.servers[0].stop(Signal::TERM);
    std::fs::write(fleet.servers[0].path("data/secret.key"), [7; 32]).unwrap();
    assert_has(fleet.servers[0].cli_error(&["serve", "--listen", "127.0.0.1:0"]), "is not the key");
}

#[tokio::test]
async fn a_wrong_url_is_explained_and_its_password_is_not_shown() {
    let mut postgres = Postgres::start();
    postgres.crash();
    let dead = postgres.url.replace("choir@", "choir:hunter2@");
    for (name, value, cure) in [
        ("CHOIR_DATABASE_URL", "mysql://a:hunter2@b/c", "postgres://"),
        ("CHOIR_NATS_URL", "http://a:hunter2@b", "nats://"),
        ("CHOIR_DATABASE_URL", &dead, "Check that PostgreSQL runs"),
    ] {
        let error =
            Server::alone(&[(name, value.into())]).cli_error(&["serve", "--listen", "127.0.0.1:0"]);
        assert!(error.contains(cure) && !error.contains("hunter2"), "{error}");
    }
}
