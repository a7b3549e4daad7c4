//! The allowlist and its questions. Each refusal is paired with a control that works.

use crate::support::*;

async fn beside_outside() -> (Server, Workspace, Outside) {
    let outside = Outside::start();
    let server = Server::start(&outside.settings());
    let workspace = server.admin("first").await.0.workspace().await;
    (server, workspace, outside)
}

#[tokio::test]
async fn every_tool_reaches_an_allowed_host_and_no_other() {
    let (_server, workspace, outside) = beside_outside().await;
    outside.repository("open").await;
    let (url, host) = (&outside.secure_url, &outside.secure_url["https://".len()..]);
    let tools = [
        (format!("curl -fsS {url}/hello"), "hello from outside"),
        (format!("git ls-remote {url}/open.git"), "refs/heads/main"),
        (
            format!("pip3 index versions sample --retries 0 --index-url {url}/simple"),
            "sample (1.2)",
        ),
        (format!("npm ping --fetch-retries 0 --registry {url} 2>&1"), "PONG"),
        (
            format!(
                "node -e \"fetch('{url}/hello').then((reply) => reply.text()).then(console.log)\""
            ),
            "hello from outside",
        ),
    ];
    for (line, _) in &tools {
        assert_has(
            workspace.sh_error(line).await,
            &format!("choir: {host} is not on this workspace's allowlist. Nobody has answered"),
        );
    }
    assert_eq!(outside.requests().await, json!([]));
    assert_eq!(column(&workspace.client.items("/approvals").await, "subject"), [host]);

    workspace.client.choose("always").await;
    for (line, expected) in &tools {
        assert_has(workspace.sh(line).await, expected);
    }
    assert_has(
        workspace.sh_error(&format!("curl -fsS {}/hello", outside.url)).await,
        "not on this workspace's allowlist",
    );
    assert_has(
        workspace.sh_error(&format!("curl -fsS --noproxy '*' {url}/hello")).await,
        "connect",
    );
}

#[tokio::test]
async fn real_packages_install_through_the_presets() {
    let (_server, workspace) = workspace().await;
    assert_has(
        workspace.sh_error("npm install pend@1.2.0").await,
        "is not on this workspace's allowlist",
    );
    workspace.set_rules(json!({"presets": ["npm", "pypi", "crates"]})).await;
    workspace.sh("npm install pend@1.2.0; node -e 'require(\"pend\")'").await;
    assert_has(workspace.sh("pip3 install -q --ignore-installed six==1.16.0; python3 -c 'import six; print(six.__file__)'").await, "/home/choir/");
    workspace.sh("cargo new -q sample; cd sample; cargo add -q itoa@1; cargo fetch; ls ~/.cargo/registry/cache/*/itoa-*").await;
}

#[tokio::test]
async fn a_live_question_holds_the_connection_and_its_answer_lasts_as_it_says() {
    let (_server, workspace, outside) = beside_outside().await;
    let _desktop =
        workspace.client.request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    let fetch = format!("curl -fsS {}/hello", outside.url);
    let (said, asked) = tokio::join!(workspace.sh(&fetch), workspace.client.choose("once"));
    assert_eq!(
        (said.as_str(), &asked["subject"], &asked["kind"]),
        ("hello from outside\n", &json!(outside.host()), &json!("host"))
    );

    workspace.sh("sleep 2.5").await;
    let (said, _) = tokio::join!(workspace.sh_error(&fetch), workspace.client.choose("never"));
    assert_has(said, "list of denied hosts");
    assert_has(workspace.sh_error(&fetch).await, "list of denied hosts");
    assert_eq!(
        (workspace.client.items("/approvals").await, column(&outside.requests().await, "line")),
        (json!([]), vec!["GET /hello".into()])
    );
}

#[tokio::test]
async fn an_answer_serves_the_run_that_asked_and_a_question_ends_with_its_run() {
    let (_server, workspace, outside) = beside_outside().await;
    let (client, fetch) = (&workspace.client, format!("curl -fsS {}/hello", outside.url));
    let twice = |then: &str| json!({"command": format!("rm -f go; {fetch}; touch tried; until rm go; do sleep 0.05; done; {then}")});
    for (then, fetched) in [("true", 0), (&fetch, 1)] {
        let run = workspace.start(twice(then)).await;
        workspace.wait_for_file("tried").await;
        let asked = client.choose("once").await;
        assert!(asked["held_until"].as_i64().unwrap() < asked["expires_at"].as_i64().unwrap());
        workspace.sh("sleep 0.2; rm tried; touch go").await;
        run.ends("succeeded").await;
        let later = workspace.start(json!({"command": fetch})).await;
        later.ends("failed").await;
        eventually("its question is withdrawn", async || {
            (client.items("/approvals").await == json!([])).then_some(())
        })
        .await;
        assert_eq!(outside.requests().await.as_array().unwrap().len(), fetched);
    }
}

