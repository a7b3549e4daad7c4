//! Environment: what the workspace declares, its services, and its variables and secrets.

mod services;
mod sign_ins;
mod variables;

use choir_api::{Environment, EnvironmentStatus, NewRun, RunId, endpoints, format};
use choir_browser::api::{self, problem};
use choir_browser::glue;
use choir_browser::tasks::Fetched;
use choir_desktop::{WindowHandle, apps, environment};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::environment::{Apply, DeclarationView};
use crate::ui::manifest::EditManifest;
use crate::ui::{Alert, Empty, Icon, Loaded, Tabs};

const PROMPT: &str = include_str!("prompt.md");

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Declaration,
    Variables,
    SignIns,
}

#[component]
pub fn EnvironmentApp(window: WindowHandle) -> impl IntoView {
    let tab = RwSignal::new(Tab::Declaration);
    view! {
        <Tabs tabs=[(Tab::Declaration, "Declaration"), (Tab::Variables, "Variables and secrets"), (Tab::SignIns, "Sign-ins")] chosen=tab />
        <div class="scroll padded sections" tabindex="0">
            {move || match tab.get() {
                Tab::Declaration => view! { <Overview window /> }.into_any(),
                Tab::Variables => view! { <variables::Variables window /> }.into_any(),
                Tab::SignIns => view! { <sign_ins::SignIns window /> }.into_any(),
            }}
        </div>
    }
}

#[component]
fn Overview(window: WindowHandle) -> impl IntoView {
    let environment = environment::follow(window.desktop, window.space.id());
    // Apart from the services, which change while the person reads this.
    let steady = Memo::new(move |_| {
        environment.read(|now| Environment { services: Vec::new(), ..now.clone() })
    });
    let failure = Signal::derive(move || steady.get()?.problem.map(problem));
    let open_run = Callback::new(move |run: RunId| window.space.open(&apps::RUNS, Some(run.0)));
    let body = move |now: Environment| match now.status {
        EnvironmentStatus::None => undeclared(window).into_any(),
        _ => declared(window, environment, now, open_run).into_any(),
    };
    view! {
        <Loaded from=environment>
            <Alert problem=failure />
            {move || steady.get().map(body)}
            <services::Services window environment />
        </Loaded>
    }
}

fn undeclared(window: WindowHandle) -> impl IntoView {
    let (space, dialogs) = (window.space, window.desktop.dialogs);
    let ask = move |_| {
        let request = NewRun {
            prompt: Some(PROMPT.trim().into()),
            agent: space.agent.get_untracked(),
            ..NewRun::default()
        };
        space.tasks.spawn(async move {
            if let Some(run) =
                dialogs.report(api::submit(endpoints::start_run(space.id()), &request).await)
            {
                space.open(&apps::RUNS, Some(run.id.0));
            }
        });
    };
    view! {
        <Empty icon=apps::ENVIRONMENT.icon title="No environment is declared"
            text="The sandbox has only the server’s own programs. Declare an image, packages or services in `choir.toml`, or add a `devcontainer.json`.">
            <button class="button primary" on:click=ask><Icon icon=icons::LuSparkles /> "Have the agent write it"</button>
            <EditManifest window />
        </Empty>
    }
}

fn declared(
    window: WindowHandle,
    environment: Fetched<Environment>,
    now: Environment,
    on_start: Callback<RunId>,
) -> impl IntoView {
    let Environment { status, declared, applied, can_apply, run_id, root, .. } = now;
    let (tone, word) = match status {
        EnvironmentStatus::Ready => ("success", "In use"),
        EnvironmentStatus::Building => ("accent", "Building"),
        EnvironmentStatus::Failed => ("danger", "Failed"),
        EnvironmentStatus::Pending | EnvironmentStatus::None => ("warning", "Not applied"),
    };
    let is_ready = status == EnvironmentStatus::Ready;
    let shown = if is_ready { applied.clone() } else { declared }.unwrap_or_default();
    let title =
        if shown.source.is_empty() { "No longer declared".into() } else { shown.source.clone() };
    let log = run_id.map(|run| {
        let open = move |_| on_start.run(run.clone());
        view! { <button class="button" on:click=open><Icon icon=icons::LuScrollText /> "Build log"</button> }
    });
    let built = root.filter(|_| is_ready).map(|root| {
        let digest = root.image_digest.map(|digest| format!(" · {}", digest.chars().take(19).collect::<String>()));
        view! { <small>"Built " <time>{glue::time(root.created_at)}</time> " · " {format::bytes(root.bytes)} {digest}</small> }
    });
    let is_offered =
        can_apply && status != EnvironmentStatus::Building && (!is_ready || built.is_some());
    view! {
        <section aria-label="Declaration">
            <header class="environment-head">
                <h3>{title} <span class=format!("badge {tone}")>{word}</span></h3>
                <div class="row">{log} <EditManifest window /></div>
            </header>
            {built}
            <DeclarationView declared=shown earlier=applied />
            {is_offered.then(|| view! { <Apply window id=window.space.id() of=environment rebuild=is_ready on_start /> })}
        </section>
    }
}
