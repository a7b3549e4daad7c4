//! Connecting the person's GitHub account.

use choir_api::{GitHubConnection, GitHubToken, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks};
use icondata_lu as icons;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use crate::ui::{Alert, Icon, Loaded};

#[component]
pub fn GitHub() -> impl IntoView {
    let (connection, tasks) = (Fetched::new(|| api::call(endpoints::get_github())), Tasks::new());
    let (token, failure) = (RwSignal::new(String::new()), RwSignal::new(None));
    let connect = move |event: SubmitEvent| {
        event.prevent_default();
        tasks.spawn(async move {
            let outcome = api::submit(
                endpoints::connect_github(),
                &GitHubToken { token: token.get_untracked() },
            )
            .await;
            outcome.is_ok().then(|| token.set(String::new()));
            failure.set(outcome.err());
            connection.refresh();
        });
    };
    let disconnect = move |_| {
        tasks.spawn(async move {
            failure.set(api::call(endpoints::disconnect_github()).await.err());
            connection.refresh();
        })
    };
    let state = move |GitHubConnection { url, login }| {
        match login {
        Some(login) => view! {
            <div class="notice success"><Icon icon=icons::LuCircleCheck /> <p>"Connected as " <strong>{login}</strong> "."</p></div>
            <footer><button type="button" class="button" on:click=disconnect>"Disconnect"</button></footer>
        }
        .into_any(),
        None => view! {
            <label class="field">"Personal access token" <input type="password" required autocomplete="off" bind:value=token /></label>
            <p><a href=format!("{url}settings/tokens/new?scopes=repo,workflow&description=Choir") target="_blank" rel="noreferrer">"Make one on GitHub"</a> ", with the repo and workflow scopes."</p>
            <footer><button class="button primary">"Connect"</button></footer>
        }
        .into_any(),
    }
    };
    view! {
        <Loaded from=connection>
            <form class="scroll padded form" aria-label="GitHub" on:submit=connect>
                <p class="muted">"Clone your repositories, push, and open a pull request from any thread. The token never enters a sandbox, and each workspace can use it only for the repository that it was cloned from."</p>
                <Alert problem=failure />
                {move || connection.read(Clone::clone).map(state)}
            </form>
        </Loaded>
    }
}
