//! A workspace's tier and machine, and the checkpoints of a sprite's disk.

use choir_api::{
    DiskCheckpoint, Isolation, NewCheckpoint, Tier, TierChoice, WorkspaceId, endpoints,
};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Prose, Question};

#[component]
pub fn Placement(desktop: Desktop, id: WorkspaceId) -> impl IntoView {
    let own_id = StoredValue::new(id.clone());
    let workspace = Memo::new(move |_| desktop.workspace(&id));
    let isolation = Fetched::new(move || {
        workspace.track();
        let route = endpoints::get_workspace_isolation(own_id.get_value());
        async move { api::call(&route).await }
    });
    let tiers = move |isolation: &Isolation| {
        let now = Tier::ALL.into_iter().find(|tier| tier.name() == isolation.tier);
        let is_listed = |tier: &Tier| {
            Some(*tier) == now
                || (isolation.tiers.contains(tier)
                    && now.is_some_and(|now| now.is_local() && tier.is_local()))
        };
        let row = |tier| {
            tier_row(desktop, own_id, tier, (Some(tier) == now).then(|| isolation.engine.clone()))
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
            <DiskCheckpoints desktop own_id />
        </Show>
    }
}

/// `in_use` holds how it runs here, if it is the one in use.
fn tier_row(
    desktop: Desktop,
    own_id: StoredValue<WorkspaceId>,
    tier: Tier,
    in_use: Option<Option<String>>,
) -> AnyView {
    let switch = move |_| {
        let text = "Its runs are cancelled, and its terminals and programs end. Its files and history are kept.";
        let (question, route) = (
            Question::danger(format!("Switch to {}?", tier.title().to_lowercase()), text, "Switch"),
            endpoints::set_tier(own_id.get_value()),
        );
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                desktop.dialogs.report(api::submit(&route, &TierChoice { tier }).await);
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
fn DiskCheckpoints(desktop: Desktop, own_id: StoredValue<WorkspaceId>) -> impl IntoView {
    let dialogs = desktop.dialogs;
    let all = Fetched::new(move || async move {
        api::call(endpoints::list_disk_checkpoints(own_id.get_value())).await
    });
    let tasks = choir_browser::tasks::Tasks::new();
    let act = move |question: Question, busy: &'static str, restored: Option<String>| {
        tasks.spawn(async move {
            let Some(label) = dialogs.ask(question).await else { return };
            let (id, new) = (own_id.get_value(), NewCheckpoint { label: Some(label) });
            let work = async {
                match restored {
                    Some(disk) => api::call(endpoints::restore_disk(id, disk)).await,
                    None => api::submit(endpoints::checkpoint_disk(id), &new).await,
                }
            };
            dialogs.report(dialogs.while_busy(busy, work).await);
            all.refresh();
        });
    };
    let save =
        move |_| act(Question::name("Checkpoint the disk", "", "Save"), "Saving the disk…", None);
    let row = move |one: &DiskCheckpoint| {
        let (id, name) = (
            one.id.clone(),
            one.comment.clone().filter(|comment| !comment.is_empty()).unwrap_or(one.id.clone()),
        );
        let text = "Its programs end, and the whole disk goes back. What is there now is checkpointed first.";
        let question = Question::danger(format!("Restore {name}?"), text, "Restore");
        let restore = move |_| act(question.clone(), "Restoring the disk…", Some(id.clone()));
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
