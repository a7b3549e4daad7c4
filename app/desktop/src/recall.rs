//! Up and Down in a prompt go through earlier ones, as in a shell.

use choir_api::{Driver, Run, endpoints};
use choir_browser::api;
use choir_browser::tasks::Tasks;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::WorkspaceState;

#[derive(Clone, Copy)]
pub struct Recall {
    space: WorkspaceState,
    text: RwSignal<String>,
    /// The thread's own messages, newest first. They come before the rest of the workspace's.
    own: Signal<Vec<String>>,
    earlier: StoredValue<Vec<String>>,
    tasks: Tasks,
}

/// As the person typed it, if they did.
pub fn typed_for(run: &Run) -> Option<String> {
    match run.driver {
        Driver::Brain | Driver::Agent => Some(run.input.clone()),
        Driver::Command => Some(format!("$ {}", run.input)),
        Driver::Verifiers | Driver::Mcp | Driver::Environment => None,
    }
}

impl Recall {
    pub fn new(space: WorkspaceState, text: RwSignal<String>, own: Signal<Vec<String>>) -> Self {
        Self { space, text, own, earlier: StoredValue::default(), tasks: Tasks::new() }
    }

    /// Whether it used the key. In text of the person's own, the arrows move the cursor.
    pub fn take_key(self, event: &KeyboardEvent) -> bool {
        let (text, earlier) = (self.text.get_untracked(), self.earlier.read_value());
        let show = |one: Option<&String>| self.text.set(one.cloned().unwrap_or_default());
        match (event.key().as_str(), earlier.iter().position(|one| *one == text)) {
            _ if event.shift_key() => return false,
            ("ArrowUp", _) if text.is_empty() => self.tasks.spawn(self.begin()),
            ("ArrowUp", Some(place)) => show(earlier.get(place + 1).or(Some(&text))),
            ("ArrowDown", Some(place)) => show(earlier[..place].last()),
            _ => return false,
        }
        true
    }

    async fn begin(self) {
        let runs = api::call(endpoints::list_runs(self.space.id())).await;
        let others = runs.iter().flat_map(|page| &page.items).filter_map(typed_for);
        let mut earlier = Vec::new();
        for one in self.own.get_untracked().into_iter().chain(others) {
            if !one.is_empty() && !earlier.contains(&one) {
                earlier.push(one);
            }
        }
        if self.text.read_untracked().is_empty() {
            self.text.set(earlier.first().cloned().unwrap_or_default());
        }
        self.earlier.set_value(earlier);
    }
}
