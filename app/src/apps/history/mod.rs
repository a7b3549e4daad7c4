//! History: every change to the workspace, whoever made it.

use choir_api::{AuthorKind, Checkpoint, Diff, NewCheckpoint, plural};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{App, Instances};
use crate::browser::tasks::Fetched;
use crate::browser::{api, glue};
use crate::shell::WindowHandle;
use crate::ui::{DiffView, Empty, Icon, Loaded, Question, ShowMore, rewind};

pub static APP: App = App {
    id: "history",
    name: "History",
    purpose: "Compare and restore any moment",
    icon: icons::LuHistory,
    hue: 10,
    size: (880, 560),
    instances: Instances::One,
    view: |window| view! { <History window /> }.into_any(),
};

fn look_of(checkpoint: &Checkpoint) -> (&'static str, icondata_core::Icon, &'static str) {
    let (tone, icon, author) = match checkpoint.author.kind {
        AuthorKind::User => ("success", icons::LuUser, "You"),
        AuthorKind::Terminal => ("success", icons::LuTerminal, "You"),
        AuthorKind::Agent => ("accent", icons::LuSparkles, "Agent"),
        AuthorKind::Restore => ("neutral", icons::LuUndo2, "You"),
        AuthorKind::Mixed => ("warning", icons::LuUsers, "A run, or you"),
        AuthorKind::Unknown => ("neutral", icons::LuCircleDashed, "Unknown"),
    };
    (tone, if checkpoint.named { icons::LuBookmark } else { icon }, author)
}

#[component]
fn History(window: WindowHandle) -> impl IntoView {
    let (space, dialogs, pages) = (window.space, window.desktop.dialogs, RwSignal::new(1));
    let checkpoints = Fetched::new(move || {
        space.checkpointed.track();
        let (route, pages) = (space.route("/checkpoints"), pages.get());
        async move { api::list::<Checkpoint>(&route, pages).await }
    });
    let all = Memo::new(move |_| checkpoints.read(|page| page.items.clone()).unwrap_or_default());
    let selected = Memo::new(move |_| {
        let chosen = window.subject.get();
        all.with(|all| {
            all.iter().find(|one| Some(&one.id.0) == chosen.as_ref()).or(all.first()).cloned()
        })
    });
    let name_one = move |_| {
        space.tasks.spawn(async move {
            let Some(label) =
                dialogs.ask(Question::name("Name this moment", "", "Save checkpoint")).await
            else {
                return;
            };
            let saved = api::post::<Checkpoint>(
                &space.route("/checkpoints"),
                &NewCheckpoint { label: Some(label) },
            )
            .await;
            if dialogs.report(saved).is_some() {
                window.set_subject(None);
            }
        });
    };
    let row = move |checkpoint: Checkpoint| {
        let ((tone, icon, author), id) = (look_of(&checkpoint), StoredValue::new(checkpoint.id));
        let is_selected =
            move || selected.with(|one| one.as_ref().is_some_and(|one| one.id == id.get_value()));
        let facts = format!("{author} · {} · ", plural(checkpoint.files_changed as usize, "file"));
        view! {
            <button class="entry" aria-current=move || is_selected().to_string() on:click=move |_| window.set_subject(Some(id.get_value().0))>
                <span class=format!("mark {tone}")><Icon icon /></span>
                <strong>{checkpoint.label}</strong>
                <small>{facts} <time>{glue::time(checkpoint.created_at)}</time></small>
            </button>
        }
    };
    let nothing = || view! { <Empty icon=icons::LuHistory title="Nothing has changed yet" text="Saves, commands and the agent’s turns will all be listed here, each with its author." /> };
    view! {
        <Loaded from=checkpoints>
            <Show when=move || selected.with(Option::is_some) fallback=nothing>
                <div class="split">
                    <nav class="sidebar" aria-label="Checkpoints">
                        <button class="button" on:click=name_one><Icon icon=icons::LuBookmark /> "New checkpoint"</button>
                        <For each=move || all.get() key=|checkpoint| checkpoint.id.clone() children=row />
                        <ShowMore of=checkpoints pages />
                    </nav>
                    <For each=move || selected.get() key=|checkpoint| checkpoint.id.clone() let:checkpoint>
                        <CheckpointView window checkpoint />
                    </For>
                </div>
            </Show>
        </Loaded>
    }
}

#[component]
fn CheckpointView(window: WindowHandle, checkpoint: Checkpoint) -> impl IntoView {
    let route = StoredValue::new(window.space.route(&format!("/checkpoints/{}", checkpoint.id)));
    let diff =
        Fetched::new(move || async move { api::get::<Diff>(&(route.get_value() + "/diff")).await });
    // On the workspace's tasks: the new checkpoint replaces this view before the answer comes.
    let offer = move |title: &'static str, action: &'static str, verb: &str| {
        let route = route.get_value() + verb;
        window.space.tasks.spawn(async move {
            if rewind::offer(window.desktop.dialogs, title, action, &route).await.is_some() {
                window.set_subject(None);
            }
        });
    };
    view! {
        <div class="detail">
            <header class="detail-head">
                <h3>{checkpoint.label}</h3>
                <button class="button" title="Reverse only this change, and keep later ones" on:click=move |_| offer("Undo this change?", "Undo", "/undo")>
                    <Icon icon=icons::LuUndo2 /> "Undo"
                </button>
                <button class="button" title="Put every file back as it was after this change" on:click=move |_| offer("Restore the workspace to this moment?", "Restore", "/restore")>
                    <Icon icon=icons::LuHistory /> "Restore"
                </button>
            </header>
            <div class="scroll padded" tabindex="0">
                <Loaded from=diff>{move || diff.read(|diff| view! { <DiffView diff=diff.clone() /> })}</Loaded>
            </div>
        </div>
    }
}
