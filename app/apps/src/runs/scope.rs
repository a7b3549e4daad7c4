//! Which of a thread's changes are shown: all, those since the person last looked, or one message's.

use choir_api::{CheckpointId, headline};
use choir_browser::storage;
use choir_browser::tasks::effect;
use choir_ui::Show;
use leptos::prelude::*;

use super::state::ThreadState;

/// `scope` is the diff's query. `newest` is the thread's last checkpoint that has been shown.
#[component]
pub fn ScopeChoice(
    state: ThreadState,
    scope: RwSignal<String>,
    newest: Memo<Option<CheckpointId>>,
) -> impl IntoView {
    let key = format!("choir.review.{}.looked.{}", state.window.space.id(), state.id());
    // Where the visit before last ended, and where the last one did. So a second look shows the same.
    let [earlier, last]: [Option<CheckpointId>; 2] = storage::recall(&key).unwrap_or_default();
    let since = Memo::new(move |_| {
        let newest = newest.get()?;
        if last.as_ref() == Some(&newest) { earlier.clone() } else { last.clone() }
    });
    effect(move || Some(storage::remember(&key, &[since.get(), Some(newest.get()?)])));
    let runs = Memo::new(move |_| {
        let runs = state.thread.read(|thread| thread.runs.clone()).unwrap_or_default();
        let option = |(at, run): (usize, choir_api::Run)| {
            (format!("run={}", run.id), format!("{}. {}", at + 1, headline(&run.input)))
        };
        runs.into_iter().enumerate().map(option).collect::<Vec<_>>()
    });
    let option = move |(value, label): (String, String)| {
        let is_chosen = *scope.read_untracked() == value;
        view! { <option value=value label=label selected=is_chosen></option> }
    };
    view! {
        <Show when=move || { runs.read().len() > 1 || since.read().is_some() }>
            <select class="input compact diff-scope" aria-label="Which changes" on:change=move |event| scope.set(event_target_value(&event))>
                {option((String::new(), "The whole thread".into()))}
                {move || since.get().map(|id| option((format!("after={id}"), "New since you last looked".into())))}
                <optgroup label="One message’s">{move || runs.get().into_iter().map(option).collect_view()}</optgroup>
            </select>
        </Show>
    }
}
