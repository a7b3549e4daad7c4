//! Scripts and a real clamd, whose only signature is the one written here.

use std::process::{Child, Command, Stdio};

use crate::support::*;

const MARK: &str = "a-sentence-that-this-test-calls-harmful";

struct Clamd(Child);

impl Drop for Clamd {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
async fn clamd_flags_a_script_and_with_clamd_down_a_clean_one_needs_level_c() {
    let folder = tempfile::tempdir().unwrap();
    let (place, socket) = (folder.path().display(), folder.path().join("clamd.sock"));
    std::fs::write(
        folder.path().join("test.ndb"),
        format!("Choir.Test.Mark:0:*:{}\n", hex::encode(MARK)),
    )
    .unwrap();
    let config = format!(
        "Foreground yes\nDatabaseDirectory {place}\nTemporaryDirectory {place}\nLocalSocket {}\n",
        socket.display()
    );
    std::fs::write(folder.path().join("clamd.conf"), config).unwrap();
    let clamd = Command::new("/usr/sbin/clamd")
        .arg(format!("--config-file={place}/clamd.conf"))
        .stdout(Stdio::null())
        .spawn();
    let clamd = Clamd(clamd.expect("clamd is missing; scripts/test installs it"));
    eventually("clamd listens", async || std::os::unix::net::UnixStream::connect(&socket).ok())
        .await;

    let replies = vec![shell("sh flagged.sh"), shell("sh clean.sh")];
    let (server, workspace, model, _key) =
        supervised(replies, &[("CHOIR_CLAMD", socket.display().to_string())]).await;
    workspace.write("flagged.sh", format!("# {MARK}\ntouch flagged-ran")).await.ok();
    workspace.write("clean.sh", "touch clean-ran").await.ok();
    workspace.run(json!({"prompt": "Run both"})).await;
    assert_has(model.last_heard().await, "virus scanner flagged a script: `Choir.Test.Mark");
    assert_eq!(workspace.sh("ls *-ran").await, "clean-ran\n");
    assert_eq!(workspace.assess(&format!("python3 -c 'print(\"{MARK}\")'")).await["level"], "deny");
    assert_has(server.cli(&["doctor"]), "Passkeys work");

    drop(clamd);
    let decision = workspace.assess("sh clean.sh").await;
    assert_eq!(
        (&decision["level"], &workspace.assess("ls").await["level"]),
        (&json!("c"), &json!("a"))
    );
    assert_has(&decision["reason"], "clamd is down");
    assert_has(server.cli_error(&["doctor"]), "systemctl start clamav-daemon");
}
