//! Workspaces, their sandboxes, and what runs in them.

use crate::*;

endpoints! {
    put rename_workspace(id) "/workspaces/{id}/name", json WorkspaceName => OK, json Workspace;
    get list_workspaces() "/workspaces" => OK, json Page<Workspace>;
    /// Empty, cloned from a repository, or from a snapshot. It answers once the files are there.
    post create_workspace() "/workspaces", json NewWorkspace => CREATED, json Workspace;
    /// The work that would be lost with this copy, or with this workspace's copies.
    get unmerged_work(id) "/workspaces/{id}/unmerged" => OK, json Page<UnmergedCopy>;
    /// Apply to the original all that changed in this throwaway copy, and destroy the copy. A conflict is a 409, and writes nothing.
    /// So is `merged_tree_fails`, if a verifier passes in the copy and fails on the merged files, unless `force` is true.
    post merge_copy(id) "/workspaces/{id}/merge", json RewindRequest => OK, json Rewound;
    /// Bring the original's later changes into this copy, and start a follow-up that fits the work to them.
    /// It takes `resolutions` and `stop` as a merge does.
    post update_copy(id) "/workspaces/{id}/update", json RewindRequest => CREATED, json Run;
    /// Cancel its runs, and delete its files, home, history and copies for good. A linked folder stays.
    /// Copies that hold unmerged work are a 409, unless `discard_copies` is true.
    delete destroy_workspace(id) "/workspaces/{id}"
        ? { "discard_copies": Option<bool> } => NO_CONTENT;
    get get_workspace(id) "/workspaces/{id}" => OK, json Workspace;
    /// Run a command in the sandbox, and wait for it.
    post exec(id) "/workspaces/{id}/exec", json ExecRequest => OK, json ExecReply;
    /// The same over a WebSocket. Send the request as text, and then its input as binary frames, with an
    /// empty one at the end. Each binary frame that comes back starts with 1 for output or 2 for errors.
    /// The last is text: the reply with no output in it, or an error. Closing the socket ends the command.
    get exec_socket(id) "/workspaces/{id}/exec/socket" => SWITCHING_PROTOCOLS;

    get get_isolation() "/isolation" => OK, json Isolation;
    /// Whether each workspace's sandbox runs.
    get list_sandboxes() "/sandboxes" => OK, json Page<SandboxState>;
    /// Its limits and what it uses. Asking does not start it.
    get get_sandbox(id) "/workspaces/{id}/sandbox" => OK, json SandboxStatus;
    post start_sandbox(id) "/workspaces/{id}/sandbox/start" => NO_CONTENT;
    /// Cancel its runs and end its processes. It starts again when it is used.
    post stop_sandbox(id) "/workspaces/{id}/sandbox/stop" => NO_CONTENT;
    get get_rules(id) "/workspaces/{id}/rules" => OK, json Rules;
    /// Change the profile or the allowlist. What is left out stays as it is.
    put set_rules(id) "/workspaces/{id}/rules", json RulesUpdate => OK, json Rules;
    /// What the policy would say if the agent asked to run this command now. Nothing is run.
    post assess(id) "/workspaces/{id}/assess", json ExecRequest => OK, json Decision;
    /// Newest first.
    get list_snapshots() "/snapshots" => OK, json Page<Snapshot>;
    /// Save the workspace with its caches, its rules and its home, less the home's logins.
    post save_snapshot(id) "/workspaces/{id}/snapshots", json NewSnapshot => CREATED, json Snapshot;
    delete delete_snapshot(snapshot) "/snapshots/{snapshot}" => NO_CONTENT;

    /// The isolation that its sandbox gets, on the machine that holds it.
    get get_workspace_isolation(id) "/workspaces/{id}/isolation" => OK, json Isolation;
    /// Cancel its runs, stop its sandbox, and start the next one on this tier. Its copies do the same.
    put set_tier(id) "/workspaces/{id}/tier", json TierChoice => OK, json Workspace;
    /// On the sprites tier. Newest first.
    get list_disk_checkpoints(id) "/workspaces/{id}/disk-checkpoints"
        => OK, json Page<DiskCheckpoint>;
    post checkpoint_disk(id) "/workspaces/{id}/disk-checkpoints",
        json NewCheckpoint => CREATED, json DiskCheckpoint;
    /// Cancel its runs, and put the whole disk back. The answer is a checkpoint of what was replaced.
    post restore_disk(id, disk) "/workspaces/{id}/disk-checkpoints/{disk}/restore"
        => OK, json DiskCheckpoint;

    get list_terminals(id) "/workspaces/{id}/terminals" => OK, json Page<Terminal>;
    /// Start a shell in /workspace. It lives until it exits or is closed.
    post open_terminal(id) "/workspaces/{id}/terminals",
        json TerminalSize => CREATED, json Terminal;
    delete close_terminal(id, terminal) "/workspaces/{id}/terminals/{terminal}" => NO_CONTENT;
    /// The command lines of what closing it would end, beside its shell.
    get terminal_programs(id, terminal) "/workspaces/{id}/terminals/{terminal}/programs"
        => OK, json Page<String>;
    /// A WebSocket. Binary frames are raw bytes both ways, after a redraw of the screen. Text frames
    /// are JSON control messages. An observer only watches.
    get terminal_socket(id, terminal) "/workspaces/{id}/terminals/{terminal}/socket"
        => SWITCHING_PROTOCOLS;

    /// What has been listening for a moment or more. Asking does not start the sandbox.
    get list_ports(id) "/workspaces/{id}/ports" => OK, json Page<OpenPort>;
    /// Opening the link sets the preview's cookie, and redirects to the app.
    post open_preview(id) "/workspaces/{id}/previews", json NewPreview => CREATED, json PreviewLink;
    /// The page that each port last gave to a frame, newest first.
    get list_preview_visits(id) "/workspaces/{id}/previews" => OK, json Page<PreviewVisit>;

    /// Each with the state of its roles, and its releases.
    get list_frontends(id) "/workspaces/{id}/frontends" => OK, json Page<Frontend>;
    /// A link, as for a preview. The role starts when it is asked for a page.
    post open_frontend(id, frontend) "/workspaces/{id}/frontends/{frontend}/links",
        json FrontendVisit => CREATED, json FrontendLink;
    /// Build the working files as a candidate, verify it, and make it live. `release_changed` events tell how it goes.
    post promote(id, frontend) "/workspaces/{id}/frontends/{frontend}/promote",
        json Promotion => ACCEPTED, json Release;
    /// Go back to the release before. It answers with that, or with null if there is none.
    post roll_back(id, frontend) "/workspaces/{id}/frontends/{frontend}/roll-back",
        json RollBack => OK, json Option<Release>;
    /// Put its live role in the launcher.
    put pin(id, frontend) "/workspaces/{id}/frontends/{frontend}/pin" => NO_CONTENT;
    delete unpin(id, frontend) "/workspaces/{id}/frontends/{frontend}/pin" => NO_CONTENT;
    get list_pins() "/pins" => OK, json Page<Pin>;
    /// Null until the desktop has been customised.
    get get_desktop() "/desktop" => OK, json Option<CustomDesktop>;
    /// Make the workspace that holds the desktop's frontend, unless there is one.
    post customise_desktop() "/desktop" => OK, json CustomDesktop;
    /// The live desktop can use the files and terminals of these workspaces.
    put grant_workspaces() "/desktop/grants", json DesktopGrants => OK, json CustomDesktop;
}
