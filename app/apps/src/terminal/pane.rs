//! One tab's screen, with its search bar and its menu.

use std::collections::HashMap;

use choir_browser::drag;
use choir_browser::glue::{self, TerminalTools};
use choir_browser::tasks::{Tasks, effect};
use choir_ui::Show;
use futures::channel::mpsc;
use icondata_lu as icons;
use leptos::ev::{DragEvent, KeyboardEvent, MouseEvent};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use xterm_js_rs::Terminal;

use super::connection::{self, Outgoing, State};
use super::keys::{KeyRow, quoted, with_control};
use super::{ShellTab, add_tab};
use crate::ui::{Icon, IconButton, MenuItem, Prose};

/// Ends xterm, and with it the connection, when the tab's state is dropped.
struct Screen {
    terminal: Terminal,
    tools: TerminalTools,
    outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.outgoing.close_channel();
        self.terminal.dispose();
    }
}

#[component]
pub fn Pane(shell_tab: ShellTab, titles: RwSignal<HashMap<u32, String>>) -> impl IntoView {
    let (window, element, state, tasks) = (
        shell_tab.window,
        NodeRef::<html::Div>::new(),
        RwSignal::new(State::Connecting),
        Tasks::new(),
    );
    let (screen, is_finding, holds_control) =
        (RwSignal::new_local(None::<Screen>), RwSignal::new(false), RwSignal::new(false));
    let is_active = Memo::new(move |_| shell_tab.is_active());
    let tools = move || {
        screen
            .try_with_untracked(|screen| screen.as_ref().map(|screen| screen.tools.clone()))
            .flatten()
    };
    let focus = move || {
        screen.try_with_untracked(|screen| {
            let screen = screen.as_ref()?;
            screen.terminal.focus();
            // Another device may have given the shell its own size meanwhile.
            screen.outgoing.unbounded_send(Outgoing::Resized).ok()
        });
    };

    Effect::new(move || {
        let Some(element) = element.get() else { return };
        tasks.spawn(async move {
            if glue::load_terminal().await.is_err() {
                return state.set(State::Waiting(
                    "The terminal could not be loaded. Reload the page.".into(),
                ));
            }
            let (outgoing, to_send) = mpsc::unbounded();
            let terminal = open(&element, &outgoing, holds_control);
            let on_title = glue::callback(move |title: String| {
                drop(titles.try_update(|titles| {
                    titles.insert(shell_tab.number, choir_api::headline(&title))
                }))
            });
            let tools = glue::equip_terminal(
                &terminal,
                &element,
                glue::callback(move |_: u32| is_finding.set(true)),
                on_title,
            );
            screen.set(Some(Screen {
                terminal: terminal.clone().unchecked_into(),
                tools: tools.clone(),
                outgoing: outgoing.clone(),
            }));
            connection::maintain(shell_tab, (&terminal, &tools), outgoing, to_send, state).await;
        });
    });
    Effect::new(move || {
        if window.is_front.get() && is_active.get() && !is_finding.get() {
            // After the click that raised the window has placed the focus.
            screen.track();
            request_animation_frame(focus);
        }
    });

    let paste = move |text: Option<String>| {
        tasks.spawn(async move {
            if let Some(tools) = tools()
                && tools.paste(text).await.is_err()
            {
                window
                    .desktop
                    .dialogs
                    .warn("The browser would not give the clipboard. Press Ctrl+Shift+V.".into());
            }
        });
    };
    let press = Callback::new(move |keys| drop(tools().inspect(|tools| tools.press(keys))));
    let menu = move |event: MouseEvent| {
        let items = vec![
            MenuItem::new("Copy", icons::LuCopy, move || {
                drop(tools().inspect(TerminalTools::copy))
            })
            .keys("Ctrl+C"),
            MenuItem::new("Paste", icons::LuClipboardPaste, move || paste(None))
                .keys("Ctrl+Shift+V"),
            MenuItem::new("Find", icons::LuSearch, move || is_finding.set(true))
                .keys("Ctrl+Shift+F"),
            MenuItem::new("Send Ctrl+W", icons::LuKeyboard, move || press.run("\x17"))
                .keys("Ctrl+Alt+W")
                .apart(),
            MenuItem::new("New tab", icons::LuPlus, move || add_tab(window)).apart(),
        ];
        window.desktop.menus.open(&event, items);
    };
    let dropped = move |event: DragEvent| {
        drag::has_paths(&event).then(|| {
            paste(Some(drag::paths(&event).iter().map(|path| quoted(path) + " ").collect()))
        });
    };
    let status = move || {
        let (State::Waiting(text), is_stopped) = (state.get(), window.space.is_stopped) else {
            return None;
        };
        let text = if is_stopped.get() { "The sandbox is stopped.".into() } else { text };
        let start = is_stopped.get().then(|| view! { <button class="button" on:click=move |_| is_stopped.set(false)>"Start it"</button> });
        Some(
            view! { <div class="notice warning" role="status"><Icon icon=icons::LuUnplug /> <p><Prose text /></p> {start}</div> },
        )
    };
    let find = Callback::new(move |(text, direction): (String, i32)| {
        tools().is_some_and(|tools| tools.find(&text, direction))
    });
    view! {
        <div class="terminal-app" hidden=move || !is_active.get() aria-busy=move || (state.get() != State::Live).to_string()
            on:dragover=|event| if drag::has_paths(&event) { event.prevent_default() } on:drop=dropped>
            <div class="terminal-screen" node_ref=element on:contextmenu=menu></div>
            <Show when=move || is_finding.get()><FindBar find is_finding /></Show>
            {status}
            <KeyRow holds_control press />
        </div>
    }
}

