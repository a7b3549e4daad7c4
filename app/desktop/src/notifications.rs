//! What has happened while the person was looking elsewhere.

use choir_api::{Envelope, Event, Notice, RunStatus, WorkspaceId};
use choir_browser::glue;
use leptos::prelude::*;

use super::Desktop;
use crate::apps;

const KEPT: usize = 30;

#[derive(Clone, Copy, Default)]
pub struct Notifications {
    /// Newest first, each with its time.
    pub all: RwSignal<Vec<(i64, Notice)>>,
    pub unseen: RwSignal<usize>,
}

impl Desktop {
    pub fn notify(self, envelope: &Envelope) {
        let Some(notice) = Notice::of(&envelope.event) else { return };
        let is_watched = !document().hidden()
            && document()
                .query_selector(
                    ".window.front:is([data-app=runs], [data-app=replay], [data-app=writer])",
                )
                .is_ok_and(|front| front.is_some());
        if document().hidden() {
            glue::notify(&serde_json::to_string(&notice).unwrap_or_default());
        }
        if self.frames(&notice.workspace_id) {
            return;
        }
        // An approval has a card of its own.
        if !matches!(envelope.event, Event::ApprovalChanged { .. }) && !is_watched {
            *self.notifications.unseen.write() += 1;
            let text = format!("{}: {}", notice.title, notice.body);
            match &envelope.event {
                Event::RunReported { run, .. } if run.status != RunStatus::Succeeded => {
                    self.dialogs.warn(text)
                }
                _ => self.dialogs.tell(text),
            }
        }
        self.notifications.all.update(|all| {
            all.insert(0, (envelope.at, notice));
            all.truncate(KEPT);
        });
    }

    pub fn go_to(self, workspace: WorkspaceId, run: Option<String>) {
        self.wanted_window.set(run.map(|run| {
            (workspace.clone(), if run.contains('/') { &apps::REPLAY } else { &apps::RUNS }, run)
        }));
        self.choose(workspace);
    }

    /// A system notification leads to `#WORKSPACE/RUN`. A link to a moment has `/CURSOR` too.
    pub fn follow_address(self) {
        let hash = choir_browser::take_hash();
        if let Some((workspace, run)) = hash.trim_start_matches('#').split_once('/') {
            let is_id = |text: &str| {
                !text.is_empty()
                    && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'/')
            };
            self.go_to(WorkspaceId(workspace.into()), is_id(run).then(|| run.into()));
        }
    }
}
