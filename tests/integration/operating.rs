//! What a supervisor sees: the version, logs, metrics and readiness.

use crate::support::*;

#[test]
fn the_version_names_the_commit() {
    let run = |program: &str, words: &[&str]| {
        text_of(&std::process::Command::new(program).args(words).output().unwrap())
    };
    let (version, commit) = (
        run(env!("CARGO_BIN_EXE_choir"), &["--version"]),
        run("git", &["rev-parse", "--short=12", "HEAD"]),
    );
    let commit = if commit.trim().len() == 12 { commit.trim() } else { "unknown commit" };
    assert_eq!(version, format!("choir {} ({commit})\n", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn each_line_of_a_json_log_is_one_object() {
    let server = Server::start(&[("CHOIR_LOG_FORMAT", "json".into())]);
    server.anonymous().page("/%22%0Aodd").await;
    let lines: Vec<Value> = server.log().lines().map(|line| line.parse().unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["path"] == "/%22%0Aodd"
            && line["status"] == 404
            && line["level"] == "DEBUG"),
        "{lines:?}"
    );
}

#[tokio::test]
async fn metrics_count_by_route_and_are_for_this_machine_or_an_admin() {
    let (server, workspace) = workspace().await;
    workspace.write("private-name", "text").await.ok();
    let text = server.anonymous().page("/metrics").await.ok().text();
    assert_has(
        &text,
        "choir_http_requests_total{route=\"/api/v1/workspaces/{id}/files/{*path}\",status=\"2xx\"} 1\n",
    );
    assert_has(&text, "\nchoir_sandboxes 1\n");
    assert!(
        !text.contains(&workspace.id)
            && !text.contains("private-name")
            && !text.contains("choir_memory_bytes 0")
    );

    let (admin, _key) = server.admin("second").await;
    let from_afar = async |client: &Client| {
        client.with("x-forwarded-for", "192.0.2.7").page("/metrics").await.status
    };
    assert_eq!(
        [
            from_afar(&server.anonymous()).await,
            from_afar(&workspace.client).await,
            from_afar(&admin).await
        ],
        [401, 403, 200]
    );
}

#[tokio::test]
async fn a_server_without_its_database_is_alive_but_not_ready_and_a_workers_metrics_come_through_it()
 {
    let mut fleet = Fleet::start(1, 1, None, &[]);
    let client = fleet.servers[0].anonymous();
    fleet.servers[0].user("first").workspace().await.sh("true").await;
    assert_has(client.page("/metrics").await.text(), "\nchoir_sandboxes 0\n");
    assert_has(client.page("/metrics?node=w0").await.text(), "\nchoir_sandboxes 1\n");
    // A balancer asks by address.
    let probe = async |path| client.with("host", "10.0.0.7:9090").page(path).await.status;
    assert_eq!([probe("/healthz").await, probe("/readyz").await], [200, 200]);
    fleet.postgres.crash();
    assert_eq!([probe("/healthz").await, probe("/readyz").await], [200, 503]);
    fleet.postgres.resume();
    eventually("it is ready again", async || (probe("/readyz").await == 200).then_some(())).await;
}
