//! From asking for a workspace to using its dependencies.

use std::time::Instant;

use crate::support::{Server, json};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 5;
const INSTALL: &str =
    "npm install --no-audit --no-fund --save-exact eslint@9.17.0 typescript@5.7.2 express@4.21.2";
const USE: &str = "node -e 'require(\"express\")'";

pub async fn ready() -> Row {
    let server =
        Server::start(&[("CHOIR_LOG", "warn".into()), ("CHOIR_DEFAULT_ALLOW", "npm".into())]);
    let client = server.user("first");
    let source = client.workspace().await;
    source.sh(INSTALL).await;
    let (manifest, lock) =
        (source.read("package.json").await, source.read("package-lock.json").await);
    let snapshot = source.post("/snapshots", json!({})).await.id();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        // A snapshot is synced to disk, and should not also pay for what the install left unsynced.
        rustix::fs::sync();
        let began = Instant::now();
        client.workspace_from(json!({"snapshot_id": snapshot})).await.sh(USE).await;
        ours.push(milliseconds(began) / 1000.0);

        let began = Instant::now();
        let fresh = client.workspace().await;
        fresh.write("package.json", manifest.clone()).await.ok();
        fresh.write("package-lock.json", lock.clone()).await.ok();
        fresh.sh(&format!("npm ci --no-audit --no-fund; {USE}")).await;
        theirs.push(milliseconds(began) / 1000.0);
    }
    Row {
        work: "A workspace from a snapshot",
        unit: "s",
        ours: median(ours),
        peer: "npm ci",
        theirs: median(theirs),
        target: "under 1",
    }
}
