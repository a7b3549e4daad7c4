//! A real OCI registry with the images of tests/stand-ins/registry.mjs, and applying an environment.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{Run, Value, Workspace, json};

pub struct Registry {
    pub host: String,
    pub glibc_digest: String,
    process: Child,
    _folder: tempfile::TempDir,
}

impl Registry {
    pub fn start(password: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut node = Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stand-ins/registry.mjs"));
        node.arg(folder.path()).args(password).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = node.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        Self {
            host: lines.next().unwrap(),
            glibc_digest: lines.next().unwrap(),
            process,
            _folder: folder,
        }
    }

    /// For a server on whose network it is.
    pub fn setting(&self) -> (&'static str, String) {
        ("CHOIR_PRIVATE_HOSTS", self.host.clone())
    }

    /// Allows the registry there, and gives the start of a choir.toml.
    pub async fn image(&self, workspace: &Workspace, name: &str) -> String {
        workspace.set_rules(json!({"allowed_hosts": [self.host]})).await;
        format!("[environment]\nimage = '{}/{name}'\n", self.host)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        // Waiting closes its input, and it then ends the registry.
        let _ = self.process.wait();
    }
}

impl Workspace {
    pub async fn declare(&self, manifest: &str) -> Run {
        self.write("choir.toml", manifest.to_owned()).await.ok();
        let started = self.post("/environment", json!({})).await;
        assert_eq!(started.status, 201, "{}", started.text());
        Run { client: self.client.clone(), id: started.id() }
    }

    /// A declaration that must succeed.
    pub async fn apply(&self, manifest: &str) -> Run {
        let run = self.declare(manifest).await;
        run.ends("succeeded").await;
        run
    }

    pub async fn environment(&self) -> Value {
        self.get("/environment").await.json()
    }
}
