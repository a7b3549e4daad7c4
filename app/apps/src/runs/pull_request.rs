//! At the end of a thread: its pull request, with the checks and the comments, or the offer of one.

use std::time::Duration;

use choir_api::{
    Event, GitBranch, Publication, PullCheck, PullComment, PullFeedback, PullFile, PullRequest,
    PullState, ThreadPull, WorkspaceId, endpoints,
};
use choir_browser::api::{self, problem};
use choir_browser::tasks::{Fetched, Tasks, sleep};
use choir_desktop::apps;
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::ThreadState;
use crate::ui::{Alert, Icon, IconButton, Question, outgoing};

/// A look takes six of the 5,000 requests that GitHub allows in an hour.
const LOOK_EVERY: Duration = Duration::from_secs(60);
const FIRST_TIME: &str = "This pushes the branch with every commit that it has, and opens a pull request with the receipt. \
Unless the branch is your own, it first makes a new one. A push cannot be undone.";
const LATER: &str = "This pushes the branch. A push cannot be undone.";

#[component]
pub fn PullCard(state: ThreadState) -> impl IntoView {
    let (space, desktop, tasks) = (state.window.space, state.window.desktop, Tasks::new());
    let pull = Fetched::new(move || api::call(endpoints::get_thread_pull(state.id())));
    desktop.live.listen(move |envelope| {
        _ = matches!(envelope.event, Event::PersonalSetupChanged).then(|| pull.refresh())
    });
    let is_open = move || untrack(|| pull.read(|pull| pull.state == PullState::Open)) == Some(true);
    tasks.spawn(async move {
        loop {
            sleep(LOOK_EVERY).await;
            (is_open() && !document().hidden()).then(|| pull.refresh());
        }
    });
    let failure = RwSignal::new(None);
    let publish = move |_| {
        let title =
            untrack(|| state.thread.read(|thread| thread.title.clone())).unwrap_or_default();
        let (heading, field, text, action) = match is_open() {
            false => ("Open a pull request", ("Title", title), FIRST_TIME, "Open it"),
            true => (
                "Update the pull request",
                ("Commit message", "Address the feedback".into()),
                LATER,
                "Push",
            ),
        };
        let (listed, route) =
            (endpoints::list_pull_files(state.id()), endpoints::publish_thread(state.id()));
        let (place, is_new) =
            (state.newest.get_untracked().map_or(space.id(), |run| run.workspace_id), !is_open());
        desktop.tasks.spawn(async move {
            let both = futures::try_join!(api::call(listed), commits_of(place, is_new));
            let Some((files, commits)) = desktop.dialogs.report(both) else { return };
            let all: Vec<_> = files
                .items
                .into_iter()
                .map(|file| (ArcRwSignal::new(file.has_own_edits), file))
                .collect();
            let shown = all.clone();
            let body = ViewFn::from(
                move || view! { {to_commit(shown.clone())} {commits.run()} <p class="muted">{text}</p> },
            );
            let question = Question {
                title: heading.into(),
                field: Some(field),
                body,
                action: Some(action),
                ..Question::default()
            };
            let Some(title) = desktop.dialogs.ask(question).await else { return };
            let chosen = all.into_iter().filter(|(is_chosen, _)| is_chosen.get_untracked());
            let encoded_paths = Some(chosen.map(|(_, file)| file.encoded_path).collect());
            let done = desktop
                .dialogs
                .while_busy("Pushing…", api::submit(route, &Publication { title, encoded_paths }))
                .await;
            done.as_ref().ok().inspect(|made| {
                desktop.dialogs.tell(format!("Pushed to pull request {}.", made.number))
            });
            match failure.try_set(done.err()) {
                None => pull.refresh(),
                Some(unshown) => {
                    unshown.into_iter().for_each(|problem| desktop.dialogs.warn(problem.message))
                }
            }
        });
    };
    let hand_over = move |_| {
        let comment_ids =
            untrack(|| pull.read(|pull| pull.comments.iter().map(|one| one.id.clone()).collect()))
                .unwrap_or_default();
        state.tasks.spawn(async move {
            let run = api::submit(
                endpoints::hand_over_feedback(state.id()),
                &PullFeedback { comment_ids },
            )
            .await;
            desktop.dialogs.report(run).into_iter().for_each(|run| state.note_sent(Some(run)));
        });
    };
    let tidy = move |_| {
        space.tasks.spawn(async move {
            let fetched = desktop
                .dialogs
                .while_busy("Fetching…", api::call(endpoints::git_fetch(space.id())))
                .await;
            desktop
                .dialogs
                .report(fetched)
                .inspect(|()| space.open(&apps::CHANGES, Some(String::new())));
        })
    };
    let card = move |pull_now: ThreadPull| {
        let ThreadPull {
            repository,
            is_connected,
            pull_request,
            state: standing,
            checks,
            comments,
            problem: unread,
        } = pull_now;
        let has_feedback =
            !comments.is_empty() || checks.iter().any(|check| check.passed == Some(false));
        let action = match (is_connected, standing) {
            (false, _) => view! { <button class="button" on:click=move |_| space.open(&apps::SETTINGS, Some(apps::settings_page::GITHUB.into()))>"Connect GitHub for pull requests"</button> }.into_any(),
            (true, PullState::Open) => view! { <button class="button" on:click=publish><Icon icon=icons::LuArrowUp /> "Push the changes"</button> }.into_any(),
            (true, _) => view! { <button class="button" on:click=publish><Icon icon=icons::LuGitPullRequest /> "Open a pull request"</button> }.into_any(),
        };
        let Some(PullRequest { number, url }) = pull_request else {
            return repository.map(|_| view! { <div class="chips">{action}</div> }).into_any();
        };
        let badge = match standing {
            PullState::Open => Some(("success", "Open")),
            PullState::Merged => Some(("accent", "Merged")),
            PullState::Closed => Some(("neutral", "Closed")),
            PullState::Unknown => None,
        };
        view! {
            <section class="pull-card" aria-label="Pull request">
                <header>
                    <Icon icon=icons::LuGitPullRequest /> <a href=url target="_blank" rel="noreferrer">{format!("Pull request {number}")}</a>
                    {badge.map(|(tone, word)| view! { <span class=format!("badge {tone}")>{word}</span> })} <span class="spacer"></span>
                    <IconButton icon=icons::LuRefreshCw label="Look again" on:click=move |_| pull.refresh() />
                </header>
                <Alert problem=Signal::stored(unread.map(problem)) />
                <ul class="records">{checks.into_iter().map(check).collect_view()} {comments.into_iter().map(comment).collect_view()}</ul>
                <div class="chips">
                    {has_feedback.then(|| view! { <button class="button primary" on:click=hand_over><Icon icon=icons::LuSparkles /> "Hand to the agent"</button> })}
                    {(standing == PullState::Merged).then(|| view! { <button class="button" on:click=tidy><Icon icon=apps::CHANGES.icon /> "Fetch, and open Changes"</button> })} {action}
                </div>
            </section>
        }
        .into_any()
    };
    view! { {move || pull.read(Clone::clone).map(card)} <Alert problem=failure /> }.into_any()
}

