//! One workspace's windows, and what its apps share.

use std::collections::HashMap;

use choir_api::{Event, OpenPort, SandboxChange, WorkspaceId, WsPath};
use choir_browser::tasks::Tasks;
use leptos::prelude::*;

use super::layout::{Layout, Size};
use super::snap::Snap;
use crate::apps::{App, Instances};

#[derive(Clone, Copy)]
pub struct WorkspaceState {
    pub id: StoredValue<WorkspaceId>,
    /// Fires soon after any change to the files.
    pub files_changed: Trigger,
    pub checkpointed: Trigger,
    pub ports: RwSignal<Vec<OpenPort>>,
    /// Whether the sandbox was stopped on purpose, so that a terminal must not start it unasked.
    pub is_stopped: RwSignal<bool>,
    /// What was cut or copied in Files, and whether it was copied.
    pub clipboard: RwSignal<Option<(Vec<WsPath>, bool)>>,
    /// A line that Writer should go to once it has that file open.
    pub wanted_line: RwSignal<Option<(WsPath, u64)>>,
    /// For work that should outlive the window that started it.
    pub tasks: Tasks,
    pub agent: RwSignal<Option<String>>,
    pub layout: RwSignal<Layout>,
    pub area: RwSignal<Size>,
    pub snap_preview: RwSignal<Option<Snap>>,
    pub palette: RwSignal<Option<PaletteMode>>,
    /// Gives the keyboard to the front window.
    pub refocus: Trigger,
    pub closers: StoredValue<HashMap<u32, Callback<()>>>,
}

impl WorkspaceState {
    pub fn new(id: WorkspaceId) -> Self {
        Self {
            id: StoredValue::new(id),
            files_changed: Trigger::new(),
            checkpointed: Trigger::new(),
            ports: RwSignal::default(),
            is_stopped: RwSignal::new(false),
            clipboard: RwSignal::new(None),
            agent: RwSignal::new(None),
            wanted_line: RwSignal::new(None),
            tasks: Tasks::new(),
            layout: RwSignal::new(Layout::default()),
            area: RwSignal::new(Size { width: 1280, height: 720 }),
            snap_preview: RwSignal::new(None),
            palette: RwSignal::new(None),
            refocus: Trigger::new(),
            closers: StoredValue::default(),
        }
    }

    pub fn id(self) -> WorkspaceId {
        self.id.get_value()
    }

    /// Brings up the window that already fits, or opens one.
    pub fn open(self, app: &App, subject: Option<String>) {
        self.layout.update(|layout| {
            let mut own = layout.windows.iter().rev().filter(|window| window.app == app.id);
            let existing = match app.instances {
                Instances::One | Instances::Tabbed => own.next(),
                Instances::EachSubject => {
                    own.find(|window| window.subject == subject || window.subject.is_none())
                }
                Instances::Many => None,
            };
            let Some(id) = existing.map(|window| window.id) else {
                let (width, height) = app.size;
                return layout.open(
                    app.id,
                    subject,
                    Size { width, height },
                    self.area.get_untracked(),
                );
            };
            layout.change(id, |window| match (subject, &app.instances) {
                (Some(tab), Instances::Tabbed) => window.change_tabs(|tabs| tabs.show(&tab)),
                (subject, _) => window.subject = subject.or(window.subject.take()),
            });
            layout.raise(id);
        });
        self.refocus.notify();
    }

    /// Whether the subject of some window of this app has `part` in it.
    pub fn shows(self, app: &App, part: &str) -> bool {
        self.layout.with_untracked(|layout| {
            layout.windows.iter().any(|w| {
                w.app == app.id && w.subject.as_ref().is_some_and(|subject| subject.contains(part))
            })
        })
    }

    pub fn raise(self, id: u32) {
        self.layout.update(|layout| layout.raise(id));
        self.refocus.notify();
    }

    pub fn ask_to_close(self, id: u32) {
        self.closers.with_value(|closers| closers.get(&id).copied()).map(|close| close.try_run(()));
    }

    pub fn hear(self, event: &Event) {
        match event {
            Event::CheckpointCreated { workspace_id, .. }
                if *workspace_id == self.id.get_value() =>
            {
                self.files_changed.notify();
                self.checkpointed.notify();
            }
            Event::WorkspaceChanged { workspace, change }
                if workspace.id == self.id.get_value()
                    && *change != choir_api::WorkspaceChange::HostDown =>
            {
                self.files_changed.notify();
                self.checkpointed.notify();
            }
            Event::SandboxChanged { workspace_id, change }
                if *workspace_id == self.id.get_value() =>
            {
                self.is_stopped.set(*change == SandboxChange::Stopped);
                // Looking again also has the new sandbox watch what is on show.
                (*change == SandboxChange::Started).then(|| self.files_changed.notify());
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum PaletteMode {
    Everything,
    Windows,
}
