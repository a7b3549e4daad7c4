//! Temporary files for output that is too long to give the model at once.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use choir_daemon_rpc::{BlockingChannel, Fault, calls};
use parking_lot::Mutex;
use tempfile::TempPath;

/// `/tmp` is memory, so the oldest go.
const KEPT_BYTES: usize = 32 * choir_types::limits::MIB;

#[derive(Clone, Default)]
pub struct Outputs(Arc<Mutex<VecDeque<(TempPath, usize)>>>);

impl Outputs {
    pub(crate) fn keep(
        &self,
        channel: &mut BlockingChannel<calls::KeepOutput>,
    ) -> Result<(), Fault> {
        let mut file = tempfile::Builder::new().prefix("output-").suffix(".txt").tempfile()?;
        let mut bytes = 0;
        while let Some(chunk) = Some(channel.recv()?).filter(|chunk| !chunk.is_empty()) {
            file.write_all(&chunk)?;
            bytes += chunk.len();
        }
        let path = file.path().to_string_lossy().into_owned();
        let mut all = self.0.lock();
        all.push_back((file.into_temp_path(), bytes));
        while all.iter().map(|(_, bytes)| bytes).sum::<usize>() > KEPT_BYTES {
            all.pop_front();
        }
        drop(all);
        channel.send(&path)
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
