//! Dragging between apps, and from the person's own machine.

use choir_api::WsPath;
use leptos::ev::DragEvent;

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

pub fn carry(event: &DragEvent, paths: &[WsPath]) {
    event.data_transfer().map(|data| {
        data.set_data(PATHS, &paths.iter().map(WsPath::encoded).collect::<Vec<_>>().join(" "))
    });
}

pub fn paths(event: &DragEvent) -> Vec<WsPath> {
    let text = event.data_transfer().and_then(|data| data.get_data(PATHS).ok()).unwrap_or_default();
    text.split_whitespace().filter_map(|path| WsPath::decode(path).ok()).collect()
}
