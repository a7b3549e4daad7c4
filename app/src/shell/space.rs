//! One workspace's desktop: its windows, and what its apps share.

use choir_api::{Event, SandboxChange, WorkspaceId};
use leptos::prelude::*;
use leptos::{ev, html};

use super::Desktop;
use super::layout::{Layout, Size};
use super::prompt_bar::PromptForm;
use super::taskbar::Taskbar;
use super::top_bar::TopBar;
use super::welcome::FirstSteps;
use super::window::WindowFrame;
use crate::apps::{App, Instances};
use crate::browser::storage;
use crate::browser::tasks::Tasks;

#[derive(Clone, Copy)]
pub struct Space {
    pub id: StoredValue<WorkspaceId>,
    /// Fires with each checkpoint, and so soon after any change to the files.
    pub files_changed: Trigger,
    /// Whether the sandbox was stopped on purpose, so that a terminal must not start it unasked.
    pub is_stopped: RwSignal<bool>,
    /// For work that should outlive the window that started it.
    pub tasks: Tasks,
    pub(super) layout: RwSignal<Layout>,
    pub(super) area: RwSignal<Size>,
}

impl Space {
    /// The API path of something in this workspace.
    pub fn route(self, rest: &str) -> String {
        self.id.with_value(|id| format!("/workspaces/{id}{rest}"))
    }

    /// Brings up the window that already fits, or opens one.
    pub fn open(self, app: &App, subject: Option<String>) {
        self.layout.update(|layout| {
            let mut own = layout.windows.iter().rev().filter(|window| window.app == app.id);
            let existing = match app.instances {
                Instances::One => own.next(),
                Instances::EachSubject => {
                    own.find(|window| window.subject == subject || window.subject.is_none())
                }
                Instances::Many => None,
            };
            match existing.map(|window| window.id) {
                Some(id) => {
                    layout.change(id, |window| window.subject = subject.or(window.subject.take()));
                    layout.raise(id);
                }
                None => {
                    let (width, height) = app.size;
                    layout.open(app.id, subject, Size { width, height }, self.area.get_untracked());
                }
            }
        });
    }

    /// Whether some window of this app shows `subject`.
    pub fn shows(self, app: &App, subject: &str) -> bool {
        let matches = |layout: &Layout| {
            layout.windows.iter().any(|w| w.app == app.id && w.subject.as_deref() == Some(subject))
        };
        self.layout.with_untracked(matches)
    }
}

#[component]
pub fn WorkspaceView(id: WorkspaceId) -> impl IntoView {
    let key = format!("choir.layout.{id}");
    let space = Space {
        id: StoredValue::new(id.clone()),
        files_changed: Trigger::new(),
        is_stopped: RwSignal::new(false),
        tasks: Tasks::new(),
        layout: RwSignal::new(Layout::default()),
        area: RwSignal::new(Size { width: 1280, height: 720 }),
    };
    provide_context(space);
    expect_context::<Desktop>().live.listen(move |envelope| match &envelope.event {
        Event::CheckpointCreated { workspace_id, .. } if *workspace_id == id => {
            space.files_changed.notify()
        }
        Event::SandboxChanged { workspace_id, change } if *workspace_id == id => {
            space.is_stopped.set(*change == SandboxChange::Stopped)
        }
        _ => {}
    });

    let (area, restored) = (NodeRef::<html::Main>::new(), RwSignal::new(false));
    let measure = move || {
        if let Some(area) = area.get_untracked() {
            space.area.set(Size { width: area.client_width(), height: area.client_height() });
        }
    };
    Effect::new(move || {
        area.track();
        measure();
        let listener = window_event_listener(ev::resize, move |_| measure());
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        if !restored.get_untracked() {
            space.layout.set(storage::recall(&key).unwrap_or_default());
            restored.set(true);
        }
        space.layout.with(|layout| storage::remember(&key, layout));
    });

    // In the order of opening, not of stacking: moving an element would reset what is in it.
    let ids = Memo::new(move |_| {
        let mut ids: Vec<u32> =
            space.layout.with(|layout| layout.windows.iter().map(|window| window.id).collect());
        ids.sort_unstable();
        ids
    });
    view! {
        <TopBar />
        <main class="window-area" node_ref=area>
            <Show when=move || restored.get() && ids.with(Vec::is_empty)>
                <FirstSteps />
            </Show>
            <For each=move || ids.get() key=|id| *id let:id>
                <WindowFrame id />
            </For>
        </main>
        <footer class="dock">
            <Taskbar />
            <PromptForm label="Prompt" placeholder="Give the agent a task, or type $ and a command" />
        </footer>
    }
}
