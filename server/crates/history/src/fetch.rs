//! Files' bytes, from the daemon.

use choir_api::{SkipReason, WsPath, limits};
use choir_daemon::protocol::{Fetched, FileRequest, Request, Stamp};
use choir_sandbox::{Sandbox, SandboxError};

use crate::{Result, wait};

/// Keeps a request inside one frame.
const REQUEST_PATH_BYTES: usize = 256 * 1024;

pub enum Content {
    Bytes(Vec<u8>, Option<Stamp>),
    Gone,
    Skipped(SkipReason),
}

/// Gives each file's content with its place in `paths`.
pub fn fetch(
    sandbox: &Sandbox,
    paths: &[WsPath],
    mut take: impl FnMut(usize, Content) -> Result<()>,
) -> Result<()> {
    let mut place = 0;
    while place < paths.len() {
        let mut path_bytes = 0;
        let fits = |path: &&WsPath| {
            path_bytes += 3 * path.as_bytes().len() + 2;
            path_bytes < REQUEST_PATH_BYTES
        };
        let asked: Vec<WsPath> = paths[place..].iter().take_while(fits).cloned().collect();
        let (end, mut bytes) = (place + asked.len(), Vec::new());
        let mut replies = wait(sandbox.open(Request::Files(FileRequest::Fetch(asked))))?.replies;
        while place < end {
            for piece in wait(replies.next::<Vec<Fetched>>())? {
                let content = match piece {
                    _ if place == end || bytes.len() as u64 > limits::HISTORY_FILE_BYTES => {
                        return Err(SandboxError::Protocol("more than was asked for").into());
                    }
                    Fetched::Chunk(chunk) => {
                        bytes.extend_from_slice(&chunk);
                        continue;
                    }
                    Fetched::Done { stamp } => Content::Bytes(std::mem::take(&mut bytes), stamp),
                    Fetched::Gone => Content::Gone,
                    Fetched::Skipped(reason) => Content::Skipped(reason),
                };
                take(place, content)?;
                place += 1;
            }
        }
    }
    Ok(())
}
