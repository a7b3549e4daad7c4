//! Changes, as a list of files, as lines, and as pictures.

use choir_api::{
    Change, Diff, DiffLine, FileChange, FileDiff, GitChange, Moment, Skipped, made_visible, plural,
};
use choir_desktop::apps::opening::Kind;
use choir_desktop::{Desktop, WorkspaceState, apps};
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::prelude::*;

use super::{Empty, Icon, MenuItem, past};

const LISTED_FILES: usize = 200;
const SHORT_LIST: usize = 5;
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

#[component]
pub fn DiffView(diff: Diff, #[prop(optional)] side_by_side: bool) -> impl IntoView {
    let Diff { files, git, more_files, skipped, old, new } = diff;
    let nothing = (files.is_empty() && git.is_empty()).then(|| view! { <Empty icon=icons::LuFileCheck title="No files changed" text="Caches are not listed." /> });
    let mut lines = 0;
    let files = files.into_iter().map(|diff| {
        lines += diff.hunks.iter().map(Vec::len).sum::<usize>();
        let sides = [
            old.clone().filter(|_| diff.file.change != Change::Added),
            new.clone().filter(|_| diff.file.change != Change::Deleted),
        ];
        view! { <FileLines diff sides side_by_side open={lines <= OPEN_LINES} /> }
    });
    let files = files.collect_view();
    let skipped = (!skipped.is_empty()).then(|| {
        let summary = format!("Not in history: {}", plural(skipped.len(), "path"));
        view! { <details class="aside"><summary>{summary}</summary> <SkippedList skipped /></details> }
    });
    view! {
        <div class="diff">
            {nothing} <GitList changes=git /> {files}
            {(more_files > 0).then(|| view! { <p class="muted">{format!("{more_files} more changed files are not shown.")}</p> })}
            {skipped}
        </div>
    }
}

/// Lines that were removed stand beside those that took their place.
fn paired(hunk: &[DiffLine]) -> Vec<[Option<&DiffLine>; 2]> {
    let is_context = |line: &DiffLine| line.old.is_some() && line.new.is_some();
    let mut rows = Vec::new();
    for run in hunk.chunk_by(|line, next| !is_context(line) && !is_context(next)) {
        let (mut old, mut new) = (
            run.iter().filter(|line| line.old.is_some()),
            run.iter().filter(|line| line.new.is_some()),
        );
        rows.extend(std::iter::from_fn(|| {
            Some([old.next(), new.next()]).filter(|row| *row != [None, None])
        }));
    }
    rows
}

fn look_of(line: &DiffLine) -> (&'static str, &'static str) {
    match (line.old, line.new) {
        (None, _) => ("added", "+"),
        (_, None) => ("removed", "−"),
        _ => ("", ""),
    }
}

fn rows(hunk: &[DiffLine], side_by_side: bool) -> Vec<AnyView> {
    let half = |line: Option<&DiffLine>, number: fn(&DiffLine) -> Option<usize>| {
        let (class, sign) = line.map_or(("absent", ""), look_of);
        view! { <td class=class>{line.and_then(number)}</td> <td class=format!("sign {class}")>{sign}</td> <td class=format!("text {class}")>{line.map(|line| line.text.clone())}</td> }
    };
    let whole = |line: &DiffLine| {
        let (class, sign) = look_of(line);
        view! { <tr class=class><td>{line.old}</td> <td>{line.new}</td> <td class="sign">{sign}</td> <td class="text">{line.text.clone()}</td></tr> }.into_any()
    };
    match side_by_side {
        true => paired(hunk)
            .into_iter()
            .map(|[old, new]| {
                view! { <tr>{half(old, |line| line.old)} {half(new, |line| line.new)}</tr> }
                    .into_any()
            })
            .collect(),
        false => hunk.iter().map(whole).collect(),
    }
}

pub fn diff_lines(hunks: &[Vec<DiffLine>], side_by_side: bool) -> AnyView {
    let hunks = hunks.iter().map(|hunk| view! { <tbody>{rows(hunk, side_by_side)}</tbody> });
    view! { <table class="diff-lines" class:side-by-side=side_by_side>{hunks.collect_view()}</table> }.into_any()
}

/// How many lines were added and removed.
pub fn line_counts(hunks: &[Vec<DiffLine>]) -> AnyView {
    let count = |class: &str, sign: &str| {
        let lines = hunks.iter().flatten().filter(|line| look_of(line).0 == class).count();
        (lines > 0).then(
            || view! { <span class=format!("count {class}")>{format!("{sign}{lines}")}</span> },
        )
    };
    (count("added", "+"), count("removed", "−")).into_any()
}

#[component]
fn FileLines(
    diff: FileDiff,
    sides: [Option<Moment>; 2],
    side_by_side: bool,
    open: bool,
) -> impl IntoView {
    let (desktop, space, FileDiff { file, note, hunks }) =
        (expect_context::<Desktop>(), expect_context::<WorkspaceState>(), diff);
    let path = file.encoded_path;
    let sides: Vec<(&str, Moment)> = ["Before", "After"]
        .into_iter()
        .zip(sides)
        .filter_map(|(name, side)| Some((name, side?)))
        .collect();
    let is_image = Kind::of(&path) == Kind::Image
        && note.as_deref().is_none_or(|note| !note.starts_with("Not in history"));
    let picture = |(name, at): &(&'static str, Moment)| view! { <figure><img src=past::file_route(space, at, &path).url() alt="" loading="lazy" /> <figcaption>{*name}</figcaption></figure> };
    let pictures = is_image.then(
        || view! { <div class="diff-images">{sides.iter().map(picture).collect_view()}</div> },
    );
    let menu = move |event: MouseEvent| {
        let view = |(name, at): (&str, Moment)| {
            let path = path.clone();
            MenuItem::new(
                format!("View it {} this change", name.to_lowercase()),
                icons::LuEye,
                move || past::show_file(desktop, space, at.clone(), path.clone()),
            )
        };
        let own = path.clone();
        let versions = MenuItem::new("All its versions", icons::LuHistory, move || {
            space.open(&apps::HISTORY, Some(own.encoded()))
        });
        desktop.menus.open(&event, sides.iter().cloned().map(view).chain([versions]).collect());
    };
    view! {
        <div class="file-diff">
            <details class="fold" open=open>
                <summary>
                    <Icon icon=icons::LuChevronRight />
                    <span class="path">{file.path.clone()}</span>
                    {line_counts(&hunks)}
                    {badge(file.change)}
                </summary>
                {note.filter(|note| !is_image || note != "Binary file").map(|note| view! { <p class="diff-note">{note}</p> })}
                {pictures}
                {diff_lines(&hunks, side_by_side)}
            </details>
            <super::IconButton icon=icons::LuEllipsis label=format!("More for {}", file.path) on:click=menu />
        </div>
    }
}
