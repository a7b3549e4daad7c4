//! The usual toolchains find the gate with no set-up.

use crate::support::*;

const POM: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>child</artifactId>
    <parent><groupId>example</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>
    <repositories><repository><id>central</id><url>https://one.example</url></repository></repositories></project>";
const PARENT: &str = "<project><modelVersion>4.0.0</modelVersion>
    <groupId>example</groupId><artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>";

#[tokio::test]
async fn maven_reaches_an_allowed_host_and_the_system_has_what_debians_programs_expect() {
    let outside = Outside::start();
    let server = Server::start(&outside.as_proxy());
    let workspace = server.user("first").workspace().await;
    outside.publish("/example/parent/1/parent-1.pom", json!({"body": PARENT})).await;
    workspace.write("pom.xml", POM).await.ok();
    assert_has(workspace.sh_error("mvn -q validate").await, "not on this workspace's allowlist");
    workspace.set_rules(json!({"allowed_hosts": ["one.example"]})).await;
    workspace.sh("mvn -U -q validate; ls ~/.m2/repository/example/parent/1/parent-1.pom").await;
    workspace
        .sh("touch /var/run/postgresql/socket /run/own.pid; [ ! -e /etc/maven/settings.xml ]")
        .await;
    assert_has(workspace.sh_error("touch /run/choir/new").await, "Read-only");
}

#[tokio::test]
async fn rustup_adds_a_target_to_the_servers_read_only_toolchain() {
    let (_server, workspace) = workspace().await;
    workspace.set_rules(json!({"presets": ["crates"]})).await;
    // The one target that a machine which builds Choir is sure to be able to fetch.
    let build = "rustc --target wasm32-unknown-unknown --crate-type lib lib.rs";
    workspace
        .sh("echo 'pub fn one() {}' > lib.rs; rustup target remove wasm32-unknown-unknown")
        .await;
    assert_has(workspace.sh_error(build).await, "can't find crate for `std`");
    workspace.sh(&format!("rustup target add wasm32-unknown-unknown; {build}")).await;
}

#[tokio::test]
async fn gos_proxy_may_redirect_to_its_storage_which_stays_closed_to_the_sandbox() {
    let outside = Outside::start();
    let server = Server::start(&outside.as_proxy());
    let workspace = server.user("first").workspace().await;
    let redirect = |to: &str| json!({"status": 302, "headers": {"location": format!("https://{to}/bucket/m.zip")}});
    outside.publish("/example.com/m/@v/v1.0.0.zip", redirect("storage.googleapis.com")).await;
    outside.publish("/bucket/m.zip", json!({"body": "the module"})).await;
    let fetch = "curl -fsS ${GOPROXY%,*}/example.com/m/@v/v1.0.0.zip";
    assert_has(
        workspace.sh_error(fetch).await,
        "proxy.golang.org is not on this workspace's allowlist",
    );
    workspace.set_rules(json!({"presets": ["go"]})).await;
    assert_eq!(workspace.sh(fetch).await, "the module");
    assert_has(
        workspace.sh_error("curl -fsS https://storage.googleapis.com/bucket/m.zip").await,
        "not on this workspace's allowlist",
    );
}
