//! Scanners beyond the policy's built-in check.

use std::io;
use std::time::Duration;

use choir_sandbox::Pipe;
use futures::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};

const SCAN_WITHIN: Duration = Duration::from_secs(30);
const REPLY_BYTES: u64 = 1024;

pub trait Scanner: Send + Sync {
    fn name(&self) -> &'static str;

    /// What it found, if anything. An error means that the script was not scanned.
    fn scan<'a>(&'a self, script: &'a [u8]) -> BoxFuture<'a, io::Result<Option<String>>>;
}

/// ClamAV's daemon, at a socket's path or at `host:port`.
pub struct Clamd(pub String);

impl Clamd {
    async fn instream(&self, script: &[u8]) -> io::Result<Option<String>> {
        let mut clamd: Box<dyn Pipe> = match self.0.starts_with('/') {
            true => Box::new(UnixStream::connect(&self.0).await?),
            false => Box::new(TcpStream::connect(&self.0).await?),
        };
        clamd.write_all(b"zINSTREAM\0").await?;
        for chunk in script.chunks(64 * 1024).chain([&[][..]]) {
            clamd.write_all(&[&(chunk.len() as u32).to_be_bytes(), chunk].concat()).await?;
        }
        let mut reply = String::new();
        clamd.take(REPLY_BYTES).read_to_string(&mut reply).await?;
        match reply.trim_end_matches('\0').trim_start_matches("stream: ") {
            "OK" => Ok(None),
            verdict => verdict
                .strip_suffix(" FOUND")
                .map(|name| Some(name.into()))
                .ok_or_else(|| io::Error::other(format!("it answered {verdict:?}"))),
        }
    }
}

impl Scanner for Clamd {
    fn name(&self) -> &'static str {
        "clamd"
    }

    fn scan<'a>(&'a self, script: &'a [u8]) -> BoxFuture<'a, io::Result<Option<String>>> {
        Box::pin(async { tokio::time::timeout(SCAN_WITHIN, self.instream(script)).await? })
    }
}
