//! Feeds, and the rules on what the server fetches for a user.

use crate::support::*;

fn rss(titles: &[&str]) -> String {
    format!(
        "<rss version=\"2.0\"><channel><title>Tides</title>{}</channel></rss>",
        titles
            .iter()
            .map(|title| format!("<item><guid>1</guid><title>{title}</title></item>"))
            .collect::<String>()
    )
}

#[tokio::test]
async fn marks_outlive_a_refresh_and_items_outlive_a_broken_one() {
    let outside = Outside::start();
    let server = Server::start(&outside.settings());
    let client = server.user("first");
    outside.publish("/feed", json!({"body": rss(&["Ebb", "Neap"])})).await;
    let site = outside.publish("/site", json!({"body": "<html><link rel=alternate type=\"application/rss+xml\" href=\"/feed\">"})).await;
    let feed = format!("/feeds/{}", client.post("/feeds", json!({"url": site})).await.id());
    let items = async || client.items(&format!("{feed}/items")).await;
    client
        .put(
            &format!("{feed}/marks"),
            json!({"key": items().await[0]["key"], "read": true, "position_seconds": 42}),
        )
        .await
        .ok();

    outside.publish("/feed", json!({"body": rss(&["Flood", "Ebb"])})).await;
    client.post(&format!("{feed}/refresh"), json!({})).await.ok();
    outside.publish("/feed", json!({"body": "<rss><chan"})).await;
    assert_has(
        client.post(&format!("{feed}/refresh"), json!({})).await.error(422, "bad_feed"),
        "damaged",
    );
    let now = items().await;
    assert_eq!(
        (column(&now, "title"), &now[0]["read"], &now[1]["position_seconds"]),
        (vec!["Flood".into(), "Ebb".into()], &json!(false), &json!(42))
    );
    client.delete(&feed).await.ok();
    assert_eq!(client.items("/feeds").await, json!([]));
}

#[tokio::test]
async fn each_redirect_is_checked_and_a_fetch_has_limits() {
    let outside = Outside::start();
    let server = Server::start(&outside.settings());
    let (client, closed) =
        (server.user("first"), std::net::TcpListener::bind("127.0.0.3:0").unwrap());
    closed.set_nonblocking(true).unwrap();
    let private = format!("http://{}/feed", closed.local_addr().unwrap());
    let redirect = async |path, to: &str| {
        outside.publish(path, json!({"status": 302, "headers": {"location": to}})).await
    };
    outside.publish("/feed", json!({"body": rss(&["Ebb"])})).await;
    client.post("/feeds", json!({"url": redirect("/moved", "/feed").await})).await.ok();
    for (url, reason) in [
        (private.clone(), "private"),
        (redirect("/inward", &private).await, "private"),
        (redirect("/file", "file:///feed").await, "Only http"),
        (redirect("/loop", "/loop").await, "redirects more than 5"),
        (outside.publish("/huge", json!({"body": " ".repeat(17 << 20)})).await, "over 16 MiB"),
        (format!("{}/endless", outside.url), "20 seconds"),
        (format!("{}/missing", outside.url), "404"),
    ] {
        assert_has(client.post("/feeds", json!({"url": url})).await.error(422, "bad_feed"), reason);
    }
    assert_eq!(client.post("/framing", json!({"url": private})).await.json()["refused"], false);
    assert!(closed.accept().is_err(), "the private listener was reached");
}