#[component]
fn FindBar(find: Callback<(String, i32), bool>, is_finding: RwSignal<bool>) -> impl IntoView {
    let (text, is_missing, input) =
        (RwSignal::new(String::new()), RwSignal::new(false), NodeRef::<html::Input>::new());
    let look = move |direction| {
        is_missing
            .set(!find.run((text.get_untracked(), direction)) && !text.read_untracked().is_empty())
    };
    let close = move || {
        find.run((String::new(), 0));
        is_finding.set(false);
    };
    effect(move || input.get().map(|input| input.focus()));
    Effect::new(move || {
        text.track();
        look(0);
    });
    let on_key = move |event: KeyboardEvent| match event.key().as_str() {
        "Enter" => look(if event.shift_key() { 1 } else { -1 }),
        "Escape" => close(),
        _ => {}
    };
    view! {
        <div class="find-bar" role="search">
            <input aria-label="Find" placeholder="Find" aria-invalid=move || is_missing.get().to_string() node_ref=input bind:value=text on:keydown=on_key />
            <IconButton icon=icons::LuChevronUp label="Earlier" on:click=move |_| look(-1) />
            <IconButton icon=icons::LuChevronDown label="Later" on:click=move |_| look(1) />
            <IconButton icon=icons::LuX label="Stop finding" on:click=move |_| close() />
        </div>
    }
}

fn open(
    element: &web_sys::HtmlElement,
    outgoing: &mpsc::UnboundedSender<Outgoing>,
    holds_control: RwSignal<bool>,
) -> Terminal {
    let terminal = Terminal::construct(Some(&glue::terminal_options()));
    terminal.open(element.clone());
    let forward = |message: Box<dyn Fn(String) -> Outgoing>| {
        let outgoing = outgoing.clone();
        glue::callback(move |value: JsValue| {
            drop(outgoing.unbounded_send(message(value.as_string().unwrap_or_default())))
        })
        .unchecked_into::<js_sys::Function>()
    };
    terminal.on_data(&forward(Box::new(move |keys| {
        let is_held = holds_control.try_get_untracked() == Some(true);
        is_held.then(|| holds_control.set(false));
        Outgoing::Keys(if is_held { with_control(keys.into_bytes()) } else { keys.into_bytes() })
    })));
    // Some mouse reports are raw bytes, given one to a character.
    terminal.on_binary(&forward(Box::new(|bytes| {
        Outgoing::Keys(bytes.chars().map(|byte| byte as u8).collect())
    })));
    terminal.on_resize(&forward(Box::new(|_| Outgoing::Resized)));
    terminal
}
