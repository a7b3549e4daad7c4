//! Reading and saving a workspace's files.

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

#[tokio::test]
async fn awkward_names_are_exact_through_save_list_rename_and_restore() {
    let (_server, workspace) = workspace().await;
    let names: [&[u8]; 7] = [
        b"a+b & c#1;50%.txt",
        b"%2e.txt",
        b"-rf",
        b"<img src=x>.md",
        b"new\nline",
        b"\xff.bin",
        b"%meta",
    ];
    for name in names {
        assert_eq!(
            workspace
                .write(&format!("in/{}", percent_encode(name, NON_ALPHANUMERIC)), name)
                .await
                .status,
            201
        );
    }
    let (before, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    let listed = column(&workspace.items("/list?path=in").await, "encoded_path");
    assert_eq!(listed.len(), names.len());
    for path in listed {
        let name: Vec<u8> = percent_encoding::percent_decode_str(&path[3..]).collect();
        assert_eq!(workspace.get(&format!("/files/{path}")).await.ok().body, name);
        workspace.post("/move", json!({"from": path, "to": format!("{path}.moved")})).await.ok();
        workspace.delete(&format!("/files/{path}.moved")).await.ok();
    }
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_stale_save_is_refused_even_at_the_same_size_and_time() {
    let (_server, workspace) = workspace().await;
    let saved = workspace.write("run.sh", "one").await.ok();
    let etag = saved.header("etag");
    assert_eq!(workspace.with("if-none-match", etag).get("/files/run.sh").await.status, 304);
    workspace.sh("touch -r run.sh /tmp/time; printf two > run.sh; chmod 755 run.sh; touch -r /tmp/time run.sh").await;
    workspace.with("if-match", etag).write("run.sh", "mine").await.error(412, "stale");
    let current = workspace.get("/files/run.sh").await;
    assert_eq!(current.text(), "two");
    workspace.with("if-match", current.header("etag")).write("run.sh", "mine").await.ok();
    assert_eq!(workspace.sh("stat -c %a run.sh; cat run.sh").await, "755\nmine");
}

#[tokio::test]
async fn of_parallel_saves_from_one_version_exactly_one_wins() {
    let (_server, workspace) = workspace().await;
    let racing = workspace.with("if-match", workspace.write("a", "0").await.header("etag"));
    let replies =
        futures::future::join_all((1..9).map(|number| racing.write("a", number.to_string()))).await;
    let winners: Vec<_> = (1..9)
        .zip(replies)
        .filter(|(_, reply)| reply.status != 412)
        .map(|(number, _)| number.to_string())
        .collect();
    assert_eq!(winners, [workspace.read("a").await]);
}

#[tokio::test]
async fn ranges_are_served() {
    let (_server, workspace) = workspace().await;
    workspace.write("a.mp4", "0123456789").await.ok();
    let part = workspace.with("range", "bytes=2-4").get("/files/a.mp4").await;
    assert_eq!(
        (part.status, part.header("content-range"), &*part.text()),
        (206, "bytes 2-4/10", "234")
    );
    workspace.with("range", "bytes=10-").get("/files/a.mp4").await.error(416, "invalid_range");
    assert_eq!(
        workspace
            .with("range", "bytes=2-4")
            .with("if-range", "\"old\"")
            .get("/files/a.mp4")
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn links_and_pipes_are_listed_and_nothing_hangs() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo real > a; ln -s nothing broken; ln -s . here; ln -s loop loop; ln -s /workspace/a full; mkfifo pipe").await;
    assert_eq!(
        column(&workspace.items("/list").await, "kind"),
        ["file", "symlink", "symlink", "symlink", "symlink", "other"]
    );
    assert_eq!(workspace.read("here/here/full").await, "real\n");
    workspace.get("/files/broken").await.error(404, "not_found");
    workspace.get("/files/loop").await.error(400, "invalid_request");
    workspace.get("/files/pipe").await.error(409, "wrong_kind");
    workspace.write("pipe", "x").await.error(409, "wrong_kind");
    workspace.delete("/files/here").await.ok();
    assert!(workspace.has("a").await);
}

#[tokio::test]
async fn a_path_that_leaves_the_workspace_is_refused() {
    let (_server, workspace) = workspace().await;
    for path in ["..%2Fx", "a%2F..%2F..%2Fx", "%2Ftmp%2Fx"] {
        assert_has(workspace.write(path, "x").await.error(400, "outside_workspace"), "relative");
        workspace.get(&format!("/list?path={path}")).await.error(400, "outside_workspace");
    }
    workspace.sh("ln -s ~ home").await;
    workspace.write("home/x", "x").await.error(403, "outside_workspace");
}

#[tokio::test]
async fn a_workspaces_pages_and_scripts_cannot_run_on_the_desktops_origin() {
    let (_server, workspace) = workspace().await;
    for (name, kind) in
        [("a.html", "text/html"), ("a.svg", "image/svg+xml"), ("a.js", "text/plain")]
    {
        workspace.write(name, "<script></script>").await.ok();
        let reply = workspace.get(&format!("/files/{name}")).await;
        assert!(
            reply.header("content-type").starts_with(kind)
                && reply.header("content-security-policy").starts_with("sandbox;")
        );
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
    }
}

#[tokio::test]
async fn an_upload_that_is_cut_or_too_large_leaves_the_old_file_whole() {
    let (server, workspace) = workspace().await;
    workspace.write("a", "old").await.ok();
    for (length, code) in [(1_000_000u64, "incomplete_body"), (5_000_000_000, "too_large")] {
        let mut connection =
            tokio::net::TcpStream::connect(("127.0.0.1", server.port)).await.unwrap();
        let token = workspace.client.headers["authorization"].to_str().unwrap();
        let head = format!(
            "PUT /api/v1{} HTTP/1.1\r\nhost: localhost\r\nauthorization: {token}\r\n",
            workspace.route("/files/a")
        );
        connection
            .write_all(
                format!("{head}content-length: {length}\r\n\r\n{}", "x".repeat(400_000)).as_bytes(),
            )
            .await
            .unwrap();
        connection.shutdown().await.unwrap();
        let mut reply = String::new();
        connection.read_to_string(&mut reply).await.unwrap();
        assert_has(reply, code);
        assert_eq!(workspace.sh("ls -A; cat a").await, "a\nold");
    }
}

#[tokio::test]
async fn a_large_file_goes_up_and_comes_back() {
    let (_server, workspace) = workspace().await;
    let content: Vec<u8> = (0..6_000_000u32).map(|number| (number % 251) as u8).collect();
    workspace.write("large", content.clone()).await.ok();
    assert!(workspace.get("/files/large").await.body == content);
    // From 1 MiB on, the server reads the file itself.
    for range in [7..1_048_582, 7..1_048_583, 300_001..5_999_999] {
        let wanted = format!("bytes={}-{}", range.start, range.end - 1);
        assert!(workspace.with("range", &wanted).get("/files/large").await.body == content[range]);
    }
}

#[tokio::test]
async fn a_file_that_shrinks_cuts_its_download_off() {
    let (_server, workspace) = workspace().await;
    workspace.sh("truncate --size 500M large").await;
    let path = format!("/api/v1{}", workspace.route("/files/large"));
    let download = workspace.client.request(reqwest::Method::GET, &path).send().await.unwrap();
    assert_eq!(download.content_length(), Some(500 << 20));
    workspace.sh("printf small > large").await;
    assert!(download.bytes().await.is_err());
    assert_eq!(workspace.read("large").await, "small");
}

#[tokio::test]
async fn so_does_stopping_its_sandbox() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir node_modules; truncate --size 500M node_modules/large").await;
    let path = format!("/api/v1{}", workspace.route("/files/node_modules/large"));
    let download = workspace.client.request(reqwest::Method::GET, &path).send().await.unwrap();
    workspace.post("/sandbox/stop", json!({})).await.ok();
    assert!(download.bytes().await.is_err());
}

#[tokio::test]
async fn a_long_listing_comes_in_pages() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir node_modules; cd node_modules; touch $(seq 2500)").await;
    let first = workspace.get("/list?path=node_modules").await.json();
    let second = workspace
        .get(&format!("/list?path=node_modules&cursor={}", first["next"].as_str().unwrap()))
        .await
        .json();
    let names: std::collections::HashSet<_> =
        [&first, &second].iter().flat_map(|page| column(&page["items"], "name")).collect();
    assert_eq!((names.len(), &second["next"]), (2500, &Value::Null));
}
