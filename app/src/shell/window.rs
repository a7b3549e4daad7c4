//! A window's frame.

use choir_browser::{drag, glue};
use choir_desktop::apps::{self, AppBody, AppTile};
use choir_desktop::layout::{Grip, Rect, Window};
use choir_desktop::snap::Snap;
use choir_desktop::{WindowHandle, WorkspaceState};
use choir_ui::{IconButton, MenuItem};
use icondata_lu as icons;
use leptos::ev::{DragEvent, KeyboardEvent, MouseEvent, PointerEvent};
use leptos::html;
use leptos::prelude::*;

const KEY_STEP: i32 = 24;
/// A press that moves less is a click, and must not pull a window off its snap.
const LEAST_DRAG: i32 = 4;
const EDGES: [(&str, i8, i8); 8] = [
    ("n", 0, -1),
    ("s", 0, 1),
    ("w", -1, 0),
    ("e", 1, 0),
    ("nw", -1, -1),
    ("ne", 1, -1),
    ("sw", -1, 1),
    ("se", 1, 1),
];
const SNAPS: [(&str, icondata_core::Icon, i8, i8); 6] = [
    ("Left half", icons::LuPanelLeft, -1, 0),
    ("Right half", icons::LuPanelRight, 1, 0),
    ("Top left", icons::LuArrowUpLeft, -1, -1),
    ("Top right", icons::LuArrowUpRight, 1, -1),
    ("Bottom left", icons::LuArrowDownLeft, -1, 1),
    ("Bottom right", icons::LuArrowDownRight, 1, 1),
];

#[derive(Clone, Copy)]
struct Held {
    grip: Grip,
    from: Rect,
    pointer: (i32, i32),
    /// Where the window area starts on the page.
    top: i32,
}

pub fn title_of(window: &Window) -> String {
    let name = apps::find(&window.app).map_or("", |app| app.name);
    window.caption.as_ref().map_or(name.into(), |caption| format!("{caption} – {name}"))
}

