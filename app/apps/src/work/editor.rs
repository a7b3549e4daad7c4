//! Writing a work item. What is typed is kept in this browser until it is saved.

use choir_api::{Verification, WorkBrief, WorkItem, endpoints};
use choir_browser::tasks::{Fetched, Tasks, effect};
use choir_browser::{api, storage};
use choir_desktop::WindowHandle;
use leptos::prelude::*;

use crate::ui::Alert;

/// `saved` gets `None` if the person backs out.
#[component]
pub fn Editor(
    window: WindowHandle,
    declared: Fetched<Verification>,
    old: Option<WorkItem>,
    saved: Callback<Option<WorkItem>>,
) -> impl IntoView {
    let (is_new, tasks, busy, problem) =
        (old.is_none(), Tasks::new(), RwSignal::new(false), RwSignal::new(None));
    let route = StoredValue::new(match &old {
        Some(old) => endpoints::edit_work_item(window.space.id(), &old.id),
        None => endpoints::create_work_item(window.space.id()),
    });
    let key = move || format!("choir.draft.{}", route.read_value());
    let first: WorkBrief = storage::recall(&key()).or(old.map(|old| old.brief)).unwrap_or_default();
    let (description, criteria, required) = (
        RwSignal::new(first.description),
        RwSignal::new(first.criteria.join("\n")),
        RwSignal::new(first.verifiers),
    );
    let brief = move || WorkBrief {
        description: description.get(),
        criteria: criteria.get().lines().map(Into::into).collect(),
        verifiers: required.get(),
    };
    effect(move || storage::remember(&key(), &brief()));
    let finish = move |item| {
        storage::forget(&key());
        saved.run(item);
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        busy.set(true);
        tasks.spawn(async move {
            let (route, brief) = (route.get_value(), untrack(brief));
            match api::submit(&route, &brief).await {
                Ok(item) => finish(Some(item)),
                Err(refusal) => (problem.set(Some(refusal)), busy.set(false)).0,
            }
        });
    };
    let names = Memo::new(move |_| {
        let mut names: Vec<String> = declared
            .read(|all| all.verifiers.iter().map(|one| one.name.clone()).collect())
            .unwrap_or_default();
        let gone: Vec<String> =
            required.get_untracked().into_iter().filter(|name| !names.contains(name)).collect();
        names.extend(gone);
        names
    });
    let choice = move |name: String| {
        let own = StoredValue::new(name.clone());
        let toggle = move |event| {
            required.write().retain(|other| *other != own.get_value());
            required.write().extend(event_target_checked(&event).then(|| own.get_value()));
        };
        view! { <label class="chip"><input type="checkbox" prop:checked=move || required.read().contains(&own.get_value()) on:change=toggle /> {name}</label> }
    };
    view! {
        <form class="form scroll padded work-form" on:submit=submit>
            <label class="field">"Description" <textarea required rows="5" data-focus placeholder="What is to be done. The first line is the title." bind:value=description></textarea></label>
            <label class="field">"Acceptance criteria" <textarea rows="4" placeholder="One to a line" bind:value=criteria></textarea></label>
            <div class="choices" role="group" aria-label="Required verifiers">
                <span>"Required verifiers"</span>
                <div class="chips">{move || names.get().into_iter().map(choice).collect_view()}</div>
                <small>{move || if names.read().is_empty() { "This workspace declares none yet. See Verifiers." } else { "These run whatever the agent changes." }}</small>
            </div>
            <Alert problem />
            <footer>
                {(!is_new).then(|| view! { <button type="button" class="button" on:click=move |_| finish(None)>"Cancel"</button> })}
                <button class="button primary" disabled=busy>"Save"</button>
            </footer>
        </form>
    }
}
