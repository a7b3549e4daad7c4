//! Joining two byte streams.

use tokio::io::{AsyncRead, AsyncWrite, BufReader, copy_buf, split};

const BUFFER_BYTES: usize = 64 * 1024;

/// Copies both ways until either side ends. A half-closed stream is not kept, because yamux
/// never tells a writer that such a stream was dropped, and the writer would wait for ever.
pub async fn splice(one: impl AsyncRead + AsyncWrite, other: impl AsyncRead + AsyncWrite) {
    let ((from_one, mut to_one), (from_other, mut to_other)) = (split(one), split(other));
    let mut from_one = BufReader::with_capacity(BUFFER_BYTES, from_one);
    let mut from_other = BufReader::with_capacity(BUFFER_BYTES, from_other);
    tokio::select! {
        _ = copy_buf(&mut from_one, &mut to_other) => {}
        _ = copy_buf(&mut from_other, &mut to_one) => {}
    }
}
