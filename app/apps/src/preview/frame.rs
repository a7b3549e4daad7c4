//! The frame, and its address bar.

use choir_api::{NewPreview, endpoints};
use choir_browser::tasks::{Tasks, effect, sleep};
use choir_browser::{api, open_tab};
use choir_desktop::WindowHandle;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::in_tab::{InTab, watched_frame};
use crate::ui::{Alert, FRAME_SANDBOX, IconButton};

/// A frame that is sent a download never loads.
const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(31);
const DEVICES: [(&str, &str); 4] = [
    ("Fit", ""),
    ("Phone", "width:390px;height:844px"),
    ("Tablet", "width:820px;height:1180px"),
    ("Laptop", "width:1280px;height:800px"),
];

/// Takes a path, or a whole address as a dev server prints it.
fn path_in(typed: &str) -> String {
    let typed = typed.trim();
    let whole = web_sys::Url::new(typed).ok().filter(|url| url.protocol().starts_with("http"));
    whole.map_or(format!("/{}", typed.trim_start_matches('/')), |url| {
        url.pathname() + &url.search() + &url.hash()
    })
}

#[component]
pub fn Framed(window: WindowHandle, port: u16) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, tasks) = (window, Tasks::new());
    let start = window
        .subject
        .get_untracked()
        .and_then(|subject| Some(path_in(subject.split_once('/')?.1)));
    let (typed, link, failure) =
        (RwSignal::new(start.unwrap_or("/".into())), RwSignal::new(None), RwSignal::new(None));
    let (is_loading, is_down, device) =
        (RwSignal::new(true), RwSignal::new(false), RwSignal::new(String::new()));
    let ask = move || {
        let new = NewPreview { port, path: Some(path_in(&typed.get_untracked())) };
        async move { api::submit(endpoints::open_preview(space.id()), &new).await }
    };
    let go = move || {
        is_loading.set(true);
        is_down.set(false);
        tasks.spawn(async move {
            let asked = ask().await;
            is_loading.set(asked.is_ok());
            is_down.set(asked.is_err());
            failure.set(asked.as_ref().err().cloned());
            let url = asked.ok().map(|link| link.url);
            link.set(url.clone());
            sleep(LONGEST_WAIT).await;
            if link.get_untracked() == url {
                is_loading.set(false);
            }
        });
    };
    effect(go);
    let is_up = Memo::new(move |_| {
        desktop.live.online.get() && space.ports.read().iter().any(|one| one.port == port)
    });
    effect(move || (is_up.get() && is_down.get_untracked()).then(go));
    // The frame is of another origin, so only the server knows where it has gone.
    let loaded = move |_| {
        tasks.spawn(async move {
            let visits = api::call(endpoints::list_preview_visits(space.id())).await;
            let visit = visits
                .ok()
                .and_then(|page| page.items.into_iter().find(|visit| visit.port == port));
            is_loading.set(false);
            is_down.set(visit.as_ref().is_none_or(|visit| visit.status.is_none()));
            if let Some(visit) =
                visit.filter(|visit| typed.read_untracked().split('#').next() != Some(&visit.path))
            {
                typed.set(visit.path);
            }
        });
    };
    let is_refused = RwSignal::new(false);
    let in_a_tab = Callback::new(move |()| {
        tasks.spawn(open_tab(async move { Some(desktop.dialogs.report(ask().await)?.url) }));
    });
    let needs_tab = Memo::new(move |_| is_refused.get());
    view! {
        <form class="toolbar address" on:submit=move |event| { event.prevent_default(); go() }>
            <IconButton icon=icons::LuRefreshCw label="Reload" on:click=move |_| go() />
            <label class="search preview-address">
                <span>{format!("localhost:{port}")}</span>
                <input aria-label="Address" inputmode="url" spellcheck="false" autocapitalize="off" bind:value=typed />
            </label>
            <select class="input compact" aria-label="Size" on:change=move |event| device.set(event_target_value(&event))>
                {DEVICES.map(|(name, style)| view! { <option value=style>{name}</option> })}
            </select>
            <IconButton icon=icons::LuSquareArrowOutUpRight label="Open in a tab" on:click=move |_| in_a_tab.run(()) />
        </form>
        <Alert problem=failure />
        <div class="preview-stage" class:sized=move || !device.read().is_empty() tabindex=move || (!device.read().is_empty()).then_some(0)>
            <Show when=move || needs_tab.get()><InTab open=in_a_tab at_once=true /></Show>
            <For each=move || link.get().filter(|_| !needs_tab.get()) key=String::clone let:url>
                <iframe class="frame" title=format!("Port {port}") sandbox=FRAME_SANDBOX allow="autoplay; clipboard-write" referrerpolicy="origin" style=device src=url node_ref=watched_frame(is_refused) on:load=loaded></iframe>
            </For>
            <Show when=move || is_loading.get() && !needs_tab.get()><span class="pill accent" role="status">{format!("Waiting for port {port}…")}</span></Show>
        </div>
    }
}
