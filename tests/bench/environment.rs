//! A new workspace's first command, with a built environment and with none.

use std::time::{Duration, Instant};

use crate::support::{Server, Workspace, json, within};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 61;
const MANIFEST: &str = "environment.packages = ['jq']";

pub async fn first_command() -> Vec<Row> {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let client = server.user("first");
    let (built, plain) = (client.workspace().await, client.workspace().await);
    built.set_rules(json!({"presets": ["debian"]})).await;
    let run = built.declare(MANIFEST).await;
    within(Duration::from_secs(900), "it is built", async || {
        run.get("").await["ended_at"].as_i64()
    })
    .await;
    plain.write("choir.toml", MANIFEST).await.ok();
    let snapshots = [
        built.post("/snapshots", json!({})).await.id(),
        plain.post("/snapshots", json!({})).await.id(),
    ];
    let command = async |workspace: &Workspace, has_root: bool| {
        let line = json!({"command": "test", "args": ["-e", "/run/choir/bashrc"]});
        assert_eq!(workspace.post("/exec", line).await.json()["exit_code"] == 0, has_root);
    };
    let [mut new, mut stopped] = [(); 2].map(|()| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for (side, snapshot) in snapshots.iter().enumerate() {
            let began = Instant::now();
            let workspace = client.workspace_from(json!({"snapshot_id": snapshot})).await;
            command(&workspace, side == 0).await;
            new[side].push(milliseconds(began));

            workspace.post("/sandbox/stop", json!({})).await.ok();
            let began = Instant::now();
            command(&workspace, side == 0).await;
            stopped[side].push(milliseconds(began));
            workspace.delete("").await.ok();
        }
    }
    let row = |work, [ours, theirs]: [Vec<f64>; 2]| Row {
        work,
        unit: "ms",
        ours: median(ours),
        peer: "with none",
        theirs: median(theirs),
        target: "at most 1.5",
    };
    vec![
        row("A new workspace's first command, with a built environment", new),
        row("A stopped workspace's first command, with a built environment", stopped),
    ]
}
