//! Some of a diff's files. They are fetched and drawn only while they are near, however long the diff.

use std::hash::{DefaultHasher, Hash, Hasher};

use choir_api::{Diff, FileDiff, limits};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, glue};
use choir_ui::{For, Show};
use leptos::html;
use leptos::prelude::*;

use super::file::FileView;
use super::{DiffRoute, Shared};
use crate::ui::{Loaded, nearness};

const NEAR_PIXELS: u32 = 3000;
/// For a file that has not been fetched.
const GUESSED_PIXELS: usize = 400;
/// Past this many, lines are drawn once they come near.
const LINES_AT_ONCE: usize = 100;

/// It changes whenever what is shown of the file does.
fn fingerprint(diff: &FileDiff) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&diff.file.encoded_path, &diff.note, &diff.hunks, &diff.gone, &diff.version).hash(&mut hasher);
    hasher.finish()
}

#[component]
pub(super) fn PageView(
    shared: Shared,
    diff: Signal<Diff>,
    route: DiffRoute,
    number: usize,
) -> impl IntoView {
    let listed = Memo::new(move |_| {
        let diff = diff.read();
        diff.files.chunks(limits::DIFF_PAGE_FILES).nth(number).unwrap_or_default().to_vec()
    });
    let (element, height) = (NodeRef::<html::Div>::new(), StoredValue::new(None::<usize>));
    let is_near = nearness(move || element.get().map(Into::into), NEAR_PIXELS, number == 0);
    // The first stays, so that a short diff is always whole. So does one that has the keyboard.
    let is_drawn = Memo::new(move |was_drawn: Option<&bool>| {
        let stays = |element: &web_sys::HtmlDivElement| {
            height.set_value(Some(element.offset_height() as usize));
            element.matches(":focus-within") == Ok(true)
        };
        is_near.get()
            || number == 0
            || (was_drawn == Some(&true) && element.read_untracked().as_ref().is_some_and(stays))
    });
    effect(move || {
        let (wanted, element) = (shared.wanted.get()?, element.get()?);
        let is_own = listed.read_untracked().iter().any(|one| one.file.encoded_path == wanted);
        (is_own && !is_drawn.get_untracked()).then(|| glue::scroll_to_top(&element, 0))
    });
    let room = move || {
        let guessed = || GUESSED_PIXELS * listed.read_untracked().len();
        format!("{}px", height.get_value().unwrap_or_else(guessed))
    };
    let content = move || match is_drawn.get() {
        true => files(shared, listed, route, number == 0, room),
        false => view! { <div style:height=room()></div> }.into_any(),
    };
    view! { <div class="diff-page" node_ref=element>{content}</div> }
}

fn files(
    shared: Shared,
    listed: Memo<Vec<FileDiff>>,
    route: DiffRoute,
    is_first: bool,
    room: impl Fn() -> String + Copy + Send + Sync + 'static,
) -> AnyView {
    let lacking = Memo::new(move |_| {
        let listed = listed.read();
        let paths = listed.iter().filter(|one| one.is_deferred).flat_map(FileDiff::paths);
        paths.map(|path| format!("&file={}", path.encoded())).collect::<String>()
    });
    let rest = Fetched::new(move || {
        let lacking = Some(lacking.get()).filter(|lacking| !lacking.is_empty());
        let route = lacking.map(|lacking| route.run(()).query(format!("brief=true{lacking}")));
        async move {
            let Some(route) = route else { return Ok(Vec::new()) };
            Ok(api::call(route).await?.files)
        }
    });
    let all = move || {
        let mut lines_left = if is_first { LINES_AT_ONCE } else { 0 };
        let entry = |one: &FileDiff| {
            let is_it = |other: &&FileDiff| other.file.encoded_path == one.file.encoded_path;
            let file = match one.is_deferred {
                true => rest.read(|rest| rest.iter().find(is_it).cloned())??,
                false => one.clone(),
            };
            let at_once = lines_left;
            lines_left = lines_left.saturating_sub(3 + file.line_count());
            Some((fingerprint(&file), at_once, file))
        };
        listed.read().iter().filter_map(entry).collect::<Vec<_>>()
    };
    let file = move |(print, at_once, diff)| view! { <FileView shared diff print at_once /> };
    let is_awaited = Memo::new(move |_| !lacking.read().is_empty() && rest.read(|_| ()).is_none());
    view! {
        <For each=all key=|(print, ..)| *print children=file />
        <Show when=move || is_awaited.get()><div class="awaited" style:height=room()><Loaded from=rest>""</Loaded></div></Show>
    }
    .into_any()
}
