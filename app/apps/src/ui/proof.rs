//! A proof's three lines, and what a probe printed.

use choir_api::{ExperimentStatus, ProbeOutcome, ProbeResult, Proof, ProofLine, ProofMark};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Icon, Log, Prose};

const UNDER_WAY: [&str; 3] =
    ["The new tests, without the change", "The tests as they were, with it", "Each hunk, reverted"];

#[component]
pub fn ProofLines(#[prop(into)] proof: Signal<Proof>) -> impl IntoView {
    let lines = Memo::new(move |_| proof.read().lines());
    let is_running = Memo::new(move |_| proof.read().status == ExperimentStatus::Running);
    let row = move |at: usize| {
        // Apart, so that a log which is open stays so while the next line is worked out.
        let own = Memo::new(move |_| lines.read()[at].clone());
        let is_next = move || lines.read().iter().position(Option::is_none) == Some(at);
        let count = move || {
            let hunks = &proof.read().hunks;
            let tried = hunks.iter().filter(|hunk| hunk.checked.is_some()).count();
            (at == 2 && is_next() && !hunks.is_empty())
                .then(|| format!(": {tried} of {}", hunks.len()))
        };
        let sign = move || match is_next() {
            true => view! { <span class="spinner"></span> }.into_any(),
            false => view! { <Icon icon=icons::LuCircleDashed /> }.into_any(),
        };
        move || match own.get() {
            Some(own) => line(own),
            None if is_running.get() => {
                view! { <li><p class="muted">{sign} <span>{UNDER_WAY[at]} {count}</span></p></li> }
                    .into_any()
            }
            None => ().into_any(),
        }
    };
    view! { <ul class="proof-lines">{[0, 1, 2].map(row)} {move || proof.read().problem.clone().map(line)}</ul> }
}

fn line(ProofLine { mark, text, probe }: ProofLine) -> AnyView {
    let (tone, icon, meaning) = match mark {
        ProofMark::Holds => ("success", icons::LuCircleCheck, "Holds"),
        ProofMark::Doubt => ("warning", icons::LuTriangleAlert, "Needs a look"),
        ProofMark::Unknown => ("neutral", icons::LuInfo, "Not known"),
    };
    let said = view! { <span class=format!("sign {tone}") role="img" aria-label=meaning><Icon icon /></span> <span><Prose text /></span> };
    match probe.filter(|probe| !probe.log.is_empty()) {
        Some(probe) => view! { <li><details><summary>{said} <small>"Log"</small></summary> <Log text=probe.log /></details></li> }.into_any(),
        None => view! { <li><p>{said}</p></li> }.into_any(),
    }
}

pub fn look_of_outcome(outcome: ProbeOutcome) -> (&'static str, &'static str) {
    match outcome {
        ProbeOutcome::Passed => ("success", "Passed"),
        ProbeOutcome::Failed => ("danger", "Failed"),
        ProbeOutcome::BrokeBuild => ("warning", "Did not build"),
        ProbeOutcome::Unknown => ("neutral", "Not known"),
    }
}

pub fn probe_view(title: &'static str, probe: ProbeResult, is_open: bool) -> AnyView {
    let (tone, outcome) = look_of_outcome(probe.outcome);
    view! {
        <details class="fold verifier" open=is_open>
            <summary><Icon icon=icons::LuFlaskConical /> <strong>{title}</strong> <span class="path">{probe.name}</span> <span class=format!("badge {tone}")>{outcome}</span></summary>
            {probe.failure.map(|text| view! { <p><span><Prose text /></span></p> })} <Log text=probe.log />
        </details>
    }
    .into_any()
}
