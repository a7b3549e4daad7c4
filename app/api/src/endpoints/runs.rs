//! Runs, threads, approvals, tasks and work items.

use crate::*;

endpoints! {
    /// Newest first, with those in its throwaway copies.
    get list_runs(id) "/workspaces/{id}/runs"
        ? { "cursor": Option<String>, "work_item": Option<String> } => OK, json Page<Run>;
    /// Give the agent a prompt, or run a shell line so that it can be undone.
    post start_run(id) "/workspaces/{id}/runs", json NewRun => CREATED, json Run;
    get get_run(id) "/runs/{id}" => OK, json Run;
    /// This run's part of the event log, oldest first.
    get run_events(id) "/runs/{id}/events"
        ? { "cursor": Option<String> } => OK, json Page<Envelope>;
    /// All that the run changed, or one turn of it, as one diff.
    get run_diff(id) "/runs/{id}/diff"
        ? { "turn": Option<u32>, "brief": Option<bool>, "file": Option<Vec<String>> } => OK, json Diff;
    get run_receipt(id) "/runs/{id}/receipt" => OK, json Receipt;
    /// Say something to the agent while it works. It also answers a question of the agent's.
    post steer_run(id) "/runs/{id}/steer", json Steering => NO_CONTENT;
    /// Stop the run and its processes. Answers once it has ended.
    post cancel_run(id) "/runs/{id}/cancel" => OK, json Run;
    /// Reverse the run's changes and keep later edits. A conflict is a 409, and writes nothing.
    post undo_run(id) "/runs/{id}/undo", json RewindRequest => OK, json Rewound;

    /// The most recently active first, with those in its throwaway copies.
    get list_threads(id) "/workspaces/{id}/threads"
        ? { "cursor": Option<String> } => OK, json Page<ThreadSummary>;
    /// Up to 200 threads of all workspaces, by what they need and then by their last activity.
    get get_inbox() "/inbox" => OK, json Page<InboxThread>;
    /// Its runs that have ended no longer wait for a review.
    post mark_thread_seen(id) "/threads/{id}/seen" => NO_CONTENT;
    get get_thread(id) "/threads/{id}" => OK, json Thread;
    put rename_thread(id) "/threads/{id}/title", json ThreadTitle => OK, json Thread;
    /// All that its runs changed, as one diff, without what others wrote in between.
    /// `run` keeps that run's part, and `after` what came after that checkpoint.
    get thread_diff(id) "/threads/{id}/diff"
        ? { "run": Option<String>, "after": Option<String>, "brief": Option<bool>, "file": Option<Vec<String>> }
        => OK, json Diff;
    /// Reverse its runs' changes and keep others' edits. With `since`, a run's id, only from that run on, or from its `steer` on.
    post undo_thread(id) "/threads/{id}/undo"
        ? { "since": Option<String>, "steer": Option<u32> }, json RewindRequest => OK, json Rewound;
    /// What a prompt for the built-in agent can start with, after a slash: its commands, and the workspace's skills.
    get list_commands(id) "/workspaces/{id}/commands" => OK, json Page<SlashCommand>;

    /// Those that wait for an answer, oldest first.
    get list_approvals() "/approvals" => OK, json Page<Approval>;
    get get_approval(approval) "/approvals/{approval}" => OK, json Approval;
    /// A passkey challenge that is good for this approval alone.
    post start_proof(approval) "/approvals/{approval}/options" => OK, json Challenge;
    post answer_approval(approval) "/approvals/{approval}/answer",
        json ApprovalAnswer => OK, json Approval;

    /// Empty on a server with no bot.
    get list_projects() "/projects" => OK, json Page<Project>;
    put set_up_project(id) "/workspaces/{id}/project",
        json ProjectSettings => OK, json ProjectSettings;
    /// Newest first.
    get list_tasks() "/tasks" ? { "cursor": Option<String> } => OK, json Page<Task>;
    /// Have an agent work in a throwaway checkout, and open a pull request.
    post add_task() "/tasks", json NewTask => CREATED, json Task;
    get get_task(task) "/tasks/{task}" => OK, json Task;
    /// Destroy its copy, and stop watching its pull request.
    post cancel_task(task) "/tasks/{task}/cancel" => OK, json Task;
    /// Publish the copy that a failed task kept, or else start it over.
    post retry_task(task) "/tasks/{task}/retry" => OK, json Task;

    /// The verifiers that choir.toml declares, any mistake in it, and last good.
    get get_verification(id) "/workspaces/{id}/verification" => OK, json Verification;
    get get_slide(id, slide) "/workspaces/{id}/slides/{slide}" => OK, bytes "image/*";
    /// Newest first.
    get list_work_items(id) "/workspaces/{id}/work-items"
        ? { "cursor": Option<String> } => OK, json Page<WorkItem>;
    /// To run it, give its id to the workspace's `runs`.
    post create_work_item(id) "/workspaces/{id}/work-items",
        json WorkBrief => CREATED, json WorkItem;
    get get_work_item(id, item) "/workspaces/{id}/work-items/{item}" => OK, json WorkItem;
    put edit_work_item(id, item) "/workspaces/{id}/work-items/{item}",
        json WorkBrief => OK, json WorkItem;
    /// Its runs stay.
    delete delete_work_item(id, item) "/workspaces/{id}/work-items/{item}" => NO_CONTENT;
}
