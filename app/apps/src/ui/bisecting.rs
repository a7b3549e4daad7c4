//! The way from anywhere to History's search for what broke a command.

use choir_api::{NewBisection, endpoints};
use choir_browser::api;
use choir_desktop::{Desktop, WorkspaceState, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Icon;

/// History's subject for the search. A search's id may follow. No path starts with a slash.
pub const SUBJECT: &str = "/bisect/";

pub fn start(desktop: Desktop, space: WorkspaceState, new: NewBisection) {
    space.tasks.spawn(async move {
        let begun = api::submit(endpoints::start_bisection(space.id()), &new).await;
        if let Some(begun) = desktop.dialogs.report(begun) {
            space.open(&apps::HISTORY, Some(format!("{SUBJECT}{}", begun.id)));
        }
    });
}

#[component]
pub fn WhatBroke(verifier: String) -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let new = NewBisection { verifier: Some(verifier), ..NewBisection::default() };
    view! { <button class="button" on:click=move |_| start(desktop, space, new.clone())><Icon icon=icons::LuScanSearch /> "What broke this?"</button> }
}
