//! Drawing things only as they come into view.

use choir_browser::glue;
use choir_browser::tasks::effect;
use leptos::prelude::*;
use web_sys::HtmlElement;

/// Whether the element is in its scroller's view, or within `margin` pixels of it.
pub fn nearness(
    element: impl Fn() -> Option<HtmlElement> + 'static,
    margin: u32,
    at_first: bool,
) -> RwSignal<bool> {
    let is_near = RwSignal::new(at_first);
    watch(element, margin, move |near| {
        _ = is_near.try_maybe_update(|old| (std::mem::replace(old, near) != near, ()))
    });
    is_near
}

/// Whether it ever was.
pub fn once_near(
    element: impl Fn() -> Option<HtmlElement> + 'static,
    margin: u32,
    at_first: bool,
) -> RwSignal<bool> {
    let was_near = RwSignal::new(at_first);
    let until_then = move || element().filter(|_| !was_near.get());
    watch(until_then, margin, move |near| _ = near.then(|| was_near.try_set(true)));
    was_near
}

fn watch(
    element: impl Fn() -> Option<HtmlElement> + 'static,
    margin: u32,
    tell: impl Fn(bool) + Copy + 'static,
) {
    effect(move || {
        let stop =
            StoredValue::new_local(glue::watch_nearness(&element()?, margin, glue::callback(tell)));
        on_cleanup(move || _ = stop.try_with_value(|stop| stop.call0(stop)));
        Some(())
    });
}
