//! Terminal. The shell lives in the sandbox, so it outlives this window's page.

mod connection;

use futures::channel::mpsc;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use xterm_js_rs::Terminal;

use self::connection::{Outgoing, State};
use super::{App, Instances};
use crate::browser::tasks::Tasks;
use crate::browser::{api, glue};
use crate::shell::WindowHandle;
use crate::ui::{Icon, Prose};

pub static APP: App = App {
    id: "terminal",
    name: "Terminal",
    purpose: "A shell in the sandbox",
    icon: icons::LuTerminal,
    hue: 165,
    size: (680, 440),
    instances: Instances::Many,
    view: |window| view! { <TerminalApp window /> }.into_any(),
};

/// Ends xterm, and with it the connection, when the window's state is dropped.
struct Screen {
    terminal: Terminal,
    outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.outgoing.close_channel();
        self.terminal.dispose();
    }
}

#[component]
fn TerminalApp(window: WindowHandle) -> impl IntoView {
    let (element, state, tasks) =
        (NodeRef::<html::Div>::new(), RwSignal::new(State::Connecting), Tasks::new());
    let screen = RwSignal::new_local(None::<Screen>);
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        tasks.spawn(async move {
            if glue::load_terminal().await.is_err() {
                return state.set(State::Waiting(
                    "The terminal could not be loaded. Reload the page.".into(),
                ));
            }
            let (outgoing, to_send) = mpsc::unbounded();
            let terminal = open(&element, &outgoing);
            screen.set(Some(Screen {
                terminal: terminal.clone().unchecked_into(),
                outgoing: outgoing.clone(),
            }));
            connection::maintain(window, &terminal, outgoing, to_send, state).await;
        });
    });
    Effect::new(move || {
        if window.is_front.get() {
            // After the click that raised the window has placed the focus.
            screen.track();
            request_animation_frame(move || {
                screen.try_with_untracked(|screen| {
                    screen.as_ref().map(|screen| screen.terminal.focus())
                });
            });
        }
    });
    window.before_close(move || {
        let route = window
            .subject
            .get_untracked()
            .map(|id| window.space.route(&format!("/terminals/{id}")));
        if let Some(route) = route.filter(|_| state.get_untracked() == State::Live) {
            window.desktop.tasks.spawn(async move { drop(api::delete::<()>(&route).await) });
        }
        async { true }
    });
    let status = move || match state.get() {
        State::Live | State::Connecting => None,
        State::Waiting(text) => {
            let is_stopped = window.space.is_stopped;
            let text = if is_stopped.get() { "The sandbox is stopped.".into() } else { text };
            let start = is_stopped.get().then(|| view! { <button class="button" on:click=move |_| is_stopped.set(false)>"Start it"</button> });
            Some(
                view! { <div class="notice warning" role="status"><Icon icon=icons::LuUnplug /> <p><Prose text /></p> {start}</div> },
            )
        }
    };
    view! {
        <div class="terminal-app" aria-busy=move || (state.get() != State::Live).to_string()>
            <div class="terminal-screen" node_ref=element></div>
            {status}
        </div>
    }
}

fn open(element: &web_sys::HtmlElement, outgoing: &mpsc::UnboundedSender<Outgoing>) -> Terminal {
    let terminal = Terminal::construct(Some(&glue::terminal_options()));
    terminal.open(element.clone());
    glue::fit_terminal(&terminal, element);
    let forward = |message: fn(JsValue) -> Outgoing| {
        let outgoing = outgoing.clone();
        let send = move |value| drop(outgoing.unbounded_send(message(value)));
        Closure::<dyn Fn(JsValue)>::new(send).into_js_value().unchecked_into::<js_sys::Function>()
    };
    terminal.on_data(&forward(|keys| {
        Outgoing::Keys(keys.as_string().unwrap_or_default().into_bytes())
    }));
    // Some mouse reports are raw bytes, given one to a character.
    terminal.on_binary(&forward(|bytes| {
        Outgoing::Keys(bytes.as_string().unwrap_or_default().chars().map(|c| c as u8).collect())
    }));
    terminal.on_resize(&forward(|_| Outgoing::Resized));
    terminal
}
