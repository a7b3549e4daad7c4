//! Requests a second to one small app, through a preview and through Caddy.

use std::process::{Child, Command, Stdio};

use crate::support::{Client, Method, eventually, previewed_app, text_of};
use crate::{Row, median};

const ROUNDS: usize = 7;

struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn rate(port: u16, headers: &[String]) -> f64 {
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", "-c32", "-d4s"]).args(headers.iter().flat_map(|header| ["-H", header]));
    let report = text_of(&wrk.arg(format!("http://127.0.0.1:{port}/small")).output().unwrap());
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    report
        .split("Requests/sec:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub async fn beside_caddy() -> Row {
    let (server, _workspace, preview) = previewed_app(&[("CHOIR_LOG", "info".into())]).await;
    preview.get("/small").await.ok();
    let (app, caddy) = (free_port(), free_port());
    let start = |command: &mut Command| {
        Started(command.env("HOME", server.folder.path()).stderr(Stdio::null()).spawn().unwrap())
    };
    let _app = start(Command::new("node").args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/apps/echo.mjs"),
        "127.0.0.1",
        &app.to_string(),
    ]));
    let settings = format!(
        "{{\nadmin off\n}}\nhttp://127.0.0.1:{caddy} {{\nbind 127.0.0.1\nreverse_proxy 127.0.0.1:{app}\n}}\n"
    );
    std::fs::write(server.path("Caddyfile"), settings).unwrap();
    let _caddy =
        start(Command::new("caddy").args(["run", "--config"]).arg(server.path("Caddyfile")));
    let peer = Client::new(format!("http://127.0.0.1:{caddy}"));
    eventually("Caddy answers", async || {
        peer.request(Method::GET, "/small").send().await.ok()?.error_for_status().ok()
    })
    .await;

    let headers = [
        format!("Host: {}", preview.client.headers["host"].to_str().unwrap()),
        format!("Cookie: {}", preview.pass()),
    ];
    let (ours, theirs) =
        (0..ROUNDS).map(|_| (rate(server.port, &headers), rate(caddy, &[]))).unzip();
    Row {
        work: "Preview requests",
        unit: "a second",
        ours: median(ours),
        peer: "Caddy",
        theirs: median(theirs),
        target: "at least 0.7",
    }
}
