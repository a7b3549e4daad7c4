//! Preview: a port of the sandbox, in a frame. The subject is the port, and perhaps a path.

mod frame;

use choir_api::OpenPort;
use choir_desktop::{WindowHandle, apps};
use leptos::prelude::*;

use crate::ui::{Empty, Icon};

#[component]
pub fn Preview(window: WindowHandle) -> impl IntoView {
    let port = Memo::new(move |_| window.subject.get()?.split('/').next()?.parse::<u16>().ok());
    Effect::new(move || window.set_caption(port.get().map(|port| format!("Port {port}"))));
    move || match port.get() {
        Some(port) => view! { <frame::Framed window port /> }.into_any(),
        None => view! { <Choosing window /> }.into_any(),
    }
}

#[component]
fn Choosing(window: WindowHandle) -> impl IntoView {
    let typed = RwSignal::new(String::new());
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        window.set_subject(Some(typed.get_untracked()));
    };
    let offer = move |OpenPort { port, command, .. }| {
        view! { <button class="button" title=command on:click=move |_| window.set_subject(Some(port.to_string()))><Icon icon=apps::PREVIEW.icon /> {format!("Port {port}")}</button> }
    };
    view! {
        <form class="toolbar address" on:submit=submit>
            <input class="input" type="number" min="1" max="65535" required data-focus aria-label="Port" placeholder="Port" bind:value=typed />
            <button class="button">"Open"</button>
        </form>
        <Empty icon=apps::PREVIEW.icon title="See your app here" text="Start a server in Terminal, such as `npm run dev`. Its port shows here and in the top bar.">
            {move || window.space.ports.get().into_iter().take(6).map(offer).collect_view()}
        </Empty>
    }
}
