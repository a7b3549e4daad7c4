//! One suite for every place that a workspace can run in.

use crate::support::*;

const MIB: usize = 1 << 20;

fn limits() -> Vec<(&'static str, String)> {
    [
        ("CHOIR_SANDBOX_MEMORY", "512M"),
        ("CHOIR_SANDBOX_DISK", "32M"),
        ("CHOIR_SANDBOX_OUTPUT", "2M"),
        ("CHOIR_SANDBOX_PROCESSES", "200"),
    ]
    .map(|(name, value)| (name, value.into()))
    .into()
}

#[tokio::test]
async fn on_bubblewrap() {
    conform(&Server::start(&limits()), "bubblewrap").await;
}

#[tokio::test]
async fn on_a_virtual_machine() {
    conform(
        &Server::start(
            &[
                with_guest(&limits()),
                vec![("CHOIR_ISOLATION", "vm".into()), ("CHOIR_VM_KVM", "off".into())],
            ]
            .concat(),
        ),
        "vm",
    )
    .await;
}

#[tokio::test]
async fn on_a_worker() {
    let fleet = Fleet::start(1, 1, Some(Nats::plain()), &limits());
    let workspace = conform(&fleet.servers[0], "bubblewrap").await;
    assert!(
        fleet.workers[0].files_of(&workspace).exists()
            && !fleet.servers[0].files_of(&workspace).exists()
    );
}

#[tokio::test]
async fn on_a_sprite() {
    let sprites = Sprites::start();
    let server = Server::start(&[limits(), sprites.settings()].concat());
    assert!(!server.files_of(&conform(&server, "sprites").await).exists());
}

async fn conform(server: &Server, tier: &str) -> Workspace {
    let workspace = server.admin("first").await.0.workspace().await;
    files(&workspace).await;
    exec(&workspace, server).await;
    terminals(&workspace).await;
    previews(&workspace).await;
    probes(&workspace).await;
    gate(&workspace).await;
    history(&workspace, tier).await;
    within_limits(&workspace).await;
    workspace
}

async fn files(workspace: &Workspace) {
    let content: Vec<u8> = (0..3 * MIB).map(|index| (index % 251) as u8).collect();
    let name = "deep/a%2Bb%20%26%0A%FF.bin";
    let first = workspace.write(name, content.clone()).await.ok();
    assert!(workspace.get(&format!("/files/{name}")).await.body == content);
    assert_eq!(
        workspace.with("range", "bytes=251-253").get(&format!("/files/{name}")).await.body,
        [0, 1, 2]
    );
    workspace.with("if-match", first.header("etag")).write(name, "second").await.ok();
    assert_eq!(
        workspace.with("if-match", first.header("etag")).write(name, "third").await.status,
        412
    );
    assert_eq!(workspace.sh("cat deep/*; ln -s /etc/passwd link").await, "second");
    assert_eq!(column(&workspace.items("/list?path=").await, "name"), ["deep", "link"]);
    workspace.get("/files/link").await.error(403, "outside_workspace");
    for path in [name, "link"] {
        workspace.delete(&format!("/files/{path}")).await.ok();
        assert!(!workspace.has(path).await);
    }
}

async fn exec(workspace: &Workspace, server: &Server) {
    let reply = workspace.try_sh("echo $PWD $HOME $(id -u); echo no >&2; exit 7").await;
    assert_eq!(
        json!([reply["exit_code"], reply["stdout"], reply["stderr"]]),
        json!([7, "/workspace /home/choir 1000\n", "no\n"])
    );
    let slow = workspace
        .post(
            "/exec",
            json!({"command": "sleep", "args": ["600"], "mode": "exec", "timeout_ms": 300}),
        )
        .await
        .json();
    assert_eq!(slow["timed_out"], true);
    let outside = server.path("outside");
    std::fs::write(&outside, "").unwrap();
    assert_has(workspace.sh_error(&format!("cat {}", outside.display())).await, "No such file");
    assert_has(workspace.sh_error("touch /usr/made").await, "Read-only file system");
    assert_has(workspace.sh("grep CapBnd /proc/self/status").await, "0000000000000000");
}

async fn terminals(workspace: &Workspace) {
    let (id, mut socket) = workspace.terminal().await;
    socket.control(json!({"type": "resize", "cols": 100, "rows": 30})).await;
    socket.keys("kept=$((6*7)); stty size\n").await;
    socket.until("30 100").await;
    drop(socket);
    let mut again = Socket::attach(workspace, &id).await;
    again.keys("seq 20000; echo kept $kept\n").await;
    again.until("20000\r\nkept 42").await;
    again.keys("exit\n").await;
}

