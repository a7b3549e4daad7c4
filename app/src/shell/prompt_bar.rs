//! Where a run starts: a prompt for the agent, or `$` and a command.

use choir_api::{NewRun, Run, RunId};
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::{Desktop, Space};
use crate::apps::{runs, settings};
use crate::browser::api;
use crate::browser::tasks::Tasks;
use crate::ui::Icon;

#[component]
pub fn PromptForm(
    label: &'static str,
    placeholder: &'static str,
    #[prop(optional)] follows: Option<RunId>,
) -> impl IntoView {
    let (desktop, space, tasks) =
        (expect_context::<Desktop>(), expect_context::<Space>(), Tasks::new());
    let (text, busy, follows) =
        (RwSignal::new(String::new()), RwSignal::new(false), StoredValue::new(follows));
    let is_command = Memo::new(move |_| text.with(|text| text.trim_start().starts_with('$')));
    let cannot_send =
        move || busy.get() || text.with(|text| text.trim().trim_start_matches('$').is_empty());
    let send = move || {
        if untrack(cannot_send) {
            return;
        }
        let (typed, follows) = (text.get_untracked(), follows.get_value());
        let request = match typed.trim().strip_prefix('$') {
            Some(command) => {
                NewRun { command: Some(command.trim().into()), follows, ..NewRun::default() }
            }
            // The prompt stays in the field, ready for when there is a model.
            None if desktop.model.with_untracked(|model| model.current.is_none()) => {
                return space.open(&settings::APP, None);
            }
            None => NewRun { prompt: Some(typed.trim().into()), follows, ..NewRun::default() },
        };
        busy.set(true);
        tasks.spawn(async move {
            if let Some(run) =
                desktop.dialogs.report(api::post::<Run>(&space.route("/runs"), &request).await)
            {
                text.update(|text| *text = text.strip_prefix(&typed).unwrap_or(text).into());
                space.open(&runs::APP, Some(run.id.0));
            }
            busy.set(false);
        });
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.shift_key() && !event.is_composing() {
            event.prevent_default();
            send();
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send();
    };
    view! {
        <form class="prompt" class:command=is_command on:submit=submit>
            {move || view! { <Icon icon=if is_command.get() { icons::LuTerminal } else { icons::LuSparkles } /> }}
            <textarea rows="1" spellcheck="false" aria-label=label placeholder=placeholder bind:value=text on:keydown=on_key></textarea>
            <button class="send" aria-label="Send" disabled=cannot_send>
                <Icon icon=icons::LuArrowUp />
            </button>
        </form>
    }
}
