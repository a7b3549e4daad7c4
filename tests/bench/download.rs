//! One large file out of a workspace, and out of Caddy's file server.

use std::process::Command;

use crate::caddy::caddy;
use crate::support::{Server, memory_of, text_of};
use crate::{Row, median};

const ROUNDS: usize = 7;
/// Outside history, whose checkpoint of it has a row of its own.
const FILE: &str = "node_modules/large";

/// In MB/s.
fn rate(url: &str, authorization: &str, bytes: usize) -> f64 {
    let mut curl = Command::new("curl");
    curl.args(["-sf", "--noproxy", "*", "-o", "/dev/null", "-w", "%{size_download} %{time_total}"]);
    let report = text_of(&curl.args(["-H", authorization, url]).output().unwrap());
    let (size, seconds) = report.split_once(' ').unwrap();
    assert_eq!(size, bytes.to_string());
    bytes as f64 / 1e6 / seconds.parse::<f64>().unwrap()
}

pub async fn beside_caddy() -> Vec<Row> {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let workspace = server.user("first").workspace().await;
    workspace.sh("mkdir node_modules").await;
    let site = format!("root * {}\nfile_server", server.files_of(&workspace).display());
    let (peer, port) = caddy(&server, &site).await;
    let authorization =
        format!("authorization: {}", workspace.client.headers["authorization"].to_str().unwrap());
    let peak =
        |pids: &[i32]| pids.iter().map(|pid| memory_of(*pid, "VmHWM")).sum::<u64>() as f64 / 1e6;
    let mut rows = Vec::new();
    for (bytes, speed, memory) in [
        (100_000_000, "A 100 MB download", "Peak memory after it"),
        (1_000_000_000, "A 1 GB download", "Peak memory after it"),
    ] {
        workspace.sh(&format!("head -c {bytes} /dev/urandom > {FILE}; sync {FILE}")).await;
        let ours =
            format!("{}/api/v1{}", server.origin(), workspace.route(&format!("/files/{FILE}")));
        let theirs = format!("http://127.0.0.1:{port}/{FILE}");
        let (ours, theirs) = (0..ROUNDS)
            .map(|_| (rate(&ours, &authorization, bytes), rate(&theirs, "x: y", bytes)))
            .unzip();
        let row = |work, unit, ours, theirs, target| Row {
            work,
            unit,
            ours,
            peer: "Caddy",
            theirs,
            target,
        };
        let all = [server.descendants(), vec![server.pid()]].concat();
        rows.push(row(speed, "MB/s", median(ours), median(theirs), "at least 0.7"));
        rows.push(row(memory, "MB", peak(&all), peak(&[peer.0.id() as i32]), "flat"));
    }
    rows
}