async fn previews(workspace: &Workspace) {
    // Perl, which a sprite has too, and which starts quickly under emulation.
    const APP: &str = r#"use IO::Socket::INET;
        my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 5) or die;
        open(my $mark, ">", "/tmp/listening"); close $mark;
        while (my $client = $server->accept) {
            my $first = <$client>; while (<$client>) { last if /^\r$/ }
            print $client "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", $first, "x" x 1000000; close $client;
        }"#;
    workspace.write("app.pl", APP).await.ok();
    workspace
        .sh("perl app.pl >/dev/null 2>&1 & until [ -e /tmp/listening ]; do sleep 0.1; done")
        .await;
    let link = workspace.preview_link(json!({"port": 3000})).await;
    let stranger = Preview::stranger(&workspace.client, &link);
    assert_eq!(stranger.get("/").await.status, 401);
    // A path that the link between nodes also has.
    let page = stranger.entered(&link).await.get("/call?a=b").await.ok().text();
    assert!(
        page == format!("GET /call?a=b HTTP/1.1\r\n{}", "x".repeat(1_000_000)),
        "{}",
        &page[..50]
    );
    assert_eq!(stranger.follow(&link).await.status, 401);
}

async fn gate(workspace: &Workspace) {
    let listening = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listening.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listening, axum::Router::new().fallback("greeting")).into_future());
    assert_has(
        workspace.sh_error(&format!(": < /dev/tcp/127.0.0.1/{port}")).await,
        "Connection refused",
    );
    assert_eq!(
        workspace
            .sh("tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' ' | grep -v -e tunl -e sit")
            .await,
        "lo\n"
    );
    let fetch = format!("curl -sS http://{}:{port}/", choir_gate::HOST_ALIAS);
    assert!(!workspace.sh(&fetch).await.contains("greeting"));
    workspace
        .set_rules(json!({"allowed_hosts": [format!("{}:{port}", choir_gate::HOST_ALIAS)]}))
        .await;
    assert_eq!(workspace.sh(&fetch).await, "greeting");
}

async fn history(workspace: &Workspace, tier: &str) {
    workspace
        .sh("printf 'one\\r\\n' > a; chmod 600 a; mkdir empty; ln -s a link; echo home > ~/kept")
        .await;
    let (before, state) = (workspace.checkpoint().await, workspace.state().await);
    let run = workspace
        .run(json!({"command": "sed -i s/one/two/ a; chmod 755 a; rmdir empty; mv link moved"}))
        .await;
    let receipt = run.get("/receipt").await;
    assert_eq!(
        (column(&receipt["files"], "path").contains(&"a".into()), &receipt["isolation"]["tier"]),
        (true, &json!(tier))
    );
    workspace.write("later", "mine").await.ok();
    run.post("/undo").await.ok();
    assert_eq!(
        (workspace.read("a").await, workspace.read("later").await),
        ("one\r\n".into(), "mine".into())
    );
    workspace.sh("rm -rf ./*").await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    workspace.restore(&before).await;
    assert_eq!(
        (workspace.state().await, workspace.sh("cat ~/kept").await),
        (state, "home\n".into())
    );
}

async fn within_limits(workspace: &Workspace) {
    let hog = |mebibytes: usize| format!("dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1");
    workspace.sh(&hog(16)).await;
    assert_has(workspace.sh_error(&hog(700)).await, "memory");
    assert_has(workspace.sh_error("yes").await, "output limit");
    assert_has(workspace.sh_error("perl -e 'for (1..400) { defined(my $child = fork) or die \"fork: $!\"; unless ($child) { close STDOUT; close STDERR; sleep 600; exit } }'").await, "limit of 200 processes");
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_has(workspace.sh_error("mkdir node_modules; for n in $(seq 60); do head -c 8M /dev/zero > node_modules/$n; sleep 0.1; done").await, "disk limit");
    assert_eq!(workspace.sh("rm -r node_modules; echo fine").await, "fine\n");
}

async fn probes(workspace: &Workspace) {
    let own = workspace.client.workspace().await;
    own.change("mkdir node_modules; echo good | tee value > node_modules/wanted").await;
    let culprit = own.change("echo bad > value").await;
    let route =
        own.start_bisection(json!({"command": "touch made; cmp value node_modules/wanted"})).await;
    // Each probe of an emulated machine boots one.
    let look =
        async || Some(own.client.get(&route).await.json()).filter(|it| it["status"] != "running");
    let found = within(4 * PATIENCE, "the search ends", look).await;
    assert_eq!(found["checkpoint_id"], culprit, "{found}");
    assert!(!own.has("made").await);
    own.delete("").await.ok();
}
