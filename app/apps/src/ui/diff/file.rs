//! One file of a diff.

use std::collections::BTreeMap;

use choir_api::{Change, DiffLine, FileDiff, Moment, WsPath, plural};
use choir_browser::tasks::{Tasks, effect};
use choir_browser::{api, glue};
use choir_desktop::apps::opening::{self, Kind};
use choir_desktop::{Desktop, WorkspaceState, apps};
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::lines::{Colours, LineActions, line_counts, rows};
use super::lists::badge;
use super::{Offer, Shared, context};
use crate::ui::{Icon, IconButton, MenuItem, past};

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
const EXPANDED_BYTES: usize = 512 * 1024;
const LINE_PIXELS: usize = 21;

#[component]
pub(super) fn FileView(
    shared: Shared,
    diff: FileDiff,
    id: String,
    print: u64,
    is_early: bool,
) -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let (file, counts) = (diff.file.clone(), line_counts(&diff.hunks));
    let height =
        format!("{}px", LINE_PIXELS * diff.hunks.iter().map(|hunk| hunk.len() + 1).sum::<usize>());
    let is_gone = !diff.gone.is_empty() && diff.gone.len() == diff.hunks.len();
    let (diff, name) = (StoredValue::new(diff), file.path.clone());
    let is_generated = GENERATED.iter().any(|end| name.ends_with(end));
    let is_seen = move || shared.review.is_some_and(|review| review.has_seen(print));
    let (is_open, is_near) =
        (RwSignal::new(!is_generated && !untrack(is_seen)), RwSignal::new(is_early));
    let element = NodeRef::<html::Div>::new();
    effect(move || {
        let near = move |is: JsValue| _ = is.is_truthy().then(|| is_near.try_set(true));
        element
            .get()
            .filter(|_| !is_early)
            .map(|element| glue::watch_nearness(&element, glue::callback(near)))
    });
    let is_drawn = Memo::new(move |_| is_near.get());
    let menu = move |event: MouseEvent| {
        let path = diff.read_value().file.encoded_path.clone();
        let view = |(name, at): (&str, Moment)| {
            let path = path.clone();
            MenuItem::new(
                format!("View it {} this change", name.to_lowercase()),
                icons::LuEye,
                move || past::show_file(desktop, space, at.clone(), path.clone()),
            )
        };
        let mut items: Vec<_> = untrack(|| sides(shared, diff)).into_iter().map(view).collect();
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
        let file = file.clone();
        view! { <IconButton icon label=format!("{verb} {name}") on:click=move |_| run.run((file.clone(), None)) /> }
    };
    let offers =
        shared.offers.get_value().into_iter().filter(|_| !is_gone).map(offer).collect_view();
    let seen = shared.review.map(|review| {
        let mark = move |_| {
            let is_now = !untrack(is_seen);
            review.set_seen(print, is_now);
            is_open.set(!is_now);
        };
        view! { <IconButton icon=icons::LuCheck label=format!("Seen: {name}") attr:aria-pressed=move || is_seen().to_string() on:click=mark /> }
    });
    let body = move || match (is_open.get(), is_drawn.get()) {
        (false, _) => ().into_any(),
        (true, false) => view! { <div style:height=height.clone()></div> }.into_any(),
        (true, true) => view! { <Pictures shared diff /> <Hunks shared diff /> }.into_any(),
    };
    view! {
        <div class="file-diff" id=id node_ref=element>
            <header>
                <button class="file-name" aria-expanded=move || is_open.get().to_string() on:click=move |_| *is_open.write() ^= true>
                    <Icon icon=icons::LuChevronRight /> <span class="path">{name.clone()}</span>
                </button>
                {is_generated.then(|| view! { <span class="badge neutral">"Generated"</span> })}
                {counts} {badge(file.change)} {offers} {seen}
                <IconButton icon=icons::LuEllipsis label=format!("More for {name}") on:click=menu />
            </header>
            {body}
        </div>
    }
    .into_any()
}

