//! One large file into a workspace, and the same copied and synced on the host.

use std::process::Command;
use std::time::Instant;

use crate::history::start;
use crate::support::json;
use crate::{Row, median, milliseconds};

const BYTES: usize = 1_000_000_000;
const ROUNDS: usize = 5;
/// Outside history, whose checkpoint of it has a row of its own.
const FILE: &str = "node_modules/large";

pub async fn beside_cp() -> Vec<Row> {
    let server = start();
    let workspace = server.user("first").workspace().await;
    let token = workspace.client.headers["authorization"].to_str().unwrap();
    let sh = |line: &str| {
        let mut sh = Command::new("sh");
        assert!(sh.args(["-ec", line]).current_dir(&server.folder).status().unwrap().success());
    };
    let send = |route: &str, flags: &str| {
        let url = format!("{}/api/v1{}", server.origin(), workspace.route(route));
        sh(&format!("curl -sf --noproxy '*' -H 'authorization: {token}' {flags} -T source {url}"));
    };
    let clear = async || {
        let arrived = server.files_of(&workspace).join(FILE);
        sh(&format!("cmp source {0}; rm {0}; sync", arrived.display()));
    };
    let rate = |began| BYTES as f64 / 1000.0 / milliseconds(began);
    workspace.sh("mkdir node_modules").await;
    sh(&format!("head -c {BYTES} /dev/urandom > source; sync"));
    let mut rates = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        let began = Instant::now();
        send(&format!("/files/{FILE}"), "");
        rates[0].push(rate(began));
        clear().await;

        let (began, id) = (Instant::now(), workspace.begin_upload(BYTES).await.id());
        send(&format!("/uploads/{id}"), "-X PATCH -H 'upload-offset: 0'");
        let placing = json!({"items": [{"upload": id, "encoded_path": FILE}]});
        workspace.post("/place", placing).await.ok();
        rates[1].push(rate(began));
        clear().await;

        let began = Instant::now();
        sh("cp source copy; sync copy");
        rates[2].push(rate(began));
        sh("rm copy; sync");
    }
    let [whole, resumable, theirs] = rates.map(median);
    let row = |work, ours| Row {
        work,
        unit: "MB/s",
        ours,
        peer: "`cp` and `sync`",
        theirs,
        target: "at least 0.5",
    };
    vec![row("A 1 GB upload", whole), row("The same, resumable, as Files sends it", resumable)]
}
