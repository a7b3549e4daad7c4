//! What every route and page has in common.

use crate::support::*;

#[tokio::test]
async fn a_bad_body_gets_an_error_that_names_the_cause() {
    let server = Server::start(&[]);
    let client = server.user("first");
    for (body, status, code, cause) in [
        ("{\"name\": ".to_owned(), 400, "invalid_json", "line 1"),
        ("{\"name\": \"a\"} and more".into(), 400, "invalid_json", "trailing"),
        ("{\"name\": 7}".into(), 400, "invalid_request", "name: invalid type"),
        ("{}".into(), 400, "invalid_request", "missing field `name`"),
        ("{\"name\": \" \"}".into(), 400, "invalid_request", "1 to 100 characters"),
        (format!("{{\"name\": \"{}\"}}", "a".repeat(3 << 20)), 413, "too_large", "1 MiB"),
        (format!("{{\"x\": {}", "[".repeat(500_000)), 400, "invalid_json", "not valid JSON"),
    ] {
        assert_has(
            &client.send(Method::POST, "/workspaces", body).await.error(status, code)["message"],
            cause,
        );
    }
    assert_eq!(client.items("/workspaces").await, json!([]));
    client.get("/nothing").await.error(404, "not_found");
    client.delete("/workspaces").await.error(405, "method_not_allowed");
}

#[tokio::test]
async fn only_our_own_host_names_are_served() {
    let server = Server::start(&[]);
    let (by_address, by_name) = (
        server.anonymous().with("host", "127.0.0.1"),
        server.anonymous().with("host", "box.example"),
    );
    assert_eq!(by_address.page("/").await.header("location"), format!("{}/", server.origin()));
    by_address.page("/healthz").await.ok();
    by_address.get("/me").await.error(401, "unauthenticated");
    by_name.get("/me").await.error(403, "wrong_host");
    assert_has(by_name.page("/").await.text(), "ssh -L");
}

#[tokio::test]
async fn the_desktop_is_rendered_on_the_server_under_a_strict_policy() {
    let server = Server::start(&[]);
    let client = server.user("first");
    client.post("/workspaces", json!({"name": "</script><img src=x>"})).await.ok();
    let page = client.page("/").await.ok();
    assert_has(page.text(), "<span>&lt;/script&gt;&lt;img src=x&gt;");
    assert!(!page.text().contains("<img"));
    let scripts = page
        .header("content-security-policy")
        .split("; ")
        .find(|rule| rule.starts_with("script-src"))
        .unwrap();
    assert!(
        scripts.starts_with("script-src 'self' 'wasm-unsafe-eval' 'nonce-")
            && scripts.split(' ').count() == 4,
        "{scripts}"
    );
    assert_eq!(client.page("/Cargo.toml").await.status, 404);
}

#[tokio::test]
async fn an_unknown_key_is_refused_with_the_nearest_known_one() {
    let (_server, workspace) = workspace().await;
    let set = async |key: &str| {
        workspace.client.put(&workspace.route("/rules"), json!({key: ["a.example"]})).await
    };
    assert_has(
        set("denyed_hosts").await.error(400, "invalid_request"),
        "The nearest is `denied_hosts`",
    );
    assert_eq!(set("denied_hosts").await.json()["denied_hosts"], json!(["a.example"]));
    for (rest, body, nearest) in [
        ("/runs", json!({"command": "true", "in_cpy": true}), "`in_copy`"),
        ("/exec", json!({"comand": "true"}), "`command`"),
        ("/work-items", json!({"description": "a", "verifier": []}), "`verifiers`"),
    ] {
        assert_has(workspace.post(rest, body).await.error(400, "invalid_request"), nearest);
    }
}
