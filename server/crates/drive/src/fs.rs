//! The file system that dav-server sees, for the length of one request.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::StatusCode;
use bytes::Bytes;
use choir_api::{FileEntry, FileKind, WsPath};
use choir_daemon_rpc::{FaultKind, Listing, Sandbox, SandboxError, calls};
use choir_workspaces::{Workspace, WorkspaceError};
use dav_server::davpath::DavPath;
use dav_server::fs::{
    DavDirEntry, DavFile, DavFileSystem, DavMetaData, DavProp, FsError, FsFuture, FsResult,
    FsStream, OpenOptions, ReadDirMeta,
};
use futures::future::{BoxFuture, ready};
use futures::{FutureExt, StreamExt};

use crate::file;
use crate::memory::{Memory, is_side_file};
use crate::replacing::Replacing;

#[derive(Clone)]
pub struct WorkspaceFs {
    pub workspace: Arc<Workspace>,
    pub sandbox: Arc<Sandbox>,
    pub memory: Arc<Memory>,
    pub is_finder: bool,
    pub is_locking: bool,
    pub is_conditional: bool,
    /// For a copy or a move.
    pub replacing: Option<Arc<Replacing>>,
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub name: Vec<u8>,
    pub size: u64,
    pub modified: SystemTime,
    pub is_folder: bool,
}

impl From<FileEntry> for Facts {
    fn from(entry: FileEntry) -> Self {
        // An HTTP date has four digits to its year.
        let modified = SystemTime::UNIX_EPOCH
            + Duration::from_millis(entry.modified_at.clamp(0, 253_402_300_799_000) as u64);
        Self {
            name: entry.encoded_path.name().into(),
            size: entry.size,
            modified,
            is_folder: entry.kind == FileKind::Dir,
        }
    }
}

impl DavMetaData for Facts {
    fn len(&self) -> u64 {
        self.size
    }

    fn modified(&self) -> FsResult<SystemTime> {
        Ok(self.modified)
    }

    fn is_dir(&self) -> bool {
        self.is_folder
    }
}

impl DavDirEntry for Facts {
    fn name(&self) -> Vec<u8> {
        self.name.clone()
    }

    fn metadata(&self) -> FsFuture<'_, Box<dyn DavMetaData>> {
        ready(Ok(Box::new(self.clone()) as _)).boxed()
    }
}

pub fn failure(error: impl Into<WorkspaceError>) -> FsError {
    let WorkspaceError::Sandbox(SandboxError::Fault(fault)) = error.into() else {
        return FsError::GeneralFailure;
    };
    match fault.kind {
        FaultKind::NotFound => FsError::NotFound,
        FaultKind::Exists | FaultKind::Stale => FsError::Exists,
        FaultKind::NoSpace => FsError::InsufficientStorage,
        FaultKind::Io => FsError::GeneralFailure,
        _ => FsError::Forbidden,
    }
}

fn is_same(one: &DavProp, other: &DavProp) -> bool {
    (&one.name, &one.namespace) == (&other.name, &other.namespace)
}

impl WorkspaceFs {
    pub async fn stat(&self, path: &WsPath, follows_link: bool) -> FsResult<Facts> {
        if let Some((content, modified)) = self.memory.extra(path).content {
            return Ok(Facts {
                name: path.name().into(),
                size: content.len() as u64,
                modified,
                is_folder: false,
            });
        }
        let entry: FileEntry = self
            .sandbox
            .call(calls::Stat { path: path.clone(), follows_link })
            .await
            .map_err(failure)?;
        Ok(entry.into())
    }

    /// WebDAV makes no missing folders.
    pub async fn require_parent(&self, path: &WsPath) -> FsResult<()> {
        self.stat(&path.parent().ok_or(FsError::Exists)?, true)
            .await?
            .is_folder
            .then_some(())
            .ok_or(FsError::NotFound)
    }

    pub async fn is_in_memory(&self, path: &WsPath) -> bool {
        self.memory.extra(path).content.is_some()
            || (is_side_file(path) && self.stat(path, false).await.is_err())
    }

    pub async fn change(
        &self,
        call: impl calls::Call<Reply = (), Output = calls::Never>,
    ) -> FsResult<()> {
        self.sandbox.call(call).await.map_err(failure)
    }

    /// To browse, a link to a file is that file, and other links and pipes are left out. A client
    /// could follow a link to a folder round and round.
    async fn list(&self, folder: WsPath, is_browsing: bool) -> FsResult<Vec<Facts>> {
        let (mut all, mut after) = (Vec::new(), Bytes::new());
        loop {
            let Listing { entries, more } = self
                .sandbox
                .call(calls::List { path: folder.clone(), after })
                .await
                .map_err(failure)?;
            after = entries
                .last()
                .map(|last| Bytes::copy_from_slice(last.encoded_path.name()))
                .unwrap_or_default();
            for entry in entries {
                match entry.kind {
                    FileKind::Symlink if is_browsing => all.extend(
                        self.stat(&entry.encoded_path, true)
                            .await
                            .ok()
                            .filter(|target| !target.is_folder)
                            .map(|target| Facts {
                                name: entry.encoded_path.name().into(),
                                ..target
                            }),
                    ),
                    FileKind::Other if is_browsing => {}
                    _ => all.push(entry.into()),
                }
            }
            if !more || after.is_empty() {
                return Ok(all);
            }
        }
    }

