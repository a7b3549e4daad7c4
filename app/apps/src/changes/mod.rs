//! Changes: git, for one of the workspace's repositories. The subject is its folder.

mod branch_bar;
mod commit;
mod commits;
mod diff;
mod menu;
mod notices;
mod stashes;
mod state;
mod uncommitted;

use choir_api::{ExecRequest, GitScope, NewRun, WsPath, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::{WindowHandle, apps};
use choir_ui::{For, Show};
use leptos::prelude::*;

use self::branch_bar::BranchBar;
use self::commits::Commits;
use self::diff::{Compared, GitDiff};
use self::notices::Notices;
use self::state::GitState;
use self::uncommitted::Uncommitted;
use crate::ui::{Alert, Empty, Loaded, Review, ReviewBar, Tabs};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Uncommitted,
    Branch,
    Commits,
}

const TABS: [(Tab, &str); 3] = [
    (Tab::Uncommitted, "Uncommitted"),
    (Tab::Branch, "The whole branch"),
    (Tab::Commits, "Commits"),
];

#[component]
pub fn ChangesApp(window: WindowHandle) -> impl IntoView {
    let found = Fetched::new(move || api::call(endpoints::list_repositories(window.space.id())));
    let (all, named) = (
        Memo::new(move |_| found.read(|page| page.items.clone()).unwrap_or_default()),
        window.path(),
    );
    let folder = Memo::new(move |_| {
        let (all, named) = (all.read(), named.get().unwrap_or_default());
        all.iter().find(|one| **one == named).or(all.first()).cloned().unwrap_or_default()
    });
    view! {
        <Loaded from=found>
            <For each=move || [folder.get()] key=WsPath::clone children=move |folder| view! { <RepositoryView window folder all /> } />
        </Loaded>
    }
}

#[component]
fn RepositoryView(window: WindowHandle, folder: WsPath, all: Memo<Vec<WsPath>>) -> impl IntoView {
    let (git, WindowHandle { space, desktop, .. }) = (GitState::new(window, folder), window);
    let (review, tab) = (Review::new(space, "git"), RwSignal::new(Tab::Uncommitted));
    let shown = Memo::new(move |_| tab.get());
    let is_repository = Memo::new(move |_| git.status.read().is_repository);
    let send = move |comments| async move {
        let agent = untrack(|| space.chosen_agent());
        space.start_run(desktop, &NewRun { comments, agent, ..NewRun::default() }).await
    };
    let init = move |_| {
        let made = async move {
            let reply =
                api::submit(endpoints::exec(space.id()), &ExecRequest::shell("git init")).await?;
            if reply.exit_code == 0 { Ok(()) } else { Err(api::problem(reply.stderr)) }
        };
        git.act("Making a repository…", made, drop);
    };
    let none = move || {
        view! {
            <Alert problem=git.problem />
            <Empty icon=apps::CHANGES.icon title="No git repository" text="History keeps every version in any case. A repository lets you commit and push.">
                <button class="button primary" on:click=init>"Make a repository"</button>
            </Empty>
        }
    };
    view! {
        <Loaded from=git.fetched>
            <Show when=move || is_repository.get() fallback=none>
                <BranchBar git all />
                <Notices git />
                <Tabs tabs=TABS chosen=tab />
                <div class="scroll padded sections" tabindex="0">
                    {move || match shown.get() {
                        Tab::Uncommitted => view! { <Uncommitted git review /> }.into_any(),
                        Tab::Branch => view! {
                            <p class="muted">"Everything since this branch left the default one, committed or not."</p>
                            <GitDiff git review compared=Compared::Scope(GitScope::Branch) />
                        }.into_any(),
                        Tab::Commits => view! { <Commits git review tab /> }.into_any(),
                    }}
                </div>
                <ReviewBar review send />
            </Show>
        </Loaded>
    }
    .into_any()
}
