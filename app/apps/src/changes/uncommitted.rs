//! What is in conflict, what is staged and what is not.

use choir_api::endpoints::{self, Route};
use choir_api::{
    DiffLine, GitFile, GitOperation, GitResolutions, GitScope, GitSelection, WorkspaceId, WsPath,
};
use choir_browser::api;
use choir_desktop::apps::opening;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::commit::CommitForm;
use super::diff::{Compared, GitDiff};
use super::stashes::Stashes;
use super::state::GitState;
use crate::ui::conflicts::Incoming;
use crate::ui::{Chosen, Empty, IconButton, Offer, Question, Review, conflicts};

type Endpoint = fn(WorkspaceId) -> Route<GitSelection, ()>;

fn apply(git: GitState, endpoint: Endpoint, path: Option<WsPath>, hunk: Option<Vec<DiffLine>>) {
    let selection = GitSelection { encoded_paths: path.map(|path| vec![path]), hunk };
    git.submit("Working…", endpoint, selection);
}

#[component]
pub fn Uncommitted(git: GitState, review: Review) -> impl IntoView {
    let any = move |fits: fn(&GitFile) -> bool| {
        Memo::new(move |_| git.status.read().changes.iter().any(fits))
    };
    let (is_any, has_conflicts) = (any(|_| true), any(|file| file.is_conflict));
    let (has_staged, has_unstaged) =
        (any(|file| file.staged.is_some()), any(|file| file.unstaged.is_some()));
    let clean = || view! { <Empty icon=icons::LuFileCheck title="Everything is committed" text="What you or the agent change shows here." /> };
    view! {
        <Show when=move || is_any.get() fallback=clean>
            <Show when=move || has_conflicts.get()><Conflicts git /></Show>
            <Show when=move || !has_conflicts.get() && git.status.read().operation.is_none()><CommitForm git /></Show>
            <Show when=move || has_staged.get()><Part git review scope=GitScope::Staged /></Show>
            <Show when=move || has_unstaged.get()><Part git review scope=GitScope::Unstaged /></Show>
        </Show>
        <Show when=move || { git.status.read().stashes > 0 }><Stashes git review /></Show>
    }
    .into_any()
}

#[component]
fn Part(git: GitState, review: Review, scope: GitScope) -> impl IntoView {
    let is_staged = scope == GitScope::Staged;
    let (title, verb, icon, endpoint): (_, _, _, Endpoint) = match is_staged {
        true => ("Staged", "Unstage", icons::LuMinus, endpoints::git_unstage),
        false => ("Not staged", "Stage", icons::LuPlus, endpoints::git_stage),
    };
    let run = Callback::new(move |Chosen { file, hunk, .. }| {
        apply(git, endpoint, Some(file.encoded_path), hunk)
    });
    let discard = Callback::new(move |Chosen { file, hunk, .. }| {
        let title = format!(
            "Discard {} {}?",
            if hunk.is_some() { "this hunk of" } else { "the changes to" },
            file.path
        );
        let question = Question::danger(
            title,
            "History keeps them, unless .choirignore or a cache's name leaves that file out.",
            "Discard",
        );
        git.window.space.tasks.spawn(async move {
            if git.window.desktop.dialogs.ask(question).await.is_some() {
                apply(git, endpoints::git_discard, Some(file.encoded_path), hunk);
            }
        });
    });
    let offers = move || {
        let first =
            (!is_staged).then_some(Offer { verb: "Discard", icon: icons::LuUndo2, run: discard });
        first.into_iter().chain([Offer { verb, icon, run }]).collect::<Vec<_>>()
    };
    view! {
        <section aria-label=title>
            <header><h3>{title}</h3> <button class="button" disabled=move || git.is_busy() on:click=move |_| apply(git, endpoint, None, None)>{verb} " all"</button></header>
            <GitDiff git review compared=Compared::Scope(scope) offers=offers() />
        </section>
    }
    .into_any()
}

#[component]
fn Conflicts(git: GitState) -> impl IntoView {
    let (space, dialogs) = (git.window.space, git.window.desktop.dialogs);
    let settle = move |_| {
        let (listed, route) =
            (git.route(endpoints::list_git_conflicts), git.route(endpoints::settle_git_conflicts));
        let incoming = match git.status.read_untracked().operation {
            Some(GitOperation::Rebase) => Incoming::Rebase,
            Some(_) => Incoming::Merge,
            None => Incoming::Stash,
        };
        let work = async move {
            let all = api::call(listed).await?.items;
            if all.is_empty() {
                return Err(api::problem(
                    "These have no conflict markers left. Mark each as settled, with its tick.",
                ));
            }
            match conflicts::settle(dialogs, incoming, all).await {
                Some(resolutions) => api::submit(route, &GitResolutions { resolutions }).await,
                None => Ok(()),
            }
        };
        git.act("Settling…", work, drop);
    };
    let row = move |GitFile { path, encoded_path, .. }| {
        let own = encoded_path.clone();
        view! {
            <li>
                <span class="path">{path.clone()}</span>
                <IconButton icon=icons::LuPenLine label=format!("Open {path}") on:click=move |_| opening::open(space, &own, false) />
                <IconButton icon=icons::LuCheck label=format!("Mark {path} as settled") on:click=move |_| apply(git, endpoints::git_stage, Some(encoded_path.clone()), None) />
            </li>
        }
    };
    view! {
        <section aria-label="Conflicts">
            <header><h3>"Conflicts"</h3> <button class="button primary" disabled=move || git.is_busy() on:click=settle>"Settle them"</button></header>
            <ul class="records">{move || git.status.read().conflicts().cloned().map(row).collect_view()}</ul>
        </section>
    }
    .into_any()
}
