//! A thread's changes, to review.

use choir_api::{CheckpointId, Diff, FileChange, HunkUndo, NewRun, RewindRequest, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::apps;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::proof::ThreadProof;
use super::scope::ScopeChoice;
use super::state::ThreadState;
use crate::ui::{Chosen, DiffView, Icon, Loaded, Offer, Review, ReviewBar, fetch_diff, rewind};

#[component]
pub fn Changes(state: ThreadState, review: Review) -> impl IntoView {
    let (space, desktop) = (state.window.space, state.window.desktop);
    let is_here = Memo::new(move |_| state.newest.get().is_none_or(|run| state.can_undo(&run)));
    let scope = RwSignal::new(String::new());
    let route = Callback::new(move |()| {
        state.progressed.track();
        space.checkpointed.track();
        endpoints::thread_diff(state.id()).query(scope.get())
    });
    let fetched = fetch_diff(route);
    let diff = Memo::new(move |_| {
        let diff = fetched.read(Diff::clone).unwrap_or_default();
        // What a diff offers to do with a version is done in this desktop's workspace.
        let is_here = state.newest.get().is_none_or(|run| run.workspace_id == space.id());
        if is_here { diff } else { Diff { old: None, new: None, ..diff } }
    });
    let newest = Memo::new(move |old: Option<&Option<CheckpointId>>| {
        let own = fetched.read(|diff| diff.new.clone()).flatten().map(|at| at.checkpoint_id);
        own.filter(|_| scope.read_untracked().is_empty()).or(old.cloned().flatten())
    });
    let undo = Callback::new(move |Chosen { file, moved_from, hunk }| {
        let old = diff.read_untracked().old.clone();
        let route = match scope.read_untracked().strip_prefix("run=") {
            Some(run) => endpoints::undo_run(run),
            None => endpoints::undo_thread(state.id()),
        };
        let is_part = scope.read_untracked().starts_with("after=");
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
                let paths = Some([encoded_path].into_iter().chain(moved_from).collect());
                let title = match is_part {
                    true => format!("Undo all that the thread did to {path}?"),
                    false => format!("Undo only {path}?"),
                };
                rewind::offer(
                    desktop.dialogs,
                    &title,
                    "Undo",
                    &route,
                    RewindRequest { paths, ..RewindRequest::default() },
                )
                .await;
            }
        });
    });
    let send = move |comments| state.follow_up(NewRun { comments, ..NewRun::default() });
    let of_run = Fetched::new(move || {
        state.progressed.track();
        let route = scope.read().strip_prefix("run=").map(endpoints::run_receipt);
        async move {
            let Some(route) = route else { return Ok(None) };
            Ok(api::call(route).await?.proof)
        }
    });
    let proved = Memo::new(move |_| {
        let proof = if scope.read().is_empty() { state.proof } else { of_run };
        proof.read(|proof| Some(proof.as_ref()?.hunks.clone())).flatten().unwrap_or_default()
    });
    let is_provable = move || scope.read().is_empty() && !diff.read().files.is_empty();
    let view = move || {
        let offers =
            is_here.get().then_some(Offer { verb: "Undo", icon: icons::LuUndo2, run: undo });
        view! { <DiffView diff route review proved wanted=state.wanted_file offers={offers.into_iter().collect()} /> }
    };
    let can_commit =
        move || is_here.get() && !desktop.is_customised() && !diff.read().files.is_empty();
    view! {
        <section class="scroll padded" aria-label="The thread’s changes" tabindex="0">
            <ScopeChoice state scope newest />
            <Loaded from=fetched>
                <Show when=is_provable><ThreadProof state /></Show>
                {view}
                <button class="button to-commit" hidden=move || !can_commit() on:click=move |_| space.open(&apps::CHANGES, None)>
                    <Icon icon=apps::CHANGES.icon /> "Commit and push…"
                </button>
            </Loaded>
        </section>
        <ReviewBar review send />
    }
}
