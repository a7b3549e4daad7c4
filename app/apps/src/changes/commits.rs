//! The branch's commits, each with its diff.

use choir_api::{CommitMessage, Committed, GitCommit, endpoints};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Tab;
use super::diff::{Compared, GitDiff};
use super::state::GitState;
use crate::ui::{Empty, Icon, Loaded, Question, Review, ShowMore};

#[component]
pub(super) fn Commits(git: GitState, review: Review, tab: RwSignal<Tab>) -> impl IntoView {
    let pages = RwSignal::new(1);
    let place = Memo::new(move |_| {
        git.status.with(|it| (it.commit.clone(), it.ahead, it.upstream.clone()))
    });
    let commits = Fetched::new(move || {
        place.track();
        let (route, pages) = (git.route(endpoints::list_commits), pages.get());
        async move { api::list(&route, pages).await }
    });
    let all = move || commits.read(|page| page.items.clone()).unwrap_or_default();
    let none = || view! { <Empty icon=icons::LuGitCommitHorizontal title="No commit yet" text="Those of this branch show here." /> };
    view! {
        <Loaded from=commits>
            <Show when=move || place.read().0.is_some() fallback=none>
                <div class="commits">
                    <For each=all key=|one| (one.id.clone(), one.is_pushed) let:commit><CommitView git review tab commit /></For>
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
) -> impl IntoView {
    let GitCommit { id, author, message, committed_at, is_pushed } = commit;
    let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
    let (subject, body) = (subject.to_owned(), StoredValue::new(body.trim().to_owned()));
    let (short, id) = (id.chars().take(7).collect::<String>(), StoredValue::new(id));
    let is_open = RwSignal::new(false);
    let can_take_back = move || !is_pushed && git.status.read().commit == Some(id.get_value());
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
        <div class="commit">
            <button aria-expanded=move || is_open.get().to_string() on:click=move |_| *is_open.write() ^= true>
                <Icon icon=icons::LuChevronRight />
                <span><strong>{subject}</strong> <small><code>{short}</code> " · " {author} " · " <time>{glue::time(committed_at)}</time></small></span>
                {(!is_pushed).then(|| view! { <span class="badge accent">"Not pushed"</span> })}
            </button>
            <Show when=move || is_open.get()>
                {Some(body.get_value()).filter(|body| !body.is_empty()).map(|body| view! { <p>{body}</p> })}
                <div class="row">
                    <Show when=can_take_back>
                        <button class="button" title="Its changes and its message come back, to be committed again" disabled=move || git.is_busy() on:click=take_back><Icon icon=icons::LuPenLine /> "Take back, to amend"</button>
                    </Show>
                    <button class="button" disabled=move || git.is_busy() on:click=revert><Icon icon=icons::LuUndo2 /> "Revert…"</button>
                </div>
                <GitDiff git review compared=Compared::Commit(id.get_value()) />
            </Show>
        </div>
    }
    .into_any()
}
