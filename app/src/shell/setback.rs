//! Says why a customised desktop was rolled back with nobody asking.

use choir_api::{CustomDesktop, Release, ReleaseId};
use choir_browser::storage;
use choir_browser::tasks::effect;
use choir_desktop::Desktop;
use choir_ui::{Icon, IconButton, Log, Prose};
use icondata_lu as icons;
use leptos::prelude::*;

const DISMISSED_KEY: &str = "choir.setback";

#[component]
pub fn Setback() -> impl IntoView {
    let (desktop, dismissed) =
        (expect_context::<Desktop>(), RwSignal::new(None::<Option<ReleaseId>>));
    effect(move || dismissed.set(Some(storage::recall(DISMISSED_KEY))));
    let shown = Memo::new(move |_| {
        let (CustomDesktop { setback, live, .. }, seen) = (desktop.custom.get()?, dismissed.get()?);
        Some((
            setback.filter(|setback| Some(&setback.id) != seen.as_ref())?,
            live.map(|live| live.number),
        ))
    });
    move || {
        let (Release { id, number, reason, output, .. }, live) = shown.get()?;
        let now = live.map_or("the built-in one".into(), |live| format!("release {live}"));
        let dismiss = move |_| {
            storage::remember(DISMISSED_KEY, &id);
            dismissed.set(Some(Some(id.clone())));
        };
        Some(view! {
            <div class="notice warning setback" role="alert">
                <Icon icon=icons::LuUndo2 />
                <div>
                    <p><strong>{format!("Release {number} of your desktop was rolled back to {now}. ")}</strong> <Prose text=reason? /></p>
                    {(!output.is_empty()).then(|| view! { <details class="aside"><summary>"Its last output"</summary> <Log text=output /></details> })}
                </div>
                <IconButton icon=icons::LuX label="Dismiss" on:click=dismiss />
            </div>
        })
    }
}
