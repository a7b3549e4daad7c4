//! What SIGTERM waits for.

use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn a_save_under_way_is_finished_and_all_is_checkpointed_before_it_exits() {
    let (mut server, workspace) = workspace().await;
    let run = workspace.start(json!({"command": "echo run > by-run; sleep 600"})).await;
    workspace.wait_for_file("by-run").await;
    let mut saving = workspace
        .client
        .raw(
            "PUT",
            &format!("/api/v1{}", workspace.route("/files/saved")),
            "content-length: 8\r\nexpect: 100-continue",
        )
        .await;
    let mut reply = [0; 25];
    saving.read_exact(&mut reply).await.unwrap();
    assert_has(String::from_utf8_lossy(&reply), "100 Continue");
    saving.write_all(b"half").await.unwrap();

    server.signal(Signal::TERM);
    eventually("the port closes", async || {
        TcpStream::connect(("127.0.0.1", server.port)).await.err()
    })
    .await;
    saving.write_all(b"half").await.unwrap();
    saving.read_exact(&mut reply).await.unwrap();
    assert_has(String::from_utf8_lossy(&reply), "HTTP/1.1 20");
    eventually("it exits", async || server.has_ended().then_some(())).await;
    assert!(!server.log().contains("Stopped before"));

    // Read with no server, since the next start would take a checkpoint of its own.
    let export = server.path("export");
    server.cli(&["workspace", "export", &workspace.id, export.to_str().unwrap()]);
    let mut git = std::process::Command::new("git");
    git.args(["show", "main:by-run", "main:saved"]).current_dir(export.join("history.git"));
    assert_eq!(text_of(&git.output().unwrap()), "run\nhalfhalf");
    server.serve();
    run.ends("interrupted").await;
}
