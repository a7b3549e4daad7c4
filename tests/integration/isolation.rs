//! What a sandbox cannot do. Each refusal is paired with a control that works.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[tokio::test]
async fn a_file_made_in_the_sandbox_is_not_roots_on_the_host() {
    let (server, workspace) = workspace().await;
    workspace.sh("touch made ~/made").await;
    workspace.write("saved", "").await.ok();
    for file in ["files/made", "files/saved", "home/made"] {
        let found =
            server.path(&format!("data/workspaces/{}/{file}", workspace.id)).metadata().unwrap();
        assert!(found.uid() != 0 && found.gid() != 0, "{file}");
    }
    for pid in server.descendants() {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        assert!(!status.contains("Uid:\t0\t"), "{status}");
    }
}

#[tokio::test]
async fn a_host_file_is_out_of_reach() {
    let (server, workspace) = workspace().await;
    let outside = server.path("outside.txt");
    fs::write(&outside, "host only").unwrap();
    let outside = outside.display();
    assert_eq!(workspace.sh("echo inside > a; cat /workspace/a").await, "inside\n");
    assert_has(workspace.sh_error(&format!("cat {outside}")).await, "No such file");
    assert_has(
        workspace.sh_error(&format!("cat /proc/1/root{outside}")).await,
        "Permission denied",
    );
    assert_has(
        workspace.sh_error(&format!("ls {}", server.path("data").display())).await,
        "No such file",
    );
    assert_has(workspace.sh_error("touch /usr/made-by-a-test").await, "Read-only");

    workspace.sh(&format!("ln -s {outside} link")).await;
    workspace.get("/files/link").await.error(403, "outside_workspace");
    workspace.write("link", "changed").await.error(403, "outside_workspace");
    workspace.delete("/files/link").await.ok();
    assert_eq!(fs::read_to_string(server.path("outside.txt")).unwrap(), "host only");
}

#[tokio::test]
async fn a_host_listener_is_out_of_reach() {
    let (server, workspace) = workspace().await;
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, name) = (tcp.local_addr().unwrap().port(), format!("choir-test-{}", server.port));
    let unix = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).unwrap();

    for address in [format!("{port}, '127.0.0.1'"), format!("'\\\\0{name}'")] {
        let connect = format!("net.connect({address}, process.exit)");
        assert_has(workspace.sh_error(&format!("node -e \"{connect}\"")).await, "ECONNREFUSED");
        workspace
            .sh(&format!("node -e \"net.createServer().listen({address}, () => {connect})\""))
            .await;
    }
    assert!(tcp.accept().is_err() && unix.accept().is_err());
    assert_eq!(workspace.sh("awk -F: 'NR > 2 { print $1 }' /proc/net/dev").await.trim(), "lo");
}

#[tokio::test]
async fn the_workload_has_no_privileges_and_cannot_gain_any() {
    // As a shell or a service manager may leave one open for the server.
    let _inherited =
        rustix::fs::memfd_create("left open", rustix::fs::MemfdFlags::empty()).unwrap();
    let (_server, workspace) = workspace().await;
    let status = workspace.sh("cat /proc/self/status").await;
    for fact in
        ["CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]
    {
        assert_has(&status, fact);
    }
    for kind in ["cgroup", "ipc", "mnt", "net", "pid", "user", "uts"] {
        let link = format!("/proc/self/ns/{kind}");
        assert_ne!(
            workspace.sh(&format!("readlink {link}")).await.trim(),
            fs::read_link(link).unwrap().to_str().unwrap()
        );
    }
    assert_has(workspace.sh_error("unshare --user true").await, "Operation not permitted");
    assert_has(workspace.sh_error("prlimit --pid 1 --nofile=1").await, "Operation not permitted");
    assert_has(workspace.sh_error("ls /proc/1/fd").await, "Permission denied");
    workspace.sh("touch /tmp/same-sandbox; kill -9 1; kill -STOP 1").await;
    assert_eq!(workspace.sh("ls /tmp; ls /proc/self/fd").await, "same-sandbox\n0\n1\n2\n3\n");
}

#[tokio::test]
async fn every_mount_but_its_own_folders_is_read_only_whoever_runs_the_server() {
    let mut unprivileged = Server::unprivileged(&[]);
    unprivileged.serve();
    for server in [Server::start(&[]), unprivileged] {
        let workspace = server.user("first").workspace().await;
        let writable = "awk '$6 ~ /^rw/ && $5 !~ /^.(dev|proc)/ { print $5 }' /proc/self/mountinfo";
        assert_eq!(
            workspace.sh(&format!("{writable} | sort")).await,
            "/home/choir\n/run\n/tmp\n/workspace\n"
        );
        for path in ["/etc/new", "/etc/ssl/certs/new", "/run/choir/new"] {
            assert_has(workspace.sh_error(&format!("touch {path}")).await, "Read-only");
        }
        assert_eq!(
            workspace.sh("whoami; ls /etc/ssl/certs | grep -c ca-certificates").await,
            "choir\n1\n"
        );
    }
}

#[tokio::test]
async fn compilers_work_inside() {
    let (_server, workspace) = workspace().await;
    workspace.write("a.c", "int main(void) { return 7; }").await.ok();
    assert_eq!(
        workspace.sh("cc a.c -o a; ./a || echo $?; getent hosts localhost | wc -l; whoami").await,
        "7\n1\nchoir\n"
    );
}

#[tokio::test]
async fn sandboxes_die_with_the_server() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("setsid sleep 600 >/dev/null 2>&1 &").await;
    let started = descendants_of(server.pid());
    assert!(started.len() >= 3, "{started:?}");
    server.stop(Signal::KILL);
    let lives = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    eventually("they have all ended", async || (!started.iter().any(lives)).then_some(())).await;
}

