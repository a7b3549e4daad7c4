//! A file manager's requests.

use super::{Root, change, find, moved, sorted, tags, transfer, trash, uploads, zip};
use crate::Daemon;
use crate::channel::BlockingChannel;
use crate::protocol::{Fault, ManageRequest};

pub fn serve(
    Daemon { root, warden, watcher, .. }: &Daemon,
    request: ManageRequest,
    channel: &mut BlockingChannel,
) -> Result<(), Fault> {
    match request {
        ManageRequest::Browse(browse) => {
            // First, so that no change falls between the listing and the watch.
            root.mounted_folder(&browse.path).iter().for_each(|folder| watcher.watch(folder));
            channel.reply(&sorted::browse(root, &browse).map_err(|fault| fault.at(&browse.path))?)
        }
        ManageRequest::Find { text, path, in_contents } => {
            channel.reply(&find::find(root, &text, &path, in_contents)?)
        }
        ManageRequest::FindMoved(from, known) => channel.reply(&moved::find(root, &from, known)),
        ManageRequest::Transfer(request) => {
            channel.reply(&transfer::transfer(root, warden, &request)?)
        }
        ManageRequest::Delete(paths) => channel.reply(&delete(root, &paths)?),
        ManageRequest::Trash(paths) => channel.reply(&trash::put(root, &paths)?),
        ManageRequest::ListTrash => channel.reply(&trash::list(root)),
        ManageRequest::Untrash(ids) => channel.reply(&trash::restore(root, &ids)?),
        ManageRequest::Purge(ids) => channel.reply(&trash::purge(root, ids)?),
        ManageRequest::Zip(paths) => zip::serve(root, &paths, channel),
        ManageRequest::Tags(path) => {
            channel.reply(&tags::read(root, &path).map_err(|fault| fault.at(&path))?)
        }
        ManageRequest::BeginUpload { id, length } => {
            channel.reply(&uploads::begin(root, warden, &id, length)?)
        }
        ManageRequest::UploadState(id) => channel.reply(&uploads::state(root, &id)?),
        ManageRequest::AppendUpload(id) => uploads::append(root, &id, channel),
        ManageRequest::DropUpload(id) => channel.reply(&uploads::discard(root, &id)?),
        ManageRequest::Place(placing) => channel.reply(&uploads::place(root, &placing)?),
    }
}

fn delete(root: &Root, paths: &[choir_api::WsPath]) -> Result<(), Fault> {
    let remove = |path: &_| change::remove(root, path).map_err(|fault| fault.at(path));
    transfer::for_each(paths, "deleted", remove).map(drop)
}