#[tokio::test]
async fn rules_are_each_workspaces_own_and_survive_a_restart() {
    let (mut server, workspace, outside) = beside_outside().await;
    let (other, fetch) =
        (workspace.client.workspace().await, format!("curl -fsS {}/hello", outside.url));
    assert_eq!(
        workspace.set_rules(json!({"allowed_hosts": [outside.url]})).await["allowed_hosts"],
        json!([outside.host()])
    );
    other.set_rules(json!({"profile": "unattended"})).await;
    server.crash_and_restart();
    workspace.sh(&fetch).await;
    assert_has(other.sh_error(&fetch).await, "unattended profile asks nothing");
    assert_eq!(workspace.client.items("/approvals").await, json!([]));
    for (update, cause) in [
        (json!({"allowed_hosts": ["*"]}), "is not a host"),
        (json!({"presets": ["nmp"]}), "github, npm"),
    ] {
        assert_has(
            workspace
                .client
                .put(&workspace.route("/rules"), update)
                .await
                .error(400, "invalid_request"),
            cause,
        );
    }
}

#[tokio::test]
async fn taking_a_host_off_the_list_cuts_its_open_connections() {
    let (_server, workspace, outside) = beside_outside().await;
    workspace.set_rules(json!({"allowed_hosts": [outside.secure_url]})).await;
    let revoke = async {
        workspace.wait_for_file("received").await;
        workspace.set_rules(json!({"allowed_hosts": []})).await
    };
    let endless = format!("curl -sSN -o received {}/endless", outside.secure_url);
    assert_has(tokio::join!(workspace.sh_error(&endless), revoke).0, "curl: (");
}

#[tokio::test]
async fn the_servers_own_network_opens_only_to_an_admins_word() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback("reached")).into_future());
    let mut server = Server::start(&[]);
    let (member, admin) =
        (server.user("member").workspace().await, server.admin("admin").await.0.workspace().await);
    let hosts = ["127.0.0.1", "2130706433", "host.choir.internal", "localhost"]
        .map(|host| format!("{host}:{port}"));
    let fetch = |host: &str| format!("curl -fsS --noproxy '' http://{host}");

    assert_has(admin.sh_error(&fetch(&hosts[0])).await, "server's own network");
    assert_eq!(admin.client.items("/approvals").await, json!([]));
    for workspace in [&member, &admin] {
        workspace.set_rules(json!({"allowed_hosts": hosts})).await;
    }
    for host in &hosts {
        assert_has(member.sh_error(&fetch(host)).await, "server's own network");
    }
    assert_eq!(admin.sh(&fetch(&hosts[2])).await, "reached");
    // A name that leads inwards is refused even so, until the server's settings name it.
    assert_has(admin.sh_error(&fetch(&hosts[3])).await, "server's own network");
    server.settings.push(("CHOIR_PRIVATE_HOSTS".into(), "localhost".into()));
    server.crash_and_restart();
    assert_eq!(member.sh(&fetch(&hosts[3])).await, "reached");
}

#[tokio::test]
async fn the_hosts_upstream_proxy_and_mirror_are_used_without_their_passwords_going_inside() {
    let outside = Outside::start();
    let with_login = outside.url.replace("://", "://me:proxy-password@");
    let mut settings = ["http_proxy", "HTTPS_PROXY", "NPM_CONFIG_REGISTRY"]
        .map(|name| (name, with_login.clone()))
        .to_vec();
    settings.push(("CHOIR_DEFAULT_ALLOW", "npm, 192.0.2.10".into()));
    let server = Server::start(&settings);
    let workspace = server.user("first").workspace().await;
    workspace.sh("curl -fsS http://192.0.2.10/hello; curl -fsS --proxytunnel http://192.0.2.10/hello; npm ping").await;

    let requests = outside.requests().await;
    assert_eq!(
        column(&requests, "line")[..3],
        ["GET http://192.0.2.10/hello", "CONNECT 192.0.2.10:80", "GET /hello"]
    );
    assert_has(&column(&requests, "line")[3], "/-/ping");
    assert_eq!(
        column(&requests, "headers/proxy-authorization")[..2],
        ["Basic bWU6cHJveHktcGFzc3dvcmQ="; 2]
    );
    assert!(!workspace.sh("env").await.contains("proxy-password"));
}

#[tokio::test]
async fn transfers_that_are_given_up_midway_leave_the_gate_open() {
    let (_server, workspace, outside) = beside_outside().await;
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    workspace.sh("head -c 3M /dev/zero > /tmp/large").await;
    let url = &outside.url;
    for abandoned in [
        format!("curl -s {url}/flood | head -c 1"),
        format!("curl -sp {url}/flood | head -c 1"),
        "curl -s -H Expect: -T /tmp/large http://127.0.0.3/".into(),
    ] {
        workspace.sh(&format!("set +e; for n in $(seq 130); do {abandoned} > /dev/null; done; curl -fsS -m 20 {url}/hello")).await;
    }
}

#[tokio::test]
async fn more_connections_than_the_pipe_has_streams_all_get_through() {
    let (_server, workspace, outside) = beside_outside().await;
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    let flood = format!(
        "curl -fsS -H 'Connection: close' --parallel --parallel-immediate --parallel-max 300 '{}/hello?[1-600]' | wc -l",
        outside.url
    );
    assert_eq!(workspace.sh(&flood).await, "600\n");
    assert_eq!(column(&workspace.client.items("/audit?kind=host").await, "outcome"), ["Allowed"]);
}
