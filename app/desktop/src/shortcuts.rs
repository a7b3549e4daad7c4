//! The desktop's shortcuts. All take Alt and Shift, and none is one that a browser keeps for itself.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::WorkspaceState;
use super::layout::Window;
use super::snap::Snap;
use crate::PaletteMode;
use crate::apps::{self, Instances, find};

pub struct Shortcut {
    /// By its place on the keyboard, because Alt changes what a key types.
    code: &'static str,
    pub key: &'static str,
    pub name: &'static str,
    pub run: fn(WorkspaceState),
}

const fn shortcut(
    code: &'static str,
    key: &'static str,
    name: &'static str,
    run: fn(WorkspaceState),
) -> Shortcut {
    Shortcut { code, key, name, run }
}

pub static SHORTCUTS: [Shortcut; 13] = [
    shortcut("KeyK", "K", "Find apps, files, runs and actions", |space| {
        space.palette.set(Some(PaletteMode::Everything))
    }),
    shortcut("KeyJ", "J", "Go to the prompt bar", |_| focus_prompt_bar()),
    shortcut("KeyS", "S", "Switch windows", |space| space.palette.set(Some(PaletteMode::Windows))),
    shortcut("KeyY", "Y", "Go to a waiting approval", |_| focus(".approval pre")),
    shortcut("KeyE", "E", "New terminal", |space| space.open(&apps::TERMINAL, None)),
    shortcut("KeyF", "F", "Browse files", |space| space.open(&apps::FILES, None)),
    shortcut("KeyH", "H", "Snap left, then to its quarters", |space| {
        front(space, |window| window.snap = Some(Snap::next_on_side(window.snap, -1)))
    }),
    shortcut("KeyL", "L", "Snap right, then to its quarters", |space| {
        front(space, |window| window.snap = Some(Snap::next_on_side(window.snap, 1)))
    }),
    shortcut("KeyU", "U", "Maximise the window, or let it go", |space| {
        front(space, Window::toggle_maximised)
    }),
    shortcut("KeyM", "M", "Minimise the window", |space| {
        front(space, |window| window.minimised = true)
    }),
    shortcut("KeyQ", "Q", "Close the window", |space| {
        space.layout.get_untracked().front().into_iter().for_each(|id| space.ask_to_close(id))
    }),
    shortcut("KeyO", "O", "Go to the window’s next tab", |space| front(space, next_tab)),
    shortcut("Slash", "/", "List the shortcuts", |space| {
        space.open(&apps::SETTINGS, Some(apps::settings_page::SHORTCUTS.into()))
    }),
];

fn front(space: WorkspaceState, change: impl FnOnce(&mut Window)) {
    space.layout.update(|layout| layout.change(layout.front().unwrap_or_default(), change));
}

fn next_tab(window: &mut Window) {
    if find(&window.app).is_some_and(|app| {
        matches!(app.instances, Instances::Tabbed) || app.id == apps::TERMINAL.id
    }) {
        window.change_tabs(|tabs| tabs.step(1));
    }
}

pub fn focus_prompt_bar() {
    focus(".dock textarea");
}

fn focus(selector: &str) {
    document()
        .query_selector(selector)
        .ok()
        .flatten()
        .map(|element| element.unchecked_into::<web_sys::HtmlElement>().focus());
}

pub fn is_shortcut(event: &KeyboardEvent) -> bool {
    event.alt_key() && event.shift_key() && !event.ctrl_key() && !event.meta_key()
}

pub fn listen(space: WorkspaceState) {
    Effect::new(move || {
        let listener: js_sys::Function =
            choir_browser::glue::callback(move |event: KeyboardEvent| {
                let is_asking = || {
                    document().query_selector("dialog[open]").is_ok_and(|dialog| dialog.is_some())
                };
                if let Some(found) = SHORTCUTS
                    .iter()
                    .find(|one| is_shortcut(&event) && one.code == event.code() && !is_asking())
                {
                    event.prevent_default();
                    event.stop_propagation();
                    (found.run)(space);
                }
            })
            .unchecked_into();
        // While the event is on its way down, so that a terminal or an editor does not take it.
        let _ = window().add_event_listener_with_callback_and_bool("keydown", &listener, true);
        let listener = StoredValue::new_local(listener);
        on_cleanup(move || {
            drop(window().remove_event_listener_with_callback_and_bool(
                "keydown",
                &listener.get_value(),
                true,
            ))
        });
    });
}
