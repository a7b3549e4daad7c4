//! Making a token, and showing it once. One for MCP comes as a client's config.

use choir_api::{Capability, IssuedToken, McpAccess, NewToken, Scope, Workspace, endpoints};
use choir_browser::api;
use choir_desktop::Desktop;
use choir_ui::Show;
use leptos::prelude::*;

use crate::ui::Question;

const SCOPES: [(Scope, &str); 3] = [
    (Scope::Observer, "Observer: can only read"),
    (Scope::Control, "Control: can change files and start runs"),
    (Scope::Mcp, "MCP: for an agent, with what you choose"),
];

/// What is chosen so far. It outlives a refusal, so that nothing has to be chosen again.
#[derive(Clone, Copy)]
pub struct Choices {
    scope: RwSignal<Scope>,
    capabilities: RwSignal<Vec<Capability>>,
    workspaces: RwSignal<Vec<choir_api::WorkspaceId>>,
}

impl Choices {
    pub fn new() -> Self {
        Self {
            scope: RwSignal::new(Scope::Observer),
            capabilities: RwSignal::new(vec![Capability::Read]),
            workspaces: RwSignal::default(),
        }
    }

    fn fields(self, desktop: Desktop) -> impl IntoView {
        let choose = move |event| {
            SCOPES
                .iter()
                .filter(|(scope, _)| choir_api::wire_name(scope) == event_target_value(&event))
                .for_each(|(scope, _)| self.scope.set(*scope))
        };
        view! {
            <label class="field">
                "Scope"
                <select on:change=choose>{SCOPES.map(|(scope, text)| view! { <option value=choir_api::wire_name(&scope) selected=self.scope.get_untracked() == scope>{text}</option> })}</select>
            </label>
            <Show when=move || self.scope.get() == Scope::Mcp>
                <div class="grants" role="group" aria-label="It can"><strong>"It can"</strong> {Capability::ALL.map(|one| check(self.capabilities, one, one.describe().into()))}</div>
                <div class="grants" role="group" aria-label="In these workspaces">
                    <strong>"In these workspaces"</strong>
                    {desktop.workspaces.get().into_iter().map(|Workspace { id, name, .. }| check(self.workspaces, id, name)).collect_view()}
                </div>
            </Show>
        }
    }

    /// The token, or for MCP the config that holds it.
    pub async fn issue(self, desktop: Desktop) -> Option<(Scope, String)> {
        let mut name = String::new();
        loop {
            name = desktop
                .dialogs
                .ask(Question {
                    body: ViewFn::from(move || self.fields(desktop)),
                    ..Question::name("New token", &name, "Create")
                })
                .await?;
            let scope = self.scope.try_get_untracked()?;
            let mcp = (scope == Scope::Mcp).then(|| McpAccess {
                capabilities: self.capabilities.get_untracked(),
                workspaces: self.workspaces.get_untracked(),
            });
            if let Some(IssuedToken { token, .. }) = desktop.dialogs.report(
                api::submit(
                    endpoints::create_token(),
                    &NewToken { name: name.clone(), scope, mcp },
                )
                .await,
            ) {
                return Some((
                    scope,
                    if scope == Scope::Mcp {
                        config(&desktop.origin.get_value(), &token)
                    } else {
                        token
                    },
                ));
            }
        }
    }
}

pub fn check<T: Clone + PartialEq + Send + Sync + 'static>(
    chosen: RwSignal<Vec<T>>,
    one: T,
    text: String,
) -> AnyView {
    let is_chosen = chosen.read_untracked().contains(&one);
    let toggle = move |event| {
        chosen.write().retain(|other| *other != one);
        chosen.write().extend(event_target_checked(&event).then(|| one.clone()));
    };
    view! { <label class="check"><input type="checkbox" checked=is_chosen on:change=toggle /> {text}</label> }.into_any()
}

fn config(origin: &str, token: &str) -> String {
    format!(
        r#"{{
  "mcpServers": {{
    "choir": {{
      "type": "http",
      "url": "{origin}/mcp",
      "headers": {{ "Authorization": "Bearer {token}" }}
    }}
  }}
}}"#
    )
}
