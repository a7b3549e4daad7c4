//! `choir-sandbox`, with which sandboxes start sooner, and without which they still start.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const DAEMON: &str = "tr '\\0' ' ' < /proc/1/cmdline";

#[tokio::test]
async fn it_is_used_only_if_it_is_of_the_same_build_and_owner() {
    let (_server, workspace) = workspace().await;
    assert_eq!(workspace.sh(DAEMON).await, "/run/choir/choir-sandbox internal daemon ");

    if !rustix::process::geteuid().is_root() {
        return skip_unless_root("a server with a binary of its own");
    }
    let mut server = Server::unprivileged(&[]);
    let old = server.path("choir-sandbox");
    fs::write(&old, "#!/bin/sh\ntouch $(dirname $0)/home/ran; echo 'choir-sandbox 0.0.1 (old)'")
        .unwrap();
    fs::set_permissions(&old, fs::Permissions::from_mode(0o755)).unwrap();
    server.serve();
    let workspace = server.user("first").workspace().await;
    assert_eq!(workspace.sh(DAEMON).await, "/run/choir/choir internal daemon ");
    assert_has(server.log(), "choir-sandbox is of another build");

    fs::remove_file(server.path("home/ran")).unwrap();
    std::os::unix::fs::chown(old, Some(4321), None).unwrap();
    server.crash_and_restart();
    assert_eq!(workspace.sh(DAEMON).await, "/run/choir/choir internal daemon ");
    assert!(!server.path("home/ran").exists());
}
