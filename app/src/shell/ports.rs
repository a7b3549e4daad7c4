//! A port that opens in the sandbox offers itself in the top bar.

use choir_api::{Event, OpenPort, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::{Desktop, WorkspaceState, apps};
use choir_ui::Icon;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

const OFFERED: usize = 3;

#[component]
pub fn PortOffers(space: WorkspaceState) -> impl IntoView {
    let open =
        Fetched::new(move || async move { api::call(endpoints::list_ports(space.id())).await });
    expect_context::<Desktop>().live.listen(move |envelope| {
        if matches!(&envelope.event, Event::PortsChanged { workspace_id, .. } if *workspace_id == space.id.get_value()) {
            open.refresh();
        }
    });
    effect(move || open.read(|page| space.ports.set(page.items.clone())));
    // From a link in Terminal.
    Effect::new(move || {
        let listener = window_event_listener_untyped("choir:preview", move |event| {
            let subject = event.unchecked_into::<web_sys::MessageEvent>().data().as_string();
            space.open(&apps::PREVIEW, subject.map(|subject| subject.trim_end_matches('/').into()));
        });
        on_cleanup(move || listener.remove());
    });
    let offer = move |OpenPort { port, command, .. }| {
        view! {
            <button class="pill accent" aria-label=format!("Preview port {port}") title=command on:click=move |_| space.open(&apps::PREVIEW, Some(port.to_string()))>
                <Icon icon=apps::PREVIEW.icon /> {port}
            </button>
        }
    };
    view! { <span class="port-offers" aria-live="polite"><For each=move || space.ports.get().into_iter().filter(|one| !one.is_service).take(OFFERED) key=|one| one.port children=offer /></span> }
}
