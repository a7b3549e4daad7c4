//! What went wrong, what was pushed, and any unusual state of the repository.

use choir_api::{BranchChoice, BranchName, GitBranch, GitOperation, Pushed, endpoints, plural};
use choir_browser::api::{self, Problem};
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::GitState;
use crate::ui::{Icon, IconButton, Log, Prose, Question};

#[component]
pub fn Notices(git: GitState) -> impl IntoView {
    let failure = move |problem: Problem| {
        let (text, said) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
        view! {
            <div class="notice danger git-failure" role="alert">
                <Icon icon=icons::LuCircleAlert /> <p><Prose text=text.to_owned() /></p>
                <IconButton icon=icons::LuX label="Dismiss" on:click=move |_| git.problem.set(None) />
                <Log text=said.into() />
            </div>
        }
    };
    let pushed = |Pushed { remote, branch, request_url }| {
        view! {
            <div class="notice success">
                <Icon icon=icons::LuCircleCheck />
                <p>{format!("Pushed to {remote}/{branch}. ")} {request_url.map(|url| view! { <a href=url target="_blank" rel="noreferrer">"Open a pull request"</a> })}</p>
            </div>
        }
    };
    let state = Memo::new(move |_| {
        git.status.with(|it| {
            (it.operation, it.conflicts().count(), it.branch.is_none(), it.commit.is_none())
        })
    });
    let default = Memo::new(move |_| {
        git.branches.read().iter().find(|one| one.new_commits.is_some()).cloned()
    });
    let standing = move || {
        let (default, status) = (default.get()?, git.status.read());
        status.branch.as_ref().filter(|own| **own != default.name && status.operation.is_none())?;
        let is_behind = default.new_commits > Some(0);
        (status.is_upstream_gone || is_behind)
            .then(|| beside_default(git, default, status.is_upstream_gone))
    };
    let note = |text: &'static str| {
        view! { <div class="notice accent"><Icon icon=icons::LuInfo /> <p>{text}</p></div> }
            .into_any()
    };
    view! {
        {move || git.problem.get().map(failure)}
        {move || git.pushed.get().map(pushed)}
        {standing}
        {move || match state.get() {
            (Some(operation), conflicts, ..) => under_way(git, operation, conflicts),
            (None, 1.., ..) => note("What came back from a stash conflicts with this branch. Settle that, and then drop the stash, which git has kept. Or undo it in History."),
            (_, _, true, _) => note("HEAD is detached, so a commit here is on no branch. Make a branch to keep and push your work."),
            (.., true) => note("This repository has no commit yet."),
            _ => ().into_any(),
        }}
    }
    .into_any()
}

/// For a branch that lacks some of the default one, or that the remote has deleted.
fn beside_default(git: GitState, default: GitBranch, is_gone: bool) -> AnyView {
    let (name, count) = (default.full_name(), default.new_commits.unwrap_or(0) as usize);
    let (text, action) = match is_gone {
        true => (
            "The remote has deleted this branch, as it does after a merge.".into(),
            format!("Go to {}, and pull", default.name),
        ),
        false => (
            format!("{name} has {} that this branch lacks.", plural(count, "commit")),
            "Merge it in".into(),
        ),
    };
    let act = move |_| {
        if !is_gone {
            return git.submit("Merging…", endpoints::git_merge, BranchName { name: name.clone() });
        }
        let (switch, pull) = (git.route(endpoints::git_switch), git.route(endpoints::git_pull));
        let choice = BranchChoice { name: default.name.clone(), create: false };
        let work = async move {
            api::submit(switch, &choice).await?;
            api::call(pull).await
        };
        git.act("Switching…", work, drop);
    };
    view! {
        <div class="notice accent under-way">
            <Icon icon=icons::LuGitBranch /> <p>{text}</p> <button class="button" disabled=move || git.is_busy() on:click=act>{action}</button>
        </div>
    }
    .into_any()
}

fn under_way(git: GitState, operation: GitOperation, conflicts: usize) -> AnyView {
    let (name, dialogs) = (operation.name(), git.window.desktop.dialogs);
    let text = match conflicts {
        0 => format!("A {name} is under way, and no conflict is left."),
        _ => format!("A {name} is under way, with {} to settle.", plural(conflicts, "conflict")),
    };
    let abort = move |_| {
        let question = Question::danger(
            format!("Abort the {name}?"),
            "The branch goes back to how it was before. History keeps what you have settled.",
            "Abort",
        );
        let route = git.route(endpoints::git_abort);
        git.window.space.tasks.spawn(async move {
            if dialogs.ask(question).await.is_some() {
                git.act("Aborting…", api::call(route), drop);
            }
        })
    };
    let go_on = move |_| git.act("Going on…", api::call(git.route(endpoints::git_continue)), drop);
    view! {
        <div class="notice warning under-way">
            <Icon icon=icons::LuGitMerge /> <p>{text}</p>
            <button class="button" disabled=move || git.is_busy() on:click=abort>"Abort"</button>
            <button class="button primary" disabled=move || git.is_busy() || conflicts != 0 on:click=go_on>"Continue"</button>
        </div>
    }
    .into_any()
}
