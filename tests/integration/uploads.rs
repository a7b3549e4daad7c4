//! Uploads that are cut and resumed.

use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::support::*;

async fn append(workspace: &Workspace, id: &str, offset: usize, bytes: Vec<u8>) -> Reply {
    workspace
        .client
        .with("upload-offset", &offset.to_string())
        .send(Method::PATCH, &workspace.route(&format!("/uploads/{id}")), bytes)
        .await
}

async fn place(workspace: &Workspace, id: &str, path: &str, replace: bool) -> Reply {
    workspace
        .post(
            "/place",
            json!({"items": [{"upload": id, "encoded_path": path}], "replace": replace}),
        )
        .await
}

#[tokio::test]
async fn a_cut_upload_resumes_after_a_crash_and_the_old_file_is_whole_meanwhile() {
    const LENGTH: usize = 300_000_000;
    const CUT_AT: usize = LENGTH / 5 * 2;
    let (mut server, workspace) = workspace().await;
    workspace.sh("echo old > film; chmod 755 film").await;
    // Its period is a prime, so bytes at a wrong offset show.
    let mut content = (0..=250).collect::<Vec<u8>>().repeat(LENGTH / 251 + 1);
    content.truncate(LENGTH);
    let id = workspace.begin_upload(LENGTH).await.id();
    let offset = async || {
        workspace
            .get(&format!("/uploads/{id}"))
            .await
            .ok()
            .header("upload-offset")
            .parse::<usize>()
            .unwrap()
    };

    let host = &server.origin()["http://".len()..];
    let mut socket = tokio::net::TcpStream::connect(host).await.unwrap();
    let (route, token) = (
        workspace.route(&format!("/uploads/{id}")),
        workspace.client.headers["authorization"].to_str().unwrap(),
    );
    let head = format!(
        "PATCH /api/v1{route} HTTP/1.1\r\nhost: {host}\r\nauthorization: {token}\r\nupload-offset: 0\r\ncontent-length: {LENGTH}\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.write_all(&content[..CUT_AT]).await.unwrap();
    eventually("what was sent has arrived", async || (offset().await == CUT_AT).then_some(()))
        .await;
    drop(socket);
    server.crash_and_restart();

    assert_has(place(&workspace, &id, "film", true).await.text(), "Send the rest");
    append(&workspace, &id, 0, vec![0]).await.error(409, "wrong_offset");
    append(&workspace, &id, offset().await, content[CUT_AT..].to_vec()).await.ok();
    assert_eq!(place(&workspace, &id, "film", false).await.json()["paths"], json!(["film"]));
    assert_eq!(workspace.read("film").await, "old\n");
    assert_eq!(place(&workspace, &id, "film", true).await.json()["paths"], json!([]));
    assert_eq!(
        workspace.sh("sha256sum < film; stat -c %a film").await,
        format!("{}  -\n755\n", hex::encode(Sha256::digest(&content)))
    );
    workspace.get(&format!("/uploads/{id}")).await.error(404, "not_found");
}

#[tokio::test]
async fn an_upload_that_cannot_fit_is_refused_before_it_is_sent() {
    let server = Server::start(&[("CHOIR_SANDBOX_DISK", "64M".into())]);
    let workspace = server.user("first").workspace().await;
    assert_has(workspace.begin_upload(100_000_000).await.text(), "It does not fit");
    workspace.begin_upload(5 << 30).await.error(413, "too_large");
    let id = workspace.begin_upload(2).await.id();
    assert_has(
        append(&workspace, &id, 0, b"abc".into()).await.text(),
        "more than the upload's length",
    );
    append(&workspace, &id, 0, b"ab".into()).await.ok();
    place(&workspace, &id, "new/folder/%FF", false).await.ok();
    assert_eq!(workspace.read("new/folder/%FF").await, "ab");
}
