//! Inbox: every thread of every workspace, by what it needs from the person.

use choir_api::{Event, InboxThread, Need, NewRun, Steering, ThreadSummary, endpoints};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::{Desktop, WindowHandle, apps};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use crate::ui::transcript::look_of;
use crate::ui::{Empty, Icon, IconButton, Loaded, Markdown};

const GROUPS: [(Need, &str); 4] = [
    (Need::Answer, "Waiting for your answer"),
    (Need::Review, "To review"),
    (Need::Time, "At work"),
    (Need::Nothing, "Nothing needed"),
];

#[component]
pub fn Inbox(window: WindowHandle) -> impl IntoView {
    let desktop = window.desktop;
    let all = Fetched::new(move || {
        // A thread may have been seen in Runs meanwhile.
        window.is_front.track();
        api::call(endpoints::get_inbox())
    });
    desktop.live.listen(move |envelope| {
        if matches!(
            envelope.event,
            Event::RunChanged { .. }
                | Event::QuestionAsked { .. }
                | Event::ThreadRenamed { .. }
                | Event::WorkspaceDestroyed { .. }
        ) {
            all.refresh();
        }
    });
    let changed = Callback::new(move |()| all.refresh());
    let group = move |(need, title): (Need, &'static str)| {
        let own = move || {
            all.read(|page| {
                page.items.iter().filter(|one| one.needs == need).cloned().collect::<Vec<_>>()
            })
            .unwrap_or_default()
        };
        let key = |one: &InboxThread| {
            (
                one.thread.last_run.id.clone(),
                one.thread.title.clone(),
                one.said.clone(),
                look_of(&one.thread.last_run).2,
            )
        };
        view! {
            <section aria-label=title hidden=move || own().is_empty()>
                <h3>{title}</h3>
                <For each=own key=key children=move |one| row(desktop, one, changed) />
            </section>
        }
    };
    let nothing = || view! { <Empty icon=apps::INBOX.icon title="No threads yet" text="The threads of all your workspaces show here, with those that need you first." /> };
    view! {
        <Loaded from=all>
            <Show when=move || all.read(|page| page.items.is_empty()) == Some(false) fallback=nothing>
                <div class="scroll padded sections inbox" tabindex="0">{GROUPS.map(group)}</div>
            </Show>
        </Loaded>
    }
}

fn row(
    desktop: Desktop,
    InboxThread { thread, needs, said, options }: InboxThread,
    changed: Callback<()>,
) -> AnyView {
    let ThreadSummary { id, title, last_run: run } = thread;
    // A copy's threads are shown on its original's desktop.
    let home = untrack(|| desktop.workspace(&run.workspace_id))
        .and_then(|one| one.copy_of)
        .unwrap_or(run.workspace_id.clone());
    let ((tone, icon, status), place, time) =
        (look_of(&run), untrack(|| desktop.name_of(&home)), glue::time(run.created_at));
    let (is_asked, text, is_busy) =
        (options.is_some(), RwSignal::new(String::new()), RwSignal::new(false));
    let (said, run) =
        (said.or(run.error.clone().filter(|_| needs == Need::Review)), StoredValue::new(run));
    let send = move |message: String| {
        let run = run.get_value();
        is_busy.set(true);
        desktop.tasks.spawn(async move {
            let sent = match is_asked {
                true => {
                    api::submit(
                        endpoints::steer_run(&run.id),
                        &Steering { message, attachments: Vec::new() },
                    )
                    .await
                }
                false => {
                    let request = NewRun {
                        prompt: Some(message),
                        follows: Some(run.id),
                        ..NewRun::default()
                    };
                    api::submit(endpoints::start_run(&run.workspace_id), &request).await.map(drop)
                }
            };
            desktop.dialogs.report(sent);
            is_busy.try_set(false);
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send(text.get_untracked());
    };
    let seen = move |_| {
        let route = endpoints::mark_thread_seen(&id);
        desktop.tasks.spawn(async move {
            _ = desktop.dialogs.report(api::call(route).await).map(|()| changed.try_run(()))
        });
    };
    let option = move |choice: String| {
        let own = choice.clone();
        view! { <button class="button" disabled=is_busy on:click=move |_| send(own.clone())>{choice}</button> }
    };
    let label = if is_asked { "Answer the agent" } else { "Follow up" };
    view! {
        <article class="inbox-thread" aria-label=title.clone()>
            <header>
                <button class="entry" on:click=move |_| desktop.go_to(home.clone(), Some(run.get_value().id.0))>
                    <span class=format!("mark {tone}")><Icon icon /></span> <strong>{title.clone()}</strong>
                    <small>{place} " · " {status} " · " <time>{time}</time></small>
                </button>
                {(needs == Need::Review).then(|| view! { <IconButton icon=icons::LuCheck label="Mark as seen" on:click=seen /> })}
            </header>
            {said.map(|text| view! { <Markdown text /> })}
            {(needs == Need::Answer && !is_asked).then(|| view! { <p class="muted">"It needs an approval. Answer on its card."</p> })}
            {options.map(|all| view! { <div class="chips">{all.into_iter().map(option).collect_view()}</div> })}
            {(is_asked || needs == Need::Review).then(|| view! {
                <form class="row centred" on:submit=submit>
                    <input class="input" required aria-label=label placeholder=label bind:value=text />
                    <button class="button" disabled=is_busy>"Send"</button>
                </form>
            })}
        </article>
    }
    .into_any()
}
