//! Bodies that never end or that nest without end, sent to a server whose memory is capped.

use futures::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const HEADROOM: u64 = 384 << 20;

/// An allocation past it aborts the server, which no later request could miss.
fn cap_memory(server: &Server) {
    let cap = Some(memory_of(server.pid(), "VmData") + HEADROOM);
    prlimit(Pid::from_raw(server.pid()), Resource::Data, Rlimit { current: cap, maximum: cap })
        .unwrap();
}

/// Sends until the server answers, and gives the status.
async fn endless(client: &Client, method: &str, path: &str) -> u16 {
    let more = "transfer-encoding: chunked\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream";
    let (mut replies, mut requests) = client.raw(method, path, more).await.into_split();
    let sending = tokio::spawn(async move {
        let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
        while requests.write_all(chunk.as_bytes()).await.is_ok() {}
    });
    let mut line = [0; 12];
    tokio::time::timeout(PATIENCE, replies.read_exact(&mut line)).await.expect(path).expect(path);
    sending.abort();
    String::from_utf8_lossy(&line[9..]).parse().unwrap()
}

#[tokio::test]
async fn every_route_that_takes_json_refuses_them() {
    let (outside, settings) = with_services();
    let server = Server::start(&settings);
    let (client, _key) = server.admin("first").await;
    let (ids, mut all) = (belongings(&client, &outside).await, operations(&server).await);
    all.retain(|one| one.takes_json);
    cap_memory(&server);
    let statuses = join_all(all.iter().map(async |Operation { method, path, .. }| {
        let path = filled(path, &ids);
        for nested in ["[".repeat(900_000), "{\"layout\":".repeat(90_000)] {
            let status = client.send(method.clone(), &path, nested).await.status;
            assert!((400..500).contains(&status), "{method} {path}: {status}");
        }
        (endless(&client, method.as_str(), &format!("/api/v1{path}")).await, path)
    }))
    .await;
    let others: Vec<_> = statuses.iter().filter(|(status, _)| *status != 413).collect();
    // A few are refused before their body is read.
    assert!(
        all.len() > 40 && others.len() < 5 && others.iter().all(|one| one.0 / 100 == 4),
        "{others:?}"
    );
    client.get("/me").await.ok();
}

#[tokio::test]
async fn so_do_mcp_and_the_webhooks() {
    let person = Person::start(&[]).await;
    let access =
        json!({"capabilities": ["read"], "workspaces": [person.session.workspace().await.id]});
    let token = person
        .session
        .post("/tokens", json!({"name": "A", "scope": "mcp", "mcp": access}))
        .await
        .json();
    let stranger = person.server.anonymous();
    let agent =
        stranger.with("authorization", &format!("Bearer {}", token["token"].as_str().unwrap()));
    cap_memory(&person.server);
    for (client, path) in
        [(&agent, "/mcp"), (&stranger, "/hooks/telegram"), (&stranger, "/hooks/whatsapp")]
    {
        assert_eq!(endless(client, "POST", path).await, 413, "{path}");
        let nested = client
            .request(Method::POST, path)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        assert_eq!(Reply::of(nested.body("[".repeat(900_000))).await.status / 100, 4, "{path}");
    }
    person.session.get("/me").await.ok();
}

#[tokio::test]
async fn so_does_a_drive_with_xml_that_is_small_until_it_is_read() {
    let (server, drive) = drive().await;
    drive.ask("PUT", "a", "text").await.ok();
    cap_memory(&server);
    let wide = format!("<a xmlns:b='{}'>{}</a>", "c".repeat(30_000), "<d/>".repeat(8000));
    let entities = "<!DOCTYPE a [<!ENTITY b 'c'>]><propfind xmlns='DAV:'><allprop/></propfind>";
    for method in ["PROPFIND", "PROPPATCH", "LOCK"] {
        for body in [&"<a>".repeat(20_000), &wide, entities] {
            assert_has(drive.ask(method, "a", body.to_owned()).await.text(), "too many levels");
        }
        assert_eq!(
            endless(&drive.client, method, &format!("/dav/{}/a", drive.workspace.id)).await,
            413
        );
    }
    assert_eq!(drive.ask("GET", "a", "").await.text(), "text");
}
