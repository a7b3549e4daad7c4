//! Auth: the ways into this account.

mod issuing;
mod recovery;
mod tokens;
mod users;

use choir_api::endpoints::{self, Route};
use choir_api::{Credential, Named, Passkey};
use choir_browser::{api, glue, passkeys};
use choir_desktop::{Desktop, WindowHandle};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Question, secrets};

#[component]
pub fn Auth(window: WindowHandle) -> impl IntoView {
    let desktop = window.desktop;
    let keys = desktop.about_account(endpoints::list_passkeys());
    let sessions = desktop.about_account(endpoints::list_sessions());
    let add_phone = action(desktop, "Add a phone", move || async move {
        let link = desktop.dialogs.report(api::call(endpoints::link_device()).await)?;
        let text = "Scan this with its camera, and make a passkey there. Whoever opens it can, once, for 10 minutes.";
        secrets::reveal_link(desktop.dialogs, "Add a phone", text, link).await;
        Some(())
    });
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
            "It will no longer sign you in, and every browser that signed in with it is signed out, this one too if it did.",
            "Remove",
        );
        let remove = (!is_only).then(|| {
            removal(desktop, question, endpoints::remove_passkey(&key.id), move || keys.refresh())
        });
        let (old, route) = (key.name.clone(), endpoints::rename_passkey(&key.id));
        let rename = action(desktop, "Rename", move || {
            let (question, route) =
                (Question::name("Rename this passkey", &old, "Rename"), route.clone());
            async move {
                let name = desktop.dialogs.ask(question).await?;
                desktop.dialogs.report(api::submit(&route, &Named { name }).await)
            }
        });
        row(
            icons::LuFingerprint,
            &key.name,
            format!("Made {}{used}", glue::time(key.created_at)),
            Some((rename, remove).into_any()),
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
                removal(desktop, question, endpoints::revoke_credential(&session.id), move || {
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
                <header><h3>"Passkeys"</h3> <span class="spacer"></span> {add_phone} <button class="button" on:click=add><Icon icon=icons::LuPlus /> "Add a passkey"</button></header>
                <Loaded from=keys>
                    <ul class="records">{move || keys.read(|page| page.items.iter().map(|key| key_row(key, page.items.len() == 1)).collect_view())}</ul>
                </Loaded>
            </section>
            <recovery::Recovery desktop />
            <section aria-label="Sessions">
                <header><h3>"Sessions"</h3></header>
                <Loaded from=sessions>
                    <ul class="records">{move || sessions.read(|page| page.items.iter().map(session_row).collect_view())}</ul>
                </Loaded>
            </section>
            <tokens::Tokens desktop />
            {desktop.user.read_value().admin.then(|| view! { <users::Users desktop /> })}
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

/// A button whose work outlives the window.
fn action<F: Future<Output = Option<()>> + 'static>(
    desktop: Desktop,
    label: &'static str,
    work: impl Fn() -> F + Send + 'static,
) -> AnyView {
    let start = move |_| {
        let work = work();
        desktop.tasks.spawn(async move { work.await.unwrap_or_default() });
    };
    view! { <button class="button" on:click=start>{label}</button> }.into_any()
}

/// A button that asks, then calls `route`.
fn removal(
    desktop: Desktop,
    question: Question,
    route: Route<(), ()>,
    done: impl Fn() + Copy + Send + 'static,
) -> AnyView {
    action(desktop, question.action.unwrap_or_default(), move || {
        let (question, route) = (question.clone(), route.clone());
        async move {
            desktop.dialogs.ask(question).await?;
            desktop.dialogs.report(api::call(&route).await);
            done();
            Some(())
        }
    })
}
