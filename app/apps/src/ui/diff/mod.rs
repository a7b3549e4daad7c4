//! The one view of changes: a turn's, a thread's, a checkpoint's or git's.

mod colours;
mod context;
mod file;
mod hunks;
mod lines;
mod lists;
mod marks;
mod page;
mod review;

use std::collections::HashMap;

use choir_api::endpoints::{Raw, Route};
use choir_api::{Diff, DiffLine, FileChange, FileDiff, Moment, ProvedHunk, WsPath, limits, plural};
use choir_browser::tasks::{Fetched, Tasks, sleep};
use choir_browser::{api, storage};
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

pub use self::lines::{PlainLines, line_counts};
pub use self::lists::{ChangeList, GitList, SkippedList};
use self::page::PageView;
pub use self::review::{Review, ReviewBar};
use super::{Empty, IconButton};

const SIDE_BY_SIDE_KEY: &str = "choir.diff.side-by-side";
/// The list of files is filled after the first screen has been drawn.
const LISTED_AFTER: std::time::Duration = std::time::Duration::from_millis(300);

/// Where a diff comes from. It is fetched again when a signal changes that this read.
pub type DiffRoute = Callback<(), Route<(), Diff>>;
/// Where a file is before the change and after it, for a diff that is not history's.
pub type Versions = Callback<(WsPath, bool), Route<(), Raw>>;

/// Something that can be done to a file, or to one of its hunks.
#[derive(Clone, Copy)]
pub struct Offer {
    pub verb: &'static str,
    pub icon: icondata_core::Icon,
    pub run: Callback<Chosen>,
}

pub struct Chosen {
    pub file: FileChange,
    pub moved_from: Option<WsPath>,
    pub hunk: Option<Vec<DiffLine>>,
}

/// What the files of one view share.
#[derive(Clone, Copy)]
struct Shared {
    /// Before and after.
    moments: Memo<[Option<Moment>; 2]>,
    versions: Option<Versions>,
    side_by_side: RwSignal<bool>,
    offers: StoredValue<Vec<Offer>>,
    review: Option<Review>,
    /// What a proof found about its hunks.
    proved: Signal<Vec<ProvedHunk>>,
    /// Whether each file that was opened or folded by hand is open. It outlasts the file's page.
    opened: StoredValue<HashMap<u64, bool>>,
    /// The file to scroll to.
    wanted: RwSignal<Option<WsPath>>,
}

/// With the lines of its first files. The view fetches the rest as they come near.
pub fn fetch_diff(route: DiffRoute) -> Fetched<Diff> {
    Fetched::new(move || api::call(route.run(()).query("brief=true")))
}

#[component]
pub fn DiffView(
    #[prop(into)] diff: Signal<Diff>,
    route: DiffRoute,
    #[prop(optional)] offers: Vec<Offer>,
    #[prop(optional)] review: Option<Review>,
    #[prop(optional)] versions: Option<Versions>,
    #[prop(optional, into)] proved: Signal<Vec<ProvedHunk>>,
    /// A file to scroll to.
    #[prop(optional)]
    wanted: RwSignal<Option<WsPath>>,
) -> impl IntoView {
    let side_by_side = RwSignal::new(storage::recall(SIDE_BY_SIDE_KEY).unwrap_or(false));
    let shared = Shared {
        moments: Memo::new(move |_| diff.with(|diff| [diff.old.clone(), diff.new.clone()])),
        versions,
        side_by_side,
        offers: StoredValue::new(offers),
        review,
        proved,
        opened: StoredValue::default(),
        wanted,
    };
    let pages = Memo::new(move |_| diff.read().files.len().div_ceil(limits::DIFF_PAGE_FILES));
    let is_listed = RwSignal::new(pages.get_untracked() <= 1);
    Tasks::new().spawn(async move {
        sleep(LISTED_AFTER).await;
        is_listed.maybe_update(|is_listed| !std::mem::replace(is_listed, true));
    });
    let toggle = move |_| {
        *side_by_side.write() ^= true;
        storage::remember(SIDE_BY_SIDE_KEY, &side_by_side.get_untracked());
    };
    let go_to = move |event| {
        let list = event_target::<leptos::web_sys::HtmlSelectElement>(&event);
        shared.wanted.set(WsPath::decode(&list.value()).ok());
        list.set_selected_index(0);
    };
    let bar = move |diff: &Diff| {
        let option = |one: &FileDiff| view! { <option value=one.file.encoded_path.encoded() label=one.file.path.clone()></option> };
        let (count, lines) =
            (plural(diff.files.len(), "file"), diff.files.iter().flat_map(|one| &one.hunks));
        let (options, is_whole) = (
            is_listed.get().then(|| diff.files.iter().map(option).collect_view()),
            diff.files.iter().all(|one| !one.is_deferred),
        );
        (!diff.files.is_empty()).then(|| view! {
            <div class="diff-bar">
                <select class="input compact" aria-label="Go to a file" on:change=go_to><option label=count></option> {options}</select>
                {is_whole.then(|| lines::counts(lines.flatten()))}
                <span class="spacer"></span>
                {marks::stepper(shared)}
                <IconButton icon=icons::LuColumns2 label="Side by side" attr:aria-pressed=move || side_by_side.get().to_string() on:click=toggle />
            </div>
        })
    };
    let before = move |diff: &Diff| {
        let is_empty = diff.files.is_empty() && diff.git.is_empty();
        let nothing = is_empty.then(|| view! { <Empty icon=icons::LuFileCheck title="No files changed" text="Caches are not listed." /> });
        view! { {nothing} <GitList changes=diff.git.clone() /> {bar(diff)} }.into_any()
    };
    let after = |Diff { more_files, skipped, .. }: &Diff| {
        let summary = format!("Not in history: {}", plural(skipped.len(), "path"));
        view! {
            {(*more_files > 0).then(|| view! { <p class="muted">{format!("{more_files} more changed files are not shown.")}</p> })}
            {(!skipped.is_empty()).then(|| view! { <details class="aside"><summary>{summary}</summary> <SkippedList skipped=skipped.clone() /></details> })}
        }
        .into_any()
    };
    view! {
        <div class="diff" class:long=move || { pages.get() > 1 } on:keydown=|event| choir_browser::glue::step_through_lines(&event)>
            {move || diff.with(before)}
            <For each=move || 0..pages.get() key=|number| *number let:number><PageView shared diff route number /></For>
            {move || diff.with(after)}
        </div>
    }
    .into_any()
}
