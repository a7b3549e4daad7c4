//! History: every change to the workspace, whoever made it. The subject is a path, whose versions
//! are then all that is shown. It may end in `@` and the checkpoint to show. Or it is a search
//! for what broke a command.

mod bisection;
mod bisections;
mod checkpoint;
mod storage;

use choir_api::{Checkpoint, CheckpointId, NewCheckpoint, WsPath, endpoints, plural};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::bisecting::SUBJECT;
use crate::ui::{Empty, Icon, IconButton, Loaded, Question, ShowMore, look_of_author};

const FILTERS: [(&str, &str); 9] = [
    ("", "Everyone"),
    ("author=agent", "The agent"),
    ("author=user&author=terminal", "You"),
    ("author=terminal", "Terminal"),
    ("author=drive", "The drive"),
    ("author=mixed", "A run, or you"),
    ("author=restore", "Restores and undos"),
    ("named=true", "Named"),
    ("all=true", "With repeats"),
];

fn look_of(checkpoint: &Checkpoint) -> (&'static str, icondata_core::Icon, &'static str) {
    let (tone, icon, author) = look_of_author(checkpoint.author.kind);
    (tone, if checkpoint.named { icons::LuBookmark } else { icon }, author)
}

/// What the timeline and the checkpoint beside it share.
#[derive(Clone, Copy)]
struct Timeline {
    window: WindowHandle,
    path: Memo<WsPath>,
    /// With none, the newest.
    chosen: RwSignal<Option<CheckpointId>>,
    /// What the chosen one is compared with. With none, what came just before it.
    base: RwSignal<Option<Checkpoint>>,
    renamed: Trigger,
}

#[component]
pub fn History(window: WindowHandle) -> impl IntoView {
    let is_search =
        Memo::new(move |_| window.subject.get().is_some_and(|it| it.starts_with(SUBJECT)));
    move || match is_search.get() {
        true => view! { <bisections::Bisections window /> }.into_any(),
        false => view! { <Checkpoints window /> }.into_any(),
    }
}

