//! Every call of the daemon's. A run of chunks ends with an empty one.

#[macro_use]
mod declaring;

use std::ops::Range;

use bytes::Bytes;
use choir_types::inspect::PathQuery;
use choir_types::{self as api, TerminalId, TerminalSize, UploadState, WsPath};
use serde::{Deserialize, Serialize};

pub use self::declaring::{Call, Lane, Message, Never};
use crate::messages::{self, *};
use crate::mux::Stream;
use crate::{Channel, frame};

calls! {
    /// The protocol's version. It stays first, so that any two versions can ask it.
    Control Hello() -> u32;
    Control GetStatus() -> Status;
    Control GetUsage() -> api::Usage;
    /// Further variables for what is started from now on.
    Control SetEnvironment(Variables) -> ();
    /// Writes those that have changed since it last wrote them, and removes those that are no longer
    /// listed. Replies with the sign-ins that were renewed here.
    Control SyncHome(Vec<HomeFile>) -> Vec<HomeFile>;
    /// The content of a sign-in in the home folder.
    Control ReadSignIn(String) -> Option<String>;
    /// Adds a line to the errors of each command that is running.
    Control Notify(String) -> ();
    Control WatchLimits(), streams Breach;
    /// Soon after each change in a folder that was lately browsed or read from.
    Control WatchFolders(), streams ();
    /// Each time that writing falls quiet, if there is something to checkpoint.
    Control WatchWrites(), streams ();
    Control WatchPorts(), streams Vec<api::OpenPort>;
    /// Each change that would give the host's git something to execute, and whether it is allowed.
    Control WatchGitGuard(), takes bool, streams String;
    /// Who holds one of the gate's streams. `permitted` names jobs.
    Control GetGateCaller { stream: u32, permitted: Vec<String> } -> GateCaller;
    /// The stream then carries the raw bytes of a connection to this port.
    Ports Connect(u16) -> (), streams ();
    /// The last lines of what listened on this port, or else of whatever printed last.
    Control LastOutput(u16) -> String;

    /// It takes a run of chunks as input if the spec says so. Closing the stream ends the command.
    Commands Exec(ExecSpec), takes Bytes, streams ExecEvent;
    /// Ends every process that was started under this job name.
    Control EndJob(String) -> ();
    /// Asks these processes to end, and kills those that do not.
    Control EndProcesses(Vec<u32>) -> ();
    /// Replies with its id. `name` is what the list calls it.
    Control StartBackground { spec: ExecSpec, name: String } -> u32;
    /// Oldest first.
    Control ListBackground() -> Vec<BackgroundJob>;
    Control ReadBackground { id: u32, stop_first: bool } -> BackgroundOutput;

    /// Those that are ready and unchanged go on, and the rest are stopped or started anew.
    Control SetServices(Vec<api::Service>) -> ();
    Control RestartService(String) -> ();
    Control ListServices() -> Vec<api::ServiceStatus>;
    /// The same, once each is ready, keeps failing or is past its time.
    Commands AwaitServices() -> Vec<api::ServiceStatus>;
    Control WatchServices(), streams ();
    /// The end of what it has printed.
    Control ServiceLog(String) -> String;

    Control OpenTerminal { id: TerminalId, size: TerminalSize } -> ();
    /// Oldest first.
    Control ListTerminals() -> Vec<TerminalId>;
    Control CloseTerminal(TerminalId) -> ();
    /// The command lines of what runs in it, beside its shell.
    Control TerminalPrograms(TerminalId) -> Vec<String>;
    Terminals AttachTerminal(TerminalId) -> (), takes TerminalInput, streams TerminalOutput;
    /// Since this was last asked.
    Control TakeTerminalUse() -> TerminalUse;
    /// Each time that the terminals fall quiet after some use.
    Control WatchTerminals(), streams ();

    /// The stream then carries the raw bytes of that range, or [the file](crate::descriptors::socket_for).
    Transfers Download(WsPath) -> FileInfo, takes Range<u64>, streams ();
    Transfers Write(WsPath) -> (), takes Upload, streams Written;
    Control List { path: WsPath, after: Bytes } -> Listing;
    Control Stat { path: WsPath, follows_link: bool } -> api::FileEntry;
    /// Where it really is, and where it leads if it is a link.
    Control Resolve(WsPath) -> [Option<WsPath>; 2];
    Control MakeFolder(WsPath) -> ();
    Control Remove(WsPath) -> ();
    Control Move { from: WsPath, to: WsPath } -> ();
    Control Duplicate { from: WsPath, to: WsPath } -> ();
    /// Watches the folder that this file is in.
    Control WatchAround(WsPath) -> ();

    Control Search(messages::Search) -> Matches;
    /// Of a full path. It replies with the size, and sends the chunks once it is told to go on.
    Control ReadOutside(String) -> u64, takes (), streams Bytes;
    /// Of a full path: the names, and whether there are more.
    Control ListOutside(String) -> (Vec<String>, bool);
    /// Gives the path of a temporary file that holds the chunks.
    Control KeepOutput(), takes Bytes, streams String;
    Control WatchTouches(), takes TouchQuery, streams Vec<api::Touch>;
    /// For each query in turn.
    Control Inspect(Vec<PathQuery>), streams Inspected;
    /// Replies with the path of a new folder, and sends what is in it once it is told to go on.
    Control GatherEvidence() -> String, takes (), streams Evidence;

    /// A file of more than `file_bytes` is left out.
    Control Scan { rescan: Rescan, file_bytes: u64 }, streams ScanEvent;
    /// Each file in turn. A SQLite database is sent only if it `is_held`.
    Control Fetch { paths: Vec<WsPath>, is_held: bool }, takes Option<Vec<bool>>, streams Vec<Fetched>;
    /// If this is a SQLite database, holds a reader's locks on it until it is told to go on. It
    /// gives the state before and after.
    Control HoldDatabase(WsPath) -> Option<DatabaseState>, takes (), streams Option<DatabaseState>;
    /// Of these files, and of those in these folders.
    Control Writers(Vec<WsPath>) -> Vec<api::Writer>;
    /// Ends with whether every step found what it expected. It `is_own_past` if it only brings back
    /// what this workspace once held. In a probe nothing is checked or synced, and `RemoveFolder` takes
    /// whatever is there.
    Control Apply { is_own_past: bool }, takes Step, streams bool;
    /// Makes its files and home like those in [`SOURCE_FOLDER`], times and all. Without `with_whole_home`,
    /// the home gets only tools and caches.
    Transfers Mirror { with_whole_home: bool } -> Mirrored;
    /// Waits until its files are on disk.
    Transfers SyncDisk() -> ();
    Transfers Pack(PackSource), streams Packed;
    /// Of a tar archive.
    Control Unpack(Part), takes Bytes, streams ();

    Control Browse(messages::Browse) -> api::Folder;
    Transfers Find { text: String, path: WsPath, in_contents: bool } -> api::Hits;
    /// Where the file that was here is now, if that can be found.
    Control FindMoved { from: WsPath, stamp: Stamp } -> Option<WsPath>;
    Control GetTags(WsPath) -> api::Tags;
    Control Transfer(api::Transfer) -> ();
    Control Delete(Vec<WsPath>) -> ();
    /// Replies with their ids in the trash.
    Control Trash(Vec<WsPath>) -> Vec<String>;
    /// The newest.
    Control ListTrash() -> Vec<api::Trashed>;
    Control Untrash(Vec<String>) -> ();
    /// With no ids, all of it.
    Control Purge(Option<Vec<String>>) -> ();
    Transfers Zip(Vec<WsPath>), streams Packed;
    Control BeginUpload { id: String, length: u64 } -> UploadState;
    Control GetUpload(String) -> UploadState;
    Transfers AppendUpload(String) -> UploadState, takes Bytes, streams UploadState;
    Control DropUpload(String) -> UploadState;
    /// Replies with the paths that were taken, and so left alone.
    Control Place(api::Placing) -> Vec<WsPath>;
}
