//! Who reaches a preview, and under which name.

use crate::support::*;

#[tokio::test]
async fn a_link_works_once_and_its_cookie_opens_that_preview_alone() {
    let (server, workspace, preview) = previewed_app(&[]).await;
    let (link, other) = (
        workspace.preview_link(json!({"port": 3000})).await,
        workspace.preview_link(json!({"port": 3001})).await,
    );
    let (stranger, next_door) =
        (Preview::stranger(&workspace.client, &link), Preview::stranger(&workspace.client, &other));
    assert_eq!(stranger.get("/").await.status, 401);
    assert_eq!(next_door.follow(&link).await.status, 401);
    let link = workspace.preview_link(json!({"port": 3000})).await;
    assert_eq!(stranger.follow(&link).await.header("location"), "/");
    assert_eq!(stranger.follow(&link).await.status, 401);
    assert_eq!(next_door.with("cookie", preview.pass()).get("/").await.status, 401);
    server
        .anonymous()
        .with("cookie", preview.pass())
        .get("/workspaces")
        .await
        .error(401, "unauthenticated");

    let token = workspace.client.headers["authorization"].to_str().unwrap();
    assert_eq!(stranger.with("authorization", token).get("/api/v1/workspaces").await.status, 401);
    assert_eq!(preview.get("/api/v1/workspaces").await.json()["port"], "3000");
}

#[tokio::test]
async fn a_links_path_stays_on_its_host() {
    let (_server, workspace) = workspace().await;
    for (path, expected) in [
        ("/a b?c#d", "/a%20b?c#d"),
        ("//elsewhere.example", "/elsewhere.example"),
        ("/\\elsewhere.example", "/elsewhere.example"),
        ("/a\r\nb: c", "/ab:%20c"),
    ] {
        let link = workspace.preview_link(json!({"port": 3000, "path": path})).await;
        assert_eq!(
            Preview::stranger(&workspace.client, &link).follow(&link).await.header("location"),
            expected
        );
    }
    for request in [
        json!({"port": 0}),
        json!({"port": 70000}),
        json!({"port": 1, "path": "@elsewhere.example"}),
    ] {
        assert_eq!(workspace.post("/previews", request).await.status, 400);
    }
}

#[tokio::test]
async fn another_site_can_only_link_to_a_preview() {
    let (server, _workspace, preview) = previewed_app(&[]).await;
    for site in ["cross-site", "same-site"] {
        let from = |place| preview.with("sec-fetch-site", site).with("sec-fetch-dest", place);
        assert_eq!(from("document").get("/").await.status, 200);
        assert_eq!(
            from("iframe").with("referer", &format!("{}/", server.origin())).get("/").await.status,
            200
        );
        for place in ["iframe", "image", "object", "empty"] {
            assert_eq!(
                from(place)
                    .with("referer", &format!("{}0/", server.origin()))
                    .get("/")
                    .await
                    .status,
                403
            );
        }
        assert_eq!(from("document").answer_with(200, json!({})).await.status, 403);
    }
    assert_eq!(preview.with("origin", "http://elsewhere.example").get("/").await.status, 403);
}

#[tokio::test]
async fn a_preview_reaches_no_port_but_the_workloads_own() {
    let outside = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    outside.set_nonblocking(true).unwrap();
    let tier = async |name: &str| {
        let mut server = Server::unprivileged(&[("CHOIR_ISOLATION", name.into())]);
        server.serve();
        let workspace = server.user("first").workspace().await;
        let gate = workspace
            .sh("printf %s ${https_proxy##*:}")
            .await
            .trim_end_matches('/')
            .parse()
            .unwrap();
        for port in [outside.local_addr().unwrap().port(), gate] {
            assert_has(workspace.preview(port).await.get("/").await.text(), "Nothing is listening");
        }
    };
    tokio::join!(tier("bubblewrap"), tier("host"));
    assert!(outside.accept().is_err());
}

fn public(setting: &'static str, value: &str) -> [(&'static str, String); 2] {
    [("CHOIR_PUBLIC_URL", "https://choir.example.com".into()), (setting, value.into())]
}

#[tokio::test]
async fn a_public_server_needs_names_for_previews() {
    let (_server, workspace, preview) =
        previewed_app(&public("CHOIR_PREVIEW_DOMAIN", "Previews.example.net")).await;
    assert_eq!(preview.origin, format!("https://3000-{}.previews.example.net", workspace.id));
    assert_eq!(preview.get("/").await.json()["host"], "localhost:3000");

    let server = Server::start(&public("CHOIR_PREVIEW_DOMAIN", ""));
    let refusal =
        server.user("first").workspace().await.post("/previews", json!({"port": 3000})).await;
    assert_has(&refusal.error(409, "no_preview_hosts")["message"], "preview_domain");
    for (setting, value, why) in [
        ("CHOIR_PREVIEW_DOMAIN", "*.example.net", "no scheme, port or"),
        ("CHOIR_PREVIEW_HOSTS", "a.example.com, choir.example.com", "desktop's host name"),
    ] {
        assert_has(
            Server::stopped(&public(setting, value)).cli_error(&[
                "serve",
                "--listen",
                "127.0.0.1:0",
            ]),
            why,
        );
    }
}

