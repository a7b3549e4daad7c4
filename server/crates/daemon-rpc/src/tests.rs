//! The client against handlers, over a pipe in memory.

use bytes::Bytes;
use choir_types::WsPath;

use crate::calls::{self, Incoming};
use crate::{CHUNK_BYTES, Fault, FaultKind, Sandbox, SandboxError, mux};

async fn serve(stream: mux::Stream) {
    let full = || Fault::new(FaultKind::NoSpace, "It is full.");
    match Incoming::read(stream).await.unwrap() {
        Incoming::LastOutput(call, channel) => channel.answer(Ok(format!("of {}", call.0))).await,
        Incoming::Remove(_, channel) => channel.answer(Err(full())).await,
        Incoming::KeepOutput(_, channel) => channel.finish(Err(full())).await,
        Incoming::Zip(_, _held) => std::future::pending().await,
        _ => {}
    }
}

fn sandbox() -> Sandbox {
    let (near, far) = tokio::io::duplex(CHUNK_BYTES);
    let (opener, driver) =
        mux::connect(far, mux::Side::Sandbox, |it| drop(tokio::spawn(serve(it))));
    tokio::spawn(async move { (driver.await, opener) });
    Sandbox::over(near).0
}

fn is_full<T>(outcome: crate::Result<T>) -> bool {
    matches!(outcome, Err(SandboxError::Fault(Fault { kind: FaultKind::NoSpace, .. })))
}

#[tokio::test]
async fn a_call_gets_its_reply_or_its_fault_or_learns_that_it_was_dropped() {
    let sandbox = sandbox();
    assert_eq!(sandbox.call(calls::LastOutput(80)).await.unwrap(), "of 80");
    assert!(is_full(sandbox.call(calls::Remove(WsPath::root())).await));
    assert!(matches!(sandbox.call(calls::Hello).await, Err(SandboxError::Lost)));
}

#[tokio::test]
async fn a_sender_hears_why_the_daemon_stopped_listening() {
    let (sandbox, chunk) = (sandbox(), Bytes::from(vec![0; CHUNK_BYTES]));
    let mut exchange = sandbox.stream(calls::KeepOutput).await.unwrap();
    let mut sent = Ok(());
    while sent.is_ok() {
        sent = exchange.send(&chunk).await;
    }
    assert!(is_full(sent));
}

#[tokio::test]
async fn a_full_lane_holds_up_no_other_and_counts_as_use() {
    let (sandbox, mut transfers) = (sandbox(), Vec::new());
    for _ in 0..mux::MAX_STREAMS / 8 {
        transfers.push(sandbox.stream(calls::Zip(Vec::new())).await.unwrap());
    }
    assert!(futures::FutureExt::now_or_never(sandbox.stream(calls::Zip(Vec::new()))).is_none());
    assert_eq!(sandbox.call(calls::LastOutput(1)).await.unwrap(), "of 1");
    assert!(sandbox.is_in_use());
    drop(transfers);
    assert!(!sandbox.is_in_use());
}
