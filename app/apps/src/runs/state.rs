//! What the parts of an open thread share, and what can be done to it.

use std::collections::HashMap;
use std::time::Duration;

use choir_api::endpoints::{self, Route};
use choir_api::{
    AuthorKind, CopyState, Event, NewRun, Proof, RewindRequest, Rewound, Run, RunId, RunStatus,
    Step, Thread, ThreadId, Transcript, WsPath,
};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks, sleep};
use choir_desktop::{ModelChoice, WindowHandle, apps, typed_for};
use leptos::prelude::*;

use super::branches::{self, Entry};
use crate::ui::{FileLinks, rewind};

const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Conversation,
    Changes,
    Receipt,
    Compare,
}

#[derive(Clone, Copy)]
pub struct ThreadState {
    pub window: WindowHandle,
    pub id: StoredValue<ThreadId>,
    pub thread: Fetched<Thread>,
    /// Of all its changes that stand.
    pub proof: Fetched<Option<Proof>>,
    pub entries: Memo<Vec<Entry>>,
    pub newest: Memo<Option<Run>>,
    /// The agent's run that is at work, or waits for the person.
    pub steerable: Memo<Option<RunId>>,
    /// Of the runs whose events have been loaded.
    pub transcripts: RwSignal<HashMap<RunId, ArcRwSignal<Transcript>>>,
    pub model: ModelChoice,
    pub links: FileLinks,
    pub tab: RwSignal<Tab>,
    /// Whose receipt is shown. With none, the newest run's.
    pub receipt_of: RwSignal<Option<RunId>>,
    /// For the diff to scroll to.
    pub wanted_file: RwSignal<Option<WsPath>>,
    /// Fires when a diff or a receipt may have changed.
    pub progressed: Trigger,
    /// Fires when the person has said something.
    pub spoke: Trigger,
    pub tasks: Tasks,
}

impl ThreadState {
    pub fn new(window: WindowHandle, id: ThreadId) -> Self {
        let id = StoredValue::new(id);
        let thread =
            Fetched::new(
                move || async move { api::call(endpoints::get_thread(id.get_value())).await },
            );
        let last = move |fits: fn(&Run) -> bool| {
            thread.read(|thread| thread.runs.iter().rfind(|run| fits(run)).cloned()).flatten()
        };
        let inherited = Memo::new(move |_| {
            let prompted = last(|run| run.driver.takes_prompts());
            prompted.map(|run| (run.model_id, run.effort)).unwrap_or_default()
        });
        let is_steerable = |run: &Run| {
            run.driver.takes_prompts()
                && matches!(run.status, RunStatus::Running | RunStatus::Waiting)
        };
        let state = Self {
            window,
            id,
            thread,
            proof: Fetched::new(move || api::call(endpoints::get_thread_proof(id.get_value()))),
            entries: Memo::new(move |_| thread.read(branches::entries).unwrap_or_default()),
            newest: Memo::new(move |_| last(|_| true)),
            steerable: Memo::new(move |_| last(is_steerable).map(|run| run.id)),
            transcripts: RwSignal::default(),
            model: ModelChoice::new(window.desktop, inherited.into()),
            links: FileLinks::new(window.space),
            tab: RwSignal::new(Tab::Conversation),
            receipt_of: RwSignal::new(None),
            wanted_file: RwSignal::new(None),
            progressed: Trigger::new(),
            spoke: Trigger::new(),
            tasks: Tasks::new(),
        };
        window.desktop.live.listen(move |envelope| untrack(|| state.hear(&envelope.event)));
        state
    }

    fn hear(self, event: &Event) {
        let is_ours = match event {
            Event::ModelText { .. } | Event::ModelThinking { .. } | Event::ToolOutput { .. } => {
                false
            }
            Event::RunChanged { run, .. } => run.thread_id == self.id.get_value(),
            Event::ThreadRenamed { thread_id, .. } | Event::ProofChanged { thread_id, .. } => {
                *thread_id == self.id.get_value()
            }
            other => other.run_id().is_some_and(|id| self.run(id).is_some()),
        };
        let changes_the_sums = matches!(
            event,
            Event::RunChanged { .. }
                | Event::ThreadRenamed { .. }
                | Event::ModelReplied { .. }
                | Event::ModelUsed { .. }
                | Event::AgentStatusChanged { .. }
                | Event::Compacted { .. }
        );
        let changes_the_proof = match event {
            Event::RunChanged { .. } | Event::ProofChanged { .. } => is_ours,
            Event::CheckpointCreated { checkpoint, .. } => {
                checkpoint.author.kind == AuthorKind::Restore
            }
            _ => false,
        };
        changes_the_proof.then(|| self.proof.refresh());
        if is_ours {
            self.progressed.notify();
            changes_the_sums.then(|| self.thread.refresh());
        }
    }