#[component]
fn Checkpoints(window: WindowHandle) -> impl IntoView {
    let (space, dialogs, pages) = (window.space, window.desktop.dialogs, RwSignal::new(1));
    let subject = Memo::new(move |_| {
        let subject =
            window.subject.get().filter(|it| !it.starts_with(SUBJECT)).unwrap_or_default();
        let (path, id) =
            subject.split_once('@').map_or((&*subject, None), |(path, id)| (path, Some(id)));
        (WsPath::decode(path).unwrap_or_default(), id.map(|id| CheckpointId(id.into())))
    });
    let timeline = Timeline {
        window,
        path: Memo::new(move |_| subject.get().0),
        chosen: RwSignal::new(None),
        base: RwSignal::new(None),
        renamed: Trigger::new(),
    };
    let (Timeline { path, chosen, base, renamed, .. }, text, filter) =
        (timeline, RwSignal::new(String::new()), RwSignal::new(String::new()));
    effect(move || chosen.set(subject.get().1));
    let checkpoints = Fetched::new(move || {
        space.checkpointed.track();
        renamed.track();
        let (route, pages) = (
            endpoints::list_checkpoints(space.id()).query(format!(
                "path={}&q={}&{}",
                path.get().encoded(),
                api::encoded(text.get().trim()),
                filter.get()
            )),
            pages.get(),
        );
        async move { api::list(&route, pages).await }
    });
    let all = Memo::new(move |_| checkpoints.read(|page| page.items.clone()).unwrap_or_default());
    let selected = Memo::new(move |_| {
        all.with(|all| {
            all.iter().find(|one| Some(&one.id) == chosen.read().as_ref()).or(all.first()).cloned()
        })
    });
    let name_now = move |_| {
        space.tasks.spawn(async move {
            let Some(label) =
                dialogs.ask(Question::name("Name this moment", "", "Save checkpoint")).await
            else {
                return;
            };
            if dialogs
                .report(
                    api::submit(
                        endpoints::create_checkpoint(space.id()),
                        &NewCheckpoint { label: Some(label) },
                    )
                    .await,
                )
                .is_some()
            {
                chosen.try_set(None);
            }
        });
    };
    let dated = move || {
        let mut last_day = String::new();
        let date = |one: Checkpoint| {
            (
                Some(glue::day(one.created_at))
                    .filter(|day| *day != std::mem::replace(&mut last_day, day.clone())),
                one,
            )
        };
        all.get().into_iter().map(date).collect::<Vec<_>>()
    };
    let row = move |(day, checkpoint): (Option<String>, Checkpoint)| {
        let ((tone, icon, author), id) = (look_of(&checkpoint), StoredValue::new(checkpoint.id));
        let is = move |one: &Option<Checkpoint>| {
            one.as_ref().is_some_and(|one| one.id == *id.read_value())
        };
        let files = (checkpoint.files_changed > 0)
            .then(|| plural(checkpoint.files_changed as usize, "file") + " · ");
        let facts = format!("{author} · {}", files.unwrap_or_default());
        let in_git = checkpoint.git.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        view! {
            {day.map(|day| view! { <h4>{day}</h4> })}
            <button class="entry" class:base=move || base.with(is) aria-current=move || selected.with(is).to_string() on:click=move |_| chosen.set(Some(id.get_value()))>
                <span class=format!("mark {tone}")><Icon icon /></span>
                <strong>{checkpoint.label}</strong>
                {(!in_git.is_empty()).then(|| view! { <small class="in-git" title=in_git.clone()>{in_git.clone()}</small> })}
                <small>{facts} <time>{glue::time(checkpoint.created_at)}</time></small>
            </button>
        }
    };
    let nothing = move || {
        match path.read().is_root() && text.read().is_empty() && filter.read().is_empty() {
        true => view! { <Empty icon=icons::LuHistory title="Nothing has changed yet" text="Saves, commands and the agent’s turns will all be listed here, each with its author." /> }.into_any(),
        false => view! { <Empty icon=icons::LuSearch title="Nothing matches" text="Try other words, or take a filter off."><ShowMore of=checkpoints pages /></Empty> }.into_any(),
    }
    };
    view! {
        <div class="toolbar wrapping">
            <label class="search"><Icon icon=icons::LuSearch /> <input type="search" aria-label="Search" placeholder="Words or a file" bind:value=text /></label>
            <select class="input compact" aria-label="Show" on:change=move |event| filter.set(event_target_value(&event))>
                {FILTERS.map(|(value, name)| view! { <option value=value>{name}</option> })}
            </select>
            <Show when=move || !path.read().is_root()>
                <button class="pill accent" title="Show every file" on:click=move |_| window.set_subject(None)><span>{move || format!("Versions of {}", path.get())}</span> <Icon icon=icons::LuX /></button>
            </Show>
            <span class="spacer"></span>
            <IconButton icon=icons::LuDatabase label="Storage" on:click=move |_| storage::show(window) />
            <button class="button" on:click=move |_| window.set_subject(Some(SUBJECT.into()))><Icon icon=icons::LuScanSearch /> "What broke this?"</button>
            <button class="button" on:click=name_now><Icon icon=icons::LuBookmark /> "New checkpoint"</button>
        </div>
        <Loaded from=checkpoints>
            <Show when=move || selected.with(Option::is_some) fallback=nothing>
                <div class="split">
                    <nav class="sidebar moments" aria-label="Checkpoints">
                        <For each=dated key=|(day, one)| (day.clone(), one.id.clone(), one.label.clone(), one.named) children=row />
                        <ShowMore of=checkpoints pages />
                    </nav>
                    <For each=move || selected.get() key=|one| (one.id.clone(), one.label.clone(), one.named) let:checkpoint>
                        <checkpoint::CheckpointView timeline checkpoint />
                    </For>
                </div>
            </Show>
        </Loaded>
    }
}
