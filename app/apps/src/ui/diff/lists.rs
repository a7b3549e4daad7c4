//! Changes as plain lists.

use choir_api::{Change, FileChange, GitChange, Skipped, made_visible};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::Icon;

const LISTED_FILES: usize = 200;
const SHORT_LIST: usize = 5;

pub fn badge(change: Change) -> impl IntoView {
    let (class, word) = match change {
        Change::Added => ("badge success", "Added"),
        Change::Modified => ("badge accent", "Changed"),
        Change::Deleted => ("badge danger", "Deleted"),
    };
    view! { <span class=class>{word}</span> }
}

#[component]
pub fn ChangeList(files: Vec<FileChange>) -> impl IntoView {
    let (more, is_long) = (files.len().saturating_sub(LISTED_FILES), files.len() > SHORT_LIST);
    let row = |file: FileChange| view! { <li><span class="path">{file.path}</span> {badge(file.change)}</li> };
    view! {
        // A long one scrolls its dialog, which the keyboard must be able to do too.
        <ul class="records" tabindex=is_long.then_some("0")>
            {files.into_iter().take(LISTED_FILES).map(row).collect_view()}
            {(more > 0).then(|| view! { <li class="muted">{format!("and {more} more")}</li> })}
        </ul>
    }
}

#[component]
pub fn GitList(
    changes: Vec<GitChange>,
    #[prop(default = "In git")] label: &'static str,
) -> impl IntoView {
    let row = |GitChange { repository, summary }| {
        let place = (!repository.is_empty())
            .then(|| view! { <span class="muted">{made_visible(&repository)}</span> });
        view! { <li><Icon icon=icons::LuGitBranch /> <span>{made_visible(&summary)}</span> {place}</li> }
    };
    (!changes.is_empty()).then(|| view! { <ul class="records in-git" aria-label=label>{changes.into_iter().map(row).collect_view()}</ul> })
}

#[component]
pub fn SkippedList(skipped: Vec<Skipped>) -> impl IntoView {
    let row = |one: Skipped| view! { <li><span class="path">{one.path}</span> <span class="muted">{one.reason.describe()}</span></li> };
    view! { <ul class="records">{skipped.into_iter().map(row).collect_view()}</ul> }
}
