//! Changes, as a list of files and as lines.

use choir_api::{Change, Diff, DiffLine, FileChange, FileDiff, plural};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Empty, Icon};

const LISTED_FILES: usize = 200;
/// Past this many lines in all, files start folded.
const OPEN_LINES: usize = 1500;

fn badge(change: Change) -> impl IntoView {
    let (class, word) = match change {
        Change::Added => ("badge success", "Added"),
        Change::Modified => ("badge accent", "Changed"),
        Change::Deleted => ("badge danger", "Deleted"),
    };
    view! { <span class=class>{word}</span> }
}

#[component]
pub fn ChangeList(files: Vec<FileChange>) -> impl IntoView {
    let more = files.len().saturating_sub(LISTED_FILES);
    let row = |file: FileChange| view! { <li><span class="path">{file.path}</span> {badge(file.change)}</li> };
    view! {
        <ul class="records">
            {files.into_iter().take(LISTED_FILES).map(row).collect_view()}
            {(more > 0).then(|| view! { <li class="muted">{format!("and {more} more")}</li> })}
        </ul>
    }
}

#[component]
pub fn DiffView(diff: Diff) -> impl IntoView {
    let Diff { files, more_files, skipped } = diff;
    let nothing = files.is_empty().then(|| {
        view! { <Empty icon=icons::LuFileCheck title="No files changed" text="Caches and git’s own data are not listed." /> }
    });
    let mut lines = 0;
    let files = files.into_iter().map(|diff| {
        lines += diff.hunks.iter().map(Vec::len).sum::<usize>();
        view! { <FileLines diff open={lines <= OPEN_LINES} /> }
    });
    let files = files.collect_view();
    let skipped = (!skipped.is_empty()).then(|| {
        let summary = format!("Not in history: {}", plural(skipped.len(), "path"));
        let rows = skipped.into_iter().map(|one| view! { <li><span class="path">{one.path}</span> <span class="muted">{one.reason.describe()}</span></li> });
        view! { <details class="aside"><summary>{summary}</summary> <ul class="records">{rows.collect_view()}</ul></details> }
    });
    view! {
        <div class="diff">
            {nothing} {files}
            {(more_files > 0).then(|| view! { <p class="muted">{format!("{more_files} more changed files are not shown.")}</p> })}
            {skipped}
        </div>
    }
}

#[component]
fn FileLines(diff: FileDiff, open: bool) -> impl IntoView {
    let FileDiff { file, note, hunks } = diff;
    let count = |missing: fn(&DiffLine) -> Option<usize>| {
        hunks.iter().flatten().filter(|line| missing(line).is_none()).count()
    };
    let (added, removed) = (count(|line| line.old), count(|line| line.new));
    let line = |line: DiffLine| {
        let (class, sign) = match (line.old, line.new) {
            (None, _) => ("added", "+"),
            (_, None) => ("removed", "−"),
            _ => ("", ""),
        };
        view! { <tr class=class><td>{line.old}</td> <td>{line.new}</td> <td class="sign">{sign}</td> <td class="text">{line.text}</td></tr> }
    };
    let hunks = hunks
        .into_iter()
        .map(|hunk| view! { <tbody>{hunk.into_iter().map(line).collect_view()}</tbody> });
    view! {
        <details class="fold" open=open>
            <summary>
                <Icon icon=icons::LuChevronRight />
                <span class="path">{file.path}</span>
                {(added > 0).then(|| view! { <span class="count added">{format!("+{added}")}</span> })}
                {(removed > 0).then(|| view! { <span class="count removed">{format!("−{removed}")}</span> })}
                {badge(file.change)}
            </summary>
            {note.map(|note| view! { <p class="diff-note">{note}</p> })}
            <table class="diff-lines">{hunks.collect_view()}</table>
        </details>
    }
}
