//! One entry of a folder.

use choir_api::{FileEntry, FileKind};
use choir_browser::{drag, glue};
use choir_desktop::apps::opening::{self, Kind};
use icondata_lu as icons;
use leptos::ev::{DragEvent, MouseEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::listing::Grid;
use super::selection::Selection;
use super::{Browser, allow_drop};
use crate::ui::{Icon, format};

/// A thumbnail is the image itself, so a larger one keeps its icon.
const THUMBNAIL_BYTES: u64 = 12_000_000;

#[component]
pub fn Item(
    browser: Browser,
    selection: Selection,
    grid: Memo<Grid>,
    total: Memo<usize>,
    place: usize,
    entry: FileEntry,
) -> impl IntoView {
    let FileEntry { name, encoded_path: path, kind, size, modified_at, opens_as_folder } =
        entry.clone();
    let (entry, is_target, is_broken) =
        (StoredValue::new(entry), RwSignal::new(false), RwSignal::new(false));
    let icon = match (kind, opens_as_folder) {
        (FileKind::Symlink, true) => icons::LuFolderSymlink,
        (FileKind::Symlink, false) => icons::LuFileSymlink,
        (FileKind::Other, _) => icons::LuCable,
        _ => opening::icon_of(&path, opens_as_folder),
    };
    let (media, url) = (
        Kind::of(&path),
        format!("{}?v={modified_at}", opening::file_url(browser.window.space, &path)),
    );
    let picture = move || {
        match (media, browser.arrangement.get().is_grid && kind == FileKind::File && !is_broken.get()) {
        (Kind::Image, true) if size <= THUMBNAIL_BYTES => view! { <img src=url.clone() alt="" decoding="async" draggable="false" on:error=move |_| is_broken.set(true) /> }.into_any(),
        (Kind::Video, true) => view! { <video src=format!("{url}#t=0.1") preload="metadata" muted aria-hidden="true" on:error=move |_| is_broken.set(true)></video> }.into_any(),
        _ => view! { <Icon icon /> }.into_any(),
    }
    };
    let open =
        move || entry.with_value(|entry| browser.open(&entry.encoded_path, entry.opens_as_folder));
    let click = move |event: MouseEvent| {
        event.stop_propagation();
        let is_touch = event
            .dyn_ref::<web_sys::PointerEvent>()
            .is_some_and(|pointer| pointer.pointer_type() == "touch");
        match (is_touch, selection.count()) {
            (true, 0) => open(),
            _ => selection.pick(
                place,
                event.shift_key(),
                is_touch || event.ctrl_key() || event.meta_key(),
            ),
        }
    };
    let include = move || {
        if !untrack(|| selection.has(&entry.read_value().encoded_path)) {
            selection.pick(place, false, false);
        }
    };
    let menu = move |event: MouseEvent| {
        include();
        selection.open_menu(&event);
    };
    let carry = move |event: DragEvent| {
        include();
        drag::carry(&event, &selection.paths());
    };
    let dropped = move |event: DragEvent| {
        // Otherwise it is the listing's, as the highlight showed.
        let was_target = std::mem::take(&mut *is_target.write());
        was_target.then(|| browser.take_drop(&event, entry.get_value().encoded_path));
    };
    view! {
        <div role="option" class="item" id=selection.element_id(place) draggable="true" title=name.clone()
            class:folder=opens_as_folder class:target=is_target class:cursor=move || selection.cursor.get() == Some(place)
            aria-selected=move || selection.has(&path).to_string() aria-posinset=place + 1 aria-setsize=total
            style=move || format!("--x:{};--y:{}", place % grid.get().columns, place / grid.get().columns)
            on:click=click on:dblclick=move |_| open() on:contextmenu=menu on:dragstart=carry on:drop=dropped
            on:dragover=move |event| is_target.set(opens_as_folder && allow_drop(event))
            on:dragleave=move |event| if drag::has_left(&event) { is_target.set(false) }>
            <span class="picture">{picture}</span>
            <span class="name">{name.clone()}</span>
            <span class="size">{(kind == FileKind::File).then(|| format::bytes(size))}</span>
            <time class="when">{glue::time(modified_at)}</time>
            <span class="more" aria-hidden="true" on:click=menu><Icon icon=icons::LuEllipsis /></span>
        </div>
    }
}
