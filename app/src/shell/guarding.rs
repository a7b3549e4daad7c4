//! What the desktop says about recovery unasked: a warning of each attempt, and an offer of codes.

use choir_api::{Recovery, endpoints};
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use choir_ui::{Icon, Question, Show, secrets};
use icondata_lu as icons;
use leptos::prelude::*;

#[component]
pub fn RecoveryWarnings(desktop: Desktop) -> impl IntoView {
    let open = desktop.about_account(endpoints::list_recoveries());
    let card = move |Recovery { id, asked_from, proofs, ready_at, expires_at }: Recovery| {
        let progress = match ready_at {
            Some(at) => {
                format!("An admin has confirmed it, so it goes through at {}", glue::time(at))
            }
            None => format!("It has {} of the 2 proofs", proofs.len()),
        };
        let cancel = move |_| {
            let route = endpoints::cancel_recovery(&id);
            desktop.tasks.spawn(async move {
                desktop.dialogs.report(api::call(&route).await);
                open.refresh();
            });
        };
        view! {
            <section class="approval danger" aria-label="Someone is recovering your account">
                <header>
                    <span class="mark"><Icon icon=icons::LuLifeBuoy /></span>
                    <span class="described"><strong>"Someone is recovering your account"</strong> <small>"Expires at " <time>{glue::time(expires_at)}</time></small></span>
                </header>
                <p>{format!("It is from {asked_from}. {progress}. If it is not you, cancel it.")}</p>
                <footer><button class="button primary danger" on:click=cancel>"Cancel it"</button></footer>
            </section>
        }
    };
    move || open.read(|page| page.items.iter().cloned().map(card).collect_view())
}

/// It stays for as long as there are none, so that nobody goes without unawares.
#[component]
pub fn CodesOffer(desktop: Desktop) -> impl IntoView {
    let means = desktop.about_account(endpoints::recovery_means());
    let make = move |_| {
        let text = "If you lose your passkey, a recovery code helps you back in at once. Without one, you may have to wait a day for an admin, or need this server’s command line.";
        let question = Question {
            danger: false,
            ..Question::danger("You have no recovery codes".into(), text, "Get recovery codes")
        };
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                secrets::issue_codes(desktop.dialogs).await;
            }
        })
    };
    view! {
        <Show when=move || means.read(|means| means.codes_left) == Some(0)>
            <button class="pill warning" aria-label="No recovery codes" on:click=make><Icon icon=icons::LuLifeBuoy /> <span>"No recovery codes"</span></button>
        </Show>
    }
}
