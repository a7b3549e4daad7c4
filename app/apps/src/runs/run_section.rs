//! One run in a conversation: the person's message, the steps, and how it ended.

use choir_api::{
    MessageRef, PlanStatus, Run, RunId, RunStatus, Steering, Step, Transcript, endpoints, headline,
};
use choir_browser::api::{self, problem};
use choir_browser::glue;
use choir_desktop::apps;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use super::message::Message;
use super::state::{Tab, ThreadState};
use crate::ui::transcript::{Standing, follow, look_of, step_view};
use crate::ui::{Alert, Icon, IconButton, Loaded, format};

pub fn section_id(run: &RunId) -> String {
    format!("run-{run}")
}

/// Of an empty element that stands before the turn's first step.
pub fn turn_id(run: &RunId, turn: u32) -> String {
    format!("turn-{run}-{turn}")
}

/// Whether nothing later has taken the step's place.
fn is_latest(steps: &[Step], place: usize) -> bool {
    let later = steps.get(place + 1..).unwrap_or_default();
    match steps.get(place) {
        Some(Step::Plan(_)) => !later.iter().any(|step| matches!(step, Step::Plan(_))),
        Some(Step::Question { .. }) => {
            !later.iter().any(|step| matches!(step, Step::Steered { .. }))
        }
        _ => later.is_empty(),
    }
}

/// `cut` is the steer that the person went back on. A run that they went back on is not current.
#[component]
pub fn RunSection(
    state: ThreadState,
    id: RunId,
    cut: Option<u32>,
    is_current: bool,
) -> impl IntoView {
    let shared = ArcRwSignal::new(Transcript::default());
    let (transcript, id) = (RwSignal::from(shared), StoredValue::new(id));
    let is_shared = StoredValue::new(false);
    // One for each step, so that an event costs no more in a run of thousands of them.
    let triggers = StoredValue::new(Vec::<ArcTrigger>::new());
    let stored = follow(id.get_value(), move |envelopes| {
        let mut changed_from = usize::MAX;
        transcript.update(|all| {
            for envelope in envelopes {
                all.apply(&envelope.event);
                changed_from = changed_from.min(all.changed_from);
            }
        });
        triggers.read_value().iter().skip(changed_from).for_each(ArcTrigger::notify);
        if !std::mem::replace(&mut *is_shared.write_value(), true) {
            state.transcripts.write().insert(id.get_value(), transcript.into());
        }
    });
    let run = Memo::new(move |_| state.run(&id.get_value()));
    let is_over = Memo::new(move |_| run.read().as_ref().is_none_or(|run| run.status.is_over()));
    let workspace = Memo::new(move |_| run.get().map(|run| run.workspace_id));
    // A copy's paths would open the original's files.
    let links =
        move || (workspace.get()? == state.window.space.id.get_value()).then_some(state.links);
    let message = move |steer, text, attachments| {
        let at = is_current.then(|| MessageRef { run_id: id.get_value(), steer });
        view! { <Message state at text attachments /> }.into_any()
    };
    let prompt = run
        .get_untracked()
        .filter(|run| run.driver.takes_prompts())
        .map(|run| message(None, run.input, run.attachments));
    let answer = Callback::new(move |message| {
        let route = endpoints::steer_run(id.get_value());
        state.tasks.spawn(async move {
            let steering = Steering { message, attachments: Vec::new() };
            state.window.desktop.dialogs.report(api::submit(&route, &steering).await);
        });
    });
    let step = move |place: usize| {
        let track = move || {
            let mut triggers = triggers.write_value();
            let count = triggers.len().max(place + 1);
            triggers.resize_with(count, ArcTrigger::new);
            triggers[place].track();
        };
        // Compared in place, since an output may be long.
        let step = Memo::new_owning(move |old: Option<Option<Step>>| {
            track();
            transcript.with_untracked(|all| match (old, all.steps.get(place)) {
                (Some(old), new) if old.as_ref() == new => (old, false),
                (_, new) => (new.cloned(), true),
            })
        });
        let is_latest = Memo::new(move |_| {
            match *step.read() {
                // Any later step may take its place.
                Some(Step::Plan(_) | Step::Question { .. }) => transcript.track(),
                _ => track(),
            }
            is_latest(&transcript.read_untracked().steps, place)
        });
        let turn = transcript.with_untracked(|all| all.turn_starts.get(&place).copied());
        let mark = turn.map(|turn| view! { <a id=turn_id(&id.read_value(), turn) hidden></a> });
        let shown = move || match step.get()? {
            Step::Steered { message: text, attachments, number, .. } => {
                Some(untrack(|| message(Some(number), text, attachments)))
            }
            step => {
                let standing = Standing {
                    is_over: is_over.get(),
                    is_latest: is_latest.get(),
                    workspace: workspace.get(),
                    links: links(),
                    answer: Some(answer),
                };
                Some(step_view(step, standing))
            }
        };
        (mark, shown)
    };
    let places = Memo::new(move |_| {
        let steps = &transcript.read().steps;
        let is_cut =
            |step: &Step| matches!(step, Step::Steered { number, .. } if Some(*number) == cut);
        (steps.iter().position(is_cut).unwrap_or(steps.len()), steps.len())
    });
    let failure = Signal::derive(move || run.get()?.error.map(problem));
    let ending = move || {
        view! {
            <Alert problem=failure />
            {move || run.get().map(|run| match run.status.is_over() {
                true => footer(state, run, transcript).into_any(),
                false => progress(run.status, transcript).into_any(),
            })}
        }
    };
    view! {
        <section class="transcript" id=section_id(&id.read_value()) aria-live=move || if is_over.get() { "off" } else { "polite" }>
            {prompt}
            <Loaded from=stored>
                <For each=move || 0..places.get().0 key=|place| *place children=step />
                {match cut {
                    None => ending().into_any(),
                    Some(_) => view! {
                        <details class="abandoned">
                            <summary><Icon icon=icons::LuCornerUpLeft /> "You went back on the rest of this run"</summary>
                            <div class="transcript"><For each=move || { places.get().0..places.get().1 } key=|place| *place children=step /> {ending()}</div>
                        </details>
                    }
                    .into_any(),
                }}
            </Loaded>
        </section>
    }
}

