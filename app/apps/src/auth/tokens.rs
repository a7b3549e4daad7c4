//! Bearer tokens for scripts.

use choir_api::{Credential, Scope, endpoints, wire_name};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use icondata_lu as icons;
use leptos::prelude::*;

use super::issuing::Choices;
use super::{removal, row};
use crate::ui::{Icon, Loaded, Question, secrets};

#[component]
pub fn Tokens(desktop: Desktop) -> impl IntoView {
    let tokens = Fetched::new(|| api::call(endpoints::list_tokens()));

    let create = move |_| {
        desktop.tasks.spawn(async move {
            if let Some((scope, secret)) = Choices::new().issue(desktop).await {
                tokens.refresh();
                reveal(desktop, scope, secret).await;
            }
        });
    };
    let token_row = move |token: &Credential| {
        let scope = match &token.mcp {
            Some(access) => {
                let (can, places) = (
                    access.capabilities.iter().map(wire_name),
                    access.workspaces.iter().map(|id| desktop.name_of(id)),
                );
                format!(
                    "MCP: {} in {}",
                    can.collect::<Vec<_>>().join(", "),
                    places.collect::<Vec<_>>().join(", ")
                )
            }
            None => (if token.scope == Scope::Observer { "Observer" } else { "Control" }).into(),
        };
        let question = Question::danger(
            format!("Revoke {}?", token.name),
            "Scripts that use it stop working at once.",
            "Revoke",
        );
        let revoke =
            removal(desktop, question, endpoints::revoke_credential(&token.id), move || {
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
            <p class="muted">"A token lets a script use the API as you, or an agent use Choir over MCP. It cannot add passkeys or other tokens."</p>
        </section>
    }
}

async fn reveal(desktop: Desktop, scope: Scope, token: String) {
    let text = if scope == Scope::Mcp {
        "Add this to your MCP client’s config. It is shown only this once."
    } else {
        "It is shown only this once."
    };
    secrets::reveal(desktop.dialogs, "Your new token", text, token, None).await;
}
