//! The top bar says when a workspace's environment needs a person.

use choir_api::{Environment, EnvironmentStatus, ServiceState};
use choir_browser::storage;
use choir_browser::tasks::effect;
use choir_desktop::{Desktop, WorkspaceState, apps, environment};
use choir_ui::Icon;
use leptos::prelude::*;

fn need(environment: &Environment, is_new_clone: bool) -> Option<(&'static str, &'static str)> {
    let is_down = |state| matches!(state, ServiceState::Restarting | ServiceState::Failed);
    match environment.status {
        EnvironmentStatus::Building => Some(("neutral", "Building the environment")),
        EnvironmentStatus::Failed => Some(("warning", "The environment failed")),
        EnvironmentStatus::Pending => Some(("accent", "Apply the environment")),
        _ if environment.services.iter().any(|one| is_down(one.state)) => {
            Some(("warning", "A service is down"))
        }
        EnvironmentStatus::None if is_new_clone => Some(("accent", "Set up the environment")),
        EnvironmentStatus::None | EnvironmentStatus::Ready => None,
    }
}

#[component]
pub fn EnvironmentPill(space: WorkspaceState) -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let (environment, was_offered) =
        (environment::follow(desktop, space.id()), RwSignal::new(true));
    let key = move || format!("choir.environment-offered.{}", space.id());
    effect(move || was_offered.set(storage::recall(&key()).unwrap_or(false)));
    let is_clone = untrack(|| desktop.workspace(&space.id()))
        .is_some_and(|one| one.clone_url.is_some() && one.copy_of.is_none());
    let shown = Memo::new(move |_| {
        environment.read(|now| need(now, is_clone && !was_offered.get())).flatten()
    });
    let open = move |_| {
        storage::remember(&key(), &true);
        was_offered.set(true);
        space.open(&apps::ENVIRONMENT, None);
    };
    move || {
        shown.get().map(|(tone, text)| {
            view! { <button class=format!("pill {tone}") aria-label=text on:click=open><Icon icon=apps::ENVIRONMENT.icon /> <span>{text}</span></button> }
        })
    }
}
