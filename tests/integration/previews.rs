//! What passes through to an app, and what is said when it fails.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

#[tokio::test]
async fn an_app_is_found_and_offered_on_whichever_address_it_picks() {
    let (_server, workspace) = workspace().await;
    for (port, address) in (3000..).zip(["127.0.0.1", "::1", "0.0.0.0", "::", "127.0.0.7"]) {
        workspace.start_app(address, port).await;
        let heard = workspace.preview(port).await.get("/deep/a%2Fb?c=%7C").await.json();
        assert_eq!(
            (&heard["url"], &heard["host"]),
            (&json!("/deep/a%2Fb?c=%7C"), &json!(format!("localhost:{port}")))
        );
    }
    let offered = async |count: usize| {
        eventually("the ports are offered", async || {
            Some(workspace.items("/ports").await)
                .filter(|all| all.as_array().unwrap().len() == count)
        })
        .await
    };
    assert_eq!(
        offered(5).await[1],
        json!({"port": 3001, "command": "node app.mjs ::1 3001", "is_service": false})
    );
    workspace.sh("pkill -f '^node.*300[1-4]'").await;
    offered(1).await;
    workspace.post("/sandbox/stop", json!({})).await.ok();
    offered(0).await;
    assert_has(workspace.client.events("").await, "ports_changed");
}

#[tokio::test]
async fn cookies_pass_unchanged_both_ways_and_ours_do_not() {
    let (server, workspace, preview) = previewed_app(&[]).await;
    let all = format!(
        "t=a|b; {}; choir_session_{}=secret; __Host-choir_session=secret; u=\"%20\"",
        preview.pass(),
        server.port
    );
    assert_eq!(preview.with("cookie", &all).get("/").await.json()["cookie"], "t=a|b; u=\"%20\"");
    assert_eq!(preview.get("/").await.json()["cookie"], Value::Null);

    let set = json!({"set-cookie": ["t=a|b; Path=/; SameSite=Lax", "u=2; DOMAIN=localhost; HttpOnly", "__Host-choir_preview=planted; Secure"]});
    assert_eq!(
        preview.answer_with(200, set.clone()).await.cookies(),
        ["t=a|b; Path=/; SameSite=Lax", "u=2; HttpOnly"]
    );
    let link = workspace.preview_link(json!({"port": 3000})).await;
    let framed = preview
        .with("sec-fetch-dest", "iframe")
        .with("sec-fetch-site", "cross-site")
        .entered(&link)
        .await;
    assert_eq!(
        preview.with("cookie", framed.pass()).answer_with(200, set).await.cookies()[0],
        "t=a|b; Path=/; Secure; SameSite=None; Partitioned"
    );
}

#[tokio::test]
async fn an_app_believes_that_it_is_on_localhost_and_can_be_framed_by_the_desktop_alone() {
    let (server, _workspace, preview) = previewed_app(&[]).await;
    let heard = preview
        .with("origin", &preview.origin)
        .with("referer", &format!("{}/a", preview.origin))
        .with("x-forwarded-host", "outer")
        .get("/")
        .await
        .json();
    assert_eq!(
        ["origin", "referer", "x-forwarded-host"].map(|name| heard[name].clone()),
        [json!("http://localhost:3000"), json!("http://localhost:3000/a"), Value::Null]
    );
    for (given, expected) in [
        ("http://127.0.0.1:3000/in?a", format!("{}/in?a", preview.origin)),
        ("http://localhost:30001/", "http://localhost:30001/".into()),
        ("../b", "../b".into()),
    ] {
        assert_eq!(
            preview.answer_with(302, json!({"location": given})).await.header("location"),
            expected
        );
    }
    assert_eq!(preview.get("/").await.header("cache-control"), "no-cache");
    assert_eq!(
        preview
            .answer_with(200, json!({"cache-control": "max-age=9"}))
            .await
            .header("cache-control"),
        "max-age=9"
    );
    let strict = json!({"x-frame-options": "DENY", "clear-site-data": "\"cookies\"", "content-security-policy": "img-src 'self'; frame-ancestors 'none'"});
    let headers = preview.answer_with(200, strict).await.headers;
    assert_eq!(
        headers.get_all("content-security-policy").iter().collect::<Vec<_>>(),
        ["img-src 'self'", &format!("frame-ancestors 'self' {}", server.origin())]
    );
    assert!(
        ["x-frame-options", "clear-site-data", "x-choir-build"]
            .iter()
            .all(|name| !headers.contains_key(*name))
    );
}

#[tokio::test]
async fn large_bodies_and_crowds_get_through() {
    let (_server, workspace, preview) = previewed_app(&[]).await;
    let content: Vec<u8> = (0..2_000_000_u32).flat_map(u32::to_le_bytes).collect();
    assert!(
        Reply::of(preview.client.request(Method::POST, "/mirror").body(content.clone())).await.body
            == content
    );
    let replies = futures::future::join_all((0..400).map(|_| preview.get("/small"))).await;
    assert!(replies.iter().all(|reply| reply.body.len() == 1024));
    workspace.sh("true").await;
}

