//! What a run changed, ran, reached and cost, and what held it.

use choir_api::{
    Approval, CommandRecord, Confinement, Contact, Receipt, Remark, RunId, made_visible, wire_name,
};
use leptos::prelude::*;

use crate::browser::api;
use crate::browser::tasks::Fetched;
use crate::ui::checks::Checks;
use crate::ui::{ChangeList, LimitList, Loaded, Prose, format};

#[component]
pub fn ReceiptView(id: RunId, progressed: Trigger) -> impl IntoView {
    let receipt = Fetched::new(move || {
        progressed.track();
        let route = format!("/runs/{id}/receipt");
        async move { api::get::<Receipt>(&route).await }
    });
    view! { <div class="scroll padded" tabindex="0"><Loaded from=receipt>{move || receipt.read(|receipt| sheet(receipt.clone()))}</Loaded></div> }
}

fn sheet(receipt: Receipt) -> impl IntoView {
    let figure =
        |name: &'static str, value: String| view! { <div><dt>{name}</dt> <dd>{value}</dd></div> };
    let usage = (receipt.model.is_some() || receipt.tokens.total() > 0).then(|| {
        [
            figure("Est. cost", format::dollars(receipt.cost_usd)),
            figure("Turns", receipt.turns.to_string()),
            figure("Tokens in", format::thousands(receipt.tokens.input)),
            figure("Tokens out", format::thousands(receipt.tokens.output)),
        ]
    });
    let command = |record: CommandRecord| match record.exit_code {
        None => row(&record.command, "neutral", "No exit"),
        Some(code) => row(&record.command, tone(code == 0), &format!("Exit {code}")),
    };
    let host = |Contact { host, outcome }| row(&host, tone(outcome.got_through()), outcome.name());
    let approval = |one: Approval| {
        row(
            &one.subject,
            tone(one.status.allows()),
            &format!("{} · {}", one.level.name(), one.status.name()),
        )
    };
    let files = (!receipt.files.is_empty())
        .then(|| view! { <ChangeList files=receipt.files /> }.into_any());
    view! {
        <div class="receipt">
            <dl class="figures">{figure("Time", format::duration(receipt.duration_ms))} {usage}</dl>
            {(!receipt.checks.is_empty()).then(|| part("Verifiers", Some(view! { <Checks checks=receipt.checks /> }.into_any())))}
            {part("Files", files)}
            {part("Commands", list(receipt.commands, command))}
            {part("Hosts", list(receipt.hosts, host))}
            {part("Approvals", list(receipt.approvals, approval))}
            {list(receipt.denied, remark).map(|denied| part("Denied by policy", Some(denied)))}
            {part("What undo cannot reverse", list(receipt.irreversible, remark))}
            {part("Isolation", receipt.isolation.map(|isolation| confinement(isolation, receipt.model)))}
        </div>
    }
}

fn tone(went_well: bool) -> &'static str {
    if went_well { "success" } else { "danger" }
}

fn part(title: &'static str, content: Option<AnyView>) -> AnyView {
    let none = content.is_none().then(|| view! { <span class="muted">"None"</span> });
    view! { <section aria-label=title><h4>{title} {none}</h4> {content}</section> }.into_any()
}

fn list<T>(items: Vec<T>, row: impl Fn(T) -> AnyView) -> Option<AnyView> {
    (!items.is_empty()).then(|| {
        view! { <ul class="records">{items.into_iter().map(row).collect_view()}</ul> }.into_any()
    })
}

fn row(subject: &str, tone: &str, outcome: &str) -> AnyView {
    view! { <li><span class="path">{made_visible(subject)}</span> <span class=format!("badge {tone}")>{outcome.to_owned()}</span></li> }.into_any()
}

fn remark(Remark { subject, reason }: Remark) -> AnyView {
    view! { <li><span class="described"><span class="path">{made_visible(&subject)}</span> <small><Prose text=reason /></small></span></li> }.into_any()
}

fn confinement(
    Confinement { tier, confined, limits, rules }: Confinement,
    model: Option<String>,
) -> AnyView {
    let fact =
        |name: &'static str, value: String| view! { <div><dt>{name}</dt> <dd>{value}</dd></div> };
    let allowed = [rules.presets, rules.allowed_hosts].concat().join(", ");
    view! {
        <dl class="facts">
            {fact("Sandbox", if confined { tier } else { "none: host mode".into() })}
            {fact("Profile", wire_name(&rules.profile))}
            {fact("Allowlist at the start", if allowed.is_empty() { "empty".into() } else { allowed })}
            {model.map(|model| fact("Model", model))}
        </dl>
        <LimitList limits />
    }
    .into_any()
}
