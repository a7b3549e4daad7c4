//! State, stop, destroy and snapshots.

use crate::support::*;

#[tokio::test]
async fn a_sandbox_shows_what_it_uses_and_stops_when_told() {
    let (server, workspace) = workspace().await;
    assert_eq!(workspace.get("/sandbox").await.json()["running"], false);
    let serve = "node -e 'held = Buffer.alloc(50e6, 1); net.createServer().listen(4173, () => fs.writeFileSync(\"up\", held.subarray(0, 3e6)))'";
    let run = workspace.start(json!({"command": serve})).await;
    let usage = eventually("the file is counted", async || {
        Some(workspace.get("/sandbox").await.json()["usage"].take()).filter(|usage| {
            usage["disk_bytes"].as_u64() > Some(3_000_000) && usage["ports"] != json!([])
        })
    })
    .await;
    assert_eq!(usage["ports"], json!([4173]));
    assert!(usage["memory_bytes"].as_u64() > Some(50_000_000), "{usage}");
    assert_has(&usage["processes"][0]["command"], "node -e");

    workspace.post("/sandbox/stop", json!({})).await.ok();
    run.ends("cancelled").await;
    assert_eq!(
        workspace.client.items("/sandboxes").await,
        json!([{"workspace_id": workspace.id, "running": false}])
    );
    eventually("its processes have ended", async || server.descendants().is_empty().then_some(()))
        .await;
    workspace.post("/sandbox/start", json!({})).await.ok();
    assert_eq!(workspace.client.items("/sandboxes").await[0]["running"], true);
    assert!(workspace.has("up").await);
}

#[tokio::test]
async fn destroying_a_workspace_deletes_its_own_and_never_what_it_links_to() {
    let server = Server::start(&[]);
    let (client, folder) = (server.user("first"), server.host_folder("project"));
    let link = ["workspace", "link", folder.to_str().unwrap(), "--user", "first"];
    let workspace = Workspace { id: server.cli(&link), client };
    workspace.sh(&format!("touch kept ~/gone; ln -s {} ~/link", folder.display())).await;
    workspace.start(json!({"command": "sleep 60"})).await;
    workspace.delete("").await.ok();
    assert_eq!(workspace.client.items("/audit?kind=run").await[0]["outcome"], "Cancelled");
    workspace.post("/exec", json!({"command": "true"})).await.error(404, "not_found");
    assert!(
        folder.join("kept").exists()
            && !server.path(&format!("data/workspaces/{}", workspace.id)).exists()
    );
    server.cli(&link);
}

#[tokio::test]
async fn a_workspace_from_a_snapshot_has_its_packages_and_home_but_no_logins() {
    let (mut server, source) = workspace().await;
    source.set_rules(json!({"presets": ["npm"]})).await;
    source
        .sh("mkdir -p node_modules/a empty locked ~/.ssh ~/.local/bin ~/.config/tool ~/.gradle/caches ~/.local/lib/a/b $(printf 'deep%.0s/' {1..40}); seq 99999 > node_modules/a/big
             touch $'\\xff\\n' locked/a; chmod 500 locked; ln -s nowhere link; echo 'echo installed' > ~/.local/bin/tool; chmod +x ~/.local/bin/tool
             git config --global user.name Someone; git config --global http.extraHeader planted-login; touch ~/.local/lib/a/b/cacert.pem ~/.gradle/caches/jar
             echo planted-login | tee ~/{.ssh/id,.yarnrc.yml,.gradle/gradle.properties,.config/tool/unheard-of}")
        .await;
    let (before, snapshot) =
        (source.state().await, source.post("/snapshots", json!({"name": "Ready"})).await.json());
    assert_eq!(
        snapshot["left_out"],
        json!(["~/.config", "~/.gradle/gradle.properties", "~/.ssh", "~/.yarnrc.yml"])
    );
    let (client, id) = (source.client.clone(), snapshot["id"].as_str().unwrap());
    source.delete("").await.ok();
    server.crash_and_restart();

    let copy = client.workspace_from(json!({"snapshot_id": id})).await;
    assert_eq!(copy.state().await, before);
    assert_eq!(
        copy.sh("tool; ls ~/.local/lib/a/b; ls ~/.gradle/caches; git config user.name; grep -r planted-login ~ || true; chmod 700 locked")
            .await,
        "installed\ncacert.pem\njar\nSomeone\n"
    );
    assert_eq!(copy.get("/rules").await.json()["presets"], json!(["npm"]));
    assert_eq!(
        column(&copy.items("/checkpoints").await, "label").last().unwrap(),
        "From the snapshot Ready"
    );

    client.delete(&format!("/snapshots/{id}")).await.ok();
    assert_eq!(
        (
            client.items("/snapshots").await,
            server.path("data/snapshots").read_dir().unwrap().count()
        ),
        (json!([]), 0)
    );
    assert!(copy.has("node_modules/a/big").await);
}

#[tokio::test]
async fn a_copy_has_the_tools_of_its_home_but_no_logins() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir -p ~/.gradle/caches; echo jar > ~/.gradle/caches/a; echo login > ~/.gradle/gradle.properties").await;
    let copy = workspace.run(json!({"command": "true", "in_copy": true})).await.copy().await;
    assert_eq!(copy.sh("grep -rh . ~/.gradle").await, "jar\n");
}