#[tokio::test]
async fn streams_and_upgrades_flow_until_their_token_is_revoked() {
    let server = Server::start(&[]);
    let session = server.admin("first").await.0;
    let issued =
        session.post("/tokens", json!({"name": "script", "scope": "control"})).await.json();
    let workspace = server
        .anonymous()
        .with("authorization", &format!("Bearer {}", issued["token"].as_str().unwrap()))
        .workspace()
        .await;
    workspace.start_app("127.0.0.1", 3000).await;
    let preview = workspace.preview(3000).await;

    let mut stream = preview.client.request(Method::GET, "/stream").send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), "first");
    let upgrade = preview
        .with("connection", "Upgrade")
        .with("upgrade", "websocket")
        .with("origin", &preview.origin);
    let mut socket =
        upgrade.client.request(Method::GET, "/").send().await.unwrap().upgrade().await.unwrap();
    socket.write_u32(0xdead_beef).await.unwrap();
    assert_eq!(socket.read_u32().await.unwrap(), 0xdead_beef);

    session.delete(&format!("/credentials/{}", issued["id"].as_str().unwrap())).await.ok();
    assert!(socket.read_u8().await.is_err());
    assert_eq!(stream.chunk().await.unwrap(), None);
    assert_eq!(preview.get("/").await.status, 401);
}

#[tokio::test]
async fn each_failure_names_its_hop_and_shows_what_the_app_printed() {
    let (server, workspace, preview) =
        previewed_app(&[("CHOIR_PREVIEW_PAGE_SECONDS", "6".into())]).await;
    let fails = async |preview: &Preview, path: &str, status: u16, hop: &str, words: &str| {
        let reply = preview.get(path).await;
        assert_eq!(reply.status, status, "{}", reply.text());
        for part in [
            &format!("class=\"failed\"><strong>{hop}"),
            words,
            "Try again",
            reply.header("x-request-id"),
        ] {
            assert_has(reply.text(), part);
        }
        reply
    };
    fails(&preview, "/blank", 500, "App", "answered 500 Internal Server Error").await;
    fails(&preview, "/noise", 502, "App", "does not speak HTTP").await;
    assert_has(
        fails(&preview, "/hang", 504, "App", "is not answering").await.text(),
        "<pre>thinking<",
    );
    fails(&preview, "/crash", 502, "App", "hung up").await;
    workspace.sh("echo something else").await;
    let closed = fails(&preview, "/", 502, "Port", "Nothing is listening on port 3000").await;
    assert_has(closed.text(), "Error: &lt;b&gt;the tide came in");
    assert_has(
        server.log(),
        &format!("request={} role=dev port=3000 status=502 took=", closed.header("x-request-id")),
    );

    workspace.sh_error("node -e 'require(\"missing\")'").await;
    fails(&workspace.preview(4000).await, "/", 502, "Port", "Cannot find module").await;
    workspace.delete("").await.ok();
    fails(&preview, "/", 503, "Sandbox", "no such workspace").await;
}

#[tokio::test]
async fn a_request_waits_for_the_sandbox_and_the_app_even_after_a_restart() {
    let (mut server, workspace, preview) = previewed_app(&[]).await;
    server.crash_and_restart();
    let (reply, ()) = tokio::join!(preview.get("/"), async {
        eventually("the request starts the sandbox", async || {
            (workspace.get("/sandbox").await.json()["running"] == true).then_some(())
        })
        .await;
        workspace.start_app("127.0.0.1", 3000).await;
    });
    assert_eq!(reply.json()["port"], "3000");
}

#[tokio::test]
async fn a_plain_file_server_works_and_when_it_is_stuck_the_sandbox_lives_on() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo hello > a.txt; python3 -m http.server 3000 &").await;
    eventually("it listens", async || workspace.items("/ports").await.get(0).cloned()).await;
    let preview = workspace.preview(3000).await;
    let file = preview.get("/a.txt").await;
    assert_eq!(file.text(), "hello\n");
    assert_eq!(
        preview.with("if-modified-since", file.header("last-modified")).get("/a.txt").await.status,
        304
    );
    assert_eq!(
        Reply::of(preview.client.request(Method::HEAD, "/a.txt")).await.header("content-length"),
        "6"
    );

    workspace.sh("pkill -STOP python3").await;
    for _ in 0..15 {
        let give_up = |_| {
            preview
                .client
                .request(Method::GET, "/")
                .timeout(std::time::Duration::from_millis(300))
                .send()
        };
        assert!(futures::future::join_all((0..60).map(give_up)).await.iter().all(Result::is_err));
    }
    workspace.sh("pkill -CONT python3").await;
    assert_eq!(preview.get("/a.txt").await.text(), "hello\n");
}
