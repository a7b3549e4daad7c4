//! Raw bytes on one stream of the daemon's pipe, read as each kind of message.
#![no_main]

use choir_daemon_rpc::mux::{self, Side};
use choir_daemon_rpc::*;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

async fn read_all<T: DeserializeOwned>(mut reader: FrameReader) {
    while reader.recv::<T>().await.is_ok() {}
}

async fn read_as(kind: u8, reader: FrameReader) {
    type Reply<T> = std::result::Result<T, Fault>;
    match kind % 16 {
        0 => read_all::<calls::Request>(reader).await,
        1 => read_all::<Step>(reader).await,
        2 => read_all::<Upload>(reader).await,
        3 => read_all::<TerminalInput>(reader).await,
        4 => read_all::<Reply<TerminalOutput>>(reader).await,
        5 => read_all::<Reply<ExecEvent>>(reader).await,
        6 => read_all::<Reply<Listing>>(reader).await,
        7 => read_all::<Reply<ScanEvent>>(reader).await,
        8 => read_all::<Reply<Vec<Fetched>>>(reader).await,
        9 => read_all::<Reply<Inspected>>(reader).await,
        10 => read_all::<Reply<Packed>>(reader).await,
        11 => read_all::<Reply<Evidence>>(reader).await,
        12 => read_all::<Reply<Matches>>(reader).await,
        13 => read_all::<Reply<choir_types::Usage>>(reader).await,
        14 => read_all::<Reply<Vec<choir_types::Touch>>>(reader).await,
        _ => read_all::<Reply<Vec<choir_types::OpenPort>>>(reader).await,
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&kind, rest)) = bytes.split_first() else { return };
    // Half of the inputs get a true length, so that they reach the messages.
    let length = (rest.len() as u32).to_be_bytes();
    let sent = [if kind < 128 { &length[..] } else { &[] }, rest].concat();
    if sent.is_empty() {
        // The other end learns of a stream from its first byte.
        return;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
    runtime.block_on(async {
        let ((near, far), (arrive, mut arrived)) =
            (tokio::io::duplex(1 << 16), tokio::sync::mpsc::unbounded_channel());
        let (_held, host) = mux::connect(near, Side::Host, move |stream| drop(arrive.send(stream)));
        let (opener, sandbox) = mux::connect(far, Side::Sandbox, drop);
        tokio::spawn(host);
        tokio::spawn(sandbox);
        let mut stream = opener.open().await.expect("a stream");
        stream.write_all(&sent).await.and(stream.shutdown().await).expect("room in the window");
        read_as(kind, frame(arrived.recv().await.expect("the same stream")).1).await;
    });
});
