//! The workspace's files. Every request here runs on a thread of its own.

mod apply;
mod archive;
mod browse;
mod change;
mod database;
pub mod download;
mod evidence;
mod fetch;
mod find;
mod inspect;
mod manage;
mod moved;
mod outputs;
mod outside;
mod portable;
mod root;
mod scan;
mod search;
mod sorted;
mod staged;
mod tags;
mod touches;
mod tracker;
mod transfer;
mod trash;
mod unheld;
mod uploads;
mod watches;
mod writers;
mod zip;

pub use outputs::Outputs;
pub use root::Root;
pub use tracker::Tracker;

use crate::Daemon;
use crate::channel::BlockingChannel;
use crate::protocol::{Fault, FileRequest};

pub fn serve(
    daemon @ Daemon { root, warden, watcher, tracker, .. }: &Daemon,
    request: FileRequest,
    channel: &mut BlockingChannel,
) -> Result<(), Fault> {
    let (outcome, path) = match request {
        FileRequest::Manage(request) => return manage::serve(daemon, request, channel),
        FileRequest::WatchAround(path) => {
            root.resolve(&path)?.parent().inspect(|folder| watcher.watch(&root.mounted(folder)));
            return channel.reply(&());
        }
        FileRequest::Scan { rescan, file_bytes } => {
            tracker.set_file_bytes(file_bytes);
            return scan::serve(root, tracker, rescan, channel);
        }
        FileRequest::WatchTouches => return touches::serve(root, tracker, channel),
        FileRequest::Copy { from, to } => {
            return channel.reply(&transfer::copy(root, warden, &from, &to)?);
        }
        FileRequest::Stat { path, follows_link } => {
            (browse::stat(root, &path, follows_link).and_then(|entry| channel.reply(&entry)), path)
        }
        FileRequest::Fetch { paths, is_held } => {
            return fetch::serve(root, tracker, &paths, is_held, channel);
        }
        FileRequest::HoldDatabase(path) => return database::hold(root, &path, channel),
        FileRequest::Writers(paths) => return channel.reply(&writers::of(root, tracker, &paths)),
        FileRequest::Resolve(path) => {
            let itself =
                change::real_parent(root, &path).and_then(|parent| Ok(parent.join(path.name())?));
            return channel.reply(&[itself.ok(), root.resolve(&path).ok()]);
        }
        FileRequest::GatherEvidence => return evidence::serve(channel),
        FileRequest::Apply { .. } => return apply::serve(root, channel),
        FileRequest::Inspect(queries) => {
            return inspect::serve(root, tracker.file_bytes(), &queries, channel);
        }
        FileRequest::Pack(part) => return archive::pack(root, part, channel),
        FileRequest::PackPath { from, to } => return archive::pack_path(root, &from, &to, channel),
        FileRequest::Unpack(part) => return archive::unpack(root, part, channel),
        FileRequest::Move { from, to } => return channel.reply(&change::rename(root, &from, &to)?),
        FileRequest::Write(path) => (change::write(root, warden, &path, channel), path),
        FileRequest::List { path, after } => {
            (browse::list(root, &path, &after).and_then(|listing| channel.reply(&listing)), path)
        }
        FileRequest::MakeFolder(path) => {
            (change::make_folder(root, &path).and_then(|()| channel.reply(&())), path)
        }
        FileRequest::Remove(path) => {
            (change::remove(root, &path).and_then(|()| channel.reply(&())), path)
        }
        FileRequest::Search(query) => {
            let matches =
                search::search(root, &query).map_err(|fault| fault.at(&query.location))?;
            return channel.reply(&matches);
        }
        FileRequest::ReadOutside(path) => {
            return outside::read(root, &path, channel).map_err(|fault| fault.at(&path));
        }
        FileRequest::ListOutside(path) => {
            return channel.reply(&outside::list(root, &path).map_err(|fault| fault.at(&path))?);
        }
        FileRequest::KeepOutput => return daemon.outputs.keep(channel),
    };
    outcome.map_err(|fault| fault.at(&path))
}
