//! What a run changed, ran, reached and cost, and what held it.

use choir_api::{
    Approval, CommandRecord, Confinement, Contact, Receipt, Remark, Run, RunId, SecretUse,
    endpoints, made_visible, wire_name,
};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_ui::For;
use leptos::prelude::*;

use super::heading::cost;
use super::proof::ProofCard;
use super::state::ThreadState;
use crate::ui::checks::Checks;
use crate::ui::{ChangeList, GitList, LimitList, Loaded, Prose, format};

#[component]
pub fn Receipts(state: ThreadState) -> impl IntoView {
    let id = Memo::new(move |_| state.receipt_of.get().or(state.newest.get().map(|run| run.id)));
    let runs = Memo::new(move |_| {
        let named = |run: &Run| (run.id.clone(), run.title());
        state
            .thread
            .read(|thread| thread.runs.iter().map(named).collect::<Vec<_>>())
            .unwrap_or_default()
    });
    let option = move |(place, (own, title)): (usize, (RunId, String))| {
        view! { <option value=own.0.clone() prop:selected=move || id.read().as_ref() == Some(&own)>{format!("{}. {title}", place + 1)}</option> }
    };
    let choose = move |event| state.receipt_of.set(Some(RunId(event_target_value(&event))));
    view! {
        <div class="scroll padded" tabindex="0">
            <select class="input receipt-choice" aria-label="Run" hidden=move || { runs.read().len() < 2 } on:change=choose>
                {move || runs.get().into_iter().enumerate().map(option).collect_view()}
            </select>
            <For each=move || id.get() key=Clone::clone let:id><ReceiptView state id /></For>
        </div>
    }
}

#[component]
fn ReceiptView(state: ThreadState, id: RunId) -> impl IntoView {
    let id = StoredValue::new(id);
    let receipt = Fetched::new(move || {
        state.progressed.track();
        api::call(endpoints::run_receipt(id.get_value()))
    });
    let proof = Signal::derive(move || receipt.read(|receipt| receipt.proof.clone()).flatten());
    // A proof goes on after the run, and must not fold what the person has opened.
    let rest =
        Memo::new(move |_| receipt.read(|receipt| Receipt { proof: None, ..receipt.clone() }));
    let shown = move |receipt: Receipt| {
        let is_here =
            untrack(|| state.run(&id.get_value())).is_some_and(|run| state.can_undo(&run));
        let route = endpoints::prove_run(id.get_value());
        let card = (!receipt.files.is_empty()).then(|| view! { <ProofCard state proof route /> });
        sheet(receipt, card.into_any(), is_here)
    };
    view! { <Loaded from=receipt>{move || rest.get().map(shown)}</Loaded> }
}

fn sheet(receipt: Receipt, proof: AnyView, is_here: bool) -> impl IntoView {
    let figure =
        |name: &'static str, value: String| view! { <div><dt>{name}</dt> <dd>{value}</dd></div> };
    let usage = (receipt.model.is_some() || receipt.tokens.total() > 0).then(|| {
        [
            figure("Est. cost", cost(receipt.cost_usd, receipt.unpriced)),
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
    let secret = |SecretUse { name, host }| row(&name, "neutral", &format!("Sent to {host}"));
    let approval = |one: Approval| {
        let said = one.refusal.map(|reason| format!("\nYou said: {reason}")).unwrap_or_default();
        row(
            &(one.subject + &said),
            tone(one.status.allows()),
            &format!("{} · {}", one.level.name(), one.status.name()),
        )
    };
    let files = (!receipt.files.is_empty())
        .then(|| view! { <ChangeList files=receipt.files /> }.into_any());
    view! {
        <div class="receipt">
            <dl class="figures">{figure("Time", format::duration(receipt.duration_ms))} {usage}</dl>
            {proof}
            {(!receipt.checks.is_empty()).then(|| part("Verifiers", Some(view! { <Checks checks=receipt.checks is_here /> }.into_any())))}
            {(!receipt.git.is_empty()).then(|| part("Git", Some(view! { <GitList changes=receipt.git /> }.into_any())))}
            {part("Files", files)}
            {part("Commands", list(receipt.commands, command))}
            {part("Hosts", list(receipt.hosts, host))}
            {list(receipt.secrets, secret).map(|secrets| part("Secrets", Some(secrets)))}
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
