//! The events, in memory. Every subscriber reads this one list, so none can miss what comes as it joins.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::scrubbing::Secrets;

const KEPT_BYTES: usize = 256 * 1024 * 1024;
const DELTA: &str = "/assistantMessageEvent/delta";

pub struct Log {
    pub secrets: Mutex<Secrets>,
    entries: watch::Sender<Entries>,
    /// A piece of a reply, holding only the end that may be the start of a secret.
    held: Mutex<Option<Value>>,
}

#[derive(Default)]
pub struct Entries {
    kept: VecDeque<Arc<str>>,
    bytes: usize,
    pub last_cursor: u64,
    pub is_closed: bool,
}

impl Entries {
    /// The next that is still kept, with its cursor.
    pub fn after(&self, cursor: u64) -> Option<(u64, Arc<str>)> {
        let dropped = self.last_cursor - self.kept.len() as u64;
        let entry = self.kept.get(usize::try_from(cursor.saturating_sub(dropped)).ok()?)?;
        Some((cursor.max(dropped) + 1, entry.clone()))
    }
}

impl Log {
    pub fn new(secret: Option<String>) -> Self {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        Self { secrets: secrets.into(), entries: watch::Sender::default(), held: Mutex::default() }
    }

    pub fn subscribe(&self) -> watch::Receiver<Entries> {
        self.entries.subscribe()
    }

    pub fn daemon_event(&self, kind: &str, mut fields: Value) {
        self.secrets.lock().scrub(&mut fields);
        (fields["source"], fields["type"]) = (json!("daemon"), json!(kind));
        self.append(fields);
    }

    pub fn error(&self, error: &str, detail: impl ToString) {
        self.daemon_event("daemon_error", json!({"error": error, "detail": detail.to_string()}));
    }

    pub fn agent_event(&self, mut record: Value) {
        let (secrets, mut held) = (self.secrets.lock(), self.held.lock());
        let append = |mut record: Value| {
            secrets.scrub(&mut record);
            self.append(json!({"source": "agent", "type": record["type"], "payload": record}));
        };
        let text_of =
            |record: &Value| record.pointer(DELTA).and_then(Value::as_str).map(String::from);
        let Some(piece) = text_of(&record) else {
            // Another kind of record can fall between two pieces.
            let ends_text = record["type"] == "message_update" || record["type"] == "message_end";
            return held.take_if(|_| ends_text).into_iter().chain([record]).for_each(append);
        };
        let (shown, rest) =
            secrets.split(&(held.take().as_ref().and_then(text_of).unwrap_or_default() + &piece));
        if !rest.is_empty() {
            held.insert(record.clone())["assistantMessageEvent"]["delta"] = json!(rest);
        }
        record["assistantMessageEvent"]["delta"] = json!(shown);
        append(record);
    }

    /// Streams end once they have sent all.
    pub fn close(&self) {
        self.daemon_event("sandbox_terminated", json!({}));
        self.entries.send_modify(|entries| entries.is_closed = true);
    }

    fn append(&self, mut event: Value) {
        event["timestamp"] = json!(
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_millis() as u64)
        );
        self.entries.send_modify(|entries| {
            entries.last_cursor += 1;
            let entry: Arc<str> =
                json!({"cursor": entries.last_cursor, "event": event}).to_string().into();
            entries.bytes += entry.len();
            entries.kept.push_back(entry);
            while entries.bytes > KEPT_BYTES {
                entries.bytes -= entries.kept.pop_front().map_or(0, |oldest| oldest.len());
            }
        });
    }
}
