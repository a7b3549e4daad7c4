//! git, run in the sandbox. `repository` is its folder, and by default the top of the workspace.

use crate::*;

endpoints! {
    /// The branch, and what is not committed.
    get git_status(id) "/workspaces/{id}/git" ? { "repository": Option<String> } => OK, json GitStatus;
    /// The same for a status bar. It neither starts the sandbox nor keeps it awake.
    get git_glance(id) "/workspaces/{id}/git/glance" => OK, json GitGlance;
    /// Their folders, down to four levels.
    get list_repositories(id) "/workspaces/{id}/git/repositories" => OK, json Page<WsPath>;
    /// With the files that git does not track yet. With `commit`, what that commit changed.
    get git_diff(id) "/workspaces/{id}/git/diff"
        ? { "repository": Option<String>, "scope": inline(Option<GitScope>), "commit": Option<String>,
        "brief": Option<bool>, "file": Option<Vec<String>> } => OK, json Diff;
    /// The file `path` as it is before that diff or, for what is staged or committed, `after` it.
    /// It is a 204 if git has none. The repository is the nearest one around it.
    get git_file(id) "/workspaces/{id}/git/file"
        ? { "path": Option<String>, "scope": inline(Option<GitScope>), "commit": Option<String>,
        "after": Option<bool> } => OK | NO_CONTENT, bytes "application/octet-stream";
    /// Of the file `path` as it is now, in the nearest repository. Empty if git does not track it.
    get git_blame(id) "/workspaces/{id}/git/blame" ? { "path": Option<String> } => OK, json Page<CommittedLines>;
    post git_stage(id) "/workspaces/{id}/git/stage" ? { "repository": Option<String> },
        json GitSelection => NO_CONTENT;
    post git_unstage(id) "/workspaces/{id}/git/unstage" ? { "repository": Option<String> },
        json GitSelection => NO_CONTENT;
    /// Drop changes that are not staged, and delete files that are not tracked. It needs `encoded_paths`.
    post git_discard(id) "/workspaces/{id}/git/discard" ? { "repository": Option<String> },
        json GitSelection => NO_CONTENT;
    /// Hooks run, and a failure is a 409 with what they printed.
    post git_commit(id) "/workspaces/{id}/git/commit" ? { "repository": Option<String> },
        json NewCommit => CREATED, json Committed;
    /// Have the default model write a message for what is staged, or else for every change.
    post draft_commit_message(id) "/workspaces/{id}/git/message" ? { "repository": Option<String> }
        => OK, json CommitMessage;
    /// Of the current branch, newest first. With a `path`, those that changed it. `not_in` is a branch.
    get list_commits(id) "/workspaces/{id}/git/commits"
        ? { "repository": Option<String>, "cursor": Option<String>, "path": Option<String>, "not_in": Option<String> }
        => OK, json Page<GitCommit>;
    /// Take back the newest commit, unless it was pushed, and leave its changes staged.
    post git_uncommit(id) "/workspaces/{id}/git/uncommit" ? { "repository": Option<String> },
        json Committed => OK, json CommitMessage;
    /// Make a commit that reverses this one.
    post git_revert(id) "/workspaces/{id}/git/revert" ? { "repository": Option<String> },
        json Committed => NO_CONTENT;
    /// Put every change aside, with the files that are not tracked.
    post git_stash(id) "/workspaces/{id}/git/stash" ? { "repository": Option<String> } => NO_CONTENT;
    /// The newest 50.
    get list_stashes(id) "/workspaces/{id}/git/stashes" ? { "repository": Option<String> } => OK, json Page<GitCommit>;
    /// Bring back a stash. It is kept too if it meets a conflict.
    post git_unstash(id) "/workspaces/{id}/git/unstash" ? { "repository": Option<String> },
        json Committed => NO_CONTENT;
    post git_drop_stash(id) "/workspaces/{id}/git/drop-stash" ? { "repository": Option<String> },
        json Committed => NO_CONTENT;
    /// The most recently committed first.
    get list_branches(id) "/workspaces/{id}/git/branches" ? { "repository": Option<String> }
        => OK, json Page<GitBranch>;
    post git_switch(id) "/workspaces/{id}/git/switch" ? { "repository": Option<String> },
        json BranchChoice => NO_CONTENT;
    /// Merge that branch into the current one. Conflicts are no error: the status lists them.
    post git_merge(id) "/workspaces/{id}/git/merge" ? { "repository": Option<String> },
        json BranchName => NO_CONTENT;
    /// Put the current branch's commits on top of that one, unless any of them was pushed.
    post git_rebase(id) "/workspaces/{id}/git/rebase" ? { "repository": Option<String> },
        json BranchName => NO_CONTENT;
    /// Here only. One with commits that nothing else has is a 409 `unmerged_branch`, unless `force` is true.
    post git_delete_branch(id) "/workspaces/{id}/git/delete-branch"
        ? { "repository": Option<String>, "force": Option<bool> },
        json BranchName => NO_CONTENT;
    /// With no `url` if there is none.
    get get_git_origin(id) "/workspaces/{id}/git/origin" ? { "repository": Option<String> } => OK, json GitOrigin;
    /// For the repository at the top, the gate then adds the token, and the sandbox may be stopped once.
    put set_git_origin(id) "/workspaces/{id}/git/origin" ? { "repository": Option<String> },
        json GitOrigin => NO_CONTENT;
    post git_fetch(id) "/workspaces/{id}/git/fetch" ? { "repository": Option<String> } => NO_CONTENT;
    /// It merges, unless git's settings say otherwise. Conflicts are no error: the status lists them.
    post git_pull(id) "/workspaces/{id}/git/pull" ? { "repository": Option<String> } => NO_CONTENT;
    /// Where a push would go.
    get git_push_target(id) "/workspaces/{id}/git/push" ? { "repository": Option<String> } => OK, json Pushed;
    /// The current branch, to its upstream or else to `origin`. It is never forced, and cannot be undone.
    post git_push(id) "/workspaces/{id}/git/push" ? { "repository": Option<String> } => OK, json Pushed;
    /// The first 20. `kept_text` has the side of `HEAD` where they clash, and `undone_text` the other.
    get list_git_conflicts(id) "/workspaces/{id}/git/conflicts" ? { "repository": Option<String> }
        => OK, json Page<Conflict>;
    post settle_git_conflicts(id) "/workspaces/{id}/git/conflicts" ? { "repository": Option<String> },
        json GitResolutions => NO_CONTENT;
    /// Go on with the merge, rebase, cherry-pick or revert that is under way.
    post git_continue(id) "/workspaces/{id}/git/continue" ? { "repository": Option<String> } => NO_CONTENT;
    post git_abort(id) "/workspaces/{id}/git/abort" ? { "repository": Option<String> } => NO_CONTENT;

    get get_github() "/settings/github" => OK, json GitHubConnection;
    /// The token is tried first.
    put connect_github() "/settings/github", json GitHubToken => OK, json GitHubConnection;
    delete disconnect_github() "/settings/github" => NO_CONTENT;
    /// Up to 500, the most recently pushed first.
    get list_github_repositories() "/github/repositories" => OK, json Page<GitHubRepository>;
    /// Its pull request as GitHub has it now, if it has one.
    get get_thread_pull(id) "/threads/{id}/pull-request" => OK, json ThreadPull;
    get list_pull_files(id) "/threads/{id}/pull-request/files" => OK, json Page<PullFile>;
    /// Commit the files that it changed, push, and open a pull request unless it has an open one.
    post publish_thread(id) "/threads/{id}/pull-request", json Publication => OK, json PullRequest;
    /// Start a follow-up with the failed checks and those comments.
    post hand_over_feedback(id) "/threads/{id}/pull-request/feedback", json PullFeedback => CREATED, json Run;
}
