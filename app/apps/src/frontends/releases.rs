//! A frontend's history.

use choir_api::{Check, Frontend, Release, ReleaseStatus};
use choir_browser::glue;
use choir_desktop::apps;
use choir_ui::{For, Show};
use leptos::prelude::*;

use crate::ui::checks::Checks;
use crate::ui::{Empty, Log, Prose};

#[component]
pub fn Releases(frontend: Memo<Frontend>) -> impl IntoView {
    let row = move |release: Release| {
        let Release { number, label, status, forced, reason, output, checks, created_at, .. } =
            release;
        let tone = match status {
            ReleaseStatus::Live => "success",
            ReleaseStatus::Waiting => "warning",
            _ if status.is_candidate() => "accent",
            _ if reason.is_some() => "danger",
            _ => "neutral",
        };
        let is_newest = frontend
            .read_untracked()
            .releases
            .first()
            .is_some_and(|newest| newest.number == number);
        let plain = match (forced, status.is_candidate()) {
            (true, _) => "It was forced, so nothing was verified.",
            (false, true) => "It is being tried in a sandbox of its own.",
            (false, false) => "It started and answered. No verifier is declared for it.",
        };
        // A check that failed says why itself.
        let text = reason
            .filter(|_| Check::failures(&checks).is_none())
            .or_else(|| checks.is_empty().then(|| plain.into()));
        view! {
            <details class="fold release" open=is_newest>
                <summary>
                    <strong>{format!("Release {number}")}</strong> <span class="label">{label}</span>
                    <small><time>{glue::time(created_at)}</time></small>
                    {forced.then(|| view! { <span class="badge warning">"Forced"</span> })}
                    <span class=format!("badge {tone}")>{status.name()}</span>
                </summary>
                <div>{text.map(|text| view! { <p><Prose text /></p> })} <Log text=output /> <Checks checks /></div>
            </details>
        }
    };
    let nothing = move || {
        let text = match frontend.read().is_desktop {
            true => {
                "Ask the agent for a theme, a layout or a new app. Look at it in Dev, and promote it when you like it."
            }
            false => "Each promotion shows here, with what its verifiers found.",
        };
        view! { <Empty icon=apps::FRONTENDS.icon title="No releases yet" text /> }
    };
    view! {
        <Show when=move || !frontend.read().releases.is_empty() fallback=nothing>
            <section aria-label="Releases">
                <h4>"Releases"</h4>
                <For each=move || frontend.get().releases key=|one| (one.number, one.status.name()) children=row />
            </section>
        </Show>
    }
}
