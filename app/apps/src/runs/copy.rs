//! What can be done with the throwaway copy in which a run works.

use choir_api::{CopyState, Run};
use choir_desktop::WindowHandle;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Question, rewind, unmerged};

pub fn bar(window: WindowHandle, run: Run) -> AnyView {
    let text = match run.copy {
        None | Some(CopyState::Merged) => return ().into_any(),
        Some(CopyState::Open) => return view! { <CopyBar window run /> }.into_any(),
        Some(CopyState::Dropped) => {
            "Its copy was dropped, so its changes are gone. A follow-up takes a new one."
        }
        Some(CopyState::Published) => {
            "Its changes are in the pull request. Comment there to follow up."
        }
    };
    view! { <section class="copy-bar" aria-label="Copy"><Icon icon=icons::LuGitBranch /> <p>{text}</p></section> }.into_any()
}

#[component]
fn CopyBar(window: WindowHandle, run: Run) -> impl IntoView {
    let (desktop, is_over) = (window.desktop, run.status.is_over());
    let is_elsewhere = run.workspace_id != window.space.id.get_value();
    let (copy, run) = (StoredValue::new(run.workspace_id), StoredValue::new(run.id));

    let merge = move |_| {
        let copy = copy.get_value();
        desktop.tasks.spawn(async move {
            _ = rewind::offer_merge(desktop.dialogs, "Merge the copy’s work?", &copy).await
        });
    };
    let discard = move |_| {
        let text = "All that was changed in it is deleted for good. The original stays as it is.";
        let (copy, question) =
            (copy.get_value(), Question::danger("Drop the copy?".into(), text, "Drop"));
        desktop
            .tasks
            .spawn(async move { _ = unmerged::destroy(desktop.dialogs, copy, question).await });
    };
    view! {
        <section class="copy-bar" aria-label="Copy">
            <Icon icon=icons::LuGitBranch />
            <p>{if is_over { "Its work is in a copy." } else { "It works in a copy." }}</p>
            {is_elsewhere.then(|| view! { <button class="button" on:click=move |_| desktop.go_to(copy.get_value(), Some(run.get_value().0))>"Open"</button> })}
            {is_over.then(|| view! {
                <button class="button" on:click=discard>"Drop"</button>
                <button class="button primary" on:click=merge><Icon icon=icons::LuGitMerge /> "Merge"</button>
            })}
        </section>
    }
}