#[tokio::test]
async fn previews_take_turns_on_fixed_names_and_leave_nothing_for_the_next() {
    let (_server, workspace, first) =
        previewed_app(&public("CHOIR_PREVIEW_HOSTS", "one.example.net,two.example.net")).await;
    assert_eq!(
        [&first.origin, &workspace.preview(3001).await.origin],
        ["https://one.example.net", "https://two.example.net"]
    );
    assert_eq!(first.with("service-worker", "script").get("/worker.js").await.status, 403);

    let browser = first.with("cookie", &format!("login=secret; {}", first.pass()));
    let same = browser.follow(&workspace.preview_link(json!({"port": 3000})).await).await;
    assert_eq!((same.cookies().len(), same.headers.get("clear-site-data")), (1, None));
    workspace.preview(3001).await;
    let next = browser.follow(&workspace.preview_link(json!({"port": 3002})).await).await;
    assert_eq!(next.header("clear-site-data"), "\"cache\", \"storage\"");
    assert_has(&next.cookies()[0], "login=; Path=/; Max-Age=0");
}

#[tokio::test]
async fn a_page_calls_the_other_ports_of_its_own_workspace_alone() {
    let (_server, workspace, front) = previewed_app(&[]).await;
    workspace.start_app("127.0.0.1", 8000).await;
    let call = front.with("origin", &front.origin).with("sec-fetch-site", "same-origin");
    let heard = call.get("/api?a=1&choir-port=8000").await.json();
    assert_eq!(
        [&heard["url"], &heard["host"], &heard["origin"]],
        ["/api?a=1", "localhost:8000", "http://localhost:3000"]
    );
    let link = front.with("sec-fetch-mode", "navigate").get("/?choir-port=8000").await.json();
    assert_eq!(link["port"], "3000");

    let back = workspace
        .preview(8000)
        .await
        .with("sec-fetch-site", "cross-site")
        .with("sec-fetch-dest", "empty");
    let allows = json!({"access-control-allow-origin": "http://localhost:3000"});
    let reply = back.with("origin", &front.origin).answer_with(200, allows.clone()).await.ok();
    assert_eq!(reply.header("access-control-allow-origin"), front.origin);
    let stranger = workspace.client.workspace().await.preview(3000).await.origin;
    assert_eq!(back.with("origin", &stranger).answer_with(200, allows).await.status, 403);
    assert_eq!(back.with("origin", &stranger).get("/?choir-port=3000").await.status, 403);
    for (origin, status) in [(&front.origin, 204), (&stranger, 401)] {
        let asks = back
            .with("cookie", "")
            .with("origin", origin)
            .with("access-control-request-method", "PUT");
        assert_eq!(Reply::of(asks.client.request(Method::OPTIONS, "/")).await.status, status);
    }
}

#[tokio::test]
async fn a_page_gets_our_script_and_a_download_does_not() {
    let (_server, _workspace, app) = previewed_app(&[]).await;
    for (destination, disposition, gets_it) in [
        ("document", "inline", true),
        ("document", "attachment", false),
        ("empty", "inline", false),
    ] {
        let link = app.with("sec-fetch-mode", "navigate").with("sec-fetch-dest", destination);
        let headers = json!({"content-type": "text/html", "content-disposition": disposition});
        let page = link.answer_with(200, headers).await.ok().text();
        assert_eq!(page.contains("ports.js"), gets_it, "{destination}, {disposition}");
    }
}

#[tokio::test]
async fn on_plain_http_a_tab_also_gets_a_cookie_that_webkit_keeps() {
    let (_server, workspace, _) = previewed_app(&[]).await;
    let link = workspace.preview_link(json!({"port": 3000})).await;
    let stranger = Preview::stranger(&workspace.client, &link);
    let plain = stranger.follow(&link).await.cookies().remove(0);
    assert!(plain.ends_with("HttpOnly; SameSite=Lax") && !plain.contains("Secure"), "{plain}");
    let tab = stranger.with("cookie", plain.split(';').next().unwrap());
    assert_eq!(tab.get("/").await.json()["cookie"], Value::Null);
    let other = workspace.preview(3001).await.with("cookie", tab.pass());
    assert_eq!(other.get("/").await.status, 401);
}
