//! The branch, and what goes to and from its remote.

use std::collections::HashSet;

use choir_api::{BranchChoice, GitBranch, Pushed, WsPath, endpoints};
use choir_browser::api;
use icondata_lu as icons;
use leptos::prelude::*;

use super::menu;
use super::state::GitState;
use crate::ui::{Icon, IconButton, Question, outgoing};

#[component]
pub fn BranchBar(git: GitState, all: Memo<Vec<WsPath>>) -> impl IntoView {
    let (space, dialogs) = (git.window.space, git.window.desktop.dialogs);
    let switch = move |name: String, create: bool| {
        git.submit("Switching…", endpoints::git_switch, BranchChoice { name, create })
    };
    let make = move |_| {
        let question = Question::name("New branch", "", "Make it");
        space.tasks.spawn(async move {
            let Some(name) = dialogs.ask(question).await else { return };
            switch(name.split_whitespace().collect::<Vec<_>>().join("-"), true)
        })
    };
    // The first is always the current one, so a switch that fails leaves no other showing.
    let choose = move |event| {
        let list = event_target::<leptos::web_sys::HtmlSelectElement>(&event);
        let name = list.value();
        list.set_selected_index(0);
        switch(name, false);
    };
    let others = move || {
        let is_other = |one: &GitBranch| {
            one.remote.is_some() || git.status.read().branch.as_ref() != Some(&one.name)
        };
        let all = git.branches.get();
        all.into_iter().filter(is_other).collect::<Vec<_>>()
    };
    let options = move || {
        let all = git.branches.get();
        let own: HashSet<_> =
            all.into_iter().filter(|one| one.remote.is_none()).map(|one| one.name).collect();
        let choices =
            others().into_iter().filter(|one| one.remote.is_none() || !own.contains(&one.name));
        choices
            .map(|one| view! { <option value=one.name.clone()>{one.full_name()}</option> })
            .collect_view()
    };
    let more =
        move |event| git.window.desktop.menus.open(&event, menu::items(git, untrack(others)));
    let repositories = move || {
        let option = |folder: WsPath| {
            let (is_own, name) = (
                folder == git.folder.get_value(),
                if folder.is_root() { "Workspace".into() } else { folder.to_string() },
            );
            view! { <option value=folder.encoded() selected=is_own>{name}</option> }
        };
        let is_worth_it = all.read().iter().any(|folder| !folder.is_root());
        is_worth_it.then(|| view! {
            <select class="input compact" aria-label="Repository" on:change=move |event| git.window.set_subject(Some(event_target_value(&event)))>
                {all.get().into_iter().map(option).collect_view()}
            </select>
        })
    };
    let push = move |_| {
        let (target, route) =
            (git.route(endpoints::git_push_target), git.route(endpoints::git_push));
        let listed = git.route(endpoints::list_commits);
        space.tasks.spawn(async move {
            let both = futures::try_join!(api::call(target), outgoing(listed, None));
            let Some((Pushed { remote, branch, .. }, commits)) = dialogs.report(both) else { return };
            let body = ViewFn::from(
                move || view! { {commits.run()} <p>"A push cannot be undone: History does not reach the remote."</p> },
            );
            let title = format!("Push to {remote}/{branch}?");
            if dialogs
                .ask(Question { title, body, action: Some("Push"), ..Question::default() })
                .await
                .is_some()
            {
                git.act("Pushing…", api::call(route), move |pushed| git.pushed.set(Some(pushed)));
            }
        });
    };
    let count =
        |commits: u64| (commits > 0).then(|| view! { <span class="badge accent">{commits}</span> });
    let (has_upstream, is_busy) =
        (move || git.status.read().upstream.is_some(), move || git.is_busy());
    let can_push =
        move || git.status.with(|status| status.branch.is_some() && status.commit.is_some());
    view! {
        <div class="toolbar wrapping branch-bar">
            {repositories}
            <select class="input compact" aria-label="Branch" disabled=is_busy on:change=choose><option value="">{move || git.status.read().place()}</option> {options}</select>
            <IconButton icon=icons::LuGitBranchPlus label="New branch" on:click=make />
            <IconButton icon=icons::LuEllipsis label="More for this repository" attr:disabled=is_busy on:click=more />
            <span class="spacer muted" role="status">{move || git.busy.get()}</span>
            <div class="row">
                <IconButton icon=icons::LuRefreshCw label="Fetch" attr:disabled=is_busy on:click=move |_| git.act("Fetching…", api::call(git.route(endpoints::git_fetch)), drop) />
                <button class="button" disabled=move || is_busy() || !has_upstream() on:click=move |_| git.act("Pulling…", api::call(git.route(endpoints::git_pull)), drop)>
                    <Icon icon=icons::LuArrowDown /> "Pull" {move || count(git.status.read().behind)}
                </button>
                <button class="button" disabled=move || is_busy() || !can_push() on:click=push>
                    <Icon icon=icons::LuArrowUp /> "Push" {move || count(git.status.read().ahead)}
                </button>
            </div>
        </div>
    }
    .into_any()
}
