//! A thread's changes, to review.

use choir_api::{Diff, DiffLine, FileChange, HunkUndo, NewRun, RewindRequest, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::apps;
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::ThreadState;
use crate::ui::{DiffView, Icon, Loaded, Offer, Review, ReviewBar, rewind};

#[component]
pub fn Changes(state: ThreadState, review: Review) -> impl IntoView {
    let (space, desktop) = (state.window.space, state.window.desktop);
    let is_here = Memo::new(move |_| state.newest.get().is_none_or(|run| state.can_undo(&run)));
    let fetched = Fetched::new(move || {
        state.progressed.track();
        space.checkpointed.track();
        // What a diff offers to do with a version is done in this desktop's workspace.
        let is_here = state.newest.get().is_none_or(|run| run.workspace_id == space.id());
        let shown =
            move |diff: Diff| if is_here { diff } else { Diff { old: None, new: None, ..diff } };
        async move { api::call(endpoints::thread_diff(state.id())).await.map(shown) }
    });
    let diff = Memo::new(move |_| fetched.read(Diff::clone).unwrap_or_default());
    let undo = Callback::new(move |(file, hunk): (FileChange, Option<Vec<DiffLine>>)| {
        let (route, old) = (endpoints::undo_thread(state.id()), diff.read_untracked().old.clone());
        space.tasks.spawn(async move {
            let FileChange { path, encoded_path, .. } = file;
            if let Some((hunk, old)) = hunk.zip(old) {
                let undone = api::submit(
                    endpoints::undo_hunk(space.id()),
                    &HunkUndo { encoded_path, hunk, old },
                )
                .await;
                desktop.dialogs.report(undone).inspect(|()| {
                    desktop.dialogs.tell("The hunk was undone. History still has it.")
                });
            } else {
                let only =
                    RewindRequest { paths: Some(vec![encoded_path]), ..RewindRequest::default() };
                rewind::offer(desktop.dialogs, &format!("Undo only {path}?"), "Undo", &route, only)
                    .await;
            }
        });
    });
    let send = move |comments| async move {
        let follows = state.newest.get_untracked().map(|run| run.id);
        let request =
            untrack(|| state.model.applied_to(NewRun { comments, follows, ..NewRun::default() }));
        let run =
            desktop.dialogs.report(api::submit(endpoints::start_run(space.id()), &request).await);
        // Later, since that leaves this tab, and the comments must first be cleared.
        run.map(|run| state.tasks.spawn(async move { state.note_sent(Some(run)) })).is_some()
    };
    let view = move || {
        let offers =
            is_here.get().then_some(Offer { verb: "Undo", icon: icons::LuUndo2, run: undo });
        view! { <DiffView diff review offers={offers.into_iter().collect()} /> }
    };
    let can_commit =
        move || is_here.get() && !desktop.is_customised() && !diff.read().files.is_empty();
    view! {
        <section class="scroll padded" aria-label="The thread’s changes" tabindex="0">
            <Loaded from=fetched>
                {view}
                <button class="button to-commit" hidden=move || !can_commit() on:click=move |_| space.open(&apps::CHANGES, None)>
                    <Icon icon=apps::CHANGES.icon /> "Commit and push…"
                </button>
            </Loaded>
        </section>
        <ReviewBar review send />
    }
}
