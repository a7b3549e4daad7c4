//! A message of the person's, and going back to it to say something else.

use choir_api::{MessageRef, NewRun, Run, WsPath, endpoints};
use choir_browser::api;
use choir_browser::tasks::effect;
use choir_desktop::AttachedList;
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::html;
use leptos::prelude::*;

use super::state::ThreadState;
use crate::ui::{IconButton, rewind};

/// With no `at`, it cannot be gone back to.
#[component]
pub fn Message(
    state: ThreadState,
    at: Option<MessageRef>,
    text: String,
    attachments: Vec<WsPath>,
) -> impl IntoView {
    let (is_editing, element) = (RwSignal::new(false), NodeRef::<html::Div>::new());
    let close = Callback::new(move |()| {
        is_editing.try_set(false);
        element.try_get_untracked().flatten().map(|element| element.focus());
    });
    let content = move || {
        match at.clone() {
        Some(at) if is_editing.get() => {
            view! { <Rewording state at text=text.clone() attachments=attachments.clone() close /> }.into_any()
        }
        at => view! {
            {at.map(|_| view! { <IconButton icon=icons::LuPencil label="Go back to this message" on:click=move |_| is_editing.set(true) /> })}
            <p class="asked">{text.clone()}</p>
            <AttachedList space=state.window.space paths=attachments.clone() />
        }
        .into_any(),
    }
    };
    view! { <div class="message" tabindex="-1" node_ref=element>{content}</div> }
}

async fn go_back(state: ThreadState, request: NewRun, with_files: bool) -> Option<Run> {
    let (dialogs, MessageRef { run_id, steer }) =
        (state.window.desktop.dialogs, request.replaces.as_ref()?);
    state.cancel().await?;
    if with_files {
        let steer = steer.map(|steer| format!("&steer={steer}")).unwrap_or_default();
        let route = endpoints::undo_thread(state.id()).query(format!("since={run_id}{steer}"));
        rewind::offer_if_any(dialogs, "Undo the changes since this message?", &route).await?;
    }
    dialogs.report(api::submit(endpoints::start_run(state.window.space.id()), &request).await)
}

#[component]
fn Rewording(
    state: ThreadState,
    at: MessageRef,
    text: String,
    attachments: Vec<WsPath>,
    close: Callback<()>,
) -> impl IntoView {
    let (text, paths, busy) =
        (RwSignal::new(text), RwSignal::new(attachments), RwSignal::new(false));
    let can_undo = state.newest.get_untracked().is_some_and(|run| state.can_undo(&run));
    let (at, with_files) = (StoredValue::new(at), RwSignal::new(can_undo));
    let field = NodeRef::<html::Textarea>::new();
    effect(move || field.get().map(|field| field.focus()));
    let cannot_send = move || busy.get() || text.read().trim().is_empty();
    let send = move || {
        if untrack(cannot_send) {
            return;
        }
        let request = state.model.applied_to(NewRun {
            prompt: Some(text.get_untracked().trim().into()),
            attachments: paths.get_untracked(),
            replaces: Some(at.get_value()),
            ..NewRun::default()
        });
        let sent = go_back(state, request, with_files.get_untracked());
        busy.set(true);
        state.tasks.spawn(async move {
            if let Some(run) = sent.await {
                state.note_sent(Some(run));
            }
            busy.try_set(false);
        });
    };
    let on_key = move |event: KeyboardEvent| match event.key().as_str() {
        _ if event.is_composing() => {}
        "Escape" => close.run(()),
        "Enter" if !event.shift_key() => {
            event.prevent_default();
            send();
        }
        _ => {}
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send();
    };
    let consequence = move || match state.unfinished().is_empty() {
        true => "The agent forgets what came after.",
        false => "The agent stops, and forgets what came after.",
    };
    view! {
        <form class="rewording" aria-label="Go back" on:submit=submit>
            <AttachedList space=state.window.space paths on_remove=move |path| paths.write().retain(|other| *other != path) />
            <textarea aria-label="Message" spellcheck="false" node_ref=field bind:value=text on:keydown=on_key></textarea>
            {can_undo.then(|| view! { <label class="check"><input type="checkbox" bind:checked=with_files /> "Undo the changes to files since then"</label> })}
            <footer>
                <small>{consequence}</small>
                <button type="button" class="button" on:click=move |_| close.run(())>"Leave it"</button>
                <button class="button primary" disabled=cannot_send>"Send again"</button>
            </footer>
        </form>
    }
}