#[tokio::test]
async fn an_idle_sandbox_stops_and_starts_again_with_its_files_and_home() {
    let server = Server::start(&[("CHOIR_SANDBOX_IDLE_SECONDS", "1".into())]);
    let workspace = server.user("first").workspace().await;
    workspace.sh("touch kept ~/also-kept /tmp/lost").await;
    eventually("the sandbox stops", async || server.descendants().is_empty().then_some(())).await;
    assert_eq!(workspace.sh("ls; ls ~; ls /tmp").await, "kept\nalso-kept\n");
}

#[tokio::test]
async fn a_daemon_that_dies_interrupts_its_run_and_is_started_again() {
    let (server, workspace) = workspace().await;
    let run = workspace.start(json!({"command": "echo a > a; sleep 600"})).await;
    workspace.wait_for_file("a").await;
    let is_daemon = |pid: &i32| {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.starts_with(b"/run/choir/"))
    };
    kill_process(
        Pid::from_raw(server.descendants().into_iter().find(is_daemon).unwrap()).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    assert_has(run.ends("interrupted").await, "sandbox stopped");
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("ls").await, "");
}

#[tokio::test]
async fn nothing_runs_when_bubblewrap_cannot_start() {
    let server = Server::start(&[("CHOIR_BUBBLEWRAP", "/nowhere/bwrap".into())]);
    let workspace = server.user("first").workspace().await;
    let marker = server.path("ran");
    let command = json!({"command": format!("touch {}", marker.display()), "mode": "shell"});
    assert_has(
        workspace.post("/exec", command.clone()).await.error(503, "sandbox_unavailable"),
        "apt install bubblewrap",
    );
    workspace
        .post("/terminals", json!({"cols": 80, "rows": 24}))
        .await
        .error(503, "sandbox_unavailable");
    assert_has(
        workspace.start(json!({"command": command["command"]})).await.ends("failed").await,
        "nothing was run",
    );
    assert_has(&workspace.client.get("/isolation").await.json()["problem"], "was not found");
    assert!(!marker.exists());
}

#[tokio::test]
async fn a_linked_folder_is_worked_in_as_its_owner() {
    let server = Server::start(&[]);
    let (client, folder) = (server.user("first"), server.host_folder("project"));
    let link = |folder: &std::path::Path| {
        ["workspace", "link", folder.to_str().unwrap(), "--user", "first"].map(String::from)
    };
    let id = server.cli(&link(&folder).each_ref().map(String::as_str));
    Workspace { client, id }.sh("echo hello > made").await;
    assert_eq!(folder.join("made").metadata().unwrap().uid(), folder.metadata().unwrap().uid());
    for (folder, reason) in [
        (folder, "already linked"),
        (server.path(""), "data folder"),
        (server.path("none"), "Check the path"),
    ] {
        assert_has(server.cli_error(&link(&folder).each_ref().map(String::as_str)), reason);
    }
}
