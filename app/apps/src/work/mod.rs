//! Work: tasks that are written down, and the verifiers that say when they are done.

mod editor;
mod item;
mod verifiers;

use choir_api::{Event, RunStatus, WorkItem, endpoints, headline};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::manifest::ManifestProblem;
use crate::ui::{Icon, Loaded, ShowMore};

/// Subjects beside an item's id.
const NEW: &str = "new";
const VERIFIERS: &str = "verifiers";

fn look_of(item: &WorkItem) -> (&'static str, icondata_core::Icon, &'static str) {
    match item.last_run.as_ref().map(|run| (run.status, run.undone_at)) {
        Some((RunStatus::Failed, _)) => ("danger", icons::LuCircleX, "Failed"),
        Some((RunStatus::Succeeded, None)) => ("success", icons::LuCircleCheck, "Done"),
        Some((status, _)) if !status.is_over() => {
            ("accent spinning", icons::LuLoaderCircle, "In progress")
        }
        _ => ("neutral", icons::LuCircleDashed, "Open"),
    }
}

#[component]
pub fn Work(window: WindowHandle) -> impl IntoView {
    let (space, pages, changed) = (window.space, RwSignal::new(1), Trigger::new());
    let items = Fetched::new(move || {
        changed.track();
        let (route, pages) = (endpoints::list_work_items(space.id()), pages.get());
        async move { api::list(&route, pages).await }
    });
    let declared = Fetched::new(move || {
        space.checkpointed.track();
        changed.track();
        async move { api::call(endpoints::get_verification(space.id())).await }
    });
    window.desktop.live.listen(move |envelope| {
        if matches!(
            envelope.event,
            Event::WorkItemChanged { .. } | Event::RunChanged { .. } | Event::LastGoodMoved { .. }
        ) {
            changed.notify();
        }
    });
    let all = Memo::new(move |_| items.read(|page| page.items.clone()).unwrap_or_default());
    let shown = Memo::new(move |_| {
        let is_there = |subject: &String| {
            [NEW, VERIFIERS].contains(&subject.as_str())
                || all.read().iter().any(|item| item.id.0 == *subject)
        };
        window
            .subject
            .get()
            .filter(is_there)
            .or_else(|| all.read().first().map(|item| item.id.0.clone()))
            .unwrap_or(NEW.into())
    });
    let entry = move |subject: String,
                      (tone, icon, note): (&'static str, icondata_core::Icon, &'static str),
                      title: String| {
        let subject = StoredValue::new(subject);
        view! {
            <button class="entry" aria-current=move || (shown.get() == subject.get_value()).to_string() on:click=move |_| window.set_subject(Some(subject.get_value()))>
                <span class=format!("mark {tone}")><Icon icon /></span> <strong>{title}</strong> <small>{note}</small>
            </button>
        }
    };
    let detail = move || {
        match shown.get().as_str() {
        NEW => view! { <editor::Editor window declared old=None saved=Callback::new(move |saved: Option<WorkItem>| window.set_subject(saved.map(|item| item.id.0))) /> }.into_any(),
        VERIFIERS => view! { <verifiers::Verifiers window declared /> }.into_any(),
        id => {
            let id = id.to_owned();
            let item = Memo::new(move |_| all.read().iter().find(|item| item.id.0 == id).cloned());
            view! { <item::ItemView window declared item changed /> }.into_any()
        }
    }
    };
    view! {
        <ManifestProblem of=declared />
        <Loaded from=items>
            <div class="split">
                <nav class="sidebar" aria-label="Work items">
                    <button class="button" on:click=move |_| window.set_subject(Some(NEW.into()))><Icon icon=icons::LuPlus /> "New work item"</button>
                    {entry(VERIFIERS.into(), ("neutral", icons::LuShieldCheck, "And last good"), "Verifiers".into())}
                    <For each=move || all.get() key=|item| (item.id.clone(), look_of(item).2, headline(&item.brief.description)) let:item>
                        {entry(item.id.0.clone(), look_of(&item), title_of(&item))}
                    </For>
                    <ShowMore of=items pages />
                </nav>
                <div class="detail">{detail}</div>
            </div>
        </Loaded>
    }
}

fn title_of(item: &WorkItem) -> String {
    headline(item.brief.description.lines().next().unwrap_or_default())
}
