//! Which agent a new run goes to. Each workspace remembers its own.

use choir_api::{AGENTS, endpoints};
use choir_browser::tasks::effect;
use choir_browser::{api, storage};
use choir_ui::For;
use leptos::prelude::*;

use super::WorkspaceState;

fn key(space: WorkspaceState) -> String {
    format!("choir.prompt.{}.agent", space.id.read_value())
}

impl WorkspaceState {
    /// `None` is the built-in one.
    pub fn chosen_agent(self) -> Option<String> {
        self.agent.get_untracked()
    }
}

#[component]
pub fn AgentChoice(space: WorkspaceState) -> impl IntoView {
    let declared = RwSignal::new(Vec::<String>::new());
    effect(move || space.agent.set(storage::recall(&key(space))));
    let look = move || {
        space.tasks.spawn(async move {
            let found = api::call(endpoints::get_verification(space.id())).await;
            found
                .into_iter()
                .filter(|found| found.agents != declared.get_untracked())
                .for_each(|found| declared.set(found.agents));
        });
    };
    let choose = move |event| {
        space.agent.set(Some(event_target_value(&event)).filter(|name| !name.is_empty()));
        storage::remember(&key(space), &space.chosen_agent());
    };
    let others = move || {
        let mut names = declared.get();
        names.extend(space.agent.get().filter(|name| {
            !names.contains(name) && AGENTS.iter().all(|preset| preset.name != name)
        }));
        names
    };
    let option = move |name: String, title: String| {
        let own = name.clone();
        view! { <option value=name prop:selected=move || space.agent.get().unwrap_or_default() == own>{title}</option> }
    };
    view! {
        <select class="agent-choice" aria-label="Agent" on:change=choose on:pointerenter=move |_| look() on:focus=move |_| look()>
            {option(String::new(), "Built-in".into())}
            {AGENTS.map(|preset| option(preset.name.into(), preset.title.into()))}
            <For each=others key=Clone::clone children=move |name| option(name.clone(), name) />
        </select>
    }
}
