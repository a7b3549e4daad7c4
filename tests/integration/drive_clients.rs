//! The drive with real clients: litmus, rclone, and the kernel's FUSE.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const HASHES: &str = "find . -type f -exec sha1sum {} + | LC_ALL=C sort";

fn on_host(folder: &Path, line: &str) -> String {
    let output = Command::new("bash")
        .args(["-ec", line])
        .current_dir(folder)
        .env("no_proxy", "localhost")
        .output()
        .unwrap();
    assert!(output.status.success(), "{line}: {}", text_of(&output));
    String::from_utf8_lossy(&output.stdout).into()
}

#[tokio::test]
async fn litmus_passes() {
    let (server, drive) = drive().await;
    let report = on_host(
        server.folder.path(),
        &format!(
            "TESTS='basic copymove props locks' litmus -k {} anyone {}",
            drive.url(),
            drive.password
        ),
    );
    let remarks: Vec<&str> =
        report.lines().filter(|line| line.contains("FAIL") || line.contains("SKIPPED")).collect();
    assert_eq!((report.matches(" 0 failed. 100.0%").count(), remarks), (4, vec![]), "{report}");
}

#[tokio::test]
async fn rclone_copies_a_source_tree_in_and_out() {
    let (server, drive) = drive().await;
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../app");
    let rclone = format!(
        "rclone --config '' --retries 1 --webdav-url {} --webdav-user anyone --webdav-pass=$(rclone obscure -- {}) copy",
        drive.url(),
        drive.password
    );
    on_host(
        server.folder.path(),
        &format!(
            "cp -r '{source}' in; head -c 3M /dev/urandom > 'in/ü #?%+&.bin'; : > in/empty; {rclone} in :webdav:; {rclone} :webdav: out"
        ),
    );
    let hashes = on_host(&server.path("in"), HASHES);
    assert!(hashes.lines().count() > 100);
    assert_eq!(drive.workspace.sh(HASHES).await, hashes);
    assert_eq!(on_host(&server.path("out"), HASHES), hashes);
}

struct Mount(Child);

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::INT);
        let _ = self.0.wait();
    }
}

fn mount(drive: &Drive, folder: &Path, password: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_choir"));
    command
        .args(["mount", &drive.url()])
        .arg(folder)
        .env("XDG_CACHE_HOME", folder.with_file_name("cache"));
    let mut process = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(process.stdin.take().unwrap(), "{password}").unwrap();
    process
}

#[tokio::test]
async fn a_fuse_mount_reads_and_writes() {
    let (server, drive) = drive().await;
    let folder = server.path("mounted");
    std::fs::create_dir(&folder).unwrap();
    assert_has(
        text_of(&mount(&drive, &folder, "wrong").wait_with_output().unwrap()),
        "The password was refused",
    );

    drive.workspace.sh("echo inside | tee a gone moved").await;
    let mut mounted = Mount(mount(&drive, &folder, &drive.password));
    eventually("it is mounted", async || {
        assert!(
            mounted.0.try_wait().unwrap().is_none(),
            "{:?}",
            mounted.0.stderr.take().map(std::io::read_to_string)
        );
        folder.join("a").exists().then_some(())
    })
    .await;
    assert_eq!(
        on_host(&folder, "cat a; rm gone; mkdir b; mv moved b; echo outside >> a"),
        "inside\n"
    );
    eventually("the write arrives", async || {
        (drive.workspace.read("a").await == "inside\noutside\n").then_some(())
    })
    .await;
    assert_eq!(drive.workspace.sh("find . -type f | sort").await, "./a\n./b/moved\n");
    drop(mounted);
    assert_eq!(on_host(&folder, "ls"), "");
}
