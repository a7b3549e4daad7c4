//! A file that dav-server has open. New content takes the old one's place only when it is whole.

use std::io::SeekFrom;
use std::time::SystemTime;

use bytes::{Buf, Bytes};
use choir_api::{WsPath, limits};
use choir_daemon_rpc::Precondition;
use choir_workspaces::{Download, Upload};
use dav_server::fs::{DavFile, DavMetaData, FsError, FsFuture, FsResult, OpenOptions};
use futures::future::ready;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::Mutex;

use crate::fs::{WorkspaceFs, failure};
use crate::memory::EXTRA_BYTES;

enum Flow {
    /// Nothing is fetched before the first read.
    Idle,
    Reading(Bytes, BoxStream<'static, choir_workspaces::Result<Bytes>>),
    Writing(Upload, Precondition),
    WritingToMemory(Vec<u8>),
}

struct OpenFile {
    fs: WorkspaceFs,
    path: WsPath,
    /// Never locked. It makes this `Sync`, as the library wants.
    flow: Mutex<Flow>,
    position: u64,
    promised_size: Option<u64>,
}

impl std::fmt::Debug for OpenFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

pub async fn open(
    fs: WorkspaceFs,
    path: WsPath,
    options: OpenOptions,
) -> FsResult<Box<dyn DavFile>> {
    let flow = if options.write { begin_writing(&fs, &path, &options).await? } else { Flow::Idle };
    Ok(Box::new(OpenFile { fs, path, flow: flow.into(), position: 0, promised_size: options.size }))
}

async fn begin_writing(fs: &WorkspaceFs, path: &WsPath, options: &OpenOptions) -> FsResult<Flow> {
    if options.size > Some(limits::UPLOAD_BYTES) {
        return Err(FsError::TooLarge);
    } else if !options.truncate && !fs.is_locking {
        // Writing a part of a file is not offered.
        return Err(FsError::NotImplemented);
    }
    fs.require_parent(path).await?;
    if fs.is_in_memory(path).await {
        fs.memory.change(path, |extra| {
            _ = extra.content.get_or_insert((Bytes::new(), SystemTime::now()))
        });
        return Ok(Flow::WritingToMemory(Vec::new()));
    }
    let upload = Upload::open(&fs.sandbox, path).await.map_err(failure)?;
    let precondition = match (fs.is_locking, options.create_new, fs.is_conditional) {
        // Locking a name that is free makes an empty file.
        (true, ..) => {
            return upload.commit(Precondition::Absent).await.map(|_| Flow::Idle).map_err(failure);
        }
        (_, true, _) => Precondition::Absent,
        (.., true) => Precondition::EtagIn(vec![
            Download::open(&fs.sandbox, path).await.map_err(failure)?.info.stamp.etag(),
        ]),
        _ => Precondition::None,
    };
    Ok(Flow::Writing(upload, precondition))
}

impl OpenFile {
    async fn read(&mut self, most: usize) -> FsResult<Bytes> {
        if let Flow::Idle = self.flow.get_mut() {
            *self.flow.get_mut() = match self.fs.memory.extra(&self.path).content {
                Some((content, _)) => Flow::Reading(
                    content.slice(content.len().min(self.position as usize)..),
                    futures::stream::empty().boxed(),
                ),
                None => {
                    let download =
                        Download::open(&self.fs.sandbox, &self.path).await.map_err(failure)?;
                    let rest = self.position.min(download.info.size)..download.info.size;
                    Flow::Reading(Bytes::new(), download.stream(rest).await.map_err(failure)?)
                }
            };
        }
        let Flow::Reading(at_hand, rest) = self.flow.get_mut() else {
            return Err(FsError::Forbidden);
        };
        if at_hand.is_empty() {
            // The library would fill a file that has shrunk with zeros.
            *at_hand = rest.try_next().await.map_err(failure)?.ok_or(FsError::GeneralFailure)?;
        }
        let chunk = at_hand.split_to(at_hand.len().min(most));
        self.position += chunk.len() as u64;
        Ok(chunk)
    }

    async fn write(&mut self, bytes: Bytes) -> FsResult<()> {
        self.position += bytes.len() as u64;
        match self.flow.get_mut() {
            Flow::Writing(upload, _) if self.position <= limits::UPLOAD_BYTES => {
                upload.push(bytes).await.map_err(failure)?
            }
            Flow::WritingToMemory(content) if self.position < EXTRA_BYTES as u64 / 2 => {
                content.extend(bytes)
            }
            _ => return Err(FsError::TooLarge),
        }
        Ok(())
    }

    async fn commit(&mut self) -> FsResult<()> {
        match std::mem::replace(self.flow.get_mut(), Flow::Idle) {
            // The library reports this itself, but only after asking for the file to be kept.
            _ if self.promised_size.is_some_and(|size| size != self.position) => {}
            Flow::Writing(upload, precondition) => self
                .fs
                .workspace
                .files
                .save_from_drive(upload, precondition)
                .await
                .map_err(failure)?,
            Flow::WritingToMemory(content) => self.fs.memory.change(&self.path, |extra| {
                extra.content = Some((content.into(), SystemTime::now()))
            }),
            Flow::Idle | Flow::Reading(..) => {}
        }
        Ok(())
    }
}

impl DavFile for OpenFile {
    fn metadata(&mut self) -> FsFuture<'_, Box<dyn DavMetaData>> {
        async move { Ok(Box::new(self.fs.stat(&self.path, true).await?) as _) }.boxed()
    }

    fn write_buf(&mut self, mut buffer: Box<dyn Buf + Send>) -> FsFuture<'_, ()> {
        self.write_bytes(buffer.copy_to_bytes(buffer.remaining()))
    }

    fn write_bytes(&mut self, bytes: Bytes) -> FsFuture<'_, ()> {
        self.write(bytes).boxed()
    }

    fn read_bytes(&mut self, most: usize) -> FsFuture<'_, Bytes> {
        self.read(most).boxed()
    }

    fn seek(&mut self, to: SeekFrom) -> FsFuture<'_, u64> {
        let SeekFrom::Start(position) = to else {
            return ready(Err(FsError::NotImplemented)).boxed();
        };
        if position != self.position {
            (self.position, self.flow) = (position, Flow::Idle.into());
        }
        ready(Ok(position)).boxed()
    }

    fn flush(&mut self) -> FsFuture<'_, ()> {
        self.commit().boxed()
    }
}
