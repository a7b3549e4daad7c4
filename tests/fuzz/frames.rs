//! Raw bytes on one stream of the daemon's pipe, read as each kind of message.
#![no_main]

use choir_daemon::channel::Channel;
use choir_daemon::mux::{self, Side};
use choir_daemon::protocol::*;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

async fn read_all<T: DeserializeOwned>(mut channel: Channel) {
    while channel.rx.recv::<T>().await.is_ok() {}
}

async fn read_as(kind: u8, channel: Channel) {
    type Reply<T> = Result<T, Fault>;
    match kind % 16 {
        0 => read_all::<Request>(channel).await,
        1 => read_all::<Step>(channel).await,
        2 => read_all::<Upload>(channel).await,
        3 => read_all::<TerminalInput>(channel).await,
        4 => read_all::<Reply<TerminalOutput>>(channel).await,
        5 => read_all::<Reply<ExecEvent>>(channel).await,
        6 => read_all::<Reply<Listing>>(channel).await,
        7 => read_all::<Reply<Vec<Scanned>>>(channel).await,
        8 => read_all::<Reply<Vec<Fetched>>>(channel).await,
        9 => read_all::<Reply<Inspected>>(channel).await,
        10 => read_all::<Reply<Packed>>(channel).await,
        11 => read_all::<Reply<Evidence>>(channel).await,
        12 => read_all::<Reply<Matches>>(channel).await,
        13 => read_all::<Reply<choir_api::Usage>>(channel).await,
        14 => read_all::<Reply<Vec<choir_api::Touch>>>(channel).await,
        _ => read_all::<Reply<Vec<choir_api::OpenPort>>>(channel).await,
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
        read_as(kind, Channel::new(arrived.recv().await.expect("the same stream"))).await;
    });
});
