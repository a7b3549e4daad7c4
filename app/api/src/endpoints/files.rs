//! A workspace's files.

use crate::*;

endpoints! {
    /// A folder's entries, in the order of their names' bytes.
    get list_folder(id) "/workspaces/{id}/list"
        ? { "path": Option<String>, "cursor": Option<String> } => OK, json Page<FileEntry>;
    /// A file's bytes. Takes `Range`, `If-Range` and `If-None-Match`. With `watch=true`, changes to
    /// it raise `files` on the event stream for a while.
    get read_file(id, path) "/workspaces/{id}/files/{*path}"
        => OK | PARTIAL_CONTENT | NOT_MODIFIED, bytes "application/octet-stream";
    /// Replace or make a file, with its folders. Takes `If-Match` and `If-None-Match: *`.
    put write_file(id, path) "/workspaces/{id}/files/{*path}",
        bytes "application/octet-stream" => CREATED | NO_CONTENT;
    /// Keep a file in `.choir/attachments`, for a run's `attachments`.
    post attach_file(id) "/workspaces/{id}/attachments"
        ? { "name": String }, bytes "application/octet-stream" => CREATED, json Attached;
    /// Delete a file, a link, or a folder with all that is in it.
    delete delete_file(id, path) "/workspaces/{id}/files/{*path}" => NO_CONTENT;
    post make_folder(id) "/workspaces/{id}/folders", json NewFolder => NO_CONTENT;
    /// Rename or move. It never replaces what is already there.
    post move_file(id) "/workspaces/{id}/move", json Move => NO_CONTENT;

    /// A part of a sorted folder. For a while afterwards, changes to it raise `files` on the event stream.
    get browse(id) "/workspaces/{id}/browse"
        ? { "path": Option<String>, "sort": inline(Option<SortBy>), "descending": Option<bool>,
        "offset": Option<usize>, "limit": Option<usize> } => OK, json Folder;
    /// Find plain text, in any case, in the names or the contents beneath `path`.
    get search(id) "/workspaces/{id}/search"
        ? { "q": String, "path": Option<String>, "contents": Option<bool> } => OK, json Hits;
    /// Where the file that was at `path`, with that ETag, has been moved to. `null` if that is not known.
    get find_moved(id) "/workspaces/{id}/moved"
        ? { "path": String, "etag": String } => OK, json Option<WsPath>;
    /// An audio file's tags.
    get tags(id) "/workspaces/{id}/tags" ? { "path": String } => OK, json Tags;
    /// Each `path`, or else the whole workspace.
    get zip(id) "/workspaces/{id}/zip"
        ? { "path": Option<Vec<String>> } => OK, bytes "application/zip";
    /// Move or copy into a folder.
    post transfer(id) "/workspaces/{id}/transfer", json Transfer => NO_CONTENT;
    /// Delete without the trash.
    post delete_many(id) "/workspaces/{id}/delete", json Paths => NO_CONTENT;
    /// Newest first.
    get list_trash(id) "/workspaces/{id}/trash" => OK, json Page<Trashed>;
    post trash(id) "/workspaces/{id}/trash", json Paths => OK, json TrashedIds;
    delete empty_trash(id) "/workspaces/{id}/trash" => NO_CONTENT;
    /// Put back where it was, under another name if that one is taken.
    post untrash(id) "/workspaces/{id}/trash/restore", json TrashedIds => NO_CONTENT;
    post purge(id) "/workspaces/{id}/trash/delete", json TrashedIds => NO_CONTENT;

    /// Takes `Upload-Length`. An upload that is not placed is dropped after a day.
    post begin_upload(id) "/workspaces/{id}/uploads" => CREATED, json UploadState;
    /// HEAD works too.
    get get_upload(id, upload) "/workspaces/{id}/uploads/{upload}" => OK, json UploadState;
    /// Takes `Upload-Offset`. If it is cut, what had arrived is kept.
    patch append_upload(id, upload) "/workspaces/{id}/uploads/{upload}",
        bytes "application/offset+octet-stream" => NO_CONTENT;
    delete drop_upload(id, upload) "/workspaces/{id}/uploads/{upload}" => NO_CONTENT;
    /// Put finished uploads in the workspace. Without `replace`, it returns the paths that were taken.
    post place_uploads(id) "/workspaces/{id}/place", json Placing => OK, json Paths;

    get list_drive_passwords(id) "/workspaces/{id}/drive-passwords" => OK, json Page<DrivePassword>;
    /// It is shown only here, and opens only `/dav/{id}/`.
    post create_drive_password(id) "/workspaces/{id}/drive-passwords",
        json Named => CREATED, json IssuedToken;
    delete revoke_drive_password(id, password) "/workspaces/{id}/drive-passwords/{password}"
        => NO_CONTENT;
}
