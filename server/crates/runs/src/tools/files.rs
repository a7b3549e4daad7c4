//! Naming a file and getting its bytes, for the tools that read and change files.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use choir_api::inspect::HOME;
use choir_api::{PathError, WsPath, limits};
use choir_daemon_rpc::{FaultKind, Location, SandboxError, calls};
use choir_workspaces::{Download, WorkspaceError};
use futures::TryStreamExt;

use super::{Toolbox, mistake};
use crate::{Result, RunError};

pub const FILE_BYTES: usize = 8 * limits::MIB;

pub fn path_of(text: &str) -> Result<WsPath> {
    Ok(WsPath::parse_mounted(text).map_err(WorkspaceError::from)?)
}

pub fn location_of(text: &str) -> Result<Location> {
    let in_home = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let text = in_home.map_or(text.into(), |rest| format!("{HOME}{rest}"));
    match WsPath::parse_mounted(&text) {
        Err(PathError::Escapes) if text.len() <= limits::PATH_BYTES && !text.contains('\0') => {
            Ok(Location::Outside(if text.starts_with('/') { text } else { mounted(&text) }))
        }
        path => Ok(Location::Workspace(path.map_err(WorkspaceError::from)?)),
    }
}

pub fn writable_path(text: &str) -> Result<WsPath> {
    match location_of(text)? {
        Location::Workspace(path) => Ok(path),
        Location::Outside(_) => {
            mistake(format!("{} Use execute to write elsewhere.", PathError::Escapes))
        }
    }
}

pub fn mounted(path: &impl std::fmt::Display) -> String {
    format!("{}/{path}", WsPath::MOUNT)
}

pub fn is_fault(error: &RunError, kind: FaultKind) -> bool {
    matches!(error, RunError::Workspace(WorkspaceError::Sandbox(SandboxError::Fault(fault))) if fault.kind == kind)
}

fn require_small(path: &impl std::fmt::Display, size: u64) -> Result<()> {
    if size > FILE_BYTES as u64 {
        return mistake(format!("{path} is {size} bytes, too large for this tool. Use execute."));
    }
    Ok(())
}

impl Toolbox {
    /// For Choir's own use: it leaves no event, and the agent has not read it.
    pub async fn read_text(&self, path: &WsPath) -> Option<String> {
        Some(choir_text::decode(&self.content(path).await.ok()?.0)?.0)
    }

    /// With its ETag.
    pub(super) async fn content(&self, path: &WsPath) -> Result<(Vec<u8>, String)> {
        if let Some(draft) = self.draft_of(path) {
            return Ok((draft.text.lock().clone().into(), String::new()));
        }
        let download = Download::open(&self.sandbox, path).await?;
        let (size, etag) = (download.info.size, download.info.stamp.etag());
        require_small(path, size)?;
        Ok((download.stream(0..size).await?.try_collect::<Vec<_>>().await?.concat(), etag))
    }

    pub(super) async fn content_outside(&self, path: &str) -> Result<Vec<u8>> {
        self.require_reach()?;
        let (size, mut exchange) = self.sandbox.open(calls::ReadOutside(path.into())).await?;
        require_small(&path, size)?;
        exchange.send(&()).await?;
        let mut content = Vec::new();
        loop {
            let chunk: Bytes = exchange.replies.next().await?;
            if chunk.is_empty() {
                return Ok(content);
            }
            content.extend_from_slice(&chunk);
            require_small(&path, content.len() as u64)?;
        }
    }

    pub(super) fn require_reach(&self) -> Result<()> {
        if self.workspace_only.load(Ordering::Relaxed) {
            return mistake("The path leaves the workspace, and this token can read only there.");
        }
        Ok(())
    }
}
