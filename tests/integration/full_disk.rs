//! A data folder on a small file system of its own, which the test fills.

use std::fs::{self, File};
use std::path::PathBuf;

use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};
use rustix::process::Signal;

use crate::support::*;

struct Mounted(PathBuf);

impl Drop for Mounted {
    fn drop(&mut self) {
        let _ = unmount(&self.0, UnmountFlags::DETACH);
    }
}

#[tokio::test]
async fn a_full_disk_is_named_and_loses_nothing() {
    let mut server = Server::alone(&[("CHOIR_FREE_SPACE_FLOOR", "1M".into())]);
    fs::create_dir(server.path("data")).unwrap();
    if mount("tmpfs", server.path("data"), "tmpfs", MountFlags::empty(), c"size=48m").is_err() {
        return skip_unless_root("a small file system");
    }
    let _mounted = Mounted(server.path("data"));
    server.serve();
    let workspace = server.user("first").workspace().await;
    workspace.write("notes", "kept").await.ok();
    let (client, before, ballast) =
        (&workspace.client, workspace.checkpoint().await, server.path("data/ballast"));
    let fill = || {
        let mut file = File::options().append(true).create(true).open(&ballast).unwrap();
        std::io::copy(&mut std::io::repeat(1), &mut file).unwrap_err()
    };

    fill();
    for reply in [
        workspace.write("notes", "lost ".repeat(9999)).await,
        workspace.post("/runs", json!({"command": "rm notes"})).await,
        workspace.post("/checkpoints", json!({"label": "Full"})).await,
        workspace.post("/snapshots", json!({})).await,
        client.post("/workspaces", json!({"name": "More"})).await,
        client.post("/recovery/start", json!({"identifier": "first"})).await,
        client
            .put(
                "/settings/model",
                json!({"api": "openai", "url": "http://localhost/v1", "model": "any"}),
            )
            .await,
    ] {
        assert_has(reply.error(507, "no_space")["message"].take(), "space");
    }
    assert_eq!(
        (workspace.read("notes").await, client.page("/readyz").await.status),
        ("kept".into(), 503)
    );
    fs::remove_file(&ballast).unwrap();
    workspace.run(json!({"command": "echo room > notes"})).await;

    server.stop(Signal::KILL);
    fill();
    assert_has(server.cli_error(&["serve", "--listen", "127.0.0.1:0"]), "Free some space");
    fs::remove_file(&ballast).unwrap();
    server.serve();
    assert_eq!(workspace.read("notes").await, "room\n");
    workspace.restore(&before).await;
    assert_eq!(workspace.read("notes").await, "kept");
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
}
