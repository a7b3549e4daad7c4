//! Pull requests: tasks that were given as `/fix` or `/feat`, and the projects that they are for.

mod projects;

use choir_api::{Event, Task, TaskStatus, endpoints, plural};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::{Desktop, WindowHandle};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Prose, Question, ShowMore};

#[component]
pub fn Pulls(window: WindowHandle) -> impl IntoView {
    let (desktop, pages) = (window.desktop, RwSignal::new(1));
    let tasks = Fetched::new(move || api::list(endpoints::list_tasks(), pages.get()));
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::TaskChanged { .. }) {
            tasks.refresh();
        }
    });
    view! {
        <div class="scroll padded sections" tabindex="0">
            <section aria-label="Tasks">
                <header><h3>"Tasks"</h3></header>
                <Loaded from=tasks>
                    <ul class="records">{move || tasks.read(|page| page.items.iter().map(|task| row(desktop, task.clone())).collect_view())}</ul>
                    <ShowMore of=tasks pages />
                </Loaded>
                <p class="muted"><Prose text="Type `/fix project 23` or `/feat project what you want` in the prompt bar, or send it from a chat." /></p>
            </section>
            <projects::Projects desktop />
        </div>
    }
}

fn row(desktop: Desktop, task: Task) -> impl IntoView + use<> {
    let Task {
        id,
        workspace_id,
        repository,
        title,
        status,
        problem,
        copy_id,
        runs,
        pull_request,
        created_at,
        ..
    } = task;
    let (tone, icon) = match status {
        TaskStatus::InReview => ("success", icons::LuGitPullRequest),
        TaskStatus::Done => ("neutral", icons::LuCircleCheck),
        TaskStatus::Failed => ("danger", icons::LuCircleX),
        TaskStatus::Cancelled => ("neutral", icons::LuBan),
        _ => ("accent spinning", icons::LuLoaderCircle),
    };
    let act = move |label: &'static str, verb: &'static str| {
        let route =
            if verb == "cancel" { endpoints::cancel_task(&id) } else { endpoints::retry_task(&id) };
        let click = move |_| {
            let (route, text) = (
                route.clone(),
                "Its pull request is no longer watched. What was pushed stays, and a copy that holds other work stays in Runs.",
            );
            desktop.tasks.spawn(async move {
                if verb == "retry"
                    || desktop
                        .dialogs
                        .ask(Question::danger("Stop this task?".into(), text, "Stop"))
                        .await
                        .is_some()
                {
                    desktop.dialogs.report(api::call(&route).await);
                }
            });
        };
        view! { <button class="button" on:click=click>{label}</button> }
    };
    let follow_ups = (runs.len() > 1).then(|| format!(" · {}", plural(runs.len() - 1, "more run")));
    let show_run = runs.last().cloned().map(|run| view! { <button class="button" on:click=move |_| desktop.go_to(workspace_id.clone(), Some(run.0.clone()))>"Run"</button> });
    view! {
        <li>
            <span class=format!("mark {tone}")><Icon icon /></span>
            <span class="described">
                <strong>{title}</strong>
                <small><span role="status">{status.name()}</span> " · " {repository} {follow_ups} " · " <time>{glue::time(created_at)}</time></small>
                {problem.map(|problem| view! { <small>{problem}</small> })}
            </span>
            {pull_request.map(|pull| view! { <a class="button" href=pull.url target="_blank" rel="noreferrer">{format!("#{}", pull.number)} <Icon icon=icons::LuExternalLink /></a> })}
            {show_run}
            {(status == TaskStatus::Failed).then(|| act(if copy_id.is_some() { "Publish" } else { "Try again" }, "retry"))}
            {(status.is_busy() || status == TaskStatus::InReview || copy_id.is_some()).then(|| act("Stop", "cancel"))}
        </li>
    }
}
