//! Terminal throughput and latency. One WebSocket client drives both Choir and ttyd.

use std::process::{Child, Command, Stdio};
use std::time::Instant;

use futures::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::handshake::client::Request;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::support::{Server, Workspace, eventually, json};
use crate::{Row, median, milliseconds};

pub const KEYS: usize = 2001;
pub const ECHO: &str = "stty raw -echo; echo ready-$?; cat";

pub struct Shell {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// ttyd starts each frame of keys or output with `0`.
    prefix: &'static [u8],
}

struct Pair {
    shells: [Shell; 2],
    ttyd: Child,
    _server: Server,
}

impl Shell {
    pub async fn open(server: &Server, workspace: &Workspace) -> Self {
        let id = workspace.post("/terminals", json!({"cols": 120, "rows": 40})).await.id();
        let route = workspace.route(&format!("/terminals/{id}/socket"));
        let mut request =
            format!("ws://127.0.0.1:{}/api/v1{route}", server.port).into_client_request().unwrap();
        request.headers_mut().extend(workspace.client.headers.clone());
        Self::connect(request, b"").await
    }

    /// After [`ECHO`].
    pub async fn echo_time(&mut self) -> f64 {
        // A typist's keys find the processes asleep.
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        let began = Instant::now();
        self.exchange("x", "x").await;
        milliseconds(began)
    }

    async fn connect(request: Request, prefix: &'static [u8]) -> Self {
        let connect = async || {
            tokio_tungstenite::connect_async_with_config(request.clone(), None, true).await.ok()
        };
        Self { socket: eventually("the terminal answers", connect).await.0, prefix }
    }

    /// Types, and counts the bytes up to the frame that holds `sign` near its end.
    pub async fn exchange(&mut self, keys: &str, sign: &str) -> usize {
        self.socket.send(Message::binary([self.prefix, keys.as_bytes()].concat())).await.unwrap();
        let (mut count, mut tail) = (0, Vec::<u8>::new());
        while !tail.windows(sign.len()).any(|part| part == sign.as_bytes()) {
            let frame = self.socket.next().await.unwrap().unwrap().into_data();
            let output = frame.strip_prefix(self.prefix).unwrap_or_default();
            count += output.len();
            tail.drain(..tail.len().saturating_sub(sign.len()));
            tail.extend(&output[output.len().saturating_sub(200)..]);
        }
        count
    }
}

impl Pair {
    async fn start() -> Self {
        let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
        let workspace = server.user("first").workspace().await;
        let ours = Shell::open(&server, &workspace).await;

        let port = crate::caddy::free_port().to_string();
        let mut ttyd = Command::new("ttyd");
        ttyd.args([
            "--writable",
            "--once",
            // It would hang up while the other shell floods.
            "--ping-interval",
            "600",
            "--interface",
            "127.0.0.1",
            "--port",
            &port,
            "bash",
            "--norc",
        ]);
        let ttyd = ttyd
            .current_dir(&server.folder)
            .env("HISTFILE", "")
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut request = format!("ws://127.0.0.1:{port}/ws").into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", "tty".parse().unwrap());
        let mut theirs = Shell::connect(request, b"0").await;
        theirs.socket.send(Message::text(r#"{"columns":120,"rows":40}"#)).await.unwrap();
        Self { shells: [ours, theirs], ttyd, _server: server }
    }

    /// Prepares both shells, then gives the median of each over rounds taken in turn.
    async fn measure(
        prepare: &str,
        rounds: usize,
        sample: impl AsyncFn(&mut Shell) -> f64,
    ) -> [f64; 2] {
        let (mut pair, mut samples) = (Self::start().await, [Vec::new(), Vec::new()]);
        for shell in &mut pair.shells {
            shell.exchange(&format!("{prepare}\r"), "ready-0").await;
        }
        for _ in 0..rounds {
            for (shell, samples) in pair.shells.iter_mut().zip(&mut samples) {
                samples.push(sample(shell).await);
            }
        }
        samples.map(median)
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        let _ = self.ttyd.kill();
        let _ = self.ttyd.wait();
    }
}

pub async fn flood(work: &'static str, times: usize, rounds: usize) -> Row {
    let prepare = "head -c 36000000 /dev/urandom | base64 > flood; sleep 5; echo ready-$?";
    let [ours, theirs] = Pair::measure(prepare, rounds, async |shell| {
        let began = Instant::now();
        let bytes = shell
            .exchange(&format!("cat{}; echo done-$?\r", " flood".repeat(times)), "done-0")
            .await;
        assert!(bytes > times * 49_000_000, "only {bytes} bytes arrived");
        bytes as f64 / 1000.0 / milliseconds(began)
    })
    .await;
    Row { work, unit: "MB/s", ours, peer: "ttyd", theirs, target: "at least 1" }
}

pub async fn echo() -> Row {
    let [ours, theirs] = Pair::measure(ECHO, KEYS, Shell::echo_time).await;
    Row { work: "One key's echo", unit: "ms", ours, peer: "ttyd", theirs, target: "at most 1.2" }
}
