//! One JSON object a line, each way. Neither a deaf agent nor a noisy one can hold up its caller.

use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

/// A line has to hold a picture.
const LINE_BYTES: usize = 32 * 1024 * 1024;
const UNSENT_LINES: usize = 64;

pub type Input = Box<dyn AsyncWrite + Send + Unpin>;
pub type OutputPipe = Box<dyn AsyncRead + Send + Unpin>;

pub enum Output {
    Object(Value),
    Junk(String),
    /// Nothing follows this.
    HugeLine,
}

pub fn connect(
    mut input: Input,
    output: OutputPipe,
) -> (mpsc::Sender<Value>, BoxStream<'static, Output>) {
    let (lines, mut unsent) = mpsc::channel::<Value>(UNSENT_LINES);
    tokio::spawn(async move {
        while let Some(line) = unsent.recv().await
            && input
                .write_all(format!("{line}\n").as_bytes())
                .await
                .and(input.flush().await)
                .is_ok()
        {}
    });
    let read = |line: &[u8]| match serde_json::from_slice(line) {
        Ok(object @ Value::Object(_)) => Output::Object(object),
        _ => Output::Junk(String::from_utf8_lossy(line).into()),
    };
    let output = FramedRead::new(
        output,
        AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES),
    )
    .filter_map(move |line| {
        std::future::ready(match line {
            Ok(line) => Some(read(&line)),
            Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => Some(Output::HugeLine),
            Err(AnyDelimiterCodecError::Io(_)) => None,
        })
    });
    (lines, output.boxed())
}