    async fn transfer(&self, from: &DavPath, to: &DavPath, keeps_source: bool) -> FsResult<()> {
        let (from, to) = (self.locate(from).await?, self.locate(to).await?);
        let extra = self.memory.extra(&from);
        match (extra.content.is_some(), keeps_source) {
            // It would seem to be saved, and be lost at the next restart.
            (true, _) if !is_side_file(&to) => return Err(FsError::Forbidden),
            (true, _) => {}
            (false, true) => {
                self.change(calls::Duplicate { from: from.clone(), to: to.clone() }).await?
            }
            (false, false) => {
                self.change(calls::Move { from: from.clone(), to: to.clone() }).await?
            }
        }
        if !keeps_source {
            self.memory.carry(&from, Some(&to));
        } else if extra.content.is_some() || !extra.properties.is_empty() {
            self.memory.change(&to, |copy| *copy = extra);
        }
        Ok(())
    }
}

impl DavFileSystem for WorkspaceFs {
    fn open<'a>(
        &'a self,
        path: &'a DavPath,
        options: OpenOptions,
    ) -> FsFuture<'a, Box<dyn DavFile>> {
        async move { file::open(self.clone(), self.locate(path).await?, options).await }.boxed()
    }

    fn read_dir<'a>(
        &'a self,
        path: &'a DavPath,
        meta: ReadDirMeta,
    ) -> FsFuture<'a, FsStream<Box<dyn DavDirEntry>>> {
        async move {
            let all = self.list(self.locate(path).await?, meta == ReadDirMeta::Data).await?;
            Ok(futures::stream::iter(all.into_iter().map(|facts| Ok(Box::new(facts) as _))).boxed())
        }
        .boxed()
    }

    fn metadata<'a>(&'a self, path: &'a DavPath) -> FsFuture<'a, Box<dyn DavMetaData>> {
        async move {
            // A copy takes a link as it is. It could follow one round and round.
            let path = self.locate(path).await?;
            let follows_link =
                self.replacing.as_ref().is_none_or(|replacing| !path.is_within(&replacing.from));
            Ok(Box::new(self.stat(&path, follows_link).await?) as _)
        }
        .boxed()
    }

    /// A link is a plain file here, so that deleting it deletes only the link.
    fn symlink_metadata<'a>(&'a self, path: &'a DavPath) -> FsFuture<'a, Box<dyn DavMetaData>> {
        async move { Ok(Box::new(self.stat(&self.locate(path).await?, false).await?) as _) }.boxed()
    }

    fn create_dir<'a>(&'a self, path: &'a DavPath) -> FsFuture<'a, ()> {
        async move {
            let path = self.locate(path).await?;
            self.require_parent(&path).await?;
            self.stat(&path, false).await.err().ok_or(FsError::Exists)?;
            self.change(calls::MakeFolder(path)).await
        }
        .boxed()
    }

    fn remove_dir<'a>(&'a self, path: &'a DavPath) -> FsFuture<'a, ()> {
        self.remove_file(path)
    }

    fn remove_file<'a>(&'a self, path: &'a DavPath) -> FsFuture<'a, ()> {
        async move {
            let path = self.locate(path).await?;
            if let Some(replacing) = &self.replacing
                && !self.is_in_memory(&path).await
            {
                replacing.set_aside(self, &path).await?;
            } else if self.memory.extra(&path).content.is_none() {
                self.change(calls::Remove(path.clone())).await?;
            }
            self.memory.carry(&path, None);
            Ok(())
        }
        .boxed()
    }

    fn rename<'a>(&'a self, from: &'a DavPath, to: &'a DavPath) -> FsFuture<'a, ()> {
        self.transfer(from, to, false).boxed()
    }

    fn copy<'a>(&'a self, from: &'a DavPath, to: &'a DavPath) -> FsFuture<'a, ()> {
        self.transfer(from, to, true).boxed()
    }

    fn have_props<'a>(&'a self, _: &'a DavPath) -> BoxFuture<'a, bool> {
        ready(true).boxed()
    }

    fn patch_props<'a>(
        &'a self,
        path: &'a DavPath,
        patch: Vec<(bool, DavProp)>,
    ) -> FsFuture<'a, Vec<(StatusCode, DavProp)>> {
        async move {
            self.memory.change(&self.locate(path).await?, |extra| {
                for (is_set, property) in &patch {
                    extra.properties.retain(|other| !is_same(other, property));
                    extra.properties.extend(is_set.then(|| property.clone()));
                }
            });
            Ok(patch
                .into_iter()
                .map(|(_, property)| (StatusCode::OK, DavProp { xml: None, ..property }))
                .collect())
        }
        .boxed()
    }

    fn get_props<'a>(&'a self, path: &'a DavPath, with_values: bool) -> FsFuture<'a, Vec<DavProp>> {
        async move {
            let all = self.memory.extra(&self.locate(path).await?).properties.into_iter();
            Ok(all
                .map(|property| DavProp { xml: property.xml.filter(|_| with_values), ..property })
                .collect())
        }
        .boxed()
    }

    fn get_prop<'a>(&'a self, path: &'a DavPath, wanted: DavProp) -> FsFuture<'a, Vec<u8>> {
        async move {
            self.get_props(path, true)
                .await?
                .into_iter()
                .find(|property| is_same(property, &wanted))
                .and_then(|property| property.xml)
                .ok_or(FsError::NotFound)
        }
        .boxed()
    }
}
