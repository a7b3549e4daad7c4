//! How each step of a run is shown, in a conversation and in a replay.

use std::time::Duration;

use choir_api::{PlanStatus, PlanStep, Step, WorkspaceId, format, headline};
use choir_browser::tasks::{Tasks, sleep};
use icondata_lu as icons;
use leptos::prelude::*;

use super::tool_call::tool_view;
use crate::ui::checks::check_view;
use crate::ui::{FileLinks, Icon, Markdown, Prose};

const TICK: Duration = Duration::from_millis(250);

/// Where a step stands, and what it can offer.
#[derive(Clone, Default)]
pub struct Standing {
    /// Whether its run is.
    pub is_over: bool,
    /// Whether nothing later has taken its place: the last plan, an open question, the last step.
    pub is_latest: bool,
    /// Where the run works, which may be a copy of this desktop's workspace.
    pub workspace: Option<WorkspaceId>,
    pub links: Option<FileLinks>,
    /// Answers a question.
    pub answer: Option<Callback<String>>,
}

pub fn step_view(step: Step, standing: Standing) -> AnyView {
    let Standing { is_over, is_latest, workspace, links, answer } = standing;
    let is_live = is_latest && !is_over;
    match step {
        Step::Reply(text) => view! { <Markdown text links /> }.into_any(),
        Step::Thinking(text) => {
            aside(icons::LuBrain, "Thinking", headline(&text.replace("**", "")), text, is_live)
        }
        Step::Compacted(summary) => {
            let gist = "The agent goes on from a summary".into();
            aside(icons::LuFoldVertical, "Compacted", gist, summary, false)
        }
        Step::Notice(text) => {
            view! { <div class="notice neutral"><Icon icon=icons::LuInfo /> <p><Prose text /></p></div> }.into_any()
        }
        Step::Retry { reason, retry_at } => view! {
            <div class="notice warning">
                <Icon icon=icons::LuRefreshCw />
                <p><Prose text=format!("{}. Trying again", reason.trim_end_matches('.')) /> {retry_at.filter(|_| is_live).map(|until| view! { <Countdown until /> })} "."</p>
            </div>
        }
        .into_any(),
        Step::Plan(plan) => plan_view(plan, is_latest).into_any(),
        Step::Question { question, options } => {
            let option = |text: String| {
                let (answer, own) = (answer.filter(|_| is_live), text.clone());
                view! { <button class="button" disabled=answer.is_none() on:click=move |_| answer.iter().for_each(|answer| answer.run(own.clone()))>{text}</button> }
            };
            view! {
                <div class="question" class:open=is_live role="group" aria-label="The agent’s question">
                    <Icon icon=icons::LuMessageCircleQuestion />
                    <Markdown text=question links />
                    <div class="chips">{options.into_iter().map(option).collect_view()}</div>
                </div>
            }
            .into_any()
        }
        Step::Check(name, check) => check_view(name, check, is_over, links.is_some()),
        Step::Steered { message, .. } => view! { <p class="asked">{message}</p> }.into_any(),
        Step::Tool(step) => tool_view(step, is_over, workspace).into_any(),
    }
}

/// Text that is not meant for the person, folded to one line.
fn aside(
    icon: icondata_core::Icon,
    name: &'static str,
    gist: String,
    text: String,
    open: bool,
) -> AnyView {
    view! {
        <details class="thought" open=open>
            <summary><Icon icon /> <strong>{name}</strong> <span>{gist}</span></summary>
            <Markdown text />
        </details>
    }
    .into_any()
}

fn plan_view(plan: Vec<PlanStep>, open: bool) -> impl IntoView {
    let done = plan.iter().filter(|step| step.status == PlanStatus::Completed).count();
    let progress = format!("{done} of {} done", plan.len());
    let row = |PlanStep { text, status }| {
        let (class, icon, name) = match status {
            PlanStatus::Pending => ("neutral", icons::LuCircle, "To do"),
            PlanStatus::InProgress => ("accent", icons::LuCircleDot, "In progress"),
            PlanStatus::Completed => ("success", icons::LuCircleCheck, "Done"),
        };
        view! { <li class=class><span role="img" aria-label=name><Icon icon /></span> <p><Prose text /></p></li> }
    };
    view! {
        <details class="thought plan" open=open>
            <summary><Icon icon=icons::LuListChecks /> <strong>"Plan"</strong> <span>{progress}</span></summary>
            <ol aria-label="Plan">{plan.into_iter().map(row).collect_view()}</ol>
        </details>
    }
}

#[component]
fn Countdown(until: i64) -> impl IntoView {
    let seconds_left = move || ((until as f64 - js_sys::Date::now()) / 1000.0).ceil() as u64;
    let left = RwSignal::new(seconds_left());
    Tasks::new().spawn(async move {
        while left.get_untracked() > 0 {
            sleep(TICK).await;
            left.set(seconds_left());
        }
    });
    // A timer is not read out at each change.
    view! { <span role="timer" aria-live="off">{move || (left.get() > 0).then(|| format!(" in {}", format::span(left.get())))}</span> }
}