#[component]
pub fn WindowFrame(id: u32) -> impl IntoView {
    let (space, element) = (expect_context::<WorkspaceState>(), NodeRef::<html::Section>::new());
    let state =
        Memo::new(move |_| space.layout.with(|layout| layout.get(id).cloned().unwrap_or_default()));
    let app = state.with_untracked(|window| apps::find(&window.app))?;
    let handle = WindowHandle::new(id, state);
    let depth = Memo::new(move |_| {
        space.layout.with(|layout| layout.windows.iter().position(|window| window.id == id))
    });
    // A drag touches the layout only when it ends, so the other windows do no work meanwhile.
    let (held, dragged) = (StoredValue::new(None::<Held>), RwSignal::new(None::<Rect>));
    let rect = Memo::new(move |_| {
        dragged.get().unwrap_or_else(|| state.with(|window| window.shown(space.area.get())))
    });
    let maximised = move || {
        state.with(|window| window.snap == Some(Snap::Full)) && dragged.with(Option::is_none)
    };
    let placement = move || {
        let (Rect { x, y, width, height }, depth) = (rect.get(), depth.get().unwrap_or_default());
        format!("translate:{x}px {y}px;width:{width}px;height:{height}px;z-index:{depth}")
    };

    let grab = move |grip: Grip| {
        move |event: PointerEvent| {
            let (area, mut from) = (space.area.get_untracked(), rect.get_untracked());
            if event.button() != 0 || area.is_phone() {
                return;
            }
            let _ =
                event_target::<web_sys::Element>(&event).set_pointer_capture(event.pointer_id());
            if let Some(own) = state.with_untracked(|window| {
                window.snap.filter(|_| grip == Grip::Title).map(|_| window.rect.fitted(area))
            }) {
                from = Rect {
                    x: event.client_x() - own.width * (event.client_x() - from.x) / from.width,
                    y: from.y,
                    ..own
                };
            }
            let top = element
                .get_untracked()
                .and_then(|frame| frame.parent_element())
                .map_or(0, |area| area.get_bounding_client_rect().top() as i32);
            held.set_value(Some(Held {
                grip,
                from,
                pointer: (event.client_x(), event.client_y()),
                top,
            }));
        }
    };
    let follow = move |event: PointerEvent| {
        let Some(Held { grip, from, pointer: (x, y), top }) = held.try_get_value().flatten() else {
            return;
        };
        let (by, area) = ((event.client_x() - x, event.client_y() - y), space.area.get_untracked());
        if dragged.with_untracked(Option::is_some) || by.0.abs().max(by.1.abs()) >= LEAST_DRAG {
            dragged.set(Some(from.dragged(grip, by, area)));
            let snap = Snap::at((event.client_x(), event.client_y() - top), area)
                .filter(|_| grip == Grip::Title);
            if snap != space.snap_preview.get_untracked() {
                space.snap_preview.set(snap);
            }
        }
    };
    let release = move |_| {
        held.set_value(None);
        let snap = space.snap_preview.write().take();
        if let Some(rect) = dragged.try_write().and_then(|mut dragged| dragged.take()) {
            handle.change(|window| {
                (window.snap, window.rect) = (snap, if snap.is_some() { window.rect } else { rect })
            });
        }
    };
    let nudge = move |event: KeyboardEvent| {
        let by = match event.key().as_str() {
            "ArrowLeft" => (-KEY_STEP, 0),
            "ArrowRight" => (KEY_STEP, 0),
            "ArrowUp" => (0, -KEY_STEP),
            "ArrowDown" => (0, KEY_STEP),
            _ => return,
        };
        event.prevent_default();
        let moved = rect.get_untracked().dragged(
            if event.shift_key() { Grip::Edge(1, 1) } else { Grip::Title },
            by,
            space.area.get_untracked(),
        );
        handle.change(|window| (window.snap, window.rect) = (None, moved));
    };
    let menu = move |event: MouseEvent| {
        let snap = |(label, icon, x, y)| {
            MenuItem::new(label, icon, move || {
                handle.change(|window| window.snap = Some(Snap::Part(x, y)))
            })
        };
        let close = MenuItem::new("Close", icons::LuX, move || handle.ask_to_close()).apart();
        handle.desktop.menus.open(&event, SNAPS.into_iter().map(snap).chain([close]).collect());
    };
    let accepts = move |event: &DragEvent| {
        handle
            .drop_target
            .get_value()
            .filter(|_| drag::has_paths(event))
            .inspect(|_| event.prevent_default())
    };
    let dropped = move |event: DragEvent| {
        if let Some(target) = accepts(&event) {
            handle.raise();
            target.run(drag::paths(&event));
        }
    };

    space.closers.write_value().insert(id, Callback::new(move |()| handle.ask_to_close()));
    Effect::new(move || {
        if let Some(frame) = element.get().filter(|_| handle.is_front.get()) {
            space.refocus.track();
            glue::focus_within(&frame);
        }
    });
    let edges = EDGES.map(|(side, x, y)| view! { <div class="window-edge" data-side=side on:pointerdown=grab(Grip::Edge(x, y))></div> });
    Some(view! {
        <section
            class="window"
            class:front=handle.is_front
            class:maximised=maximised
            hidden=move || state.with(|window| window.minimised)
            aria-label=move || state.with(title_of)
            data-app=app.id
            style=placement
            node_ref=element
            on:pointerdown=move |_| handle.raise()
            on:focusin=move |_| handle.raise()
            on:pointermove=follow
            on:lostpointercapture=release
            on:dragover=move |event| _ = accepts(&event)
            on:drop=dropped
        >
            <header class="window-bar" on:contextmenu=menu>
                <h2
                    tabindex="0"
                    aria-description="Arrow keys move the window. With Shift they resize it."
                    on:pointerdown=grab(Grip::Title)
                    on:dblclick=move |_| handle.change(Window::toggle_maximised)
                    on:keydown=nudge
                >
                    <AppTile app /> <span>{move || state.with(title_of)}</span>
                </h2>
                <IconButton icon=icons::LuMinus label="Minimise" on:click=move |_| handle.change(|window| window.minimised = true) />
                <IconButton icon=icons::LuSquare label="Maximise" attr:aria-pressed=move || maximised().to_string() on:click=move |_| handle.change(Window::toggle_maximised) />
                <IconButton icon=icons::LuX label="Close" class:close=true on:click=move |_| handle.ask_to_close() />
            </header>
            <div class="window-body"><AppBody app window=handle loaded=Callback::new(move |()| space.refocus.notify()) /></div>
            {edges}
        </section>
    })
}
