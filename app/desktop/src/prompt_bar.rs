//! Where a message is written: a prompt for the agent, or `$` and a command. The dock's starts a
//! thread, and a thread's own steers it or follows up.

use choir_api::{
    NewComparison, NewRun, NewTask, Run, RunId, SlashCommand, Steering, ThreadId, endpoints,
};
use choir_browser::tasks::{Tasks, effect};
use choir_browser::{api, drag, glue, storage};
use choir_ui::{Icon, IconButton, Show};
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::prelude::*;

use super::agent_choice::AgentChoice;
use super::attaching::{AttachButton, AttachedList, Attachments};
use super::completion::{Completion, Suggestions, is_slash_command};
use super::model_choice::{ModelChoice, ModelSelect};
use super::recall::Recall;
use super::{Desktop, WorkspaceState};
use crate::apps;

/// What a prompt needs of the thread that it continues.
#[derive(Clone, Copy)]
pub struct Continued {
    pub id: StoredValue<ThreadId>,
    pub newest: Memo<Option<Run>>,
    /// The run that would hear a steer.
    pub steerable: Memo<Option<RunId>>,
    /// Newest first.
    pub messages: Signal<Vec<String>>,
    /// An external agent's, in place of the workspace's.
    pub commands: Signal<Option<Vec<SlashCommand>>>,
    pub model: ModelChoice,
    /// Takes the new run, or `None` after a steer.
    pub on_sent: Callback<Option<Run>>,
}

impl WorkspaceState {
    /// Whether it started. If so, Runs shows it.
    pub async fn start_run(self, desktop: Desktop, request: &NewRun) -> bool {
        let run =
            desktop.dialogs.report(api::submit(endpoints::start_run(self.id()), request).await);
        run.map(|run| self.open(&apps::RUNS, Some(run.id.0))).is_some()
    }
}

impl Continued {
    /// Whether it was taken. A steer that comes too late becomes a follow-up.
    async fn send(self, desktop: Desktop, space: WorkspaceState, request: &NewRun) -> bool {
        let message = request.prompt.clone().filter(|prompt| !is_slash_command(prompt));
        if let Some((run, message)) = self.steerable.get_untracked().zip(message) {
            let steering = Steering { message, attachments: request.attachments.clone() };
            if api::submit(endpoints::steer_run(&run), &steering).await.is_ok() {
                self.on_sent.run(None);
                return true;
            }
        }
        let run =
            desktop.dialogs.report(api::submit(endpoints::start_run(space.id()), request).await);
        run.map(|run| self.on_sent.run(Some(run))).is_some()
    }
}

/// A new thread has nothing to compact, and only it can be a task for Pulls.
fn opening_commands(desktop: Desktop, mut commands: Vec<SlashCommand>) -> Vec<SlashCommand> {
    commands.retain(|command| command.name != "compact");
    let tasks = [
        ("fix", "PROJECT ISSUE: fix an issue, in a pull request"),
        ("feat", "PROJECT WISH: build something, in a pull request"),
    ];
    let command = |(name, description): (&str, &str)| SlashCommand {
        name: name.into(),
        description: description.into(),
    };
    commands.extend(tasks.into_iter().filter(|_| !desktop.is_customised()).map(command));
    commands
}

