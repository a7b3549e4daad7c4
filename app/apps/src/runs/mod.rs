//! Runs: what the agent is doing and has done, with Cancel and Undo.

mod copy;
mod following;
mod receipt;
mod transcript;

use choir_api::{CopyState, Diff, Event, Run, RunId, RunStatus};
use icondata_lu as icons;
use leptos::prelude::*;

pub use self::following::follow;
use self::receipt::ReceiptView;
use self::transcript::TranscriptView;
pub use self::transcript::step_view;
use crate::apps;
use crate::browser::tasks::{Fetched, Tasks};
use crate::browser::{api, glue};
use crate::shell::{PromptForm, WindowHandle};
use crate::ui::{DiffView, Empty, Icon, IconButton, Loaded, ShowMore, Tabs, rewind};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Transcript,
    Changes,
    Receipt,
}

pub fn look_of(run: &Run) -> (&'static str, icondata_core::Icon, &'static str) {
    let (tone, icon) = match run.status {
        RunStatus::Failed if run.undone_at.is_some() => {
            return ("danger", icons::LuUndo2, "Failed, undone");
        }
        _ if run.undone_at.is_some() => return ("neutral", icons::LuUndo2, "Undone"),
        RunStatus::Succeeded if run.copy == Some(CopyState::Open) => {
            return ("accent", icons::LuGitBranch, "To review");
        }
        RunStatus::Succeeded if run.copy == Some(CopyState::Dropped) => {
            return ("neutral", icons::LuTrash2, "Dropped");
        }
        _ if run.copy == Some(CopyState::Published) => {
            return ("success", icons::LuGitPullRequest, "Published");
        }
        _ if run.copy == Some(CopyState::Merged) => {
            return ("success", icons::LuGitMerge, "Merged");
        }
        RunStatus::Queued => ("neutral", icons::LuClock),
        RunStatus::Running | RunStatus::Verifying => ("accent spinning", icons::LuLoaderCircle),
        RunStatus::Waiting => ("warning", icons::LuHand),
        RunStatus::Succeeded => ("success", icons::LuCircleCheck),
        RunStatus::Failed => ("danger", icons::LuCircleX),
        RunStatus::Cancelled => ("neutral", icons::LuBan),
        RunStatus::Interrupted => ("warning", icons::LuUnplug),
    };
    (tone, icon, run.status.name())
}

#[component]
pub fn Runs(window: WindowHandle) -> impl IntoView {
    let pages = RwSignal::new(1);
    let runs = Fetched::new(move || {
        let (route, pages) = (window.space.route("/runs"), pages.get());
        async move { api::list::<Run>(&route, pages).await }
    });
    window.desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::RunChanged { .. }) {
            runs.refresh();
        }
    });
    let newest = move || runs.read(|page| page.items.first().map(|run| run.id.clone())).flatten();
    let selected = Memo::new(move |_| window.subject.get().map(RunId).or_else(newest));
    let row = move |run: Run| {
        let ((tone, icon, status), id) = (look_of(&run), StoredValue::new(run.id.clone()));
        view! {
            <button class="entry" aria-current=move || (selected.get() == Some(id.get_value())).to_string() on:click=move |_| window.set_subject(Some(id.get_value().0))>
                <span class=format!("mark {tone}")><Icon icon /></span>
                <strong>{run.title()}</strong>
                <small>{run.agent.clone().map(|agent| agent + " · ")} {status} " · " <time>{glue::time(run.created_at)}</time></small>
            </button>
        }
    };
    let nothing = || view! { <Empty icon=icons::LuSparkles title="No runs yet" text="Give the agent a task in the prompt bar, or type `$` and a command to run one that you can undo." /> };
    view! {
        <Loaded from=runs>
            <Show when=move || selected.with(Option::is_some) fallback=nothing>
                <div class="split">
                    <nav class="sidebar" aria-label="Runs">
                        <For each=move || runs.read(|page| page.items.clone()).unwrap_or_default() key=|run| (run.id.clone(), look_of(run).2) children=row />
                        <ShowMore of=runs pages />
                    </nav>
                    <For each=move || selected.get() key=Clone::clone let:id>
                        <RunView window id />
                    </For>
                </div>
            </Show>
        </Loaded>
    }
}

