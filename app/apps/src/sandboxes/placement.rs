//! A workspace's tier and machine, and the checkpoints of a sprite's disk.

use choir_api::{
    DiskCheckpoint, Isolation, NewCheckpoint, Page, Tier, TierChoice, Workspace, WorkspaceId,
};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::browser::tasks::Fetched;
use crate::browser::{api, glue};
use crate::shell::Desktop;
use crate::ui::{Icon, Loaded, Prose, Question};

#[component]
pub fn Placement(desktop: Desktop, id: WorkspaceId) -> impl IntoView {
    let route = StoredValue::new(format!("/workspaces/{id}"));
    let workspace = Memo::new(move |_| desktop.workspace(&id));
    let isolation = Fetched::new(move || {
        workspace.track();
        let route = route.get_value() + "/isolation";
        async move { api::get::<Isolation>(&route).await }
    });
    let tiers = move |isolation: &Isolation| {
        let now = Tier::ALL.into_iter().find(|tier| tier.name() == isolation.tier);
        let is_listed = |tier: &Tier| {
            Some(*tier) == now
                || (isolation.tiers.contains(tier)
                    && now.is_some_and(|now| now.is_local() && tier.is_local()))
        };
        let row = |tier| {
            tier_row(desktop, route, tier, (Some(tier) == now).then(|| isolation.engine.clone()))
        };
        let problem =
            isolation.problem.clone().map(|text| view! { <p role="alert"><Prose text /></p> });
        view! { <ul class="records">{Tier::ALL.into_iter().filter(is_listed).map(row).collect_view()}</ul> {problem} }
    };
    let machine = move || {
        let host = workspace.get()?.host?;
        let state = if host.up {
            "It holds this workspace’s sandbox and history."
        } else {
            "It is not answering. An admin can start it again."
        };
        Some(view! {
            <section aria-label="Machine">
                <h4>"Machine"</h4>
                <ul class="records"><li>
                    <span class=if host.up { "mark success" } else { "mark danger" }><Icon icon=icons::LuServer /></span>
                    <span class="described"><strong>{host.name}</strong> <small>{state}</small></span>
                </li></ul>
            </section>
        })
    };
    view! {
        {machine}
        <Show when=move || workspace.get().and_then(|one| one.host).is_none_or(|host| host.up)>
            <section aria-label="Tier"><h4>"Tier"</h4> <Loaded from=isolation>{move || isolation.read(tiers)}</Loaded></section>
        </Show>
        <Show when=move || workspace.with(|one| one.as_ref().is_some_and(|one| one.tier == Some(Tier::Sprites)))>
            <DiskCheckpoints desktop route=route.get_value() + "/disk-checkpoints" />
        </Show>
    }
}

/// `in_use` holds how it runs here, if it is the one in use.
fn tier_row(
    desktop: Desktop,
    route: StoredValue<String>,
    tier: Tier,
    in_use: Option<Option<String>>,
) -> AnyView {
    let switch = move |_| {
        let text = "Its runs are cancelled, and its terminals and programs end. Its files and history are kept.";
        let (question, route) = (
            Question::danger(format!("Switch to {}?", tier.title().to_lowercase()), text, "Switch"),
            route.get_value() + "/tier",
        );
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                desktop.dialogs.report(api::put::<Workspace>(&route, &TierChoice { tier }).await);
            }
        });
    };
    let icon = match tier {
        Tier::Vm => icons::LuCpu,
        Tier::Sprites => icons::LuCloud,
        _ => icons::LuBox,
    };
    let mark = if in_use.is_some() { "mark success" } else { "mark neutral" };
    let end = match in_use {
        Some(engine) => view! { <span class="pill success">"In use" {engine.map(|engine| format!(" · {engine}"))}</span> }.into_any(),
        None => view! { <button class="button" aria-label=format!("Switch to {}", tier.title()) on:click=switch>"Switch"</button> }.into_any(),
    };
    view! {
        <li><span class=mark><Icon icon /></span> <span class="described"><strong>{tier.title()}</strong> <small>{tier.summary()}</small></span> {end}</li>
    }
    .into_any()
}

#[component]
fn DiskCheckpoints(desktop: Desktop, route: String) -> impl IntoView {
    let (route, dialogs) = (StoredValue::new(route), desktop.dialogs);
    let all =
        Fetched::new(
            move || async move { api::get::<Page<DiskCheckpoint>>(&route.get_value()).await },
        );
    let tasks = crate::browser::tasks::Tasks::new();
    let act = move |question: Question, busy: &'static str, rest: String| {
        tasks.spawn(async move {
            let Some(label) = dialogs.ask(question).await else { return };
            let (route, new) = (route.get_value() + &rest, NewCheckpoint { label: Some(label) });
            dialogs
                .report(dialogs.while_busy(busy, api::post::<DiskCheckpoint>(&route, &new)).await);
            all.refresh();
        });
    };
    let save = move |_| {
        act(Question::name("Checkpoint the disk", "", "Save"), "Saving the disk…", String::new())
    };
    let row = move |one: &DiskCheckpoint| {
        let (id, name) = (
            one.id.clone(),
            one.comment.clone().filter(|comment| !comment.is_empty()).unwrap_or(one.id.clone()),
        );
        let text = "Its programs end, and the whole disk goes back. What is there now is checkpointed first.";
        let question = Question::danger(format!("Restore {name}?"), text, "Restore");
        let restore =
            move |_| act(question.clone(), "Restoring the disk…", format!("/{id}/restore"));
        view! {
            <li>
                <span class="mark neutral"><Icon icon=icons::LuHardDrive /></span>
                <span class="described"><strong>{name.clone()}</strong> <small><time>{glue::time(js_sys::Date::parse(&one.create_time) as i64)}</time></small></span>
                <button class="button" aria-label=format!("Restore {name}") on:click=restore>"Restore"</button>
            </li>
        }
    };
    view! {
        <section aria-label="Disk checkpoints">
            <h4>"Disk checkpoints"</h4>
            <header>
                <p class="muted">"Each holds the sprite’s whole disk, with the home folder and caches that History leaves out."</p>
                <button class="button" on:click=save><Icon icon=icons::LuHardDrive /> "Checkpoint the disk"</button>
            </header>
            <Loaded from=all><ul class="records">{move || all.read(|page| page.items.iter().map(row).collect_view())}</ul></Loaded>
        </section>
    }
}
