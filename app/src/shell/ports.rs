//! A port that opens in the sandbox offers itself in the top bar.

use choir_api::{Event, NewPreview, OpenPort, PREVIEW_CHECK_PATH, endpoints};
use choir_browser::tasks::{Fetched, Tasks, effect};
use choir_browser::{api, glue, open_tab};
use choir_desktop::{Desktop, WorkspaceState, apps};
use choir_ui::{For, Icon};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

const OFFERED: usize = 3;

#[component]
pub fn PortOffers(space: WorkspaceState) -> impl IntoView {
    let (desktop, tasks) = (expect_context::<Desktop>(), Tasks::new());
    let open =
        Fetched::new(move || async move { api::call(endpoints::list_ports(space.id())).await });
    desktop.live.listen(move |envelope| {
        if matches!(&envelope.event, Event::PortsChanged { workspace_id, .. } if *workspace_id == space.id.get_value()) {
            open.refresh();
        }
    });
    effect(move || open.read(|page| space.ports.set(page.items.clone())));
    let link = move |port, path| async move {
        api::submit(endpoints::open_preview(space.id()), &NewPreview { port, path: Some(path) })
            .await
    };
    let first =
        Memo::new(move |_| Some(space.ports.read().iter().find(|one| !one.is_service)?.port));
    effect(move || {
        let check =
            link(first.get().filter(|_| glue::tabs_need_click())?, PREVIEW_CHECK_PATH.into());
        tasks.spawn(async move { drop(check.await.inspect(|link| glue::check_frames(&link.url))) });
        Some(())
    });
    // A port, and perhaps a path.
    let show = move |subject: String| {
        let (port, path) = subject.split_once('/').unwrap_or((&subject, ""));
        match port.parse().ok().filter(|_| glue::previews_need_tab()) {
            Some(port) => {
                let asked = link(port, format!("/{path}"));
                tasks
                    .spawn(open_tab(async move { Some(desktop.dialogs.report(asked.await)?.url) }));
            }
            None => space.open(&apps::PREVIEW, Some(subject.trim_end_matches('/').into())),
        }
    };
    // From a link in Terminal.
    Effect::new(move || {
        let listener = window_event_listener_untyped("choir:preview", move |event| {
            let subject = event.unchecked_into::<web_sys::MessageEvent>().data().as_string();
            subject.into_iter().for_each(show);
        });
        on_cleanup(move || listener.remove());
    });
    let offer = move |OpenPort { port, command, .. }| {
        view! {
            <button class="pill accent" aria-label=format!("Preview port {port}") title=command on:click=move |_| show(port.to_string())>
                <Icon icon=apps::PREVIEW.icon /> {port}
            </button>
        }
    };
    view! { <span class="port-offers" aria-live="polite"><For each=move || space.ports.get().into_iter().filter(|one| !one.is_service).take(OFFERED) key=|one| one.port children=offer /></span> }
}
