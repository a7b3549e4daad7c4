//! Whether a terminal may have changed files since it was last asked. The kernel does not say.

use choir_daemon_rpc::TerminalUse;

use crate::ports::listeners;
use crate::processes::{Job, table};

#[derive(Default)]
pub struct Trace {
    pub has_printed: bool,
    pub was_typed_in: bool,
    /// What its processes had written when it was last asked, if they were a server.
    written_by_server: Option<u64>,
}

impl Trace {
    /// A server that is left running prints all day, so it counts only if it wrote or was typed at.
    pub fn take(&mut self, job: Job, is_busy: bool) -> TerminalUse {
        let written_by_server = is_busy.then(|| written_by_server(job)).flatten();
        let last = std::mem::replace(self, Self { written_by_server, ..Self::default() });
        let only_served = written_by_server.is_some()
            && written_by_server == last.written_by_server
            && !last.was_typed_in;
        match ((last.has_printed || is_busy) && !only_served, last.was_typed_in) {
            (false, _) => TerminalUse::Idle,
            (true, false) => TerminalUse::Unattended,
            (true, true) => TerminalUse::Typed,
        }
    }
}

fn written_by_server(job: Job) -> Option<u64> {
    let mut own = table::all();
    own.retain(|process| process.job() == Some(job));
    (!listeners(&own).is_empty()).then(|| own.iter().map(table::Entry::written_bytes).sum())
}