#[component]
fn RunView(window: WindowHandle, id: RunId) -> impl IntoView {
    let (dialogs, tasks, tab) =
        (window.desktop.dialogs, Tasks::new(), RwSignal::new(Tab::Transcript));
    let id = StoredValue::new(id);
    let route = move |rest: &str| format!("/runs/{}{rest}", id.get_value());
    let fetched = Fetched::new(move || async move { api::get::<Run>(&route("")).await });
    let run = Memo::new(move |_| fetched.read(Run::clone));
    let progressed = Trigger::new();
    let is_at_work = Signal::derive(move || {
        run.get().is_some_and(|run| {
            run.driver.takes_prompts()
                && matches!(run.status, RunStatus::Running | RunStatus::Waiting)
        })
    });
    window.desktop.live.listen(move |envelope| match &envelope.event {
        event if event.run_id() != Some(&id.get_value()) => {}
        Event::ModelText { .. } | Event::ToolOutput { .. } => {}
        Event::RunChanged { .. } => {
            fetched.refresh();
            progressed.notify();
        }
        _ => progressed.notify(),
    });
    let cancel = move |_| {
        tasks.spawn(
            async move { drop(dialogs.report(api::post::<Run>(&route("/cancel"), &()).await)) },
        )
    };
    let undo = move |_| {
        tasks.spawn(async move {
            rewind::offer(dialogs, "Undo this run?", "Undo", &route("/undo"), Default::default())
                .await
                .unwrap_or_default()
        })
    };
    let heading = move |run: Run| {
        let (tone, icon, status) = look_of(&run);
        let workspace = run.workspace_id.clone();
        // With a cursor, the subject is a replay's. It belongs on the desktop of the run's own files.
        let replay = move |_| match workspace == window.space.id.get_value() {
            true => window.space.open(&apps::REPLAY, Some(id.get_value().0)),
            false => window.desktop.go_to(workspace.clone(), Some(format!("{}/", id.get_value()))),
        };
        let action = match run.status.is_over() {
true if run.workspace_id != window.space.id.get_value() || matches!(run.copy, Some(CopyState::Dropped | CopyState::Published)) => ().into_any(),
            true => view! { <button class="button" on:click=undo><Icon icon=icons::LuUndo2 /> "Undo"</button> }.into_any(),
            false => view! { <button class="button" on:click=cancel><Icon icon=icons::LuBan /> "Cancel"</button> }.into_any(),
        };
        view! {
            <h3>{run.title()}</h3>
            <span class=format!("badge {tone}") role="status"><Icon icon /> {status}</span>
            <IconButton icon=apps::REPLAY.icon label="Replay" on:click=replay />
            {action}
        }
    };

    let changes = move || {
        let diff = Fetched::new(move || {
            progressed.track();
            let is_here = run.with(|run| {
                run.as_ref().is_none_or(|run| run.workspace_id == window.space.id.get_value())
            });
            // What a diff offers to do with a version is done in this desktop's workspace.
            let shown = move |diff: Diff| {
                if is_here { diff } else { Diff { old: None, new: None, ..diff } }
            };
            async move { api::get::<Diff>(&route("/diff")).await.map(shown) }
        });
        view! { <div class="scroll padded" tabindex="0"><Loaded from=diff>{move || diff.read(|diff| view! { <DiffView diff=diff.clone() /> })}</Loaded></div> }
    };
    view! {
        <div class="detail">
            <Loaded from=fetched>
                <header class="detail-head">{move || run.get().map(heading)}</header>
                {move || run.get().map(|run| copy::bar(window, run))}
                <Tabs tabs=[(Tab::Transcript, "Transcript"), (Tab::Changes, "Changes"), (Tab::Receipt, "Receipt")] chosen=tab />
                {move || match tab.get() {
                    Tab::Transcript => view! { <TranscriptView id=id.get_value() run /> }.into_any(),
                    Tab::Changes => changes().into_any(),
                    Tab::Receipt => view! { <ReceiptView id=id.get_value() progressed /> }.into_any(),
                }}
                <Show when=move || run.get().is_none_or(|run| run.copy != Some(CopyState::Published))>
                    <PromptForm label="Follow-up" placeholder="Steer this run, or follow up on it" follows=id.get_value() is_at_work />
                </Show>
            </Loaded>
        </div>
    }
}
