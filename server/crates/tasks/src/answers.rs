//! GitHub's last answers, for conditional requests. A 304 does not count against its rate limit.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

/// Of JSON as text. Past this, all are forgotten.
const KEPT_BYTES: usize = 32 * choir_api::limits::MIB;

#[derive(Clone, Default)]
pub struct Answers(Arc<Mutex<(HashMap<String, Answer>, usize)>>);

#[derive(Clone)]
pub(crate) struct Answer {
    pub etag: String,
    json: Arc<str>,
    pub next_page: Option<String>,
}

impl Answer {
    pub fn body(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

impl Answers {
    pub(crate) fn get(&self, key: &str) -> Option<Answer> {
        self.0.lock().0.get(key).cloned()
    }

    pub(crate) fn keep(&self, key: String, etag: String, body: &Value, next_page: Option<String>) {
        let (answer, (all, bytes)) =
            (Answer { etag, json: body.to_string().into(), next_page }, &mut *self.0.lock());
        if *bytes > KEPT_BYTES {
            (*all, *bytes) = Default::default();
        }
        *bytes += answer.json.len();
        *bytes -= all.insert(key, answer).map_or(0, |old| old.json.len());
    }
}
