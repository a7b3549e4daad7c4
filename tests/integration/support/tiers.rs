//! What the other tiers need: a guest to boot, and the stand-in for sprites.dev.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use super::{Client, Method, Reply, Server, Value};

const TOKEN: &str = "sprites-token-81c4f2";

/// These settings, and a guest that is prepared once for all tests.
pub fn with_guest(settings: &[(&'static str, String)]) -> Vec<(&'static str, String)> {
    static GUEST: LazyLock<(&str, String)> = LazyLock::new(|| {
        let setting = ("CHOIR_VM_GUEST", concat!(env!("CARGO_TARGET_TMPDIR"), "/guest").to_owned());
        super::assert_has(
            Server::alone(std::slice::from_ref(&setting)).cli(&["vm", "prepare"]),
            "now holds vmlinuz",
        );
        setting
    });
    [settings, std::slice::from_ref(&GUEST)].concat()
}

pub struct Sprites {
    pub url: String,
    process: Child,
    _folder: tempfile::TempDir,
}

impl Sprites {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stand-ins/sprites-server.mjs");
        let mut process = Command::new("node")
            .arg(script)
            .arg(folder.path())
            .arg(TOKEN)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url, process, _folder: folder }
    }

    pub fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("CHOIR_SPRITES_URL", self.url.clone()),
            ("CHOIR_SPRITES_TOKEN", TOKEN.into()),
            ("CHOIR_ISOLATION", "sprites".into()),
        ]
    }

    /// Changes how it behaves, and returns each sprite's state.
    pub async fn control(&self, changes: Value) -> Value {
        Reply::of(Client::new(self.url.clone()).request(Method::POST, "/control").json(&changes))
            .await
            .json()
    }
}

impl Drop for Sprites {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
