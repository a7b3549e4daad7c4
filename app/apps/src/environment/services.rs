//! Each service's state, and its log while that is open.

use std::time::Duration;

use choir_api::{Environment, ServiceState, endpoints, plural};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks, sleep};
use choir_desktop::{WindowHandle, apps};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Log};

const READ_EVERY: Duration = Duration::from_secs(1);

#[component]
pub fn Services(window: WindowHandle, environment: Fetched<Environment>) -> impl IntoView {
    let names = Memo::new(move |_| {
        environment
            .read(|now| now.services.iter().map(|one| one.name.clone()).collect::<Vec<_>>())
            .unwrap_or_default()
    });
    view! {
        <Show when=move || !names.read().is_empty()>
            <section aria-label="Services">
                <h4>"Services"</h4>
                <For each=move || names.get() key=Clone::clone let:name><Service window environment name /></For>
            </section>
        </Show>
    }
}

#[component]
fn Service(window: WindowHandle, environment: Fetched<Environment>, name: String) -> impl IntoView {
    let (space, own, is_open) =
        (window.space, StoredValue::new(name.clone()), RwSignal::new(false));
    let status = Memo::new(move |_| {
        environment
            .read(|now| now.services.iter().find(|one| one.name == *own.read_value()).cloned())?
    });
    let port = Memo::new(move |_| {
        environment.read(|now| {
            now.applied.as_ref()?.services.iter().find(|one| one.name == *own.read_value())?.port
        })?
    });
    let facts = move || {
        let status = status.get()?;
        let restarts = (status.restarts > 0).then(|| plural(status.restarts as usize, "restart"));
        let exit =
            status.exit_code.filter(|code| *code != 0).map(|code| format!("last exit {code}"));
        Some(
            [port.get().map(|port| format!("port {port}")), restarts, exit]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" · "),
        )
    };
    let badge = move || {
        let (tone, word) = match status.get()?.state {
            ServiceState::Stopped => ("neutral", "Stopped"),
            ServiceState::Starting => ("accent", "Starting"),
            ServiceState::Ready => ("success", "Ready"),
            ServiceState::Restarting => ("danger", "Restarting"),
            ServiceState::Done => ("success", "Done"),
            ServiceState::Failed => ("danger", "Failed"),
        };
        Some(view! { <span class=format!("badge {tone}")>{word}</span> })
    };
    let restart = move |_| {
        let route = endpoints::restart_service(space.id(), own.get_value());
        space.tasks.spawn(async move { _ = window.desktop.dialogs.report(api::call(route).await) });
    };
    let preview = move |port: u16| {
        view! { <button class="button" on:click=move |_| space.open(&apps::PREVIEW, Some(port.to_string()))><Icon icon=apps::PREVIEW.icon /> "Preview"</button> }
    };
    let toggled = move |event: web_sys::Event| {
        is_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"))
    };
    view! {
        <details class="fold service" on:toggle=toggled>
            <summary><Icon icon=icons::LuServer /> <strong>{name}</strong> <small>{facts}</small> {badge}</summary>
            <Show when=move || is_open.get()><ServiceLog window name=own.get_value() /></Show>
            <footer class="row">
                {move || port.get().map(preview)}
                <button class="button" on:click=restart><Icon icon=icons::LuRotateCw /> "Restart"</button>
            </footer>
        </details>
    }
}

#[component]
fn ServiceLog(window: WindowHandle, name: String) -> impl IntoView {
    let route = endpoints::service_log(window.space.id(), name);
    let log = Fetched::new(move || api::call(route.clone()));
    Tasks::new().spawn(async move {
        loop {
            sleep(READ_EVERY).await;
            log.refresh();
        }
    });
    move || {
        let text = log.read(|log| log.text.clone())?;
        Some(
            view! { <Log text=if text.is_empty() { "It has printed nothing.".into() } else { text } /> },
        )
    }
}
