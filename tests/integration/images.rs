//! Images from a real registry: running in them, sharing them, and refusing bad ones.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

async fn beside_registry(settings: &[(&'static str, String)]) -> (Server, Workspace, Registry) {
    let registry = Registry::start(None);
    let server = Server::start(&[settings, &[registry.setting()]].concat());
    let workspace = server.user("first").workspace().await;
    (server, workspace, registry)
}

async fn steps_of(run: &Run) -> Vec<String> {
    column(&run.events("tool_started").await, "subject")
}

async fn main_job_in(image: &str, proof: &str) {
    let edit = call("edit", json!({"path": "sum.sh", "old_text": "1 - $2", "new_text": "1 + $2"}));
    let fetch = call("fetch", json!({"url": "http://localhost:3000/sum.sh"}));
    let model =
        ModelServer::start(json!([shell("sh test.sh"), edit, fetch, {"text": "Fixed."}])).await;
    let (_server, workspace, registry) = beside_registry(&model.settings("openai")).await;
    workspace.write("sum.sh", "echo $(($1 - $2))\n").await.ok();
    workspace.write("test.sh", "[ $(sh sum.sh 2 3) = 5 ]\n").await.ok();
    let rest = "[verifiers.tests]\ncommand = 'sh test.sh'\n[services.web]\ncommand = 'httpd -f -p 3000'\nport = 3000";
    workspace.apply(&(registry.image(&workspace, &format!("{image}:1")).await + rest)).await;

    let (_, mut terminal) = workspace.terminal().await;
    terminal.keys(format!("echo $({proof}) $(whoami) $HOME $FROM_IMAGE\r")).await;
    terminal.until(&format!("{image} runs choir /home/choir {image}")).await;
    workspace.sh("[ ! -e /etc/old ] && [ ! -e /etc/ld.so.preload ] && ! command -v node").await;

    let run = workspace.run(json!({"prompt": "Fix the test"})).await;
    let (receipt, heard) = (run.get("/receipt").await, model.last_heard().await);
    assert_eq!(
        (column(&receipt["files"], "path"), &receipt["commands"][0]["exit_code"]),
        (vec!["sum.sh".into()], &json!(1))
    );
    assert_eq!(
        (column(&receipt["checks"], "name"), &receipt["checks"][0]["failure"]),
        (vec!["tests".into()], &Value::Null)
    );
    // Our own binary fetched that, in a root that lacks its libraries.
    assert_has(&heard, "echo $(($1 + $2))");
    assert_has(&heard, "The service web is on port 3000");
    assert_eq!(heard.contains("The shell is sh"), image == "musl");
    run.post("/undo").await.ok();
    workspace.sh_error("sh test.sh").await;
}

#[tokio::test]
async fn a_musl_image_runs_a_terminal_and_the_main_job() {
    main_job_in("musl", "libc").await;
}

#[tokio::test]
async fn a_glibc_image_runs_a_terminal_and_the_main_job() {
    main_job_in("glibc", "grep -q libc.so.6 /proc/$$/maps && echo glibc runs").await;
}

#[tokio::test]
async fn a_bad_image_is_refused_with_its_cause_and_the_old_environment_stays() {
    let (server, workspace, registry) =
        beside_registry(&[("CHOIR_SANDBOX_DISK", "100M".into())]).await;
    let pinned = format!("glibc@{}", registry.glibc_digest);
    workspace.apply(&registry.image(&workspace, &pinned).await).await;
    let (terminal, _socket) = workspace.terminal().await;
    for (image, cause) in [
        ("damaged:1", "Invalid digest"),
        ("escape:1", "leads out of its root"),
        ("flood:1", "unpacks to more than 100 MiB"),
        ("glibc:2", "Check its name and tag"),
        ("Glibc", "not an image's name"),
    ] {
        let run = workspace.declare(&registry.image(&workspace, image).await).await;
        assert_has(run.ends("failed").await, cause);
        assert_eq!(workspace.environment().await["status"], "failed");
    }
    let with_packages = registry.image(&workspace, &pinned).await + "packages = ['jq']";
    assert_has(workspace.declare(&with_packages).await.ends("failed").await, "no apt, apk or dnf");
    let musl = registry.image(&workspace, "musl:1").await;
    workspace.set_rules(json!({"allowed_hosts": []})).await;
    assert_has(
        workspace.declare(&musl).await.ends("failed").await,
        "is not on this workspace's allowlist",
    );
    assert_eq!(column(&workspace.items("/terminals").await, "id"), [terminal]);

    let failing = registry.image(&workspace, "musl:1").await + "setup = \"false\\ntrue\"";
    assert_has(workspace.declare(&failing).await.ends("failed").await, "The set-up failed");
    assert_eq!(workspace.sh("echo $FROM_IMAGE").await, "glibc\n");
    eventually("no unfinished root is left", async || {
        (server.path("data/environments").read_dir().unwrap().count() == 2).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_root_is_built_once_for_a_users_workspaces_and_goes_when_none_has_it() {
    let (server, workspace, registry) = beside_registry(&[]).await;
    let site = "variables.V = 'declared'\n[frontends.site]\nbuild = 'echo $V $(libc) > index.html'\nfolder = '.'";
    let manifest = registry.image(&workspace, "musl:1").await + site;
    assert_eq!(steps_of(&workspace.apply(&manifest).await).await.len(), 1);
    let host = registry.host.clone();
    drop(registry);

    let second = workspace.client.workspace().await;
    assert_eq!(steps_of(&second.apply(&manifest).await).await, [""; 0]);
    let snapshot = workspace.post("/snapshots", json!({})).await.id();
    let third = workspace.client.workspace_from(json!({"snapshot_id": snapshot})).await;
    assert_eq!(third.sh("libc").await, "musl runs\n");
    workspace.run(json!({"command": "libc && [ $V = declared ]", "in_copy": true})).await;
    let site = workspace.frontend("site");
    site.promote(false, "live").await;
    assert_eq!(site.visit("live").await.get("/").await.text(), "declared musl runs\n");
    let anothers = server.user("second").workspace().await;
    anothers.set_rules(json!({"allowed_hosts": [host]})).await;
    assert_has(anothers.declare(&manifest).await.ends("failed").await, "could not be reached");
    assert_eq!(anothers.items("/environment/roots").await, json!([]));

    let is_in_use = async || second.items("/environment/roots").await[0]["in_use"].as_bool();
    for one in [&workspace, &third] {
        one.delete("?discard_copies=true").await.ok();
    }
    second.apply("").await;
    assert_eq!(second.environment().await["status"], "none");
    second.sh("node --version").await;
    second.post("/environment/prune", json!({})).await.ok();
    assert_eq!(is_in_use().await, Some(true));
    second.client.delete(&format!("/snapshots/{snapshot}")).await.ok();
    eventually("it is unused", async || (is_in_use().await == Some(false)).then_some(())).await;
    second.post("/environment/prune", json!({})).await.ok();
    assert_eq!(is_in_use().await, None);
}

#[tokio::test]
async fn a_root_that_is_gone_is_never_passed_over_and_the_next_run_builds_it() {
    let (mut server, workspace, registry) = beside_registry(&[]).await;
    workspace.apply(&registry.image(&workspace, "musl:1").await).await;
    server.stop(rustix::process::Signal::TERM);
    let root = server.path("data/environments").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_ne!(root.join("root/bin/busybox").metadata().unwrap().uid(), 0);
    std::fs::remove_dir_all(root.join("root")).unwrap();
    server.serve();
    assert_eq!(workspace.environment().await["status"], "pending");
    workspace.post("/exec", json!({"command": "true"})).await.error(409, "not_built");
    assert_eq!(workspace.read("choir.toml").await.lines().count(), 2);
    assert_has(&steps_of(&workspace.run(json!({"command": "libc"})).await).await[0], "Pull");
    assert_eq!(workspace.environment().await["status"], "ready");
}

#[tokio::test]
async fn on_a_tier_that_cannot_have_its_root_a_workspace_says_so_and_can_give_it_up() {
    let registry = Registry::start(None);
    let mut server = Server::unprivileged(&[registry.setting()]);
    server.serve();
    let workspace = server.user("first").workspace().await;
    workspace.apply(&registry.image(&workspace, "musl:1").await).await;
    server.settings.push(("CHOIR_ISOLATION".into(), "host".into()));
    server.crash_and_restart();
    assert_has(
        workspace.post("/exec", json!({"command": "true"})).await.text(),
        "Host mode mounts nothing",
    );
    assert_has(
        workspace.start(json!({"command": "true"})).await.ends("failed").await,
        "Host mode mounts nothing",
    );
    workspace.apply("").await;
    workspace.sh("true").await;
}

#[tokio::test]
async fn a_private_image_is_pulled_with_a_secret() {
    let registry = Registry::start(Some("registry-password"));
    let server = Server::start(&[registry.setting()]);
    let workspace = server.user("first").workspace().await;
    let manifest = registry.image(&workspace, "glibc:1").await;
    assert_has(workspace.declare(&manifest).await.ends("failed").await, "REGISTRY_PASSWORD");
    workspace.client.put("/variables/REGISTRY_USERNAME", json!({"value": "reader"})).await.ok();
    let secret = json!({"value": "registry-password", "hosts": [registry.host]});
    workspace.client.put("/secrets/REGISTRY_PASSWORD", secret).await.ok();
    let receipt = workspace.apply(&manifest).await.get("/receipt").await;
    assert_eq!(receipt["secrets"], json!([{"name": "REGISTRY_PASSWORD", "host": registry.host}]));
}

#[tokio::test]
async fn a_devcontainer_is_applied_and_what_it_cannot_have_is_named() {
    let (_server, workspace, registry) = beside_registry(&[]).await;
    registry.image(&workspace, "").await;
    let file = r#"{ // As an editor saves it
        "image": "HOST/glibc:1", "features": { "ghcr.io/devcontainers/features/go:1": {} },
        "remoteEnv": { "PATH": "${containerEnv:PATH}:/opt/own" }, "forwardPorts": [3000],
        "postCreateCommand": ["sh", "-c", "echo created >> ~/log"], "postStartCommand": "echo started >> ~/log", }"#;
    workspace
        .write(
            ".devcontainer/devcontainer.json",
            format!("\u{feff}{}", file.replace("HOST", &registry.host)),
        )
        .await
        .ok();
    let offered = workspace.environment().await;
    assert_eq!(
        (&offered["status"], &offered["declared"]["ports"]),
        (&json!("pending"), &json!([3000]))
    );
    assert_has(&offered["declared"]["unsupported"], "features/go:1");
    assert_has(workspace.apply("").await.events("run_notice").await, "features/go:1");
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_eq!(
        workspace.sh("cat ~/log; echo ${PATH##*:/usr/bin}").await,
        "created\nstarted\nstarted\n:/bin:/opt/own\n"
    );

    workspace
        .write(".devcontainer/devcontainer.json", r#"{"dockerComposeFile": "compose.yml"}"#)
        .await
        .ok();
    assert_has(&workspace.environment().await["problem"], "Docker Compose");
    assert_has(
        workspace.post("/environment", json!({})).await.error(422, "bad_manifest"),
        "Docker Compose",
    );
}

#[tokio::test]
async fn a_root_is_built_on_a_worker_and_moves_with_its_workspace() {
    let registry = Registry::start(None);
    let mut fleet = Fleet::start(1, 1, Some(Nats::plain()), &[registry.setting()]);
    let workspace = fleet.servers[0].user("first").workspace().await;
    workspace.apply(&registry.image(&workspace, "musl:1").await).await;
    workspace.client.put("/variables/FOR_ALL", json!({"value": "set"})).await.ok();
    assert_eq!(workspace.sh("echo $FOR_ALL").await, "set\n");
    drop(registry);
    fleet.add_worker();
    fleet.servers[0].cli_output(&["worker", "drain", "w0"]);
    assert_eq!(
        (fleet.holder(&workspace).await, workspace.sh("libc").await),
        (1, "musl runs\n".into())
    );
}

#[tokio::test]
async fn a_linked_folder_gets_an_image_too() {
    let (server, workspace, registry) = beside_registry(&[]).await;
    let folder = server.host_folder("project");
    let id = server.cli(&["workspace", "link", folder.to_str().unwrap(), "--user", "first"]);
    let linked = Workspace { id, ..workspace };
    linked.apply(&(registry.image(&linked, "musl:1").await + "setup = 'libc > made'")).await;
    assert_eq!(std::fs::read_to_string(folder.join("made")).unwrap(), "musl runs\n");
}
