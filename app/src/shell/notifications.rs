//! What has happened while the person was looking elsewhere.

use choir_api::{Envelope, Event, Notice, RunStatus, WorkspaceId};
use icondata_lu as icons;
use leptos::prelude::*;

use super::Desktop;
use crate::apps;
use crate::browser::glue;
use crate::ui::Icon;

const KEPT: usize = 30;

#[derive(Clone, Copy, Default)]
pub struct Notifications {
    /// Newest first, each with its time.
    all: RwSignal<Vec<(i64, Notice)>>,
    unseen: RwSignal<usize>,
}

impl Desktop {
    pub(super) fn notify(self, envelope: &Envelope) {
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
    pub(super) fn follow_address(self) {
        let hash = crate::browser::take_hash();
        if let Some((workspace, run)) = hash.trim_start_matches('#').split_once('/') {
            let is_id = |text: &str| {
                !text.is_empty()
                    && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'/')
            };
            self.go_to(WorkspaceId(workspace.into()), is_id(run).then(|| run.into()));
        }
    }
}

#[component]
pub fn Bell() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let Notifications { all, unseen } = desktop.notifications;
    let row = move |(at, notice): (i64, Notice)| {
        let Notice { title, body, workspace_id, run_id, needs_answer, .. } = notice;
        let (class, icon) = if needs_answer {
            ("mark warning", icons::LuHand)
        } else {
            ("mark accent", icons::LuSparkles)
        };
        view! {
            <button class="entry" popovertarget="notifications" on:click=move |_| desktop.go_to(workspace_id.clone(), run_id.clone().map(|run| run.0))>
                <span class=class><Icon icon /></span> <strong>{body}</strong> <small>{title} " · " <time>{glue::time(at)}</time></small>
            </button>
        }
    };
    view! {
        <button class="bar-button bell" class:unseen={move || unseen.get() > 0} popovertarget="notifications" aria-label="Notifications" on:click=move |_| unseen.set(0)>
            <Icon icon=icons::LuBell />
        </button>
        <div id="notifications" class="popover notifications right" popover="auto">
            {move || all.get().into_iter().map(row).collect_view()}
            <Show when=move || all.with(Vec::is_empty)><p class="muted">"Finished runs and questions will show here."</p></Show>
        </div>
    }
}
