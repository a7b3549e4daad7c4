//! Checkpoints, and the workspace as it was.

use crate::*;

endpoints! {
    /// Newest first. `q` is text in the label or in a changed path, and `path` keeps those that changed a file or a folder.
    /// An event's cursor, as `cursor`, gives those before that event. `author` can be given several times.
    /// `all` adds those that are folded behind a later one. With a `run` whose copy was merged, it lists that copy's.
    get list_checkpoints(id) "/workspaces/{id}/checkpoints"
        ? { "cursor": Option<String>, "limit": Option<usize>, "author": inline(Option<AuthorKind>),
        "named": Option<bool>, "all": Option<bool>, "run": Option<String>, "q": Option<String>,
        "path": Option<String> } => OK, json Page<Checkpoint>;
    get get_checkpoint(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}"
        => OK, json Checkpoint;
    /// A named checkpoint is never thinned. With no label, it can be again.
    put name_checkpoint(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}",
        json NewCheckpoint => OK, json Checkpoint;
    /// Make a new workspace of this checkpoint.
    post fork_checkpoint(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/fork",
        json Fork => CREATED, json Workspace;
    /// Record the workspace now. With no label and no change, this returns the newest checkpoint.
    post create_checkpoint(id) "/workspaces/{id}/checkpoints",
        json NewCheckpoint => CREATED, json Checkpoint;
    /// What this checkpoint changed, or how it differs from the checkpoint `from`.
    /// With `brief`, a long diff has the lines of its first files only, and a moved file is one entry.
    /// `file`, which can be given several times, asks for those alone. Every diff takes these two.
    get checkpoint_diff(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/diff"
        ? { "from": Option<String>, "path": Option<String>, "brief": Option<bool>, "file": Option<Vec<String>> }
        => OK, json Diff;
    /// The checkpoint that wrote each line of the file `path`. It follows moves.
    get blame(id) "/workspaces/{id}/blame" ? { "path": Option<String> } => OK, json Blame;
    /// Make the workspace what it was at this checkpoint.
    post restore_checkpoint(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/restore",
        json RewindRequest => OK, json Rewound;
    /// Reverse this checkpoint's change and keep later edits. A conflict is a 409, and writes nothing.
    post undo_checkpoint(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/undo",
        json RewindRequest => OK, json Rewound;
    /// Reverse one hunk of a diff, in the file as it is now. It is a 409 if those lines have changed since.
    post undo_hunk(id) "/workspaces/{id}/hunks/undo", json HunkUndo => NO_CONTENT;

    /// The names beneath `path`, down to `levels`. With `from`, only those that differ from that checkpoint's.
    get outline(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/outline"
        ? { "path": Option<String>, "levels": Option<u16>, "from": Option<String>,
        "before": Option<bool> } => OK, json Outline;
    /// With `before=true`, as it was before this checkpoint's change.
    get file_as_it_was(id, checkpoint, path) "/workspaces/{id}/checkpoints/{checkpoint}/files/{*path}"
        ? { "before": Option<bool> } => OK, bytes "application/octet-stream";
    /// Two lines of each `path`, from the `line` in the same place among the parameters.
    get previews(id, checkpoint) "/workspaces/{id}/checkpoints/{checkpoint}/previews"
        ? { "path": Option<Vec<String>>, "line": Option<Vec<usize>> } => OK, json Page<String>;
    /// What the last 20 checkpoints changed, newest first.
    get recent_changes(id) "/workspaces/{id}/history/recent" => OK, json Page<RecentChange>;
    get history_usage(id) "/workspaces/{id}/history" => OK, json HistoryUsage;
    /// Do now what is otherwise done as history grows: pack it, and thin it if it is over its budget.
    post thin_history(id) "/workspaces/{id}/history/thin" => OK, json HistoryUsage;
}
