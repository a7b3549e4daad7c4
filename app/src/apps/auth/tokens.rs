//! Bearer tokens for scripts.

use choir_api::{Credential, IssuedToken, NewToken, Page, Scope};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{removal, row};
use crate::browser::tasks::Fetched;
use crate::browser::{api, glue};
use crate::shell::Desktop;
use crate::ui::{Icon, Loaded, Question};

#[component]
pub fn Tokens(desktop: Desktop) -> impl IntoView {
    let tokens = Fetched::new(|| api::get::<Page<Credential>>("/tokens"));
    let create = move |_| {
        desktop.tasks.spawn(async move {
            if let Some(issued) = issue(desktop).await {
                tokens.refresh();
                reveal(desktop, issued.token).await;
            }
        });
    };
    let token_row = move |token: &Credential| {
        let scope = if token.scope == Scope::Observer { "Observer" } else { "Control" };
        let question = Question::danger(
            format!("Revoke {}?", token.name),
            "Scripts that use it stop working at once.",
            "Revoke",
        );
        let revoke = removal(desktop, question, format!("/credentials/{}", token.id), move || {
            tokens.refresh()
        });
        row(
            icons::LuKeyRound,
            &token.name,
            format!("{scope} · made {}", glue::time(token.created_at)),
            Some(revoke),
        )
    };
    view! {
        <section aria-label="Tokens">
            <header><h3>"Tokens"</h3> <button class="button" on:click=create><Icon icon=icons::LuPlus /> "New token"</button></header>
            <Loaded from=tokens>
                <ul class="records">{move || tokens.read(|page| page.items.iter().map(token_row).collect_view())}</ul>
            </Loaded>
            <p class="muted">"A token lets a script use the API as you. It cannot add passkeys or other tokens."</p>
        </section>
    }
}

async fn issue(desktop: Desktop) -> Option<IssuedToken> {
    let scope = ArcRwSignal::new(Scope::Observer);
    let chosen = scope.clone();
    let body = ViewFn::from(move || {
        let scope = scope.clone();
        let choose = move |event| {
            scope.set(if event_target_value(&event) == "control" {
                Scope::Control
            } else {
                Scope::Observer
            })
        };
        view! {
            <label class="field">
                "Scope"
                <select on:change=choose>
                    <option value="observer">"Observer: can only read"</option>
                    <option value="control">"Control: can change files and start runs"</option>
                </select>
            </label>
        }
    });
    let name =
        desktop.dialogs.ask(Question { body, ..Question::name("New token", "", "Create") }).await?;
    desktop
        .dialogs
        .report(api::post("/tokens", &NewToken { name, scope: chosen.get_untracked() }).await)
}

async fn reveal(desktop: Desktop, token: String) {
    let shown = token.clone();
    let body = ViewFn::from(
        move || view! { <p>"It is shown only this once."</p> <code class="secret">{shown.clone()}</code> },
    );
    let question = Question {
        title: "Your new token".into(),
        body,
        action: Some("Copy"),
        is_done: true,
        ..Question::default()
    };
    while desktop.dialogs.ask(question.clone()).await.is_some() {
        let copied = wasm_bindgen_futures::JsFuture::from(
            window().navigator().clipboard().write_text(&token),
        )
        .await;
        let refused = |_| {
            api::problem("The browser would not copy it. Select the token and copy it yourself.")
        };
        if desktop.dialogs.report(copied.map_err(refused)).is_some() {
            return desktop.dialogs.tell("Copied.");
        }
    }
}
