//! Starts our process in a sprite by exec, and reaches it through the proxy.

use std::time::Duration;

use choir_daemon_rpc::Result;
use futures::future::BoxFuture;
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;

use super::api::{Api, Socket, failure};
use super::far_end::Order;
use crate::{Confined, Launched};

const PING_EVERY: Duration = Duration::from_secs(15);
const DEAD_AFTER: Duration = Duration::from_secs(45);
const BUFFER_BYTES: usize = 128 * 1024;
const LAST_WORDS_BYTES: usize = 4096;
// The first byte of each of an exec's frames.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const EXIT: u8 = 3;

/// Gives what the process wrote to its errors, once it has ended.
struct Session(AbortOnDropHandle<String>);

pub async fn open(api: &Api, sprite: &str, program: &str, order: &Order) -> Result<Launched> {
    let command = [
        ("cmd", program),
        ("cmd", "internal"),
        ("cmd", "sprite"),
        ("path", program),
        ("stdin", "true"),
    ];
    let mut exec = api.socket(&format!("{sprite}/exec"), &command).await?;
    let line = [&[STDIN], json!(order).to_string().as_bytes(), b"\n"].concat();
    exec.send(Message::binary(line)).await.map_err(lost)?;
    let mut errors = Vec::new();
    let Ok(Some(port)) = timeout(DEAD_AFTER, next_line(&mut exec, &mut errors)).await else {
        let said = String::from_utf8_lossy(&errors);
        return Err(failure(format!(
            "did not start Choir's daemon. It needs an x86-64 build that the sprite's libraries can run. It said: {}",
            said.trim()
        )));
    };
    let session = Session(AbortOnDropHandle::new(tokio::spawn(async move {
        while next_line(&mut exec, &mut errors).await.is_some() {}
        String::from_utf8_lossy(&errors).trim().into()
    })));

    let mut proxy = api.socket(&format!("{sprite}/proxy"), &[]).await?;
    let target = json!({"host": "127.0.0.1", "port": port.parse::<u16>().map_err(lost)?});
    proxy.send(Message::text(target.to_string())).await.map_err(lost)?;
    let answer =
        timeout(DEAD_AFTER, proxy.next()).await.ok().flatten().and_then(|answer| answer.ok());
    let answer: Option<Value> =
        answer.and_then(|answer| serde_json::from_slice(&answer.into_data()).ok());
    if answer.is_none_or(|answer| answer["status"] != "connected") {
        return Err(failure("did not connect to Choir's daemon. Try again."));
    }
    proxy.send(Message::binary(order.password.clone())).await.map_err(lost)?;
    let (pipe, ours) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(carry(proxy, ours));
    Ok(Launched::new(pipe, session))
}

fn lost(error: impl std::fmt::Display) -> choir_daemon_rpc::SandboxError {
    failure(format!("dropped the connection: {error}. Try again."))
}

/// Of standard output. `None` once the process or the connection has ended.
async fn next_line(exec: &mut Socket, errors: &mut Vec<u8>) -> Option<String> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") && line.len() < LAST_WORDS_BYTES {
        let Ok(message) = timeout(PING_EVERY, exec.next()).await else {
            exec.send(Message::Ping(Default::default())).await.ok()?;
            continue;
        };
        let Message::Binary(frame) = message?.ok()? else { continue };
        match frame.split_first() {
            Some((&STDOUT, bytes)) => line.extend(bytes),
            Some((&STDERR, bytes)) if errors.len() < LAST_WORDS_BYTES => errors.extend(bytes),
            Some((&EXIT, _)) => return None,
            _ => {}
        }
    }
    Some(String::from_utf8_lossy(&line).trim().into())
}

async fn carry(proxy: Socket, pipe: DuplexStream) {
    let ((mut sink, mut frames), (mut from_host, mut to_host)) =
        (proxy.split(), tokio::io::split(pipe));
    let outward = async {
        let mut pings = tokio::time::interval(PING_EVERY);
        loop {
            let mut bytes = Vec::with_capacity(BUFFER_BYTES);
            let message = tokio::select! {
                read = from_host.read_buf(&mut bytes) => read.ok().filter(|length| *length > 0).map(|_| Message::binary(bytes))?,
                _ = pings.tick() => Message::Ping(Default::default()),
            };
            sink.send(message).await.ok()?;
        }
    };
    let inward = async {
        loop {
            if let Message::Binary(bytes) = timeout(DEAD_AFTER, frames.next()).await.ok()??.ok()? {
                to_host.write_all(&bytes).await.ok()?;
            }
        }
    };
    let _: Option<()> = tokio::select! { ended = outward => ended, ended = inward => ended };
}

impl Confined for Session {
    fn post_mortem(self: Box<Self>) -> BoxFuture<'static, String> {
        Box::pin(async {
            let said =
                timeout(Duration::from_secs(2), self.0).await.ok().and_then(|said| said.ok());
            said.filter(|said| !said.is_empty())
                .unwrap_or("The connection to its sprite was lost.".into())
        })
    }
}
