//! Requests a second to one small app, through a preview and through Caddy.

use std::process::Command;

use crate::caddy::{Started, caddy, free_port, until_open};
use crate::support::{previewed_app, text_of};
use crate::{Row, median};

fn rate(port: u16, connections: usize, headers: &[String]) -> f64 {
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", &format!("-c{connections}"), "-d4s", "--timeout", "10s"]);
    wrk.args(headers.iter().flat_map(|header| ["-H", header]));
    let report = text_of(&wrk.arg(format!("http://127.0.0.1:{port}/small")).output().unwrap());
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    let after = report.split_once("Requests/sec:").unwrap().1;
    after.split_whitespace().next().unwrap().parse().unwrap()
}

pub async fn beside_caddy() -> Vec<Row> {
    let (server, _workspace, preview) = previewed_app(&[("CHOIR_LOG", "info".into())]).await;
    preview.get("/small").await.ok();
    let (app, script) = (free_port(), concat!(env!("CARGO_MANIFEST_DIR"), "/apps/echo.mjs"));
    let _app = Started::beside(
        &server,
        Command::new("node").args([script, "127.0.0.1", &app.to_string()]),
    );
    until_open(app).await;
    let (_caddy, peer) = caddy(&server, &format!("reverse_proxy 127.0.0.1:{app}")).await;

    let headers = [
        format!("Host: {}", preview.client.headers["host"].to_str().unwrap()),
        format!("Cookie: {}", preview.pass()),
    ];
    let measure = |work, connections, rounds| {
        let (ours, theirs) = (0..rounds)
            .map(|_| (rate(server.port, connections, &headers), rate(peer, connections, &[])))
            .unzip();
        Row {
            work,
            unit: "a second",
            ours: median(ours),
            peer: "Caddy",
            theirs: median(theirs),
            target: "at least 0.7",
        }
    };
    vec![measure("Preview requests", 32, 7), measure("From ten times the connections", 320, 3)]
}
