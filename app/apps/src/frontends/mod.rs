//! Frontends: each one's live and dev roles, its releases, promotion and roll-back.

mod releases;
mod roles;

use choir_api::{Event, Frontend, Promotion, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks};
use choir_desktop::{WindowHandle, apps};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::manifest::{EditManifest, ManifestProblem};
use crate::ui::{Empty, Icon, Loaded, Question};

const FORCING: &str = "The working files go live with no verification. If they fail to start, or to boot in their window, an earlier release that still works takes over.";

#[component]
pub fn Frontends(window: WindowHandle) -> impl IntoView {
    let WindowHandle { desktop, space, .. } = window;
    let all = Fetched::new(move || {
        space.checkpointed.track();
        async move { api::call(endpoints::list_frontends(space.id())).await }
    });
    let declared = Fetched::new(move || {
        space.checkpointed.track();
        async move { api::call(endpoints::get_verification(space.id())).await }
    });
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::FrontendChanged { .. } | Event::ReleaseChanged { .. }) {
            all.refresh();
        }
    });
    let items = Memo::new(move |_| all.read(|page| page.items.clone()).unwrap_or_default());
    let selected = Memo::new(move |_| {
        items.with(|items| {
            items
                .iter()
                .find(|one| Some(&one.name) == window.subject.read().as_ref())
                .or(items.first())
                .cloned()
        })
    });
    let row = move |frontend: Frontend| {
        let name = StoredValue::new(frontend.name.clone());
        let live = roles::live_of(&frontend)
            .map_or("Not live".into(), |live| format!("Release {} is live", live.number));
        view! {
            <button class="entry" aria-current=move || selected.read().as_ref().is_some_and(|one| one.name == name.get_value()).to_string() on:click=move |_| window.set_subject(Some(name.get_value()))>
                <span class="mark accent"><Icon icon=icons::LuGlobe /></span> <strong>{frontend.name}</strong> <small>{live}</small>
            </button>
        }
    };
    let nothing = move || {
        view! {
            <Empty icon=apps::FRONTENDS.icon title="No frontends yet" text="Declare a web app in `choir.toml`. Dev follows your files, and live serves what was last verified.">
                <EditManifest window />
                <Show when=move || !desktop.is_customised()><button class="button" on:click=move |_| desktop.customise()><Icon icon=icons::LuPalette /> "Customise desktop"</button></Show>
            </Empty>
        }
    };
    view! {
        <ManifestProblem of=declared />
        <Loaded from=all>
            <Show when=move || selected.with(Option::is_some) fallback=nothing>
                <div class="split">
                    <Show when=move || { items.with(Vec::len) > 1 }>
                        <nav class="sidebar" aria-label="Frontends">{move || items.get().into_iter().map(row).collect_view()}</nav>
                    </Show>
                    <For each=move || selected.get() key=|one| one.name.clone() let:first>
                        <FrontendView window frontend=Memo::new(move |_| selected.get().unwrap_or(first.clone())) />
                    </For>
                </div>
            </Show>
        </Loaded>
    }
}

#[component]
fn FrontendView(window: WindowHandle, frontend: Memo<Frontend>) -> impl IntoView {
    let (dialogs, tasks, name) =
        (window.desktop.dialogs, Tasks::new(), frontend.read_untracked().name.clone());
    let own_name = StoredValue::new(name.to_string());
    let promote = move |force: bool| {
        tasks.spawn(async move {
            if !force
                || dialogs
                    .ask(Question::danger("Force it live?".into(), FORCING, "Force live"))
                    .await
                    .is_some()
            {
                dialogs.report(
                    api::submit(
                        endpoints::promote(window.space.id(), own_name.get_value()),
                        &Promotion { force },
                    )
                    .await,
                );
            }
        });
    };
    let cannot = move || {
        frontend.with(|one| {
            !one.declared || one.releases.first().is_some_and(|newest| newest.status.is_candidate())
        })
    };
    view! {
        <div class="detail">
            <header class="detail-head">
                <h3>{name}</h3>
                <EditManifest window />
                <button class="button" disabled=cannot on:click=move |_| promote(true)>"Force…"</button>
                <button class="button primary" disabled=cannot on:click=move |_| promote(false)><Icon icon=apps::FRONTENDS.icon /> "Promote"</button>
            </header>
            <div class="scroll padded sections" tabindex="0">
                <roles::Roles window frontend own_name />
                <releases::Releases frontend />
            </div>
        </div>
    }
}
