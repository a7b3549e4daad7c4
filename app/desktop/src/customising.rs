//! Which desktop is in use: the built-in one, or a customised one.

use choir_api::{DESKTOP_FRONTEND, Event, FrontendRole, Release, ReleaseStatus, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, effect};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::Desktop;
use crate::apps;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum DesktopMode {
    /// The built-in desktop, for as long as no customised one is live.
    Home,
    /// The built-in desktop, whatever is live.
    Safe,
    /// The trusted frame around a customised desktop.
    Frame(FrontendRole),
    /// Inside that frame.
    Customised,
}

impl Desktop {
    /// Whether this page is the customised desktop itself, which can do less.
    pub fn is_customised(self) -> bool {
        self.place == DesktopMode::Customised
    }

    pub fn customise(self) {
        self.tasks.spawn(async move {
            if let Some(custom) =
                self.dialogs.report(api::call(endpoints::customise_desktop()).await)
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
    pub fn frames(self, workspace: &choir_api::WorkspaceId) -> bool {
        self.custom.read_untracked().as_ref().is_some_and(|custom| match self.place {
            DesktopMode::Frame(FrontendRole::Live) => custom.granted.contains(workspace),
            DesktopMode::Frame(FrontendRole::Dev) => custom.workspace_id == *workspace,
            _ => false,
        })
    }

    /// Whether `/` would now be another page than this one.
    pub fn is_misplaced(self) -> bool {
        let is_live =
            self.custom.with(|custom| custom.as_ref().map(|custom| custom.live.is_some()));
        match self.place {
            DesktopMode::Home => is_live == Some(true),
            DesktopMode::Frame(FrontendRole::Live) => is_live != Some(true),
            DesktopMode::Frame(FrontendRole::Dev) => is_live.is_none(),
            DesktopMode::Safe | DesktopMode::Customised => false,
        }
    }

    pub fn follow_frontends(self) {
        let (pins, changes) =
            (Fetched::new(|| api::call(endpoints::list_pins())), RwSignal::new(0));
        let custom = Fetched::new(move || {
            let has_changed = changes.get() > 0;
            async move {
                if has_changed {
                    api::call(endpoints::get_desktop()).await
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
