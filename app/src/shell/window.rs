//! A window's frame, and the handle by which its app reaches it.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;

use super::layout::{Grip, Layout, Rect, Window};
use super::{Desktop, Space};
use crate::apps::{self, AppTile};
use crate::ui::IconButton;

const KEY_STEP: i32 = 24;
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

type CloseCheck = Arc<dyn Fn() -> LocalBoxFuture<'static, bool> + Send + Sync>;

#[derive(Clone, Copy)]
pub struct WindowHandle {
    id: u32,
    pub desktop: Desktop,
    pub space: Space,
    /// Kept with the layout, so the app finds it again after a reload.
    pub subject: Memo<Option<String>>,
    pub is_front: Memo<bool>,
    close_check: StoredValue<Option<CloseCheck>>,
}

impl WindowHandle {
    pub fn set_subject(self, subject: Option<String>) {
        self.change(|window| window.subject = subject);
    }

    pub fn set_caption(self, caption: Option<String>) {
        self.change(|window| window.caption = caption);
    }

    /// Runs when the person closes the window, which stays open if it answers false.
    pub fn before_close<F: Future<Output = bool> + 'static>(
        self,
        check: impl Fn() -> F + Send + Sync + 'static,
    ) {
        self.close_check.set_value(Some(Arc::new(move || check().boxed_local())));
    }

    pub fn close(self) {
        self.space.layout.update(|layout| layout.close(self.id));
    }

    fn ask_to_close(self) {
        let check = self.close_check.get_value().map(|check| check());
        self.desktop.tasks.spawn(async move {
            if futures::future::OptionFuture::from(check).await != Some(false) {
                self.close();
            }
        });
    }

    fn change(self, change: impl FnOnce(&mut Window)) {
        self.space.layout.update(|layout| layout.change(self.id, change));
    }

    fn raise(self) {
        if self.is_front.try_get_untracked() == Some(false) {
            self.space.layout.update(|layout| layout.raise(self.id));
        }
    }
}

pub fn title_of(window: &Window) -> String {
    let name = apps::find(&window.app).map_or("", |app| app.name);
    window.caption.as_ref().map_or(name.into(), |caption| format!("{caption} – {name}"))
}

#[component]
pub fn WindowFrame(id: u32) -> impl IntoView {
    let space = expect_context::<Space>();
    let state =
        Memo::new(move |_| space.layout.with(|layout| layout.get(id).cloned().unwrap_or_default()));
    let app = state.with_untracked(|window| apps::find(&window.app))?;
    let handle = WindowHandle {
        id,
        desktop: expect_context(),
        space,
        subject: Memo::new(move |_| state.with(|window| window.subject.clone())),
        is_front: Memo::new(move |_| space.layout.with(Layout::front) == Some(id)),
        close_check: StoredValue::new(None),
    };
    let depth = Memo::new(move |_| {
        space.layout.with(|layout| layout.windows.iter().position(|window| window.id == id))
    });
    let rect = Memo::new(move |_| state.with(|window| window.rect).fitted(space.area.get()));
    let maximised = move || state.with(|window| window.maximised);
    let placement = move || {
        let (Rect { x, y, width, height }, depth) = (rect.get(), depth.get().unwrap_or_default());
        format!("translate:{x}px {y}px;width:{width}px;height:{height}px;z-index:{depth}")
    };

    let drag = StoredValue::new(None::<(Grip, Rect, i32, i32)>);
    let place = move |from: Rect, grip, by| {
        handle.change(|window| window.rect = from.dragged(grip, by, space.area.get_untracked()))
    };
    let grab = move |grip: Grip| {
        move |event: PointerEvent| {
            if event.button() == 0 && !untrack(maximised) {
                let _ = event_target::<web_sys::Element>(&event)
                    .set_pointer_capture(event.pointer_id());
                drag.set_value(Some((
                    grip,
                    rect.get_untracked(),
                    event.client_x(),
                    event.client_y(),
                )));
            }
        }
    };
    let follow = move |event: PointerEvent| {
        if let Some((grip, from, x, y)) = drag.try_get_value().flatten() {
            place(from, grip, (event.client_x() - x, event.client_y() - y));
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
        place(
            rect.get_untracked(),
            if event.shift_key() { Grip::Edge(1, 1) } else { Grip::Title },
            by,
        );
    };
    let toggle_maximised = move |_| handle.change(|window| window.maximised = !window.maximised);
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
            on:pointerdown=move |_| handle.raise()
            on:focusin=move |_| handle.raise()
            on:pointermove=follow
            on:lostpointercapture=move |_| drag.set_value(None)
        >
            <header class="window-bar">
                <h2
                    tabindex="0"
                    aria-description="Arrow keys move the window. With Shift they resize it."
                    on:pointerdown=grab(Grip::Title)
                    on:dblclick=toggle_maximised
                    on:keydown=nudge
                >
                    <AppTile app />
                    <span>{move || state.with(title_of)}</span>
                </h2>
                <IconButton icon=icons::LuMinus label="Minimise" on:click=move |_| handle.change(|window| window.minimised = true) />
                <IconButton icon=icons::LuSquare label="Maximise" attr:aria-pressed=move || maximised().to_string() on:click=toggle_maximised />
                <IconButton icon=icons::LuX label="Close" class:close=true on:click=move |_| handle.ask_to_close() />
            </header>
            <div class="window-body">{(app.view)(handle)}</div>
            {edges}
        </section>
    })
}
