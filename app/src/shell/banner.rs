//! The isolation in force, always in view.

use choir_api::Isolation;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Desktop, Space};
use crate::apps::sandboxes;
use crate::browser::api;
use crate::ui::{Icon, LimitList, Prose};

#[component]
pub fn HostModeBanner() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    view! {
        <Show when=move || desktop.isolation.with(|isolation| !isolation.confined)>
            <p class="host-mode" role="status">
                <Icon icon=icons::LuShieldOff />
                "Host mode: there is no sandbox. Commands and agents have all the rights of the server’s user."
            </p>
        </Show>
    }
}

#[component]
pub fn IsolationBanner() -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), use_context::<Space>());
    let check_again = move |_| {
        desktop.tasks.spawn(async move {
            if let Some(isolation) = desktop.dialogs.report(api::get("/isolation").await) {
                desktop.isolation.set(isolation);
            }
        });
    };
    move || {
        let Isolation { tier, confined, limits, problem } = desktop.isolation.get();
        let (class, icon, summary, detail) = match problem {
            Some(problem) => {
                let detail = view! { <p><Prose text=problem /></p> <button class="button" on:click=check_again>"Check again"</button> };
                (
                    "pill danger",
                    icons::LuShieldAlert,
                    "No sandbox · nothing can run".into(),
                    detail.into_any(),
                )
            }
            None if !confined => {
                let text = "Commands can read every file that the server can, keys included, and the allowlist binds only programs that choose to use it. Remove `isolation = \"host\"` to turn sandboxes on.";
                (
                    "pill danger",
                    icons::LuShieldOff,
                    "Host mode".into(),
                    view! { <p><Prose text /></p> <LimitList limits /> }.into_any(),
                )
            }
            None => {
                let open = space.map(|space| view! { <button class="button" popovertarget="isolation" on:click=move |_| space.open(&sandboxes::APP, None)>"Open Sandboxes"</button> });
                let detail = view! {
                    <p>"Terminals, commands and agents can change only this workspace and its home folder. They reach only the hosts that you allow, and your keys never go inside."</p>
                    <LimitList limits />
                    {open}
                };
                (
                    "pill success",
                    icons::LuShieldCheck,
                    format!("Sandboxed · {tier}"),
                    detail.into_any(),
                )
            }
        };
        view! {
            <button class=class popovertarget="isolation" aria-label=summary.clone()><Icon icon /> <span>{summary.clone()}</span></button>
            <div id="isolation" class="popover card right" popover="auto"><h2>{summary}</h2> {detail}</div>
        }
    }
}
