//! A prompt written at the cursor. Its run returns a change to review, and writes nothing.

use std::time::Duration;

use choir_api::{Draft, ErrorCode, NewRun, Proposal, Run, WsPath, endpoints};
use choir_browser::api::{self, Outcome, problem};
use choir_browser::tasks::{Tasks, effect, sleep};
use choir_desktop::WindowHandle;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::buffer::Buffer;
use super::merge::merge;
use crate::ui::{Alert, Icon, IconButton};

const LOOK_EVERY: Duration = Duration::from_millis(300);

#[component]
pub fn Asking(
    window: WindowHandle,
    buffer: Buffer,
    path: WsPath,
    is_asking: RwSignal<bool>,
) -> impl IntoView {
    let editor = buffer.editor()?;
    let (prompt, input, failure, tasks) = (
        RwSignal::new(String::new()),
        NodeRef::<html::Input>::new(),
        RwSignal::new(None),
        Tasks::new(),
    );
    let (is_busy, run) = (RwSignal::new(false), StoredValue::new(None::<String>));
    let placeholder = if editor.selection().is_empty() {
        "Ask for a change here"
    } else {
        "Ask for a change to the selection"
    };
    effect(move || input.get().map(|input| input.focus()));

    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let Some(editor) = buffer.editor().filter(|_| !is_busy.get_untracked()) else { return };
        let sent = editor.text();
        let draft = Draft {
            encoded_path: path.clone(),
            text: sent.clone(),
            selection: Some(editor.selection()),
            line: Some(editor.cursor_line()),
        };
        is_busy.set(true);
        tasks.spawn(async move {
            let proposed = propose(
                window,
                NewRun {
                    prompt: Some(prompt.get_untracked()),
                    draft: Some(draft),
                    ..NewRun::default()
                },
                run,
            )
            .await;
            is_busy.set(false);
            failure.set(proposed.as_ref().err().cloned());
            if let Ok(proposal) = proposed {
                // The person may have gone on typing meanwhile.
                let now = editor.text();
                editor.name_choices("Accept", "Reject");
                editor.review(&now, &merge(&sent, &now, &proposal.text).theirs);
                is_asking.set(false);
            }
        });
    };
    let close = move || {
        if let Some(id) = run.get_value().filter(|_| is_busy.get_untracked()) {
            window
                .desktop
                .tasks
                .spawn(async move { drop(api::call(endpoints::cancel_run(id)).await) });
        }
        is_asking.set(false);
    };
    Some(view! {
        <form class="asking" style=format!("--at:{}px", editor.cursor_bottom()) on:submit=submit on:keydown=move |event| if event.key() == "Escape" { close() }>
            <div class:spinning=is_busy>
                {move || view! { <Icon icon=if is_busy.get() { icons::LuLoaderCircle } else { icons::LuSparkles } /> }}
                <input required aria-label="Ask the agent" placeholder=placeholder readonly=is_busy node_ref=input bind:value=prompt />
                <IconButton icon=icons::LuX label="Cancel" on:click=move |_| close() />
            </div>
            <Alert problem=failure />
        </form>
    })
}

async fn propose(
    window: WindowHandle,
    request: NewRun,
    started: StoredValue<Option<String>>,
) -> Outcome<Proposal> {
    let mut run: Run = api::submit(endpoints::start_run(window.space.id()), &request).await?;
    let (route, receipt) = (endpoints::get_run(&run.id), endpoints::run_receipt(&run.id));
    started.set_value(Some(run.id.to_string()));
    while !run.status.is_over() {
        sleep(LOOK_EVERY).await;
        // The run goes on through a lost connection.
        run = api::call(&route).await.or_else(|problem| {
            if problem.code == ErrorCode::Unreachable { Ok(run) } else { Err(problem) }
        })?;
    }
    let proposal = api::call(receipt).await?.proposal.filter(|proposal| !proposal.patch.is_empty());
    proposal.ok_or_else(|| {
        problem(run.error.unwrap_or("The agent proposed no change. Its reply is in Runs.".into()))
    })
}
