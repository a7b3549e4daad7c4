//! The branch's commits, each with its diff.

use choir_api::{CommitMessage, Committed, GitCommit, endpoints};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Tab;
use super::diff::{Compared, GitDiff};
use super::state::GitState;
use crate::ui::{Empty, Icon, Loaded, Question, Review, ShowMore};

#[component]
pub(super) fn Commits(git: GitState, review: Review, tab: RwSignal<Tab>) -> impl IntoView {
    let (pages, path) = (RwSignal::new(1), RwSignal::new(String::new()));
    let within = Memo::new(move |_| {
        format!("path=./{}/{}", git.folder.read_value().encoded(), api::encoded(path.read().trim()))
    });
    let place = Memo::new(move |_| {
        git.status.with(|it| (it.commit.clone(), it.ahead, it.upstream.clone()))
    });
    let commits = Fetched::new(move || {
        // Read, since a memo that is only tracked never learns what it depends on.
        place.with(|_| ());
        let (route, pages) = (git.route(endpoints::list_commits).query(within.get()), pages.get());
        async move { api::list(&route, pages).await }
    });
    let all = move || commits.read(|page| page.items.clone()).unwrap_or_default();
    let none = || view! { <Empty icon=icons::LuGitCommitHorizontal title="No commit" text="Those of this branch show here. A path must be whole, from the top of the repository." /> };
    view! {
        <input class="input compact commits-of" type="search" aria-label="Only this file or folder" placeholder="Only this file or folder" autocapitalize="off" bind:value=path />
        <Loaded from=commits>
            <Show when=move || !all().is_empty() fallback=none>
                <div class="commits">
                    <For each=all key=|one| (one.id.clone(), one.is_pushed) let:commit><CommitView git review tab commit within /></For>
                    <ShowMore of=commits pages />
                </div>
            </Show>
        </Loaded>
    }
}

#[component]
fn CommitView(
    git: GitState,
    review: Review,
    tab: RwSignal<Tab>,
    commit: GitCommit,
    within: Memo<String>,
) -> impl IntoView {
    let (id, is_own) = (StoredValue::new(commit.id.clone()), !commit.is_pushed);
    let is_merge = commit.parents.len() > 1;
    let can_take_back =
        move || is_own && !is_merge && git.status.read().commit == Some(id.get_value());
    let take_back = move |_| {
        let (route, commit) = (git.route(endpoints::git_uncommit), id.get_value());
        let work = async move { api::submit(route, &Committed { commit }).await };
        git.act("Taking it back…", work, move |CommitMessage { message }| {
            git.add_message(&message);
            tab.set(Tab::Uncommitted);
        });
    };
    let revert = move |_| {
        let body = ViewFn::from(|| view! { <p>"A new commit reverses its changes."</p> });
        let (title, commit) = ("Revert this commit?".into(), id.get_value());
        git.window.space.tasks.spawn(async move {
            let question = Question { title, body, action: Some("Revert"), ..Question::default() };
            if git.window.desktop.dialogs.ask(question).await.is_some() {
                git.submit("Reverting…", endpoints::git_revert, Committed { commit });
            }
        })
    };
    view! {
        <CommitRow commit badge=is_own.then_some("Not pushed")>
            <div class="row">
                <Show when=can_take_back>
                    <button class="button" title="Its changes and its message come back, to be committed again" disabled=move || git.is_busy() on:click=take_back><Icon icon=icons::LuPenLine /> "Take back, to amend"</button>
                </Show>
                <button class="button" disabled=move || git.is_busy() on:click=revert><Icon icon=icons::LuUndo2 /> "Revert…"</button>
            </div>
            <GitDiff git review compared=Compared::Commit(id.get_value()) within />
        </CommitRow>
    }
}

/// Its children show once it is opened.
#[component]
pub fn CommitRow(
    commit: GitCommit,
    badge: Option<&'static str>,
    children: ChildrenFn,
) -> impl IntoView {
    let GitCommit { id, author, message, committed_at, .. } = commit;
    let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
    let (subject, body, is_open) =
        (subject.to_owned(), body.trim().to_owned(), RwSignal::new(false));
    view! {
        <div class="commit">
            <button aria-expanded=move || is_open.get().to_string() on:click=move |_| *is_open.write() ^= true>
                <Icon icon=icons::LuChevronRight />
                <span><strong>{subject}</strong> <small><code>{id.chars().take(7).collect::<String>()}</code> " · " {author} " · " <time>{glue::time(committed_at)}</time></small></span>
                {badge.map(|badge| view! { <span class="badge accent">{badge}</span> })}
            </button>
            <Show when=move || is_open.get()>{(!body.is_empty()).then(|| view! { <p>{body.clone()}</p> })} {children()}</Show>
        </div>
    }
    .into_any()
}
