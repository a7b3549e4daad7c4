//! The tools, each with the capability that it needs. Those for files and commands are the agent's own.

use choir_api::Capability;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

const ONLY_READ: [&str; 6] = ["workspaces", "read", "list", "search", "get_run", "checkpoints"];

pub fn all() -> Vec<(Option<Capability>, Tool)> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let (run, checkpoint) = (text("A run's id."), text("A checkpoint's id."));
    let agents = choir_runs::specs().into_iter().map(|spec| {
        let needs = match spec.name.as_str() {
            name if choir_runs::only_reads(name) => Capability::Read,
            "write" | "edit" => Capability::Write,
            _ => Capability::Exec,
        };
        (needs, spec.name, spec.description, spec.parameters)
    });
    let others = [
        (
            Capability::Runs,
            "start_run",
            "Give Choir's agent a task. It returns at once; ask get_run how it goes.",
            object(
                json!({"prompt": text("The task."), "follows": text("The id of a run to continue.")}),
                &["prompt"],
            ),
        ),
        (
            Capability::Runs,
            "get_run",
            "A run's status, its last reply and its receipt.",
            object(json!({"run": run}), &["run"]),
        ),
        (
            Capability::Runs,
            "cancel_run",
            "Stop a run. What it has changed stays.",
            object(json!({"run": run}), &["run"]),
        ),
        (
            Capability::History,
            "checkpoints",
            "The latest checkpoints, newest first.",
            object(json!({}), &[]),
        ),
        (
            Capability::History,
            "checkpoint",
            "Take a checkpoint of the files as they are.",
            object(json!({"label": text("With a label, it is never thinned.")}), &[]),
        ),
        (
            Capability::History,
            "undo",
            "Reverse one checkpoint's change or one run's, and keep later edits.",
            object(json!({"checkpoint": checkpoint, "run": run}), &[]),
        ),
        (
            Capability::History,
            "restore",
            "Make the files what they were at a checkpoint. This can be undone too.",
            object(json!({"checkpoint": checkpoint}), &["checkpoint"]),
        ),
    ];
    let in_workspace = agents
        .chain(others.map(|(needs, name, description, schema)| {
            (needs, name.into(), description.into(), schema)
        }))
        .map(|(needs, name, description, mut schema)| {
            schema["properties"]["workspace"] =
                text("Its id or name. Leave it out if the token has only one.");
            (Some(needs), tool(name, description, schema))
        });
    [(
        None,
        tool(
            "workspaces".into(),
            "The workspaces that this token can use.".into(),
            object(json!({}), &[]),
        ),
    )]
    .into_iter()
    .chain(in_workspace)
    .collect()
}

fn tool(name: String, description: String, schema: Value) -> Tool {
    let annotations = ToolAnnotations::new().read_only(ONLY_READ.contains(&name.as_str()));
    Tool::new(name, description, schema.as_object().cloned().unwrap_or_default())
        .with_annotations(annotations)
}
