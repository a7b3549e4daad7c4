//! Where a run starts: a prompt for the agent, or `$` and a command.

use choir_api::{NewRun, NewTask, Run, RunId, Steering, Task};
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::agent_choice::AgentChoice;
use super::attaching::{AttachButton, AttachedList, Attachments};
use super::{Desktop, Space};
use crate::apps;
use crate::browser::tasks::Tasks;
use crate::browser::{api, drag, storage};
use crate::ui::{Icon, IconButton};

impl Space {
    /// Whether it started. If so, Runs shows it.
    pub async fn start_run(self, desktop: Desktop, request: &NewRun) -> bool {
        let run = desktop.dialogs.report(api::post::<Run>(&self.route("/runs"), request).await);
        run.map(|run| self.open(&apps::RUNS, Some(run.id.0))).is_some()
    }
}

/// False if it has to be a run of its own.
async fn steer(request: &NewRun, is_at_work: Signal<bool>) -> bool {
    let (Some(run), Some(message), true) = (
        &request.follows,
        request.prompt.clone(),
        is_at_work.get_untracked() && request.attachments.is_empty(),
    ) else {
        return false;
    };
    api::post::<()>(&format!("/runs/{run}/steer"), &Steering { message, attachments: Vec::new() })
        .await
        .is_ok()
}

#[component]
pub fn PromptForm(
    label: &'static str,
    placeholder: &'static str,
    #[prop(optional)] follows: Option<RunId>,
    /// Whether the run that it follows can be steered.
    #[prop(optional, into)]
    is_at_work: Signal<bool>,
) -> impl IntoView {
    let (desktop, space, tasks) =
        (expect_context::<Desktop>(), expect_context::<Space>(), Tasks::new());
    let (text, busy, follows) =
        (RwSignal::new(String::new()), RwSignal::new(false), StoredValue::new(follows));
    let key = StoredValue::new(format!(
        "choir.prompt.{}.{}",
        space.id.read_value(),
        follows.get_value().map(|run| run.0).unwrap_or_default()
    ));
    Effect::new(move |ran_before: Option<()>| match (text.get(), key.get_value()) {
        (typed, key) if !typed.is_empty() => drop(storage::remember(&key, &typed)),
        (_, key) if ran_before.is_some() => storage::forget(&key),
        (_, key) => storage::recall(&key).into_iter().for_each(|kept| text.set(kept)),
    });
    let is_command = Memo::new(move |_| text.with(|text| text.trim_start().starts_with('$')));
    let (attached, in_copy) = (Attachments::new(desktop, space), RwSignal::new(false));
    let dropped = move |event: leptos::ev::DragEvent| {
        event.prevent_default();
        let paths = drag::paths(&event);
        text.write().extend(paths.iter().map(|path| format!("{path} ")));
        if drag::has_files(&event) {
            attached.upload(event.data_transfer().and_then(|data| data.files()));
        } else if !is_command.get_untracked() {
            attached.add_pictures(paths);
        }
    };
    let pasted = move |event: leptos::ev::ClipboardEvent| {
        // An office program offers a picture of the text that was copied, too.
        let data =
            event.clipboard_data().filter(|data| !data.types().includes(&"text/plain".into(), 0));
        attached.upload(data.and_then(|data| data.files()));
    };
    let can_copy = follows.read_value().is_none()
        && !desktop.is_customised()
        && untrack(|| desktop.current()).is_some_and(|one| one.copy_of.is_none());
    let cannot_send = move || {
        busy.get()
            || attached.are_arriving()
            || text.with(|text| text.trim().trim_start_matches('$').is_empty())
    };
    let send = move || {
        if untrack(cannot_send) {
            return;
        }
        let (typed, follows) = (text.get_untracked(), follows.get_value());
        if let Some(parsed) = NewTask::parse(&typed).filter(|_| follows.is_none()) {
            busy.set(true);
            return tasks.spawn(async move {
                let added =
                    async { api::post::<Task>("/tasks", &parsed.map_err(api::problem)?).await };
                if desktop.dialogs.report(added.await).is_some() {
                    text.set(String::new());
                    space.open(&apps::PULLS, None);
                }
                busy.set(false);
            });
        }
        let agent = space.chosen_agent().filter(|_| follows.is_none());
        let request = match typed.trim().strip_prefix('$') {
            Some(command) => {
                NewRun { command: Some(command.trim().into()), follows, ..NewRun::default() }
            }
            // The prompt stays in the field, ready for when there is a model.
            None if follows.is_none()
                && agent.is_none()
                && desktop.model.with_untracked(|model| model.current.is_none()) =>
            {
                return space.open(&apps::SETTINGS, Some(apps::settings_page::MODEL.into()));
            }
            None => NewRun {
                prompt: Some(typed.trim().into()),
                follows,
                agent,
                attachments: attached.paths.get_untracked(),
                ..NewRun::default()
            },
        };
        let request = NewRun { in_copy: in_copy.get_untracked(), ..request };
        busy.set(true);
        tasks.spawn(async move {
            if steer(&request, is_at_work).await || space.start_run(desktop, &request).await {
                text.update(|text| *text = text.strip_prefix(&typed).unwrap_or(text).into());
                attached.paths.write().retain(|path| !request.attachments.contains(path));
            }
            busy.set(false);
        });
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.shift_key() && !event.is_composing() {
            event.prevent_default();
            send();
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send();
    };
    view! {
        <form class="prompt" class:command=is_command on:submit=submit on:drop=dropped on:dragover=|event| if drag::has_paths(&event) || drag::has_files(&event) { event.prevent_default() }>
            <AttachedList space paths=attached.paths on_remove=move |path| attached.paths.write().retain(|other| *other != path) />
            {move || view! { <Icon icon=if is_command.get() { icons::LuTerminal } else { icons::LuSparkles } /> }}
            <textarea rows="1" spellcheck="false" aria-label=label placeholder=placeholder bind:value=text on:keydown=on_key on:paste=pasted></textarea>
            <AttachButton attached />
            {can_copy.then(|| view! {
                <IconButton icon=icons::LuGitBranch label="Work in a copy" attr:aria-pressed=move || in_copy.get().to_string() on:click=move |_| in_copy.update(|on| *on = !*on) />
            })}
            {follows.read_value().is_none().then(|| view! { <AgentChoice space /> })}
            <button class="send" aria-label="Send" disabled=cannot_send>
                <Icon icon=icons::LuArrowUp />
            </button>
        </form>
    }
}
