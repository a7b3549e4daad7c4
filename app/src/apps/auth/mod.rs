//! Auth: the ways into this account.

mod issuing;
mod tokens;

use choir_api::{Credential, Page, Passkey};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{App, Instances};
use crate::browser::tasks::Fetched;
use crate::browser::{api, glue, passkeys};
use crate::shell::{Desktop, WindowHandle};
use crate::ui::{Icon, Loaded, Question};

pub static APP: App = App {
    id: "auth",
    name: "Auth",
    purpose: "Passkeys, sessions and tokens",
    icon: icons::LuKeyRound,
    hue: 205,
    size: (600, 580),
    instances: Instances::One,
};

#[component]
pub fn Auth(window: WindowHandle) -> impl IntoView {
    let desktop = window.desktop;
    let keys = Fetched::new(|| api::get::<Page<Passkey>>("/passkeys"));
    let sessions = Fetched::new(|| api::get::<Page<Credential>>("/sessions"));
    let add = move |_| {
        desktop.tasks.spawn(async move {
            if desktop.dialogs.report(passkeys::add().await).is_some() {
                keys.refresh();
            }
        });
    };
    let key_row = move |key: &Passkey, is_only: bool| {
        let used = key
            .last_used_at
            .map(|at| format!(" · last used {}", glue::time(at)))
            .unwrap_or_default();
        let question = Question::danger(
            format!("Remove the passkey from {}?", key.name),
            "It will no longer sign you in.",
            "Remove",
        );
        let remove = (!is_only).then(|| {
            removal(desktop, question, format!("/passkeys/{}", key.id), move || keys.refresh())
        });
        row(
            icons::LuFingerprint,
            &key.name,
            format!("Made {}{used}", glue::time(key.created_at)),
            remove,
        )
    };
    let session_row = move |session: &Credential| {
        let ends = session.expires_at.map(glue::time).unwrap_or_default();
        let question = Question::danger(
            format!("Sign out {}?", session.name),
            "Its open windows disconnect at once.",
            "Revoke",
        );
        let action = match session.current {
            true => view! { <span class="badge success">"This one"</span> }.into_any(),
            false => {
                removal(desktop, question, format!("/credentials/{}", session.id), move || {
                    sessions.refresh()
                })
            }
        };
        row(
            icons::LuMonitor,
            &session.name,
            format!("Since {} · ends {ends}", glue::time(session.created_at)),
            Some(action),
        )
    };
    view! {
        <div class="scroll padded sections">
            <section aria-label="Passkeys">
                <header><h3>"Passkeys"</h3> <button class="button" on:click=add><Icon icon=icons::LuPlus /> "Add a passkey"</button></header>
                <Loaded from=keys>
                    <ul class="records">{move || keys.read(|page| page.items.iter().map(|key| key_row(key, page.items.len() == 1)).collect_view())}</ul>
                </Loaded>
            </section>
            <section aria-label="Sessions">
                <header><h3>"Sessions"</h3></header>
                <Loaded from=sessions>
                    <ul class="records">{move || sessions.read(|page| page.items.iter().map(session_row).collect_view())}</ul>
                </Loaded>
            </section>
            <tokens::Tokens desktop />
        </div>
    }
}

fn row(icon: icondata_core::Icon, name: &str, facts: String, action: Option<AnyView>) -> AnyView {
    view! {
        <li>
            <span class="mark neutral"><Icon icon /></span>
            <span class="described"><strong>{name.to_owned()}</strong> <small>{facts}</small></span>
            {action}
        </li>
    }
    .into_any()
}

/// A button that asks, then deletes `route`.
fn removal(
    desktop: Desktop,
    question: Question,
    route: String,
    done: impl Fn() + Copy + Send + 'static,
) -> AnyView {
    let label = question.action;
    let remove = move |_| {
        let (question, route) = (question.clone(), route.clone());
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                desktop.dialogs.report(api::delete::<()>(&route).await);
                done();
            }
        });
    };
    view! { <button class="button" on:click=remove>{label}</button> }.into_any()
}