#[component]
pub fn PromptForm(
    label: &'static str,
    #[prop(into)] placeholder: Signal<&'static str>,
    #[prop(optional)] thread: Option<Continued>,
) -> impl IntoView {
    let (desktop, space, tasks) =
        (expect_context::<Desktop>(), expect_context::<WorkspaceState>(), Tasks::new());
    let (text, busy, field) = (RwSignal::new(String::new()), RwSignal::new(false), NodeRef::new());
    let key = StoredValue::new(format!(
        "choir.prompt.{}.{}",
        space.id.read_value(),
        thread.map(|thread| thread.id.get_value().0).unwrap_or_default()
    ));
    Effect::new(move |ran_before: Option<()>| match (text.get(), key.get_value()) {
        (typed, key) if !typed.is_empty() => drop(storage::remember(&key, &typed)),
        (_, key) if ran_before.is_some() => storage::forget(&key),
        (_, key) => storage::recall(&key).into_iter().for_each(|kept| text.set(kept)),
    });
    let is_command = Memo::new(move |_| text.with(|text| text.trim_start().starts_with('$')));
    let (attached, in_copy) = (Attachments::new(desktop, space), RwSignal::new(false));
    // It outlasts a reload, or the next prompt would fall on the original.
    let copy_key = format!("choir.in-copy.{}", space.id.get_value());
    Effect::new(move |ran_before: Option<()>| match (in_copy.get(), ran_before) {
        _ if thread.is_some() => {}
        (false, None) => in_copy.set(storage::recall(&copy_key).unwrap_or(false)),
        (false, Some(())) => storage::forget(&copy_key),
        (true, _) => drop(storage::remember(&copy_key, &true)),
    });
    let model = thread.map_or_else(|| ModelChoice::new(desktop, Signal::default()), |of| of.model);
    let recall = Recall::new(space, text, thread.map(|of| of.messages).unwrap_or_default());
    let commands = Callback::new(move |all| match thread {
        Some(thread) => thread.commands.get().unwrap_or(all),
        None => opening_commands(desktop, all),
    });
    let completion = Completion::new(label, space, field, text, attached, commands);
    effect(move || {
        field.get().filter(|_| thread.is_some()).map(|field| glue::focus_if_idle(&field))
    });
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
    let can_copy = thread.is_none()
        && !desktop.is_customised()
        && untrack(|| desktop.current()).is_some_and(|one| one.copy_of.is_none());
    let cannot_send = move || {
        busy.get()
            || attached.are_arriving()
            || text.with(|text| text.trim().trim_start_matches('$').is_empty())
    };
    // The person may have typed on meanwhile.
    let clear = move |typed: &str, sent: &[choir_api::WsPath]| {
        text.update(|text| *text = text.strip_prefix(typed).unwrap_or(text).into());
        attached.paths.write().retain(|path| !sent.contains(path));
    };
    let compare = move |_| {
        let (typed, attachments) = (text.get_untracked(), attached.paths.get_untracked());
        let new = NewComparison {
            prompt: typed.trim().into(),
            attachments: attachments.clone(),
            contenders: Vec::new(),
        };
        tasks.spawn(async move {
            super::comparing::compare(desktop, space, new)
                .await
                .then(|| clear(&typed, &attachments));
        });
    };
    let send = move || {
        if untrack(cannot_send) {
            return;
        }
        completion.close();
        let typed = text.get_untracked();
        if let Some(parsed) = NewTask::parse(&typed).filter(|_| thread.is_none()) {
            busy.set(true);
            return tasks.spawn(async move {
                let added = async {
                    api::submit(endpoints::add_task(), &parsed.map_err(api::problem)?).await
                };
                if desktop.dialogs.report(added.await).is_some() {
                    text.set(String::new());
                    space.open(&apps::PULLS, None);
                }
                busy.set(false);
            });
        }
        let follows = thread.and_then(|thread| thread.newest.get_untracked()).map(|run| run.id);
        let agent = space.chosen_agent().filter(|_| thread.is_none());
        let request = match typed.trim().strip_prefix('$') {
            Some(command) => NewRun { command: Some(command.trim().into()), ..NewRun::default() },
            // The prompt stays in the field, ready for when there is a model.
            None if thread.is_none() && agent.is_none() && untrack(|| model.model()).is_none() => {
                return space.open(&apps::SETTINGS, Some(apps::settings_page::MODEL.into()));
            }
            None => model.applied_to(NewRun {
                prompt: Some(typed.trim().into()),
                agent,
                attachments: attached.paths.get_untracked(),
                ..NewRun::default()
            }),
        };
        let request = NewRun { follows, in_copy: in_copy.get_untracked(), ..request };
        busy.set(true);
        tasks.spawn(async move {
            let is_sent = match thread {
                Some(thread) => thread.send(desktop, space, &request).await,
                None => space.start_run(desktop, &request).await,
            };
            is_sent.then(|| clear(&typed, &request.attachments));
            busy.set(false);
        });
    };
    let on_key = move |event: KeyboardEvent| {
        if event.is_composing() {
            return;
        }
        if completion.take_key(&event) || recall.take_key(&event) {
            event.prevent_default();
        } else if event.key() == "Enter" && !event.shift_key() {
            event.prevent_default();
            send();
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        send();
    };
    // Roomy, it has a row for the text and a row for the choices.
    let is_roomy = move || thread.is_some() || !(text.read().is_empty() || is_command.get());
    view! {
        <form class="prompt" class:command=is_command class:roomy=is_roomy on:submit=submit on:drop=dropped on:dragover=|event| if drag::has_paths(&event) || drag::has_files(&event) { event.prevent_default() }>
            <Suggestions completion />
            <AttachedList space paths=attached.paths on_remove=move |path| attached.paths.write().retain(|other| *other != path) />
            {move || view! { <Icon icon=if is_command.get() { icons::LuTerminal } else { icons::LuSparkles } /> }}
            <textarea rows="1" spellcheck="false" aria-label=label placeholder=placeholder node_ref=field bind:value=text
                aria-autocomplete="list" aria-controls=format!("{label}-suggestions") aria-activedescendant=move || completion.active_id()
                on:keydown=on_key on:paste=pasted on:input=move |_| completion.update() on:blur=move |_| completion.close() on:click=move |_| completion.close()></textarea>
            <ModelSelect choice=model />
            <AttachButton attached />
            {can_copy.then(|| view! {
                <IconButton icon=icons::LuGitBranch label="Work in a copy" attr:aria-pressed=move || in_copy.get().to_string() on:click=move |_| in_copy.update(|on| *on = !*on) />
                <Show when=is_roomy><IconButton icon=icons::LuColumns3 label="Compare several models" attr:disabled=cannot_send on:click=compare /></Show>
            })}
            {thread.is_none().then(|| view! { <AgentChoice space /> })}
            <button class="send" aria-label="Send" disabled=cannot_send>
                <Icon icon=icons::LuArrowUp />
            </button>
        </form>
    }
}
