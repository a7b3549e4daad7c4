//! Sandboxes: what each workspace uses and may do, with Start, Stop and Destroy.

mod placement;
mod rules;
mod snapshots;
mod usage;

use choir_api::{Event, Workspace, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::{Desktop, WindowHandle};
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, IconButton, Loaded, Question, Tabs, unmerged};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Usage,
    Rules,
    Snapshots,
    Isolation,
}

#[component]
pub fn Sandboxes(window: WindowHandle) -> impl IntoView {
    let (desktop, tab) = (window.desktop, RwSignal::new(Tab::Usage));
    let states = Fetched::new(|| api::call(endpoints::list_sandboxes()));
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::SandboxChanged { .. } | Event::WorkspaceChanged { .. }) {
            states.refresh();
        }
    });
    let is_running = move |workspace: &Workspace| {
        let id = workspace.id.clone();
        Memo::new(move |_| {
            states.read(|page| {
                page.items.iter().any(|state| state.running && state.workspace_id == id)
            }) == Some(true)
        })
    };
    let selected = Memo::new(move |_| {
        let find = |id: String| {
            desktop.workspaces.with(|all| all.iter().find(|one| one.id.0 == id).cloned())
        };
        window.subject.get().and_then(find).or_else(|| find(window.space.id.get_value().0))
    });
    let row = move |workspace: Workspace| {
        let (running, id) = (is_running(&workspace), StoredValue::new(workspace.id));
        let state = move || {
            let state = if running.get() { "Running" } else { "Stopped" };
            match desktop.workspace(&id.get_value()).and_then(|one| one.host) {
                Some(host) if host.up => format!("{state} on {}", host.name),
                Some(host) => format!("{} is down", host.name),
                None => state.into(),
            }
        };
        let is_selected = move || {
            selected
                .with(|one| one.as_ref().is_some_and(|one| one.id == id.get_value()))
                .to_string()
        };
        view! {
            <button class="entry" aria-current=is_selected on:click=move |_| window.set_subject(Some(id.get_value().0))>
                <span class="mark neutral" class:success=running><Icon icon=icons::LuBox /></span>
                <strong>{workspace.name}</strong>
                <small>{state}</small>
            </button>
        }
    };
    view! {
        <Loaded from=states>
            <div class="split">
                <nav class="sidebar" aria-label="Workspaces">
                    <For each=move || desktop.workspaces.get() key=|workspace| workspace.id.clone() children=row />
                </nav>
                <For each=move || selected.get() key=|workspace| workspace.id.clone() let:workspace>
                    <SandboxView desktop running=is_running(&workspace) workspace tab />
                </For>
            </div>
        </Loaded>
    }
}

#[component]
fn SandboxView(
    desktop: Desktop,
    workspace: Workspace,
    running: Memo<bool>,
    tab: RwSignal<Tab>,
) -> impl IntoView {
    let (name, own_id, dialogs) =
        (workspace.name.clone(), StoredValue::new(workspace.id.clone()), desktop.dialogs);
    let workspace = StoredValue::new(workspace);
    let start = move |_| {
        let route = endpoints::start_sandbox(own_id.get_value());
        desktop
            .tasks
            .spawn(async move { dialogs.report(api::call(&route).await).unwrap_or_default() });
    };
    let stop = move |_| {
        let text =
            "Its runs are cancelled, and its terminals and programs end. Its files are kept.";
        let (question, route) = (
            Question::danger(format!("Stop {}?", workspace.read_value().name), text, "Stop"),
            endpoints::stop_sandbox(own_id.get_value()),
        );
        desktop.tasks.spawn(async move {
            if dialogs.ask(question).await.is_some() {
                dialogs.report(api::call(route).await);
            }
        });
    };
    let destroy = move |_| {
        let Workspace { id, name, linked_folder, .. } = workspace.get_value();
        let text = match linked_folder {
            Some(_) => {
                "Its threads, history and home folder are deleted for good. The linked folder stays on the server."
            }
            None => {
                "Its files, home folder, threads and history are deleted for good. This cannot be undone."
            }
        };
        let question = Question::danger(format!("Destroy {name}?"), text, "Destroy");
        desktop.tasks.spawn(async move { _ = unmerged::destroy(dialogs, id, question).await });
    };
    view! {
            <div class="detail">
                <header class="detail-head">
                    <h3>{name}</h3>
                    {move || match running.get() {
                        true => view! { <button class="button" on:click=stop><Icon icon=icons::LuPower /> "Stop"</button> }.into_any(),
                        false => view! { <button class="button" on:click=start><Icon icon=icons::LuPlay /> "Start"</button> }.into_any(),
                    }}
                    <IconButton icon=icons::LuTrash2 label="Destroy" on:click=destroy />
                </header>
                <Tabs tabs=[(Tab::Usage, "Usage"), (Tab::Rules, "Rules"), (Tab::Snapshots, "Snapshots"), (Tab::Isolation, "Isolation")] chosen=tab />
                <div class="scroll padded sections">
                    {move || match tab.get() {
                        Tab::Usage => view! { <usage::UsageView id=own_id.get_value() running /> }.into_any(),
                        Tab::Rules => view! { <rules::RulesView desktop workspace=workspace.get_value() /> }.into_any(),
                        Tab::Isolation => view! { <placement::Placement desktop id=workspace.get_value().id /> }.into_any(),
    Tab::Snapshots => view! { <snapshots::Snapshots desktop workspace=workspace.get_value() /> }.into_any(),
                    }}
                </div>
            </div>
        }
}
