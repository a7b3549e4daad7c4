//! Telling the daemon the steps from one tree to another. Only what differs is written.

use bytes::Bytes;
use choir_api::WsPath;
use choir_daemon::channel::CHUNK_BYTES;
use choir_daemon::protocol::{BlobId, FileRequest, Request, Step};
use choir_sandbox::{Exchange, Sandbox};
use git2::Oid;

use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{HistoryError, Result, wait};

struct Steps<'a> {
    objects: &'a Objects,
    exchange: Exchange,
}

pub fn apply(objects: &Objects, sandbox: &Sandbox, current: Oid, goal: Oid) -> Result<bool> {
    let exchange = wait(sandbox.open(Request::Files(FileRequest::Apply)))?;
    let mut steps = Steps { objects, exchange };
    steps.folder(&WsPath::root(), [Some(current), Some(goal)])?;
    steps.send(Step::Finish)?;
    wait(steps.exchange.replies.next())
}

impl Steps<'_> {
    fn folder(&mut self, folder: &WsPath, trees: [Option<Oid>; 2]) -> Result<()> {
        for (name, [current, goal]) in tree::align(self.objects, trees)? {
            let is_skipped = |entry| matches!(entry, Some(Entry::Skipped(_)));
            if current != goal && !is_skipped(current) && !is_skipped(goal) {
                self.entry(folder.join(&name)?, current, goal)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, path: WsPath, current: Option<Entry>, goal: Option<Entry>) -> Result<()> {
        let (old_blob, old_tree) = (current.and_then(Entry::blob), current.and_then(Entry::tree));
        let expect = old_blob.map(blob_id).transpose()?;
        if old_tree.is_some() && goal.and_then(Entry::tree).is_none() {
            self.folder(&path, [old_tree, None])?;
            self.send(Step::RemoveFolder(path.clone()))?;
        }
        if let (Some(expect), None) = (expect, goal.and_then(Entry::blob)) {
            self.send(Step::Remove { path: path.clone(), expect })?;
        }
        match goal {
            Some(Entry::File { blob, mode }) => {
                if matches!(current, Some(Entry::File { .. })) && old_blob == Some(blob) {
                    return self.send(Step::SetMode { path, mode });
                }
                for chunk in self.objects.read(blob)?.chunks(CHUNK_BYTES) {
                    self.send(Step::Chunk(Bytes::copy_from_slice(chunk)))?;
                }
                self.send(Step::PutFile { path, mode, expect })
            }
            Some(Entry::Link { blob }) => {
                self.send(Step::PutLink { path, target: self.objects.read(blob)?.into(), expect })
            }
            Some(Entry::Folder { tree, mode }) => {
                if old_tree.is_none() {
                    self.send(Step::MakeFolder(path.clone()))?;
                }
                self.folder(&path, [old_tree, Some(tree)])?;
                if old_tree.is_some() && current.and_then(Entry::mode) == Some(mode) {
                    return Ok(());
                }
                self.send(Step::SetMode { path, mode })
            }
            Some(Entry::Skipped(_)) | None => Ok(()),
        }
    }

    fn send(&mut self, step: Step) -> Result<()> {
        wait(self.exchange.send(&step))
    }
}

fn blob_id(id: Oid) -> Result<BlobId> {
    id.as_bytes().try_into().or(Err(HistoryError::Damaged))
}
