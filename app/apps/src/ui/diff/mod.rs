//! The one view of changes: a turn's, a thread's, a checkpoint's or git's.

mod context;
mod file;
mod lines;
mod lists;
mod review;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use choir_api::{Diff, DiffLine, FileChange, FileDiff, Moment, plural};
use choir_browser::{glue, storage};
use icondata_lu as icons;
use leptos::prelude::*;

use self::file::FileView;
pub use self::lines::{diff_lines, line_counts};
pub use self::lists::{ChangeList, GitList, SkippedList};
pub use self::review::{Review, ReviewBar};
use super::{Empty, IconButton};

const SIDE_BY_SIDE_KEY: &str = "choir.diff.side-by-side";
/// Past this many lines, a file is drawn once it comes near.
const DRAWN_AT_ONCE: usize = 200;

/// Something that can be done to a file, or to one of its hunks.
#[derive(Clone, Copy)]
pub struct Offer {
    pub verb: &'static str,
    pub icon: icondata_core::Icon,
    pub run: Callback<(FileChange, Option<Vec<DiffLine>>)>,
}

/// What the files of one view share.
#[derive(Clone, Copy)]
struct Shared {
    /// Before and after.
    moments: Memo<[Option<Moment>; 2]>,
    side_by_side: RwSignal<bool>,
    offers: StoredValue<Vec<Offer>>,
    review: Option<Review>,
    ends_in_the_files: bool,
}

/// It changes whenever what is shown of the file does.
fn fingerprint(diff: &FileDiff) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&diff.file.encoded_path, &diff.note, &diff.hunks, &diff.gone).hash(&mut hasher);
    hasher.finish()
}

/// With `ends_in_the_files`, its new side is the workspace as it is now.
#[component]
pub fn DiffView(
    #[prop(into)] diff: Signal<Diff>,
    #[prop(optional)] offers: Vec<Offer>,
    #[prop(optional)] review: Option<Review>,
    #[prop(optional)] ends_in_the_files: bool,
) -> impl IntoView {
    static VIEWS: AtomicUsize = AtomicUsize::new(0);
    let number = VIEWS.fetch_add(1, Ordering::Relaxed);
    let id_of = move |print: u64| format!("diff-{number}-{print}");
    let side_by_side = RwSignal::new(storage::recall(SIDE_BY_SIDE_KEY).unwrap_or(false));
    let shared = Shared {
        moments: Memo::new(move |_| diff.with(|diff| [diff.old.clone(), diff.new.clone()])),
        side_by_side,
        offers: StoredValue::new(offers),
        review,
        ends_in_the_files,
    };
    let files = move || {
        let mut lines = 0;
        let entry = |file: &FileDiff| {
            let is_early = lines < DRAWN_AT_ONCE;
            lines += 3 + file.hunks.iter().map(Vec::len).sum::<usize>();
            (fingerprint(file), is_early, file.clone())
        };
        diff.with(|diff| diff.files.iter().map(entry).collect::<Vec<_>>())
    };
    let file = move |(print, is_early, diff)| view! { <FileView shared diff id=id_of(print) print is_early /> };
    let toggle = move |_| {
        *side_by_side.write() ^= true;
        storage::remember(SIDE_BY_SIDE_KEY, &side_by_side.get_untracked());
    };
    let go_to = move |event| {
        let list = event_target::<leptos::web_sys::HtmlSelectElement>(&event);
        glue::reveal(&list.value());
        list.set_selected_index(0);
    };
    let bar = move |diff: &Diff| {
        let option = |one: &FileDiff| view! { <option value=id_of(fingerprint(one)) label=one.file.path.clone()></option> };
        let (count, lines) =
            (plural(diff.files.len(), "file"), diff.files.iter().flat_map(|one| &one.hunks));
        (!diff.files.is_empty()).then(|| view! {
            <div class="diff-bar">
                <select class="input compact" aria-label="Go to a file" on:change=go_to><option label=count></option> {diff.files.iter().map(option).collect_view()}</select>
                {lines::counts(lines.flatten())}
                <span class="spacer"></span>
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
        <div class="diff" on:keydown=|event| glue::step_through_lines(&event)>
            {move || diff.with(before)}
            <For each=files key=|(print, ..)| *print children=file />
            {move || diff.with(after)}
        </div>
    }
    .into_any()
}
