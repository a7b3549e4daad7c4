//! Which desktop is in use, and saying why when that changes with nobody asking.

use choir_api::{
    CustomDesktop, DESKTOP_FRONTEND, Event, FrontendRole, Page, Pin, Release, ReleaseId,
    ReleaseStatus,
};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Desktop;
use crate::Place;
use crate::apps;
use crate::browser::tasks::{Fetched, effect};
use crate::browser::{api, storage};
use crate::ui::{Icon, IconButton, Log, Prose};

const DISMISSED_KEY: &str = "choir.setback";

impl Desktop {
    /// Whether this page is the customised desktop itself, which can do less.
    pub fn is_customised(self) -> bool {
        self.place == Place::Customised
    }

    pub fn customise(self) {
        self.tasks.spawn(async move {
            if let Some(custom) =
                self.dialogs.report(api::post::<CustomDesktop>("/desktop", &()).await)
            {
                self.wanted_window.set(Some((
                    custom.workspace_id.clone(),
                    &apps::FRONTENDS,
                    DESKTOP_FRONTEND.into(),
                )));
                self.choose(custom.workspace_id);
            }
        });
    }

    /// Whether this page is a frame, and the desktop in it can see this workspace.
    pub(super) fn frames(self, workspace: &choir_api::WorkspaceId) -> bool {
        self.custom.read_untracked().as_ref().is_some_and(|custom| match self.place {
            Place::Frame(FrontendRole::Live) => custom.granted.contains(workspace),
            Place::Frame(FrontendRole::Dev) => custom.workspace_id == *workspace,
            _ => false,
        })
    }

    /// Whether `/` would now be another page than this one.
    pub(super) fn is_misplaced(self) -> bool {
        let is_live =
            self.custom.with(|custom| custom.as_ref().map(|custom| custom.live.is_some()));
        match self.place {
            Place::Home => is_live == Some(true),
            Place::Frame(FrontendRole::Live) => is_live != Some(true),
            Place::Frame(FrontendRole::Dev) => is_live.is_none(),
            Place::Safe | Place::Customised => false,
        }
    }

    pub(super) fn follow_frontends(self) {
        let (pins, changes) = (Fetched::new(|| api::get::<Page<Pin>>("/pins")), RwSignal::new(0));
        let custom = Fetched::new(move || {
            let has_changed = changes.get() > 0;
            async move {
                if has_changed {
                    api::get::<Option<CustomDesktop>>("/desktop").await
                } else {
                    Ok(self.custom.get_untracked())
                }
            }
        });
        effect(move || pins.read(|page| self.pins.set(page.items.clone())));
        effect(move || custom.read(|custom| self.custom.set(custom.clone())));
        self.live.listen(move |envelope| {
            let event = &envelope.event;
            if matches!(event, Event::FrontendChanged { .. } | Event::WorkspaceDestroyed { .. }) {
                pins.refresh();
            }
            if matches!(
                event,
                Event::ReleaseChanged { .. }
                    | Event::DesktopChanged { .. }
                    | Event::WorkspaceDestroyed { .. }
            ) && !self.is_customised()
            {
                *changes.write() += 1;
            }
            if let Event::ReleaseChanged {
                release:
                    Release {
                        status: ReleaseStatus::RolledBack,
                        frontend,
                        number,
                        reason: Some(reason),
                        ..
                    },
            } = event
                && frontend != DESKTOP_FRONTEND
                && !self.is_customised()
            {
                self.dialogs
                    .warn(format!("Release {number} of {frontend} was rolled back. {reason}"));
            }
        });
    }
}

#[component]
pub fn Setback() -> impl IntoView {
    let (desktop, dismissed) =
        (expect_context::<Desktop>(), RwSignal::new(None::<Option<ReleaseId>>));
    effect(move || dismissed.set(Some(storage::recall(DISMISSED_KEY))));
    let shown = Memo::new(move |_| {
        let (CustomDesktop { setback, live, .. }, seen) = (desktop.custom.get()?, dismissed.get()?);
        Some((
            setback.filter(|setback| Some(&setback.id) != seen.as_ref())?,
            live.map(|live| live.number),
        ))
    });
    move || {
        let (Release { id, number, reason, output, .. }, live) = shown.get()?;
        let now = live.map_or("the built-in one".into(), |live| format!("release {live}"));
        let dismiss = move |_| {
            storage::remember(DISMISSED_KEY, &id);
            dismissed.set(Some(Some(id.clone())));
        };
        Some(view! {
            <div class="notice warning setback" role="alert">
                <Icon icon=icons::LuUndo2 />
                <div>
                    <p><strong>{format!("Release {number} of your desktop was rolled back to {now}. ")}</strong> <Prose text=reason? /></p>
                    {(!output.is_empty()).then(|| view! { <details class="aside"><summary>"Its last output"</summary> <Log text=output /></details> })}
                </div>
                <IconButton icon=icons::LuX label="Dismiss" on:click=dismiss />
            </div>
        })
    }
}
