//! What the desktop shows while it is empty.

use choir_desktop::apps::{self, App, AppTile};
use choir_desktop::{Desktop, WorkspaceState};
use choir_ui::Show;
use leptos::prelude::*;

const FIRST_COMMAND: &str =
    r"printf '# Hello\n\nA run wrote this. Undo takes it away again.\n' >> hello.md";

#[component]
pub fn FirstWorkspace() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let (name, busy) = (desktop.draft.name, RwSignal::new(false));
    if name.with_untracked(String::is_empty) {
        name.set("My project".into());
    }
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        busy.set(true);
        let name = name.get_untracked();
        desktop.tasks.spawn(async move {
            desktop.create_workspace(name).await;
            busy.try_set(false);
        });
    };
    view! {
        <main class="entrance">
            <section class="entrance-card">
                <h2>"Make your first workspace"</h2>
                <p>"A workspace is a folder with its own sandbox and its own history."</p>
                <form on:submit=submit>
                    <label class="field">"Name" <input required bind:value=name /></label>
                    <choir_desktop::new_workspace::SourceFields draft=desktop.draft />
                    <button class="button primary large" disabled=busy>"Create workspace"</button>
                </form>
                <small>"To use a folder that is already on the server, run " <code>"choir workspace link"</code> " there."</small>
            </section>
        </main>
    }
}

#[component]
pub fn FirstSteps() -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let step = move |app: &'static App, title: &'static str, text: &'static str| {
        view! {
            <button on:click=move |_| space.open(app, None)>
                <AppTile app /> <strong>{title}</strong> <small>{text}</small>
            </button>
        }
    };
    let first_run = move |_| {
        let request =
            choir_api::NewRun { command: Some(FIRST_COMMAND.into()), ..Default::default() };
        space.tasks.spawn(async move {
            space.start_run(desktop, &request).await;
        });
    };
    view! {
        <section class="first-steps">
            <h2>{move || desktop.current().map(|workspace| workspace.name)}</h2>
            <p>"Give the agent a task below. Every change is recorded, and you can undo any of them."</p>
            <div>
                <button on:click=first_run><AppTile app=&apps::RUNS /> <strong>"Try a run"</strong> <small>"Write a file, then undo it"</small></button>
                {step(&apps::FILES, "Browse files", "Upload, make and edit them")}
                {step(&apps::TERMINAL, "Open a shell", "It runs in the sandbox")}
                <Show when=move || desktop.model.with(|model| model.current.is_none())>
                    {step(&apps::SETTINGS, "Connect a model", "The agent needs one")}
                </Show>
            </div>
            <small class="key-hint"><kbd>"Alt+Shift+K"</kbd> " finds apps, files, runs and actions."</small>
        </section>
    }
}
