//! A user's event log, and following it.

use crate::support::*;

fn cursors(events: &Value) -> Vec<i64> {
    events.as_array().unwrap().iter().map(|event| event["cursor"].as_i64().unwrap()).collect()
}

async fn read_until(stream: &mut reqwest::Response, sign: &str) -> String {
    let mut seen = String::new();
    while !seen.contains(sign) {
        seen += str::from_utf8(&stream.chunk().await.unwrap().expect("more events")).unwrap();
    }
    seen
}

#[tokio::test]
async fn the_log_resumes_from_a_cursor_across_a_restart() {
    let (mut server, workspace) = workspace().await;
    let client = &workspace.client;
    // After the token's event, and the first workspace's.
    client.workspace().await;
    server.crash_and_restart();
    client.workspace().await;
    assert_eq!(cursors(&client.events("").await), [1, 2, 3, 4]);
    assert_eq!(cursors(&client.events("?cursor=1").await), [2, 3, 4]);
    assert_eq!(cursors(&client.with("last-event-id", "2").events("?cursor=0").await), [3, 4]);
    client.get("/events?cursor=soon").await.error(400, "invalid_cursor");
}

#[tokio::test]
async fn a_followed_stream_brings_new_events_and_heartbeats_and_ends_when_revoked() {
    let server = Server::start(&[]);
    let mut key = Authenticator::new(server.anonymous());
    let reply = key.join(&server.link).await;
    let session = key.session(reply);
    let mut stream = session.request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    let workspace = session.workspace().await;
    assert_has(read_until(&mut stream, &workspace.id).await, "id: 3\n");
    read_until(&mut stream, "event: heartbeat").await;
    session.post("/sign-out", json!({})).await.ok();
    let later = server.token("first", "control").workspace().await;
    assert!(!stream.text().await.unwrap().contains(&later.id));
}
