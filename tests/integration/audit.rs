//! The audit log, and its export.

use crate::support::*;

#[tokio::test]
async fn everything_that_happened_is_in_the_log_and_outlives_its_workspace() {
    let outside = Outside::start();
    let replies =
        vec![shell(&format!("curl -s {}/hello > 100%_made", outside.url)), shell("git push")];
    let (mut server, workspace, _model, mut key) = supervised(replies, &[]).await;
    let person = &workspace.client;
    key.origin = "http://elsewhere.localhost".into();
    key.sign_in().await.error(401, "passkey_refused");
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    let run = workspace.start(json!({"prompt": "Fetch ÉTÉ"})).await;
    person.choose("refuse").await;
    run.ends("succeeded").await;
    assert_eq!(
        run.get("/receipt").await["hosts"],
        json!([{"host": outside.host(), "outcome": "allowed"}])
    );
    let reports = format!("/audit?kind=run&workspace={}", workspace.id);
    assert_eq!(
        person.items(&format!("{reports}&q=%C3%A9t%C3%A9")).await[0]["subject"],
        "Fetch ÉTÉ"
    );
    workspace.delete("").await.ok();
    server.crash_and_restart();

    let outcomes =
        async |filter: &str| column(&person.items(&format!("/audit?{filter}")).await, "outcome");
    assert_eq!(outcomes("kind=sign_in").await, ["Refused", "Signed in", "Passkey added"]);
    assert_eq!(
        outcomes(&format!("run={}", run.id)).await,
        ["Succeeded", "Refused", "Asked", "Level B", "Allowed", "Level A"]
    );
    assert_has(
        &person.items("/audit?kind=policy").await[0]["detail"],
        "Factors: command, shell_line, push",
    );
    let report = person.items(&reports).await;
    assert_has(&report[0]["detail"], " · $0.0");
    assert_has(&report[0]["detail"], "1 file\\n100%_made");
    assert_eq!(
        [
            outcomes("q=100%25_").await.len(),
            outcomes("q=f%25h").await.len(),
            outcomes("until=1").await.len()
        ],
        [2, 0, 0]
    );
    assert_has(person.get("/audit?kind=everything").await.error(400, "invalid_request"), "sign_in");
}

#[tokio::test]
async fn an_export_holds_every_page_and_its_cells_stay_text() {
    let (_server, workspace) = workspace().await;
    futures::future::join_all(
        (0..210).map(|_| workspace.post("/exec", json!({"command": "=HYPERLINK(\"a\",\n1)"}))),
    )
    .await;
    let csv = workspace.client.get("/audit/export?kind=command").await.ok();
    assert_has(csv.header("content-disposition"), "attachment");
    assert_eq!(
        csv.text().matches(",\"'=HYPERLINK(\"\"a\"\",\n1)\",\"Exit 127\",\"\"\r\n").count(),
        210
    );
    let lines = workspace.client.get("/audit/export?kind=command&format=jsonl").await.text();
    assert_eq!(
        lines
            .lines()
            .filter(|line| line.parse::<Value>().unwrap()["subject"] == "=HYPERLINK(\"a\",\n1)")
            .count(),
        210
    );
}
