//! The gate's door inside the sandbox: each connection to it becomes a stream to the host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::mux::{GATE_STREAMS, Opener, splice};

const LINGER: Duration = Duration::from_secs(1);

pub fn start(listener: std::net::TcpListener, opener: Opener) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    // Fewer than the host allows, because it counts a stream for a moment longer than we do.
    let places = Arc::new(Semaphore::new(GATE_STREAMS * 3 / 4));
    tokio::spawn(async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((mut connection, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let Some(stream) = opener.open().await else { return };
            tokio::spawn(async move {
                let _place = place;
                let _ = connection.set_nodelay(true);
                splice(&mut connection, stream).await;
                // A program that is cut off while it sends never reads why.
                let _ = connection.shutdown().await;
                tokio::time::timeout(LINGER, copy(&mut connection, &mut sink())).await
            });
        }
    });
    Ok(())
}