async fn commits_of(workspace: WorkspaceId, is_new: bool) -> api::Outcome<ViewFn> {
    let branches = api::call(endpoints::list_branches(&workspace)).await?.items;
    let base = branches.iter().find(|one| is_new && one.new_commits.is_some());
    outgoing(endpoints::list_commits(&workspace), base.map(GitBranch::full_name)).await
}

fn to_commit(files: Vec<(ArcRwSignal<bool>, PullFile)>) -> impl IntoView {
    let row = |(is_chosen, file): (ArcRwSignal<bool>, PullFile)| {
        let PullFile { path, has_own_edits, other_edits, .. } = file;
        let warning = match has_own_edits {
            true => {
                "It goes whole, with edits that are not the thread’s. To leave them out, first commit the rest in Changes."
            }
            false => "What is left in it is not the thread’s.",
        };
        view! {
            <li><label><input type="checkbox" bind:checked=RwSignal::from(is_chosen) /> <span class="path">{path}</span></label>
                {(!other_edits.is_empty()).then(|| view! { <small>{warning}</small> <pre>{other_edits.join("\n")}</pre> })}</li>
        }
    };
    (!files.is_empty()).then(|| view! {
        <div class="field">"Files to commit first" <ul class="records to-publish">{files.into_iter().map(row).collect_view()}</ul></div>
    })
}

fn check(PullCheck { name, passed, summary, .. }: PullCheck) -> impl IntoView {
    let (tone, word) = match passed {
        None => ("neutral", "Running"),
        Some(true) => ("success", "Passed"),
        Some(false) => ("danger", "Failed"),
    };
    view! { <li><div class="described"><strong>{name}</strong> <small>{choir_api::headline(&summary)}</small></div> <span class=format!("badge {tone}")>{word}</span></li> }
}

/// As plain text, so that nothing in it is hidden from the person who hands it on.
fn comment(PullComment { author, place, text, .. }: PullComment) -> impl IntoView {
    let text = text.lines().map(choir_api::made_visible).collect::<Vec<_>>().join("\n");
    view! { <li><div class="described"><small>{author} {place.map(|place| format!(" · {place}"))}</small> <p>{text}</p></div></li> }
}
