//! What the workspace declares, and the last checkpoint that passed.

use choir_api::{
    Checkpoint, NewRun, NewVerifier, OnFailure, Verification, VerifierInfo, endpoints, plural,
};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::manifest::EditManifest;
use crate::ui::{Empty, Icon, Loaded, format, rewind};

#[component]
pub fn Verifiers(window: WindowHandle, declared: Fetched<Verification>) -> impl IntoView {
    let WindowHandle { desktop, space, .. } = window;
    let verify = move |_| {
        space.tasks.spawn(async move {
            _ = space.start_run(desktop, &NewRun { verify: true, ..NewRun::default() }).await
        })
    };
    let row = |VerifierInfo { name, command, frontend, paths, timeout_seconds, .. }| {
        let covers = if paths.is_empty() { "every file".into() } else { paths.join(", ") };
        view! {
            <li>
                <span class="described">
                    <strong>{name}</strong>
                    <span class="path">{command.unwrap_or_else(|| format!("Opens {} in a browser", frontend.unwrap_or_default()))}</span>
                    <small>{format!("Covers {covers} · at most {}", format::span(timeout_seconds))}</small>
                </span>
            </li>
        }
    };
    let good = move |Checkpoint { id, label, created_at, .. }| {
        let route = StoredValue::new(endpoints::restore_checkpoint(space.id(), &id));
        let restore = move |_| {
            space.tasks.spawn(async move {
                _ = rewind::offer(
                    desktop.dialogs,
                    "Restore last good?",
                    "Restore",
                    &route.get_value(),
                    Default::default(),
                )
                .await
            })
        };
        view! {
            <ul class="records">
                <li>
                    <span class="described"><strong>{label}</strong> <small><time>{glue::time(created_at)}</time></small></span>
                    <button class="button" on:click=restore><Icon icon=icons::LuRotateCcw /> "Restore"</button>
                </li>
            </ul>
        }
    };
    let suggestion = move |command: String| {
        let new = NewVerifier { command: command.clone() };
        let accept = move |_| {
            let new = new.clone();
            space.tasks.spawn(async move {
                desktop
                    .dialogs
                    .report(api::submit(endpoints::declare_verifier(space.id()), &new).await);
                declared.refresh();
            })
        };
        view! { <button class="button primary" on:click=accept>{format!("Use {command}")}</button> }
    };
    let sheet = move |Verification {
                          verifiers,
                          on_failure,
                          retries,
                          last_good,
                          suggested_command,
                          ..
                      }| {
        if verifiers.is_empty() {
            return view! { <Empty icon=icons::LuShieldCheck title="No verifiers" text="Declare checks in `choir.toml`. They run in the sandbox after each run that touches their files."><EditManifest window /> {suggested_command.map(suggestion)}</Empty> }.into_any();
        }
        let upshot = match (on_failure, retries) {
            (OnFailure::RollBack, _) => {
                "A run that fails them is rolled back, and its attempt is kept in History.".into()
            }
            (OnFailure::Retry, 0) => "A run that fails them is left as it is.".into(),
            (OnFailure::Retry, times) => format!(
                "A failure goes back to the agent, up to {}.",
                plural(times as usize, "time")
            ),
        };
        view! {
            <header class="detail-head"><h3>"Verifiers"</h3> <EditManifest window /> <button class="button primary" on:click=verify><Icon icon=icons::LuPlay /> "Verify now"</button></header>
            <div class="scroll padded sections" tabindex="0">
                <section><ul class="records">{verifiers.into_iter().map(row).collect_view()}</ul> <p class="muted">{upshot}</p></section>
                <section aria-label="Last good">
                    <h4>"Last good"</h4>
                    {last_good.is_none().then(|| view! { <p class="muted">"Nothing has passed yet."</p> })} {last_good.map(good)}
                </section>
            </div>
        }
        .into_any()
    };
    view! { <Loaded from=declared>{move || declared.read(Clone::clone).map(sheet)}</Loaded> }
}
