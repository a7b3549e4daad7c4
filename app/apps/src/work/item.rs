//! One work item, and its runs.

use choir_api::{NewRun, Run, Verification, WorkItem, endpoints};
use choir_browser::tasks::{Fetched, Tasks};
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use super::editor::Editor;
use super::{look_of, title_of};
use crate::ui::{Icon, IconButton, Markdown, Question, transcript};

#[component]
pub fn ItemView(
    window: WindowHandle,
    declared: Fetched<Verification>,
    item: Memo<Option<WorkItem>>,
    changed: Trigger,
) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, tasks, is_editing) =
        (window, Tasks::new(), RwSignal::new(false));
    let id = StoredValue::new(item.get_untracked()?.id);
    let its_runs = Fetched::new(move || {
        changed.track();
        async move {
            api::list(
                endpoints::list_runs(space.id()).query(format!("work_item={}", id.get_value())),
                1,
            )
            .await
        }
    });
    let is_starting = RwSignal::new(false);
    let is_running = move || {
        is_starting.get()
            || item
                .read()
                .as_ref()
                .and_then(|item| item.last_run.as_ref())
                .is_some_and(|run| !run.status.is_over())
    };
    let start = move |event: leptos::ev::MouseEvent| {
        // The second click of a double one can come after the first has been answered.
        if event.detail() > 1 || std::mem::replace(&mut *is_starting.write(), true) {
            return;
        }
        let request = NewRun {
            work_item_id: Some(id.get_value()),
            agent: space.chosen_agent(),
            ..NewRun::default()
        };
        space.tasks.spawn(async move {
            let _ = space.start_run(desktop, &request).await;
            is_starting.try_set(false);
        });
    };
    let delete = move |_| {
        tasks.spawn(async move {
            if desktop
                .dialogs
                .ask(Question::danger(
                    "Delete this work item?".into(),
                    "Its runs and their changes stay.",
                    "Delete",
                ))
                .await
                .is_some()
            {
                desktop.dialogs.report(
                    api::call(endpoints::delete_work_item(space.id(), id.get_value())).await,
                );
            }
        });
    };
    let run_row = move |run: Run| {
        let ((tone, icon, status), id) = (transcript::look_of(&run), run.id.0.clone());
        view! {
            <button class="entry" on:click=move |_| space.open(&apps::RUNS, Some(id.clone()))>
                <span class=format!("mark {tone}")><Icon icon /></span> <strong>{status} " · " <time>{glue::time(run.created_at)}</time></strong>
                <small>{run.error.clone().unwrap_or_else(|| run.title()).replace('`', "")}</small>
            </button>
        }
    };
    let sheet = move |item: WorkItem| {
        let ((tone, icon, status), title, brief) = (look_of(&item), title_of(&item), item.brief);
        let more = brief.description.split_once('\n').map(|(_, more)| more.to_owned());
        view! {
            <header class="detail-head">
                <h3>{title}</h3>
                <span class=format!("badge {tone}") role="status"><Icon icon /> {status}</span>
                <IconButton icon=icons::LuPencil label="Edit" on:click=move |_| is_editing.set(true) />
                <IconButton icon=icons::LuTrash2 label="Delete" on:click=delete />
                <button class="button primary" disabled=is_running on:click=start><Icon icon=icons::LuPlay /> "Run"</button>
            </header>
            <div class="scroll padded sections" tabindex="0">
                {more.map(|text| view! { <Markdown text /> })}
                {(!brief.criteria.is_empty()).then(|| view! { <section><h4>"Acceptance criteria"</h4> <ul class="records">{brief.criteria.into_iter().map(|line| view! { <li><span class="described">{line}</span></li> }).collect_view()}</ul></section> })}
                {(!brief.verifiers.is_empty()).then(|| view! { <section><h4>"Required verifiers"</h4> <div class="chips">{brief.verifiers.into_iter().map(|name| view! { <span class="badge neutral">{name}</span> }).collect_view()}</div></section> })}
                <section aria-label="Runs">
                    <h4>"Runs"</h4>
                    {move || its_runs.read(|page| page.items.iter().cloned().map(run_row).collect_view())}
                    {item.last_run.is_none().then(|| view! { <p class="muted">"None yet. Run gives this to the agent."</p> })}
                </section>
            </div>
        }
    };
    Some(move || {
        match is_editing.get() {
        true => view! { <Editor window declared old=item.get_untracked() saved=Callback::new(move |_| is_editing.set(false)) /> }.into_any(),
        false => item.get().map(sheet).into_any(),
    }
    })
}
