//! The top bar's word on git. It asks only after a checkpoint, so it costs nothing while no file changes.

use choir_api::{Event, GitStatus, SandboxChange, endpoints, plural};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, storage};
use choir_desktop::{Desktop, WorkspaceState, apps};
use choir_ui::Icon;
use leptos::prelude::*;

#[component]
pub fn BranchButton(space: WorkspaceState) -> impl IntoView {
    let id = space.id();
    let glance = Fetched::new(move || api::call(endpoints::git_glance(space.id())));
    expect_context::<Desktop>().live.listen(move |envelope| {
        let (place, matters) = match &envelope.event {
            // A run's turns are left alone until it ends.
            Event::CheckpointCreated { workspace_id, checkpoint } => {
                (workspace_id, checkpoint.run_id.is_none())
            }
            Event::RunChanged { run, .. } => (&run.workspace_id, run.status.is_over()),
            Event::CopyMerged { workspace_id, .. } => (workspace_id, true),
            Event::SandboxChanged { workspace_id, change } => {
                (workspace_id, *change == SandboxChange::Started)
            }
            _ => return,
        };
        (matters && *place == id).then(|| glance.refresh());
    });
    // While the sandbox is stopped, the last that was known stands.
    let (shown, key) =
        (RwSignal::new(None::<GitStatus>), move || format!("choir.branch.{}", space.id()));
    effect(move || {
        let now = glance.read(|glance| glance.status.clone()).flatten();
        now.as_ref().inspect(|now| _ = storage::remember(&key(), now));
        shown.set(now.or_else(|| storage::recall(&key())).filter(|status| status.is_repository));
    });
    move || {
        let status = shown.get()?;
        let facts = [
            (status.changed_files(), "●", plural(status.changed_files() as usize, "changed file")),
            (status.ahead, "↑", format!("{} to push", status.ahead)),
            (status.behind, "↓", format!("{} to pull", status.behind)),
        ];
        let facts = facts.into_iter().filter(|(count, ..)| *count > 0);
        let (marks, words): (Vec<_>, Vec<_>) =
            facts.map(|(count, sign, words)| (format!("{sign}{count}"), words)).unzip();
        let operation = status.operation.map(|operation| operation.name());
        let all: Vec<_> = [status.place()]
            .into_iter()
            .chain(operation.iter().map(|name| format!("{name} under way")))
            .chain(words)
            .collect();
        let label = format!("Changes: {}", all.join(", "));
        Some(view! {
            <button class="bar-button branch" aria-label=label.clone() title=label on:click=move |_| space.open(&apps::CHANGES, Some(String::new()))>
                <Icon icon=apps::CHANGES.icon /> <span class="name">{status.place()}</span>
                {operation.map(|name| view! { " " <span class="badge warning">{name}</span> })}
                <small data-marks=marks.join(" ")></small>
            </button>
        })
    }
}
