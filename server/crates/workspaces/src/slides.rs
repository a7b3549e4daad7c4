//! The pictures that verifiers left. They are kept outside the sandbox, and outside history.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use choir_api::{SlideId, limits};
use choir_base::{joined, new_id};
use choir_daemon_rpc::SandboxError;

use crate::context::Context;
use crate::{Result, WorkspaceError};

/// `None` for what is no picture that a browser shows without running anything.
pub fn picture_type(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        _ => None,
    }
}

pub struct Slides {
    pub(crate) context: Arc<Context>,
}

impl Slides {
    fn folder(&self) -> PathBuf {
        self.context.services.folder.join(self.context.info.id.as_str()).join("slides")
    }

    pub async fn keep(&self, picture: Vec<u8>) -> Result<SlideId> {
        let folder = self.folder();
        let keep = move || {
            let id: SlideId = new_id();
            fs::create_dir_all(&folder)?;
            make_room(&folder, picture.len() as u64)?;
            let mut file = fs::File::create_new(folder.join(id.as_str()))?;
            file.write_all(&picture)?;
            file.sync_all().and(fs::File::open(&folder)?.sync_all()).map(|()| id)
        };
        Ok(joined(tokio::task::spawn_blocking(keep).await)
            .map_err(|error| SandboxError::Fault(error.into()))?)
    }

    pub async fn read(&self, id: &SlideId) -> Result<Vec<u8>> {
        let missing = WorkspaceError::NotFound("slide");
        if !id.0.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(missing);
        }
        tokio::fs::read(self.folder().join(id.as_str())).await.or(Err(missing))
    }
}

/// The oldest go first.
fn make_room(folder: &Path, mut bytes: u64) -> io::Result<()> {
    let found = |entry: fs::DirEntry| {
        let facts = entry.metadata().ok()?;
        Some((std::cmp::Reverse(facts.modified().ok()?), facts.len(), entry.path()))
    };
    let mut all: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(found).collect();
    all.sort();
    for (_, size, path) in all {
        bytes += size;
        if bytes > limits::SLIDE_BYTES_A_WORKSPACE {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
