//! Packages from Debian's real archive, on a base that Choir makes.

use std::time::Duration;

use crate::support::*;

const PROJECT: &str = r#"
[services.db]
command = "[ -f $SERVICE_DATA/PG_VERSION ] || initdb -D $SERVICE_DATA; exec postgres -D $SERVICE_DATA"
ready = "pg_isready"

[services.cache]
command = "redis-server --dir $SERVICE_DATA"
port = 6379

[verifiers.tests]
command = "sh -e test.sh"

[environment]
setup = "psql -c 'CREATE TABLE IF NOT EXISTS tides (height int)'"
variables = { PGDATABASE = "postgres" }
packages = ["postgresql", "redis-server"]
"#;
const TESTS: &str = r#"psql -c 'INSERT INTO tides VALUES (7)'
redis-cli set highest "$(psql -Atc 'SELECT max(height) FROM tides')"
[ "$(redis-cli get highest)" = 7 ]"#;

async fn built(run: &Run) {
    within(Duration::from_secs(900), "it is built", async || {
        run.get("").await["ended_at"].as_i64()
    })
    .await;
}

#[tokio::test]
async fn with_no_root_a_project_gets_postgresql_and_redis_and_passes_its_tests() {
    let mut server = Server::unprivileged(&[]);
    server.serve();
    let workspace = server.user("first").workspace().await;
    workspace.write("test.sh", TESTS).await.ok();
    assert_has(
        workspace.declare(PROJECT).await.ends("failed").await,
        "is not on this workspace's allowlist",
    );
    assert_eq!(workspace.environment().await["wanted_presets"], json!(["debian"]));
    workspace.set_rules(json!({"presets": ["debian"]})).await;
    let run = workspace.declare(PROJECT).await;
    built(&run).await;
    run.ends("succeeded").await;
    workspace.run(json!({"verify": true})).await;
    assert_eq!(column(&workspace.items("/list").await, "name"), ["choir.toml", "test.sh"]);
    // The host has Node, which these tests need. Nothing of the host's is in there.
    workspace.sh("grep trixie /etc/os-release; ! command -v node; dpkg -S $(command -v redis-server initdb); git --version").await;
    workspace.sh("bash -lc 'command -v initdb'").await;
    assert_has(workspace.sh_error("touch /usr/bin/new").await, "Read-only");

    // Redis saves only as it stops.
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert_eq!(
        workspace.sh("redis-cli get highest; psql -Atc 'SELECT count(*) FROM tides'").await,
        "7\n1\n"
    );

    let misspelt = workspace.declare(&PROJECT.replace(r#"server"]"#, r#"server", "jqq"]"#)).await;
    built(&misspelt).await;
    assert_has(misspelt.ends("failed").await, "Unable to locate package jqq");
    let more = workspace.declare(&PROJECT.replace(r#"server"]"#, r#"server", "jq"]"#)).await;
    built(&more).await;
    more.ends("succeeded").await;
    assert_eq!(
        column(&more.events("tool_started").await, "subject")[..2],
        ["1 of 2: Start from an earlier build", "2 of 2: Install jq"]
    );
    assert_eq!(workspace.sh("redis-cli get highest | jq '. + 1'").await, "8\n");
    workspace.post("/environment/prune", json!({})).await.ok();
    assert_eq!(server.path("data/environments").read_dir().unwrap().count(), 1);
}
