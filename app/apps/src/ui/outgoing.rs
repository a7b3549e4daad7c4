//! The commits that a push or a pull request would publish, for the question before it.

use choir_api::endpoints::Route;
use choir_api::{GitCommit, Page, headline, plural};
use choir_browser::api::{self, Outcome};
use leptos::prelude::*;

/// `route` lists the branch's commits. With `base`, all that it lacks count, pushed or not.
pub async fn outgoing(route: Route<(), Page<GitCommit>>, base: Option<String>) -> Outcome<ViewFn> {
    let lacking = base.as_ref().map(|base| format!("not_in={}", api::encoded(base)));
    let Page { mut items, next, .. } = api::call(route.query(lacking.unwrap_or_default())).await?;
    let listed = items.len();
    items.retain(|one| base.is_some() || !one.is_pushed);
    let more = if next.is_some() && items.len() == listed { "Over " } else { "" };
    let rest = base.map_or("not pushed yet".into(), |base| format!("that {base} lacks"));
    let heading = format!("{more}{} {rest}", plural(items.len(), "commit"));
    Ok(ViewFn::from(move || {
        let row = |one: &GitCommit| view! { <li>{headline(&one.message)}</li> };
        (!items.is_empty()).then(|| view! {
            <div class="field">{heading.clone()} <ul class="records to-publish" tabindex="0">{items.iter().map(row).collect_view()}</ul></div>
        })
    }))
}
