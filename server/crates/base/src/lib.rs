//! What any crate of the server may need, and none owns: time, ids, secrets and leases.

mod build;
mod cut_body;
mod id;
mod lease;
mod private_file;
mod process_group;
mod splice;
mod tail;
mod vault;

use std::time::{SystemTime, UNIX_EPOCH};

pub use build::{Asset, Build};
pub use cut_body::FlushBeforeError;
pub use id::{new_id, random_bytes, secret_hash};
pub use lease::{Lease, Leases};
pub use private_file::write_private;
pub use process_group::ProcessGroup;
pub use splice::splice;
pub use tail::Tail;
pub use vault::Vault;

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// What a user other than root may still write on the file system of `path`.
pub fn free_bytes(path: &std::path::Path) -> std::io::Result<u64> {
    Ok(rustix::fs::statvfs(path).map(|found| found.f_bavail * found.f_frsize)?)
}

/// Passes on a task's panic, the only way that one of ours can fail to finish.
pub fn joined<T>(outcome: Result<T, tokio::task::JoinError>) -> T {
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
