//! The changes that were put aside.

use choir_api::{Committed, GitCommit, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use super::commits::CommitRow;
use super::diff::{Compared, GitDiff};
use super::state::GitState;
use crate::ui::{Icon, Loaded, Question, Review};

#[component]
pub fn Stashes(git: GitState, review: Review) -> impl IntoView {
    let stashes = Fetched::new(move || {
        git.window.space.checkpointed.track();
        api::call(git.route(endpoints::list_stashes))
    });
    let row = move |commit: GitCommit| {
        let (id, untracked) = (StoredValue::new(commit.id.clone()), commit.parents.get(2).cloned());
        let bring_back = move |_| {
            git.submit("Working…", endpoints::git_unstash, Committed { commit: id.get_value() })
        };
        let drop_it = move |_| {
            let (question, commit) = (
                Question::danger("Drop this stash?".into(), "History can bring it back.", "Drop"),
                id.get_value(),
            );
            git.window.space.tasks.spawn(async move {
                if git.window.desktop.dialogs.ask(question).await.is_some() {
                    git.submit("Dropping…", endpoints::git_drop_stash, Committed { commit });
                }
            })
        };
        view! {
            <CommitRow commit badge=None>
                <div class="row">
                    <button class="button" disabled=move || git.is_busy() on:click=bring_back><Icon icon=icons::LuArchiveRestore /> "Bring it back"</button>
                    <button class="button" disabled=move || git.is_busy() on:click=drop_it><Icon icon=icons::LuTrash2 /> "Drop it…"</button>
                </div>
                <GitDiff git review compared=Compared::Commit(id.get_value()) is_quiet=untracked.is_some() />
                {untracked.clone().map(|id| view! { <GitDiff git review compared=Compared::Commit(id) is_quiet=true /> })}
            </CommitRow>
        }
    };
    view! {
        <section aria-label="Stashed">
            <header><h3>"Stashed"</h3></header>
            <Loaded from=stashes>
                <div><For each=move || stashes.read(|page| page.items.clone()).unwrap_or_default() key=|one| one.id.clone() children=row /></div>
            </Loaded>
        </section>
    }
    .into_any()
}
