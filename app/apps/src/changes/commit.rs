//! The next commit's message, and making that commit.

use choir_api::{CommitMessage, Committed, NewCommit, endpoints};
use choir_browser::{api, storage};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::state::{GitState, message_key};
use crate::ui::Icon;

#[component]
pub fn CommitForm(git: GitState) -> impl IntoView {
    let (message, is_any_staged) = (git.message, move || git.is_any_staged());
    let cannot_commit = move || git.is_busy() || message.read().trim().is_empty();
    let commit = move || {
        let new = NewCommit {
            message: message.get_untracked(),
            paths: None,
            staged: untrack(is_any_staged),
        };
        let (route, key, dialogs) = (
            git.route(endpoints::git_commit),
            message_key(git.window, &git.folder.read_value()),
            git.window.desktop.dialogs,
        );
        let work = async move {
            let Committed { commit } = api::submit(route, &new).await?;
            message.try_set(String::new());
            storage::forget(&key);
            dialogs.tell(format!("Committed as {}.", commit.chars().take(7).collect::<String>()));
            Ok(())
        };
        git.act("Committing…", work, drop);
    };
    let add = move |CommitMessage { message }| git.add_message(&message);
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
