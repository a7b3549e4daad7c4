//! The isolation in force, always in view.

use choir_api::{Isolation, Tier, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::{Desktop, WorkspaceState, apps};
use choir_ui::{Icon, LimitList, Prose, Show};
use icondata_lu as icons;
use leptos::prelude::*;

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
pub fn HostDownBanner(space: WorkspaceState) -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    move || {
        let host = desktop.workspace(&space.id.get_value())?.host.filter(|host| !host.up)?;
        Some(
            view! { <p class="host-mode host-down" role="status"><Icon icon=icons::LuServerOff /> {host.absence()}</p> },
        )
    }
}

#[component]
pub fn IsolationBanner() -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), use_context::<WorkspaceState>());
    let workspace = Memo::new(move |_| desktop.workspace(&space?.id.get_value()));
    // The session says what holds for the default tier. Any other workspace is asked.
    let own = Fetched::new(move || {
        let default = desktop.isolation.with(|default| default.tiers.first().copied());
        let is_usual = |tier: Option<Tier>| {
            tier == default || (tier.is_none() && default.is_some_and(Tier::is_local))
        };
        let unusual = workspace.get().filter(|one| one.host.is_some() || !is_usual(one.tier));
        async move {
            match unusual {
                Some(one) if one.host.as_ref().is_none_or(|host| host.up) => {
                    api::call(endpoints::get_workspace_isolation(&one.id))
                        .await
                        .map(|found| Some((one.tier, found)))
                }
                _ => Ok(None),
            }
        }
    });
    let shown = Memo::new(move |_| {
        let (default, chosen) =
            (desktop.isolation.get(), workspace.with(|one| one.as_ref().and_then(|one| one.tier)));
        // With no choice, or one that is no longer allowed, it gets the first tier that keeps files here.
        let in_force = |chosen: Option<Tier>| match chosen {
            Some(tier) if tier != Tier::Bubblewrap || default.tiers.contains(&tier) => Some(tier),
            _ => default.tiers.iter().copied().find(|tier| tier.is_local()),
        };
        let is_shown = |tier: &Tier| match space {
            Some(_) => in_force(chosen) == Some(*tier),
            // The frame cannot know which workspace is on show.
            None => desktop
                .workspaces
                .with(|all| all.iter().any(|one| in_force(one.tier) == Some(*tier))),
        };
        let others: Vec<&str> = Tier::ALL.into_iter().filter(is_shown).map(Tier::name).collect();
        match own.read(Clone::clone).flatten().filter(|(asked_for, _)| *asked_for == chosen) {
            Some((_, own)) => own,
            None if !default.confined || others.iter().all(|tier| *tier == default.tier) => default,
            None => Isolation {
                tier: others.join(", "),
                limits: Vec::new(),
                engine: None,
                problem: default.problem.clone().filter(|_| others.contains(&&*default.tier)),
                ..default
            },
        }
    });
    let check_again = move |_| {
        desktop.tasks.spawn(async move {
            if let Some(isolation) =
                desktop.dialogs.report(api::call(endpoints::get_isolation()).await)
            {
                desktop.isolation.set(isolation);
            }
        });
    };
    move || {
        let Isolation { tier, confined, limits, problem, engine, .. } = shown.get();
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
                let open = space.map(|space| view! { <button class="button" popovertarget="isolation" on:click=move |_| space.open(&apps::SANDBOXES, None)>"Open Sandboxes"</button> });
                let detail = view! {
                    <p>"Terminals, commands and agents can change only this workspace and its home folder. They reach only the hosts that you allow, and your keys never go inside."</p>
                    {engine.map(|engine| view! { <p>"It has a kernel of its own, under " {engine} "."</p> })}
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
