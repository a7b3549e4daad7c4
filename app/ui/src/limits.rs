//! A sandbox's limits, each with how it is really enforced.

use choir_api::{Enforcement, Limit};
use leptos::prelude::*;

#[component]
pub fn Means(limit: Limit) -> impl IntoView {
    let class = match limit.enforced_by {
        Enforcement::None => "badge danger",
        Enforcement::Rlimit => "badge warning",
        _ => "badge neutral",
    };
    view! { <span class=class>{limit.means()}</span> }
}

#[component]
pub fn LimitList(limits: Vec<Limit>) -> impl IntoView {
    let row = |limit: Limit| view! { <div><dt>{limit.resource.name()}</dt> <dd>{limit.resource.amount(limit.most)} <Means limit /></dd></div> };
    view! { <dl class="facts">{limits.into_iter().map(row).collect_view()}</dl> }
}
