//! What the parts of Changes share: one repository, and the one thing being done to it.

use choir_api::endpoints::{self, Route};
use choir_api::{GitBranch, GitStatus, Pushed, WorkspaceId, WsPath};
use choir_browser::api::{self, Outcome, Problem};
use choir_browser::storage;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::WindowHandle;
use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct GitState {
    pub window: WindowHandle,
    pub folder: StoredValue<WsPath>,
    pub fetched: Fetched<GitStatus>,
    pub status: Memo<GitStatus>,
    pub branches: Memo<Vec<GitBranch>>,
    /// What is being done.
    pub busy: RwSignal<Option<&'static str>>,
    pub problem: RwSignal<Option<Problem>>,
    pub pushed: RwSignal<Option<Pushed>>,
    /// Of the next commit. This browser keeps it until it is used.
    pub message: RwSignal<String>,
}

pub fn message_key(window: WindowHandle, folder: &WsPath) -> String {
    format!("choir.commit.{}.{}", window.space.id(), folder.encoded())
}

impl GitState {
    pub fn new(window: WindowHandle, folder: WsPath) -> Self {
        let route = endpoints::git_status(window.space.id())
            .query(format!("repository={}", folder.encoded()));
        let fetched = Fetched::new(move || {
            window.space.files_changed.track();
            api::call(route.clone())
        });
        let listed = endpoints::list_branches(window.space.id())
            .query(format!("repository={}", folder.encoded()));
        let branches = Fetched::new(move || {
            window.space.checkpointed.track();
            api::call(listed.clone())
        });
        let key = message_key(window, &folder);
        let message = RwSignal::new(storage::recall::<String>(&key).unwrap_or_default());
        effect(move || match message.get() {
            text if text.is_empty() => storage::forget(&key),
            text => _ = storage::remember(&key, &text),
        });
        Self {
            window,
            message,
            branches: Memo::new(move |_| {
                branches.read(|page| page.items.clone()).unwrap_or_default()
            }),
            folder: StoredValue::new(folder),
            fetched,
            status: Memo::new(move |_| fetched.read(GitStatus::clone).unwrap_or_default()),
            busy: RwSignal::new(None),
            problem: RwSignal::new(None),
            pushed: RwSignal::new(None),
        }
    }

    pub fn route<Q, R>(self, endpoint: fn(WorkspaceId) -> Route<Q, R>) -> Route<Q, R> {
        endpoint(self.window.space.id())
            .query(format!("repository={}", self.folder.read_value().encoded()))
    }

    pub fn is_any_staged(self) -> bool {
        self.status.read().changes.iter().any(|file| file.staged.is_some())
    }

    pub fn submit<Q: serde::Serialize + 'static>(
        self,
        doing: &'static str,
        endpoint: fn(WorkspaceId) -> Route<Q, ()>,
        body: Q,
    ) {
        let route = self.route(endpoint);
        self.act(doing, async move { api::submit(route, &body).await }, drop);
    }

    /// What the person has typed stays, above it.
    pub fn add_message(self, more: &str) {
        self.message.try_update(|text| *text = format!("{text}\n\n{more}").trim().into());
    }

    pub fn is_busy(self) -> bool {
        self.busy.read().is_some()
    }

    /// It goes on if the window is closed, and its failure is then a toast. `then` runs only if it is not.
    pub fn act<T>(
        self,
        doing: &'static str,
        work: impl Future<Output = Outcome<T>> + 'static,
        then: impl FnOnce(T) + 'static,
    ) {
        let WindowHandle { space, desktop, .. } = self.window;
        self.busy.try_set(Some(doing));
        self.problem.try_set(None);
        self.pushed.try_set(None);
        space.tasks.spawn(async move {
            let outcome = work.await;
            let is_closed = self.busy.try_set(None).is_some();
            match outcome {
                Ok(_) if is_closed => {}
                Ok(done) => then(done),
                Err(problem) if is_closed => desktop.dialogs.warn(problem.message),
                Err(problem) => self.problem.set(Some(problem)),
            }
            space.files_changed.notify();
            space.checkpointed.notify();
        });
    }
}
