//! Dragging between apps, and from the person's own machine.

use choir_api::WsPath;
use leptos::ev::DragEvent;
use wasm_bindgen::JsCast;

const PATHS: &str = "application/x-choir-paths";

fn has(event: &DragEvent, kind: &str) -> bool {
    event.data_transfer().is_some_and(|data| data.types().includes(&kind.into(), 0))
}

pub fn has_paths(event: &DragEvent) -> bool {
    has(event, PATHS)
}

/// Chromium also offers a dragged thumbnail as a file.
pub fn has_files(event: &DragEvent) -> bool {
    has(event, "Files") && !has_paths(event)
}

/// False when the pointer has only gone from one part of the element to another.
pub fn has_left(event: &DragEvent) -> bool {
    let node = |target: web_sys::EventTarget| target.dyn_into::<web_sys::Node>().ok();
    let next = event.related_target().and_then(node);
    !event.current_target().and_then(node).is_some_and(|own| own.contains(next.as_ref()))
}

pub fn carry(event: &DragEvent, paths: &[WsPath]) {
    event.data_transfer().map(|data| {
        data.set_data(PATHS, &paths.iter().map(WsPath::encoded).collect::<Vec<_>>().join(" "))
    });
}

pub fn paths(event: &DragEvent) -> Vec<WsPath> {
    let text = event.data_transfer().and_then(|data| data.get_data(PATHS).ok()).unwrap_or_default();
    text.split_whitespace().filter_map(|path| WsPath::decode(path).ok()).collect()
}
