//! The app in a contender's copy: a frontend that it declares, or else a port that is open.

use choir_api::{FrontendRole, FrontendVisit, NewPreview, WorkspaceId, endpoints};
use choir_browser::api::{self, Outcome};
use choir_browser::tasks::{Fetched, Tasks};
use choir_desktop::apps;
use leptos::prelude::*;

use crate::ui::in_tab::{InTab, watched_frame};
use crate::ui::{Empty, FRAME_SANDBOX, Loaded};

async fn link_to(copy: WorkspaceId) -> Outcome<Option<String>> {
    let frontends = api::call(endpoints::list_frontends(&copy)).await?.items;
    if let Some(frontend) = frontends.iter().find(|one| one.declared && !one.is_desktop) {
        let visit = FrontendVisit { role: FrontendRole::Dev, path: None };
        return Ok(Some(
            api::submit(endpoints::open_frontend(&copy, &frontend.name), &visit).await?.url,
        ));
    }
    let Some(open) = api::call(endpoints::list_ports(&copy)).await?.items.into_iter().next() else {
        return Ok(None);
    };
    Ok(Some(
        api::submit(endpoints::open_preview(&copy), &NewPreview { port: open.port, path: None })
            .await?
            .url,
    ))
}

#[component]
pub fn ContenderPreview(copy: WorkspaceId, name: String) -> impl IntoView {
    let (copy, is_refused, tasks) = (StoredValue::new(copy), RwSignal::new(false), Tasks::new());
    let open = Callback::new(move |()| {
        tasks.spawn(choir_browser::open_tab(async move { link_to(copy.get_value()).await.ok()? }));
    });
    let (link, title) = (
        Fetched::new(move || link_to(copy.get_value())),
        StoredValue::new(format!("The app of {name}")),
    );
    let shown = move || {
        match link.read(Clone::clone).flatten() {
        Some(_) if is_refused.get() => view! { <InTab open /> }.into_any(),
        Some(url) => view! { <iframe class="frame" title=title.get_value() sandbox=FRAME_SANDBOX referrerpolicy="origin" src=url node_ref=watched_frame(is_refused)></iframe> }.into_any(),
        None => view! {
            <Empty icon=apps::PREVIEW.icon title="Nothing is served here" text="Declare a frontend in `choir.toml`, or ask the agent to start the app.">
                <button class="button" on:click=move |_| link.refresh()>"Look again"</button>
            </Empty>
        }
        .into_any(),
    }
    };
    view! { <Loaded from=link>{shown}</Loaded> }
}
