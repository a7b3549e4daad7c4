//! At the end of a thread, a declaration that waits for the person, as when the agent lacks a package.

use choir_api::{EnvironmentStatus, RunId, WorkspaceId};
use choir_desktop::{WindowHandle, apps, environment};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::Icon;
use crate::ui::environment::{Apply, DeclarationView};

#[component]
pub fn EnvironmentOffer(window: WindowHandle, id: WorkspaceId) -> impl IntoView {
    let (environment, started) =
        (environment::follow(window.desktop, id.clone()), RwSignal::new(None::<RunId>));
    let on_start = Callback::new(move |run| started.set(Some(run)));
    let waiting = Memo::new(move |_| {
        environment.read(|now| {
            let is_offered = now.status == EnvironmentStatus::Pending && now.can_apply;
            Some((now.declared.clone().filter(|_| is_offered)?, now.applied.clone()))
        })?
    });
    let offer = move || {
        let (declared, earlier) = waiting.get()?;
        Some(view! {
            <section class="environment-card" aria-label="A change to the environment">
                <h4><Icon icon=apps::ENVIRONMENT.icon /> "This environment takes effect when you apply it"</h4>
                <DeclarationView declared earlier />
                <Apply window id=id.clone() of=environment on_start />
            </section>
        })
    };
    // The thread stays on show, since the person will want to go on with it.
    let outcome = move || {
        let run = started.get()?;
        let (tone, text) = match environment.read(|now| now.status)? {
            EnvironmentStatus::Building => {
                ("neutral", "The environment is being built. A follow-up will wait for it.")
            }
            EnvironmentStatus::Ready => {
                ("success", "The environment is ready. Send a follow-up to go on.")
            }
            EnvironmentStatus::Failed => ("danger", "The environment failed to build."),
            EnvironmentStatus::None | EnvironmentStatus::Pending => return None,
        };
        let open = move |_| window.space.open(&apps::RUNS, Some(run.0.clone()));
        Some(view! {
            <div class=format!("notice {tone} environment-outcome")>
                <Icon icon=apps::ENVIRONMENT.icon /> <p>{text}</p>
                <button class="button" on:click=open><Icon icon=icons::LuScrollText /> "Build log"</button>
            </div>
        })
    };
    (offer, outcome)
}
