//! Each project's bot identity and agent.

use choir_api::{Project, ProjectSettings, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::Desktop;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Prose, Question};

const FIELDS: [(&str, &str); 3] = [
    ("The bot’s name", "The server’s"),
    ("The bot’s email", "The server’s"),
    ("Agent", "Built-in, or pi, claude, codex"),
];

#[component]
pub fn Projects(desktop: Desktop) -> impl IntoView {
    let projects = Fetched::new(move || {
        desktop.workspaces.track();
        api::call(endpoints::list_projects())
    });
    let row = move |project: Project| {
        let (name, repository) = (project.name.clone(), project.repository.clone());
        let bot = project.settings.bot_name.as_ref().map(|name| format!(" · commits as {name}"));
        let open = move |_| {
            let project = project.clone();
            desktop.tasks.spawn(async move {
                edit(desktop, project).await.into_iter().for_each(|_| projects.refresh())
            });
        };
        view! {
            <li>
                <span class="mark neutral"><Icon icon=icons::LuFolderGit2 /></span>
                <span class="described"><strong>{name}</strong> <small>{repository} {bot}</small></span>
                <button class="button" on:click=open>"Settings"</button>
            </li>
        }
    };
    view! {
        <section aria-label="Projects">
            <header><h3>"Projects"</h3></header>
            <Loaded from=projects>
                <ul class="records">{move || projects.read(|page| page.items.iter().cloned().map(row).collect_view())}</ul>
                <Show when=move || projects.read(|page| page.items.is_empty()) == Some(true)>
                    <p class="muted"><Prose text="None yet. Clone a workspace from GitHub. The server needs `GITHUB_BOT_TOKEN`, and unless you are an admin, that repository in `github_repositories`." /></p>
                </Show>
            </Loaded>
        </section>
    }
}

async fn edit(desktop: Desktop, project: Project) -> Option<ProjectSettings> {
    let ProjectSettings { bot_name, bot_email, agent } = project.settings;
    let typed = [bot_name, bot_email, agent].map(|text| ArcRwSignal::new(text.unwrap_or_default()));
    let shown = typed.clone();
    let body = ViewFn::from(move || {
        let field = |((label, hint), text): ((&'static str, &'static str), ArcRwSignal<String>)| {
            view! {
                <label class="field">{label} <input spellcheck="false" placeholder=hint bind:value=RwSignal::from(text) /></label>
            }
        };
        FIELDS.into_iter().zip(shown.clone()).map(field).collect_view()
    });
    loop {
        desktop
            .dialogs
            .ask(Question {
                title: project.name.clone(),
                body: body.clone(),
                action: Some("Save"),
                ..Question::default()
            })
            .await?;
        let [bot_name, bot_email, agent] = typed.each_ref().map(|text| Some(text.get_untracked()));
        let route = endpoints::set_up_project(&project.workspace_id);
        if let saved @ Some(_) = desktop
            .dialogs
            .report(api::submit(&route, &ProjectSettings { bot_name, bot_email, agent }).await)
        {
            return saved;
        }
    }
}
