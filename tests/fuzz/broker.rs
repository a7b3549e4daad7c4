//! Each line is one message from a brain. Nothing is answered before the right hello.
#![no_main]

use std::sync::atomic::{AtomicBool, Ordering};

use choir_models::ToolCall;
use choir_runs::Tool;
use choir_runs::broker::{self, Answer, Call};
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let was_asked = AtomicBool::new(false);
    runtime.expect("a runtime").block_on(async {
        let (ours, mut brain) = tokio::io::duplex(1 << 20);
        for line in &lines {
            let frame = [&(line.len() as u32).to_be_bytes()[..], line].concat();
            brain.write_all(&frame).await.expect("room in the pipe");
        }
        brain.shutdown().await.expect("an open pipe");
        let answer = |call| {
            was_asked.store(true, Ordering::Relaxed);
            // A model's arguments reach the server by another way, and are as little trusted.
            if let Call::Skip { call_id: name, why: arguments } = call {
                let _ = Tool::parse(&ToolCall { id: String::new(), name, arguments });
            }
            async { Ok(Answer::Done) }
        };
        let _ = broker::serve(Box::new(ours), "77", &CancellationToken::new(), answer).await;
    });
    // JSON can also write a digit as an escape.
    let hello = String::from_utf8_lossy(lines[0]).replace("\\u0037", "7");
    assert!(!was_asked.into_inner() || hello.contains("\"77\""));
});
