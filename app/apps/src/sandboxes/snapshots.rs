//! Saving snapshots, and starting workspaces from them.

use choir_api::{Event, NewSnapshot, Snapshot, Workspace, endpoints, plural};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, IconButton, Loaded, Question, format};

#[component]
pub fn Snapshots(desktop: Desktop, workspace: Workspace) -> impl IntoView {
    let (all, dialogs) = (Fetched::new(|| api::call(endpoints::list_snapshots())), desktop.dialogs);
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::SnapshotSaved { .. } | Event::SnapshotDeleted { .. }) {
            all.refresh();
        }
    });
    let save = move |_| {
        let (question, route) = (
            Question::name("Save a snapshot", &workspace.name, "Save"),
            endpoints::save_snapshot(&workspace.id),
        );
        desktop.tasks.spawn(async move {
            if let Some(name) = dialogs.ask(question).await {
                dialogs.report(
                    dialogs
                        .while_busy(
                            "Saving the snapshot…",
                            api::submit(&route, &NewSnapshot { name: Some(name) }),
                        )
                        .await,
                );
            }
        });
    };
    view! {
        <section aria-label="Snapshots">
            <header>
                <p class="muted">"A snapshot holds the files, installed packages and home folder, without its logins and keys."</p>
                <button class="button" on:click=save><Icon icon=icons::LuCamera /> "Save a snapshot"</button>
            </header>
            <Loaded from=all>
                <ul class="records">{move || all.read(|page| page.items.iter().map(|snapshot| row(desktop, snapshot.clone())).collect_view())}</ul>
            </Loaded>
        </section>
    }
}

fn row(desktop: Desktop, snapshot: Snapshot) -> AnyView {
    let Snapshot { id, name, bytes, left_out, created_at, .. } = snapshot.clone();
    let question = Question::danger(
        format!("Delete the snapshot {name}?"),
        "Workspaces that were made from it are not affected.",
        "Delete",
    );
    let delete = move |_| {
        let (question, route) = (question.clone(), endpoints::delete_snapshot(&id));
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                desktop.dialogs.report(api::call(&route).await);
            }
        });
    };
    let omitted = (!left_out.is_empty()).then(|| {
        view! { <details class="aside"><summary><small>{plural(left_out.len(), "path")} " left out"</small></summary> <pre>{left_out.join("\n")}</pre></details> }
    });
    let label = format!("Delete {name}");
    view! {
        <li>
            <span class="mark neutral"><Icon icon=icons::LuCamera /></span>
            <span class="described"><strong>{name}</strong> <small>{format::binary_bytes(bytes)} " · " <time>{glue::time(created_at)}</time></small> {omitted}</span>
            <button class="button" on:click=move |_| desktop.ask_for_workspace(Some(&snapshot))>"New workspace"</button>
            <IconButton icon=icons::LuTrash2 label on:click=delete />
        </li>
    }
    .into_any()
}