/// Those of the two that history has, and that have the file.
fn sides(shared: Shared, diff: StoredValue<FileDiff>) -> Vec<(&'static str, Moment)> {
    let (change, all) =
        (diff.read_value().file.change, [("Before", Change::Added), ("After", Change::Deleted)]);
    let side = |((name, lacking), at): ((&'static str, Change), Option<Moment>)| {
        Some((name, at.filter(|_| change != lacking)?))
    };
    all.into_iter().zip(shared.moments.get()).filter_map(side).collect()
}

#[component]
fn Pictures(shared: Shared, diff: StoredValue<FileDiff>) -> impl IntoView {
    let space = expect_context::<WorkspaceState>();
    let (file, note) = diff.with_value(|diff| (diff.file.clone(), diff.note.clone()));
    let path = file.encoded_path;
    let is_image = Kind::of(&path) == Kind::Image
        && note.as_deref().is_none_or(|note| !note.starts_with("Not in history"));
    let past = untrack(|| sides(shared, diff)).into_iter();
    let mut urls: Vec<_> =
        past.map(|(name, at)| (name, past::file_route(space, &at, &path).url())).collect();
    let is_on_disk = shared.ends_in_the_files && file.change != Change::Deleted;
    urls.extend(is_on_disk.then(|| ("Now", opening::file_url(space, &path))));
    let is_shown = is_image && !urls.is_empty();
    let picture = |(name, url): (&'static str, String)| view! { <figure><img src=url alt="" loading="lazy" /> <figcaption>{name}</figcaption></figure> };
    view! {
        {note.filter(|note| !is_shown || note != "Binary file").map(|note| view! { <p class="diff-note">{note}</p> })}
        {is_shown.then(|| view! { <div class="diff-images">{urls.into_iter().map(picture).collect_view()}</div> })}
    }
}

#[component]
fn Hunks(shared: Shared, diff: StoredValue<FileDiff>) -> impl IntoView {
    let (desktop, space, tasks) =
        (expect_context::<Desktop>(), expect_context::<WorkspaceState>(), Tasks::new());
    let path: StoredValue<WsPath> = StoredValue::new(diff.read_value().file.encoded_path.clone());
    let (count, is_plain) = diff
        .with_value(|it| (it.hunks.len(), it.note.is_none() && it.file.change == Change::Modified));
    let gaps = RwSignal::new(BTreeMap::<usize, Vec<DiffLine>>::new());
    // Each hunk with the gap before it, and then the last gap.
    let blocks = Memo::new(move |_| {
        let block = |at| {
            gaps.read()
                .get(&at)
                .into_iter()
                .chain(diff.read_value().hunks.get(at))
                .flatten()
                .cloned()
                .collect()
        };
        (0..=count).map(block).collect::<Vec<Vec<DiffLine>>>()
    });
    let colours = RwSignal::new(Colours::new());
    effect(move || {
        let (lines, name) =
            (serde_json::to_string(&*blocks.read()).ok()?, path.read_value().display_name());
        // Plain text is good enough if the languages cannot be fetched.
        tasks.spawn(async move {
            let found =
                glue::colour_lines(&name, &lines).await.ok().and_then(|json| json.as_string());
            colours
                .set(found.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default());
        });
        Some(())
    });
    let source = move || match shared.moments.get_untracked() {
        [_, Some(at)] => Some(past::file_route(space, &at, &path.read_value())),
        _ => shared.ends_in_the_files.then(|| opening::file_route(space, &path.read_value())),
    };
    let expand = move |at: usize| {
        tasks.spawn(async move {
            let Some(route) = source() else { return };
            let Some(bytes) = desktop.dialogs.report(api::few_bytes(&route, EXPANDED_BYTES).await)
            else {
                return;
            };
            match bytes.and_then(|bytes| {
                context::lines_in_gap(
                    &diff.read_value().hunks,
                    at,
                    &String::from_utf8_lossy(&bytes),
                )
            }) {
                Some(lines) => _ = gaps.write().insert(at, lines),
                None => desktop.dialogs.warn(
                    "That file is over 512 KiB, or has other changes too. Open it to see more."
                        .into(),
                ),
            }
        })
    };
    let head = move |at: usize| {
        let (hidden, is_gone) =
            diff.with_value(|it| (context::gap(&it.hunks, at), it.gone.contains(&at)));
        let text = if at == count {
            "Show the rest".into()
        } else {
            format!("Show {}", plural(hidden.len(), "more line"))
        };
        let can_expand = !hidden.is_empty() && source().is_some() && !gaps.read().contains_key(&at);
        let offer = move |Offer { verb, icon, run }| {
            let line = diff.read_value().hunks[at]
                .iter()
                .find(|line| !line.is_context())
                .and_then(|line| line.new.or(line.old));
            let label =
                format!("{verb} hunk at line {} of {}", line.unwrap_or(1), *path.read_value());
            let choose = move |_| {
                run.run(diff.with_value(|it| (it.file.clone(), Some(it.hunks[at].clone()))))
            };
            view! { <button aria-label=label on:click=choose><Icon icon /> {verb} " hunk"</button> }
        };
        let offers: Vec<_> = shared
            .offers
            .get_value()
            .into_iter()
            .filter(|_| is_plain && at < count && !is_gone)
            .map(offer)
            .collect();
        (can_expand || is_gone || !offers.is_empty()).then(|| view! {
            <tr class="hunk-head"><td colspan="6"><div>
                {can_expand.then(|| view! { <button on:click=move |_| expand(at)><Icon icon=icons::LuUnfoldVertical /> {text}</button> })}
                <span class="spacer"></span>
                {is_gone.then(|| view! { <span class="badge warning">"No longer in the file"</span> })}
                {offers}
            </div></td></tr>
        })
    };
    let actions = LineActions { space, path, review: shared.review };
    let block = move |at: usize| {
        let lines = move || {
            let (blocks, colours) = (blocks.read(), colours.read());
            let own = colours.get(at).filter(|own| own.len() == blocks[at].len());
            rows(&blocks[at], own.map(Vec::as_slice), shared.side_by_side.get(), Some(actions))
        };
        view! { <tbody>{move || head(at)} {lines}</tbody> }
    };
    (count > 0).then(|| view! { <table class="diff-lines" class:side-by-side=shared.side_by_side>{(0..=count).map(block).collect_view()}</table> })
}
