//! What is done less often: merging, rebasing and deleting branches, the stash, and the remote.

use choir_api::{BranchName, ErrorCode, GitBranch, GitOrigin, endpoints};
use choir_browser::api;
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::GitState;
use crate::ui::{MenuItem, Question};

/// `others` are the branches but for the current one.
pub fn items(git: GitState, mut others: Vec<GitBranch>) -> Vec<MenuItem> {
    others.sort_by_key(|one| one.new_commits.is_none());
    let own: Vec<_> = others.iter().filter(|one| one.remote.is_none()).cloned().collect();
    let (status, mut items) = (git.status.get_untracked(), Vec::new());
    let merge = (
        format!("Merge into {}", status.place()),
        "Fetch first, for the newest of a remote’s branch.",
        "Merge",
    );
    let delete = (
        "Delete a branch".into(),
        "It is deleted here only, and History can bring it back.",
        "Delete",
    );
    let (bases, rebase) = (
        others.clone(),
        (
            format!("Rebase {}", status.place()),
            "Its commits are made again, on top of that branch.",
            "Rebase",
        ),
    );
    items.extend((!others.is_empty()).then(|| {
        MenuItem::new("Merge a branch into this one…", icons::LuGitMerge, move || {
            with_branch(git, merge.clone(), others.clone(), |git, branch| {
                git.submit("Merging…", endpoints::git_merge, branch)
            })
        })
    }));
    items.extend((!bases.is_empty()).then(|| {
        MenuItem::new("Rebase onto a branch…", icons::LuGitGraph, move || {
            with_branch(git, rebase.clone(), bases.clone(), |git, branch| {
                git.submit("Rebasing…", endpoints::git_rebase, branch)
            })
        })
    }));
    items.extend((!own.is_empty()).then(|| {
        MenuItem::new("Delete a branch…", icons::LuTrash2, move || {
            with_branch(git, delete.clone(), own.clone(), delete_branch)
        })
    }));
    items.extend((status.changed_files() > 0).then(|| {
        MenuItem::new("Stash the changes", icons::LuArchive, move || {
            git.act("Stashing…", api::call(git.route(endpoints::git_stash)), drop)
        })
    }));
    items.push(MenuItem::new("Set the remote…", icons::LuGlobe, move || set_origin(git)));
    items
}

fn with_branch(
    git: GitState,
    (title, text, action): (String, &'static str, &'static str),
    all: Vec<GitBranch>,
    act: fn(GitState, BranchName),
) {
    let names: Vec<_> = all.iter().map(GitBranch::full_name).collect();
    let chosen = ArcRwSignal::new(names.first().cloned().unwrap_or_default());
    let own = chosen.clone();
    let body = ViewFn::from(move || {
        let (own, option) = (
            own.clone(),
            |name: &String| view! { <option value=name.clone()>{name.clone()}</option> },
        );
        view! {
            <label class="field">"Branch" <select on:change=move |event| own.set(event_target_value(&event))>{names.iter().map(option).collect_view()}</select></label>
            <p class="muted">{text}</p>
        }
    });
    git.window.space.tasks.spawn(async move {
        let question = Question { title, body, action: Some(action), ..Question::default() };
        if git.window.desktop.dialogs.ask(question).await.is_some() {
            act(git, BranchName { name: chosen.get_untracked() });
        }
    })
}

fn delete_branch(git: GitState, branch: BranchName) {
    let (route, dialogs) = (git.route(endpoints::git_delete_branch), git.window.desktop.dialogs);
    let work = async move {
        let text = match api::submit(&route, &branch).await {
            Err(problem) if problem.code == ErrorCode::UnmergedBranch => problem.message,
            outcome => return outcome,
        };
        let body = ViewFn::from(move || {
            text.lines().map(|line| view! { <p>{line.to_owned()}</p> }).collect_view()
        });
        match dialogs
            .ask(Question {
                body,
                ..Question::danger(format!("Delete {} anyway?", branch.name), "", "Delete")
            })
            .await
        {
            Some(_) => api::submit(route.query("force=true"), &branch).await,
            None => Ok(()),
        }
    };
    git.act("Deleting…", work, drop);
}

fn set_origin(git: GitState) {
    let (dialogs, route) = (git.window.desktop.dialogs, git.route(endpoints::get_git_origin));
    git.window.space.tasks.spawn(async move {
        let Some(GitOrigin { url, .. }) = dialogs.report(api::call(route).await) else { return };
        let typed = [url.unwrap_or_default(), String::new()].map(ArcRwSignal::new);
        let shown = typed.clone();
        let body = ViewFn::from(move || {
            let [url, token] = shown.clone().map(RwSignal::from);
            view! {
                <label class="field">"Address" <input required autocapitalize="off" spellcheck="false" placeholder="git@github.com:owner/name.git" bind:value=url /></label>
                <label class="field">"Token" <input type="password" autocomplete="off" placeholder="Not needed if GitHub is connected in Settings" bind:value=token /></label>
                <p class="muted">"The token stays outside the sandbox. A new address or token ends the programs that run in it."</p>
            }
        });
        let question = Question { title: "Set the remote".into(), body, action: Some("Set it"), ..Question::default() };
        if dialogs.ask(question).await.is_some() {
            let [url, token] = typed.map(|text| Some(text.get_untracked()));
            git.submit("Setting the remote…", endpoints::set_git_origin, GitOrigin { url, token });
        }
    })
}
