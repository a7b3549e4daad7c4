//! What history and built environments take up, and what history does not protect.

use choir_api::{BuiltEnvironment, HistoryUsage, WorkspaceId, endpoints, format};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::{Desktop, WindowHandle};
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
                    body: ViewFn::from(move || {
                        let roots = (!desktop.is_customised())
                            .then(|| view! { <Roots desktop id=space.id() /> });
                        (sheet(usage.clone()), roots)
                    }),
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

#[component]
fn Roots(desktop: Desktop, id: WorkspaceId) -> impl IntoView {
    let (list, prune) = (
        endpoints::list_built_environments(&id),
        StoredValue::new(endpoints::prune_environments(&id)),
    );
    let (all, tasks) =
        (Fetched::new(move || api::call(list.clone())), choir_browser::tasks::Tasks::new());
    let remove = move |_| {
        tasks.spawn(async move {
            desktop.dialogs.report(api::call(prune.get_value()).await);
            all.refresh();
        })
    };
    let row = |BuiltEnvironment { image, packages, bytes, in_use, .. }| {
        let (tone, word) =
            if in_use { ("badge success", "In use") } else { ("badge neutral", "Unused") };
        view! {
            <li>
                <span class="described"><strong>{image.unwrap_or("Debian".into())}</strong> <small>{packages.join(", ")}</small></span>
                <span class="amount">{format::bytes(bytes)}</span> <span class=tone>{word}</span>
            </li>
        }
    };
    move || {
        let roots = all.read(|page| page.items.clone()).filter(|roots| !roots.is_empty())?;
        let unused = roots.iter().any(|root| !root.in_use).then(|| {
            view! { <div class="apply"><small>"One that is unused goes after a day."</small> <button type="button" class="button" on:click=remove>"Remove unused"</button></div> }
        });
        Some(
            view! { <h3>"Your built environments"</h3> <ul class="records">{roots.into_iter().map(row).collect_view()}</ul> {unused} },
        )
    }
}
