//! The commit's message, which this browser keeps until it is used.

use choir_api::{CommitMessage, Committed, NewCommit, endpoints};
use choir_browser::tasks::effect;
use choir_browser::{api, storage};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::state::GitState;
use crate::ui::Icon;

#[component]
pub fn CommitForm(git: GitState) -> impl IntoView {
    let key =
        format!("choir.commit.{}.{}", git.window.space.id(), git.folder.read_value().encoded());
    let (message, key) =
        (RwSignal::new(storage::recall::<String>(&key).unwrap_or_default()), StoredValue::new(key));
    effect(move || match message.get() {
        text if text.is_empty() => storage::forget(&key.read_value()),
        text => _ = storage::remember(&key.read_value(), &text),
    });
    let is_any_staged = move || git.status.read().changes.iter().any(|file| file.staged.is_some());
    let cannot_commit = move || git.is_busy() || message.read().trim().is_empty();
    let commit = move || {
        let new = NewCommit {
            message: message.get_untracked(),
            paths: None,
            staged: untrack(is_any_staged),
        };
        let (route, key, dialogs) =
            (git.route(endpoints::git_commit), key.get_value(), git.window.desktop.dialogs);
        let work = async move {
            let Committed { commit } = api::submit(route, &new).await?;
            message.try_set(String::new());
            storage::forget(&key);
            dialogs.tell(format!("Committed as {}.", commit.chars().take(7).collect::<String>()));
            Ok(())
        };
        git.act("Committing…", work, drop);
    };
    // What the person has typed stays, above the draft.
    let add = move |CommitMessage { message: draft }| {
        _ = message.try_update(|text| *text = format!("{text}\n\n{draft}").trim().into())
    };
    let draft =
        move |_| git.act("Drafting…", api::call(git.route(endpoints::draft_commit_message)), add);
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter"
            && (event.ctrl_key() || event.meta_key())
            && !untrack(cannot_commit)
        {
            commit();
        }
    };
    view! {
        <div class="commit-form">
            <textarea class="input" rows="2" aria-label="Commit message" placeholder="Say what changed, and why" bind:value=message on:keydown=on_key></textarea>
            <button class="button" disabled=move || git.is_busy() on:click=draft><Icon icon=icons::LuSparkles /> "Draft a message"</button>
            <button class="button primary" title="Ctrl+Enter" disabled=cannot_commit on:click=move |_| commit()>
                {move || if is_any_staged() { "Commit what is staged" } else { "Commit all" }}
            </button>
        </div>
    }
}
