//! What history takes up, and what it does not protect.

use choir_api::{HistoryUsage, endpoints, format};
use choir_browser::api;
use choir_desktop::WindowHandle;
use leptos::prelude::*;

use crate::ui::{Question, SkippedList};

pub fn show(WindowHandle { desktop, space, .. }: WindowHandle) {
    space.tasks.spawn(async move {
        if let Some(usage) =
            desktop.dialogs.report(api::call(endpoints::history_usage(space.id())).await)
        {
            desktop
                .dialogs
                .ask(Question {
                    title: "Storage".into(),
                    body: ViewFn::from(move || sheet(usage.clone())),
                    ..Question::default()
                })
                .await;
        }
    });
}

fn sheet(
    HistoryUsage { bytes, budget_bytes, checkpoints, named, thinned, skipped }: HistoryUsage,
) -> impl IntoView {
    let figure = |(name, count): (&'static str, u64)| view! { <div><dt>{name}</dt> <dd>{format::thousands(count)}</dd></div> };
    view! {
        <p>{format!("History takes {} of its {}. Past that, old automatic checkpoints are thinned, and named ones stay.", format::bytes(bytes), format::binary_bytes(budget_bytes))}</p>
        <progress aria-label="Used" value={bytes as f64 / budget_bytes as f64}></progress>
        <dl class="figures">{[("Checkpoints", checkpoints), ("Named", named), ("Thinned", thinned)].map(figure)}</dl>
        <h3>{if skipped.is_empty() { "Every file is protected" } else { "Not protected" }}</h3>
        <SkippedList skipped />
    }
}
