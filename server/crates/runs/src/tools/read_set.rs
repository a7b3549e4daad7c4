//! What an agent has seen of the workspace. A thread's, or an MCP client's, outlasts its runs.

use std::collections::BTreeMap;

use choir_api::WsPath;
use parking_lot::Mutex;

pub struct ReadSet {
    /// The ETag of each file as it last read or wrote it.
    pub(super) seen: Mutex<BTreeMap<WsPath, String>>,
    /// It knows of every restore and undo up to this time.
    pub(super) told_until: tokio::sync::Mutex<i64>,
}

impl Default for ReadSet {
    fn default() -> Self {
        Self { seen: Mutex::default(), told_until: choir_base::now_ms().into() }
    }
}

impl ReadSet {
    pub fn files(&self) -> Vec<(WsPath, String)> {
        self.seen.lock().clone().into_iter().collect()
    }

    pub fn restore(&self, files: Vec<(WsPath, String)>) {
        *self.seen.lock() = files.into_iter().collect();
    }
}
