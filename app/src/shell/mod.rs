//! The desktop around the apps: top bar, windows, taskbar, launcher and prompt bar.

mod agent_choice;
mod approvals;
mod attaching;
mod banner;
mod completion;
mod customising;
mod file_actions;
mod frame;
mod guarding;
mod handle;
mod launcher;
mod layout;
mod model_choice;
mod new_workspace;
mod notifications;
mod palette;
mod ports;
mod prompt_bar;
mod recall;
mod saving;
mod shortcuts;
mod snap;
mod space;
mod tabs;
mod taskbar;
mod top_bar;
mod uploads;
mod welcome;
mod window;

use choir_api::{
    Appearance, ContactOutcome, CustomDesktop, Event, Isolation, ModelSettings, Pin, Resource,
    Session, User, Workspace, WorkspaceId, wire_name,
};
use leptos::prelude::*;

pub use self::attaching::AttachedList;
pub use self::file_actions::{Actions, Expect, put_file};
pub use self::handle::WindowHandle;
pub use self::model_choice::ModelChoice;
pub use self::prompt_bar::{Continued, PromptForm};
pub use self::recall::typed_for;
pub use self::shortcuts::{SHORTCUTS, focus_prompt_bar};
pub use self::space::Space;
pub use self::tabs::{Tab, TabSet, TabStrip};
pub use self::uploads::{UploadProgress, Uploads};
use crate::Place;
use crate::browser::live::Live;
use crate::browser::tasks::{Tasks, effect};
use crate::browser::{api, storage};
use crate::ui::{DialogHost, Dialogs, MenuHost, Menus};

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
    place: Place,
    custom: RwSignal<Option<CustomDesktop>>,
    pins: RwSignal<Vec<Pin>>,
    /// Whether the desktop in this page's frame has an upload or a question open.
    is_framed_busy: RwSignal<bool>,
    draft: new_workspace::Draft,
    notifications: notifications::Notifications,
    /// A window to open, with its subject, once its workspace is on screen.
    wanted_window: RwSignal<Option<(WorkspaceId, &'static crate::apps::App, String)>>,
    chosen: RwSignal<Option<WorkspaceId>>,
}

impl Desktop {
    fn current(self) -> Option<Workspace> {
        let chosen = self.chosen.get();
        self.workspaces.with(|all| {
            all.iter().find(|one| Some(&one.id) == chosen.as_ref()).or(all.first()).cloned()
        })
    }

    fn choice_key(self) -> String {
        self.user.with_value(|user| format!("choir.workspace.{}", user.id))
    }

    fn choose(self, id: WorkspaceId) {
        storage::remember(&self.choice_key(), &id);
        self.chosen.set(Some(id));
    }

    fn add(self, workspace: &Workspace) {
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
            self.dialogs.report(api::put::<Appearance>("/settings/appearance", &appearance).await);
        });
    }

    fn hear(self, event: &Event) {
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
                request_animation_frame(move || crate::browser::glue::forget_workspace(id.as_str()))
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

    fn sign_out(self) {
        self.tasks.spawn(async move {
            self.dialogs.report(api::sign_out().await);
        });
    }
}

#[component]
pub fn Shell(session: Session, place: Place) -> impl IntoView {
    let desktop = Desktop {
        place,
        origin: StoredValue::new(session.origin),
        custom: RwSignal::new(session.custom),
        pins: RwSignal::default(),
        is_framed_busy: RwSignal::new(false),
        user: StoredValue::new(session.user),
        model: RwSignal::new(session.model),
        isolation: RwSignal::new(session.isolation),
        live: Live::new(),
        dialogs: Dialogs::new(),
        menus: Menus::default(),
        uploads: Uploads::default(),
        appearance: RwSignal::new(session.appearance),
        notifications: Default::default(),
        wanted_window: RwSignal::new(None),
        tasks: Tasks::new(),
        workspaces: RwSignal::new(session.workspaces),
        chosen: RwSignal::new(None),
        draft: new_workspace::Draft::default(),
    };
    provide_context(desktop);
    provide_context(desktop.live);
    desktop.live.listen(move |envelope| desktop.hear(&envelope.event));
    desktop.live.listen(move |envelope| desktop.notify(envelope));
    desktop.follow_frontends();
    effect(move || {
        let (Appearance { theme, wallpaper }, page) =
            (desktop.appearance.get(), document().document_element()?);
        page.set_attribute("data-theme", &wire_name(&theme))
            .and(page.set_attribute("data-wallpaper", &wire_name(&wallpaper)))
            .ok()
    });
    // Drafts, prompts and the layout outlive a reload. An upload or a half-answered question would not.
    effect(move || {
        let is_busy = desktop.uploads.are_running() || desktop.dialogs.is_asking();
        if desktop.is_customised() {
            crate::browser::glue::tell_frame_busy(is_busy);
        } else if !is_busy
            && (desktop.is_misplaced()
                || (desktop.live.is_outdated.get() && !desktop.is_framed_busy.get()))
        {
            crate::browser::go_home();
        }
    });
    let hydrated = RwSignal::new(false);
    Effect::new(move || {
        desktop.chosen.set(storage::recall(&desktop.choice_key()));
        desktop.tasks.spawn(desktop.live.follow(session.cursor));
        if !matches!(place, Place::Frame(_)) {
            desktop.follow_address();
            window_event_listener(leptos::ev::hashchange, move |_| desktop.follow_address());
        }
        hydrated.set(true);
    });
    // Keyed, so that each workspace gets windows and state of its own.
    let current = move || desktop.current().map(|workspace| workspace.id);
    let content = match place {
        Place::Frame(role) => view! { <frame::Frame role /> }.into_any(),
        _ => view! {
            <For each=move || [current()] key=Clone::clone let:id>
                {match id {
                    Some(id) => view! { <space::WorkspaceView id /> }.into_any(),
                    None => view! { <top_bar::TopBar /> <welcome::FirstWorkspace /> }.into_any(),
                }}
            </For>
        }
        .into_any(),
    };
    view! {
        <div class="desktop" inert=move || !hydrated.get()>
            {content}
            {(!desktop.is_customised()).then(|| view! { <approvals::Approvals /> })}
            <MenuHost menus=desktop.menus />
            <DialogHost dialogs=desktop.dialogs />
        </div>
    }
}
