//! What the desktop says about recovery unasked: a warning of each attempt, and a first offer of codes.

use choir_api::{Event, Page, Recovery, RecoveryMeans};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Desktop;
use crate::browser::tasks::Fetched;
use crate::browser::{api, glue};
use crate::ui::{Icon, secrets};

impl Desktop {
    /// Fetched again whenever a way into the account changes.
    pub fn about_account<T: serde::de::DeserializeOwned + PartialEq + Send + Sync + 'static>(
        self,
        route: &'static str,
    ) -> Fetched<T> {
        let fetched = Fetched::new(move || api::get::<T>(route));
        self.live.listen(move |envelope| {
            if matches!(envelope.event, Event::AccountChanged { .. } | Event::SignedIn { .. }) {
                fetched.refresh();
            }
        });
        fetched
    }
}

#[component]
pub fn RecoveryWarnings(desktop: Desktop) -> impl IntoView {
    let open = desktop.about_account::<Page<Recovery>>("/recoveries");
    let card = move |Recovery { id, asked_from, proofs, expires_at }: Recovery| {
        let cancel = move |_| {
            let route = format!("/recoveries/{id}");
            desktop.tasks.spawn(async move {
                desktop.dialogs.report(api::delete::<()>(&route).await);
                open.refresh();
            });
        };
        view! {
            <section class="approval danger" aria-label="Someone is recovering your account">
                <header>
                    <span class="mark"><Icon icon=icons::LuLifeBuoy /></span>
                    <span class="described"><strong>"Someone is recovering your account"</strong> <small>"Expires at " <time>{glue::time(expires_at)}</time></small></span>
                </header>
                <p>{format!("It is from {asked_from}, and has {} of the 2 proofs. If it is not you, cancel it.", proofs.len())}</p>
                <footer><button class="button primary danger" on:click=cancel>"Cancel it"</button></footer>
            </section>
        }
    };
    move || open.read(|page| page.items.iter().cloned().map(card).collect_view())
}

#[component]
pub fn CodesOffer(desktop: Desktop) -> impl IntoView {
    let means = desktop.about_account::<RecoveryMeans>("/recovery-means");
    let make = move |_| {
        desktop
            .tasks
            .spawn(async move { secrets::issue_codes(desktop.dialogs).await.unwrap_or_default() })
    };
    view! {
        <Show when=move || means.read(|means| means.codes_left) == Some(0)>
            <div class="offer"><p>"In case you lose your passkey:"</p> <button class="button" on:click=make><Icon icon=icons::LuLifeBuoy /> "Get recovery codes"</button></div>
        </Show>
    }
}
