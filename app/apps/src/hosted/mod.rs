//! A frontend in a window. The subject is its workspace, its name and its role.

use choir_api::{
    Event, FrontendLink, FrontendRole, FrontendVisit, ReleaseStatus, RollBack, WorkspaceId,
    endpoints,
};
use choir_browser::tasks::{Tasks, effect};
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::in_tab::{InTab, watched_frame};
use crate::ui::{Alert, FRAME_SANDBOX, IconButton};

#[component]
pub fn Hosted(window: WindowHandle) -> impl IntoView {
    let subject = window.subject.get_untracked().unwrap_or_default();
    let [workspace, name, role] = subject.split('/').collect::<Vec<_>>()[..] else { return None };
    let is_plain =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_plain(workspace) && is_plain(name)).then_some(())?;
    let role =
        if role == FrontendRole::Dev.name() { FrontendRole::Dev } else { FrontendRole::Live };
    let (links, roll_back_route, title) = (
        StoredValue::new(endpoints::open_frontend(workspace, name)),
        StoredValue::new(endpoints::roll_back(workspace, name)),
        StoredValue::new(format!("{name} ({})", role.name())),
    );
    let (tasks, link, failure, is_loading) =
        (Tasks::new(), RwSignal::new(None), RwSignal::new(None), RwSignal::new(true));
    let ask = move || async move {
        api::submit(links.get_value(), &FrontendVisit { role, path: None }).await
    };
    let load = move || {
        is_loading.set(true);
        tasks.spawn(async move {
            let asked = ask().await;
            is_loading.set(asked.is_ok());
            failure.set(asked.as_ref().err().cloned());
            link.set(asked.ok());
        });
    };
    effect(move || (window.set_caption(Some(title.get_value())), load()));
    let own = (WorkspaceId(workspace.into()), name.to_owned());
    window.desktop.live.listen(move |envelope| {
        if let Event::ReleaseChanged { release } = &envelope.event
            && (role, release.status, &release.workspace_id, &release.frontend)
                == (FrontendRole::Live, ReleaseStatus::Live, &own.0, &own.1)
        {
            load();
        }
    });
    let is_refused = RwSignal::new(false);
    let in_a_tab = Callback::new(move |()| {
        let url = async move { Some(window.desktop.dialogs.report(ask().await)?.url) };
        tasks.spawn(choir_browser::open_tab(url));
    });
    let frame = move |FrontendLink { url, release_id }| {
        let element = watched_frame(is_refused);
        let report = move |seen: String| {
            let request = RollBack { release_id: release_id.clone(), boot_failure: Some(seen) };
            if request.release_id.is_some() {
                tasks.spawn(async move {
                    drop(api::submit(roll_back_route.get_value(), &request).await)
                });
            }
        };
        element.on_load(move |frame| glue::hear_boot_failure(&frame, glue::callback(report)));
        view! { <iframe class="frame" title=title.get_value() sandbox=FRAME_SANDBOX allow="autoplay; clipboard-write" referrerpolicy="origin" src=url node_ref=element on:load=move |_| is_loading.set(false)></iframe> }
    };
    Some(view! {
        <div class="toolbar">
            <IconButton icon=icons::LuRefreshCw label="Reload" on:click=move |_| load() />
            <span class="spacer"></span>
            <IconButton icon=icons::LuSquareArrowOutUpRight label="Open in a tab" on:click=move |_| in_a_tab.run(()) />
        </div>
        <Alert problem=failure />
        <div class="preview-stage">
            // Keyed, so that each link gets an element of its own and no listener of the last.
            <For each=move || link.get().filter(|_| !is_refused.get()) key=|link| link.url.clone() children=frame />
            <Show when=move || is_refused.get()><InTab open=in_a_tab at_once=true /></Show>
            <Show when=move || is_loading.get() && !is_refused.get()><span class="pill accent" role="status">"Starting…"</span></Show>
        </div>
    })
}
