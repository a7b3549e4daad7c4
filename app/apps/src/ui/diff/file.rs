//! One file of a diff.

use choir_api::endpoints::{Raw, Route};
use choir_api::{Change, FileDiff, Moment, WsPath};
use choir_browser::glue;
use choir_browser::tasks::effect;
use choir_desktop::apps::opening::{self, Kind};
use choir_desktop::{Desktop, WorkspaceState, apps};
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::html;
use leptos::prelude::*;

use super::hunks::Hunks;
use super::lines::line_counts;
use super::lists::badge;
use super::{Chosen, Offer, Shared, marks};
use crate::ui::{Icon, IconButton, MenuItem, once_near, past};

/// How the names end of files that a tool writes. They start folded.
const GENERATED: [&str; 10] = [
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".snap",
    ".pb.go",
    "_pb2.py",
];
const SIDES: [(&str, bool); 2] = [("Before", false), ("After", true)];
/// What is above a file may still change its height as it is drawn.
const SETTLING_FRAMES: u32 = 8;
pub const LINE_PIXELS: usize = 21;
/// Farther than its lines, so that their colours are there before them.
const NEAR_PIXELS: u32 = 1200;

#[component]
pub(super) fn FileView(
    shared: Shared,
    diff: FileDiff,
    print: u64,
    at_once: usize,
) -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let (file, moved_from, counts) =
        (diff.file.clone(), diff.moved_from.clone(), line_counts(&diff.hunks));
    let height =
        format!("{}px", LINE_PIXELS * diff.hunks.iter().map(|hunk| hunk.len() + 1).sum::<usize>());
    let is_gone = !diff.gone.is_empty() && diff.gone.len() == diff.hunks.len();
    let (diff, name) = (StoredValue::new(diff), file.path.clone());
    let is_generated = GENERATED.iter().any(|end| name.ends_with(end));
    let is_seen = move || shared.review.is_some_and(|review| review.has_seen(print));
    let by_hand = shared.opened.read_value().get(&print).copied();
    let is_open = RwSignal::new(by_hand.unwrap_or(!is_generated && !untrack(is_seen)));
    let set_open = move |is: bool| {
        shared.opened.write_value().insert(print, is);
        is_open.set(is);
    };
    let element = NodeRef::<html::Div>::new();
    let is_drawn = once_near(move || element.get().map(Into::into), NEAR_PIXELS, at_once > 0);
    effect(move || {
        let is_wanted = shared.wanted.read().as_ref() == Some(&diff.read_value().file.encoded_path);
        glue::scroll_to_top(&*element.get().filter(|_| is_wanted)?, SETTLING_FRAMES);
        shared.wanted.set(None);
        Some(())
    });
    let menu = move |event: MouseEvent| {
        let path = diff.read_value().file.encoded_path.clone();
        let view = |(name, is_after): (&str, bool)| {
            let (at, path) = untrack(|| in_history(shared, &diff.read_value(), is_after))?;
            Some(MenuItem::new(
                format!("View it {} this change", name.to_lowercase()),
                icons::LuEye,
                move || past::show_file(desktop, space, at.clone(), path.clone()),
            ))
        };
        let mut items: Vec<_> = SIDES.into_iter().filter_map(view).collect();
        let (own, exists) = (path.clone(), diff.read_value().file.change != Change::Deleted);
        items.extend(exists.then(|| {
            MenuItem::new("Open it", icons::LuPenLine, move || opening::open(space, &own, false))
        }));
        items.push(MenuItem::new("All its versions", icons::LuHistory, move || {
            space.open(&apps::HISTORY, Some(path.encoded()))
        }));
        desktop.menus.open(&event, items);
    };
    let offer = |Offer { verb, icon, run }| {
        let (file, moved_from) = (file.clone(), moved_from.clone());
        let choose = move |_| {
            run.run(Chosen { file: file.clone(), moved_from: moved_from.clone(), hunk: None })
        };
        view! { <IconButton icon label=format!("{verb} {name}") on:click=choose /> }
    };
    let offers =
        shared.offers.get_value().into_iter().filter(|_| !is_gone).map(offer).collect_view();
    let seen = shared.review.map(|review| {
        let mark = move |_| {
            let is_now = !untrack(is_seen);
            review.set_seen(print, is_now);
            set_open(!is_now);
        };
        view! { <IconButton icon=icons::LuCheck label=format!("Seen: {name}") attr:aria-pressed=move || is_seen().to_string() on:click=mark /> }
    });
    let guess = height.clone();
    let guess = move || format!("auto calc({} + 36px)", if is_open.get() { &guess } else { "0px" });
    let body = move || match (is_open.get(), is_drawn.get()) {
        (false, _) => ().into_any(),
        (true, false) => view! { <div style:height=height.clone()></div> }.into_any(),
        (true, true) => {
            view! { <Pictures shared diff print /> <Hunks shared diff at_once /> }.into_any()
        }
    };
    view! {
        <div class="file-diff" style:contain-intrinsic-block-size=guess node_ref=element>
            <header>
                <button class="file-name" aria-expanded=move || is_open.get().to_string() on:click=move |_| set_open(!is_open.get_untracked())>
                    <Icon icon=icons::LuChevronRight /> <span class="path">{name.clone()}</span>
                </button>
                {is_generated.then(|| view! { <span class="badge neutral">"Generated"</span> })}
                {move || marks::count(shared, &diff.read_value())}
                {counts} {if moved_from.is_some() { view! { <span class="badge accent">"Moved"</span> }.into_any() } else { badge(file.change).into_any() }} {offers} {seen}
                <IconButton icon=icons::LuEllipsis label=format!("More for {name}") on:click=menu />
            </header>
            {body}
        </div>
    }
    .into_any()
}

