//! A run's steps, from its stored events and then live.

use choir_api::{Event, Level, Run, RunId, Step, ToolStep, Transcript};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::browser::api::problem;
use crate::shell::{AttachedList, Space};
use crate::ui::{Alert, Icon, Loaded, Markdown, Prose};

#[component]
pub fn TranscriptView(id: RunId, run: Memo<Option<Run>>) -> impl IntoView {
    let (space, transcript) = (expect_context::<Space>(), RwSignal::new(Transcript::default()));
    let stored = super::follow(id, move |envelopes| {
        transcript.update(|transcript| {
            envelopes.iter().for_each(|envelope| transcript.apply(&envelope.event))
        })
    });
    let is_over =
        Memo::new(move |_| run.with(|run| run.as_ref().is_none_or(|run| run.status.is_over())));
    let prompt = move || {
        run.get()
            .filter(|run| run.driver.takes_prompts())
            .map(|run| view! { <p class="asked">{run.input}</p> <AttachedList space paths=run.attachments /> })
    };
    let failure = Signal::derive(move || run.get()?.error.map(problem));
    let step = move |place: usize| {
        let step = Memo::new(move |_| transcript.read().steps.get(place).cloned());
        move || step.get().map(|step| step_view(step, is_over.get()))
    };
    view! {
        // Reversed, so that the browser keeps it at the end while it grows.
        <div class="scroll padded from-end" tabindex="0">
            <div class="transcript" role="log" aria-label="Transcript">
                <Loaded from=stored>
                    {prompt}
                    <For each=move || 0..transcript.read().steps.len() key=|place| *place children=step />
                    <Alert problem=failure />
                    <Show when=move || !is_over.get()>
                        <span class="working" role="img" aria-label="Working"><i></i><i></i><i></i></span>
                    </Show>
                </Loaded>
            </div>
        </div>
    }
}

pub fn step_view(step: Step, run_is_over: bool) -> AnyView {
    match step {
        Step::Reply(text) => view! { <Markdown text /> }.into_any(),
        Step::Retry { reason, .. } => view! {
            <div class="notice warning"><Icon icon=icons::LuRefreshCw /> <p><Prose text=format!("{reason}. Trying again.") /></p></div>
        }
        .into_any(),
        Step::Check(name, check) => crate::ui::checks::check_view(name, check, run_is_over),
Step::Thinking(_) | Step::Plan(_) | Step::Question { .. } | Step::Compacted(_) | Step::Notice(_) => ().into_any(),
Step::Steered { message: text, .. } => view! { <p class="asked">{text}</p> }.into_any(),
Step::Tool(step) => tool_view(step, run_is_over).into_any(),
    }
}

fn tool_view(step: ToolStep, run_is_over: bool) -> impl IntoView {
    let is_command = step.tool == Event::EXECUTE_TOOL;
    let (icon, verb) = match step.tool.as_str() {
        "read" => (icons::LuFileText, "Read"),
        "list" => (icons::LuFolder, "List"),
        "search" => (icons::LuSearch, "Search"),
        "edit" => (icons::LuPencil, "Edit"),
        "write" => (icons::LuFilePlus, "Write"),
        Event::EXECUTE_TOOL => (icons::LuTerminal, "Run"),
        other => (icons::LuWrench, other),
    };
    let outcome = match (step.finished, step.failed, step.exit_code) {
        (false, ..) if run_is_over => view! { <span class="badge neutral">"Stopped"</span> }.into_any(),
        (false, ..) if step.held => view! { <span class="badge warning">"Waiting for you"</span> }.into_any(),
        (true, ..) if step.held => {
            let is_denied = step.decision.as_ref().is_some_and(|decision| decision.level == Level::Deny);
            view! { <span class="badge danger">{if is_denied { "Denied" } else { "Not approved" }}</span> }.into_any()
        }
        (false, ..) => view! { <span class="spinner"></span> }.into_any(),
        (_, failed, Some(code)) => view! { <span class=if failed { "badge danger" } else { "badge success" }>{format!("Exit {code}")}</span> }.into_any(),
        (_, true, None) => view! { <span class="badge danger">"Failed"</span> }.into_any(),
        (_, false, None) => ().into_any(),
    };
    let output = step.output.trim_matches('\n').to_owned();
    view! {
        <details class="fold step" open=is_command || step.failed>
            <summary><Icon icon /> <strong>{verb.to_owned()}</strong> <span class="path">{step.subject}</span> {outcome}</summary>
            {(!output.is_empty()).then(|| view! { <div class="output from-end" class:console=is_command tabindex="0"><pre>{output}</pre></div> })}
        </details>
    }
}
