//! pi's RPC mode.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::{Input, Output, OutputPipe, lines};

/// Of the questions that our own extension asks.
pub(crate) const GATE_TITLE: &str = "choir";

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

/// `None` once pi's output has ended.
type Waiting = Arc<Mutex<Option<HashMap<String, oneshot::Sender<Result<Value, PiError>>>>>>;

pub struct Pi {
    commands: mpsc::Sender<Value>,
    waiting: Waiting,
    last_id: AtomicU64,
}

impl Pi {
    /// The stream has what pi prints, less its answers to commands. Those come only while it is read.
    pub fn connect(input: Input, output: OutputPipe) -> (Self, BoxStream<'static, Output>) {
        let (commands, output) = lines::connect(input, output);
        let pi = Self {
            commands,
            waiting: Arc::new(Mutex::new(Some(HashMap::new()))),
            last_id: 0.into(),
        };
        let reader = Reader { commands: pi.commands.downgrade(), waiting: pi.waiting.clone() };
        (pi, output.filter_map(move |output| std::future::ready(reader.read(output))).boxed())
    }

    pub(crate) fn answer(&self, question: &Value, value: &str) {
        let _ = self
            .commands
            .try_send(json!({"type": "extension_ui_response", "id": question, "value": value}));
    }

    /// It is on its way when this returns. The future says whether pi took it.
    pub fn prompt(&self, prompt: &Prompt) -> impl Future<Output = Result<Value, PiError>> + use<> {
        self.ask("prompt", json!(prompt))
    }

    /// Returns once pi is idle.
    pub async fn abort(&self) -> Result<(), PiError> {
        // Queued messages would start it again.
        drop(self.ask("clear_queue", json!({})));
        self.ask("abort", json!({})).await.map(drop)
    }

    /// The future gives the `data` of its answer.
    pub(crate) fn ask(
        &self,
        kind: &str,
        mut command: Value,
    ) -> impl Future<Output = Result<Value, PiError>> + use<> {
        let (id, (answer, answered)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed).to_string(), oneshot::channel());
        (command["type"], command["id"]) = (json!(kind), json!(id));
        if let Some(waiting) = &mut *self.waiting.lock() {
            waiting.retain(|_, other| !other.is_closed());
            match self.commands.try_send(command) {
                Ok(()) => drop(waiting.insert(id, answer)),
                Err(mpsc::error::TrySendError::Full(_)) => drop(answer.send(Err(PiError::Stuck))),
                Err(mpsc::error::TrySendError::Closed(_)) => {}
            }
        }
        async { answered.await.unwrap_or(Err(PiError::Gone)) }
    }
}

struct Reader {
    commands: mpsc::WeakSender<Value>,
    waiting: Waiting,
}

impl Reader {
    fn read(&self, output: Output) -> Option<Output> {
        let Output::Object(record) = output else { return Some(output) };
        match record["type"].as_str() {
            None => return Some(Output::Junk(record.to_string())),
            Some("response") => {
                let refusal = || {
                    PiError::Refused(
                        record["error"].as_str().unwrap_or("it gave no reason.").into(),
                    )
                };
                let answer = self.waiting.lock().as_mut()?.remove(record["id"].as_str()?)?;
                let _ = answer.send(if record["success"] == false {
                    Err(refusal())
                } else {
                    Ok(record["data"].clone())
                });
                return None;
            }
            // An extension's question would hold pi for ever, since nobody is there to answer.
            Some("extension_ui_request")
                if record["title"] != GATE_TITLE
                    && ["select", "confirm", "input", "editor"]
                        .iter()
                        .any(|method| record["method"] == *method) =>
            {
                let answer =
                    json!({"type": "extension_ui_response", "id": record["id"], "cancelled": true});
                let _ = self.commands.upgrade().map(|commands| commands.try_send(answer));
            }
            Some(_) => {}
        }
        Some(Output::Object(record))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.waiting.lock().take();
    }
}
