//! What a run changed, ran and cost.

use choir_api::{CommandRecord, Receipt, RunId};
use leptos::prelude::*;

use crate::browser::api;
use crate::browser::tasks::Fetched;
use crate::ui::{ChangeList, Loaded, format};

#[component]
pub fn ReceiptView(id: RunId, progressed: Trigger) -> impl IntoView {
    let receipt = Fetched::new(move || {
        progressed.track();
        let route = format!("/runs/{id}/receipt");
        async move { api::get::<Receipt>(&route).await }
    });
    view! { <div class="scroll padded"><Loaded from=receipt>{move || receipt.read(|receipt| sheet(receipt.clone()))}</Loaded></div> }
}

fn sheet(receipt: Receipt) -> impl IntoView {
    let figure =
        |name: &'static str, value: String| view! { <div><dt>{name}</dt> <dd>{value}</dd></div> };
    let usage = receipt.model.is_some().then(|| {
        [
            figure("Turns", receipt.turns.to_string()),
            figure("Tokens in", format::thousands(receipt.tokens.input)),
            figure("Tokens out", format::thousands(receipt.tokens.output)),
        ]
    });
    let command = |record: CommandRecord| {
        let (class, outcome) = match record.exit_code {
            None => ("badge neutral", "No exit".into()),
            Some(code) => {
                (if code == 0 { "badge success" } else { "badge danger" }, format!("Exit {code}"))
            }
        };
        view! { <li><span class="path">{record.command}</span> <span class=class>{outcome}</span></li> }
    };
    let none = |empty: bool| empty.then(|| view! { <p class="muted">"None"</p> });
    let (no_files, no_commands) =
        (none(receipt.files.is_empty()), none(receipt.commands.is_empty()));
    view! {
        <div class="receipt">
            <dl class="figures">{figure("Time", format::duration(receipt.duration_ms))} {usage}</dl>
            <h4>"Files"</h4>
            {no_files}
            <ChangeList files=receipt.files />
            <h4>"Commands"</h4>
            {no_commands}
            <ul class="records">{receipt.commands.into_iter().map(command).collect_view()}</ul>
            {receipt.model.map(|model| view! { <h4>"Model"</h4> <p class="path">{model}</p> })}
        </div>
    }
}