fn progress(status: RunStatus, transcript: RwSignal<Transcript>) -> AnyView {
    let planned = move || {
        transcript.with(|all| {
            let Step::Plan(plan) = all.steps.iter().rfind(|step| matches!(step, Step::Plan(_)))?
            else {
                return None;
            };
            Some(headline(&plan.iter().find(|step| step.status == PlanStatus::InProgress)?.text))
        })
    };
    let waiting = |icon, text: &'static str| {
        view! { <p class="progress-note"><Icon icon /> {text}</p> }.into_any()
    };
    match status {
        RunStatus::Queued => waiting(icons::LuClock, "Queued"),
        RunStatus::Waiting => waiting(icons::LuHand, "The agent is waiting"),
        _ => view! { <p class="progress-note"><span class="working" role="img" aria-label="Working"><i></i><i></i><i></i></span> {planned}</p> }.into_any(),
    }
}

fn footer(state: ThreadState, run: Run, transcript: RwSignal<Transcript>) -> impl IntoView {
    let took = run.started_at.zip(run.ended_at).map(|(from, to)| format::duration(to - from));
    let (status, can_undo) = (look_of(&run).2, state.can_undo(&run));
    let (dialogs, run) = (state.window.desktop.dialogs, StoredValue::new(run));
    let reply = move || {
        transcript.read().steps.iter().rev().find_map(|step| match step {
            Step::Reply(text) => Some(text.clone()),
            _ => None,
        })
    };
    let copy = move |_| {
        state.tasks.spawn(async move {
            match glue::copy_text(&untrack(reply).unwrap_or_default()).await {
                Ok(()) => dialogs.tell("Copied."),
                Err(_) => {
                    dialogs.warn("The browser would not copy. Select the text instead.".into())
                }
            }
        });
    };
    let receipt = move |_| {
        state.receipt_of.set(Some(run.get_value().id));
        state.tab.set(Tab::Receipt);
    };
    let undo = move |_| state.undo("Undo this run?", endpoints::undo_run(&run.get_value().id));
    view! {
        <footer class="run-end">
            <small>{status} {move || transcript.read().model.clone().map(|model| format!(" · {model}"))} <time>{took.map(|took| format!(" · {took}"))}</time></small>
            <Show when=move || reply().is_some()><IconButton icon=icons::LuCopy label="Copy the reply" on:click=copy /></Show>
            <IconButton icon=icons::LuReceipt label="Receipt of this run" on:click=receipt />
            <IconButton icon=apps::REPLAY.icon label="Replay this run" on:click=move |_| state.replay(&run.get_value()) />
            {can_undo.then(|| view! { <IconButton icon=icons::LuUndo2 label="Undo this run" on:click=undo /> })}
        </footer>
    }
}