    pub fn id(self) -> choir_api::ThreadId {
        self.id.get_value()
    }

    pub fn run(self, id: &RunId) -> Option<Run> {
        self.thread.read(|thread| thread.runs.iter().rfind(|run| run.id == *id).cloned())?
    }

    /// The newest of the loaded transcripts that has what `read` looks for.
    pub fn latest<T>(self, read: impl Fn(&Transcript) -> Option<T>) -> Option<T> {
        let (entries, transcripts) = (self.entries.read(), self.transcripts.read());
        entries.iter().rev().find_map(|entry| transcripts.get(entry.run_id()?)?.with(&read))
    }

    /// What the person has said, newest first.
    pub fn messages(self) -> Vec<String> {
        let mut all = Vec::new();
        for run in self.thread.read(|thread| thread.runs.clone()).unwrap_or_default() {
            all.extend(typed_for(&run));
            let Some(transcript) = self.transcripts.read().get(&run.id).cloned() else { continue };
            for step in &transcript.read().steps {
                if let Step::Steered { message, .. } = step {
                    all.push(message.clone());
                }
            }
        }
        all.reverse();
        all
    }

    /// A new run is added at once, so that a quick second message follows it.
    pub fn note_sent(self, run: Option<Run>) {
        if let Some(run) = run.filter(|run| untrack(|| self.run(&run.id)).is_none()) {
            if let Some(Ok(thread)) = &mut *self.thread.value.write() {
                thread.runs.push(run);
            }
            self.thread.refresh();
        }
        self.tab.set(Tab::Conversation);
        self.spoke.notify();
    }

    /// Whether it started.
    pub async fn follow_up(self, request: NewRun) -> bool {
        let follows = self.newest.get_untracked().map(|run| run.id);
        let request = self.model.applied_to(NewRun { follows, ..request });
        let run = api::submit(endpoints::start_run(self.window.space.id()), &request).await;
        // Later, since that leaves the tab that asked, which may have more to do.
        let note = |run| self.tasks.spawn(async move { self.note_sent(Some(run)) });
        self.window.desktop.dialogs.report(run).map(note).is_some()
    }

    /// Newest first, so that no queued run starts when the one before it is cancelled.
    pub fn unfinished(self) -> Vec<RunId> {
        let of = |thread: &Thread| {
            let runs = thread.runs.iter().rev().filter(|run| !run.status.is_over());
            runs.map(|run| run.id.clone()).collect()
        };
        self.thread.read(of).unwrap_or_default()
    }

    /// Returns once nothing is at work.
    pub async fn cancel(self) -> Option<()> {
        let cancelled = untrack(|| self.unfinished());
        for id in &cancelled {
            let outcome = api::call(endpoints::cancel_run(id)).await;
            self.window.desktop.dialogs.report(outcome)?;
        }
        while untrack(|| self.unfinished()).iter().any(|id| cancelled.contains(id)) {
            sleep(LOOK_EVERY).await;
        }
        Some(())
    }

    /// Whether its changes are among this desktop's files.
    pub fn can_undo(self, run: &Run) -> bool {
        run.workspace_id == self.window.space.id.get_value()
            && !matches!(run.copy, Some(CopyState::Dropped | CopyState::Published))
    }

    pub fn undo(self, title: &'static str, route: Route<RewindRequest, Rewound>) {
        let dialogs = self.window.desktop.dialogs;
        self.tasks.spawn(async move {
            rewind::offer(dialogs, title, "Undo", &route, Default::default()).await;
        });
    }

    /// It belongs on the desktop of the run's own files. With a slash, a subject is a replay's.
    pub fn replay(self, Run { id, workspace_id, .. }: &Run) {
        match *workspace_id == self.window.space.id.get_value() {
            true => self.window.space.open(&apps::REPLAY, Some(id.0.clone())),
            false => self.window.desktop.go_to(workspace_id.clone(), Some(format!("{id}/"))),
        }
    }
}
