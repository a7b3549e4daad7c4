//! The state that is the same in every workspace.

use choir_api::endpoints::{self, Route};
use choir_api::{
    Appearance, ContactOutcome, CustomDesktop, Event, Isolation, ModelSettings, Pin, Resource,
    Session, User, Workspace, WorkspaceId,
};
use choir_browser::live::Live;
use choir_browser::tasks::{Fetched, Tasks};
use choir_browser::{api, storage};
use choir_ui::{Dialogs, Menus};
use leptos::prelude::*;

use crate::{DesktopMode, Uploads, new_workspace, notifications};

/// What is the same in every workspace.
#[derive(Clone, Copy)]
pub struct Desktop {
    pub user: StoredValue<User>,
    pub model: RwSignal<ModelSettings>,
    pub isolation: RwSignal<Isolation>,
    pub live: Live,
    pub dialogs: Dialogs,
    pub menus: Menus,
    pub uploads: Uploads,
    pub appearance: RwSignal<Appearance>,
    /// For work that should outlive a change of workspace.
    pub tasks: Tasks,
    pub workspaces: RwSignal<Vec<Workspace>>,
    /// Where the built-in desktop is.
    pub origin: StoredValue<String>,
    pub place: DesktopMode,
    pub custom: RwSignal<Option<CustomDesktop>>,
    pub pins: RwSignal<Vec<Pin>>,
    /// Whether the desktop in this page's frame has an upload or a question open.
    pub is_framed_busy: RwSignal<bool>,
    pub draft: new_workspace::Draft,
    pub notifications: notifications::Notifications,
    /// A window to open, with its subject, once its workspace is on screen.
    pub wanted_window: RwSignal<Option<(WorkspaceId, &'static crate::apps::App, String)>>,
    pub chosen: RwSignal<Option<WorkspaceId>>,
}

impl Desktop {
    pub fn new(session: Session, place: DesktopMode) -> Self {
        Self {
            place,
            origin: StoredValue::new(session.origin),
            custom: RwSignal::new(session.custom),
            pins: RwSignal::default(),
            is_framed_busy: RwSignal::new(false),
            user: StoredValue::new(session.user),
            model: RwSignal::new(session.model),
            isolation: RwSignal::new(session.isolation),
            live: Live::default(),
            dialogs: Dialogs::default(),
            menus: Menus::default(),
            uploads: Uploads::default(),
            appearance: RwSignal::new(session.appearance),
            notifications: Default::default(),
            wanted_window: RwSignal::new(None),
            tasks: Tasks::new(),
            workspaces: RwSignal::new(session.workspaces),
            chosen: RwSignal::new(None),
            draft: new_workspace::Draft::default(),
        }
    }

    pub fn current(self) -> Option<Workspace> {
        let chosen = self.chosen.get();
        self.workspaces.with(|all| {
            all.iter().find(|one| Some(&one.id) == chosen.as_ref()).or(all.first()).cloned()
        })
    }

    pub fn choice_key(self) -> String {
        self.user.with_value(|user| format!("choir.workspace.{}", user.id))
    }

    pub fn choose(self, id: WorkspaceId) {
        storage::remember(&self.choice_key(), &id);
        self.chosen.set(Some(id));
    }

    pub fn add(self, workspace: &Workspace) {
        if !self.workspaces.with_untracked(|all| all.iter().any(|one| one.id == workspace.id)) {
            self.workspaces.write().push(workspace.clone());
        }
    }

    /// For one that has just been made.
    pub fn enter(self, workspace: &Workspace) {
        self.add(workspace);
        self.choose(workspace.id.clone());
    }

    pub fn workspace(self, id: &WorkspaceId) -> Option<Workspace> {
        self.workspaces.with(|all| all.iter().find(|one| one.id == *id).cloned())
    }

    pub fn name_of(self, id: &WorkspaceId) -> String {
        self.workspace(id).map_or("Destroyed".into(), |one| one.name)
    }

    pub fn set_appearance(self, appearance: Appearance) {
        self.appearance.set(appearance);
        self.tasks.spawn(async move {
            self.dialogs.report(api::submit(endpoints::set_appearance(), &appearance).await);
        });
    }

    pub fn hear(self, event: &Event) {
        // The frame around a customised desktop gives the warnings.
        let warn = |id, text: &str| {
            if !self.is_customised() {
                self.dialogs.warn(format!("{}: {text}", untrack(|| self.name_of(id))));
            }
        };
        match event {
            Event::WorkspaceCreated { workspace } => self.add(workspace),
            Event::WorkspaceChanged { workspace, .. } => {
                self.workspaces
                    .write()
                    .iter_mut()
                    .filter(|one| one.id == workspace.id)
                    .for_each(|one| *one = workspace.clone());
            }
            Event::WorkspaceDestroyed { workspace } => {
                if let Some(original) = &workspace.copy_of
                    && self.chosen.get_untracked().as_ref() == Some(&workspace.id)
                {
                    self.choose(original.clone());
                }
                self.workspaces.write().retain(|other| other.id != workspace.id);
                // Once its windows have closed, and kept their drafts.
                let id = workspace.id.clone();
                request_animation_frame(move || choir_browser::glue::forget_workspace(id.as_str()))
            }
            Event::AppearanceChanged { appearance } => self.appearance.set(*appearance),
            Event::ModelChanged { settings } => self.model.set(settings.clone()),
            Event::LimitReached { workspace_id, resource, message, .. }
                if *resource != Resource::Cpu =>
            {
                warn(workspace_id, message)
            }
            // A run's transcript says so itself, but a terminal shows only a status code.
            Event::HostContacted { workspace_id, run_id: None, contact }
                if contact.outcome == ContactOutcome::Denied =>
            {
                warn(
                    workspace_id,
                    &format!(
                        "`{}` was refused, because it is denied or is a private address.",
                        contact.host
                    ),
                );
            }
            _ => {}
        }
    }

    pub fn sign_out(self) {
        self.tasks.spawn(async move {
            self.dialogs.report(api::sign_out().await);
        });
    }

    /// Fetched again whenever a way into the account changes.
    pub fn about_account<T: serde::de::DeserializeOwned + PartialEq + Send + Sync + 'static>(
        self,
        route: Route<(), T>,
    ) -> Fetched<T> {
        let fetched = Fetched::new(move || api::call(route.clone()));
        self.live.listen(move |envelope| {
            if matches!(envelope.event, Event::AccountChanged { .. } | Event::SignedIn { .. }) {
                fetched.refresh();
            }
        });
        fetched
    }
}
