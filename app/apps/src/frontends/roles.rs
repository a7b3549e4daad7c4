//! How the live and dev roles stand.

use choir_api::{Frontend, FrontendRole, Release, ReleaseStatus, RollBack, Serving, endpoints};
use choir_browser::tasks::Tasks;
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Log, Prose, Question};

pub fn live_of(frontend: &Frontend) -> Option<&Release> {
    frontend.releases.iter().find(|release| release.status == ReleaseStatus::Live)
}

fn card(title: &'static str, state: Option<Serving>, text: String, actions: AnyView) -> AnyView {
    let (tone, name, failure) = match state {
        None => ("neutral", "Nothing yet", None),
        Some(Serving::Stopped) => ("neutral", "Starts when opened", None),
        Some(Serving::Starting) => ("accent", "Starting", None),
        Some(Serving::Running) => ("success", "Running", None),
        Some(Serving::Failed { reason, output }) => {
            ("danger", "Failed", Some(view! { <p><Prose text=reason /></p> <Log text=output /> }))
        }
    };
    view! {
        <section class="role" aria-label=title>
            <header><h4>{title}</h4> <span class=format!("badge {tone}")>{name}</span></header>
            <p class="muted">{text}</p>
            {failure}
            <footer>{actions}</footer>
        </section>
    }
    .into_any()
}

#[component]
pub fn Roles(
    window: WindowHandle,
    frontend: Memo<Frontend>,
    own_name: StoredValue<String>,
) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, tasks) = (window, Tasks::new());
    let open = move |role| {
        let button = view! { <button class="button" on:click=move |_| opening::open_frontend(space, &space.id.get_value(), &frontend.read_untracked().name, role)><Icon icon=icons::LuAppWindow /> "Open"</button> };
        button.into_any()
    };
    let roll_back = move |_| {
        let request = RollBack {
            release_id: live_of(&frontend.read_untracked()).map(|live| live.id.clone()),
            boot_failure: None,
        };
        let is_last = frontend.with_untracked(|one| {
            !one.is_desktop
                && one.releases.iter().all(|release| release.status != ReleaseStatus::Replaced)
        });
        tasks.spawn(async move {
            let text = "There is no earlier release to go back to, so nothing will be live until you promote again.";
            let question = Question::danger("Take this app offline?".into(), text, "Take it offline");
            if is_last && desktop.dialogs.ask(question).await.is_none() {
                return;
            }
            drop(desktop.dialogs.report(
                api::submit(endpoints::roll_back(window.space.id(), own_name.get_value()), &request).await,
            ))
        });
    };
    let pin = move |_| {
        let (id, name, is_pinned) =
            (window.space.id(), own_name.get_value(), frontend.read_untracked().pinned);
        tasks.spawn(async move {
            _ = desktop.dialogs.report(if is_pinned {
                api::call(endpoints::unpin(id, name)).await
            } else {
                api::call(endpoints::pin(id, name)).await
            })
        });
    };
    let live = move || {
        let one = frontend.get();
        let release = live_of(&one);
        let text = match release {
            Some(live) => {
                format!("Release {}, since {}.", live.number, glue::time(live.changed_at))
            }
            None if one.is_desktop => {
                "The built-in desktop is in use. Promote to use this one.".into()
            }
            None => {
                "Promote builds your files in a sandbox of their own, verifies them, and switches."
                    .into()
            }
        };
        let is_app = release.is_some() && !one.is_desktop;
        let actions = view! {
            {is_app.then(|| open(FrontendRole::Live))}
            // The frame around a customised desktop has this button, and the desktop itself may not.
            {(release.is_some() && !(one.is_desktop && desktop.is_customised())).then(|| view! { <button class="button" on:click=roll_back><Icon icon=icons::LuUndo2 /> "Roll back"</button> })}
            {(is_app || one.pinned).then(|| view! { <button class="button" title="In the launcher" on:click=pin><Icon icon=icons::LuPin /> {if one.pinned { "Unpin" } else { "Pin" }}</button> })}
        };
        card("Live", release.map(|_| one.live.clone()), text, actions.into_any())
    };
    let dev = move || {
        let action = match frontend.read().is_desktop {
            true => view! { <a class="button" href=format!("{}/dev", desktop.origin.get_value()) target="_blank"><Icon icon=icons::LuSquareArrowOutUpRight /> "Open in a tab"</a> }.into_any(),
            false => open(FrontendRole::Dev),
        };
        card(
            "Dev",
            Some(frontend.read().dev.clone()),
            "It follows the working files.".into(),
            action,
        )
    };
    view! { <div class="roles">{live} {dev}</div> }
}
