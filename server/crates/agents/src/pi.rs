//! pi's RPC mode: one JSON object a line, each way.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use crate::LINE_BYTES;

/// Commands that pi has not read yet.
const UNSENT_COMMANDS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum PiError {
    #[error("pi refused it: {0}")]
    Refused(String),
    #[error("pi has stopped.")]
    Gone,
    #[error("pi is not reading its commands. Abort it, then try again.")]
    Stuck,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<Value>>,
    /// Needed while pi is at work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streaming_behavior: Option<Delivery>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// Before the next model call.
    Steer,
    /// When it would otherwise stop.
    FollowUp,
}

/// What pi prints, less its answers to commands.
pub enum Output {
    /// It has a `type`.
    Event(Value),
    Junk(String),
    /// Nothing follows this.
    HugeLine,
}

/// `None` once pi's output has ended.
type Waiting = Arc<Mutex<Option<HashMap<String, oneshot::Sender<Result<(), PiError>>>>>>;

pub struct Pi {
    commands: mpsc::Sender<String>,
    waiting: Waiting,
    last_id: AtomicU64,
}

impl Pi {
    /// Commands are answered only while the stream is being read.
    pub fn connect(
        mut input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin,
    ) -> (Self, impl Stream<Item = Output>) {
        let (commands, mut unsent) = mpsc::channel::<String>(UNSENT_COMMANDS);
        tokio::spawn(async move {
            while let Some(line) = unsent.recv().await
                && input.write_all(line.as_bytes()).await.and(input.flush().await).is_ok()
            {
            }
        });
        let pi = Self {
            commands,
            waiting: Arc::new(Mutex::new(Some(HashMap::new()))),
            last_id: 0.into(),
        };
        let reader = Reader { commands: pi.commands.downgrade(), waiting: pi.waiting.clone() };
        let lines = FramedRead::new(
            output,
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES),
        );
        let output = lines.filter_map(move |line| {
            std::future::ready(match line {
                Ok(line) => reader.read(&line),
                Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => Some(Output::HugeLine),
                Err(AnyDelimiterCodecError::Io(_)) => None,
            })
        });
        (pi, output)
    }

    /// It is on its way when this returns. The future says whether pi took it.
    pub fn prompt(&self, prompt: &Prompt) -> impl Future<Output = Result<(), PiError>> + use<> {
        self.ask("prompt", json!(prompt))
    }

    /// Returns once pi is idle.
    pub async fn abort(&self) -> Result<(), PiError> {
        // Queued messages would start it again. An older pi does not know this command.
        drop(self.ask("clear_queue", json!({})));
        self.ask("abort", json!({})).await
    }

    fn ask(
        &self,
        kind: &str,
        mut command: Value,
    ) -> impl Future<Output = Result<(), PiError>> + use<> {
        let (id, (answer, answered)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed).to_string(), oneshot::channel());
        (command["type"], command["id"]) = (json!(kind), json!(id));
        if let Some(waiting) = &mut *self.waiting.lock() {
            waiting.retain(|_, other| !other.is_closed());
            match self.commands.try_send(format!("{command}\n")) {
                Ok(()) => drop(waiting.insert(id, answer)),
                Err(mpsc::error::TrySendError::Full(_)) => drop(answer.send(Err(PiError::Stuck))),
                Err(mpsc::error::TrySendError::Closed(_)) => {}
            }
        }
        async { answered.await.unwrap_or(Err(PiError::Gone)) }
    }
}

struct Reader {
    commands: mpsc::WeakSender<String>,
    waiting: Waiting,
}

impl Reader {
    fn read(&self, line: &[u8]) -> Option<Output> {
        let record: Value = serde_json::from_slice(line).unwrap_or_default();
        match record["type"].as_str() {
            None => return Some(Output::Junk(String::from_utf8_lossy(line).into())),
            Some("response") => {
                let refusal = || {
                    PiError::Refused(
                        record["error"].as_str().unwrap_or("it gave no reason.").into(),
                    )
                };
                let answer = self.waiting.lock().as_mut()?.remove(record["id"].as_str()?)?;
                let _ =
                    answer.send(if record["success"] == false { Err(refusal()) } else { Ok(()) });
                return None;
            }
            // An extension's question would hold pi for ever, since nobody is there to answer.
            Some("extension_ui_request")
                if ["select", "confirm", "input", "editor"]
                    .iter()
                    .any(|method| record["method"] == *method) =>
            {
                let answer =
                    json!({"type": "extension_ui_response", "id": record["id"], "cancelled": true});
                let _ = self
                    .commands
                    .upgrade()
                    .map(|commands| commands.try_send(format!("{answer}\n")));
            }
            Some(_) => {}
        }
        Some(Output::Event(record))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.waiting.lock().take();
    }
}
