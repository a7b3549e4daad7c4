//! What a sandbox uses, live, against its limits.

use std::time::Duration;

use choir_api::{Limit, ProcessInfo, Resource, SandboxStatus, Usage, WorkspaceId, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks, sleep};
use leptos::prelude::*;

use crate::ui::{Loaded, Means, format};

const REFRESH_EVERY: Duration = Duration::from_secs(2);

#[component]
pub fn UsageView(id: WorkspaceId, running: Memo<bool>) -> impl IntoView {
    let status = Fetched::new(move || {
        running.track();
        let route = endpoints::get_sandbox(&id);
        async move { api::call(&route).await }
    });
    Tasks::new().spawn(async move {
        loop {
            sleep(REFRESH_EVERY).await;
            if running.get_untracked() && !document().hidden() {
                status.refresh();
            }
        }
    });
    view! { <Loaded from=status>{move || status.read(sheet)}</Loaded> }
}

fn sheet(status: &SandboxStatus) -> AnyView {
    let gauges =
        status.limits.iter().map(|limit| gauge(*limit, status.usage.as_ref())).collect_view();
    let rest = match &status.usage {
        Some(usage) => activity(usage),
        None => view! { <p class="muted">"It is stopped, and starts again when it is used."</p> }
            .into_any(),
    };
    view! { <dl class="figures gauges">{gauges}</dl> {rest} }.into_any()
}

fn gauge(limit: Limit, usage: Option<&Usage>) -> AnyView {
    let Limit { resource, most, .. } = limit;
    let used = usage.and_then(|usage| match resource {
        Resource::Cpu => Some(usage.cpu_percent),
        Resource::Memory => Some(usage.memory_bytes),
        Resource::Processes => Some(usage.threads),
        Resource::Disk => Some(usage.disk_bytes),
        Resource::WallTime => Some(usage.uptime_seconds),
        Resource::Output => None,
    });
    let share = (used.unwrap_or(0).saturating_mul(100) / most.max(1)).min(100);
    let (figure, rest) = match (used, resource) {
        (Some(used), _) => (resource.amount(used), format!("of {}", resource.amount(most))),
        (None, Resource::Output) => (resource.amount(most), "a command".into()),
        (None, _) => (resource.amount(most), "at most".into()),
    };
    view! {
        <div>
            <dt>{resource.name()} <Means limit /></dt>
            <dd>{figure} " " <small>{rest}</small> {used.map(|_| view! { <span class="bar accent" class:danger={share >= 90} style=format!("--share:{share}%")></span> })}</dd>
        </div>
    }
    .into_any()
}

fn activity(usage: &Usage) -> AnyView {
    let process = |one: &ProcessInfo| {
        view! {
            <li>
                <span class="path">{one.command.clone()}</span>
                {one.by_agent.then(|| view! { <span class="badge accent">"Agent"</span> })}
                <small class="amount">{format::binary_bytes(one.memory_bytes)}</small>
            </li>
        }
    };
    let port = |port: &u16| view! { <span class="chip path">{port.to_string()}</span> };
    let none = |is_empty: bool, text: &'static str| {
        is_empty.then(|| view! { <p class="muted">{text}</p> })
    };
    view! {
        <section aria-label="Ports">
            <h4>"Ports"</h4>
            {none(usage.ports.is_empty(), "Nothing is listening.")}
            <div class="chips">{usage.ports.iter().map(port).collect_view()}</div>
        </section>
        <section aria-label="Processes">
            <h4>"Processes"</h4>
            {none(usage.processes.is_empty(), "Nothing is running.")}
            <ul class="records">{usage.processes.iter().map(process).collect_view()}</ul>
        </section>
    }
    .into_any()
}
