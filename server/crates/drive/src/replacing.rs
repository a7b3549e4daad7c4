//! dav-server deletes a destination before it copies or moves onto it. Here it is only set aside,
//! and comes back if the rest fails.

use std::sync::atomic::{AtomicBool, Ordering};

use choir_api::{PathError, WsPath};
use choir_daemon_rpc::calls;
use dav_server::fs::{FsError, FsResult};

use crate::fs::WorkspaceFs;

pub struct Replacing {
    pub from: WsPath,
    to: WsPath,
    aside: WsPath,
    is_aside: AtomicBool,
}

impl Replacing {
    pub fn new(from: &WsPath, to: &WsPath) -> Result<Self, PathError> {
        let aside = to
            .parent()
            .unwrap_or_default()
            .join(format!("replaced-{}", choir_base::new_id::<String>()).as_bytes())?;
        Ok(Self { from: from.clone(), to: to.clone(), aside, is_aside: false.into() })
    }

    /// The library asks for each thing in a folder, and last for the folder.
    pub async fn set_aside(&self, fs: &WorkspaceFs, path: &WsPath) -> FsResult<()> {
        if *path != self.to {
            return Ok(());
        }
        fs.change(calls::Move { from: self.to.clone(), to: self.aside.clone() }).await?;
        self.is_aside.store(true, Ordering::Relaxed);
        // Through a link, the source can be the destination, or in it.
        fs.stat(&self.from, true).await.map(drop).or(Err(FsError::Forbidden))
    }

    /// Whatever fails here, the old content is left under one name or the other.
    pub async fn finish(&self, fs: &WorkspaceFs, has_succeeded: bool) {
        if self.is_aside.load(Ordering::Relaxed) {
            let _ = fs
                .change(calls::Remove(if has_succeeded { &self.aside } else { &self.to }.clone()))
                .await;
            if !has_succeeded {
                let _ =
                    fs.change(calls::Move { from: self.aside.clone(), to: self.to.clone() }).await;
            }
        }
    }
}