fn path_on(diff: &FileDiff, is_after: bool) -> Option<WsPath> {
    let (own, lacking) = (&diff.file, if is_after { Change::Deleted } else { Change::Added });
    let old = diff.moved_from.clone().filter(|_| !is_after);
    (own.change != lacking).then(|| old.unwrap_or(own.encoded_path.clone()))
}

fn in_history(shared: Shared, diff: &FileDiff, is_after: bool) -> Option<(Moment, WsPath)> {
    shared.moments.read()[usize::from(is_after)].clone().zip(path_on(diff, is_after))
}

pub(super) fn version(
    shared: Shared,
    space: WorkspaceState,
    diff: &FileDiff,
    is_after: bool,
) -> Option<Route<(), Raw>> {
    match shared.versions {
        Some(versions) => Some(versions.run((path_on(diff, is_after)?, is_after))),
        None => {
            in_history(shared, diff, is_after).map(|(at, path)| past::file_route(space, &at, &path))
        }
    }
}

#[component]
fn Pictures(shared: Shared, diff: StoredValue<FileDiff>, print: u64) -> impl IntoView {
    let space = expect_context::<WorkspaceState>();
    let (file, note) = diff.with_value(|diff| (diff.file.clone(), diff.note.clone()));
    let path = file.encoded_path;
    let is_image = Kind::of(&path) == Kind::Image
        && note.as_deref().is_none_or(|note| !note.starts_with("Not in history"));
    // A page keeps one picture for each address.
    let side = |(name, is_after)| {
        Some((
            name,
            version(shared, space, &diff.read_value(), is_after)?
                .query(format!("version={print}"))
                .url(),
        ))
    };
    let urls: Vec<_> = untrack(|| SIDES.into_iter().filter_map(side).collect());
    let is_shown = is_image && !urls.is_empty();
    let picture = |(name, url): (&'static str, String)| view! { <figure><img src=url alt="" loading="lazy" /> <figcaption>{name}</figcaption></figure> };
    view! {
        {note.filter(|note| !is_shown || !note.starts_with("Binary")).map(|note| view! { <p class="diff-note">{note}</p> })}
        {is_shown.then(|| view! { <div class="diff-images">{urls.into_iter().map(picture).collect_view()}</div> })}
    }
}
