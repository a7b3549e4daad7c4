//! The desktop around the apps: top bar, windows, taskbar, launcher and prompt bar.

mod launcher;
mod layout;
mod prompt_bar;
mod space;
mod taskbar;
mod top_bar;
mod welcome;
mod window;

use choir_api::{Event, Isolation, ModelSettings, NewWorkspace, User, Workspace, WorkspaceId};
use leptos::prelude::*;

pub use self::prompt_bar::PromptForm;
pub use self::space::Space;
pub use self::window::WindowHandle;
use crate::Session;
use crate::browser::live::Live;
use crate::browser::tasks::Tasks;
use crate::browser::{api, storage};
use crate::ui::{DialogHost, Dialogs};

/// What is the same in every workspace.
#[derive(Clone, Copy)]
pub struct Desktop {
    pub user: StoredValue<User>,
    pub model: RwSignal<ModelSettings>,
    pub isolation: RwSignal<Isolation>,
    pub live: Live,
    pub dialogs: Dialogs,
    /// For work that should outlive a change of workspace.
    pub tasks: Tasks,
    workspaces: RwSignal<Vec<Workspace>>,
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
        if !self.workspaces.with_untracked(|all| all.contains(workspace)) {
            self.workspaces.write().push(workspace.clone());
        }
    }

    async fn create_workspace(self, name: String) {
        let created =
            api::post::<Workspace>("/workspaces", &NewWorkspace { name, clone_url: None }).await;
        if let Some(workspace) = self.dialogs.report(created) {
            self.add(&workspace);
            self.choose(workspace.id);
        }
    }

    fn sign_out(self) {
        self.tasks.spawn(async move {
            if self.dialogs.report(api::post::<()>("/sign-out", &()).await).is_some() {
                crate::browser::go_home();
            }
        });
    }
}

#[component]
pub fn Shell(session: Session) -> impl IntoView {
    let desktop = Desktop {
        user: StoredValue::new(session.user),
        model: RwSignal::new(session.model),
        isolation: RwSignal::new(session.isolation),
        live: Live::new(),
        dialogs: Dialogs::new(),
        tasks: Tasks::new(),
        workspaces: RwSignal::new(session.workspaces),
        chosen: RwSignal::new(None),
    };
    provide_context(desktop);
    provide_context(desktop.live);
    desktop.live.listen(move |envelope| match &envelope.event {
        Event::WorkspaceCreated { workspace } => desktop.add(workspace),
        Event::ModelChanged { settings } => desktop.model.set(settings.clone()),
        _ => {}
    });
    let hydrated = RwSignal::new(false);
    Effect::new(move || {
        desktop.chosen.set(storage::recall(&desktop.choice_key()));
        desktop.tasks.spawn(desktop.live.follow(session.cursor));
        hydrated.set(true);
    });
    // Keyed, so that each workspace gets windows and state of its own.
    let current = move || desktop.current().map(|workspace| workspace.id);
    view! {
        <div class="desktop" inert=move || !hydrated.get()>
            <For each=move || [current()] key=Clone::clone let:id>
                {match id {
                    Some(id) => view! { <space::WorkspaceView id /> }.into_any(),
                    None => view! { <top_bar::TopBar /> <welcome::FirstWorkspace /> }.into_any(),
                }}
            </For>
            <DialogHost dialogs=desktop.dialogs />
        </div>
    }
}
