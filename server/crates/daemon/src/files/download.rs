//! Sending a file's content. Raw bytes travel twice as fast as the same bytes in messages.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use choir_daemon_rpc::mux::{PIECE_BYTES, Stream};
use choir_daemon_rpc::{BlockingChannel, Fault, FileInfo, calls, descriptors};
use choir_types::WsPath;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;

use super::root::{Root, stamp};

pub fn serve(root: &Root, path: &WsPath, mut channel: BlockingChannel<calls::Download>) {
    match agree(root, path, &mut channel) {
        Err(fault) => channel.finish(Err(fault.at(path))),
        Ok((file, range)) => {
            // The host counts the bytes, so a stream that ends early is how a failure shows.
            let _ = Handle::current().block_on(send(&file, range, channel.into_stream()));
        }
    }
}

fn agree(
    root: &Root,
    path: &WsPath,
    channel: &mut BlockingChannel<calls::Download>,
) -> Result<(File, Range<u64>), Fault> {
    let (file, stat) = root.file(&root.resolve(path)?)?;
    channel.reply(&FileInfo { size: stat.st_size as u64, stamp: stamp(&stat) })?;
    Ok((file, channel.recv()?))
}

async fn send(file: &File, range: Range<u64>, mut stream: Stream) -> io::Result<()> {
    if let Some(socket) = descriptors::socket_for(&stream, &range) {
        if descriptors::send(socket, file.as_fd()).is_ok() {
            return Ok(());
        }
        // Another sandbox of the same host user may have too many descriptors in flight.
        stream.write_all(descriptors::MESSAGE).await?;
    }
    let piece_at = |start: u64| range.end.saturating_sub(start).min(PIECE_BYTES as u64) as usize;
    let mut buffer = vec![0; piece_at(range.start)];
    for start in range.clone().step_by(PIECE_BYTES) {
        let piece = &mut buffer[..piece_at(start)];
        file.read_exact_at(piece, start)?;
        stream.write_all(piece).await?;
    }
    stream.shutdown().await
}
