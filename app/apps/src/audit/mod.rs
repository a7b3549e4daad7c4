//! Audit: every sign-in, decision, approval, host contact and run.

use choir_api::{AuditEntry, AuditKind, AuditNote, Workspace, endpoints, made_visible, wire_name};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, apps};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Empty, Icon, Loaded, Prose, ShowMore};

static KINDS: [(AuditKind, &str, icondata_core::Icon); 9] = [
    (AuditKind::Run, "Runs", icons::LuSparkles),
    (AuditKind::Policy, "Policy decisions", icons::LuScale),
    (AuditKind::Approval, "Approvals", icons::LuHand),
    (AuditKind::Host, "Hosts", icons::LuGlobe),
    (AuditKind::Limit, "Limits", icons::LuGauge),
    (AuditKind::Command, "Commands", icons::LuTerminal),
    (AuditKind::Model, "Model", icons::LuCoins),
    (AuditKind::Workspace, "Workspaces", icons::LuBox),
    (AuditKind::SignIn, "Sign-ins and account", icons::LuLogIn),
];

#[component]
pub fn Audit(window: WindowHandle) -> impl IntoView {
    let ([kind, workspace, text, days], pages) =
        ([(); 4].map(|()| RwSignal::new(String::new())), RwSignal::new(1));
    let filter = Memo::new(move |_| {
        let since = days
            .get()
            .parse::<i64>()
            .map(|days| (js_sys::Date::now() as i64 - days * 86_400_000).to_string());
        let text = api::encoded(text.get().trim());
        format!(
            "kind={}&workspace={}&since={}&q={text}",
            kind.get(),
            workspace.get(),
            since.unwrap_or_default()
        )
    });
    let entries = Fetched::new(move || {
        let (route, pages) = (endpoints::list_audit().query(filter.get()), pages.get());
        async move { api::list(&route, pages).await }
    });
    window.desktop.live.listen(move |envelope| {
        if AuditNote::of(&envelope.event).is_some() {
            entries.refresh();
        }
    });
    let all = Memo::new(move |_| entries.read(|page| page.items.clone()).unwrap_or_default());
    let choose = move |field: RwSignal<String>| move |event| field.set(event_target_value(&event));
    let export = move |(format, name): (&'static str, &'static str)| {
        let href = move || {
            endpoints::export_audit().query(format!("format={format}")).query(filter.get()).url()
        };
        view! { <a class="button" href=href download="" aria-label=format!("Export as {name}")><Icon icon=icons::LuDownload /> {name}</a> }
    };
    view! {
        <div class="toolbar filters">
            <input class="input" type="search" aria-label="Search" placeholder="Search" bind:value=text />
            <select class="input" aria-label="Kind" on:change=choose(kind)>
                <option value="">"Everything"</option>
                {KINDS.map(|(kind, name, _)| view! { <option value=wire_name(&kind)>{name}</option> })}
            </select>
            <select class="input" aria-label="Workspace" on:change=choose(workspace)>
                <option value="">"All workspaces"</option>
                <For each=move || window.desktop.workspaces.get() key=|one| one.id.clone() children=|Workspace { id, name, .. }| view! { <option value=id.0>{name}</option> } />
            </select>
            <select class="input" aria-label="Time" on:change=choose(days)>
                {[("", "Any time"), ("1", "Past day"), ("7", "Past week"), ("30", "Past month")].map(|(days, name)| view! { <option value=days>{name}</option> })}
            </select>
            {[("csv", "CSV"), ("jsonl", "JSON")].map(export)}
        </div>
        <div class="scroll">
            <Loaded from=entries>
                <Show when=move || all.with(Vec::is_empty)>
                    <Empty icon=icons::LuSearch title="Nothing matches" text="Try fewer filters." />
                </Show>
                <div class="audit"><For each=move || all.get() key=|entry| entry.cursor let:entry><Row window entry /></For></div>
                <ShowMore of=entries pages />
            </Loaded>
        </div>
    }
}

#[component]
fn Row(window: WindowHandle, entry: AuditEntry) -> impl IntoView {
    let AuditNote { kind, workspace_id, run_id, subject, outcome, adverse, detail } = entry.note;
    let (_, kind_name, icon) = KINDS.into_iter().find(|known| known.0 == kind).unwrap_or(KINDS[0]);
    let open_run = run_id.filter(|_| workspace_id == Some(window.space.id.get_value())).map(|run| {
        view! { <button class="button" on:click=move |_| window.space.open(&apps::RUNS, Some(run.0.clone()))>"Open the run"</button> }
    });
    view! {
        <details>
            <summary>
                <span class="kind" role="img" aria-label=kind_name title=kind_name><Icon icon /></span>
                <span class="subject">{made_visible(&subject)}</span>
                <small class="where">{move || workspace_id.as_ref().map(|id| window.desktop.name_of(id))}</small>
                <span class="outcome"><span class="badge neutral" class:danger=adverse>{outcome}</span></span>
                <time>{glue::time(entry.at)}</time>
            </summary>
            <div><p><Prose text=if detail.is_empty() { "There is no more to it.".into() } else { made_visible(&detail) } /></p> {open_run}</div>
        </details>
    }
}
