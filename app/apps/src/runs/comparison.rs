//! The threads that got one task, side by side.

use choir_api::{AGENTS, CopyState, Diff, Event, Run, Thread, ThreadId, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::Desktop;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use super::contender_preview::ContenderPreview;
use super::heading::cost;
use super::state::{Tab, ThreadState};
use crate::ui::proof::ProofLines;
use crate::ui::transcript::look_of;
use crate::ui::{
    DiffView, Icon, IconButton, Loaded, Question, Segments, fetch_diff, format, rewind,
};

pub type Contenders = Fetched<Vec<Thread>>;

/// While there is a choice to make, the thread opens on it, unless the person came from there.
pub fn follow(state: ThreadState) -> Contenders {
    let all = Fetched::new(move || {
        let route = endpoints::get_comparison(state.id());
        async move { Ok(api::call(route).await?.items) }
    });
    state.window.desktop.live.listen(move |envelope| {
        let Event::RunChanged { run, .. } = &envelope.event else { return };
        if untrack(|| all.read(|all| all.iter().any(|one| one.id == run.thread_id))) == Some(true) {
            all.refresh();
        }
    });
    let (was_loaded, comes_from_there) =
        (StoredValue::new(false), OPENED.take() == Some(state.id()));
    effect(move || {
        let open = all.read(|all| all.iter().filter_map(open_copy).count())?;
        let is_first = !std::mem::replace(&mut *was_loaded.write_value(), true);
        (is_first && open > 1 && !comes_from_there).then(|| state.tab.set(Tab::Compare))
    });
    all
}

thread_local! {
    static OPENED: std::cell::Cell<Option<ThreadId>> = const { std::cell::Cell::new(None) };
}

fn open_copy(thread: &Thread) -> Option<&Run> {
    thread.runs.last().filter(|run| run.copy == Some(CopyState::Open))
}

fn name_of(desktop: Desktop, run: &Run) -> String {
    let Some(agent) = &run.agent else {
        let settings = desktop.model.read();
        let chosen = settings.models.iter().find(|model| Some(&model.id) == run.model_id.as_ref());
        return chosen
            .or(settings.current.as_ref())
            .map_or("Built-in".into(), |it| it.model.clone());
    };
    AGENTS.iter().find(|preset| preset.name == agent).map_or(agent.clone(), |it| it.title.into())
}

#[component]
pub fn Comparison(state: ThreadState, contenders: Contenders) -> impl IntoView {
    let shows_previews = RwSignal::new(false);
    let ids =
        move || contenders.read(|all| all.iter().map(|one| one.id.clone()).collect::<Vec<_>>());
    view! {
        <div class="comparison-bar">
            <p class="muted">"Each has a copy of its own. Keep the one that you want."</p>
            <Segments label="Compare" choices=[(false, "Diffs"), (true, "Previews")] chosen=shows_previews on_choose=move |choice| shows_previews.set(choice) />
        </div>
        <div class="scroll padded contenders" tabindex="0">
            <For each=move || ids().unwrap_or_default() key=Clone::clone let:id><Contender state contenders id shows_previews /></For>
        </div>
    }
}

#[component]
fn Contender(
    state: ThreadState,
    contenders: Contenders,
    id: ThreadId,
    shows_previews: RwSignal<bool>,
) -> impl IntoView {
    let (desktop, id) = (state.window.desktop, StoredValue::new(id));
    let thread = Memo::new(move |_| {
        contenders.read(|all| all.iter().find(|one| one.id == *id.read_value()).cloned())?
    });
    let newest = Memo::new(move |_| thread.read().as_ref()?.runs.last().cloned());
    let name = Memo::new(move |_| {
        thread.get().and_then(|it| Some(name_of(desktop, it.runs.first()?))).unwrap_or_default()
    });
    let copy = Memo::new(move |_| Some(open_copy(thread.read().as_ref()?)?.workspace_id.clone()));
    let wrote = Trigger::new();
    let route = Callback::new(move |()| {
        newest.with(|_| wrote.track());
        endpoints::thread_diff(id.get_value())
    });
    let fetched = fetch_diff(route);
    // What a diff offers to do with a version is done in this desktop's workspace.
    let diff = Memo::new(move |_| Diff {
        old: None,
        new: None,
        ..fetched.read(Diff::clone).unwrap_or_default()
    });
    let proof = Fetched::new(move || {
        newest.with(|_| api::call(endpoints::get_thread_proof(id.get_value())))
    });
    desktop.live.listen(move |envelope| match &envelope.event {
        Event::ProofChanged { thread_id, .. } if *thread_id == *id.read_value() => proof.refresh(),
        Event::CheckpointCreated { workspace_id, .. }
            if Some(workspace_id) == copy.get_untracked().as_ref() =>
        {
            wrote.notify()
        }
        _ => {}
    });
    let found = Memo::new(move |_| proof.read(Clone::clone).flatten());
    let proved = Memo::new(move |_| found.get().map(|proof| proof.hunks).unwrap_or_default());
    let open = move |_| match id.get_value() {
        own if own == state.id() => state.tab.set(Tab::Conversation),
        other => {
            OPENED.set(Some(other.clone()));
            state.window.set_subject(Some(other.0));
        }
    };
    let keep = move |_| {
        let others = untrack(|| contenders.read(Clone::clone)).unwrap_or_default();
        let Some(own) = newest.get_untracked() else { return };
        desktop.tasks.spawn(keep(desktop, name.get_untracked(), own, others));
    };
    let standing = move |run: Run| {
        let (tone, icon, status) = match run.copy {
            Some(CopyState::Merged) => ("success", icons::LuGitMerge, "Kept"),
            Some(CopyState::Dropped) => ("neutral", icons::LuX, "Dropped"),
            _ => look_of(&run),
        };
        view! { <span class=format!("badge {tone}")><Icon icon /> {status}</span> }
    };
    let figures = move |thread: Thread| {
        let took: i64 =
            thread.runs.iter().filter_map(|run| Some(run.ended_at? - run.started_at?)).sum();
        view! {
            <div><dt>"Est. cost"</dt> <dd>{cost(thread.cost_usd, thread.unpriced)}</dd></div>
            <div><dt>"Time"</dt> <dd><time>{if took > 0 { format::duration(took) } else { "…".into() }}</time></dd></div>
        }
    };
    let can_keep =
        move || copy.read().is_some() && newest.get().is_some_and(|run| run.status.is_over());
    let no_proof = move || {
        let text = newest.get().and_then(|run| run.error).unwrap_or("No proof yet.".into());
        view! { <p class="muted"><crate::ui::Prose text /></p> }
    };
    view! {
        <section class="contender" aria-label=name>
            <header>
                <h4>{name}</h4> {move || newest.get().map(standing)}
                <IconButton icon=icons::LuMessageSquare label="Open its conversation" on:click=open />
                <Show when=can_keep><button class="button primary" on:click=keep>"Keep"</button></Show>
            </header>
            <dl class="figures">{move || thread.get().map(figures)}</dl>
            <div class="proof">
                <Show when=move || found.read().is_some() fallback=no_proof><ProofLines proof=Signal::derive(move || found.get().unwrap_or_default()) /></Show>
            </div>
            <div class="work">
                {move || match (shows_previews.get(), copy.get()) {
                    (true, Some(copy)) => view! { <ContenderPreview copy name=name.get_untracked() /> }.into_any(),
                    _ => view! { <Loaded from=fetched><DiffView diff route proved /></Loaded> }.into_any(),
                }}
            </div>
        </section>
    }
}

async fn keep(desktop: Desktop, name: String, own: Run, all: Vec<Thread>) {
    let dialogs = desktop.dialogs;
    if rewind::offer_merge(dialogs, &format!("Keep the work of {name}?"), &own.workspace_id)
        .await
        .is_none()
    {
        return;
    }
    let others: Vec<_> = all.iter().filter_map(open_copy).filter(|run| run.id != own.id).collect();
    let title = if others.len() == 1 { "Drop the other copy?" } else { "Drop the other copies?" };
    let text = "All that was changed there is deleted for good. The conversations stay.";
    if !others.is_empty()
        && dialogs.ask(Question::danger(title.into(), text, "Drop")).await.is_some()
    {
        for run in others {
            dialogs.report(api::call(endpoints::destroy_workspace(&run.workspace_id)).await);
        }
    }
}
