//! What a person can do to files, with the questions that each needs.

use choir_api::endpoints::{self, Route};
use choir_api::{
    FileEntry, FileKind, Move, NewCheckpoint, NewFolder, Paths, Transfer, TrashedIds, WorkspaceId,
    WsPath, plural,
};
use choir_browser::api::{self, Outcome, Problem, problem};
use choir_browser::glue;
use choir_ui::Question;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::apps::opening::file_url;
use crate::{Desktop, WorkspaceState, apps};

/// A longer address may be refused by a proxy.
const ZIP_QUERY_BYTES: usize = 7000;

#[derive(Clone, Copy)]
pub struct Actions {
    pub desktop: Desktop,
    pub space: WorkspaceState,
    /// Where a window shows what went wrong. Without one, it is a toast.
    pub failure: Option<RwSignal<Option<Problem>>>,
}

pub enum Expect<'a> {
    Anything,
    Absent,
    Etag(&'a str),
}

/// Returns the new ETag.
pub async fn put_file(
    space: WorkspaceState,
    path: &WsPath,
    content: JsValue,
    expect: Expect<'_>,
) -> Outcome<String> {
    let request = api::request(endpoints::write_file(space.id(), path.encoded()));
    let request = match expect {
        Expect::Anything => request,
        Expect::Absent => request.header("if-none-match", "*"),
        Expect::Etag(etag) => request.header("if-match", etag),
    };
    Ok(api::send(request.body(content)).await?.headers().get("etag").unwrap_or_default())
}

fn named(paths: &[WsPath]) -> String {
    if let [only] = paths { only.display_name() } else { plural(paths.len(), "item") }
}

impl Actions {
    pub fn new(desktop: Desktop, space: WorkspaceState) -> Self {
        Self { desktop, space, failure: None }
    }

    pub fn new_file(self, folder: WsPath) {
        self.run(async move {
            let path = self.ask_path(Question::name("New file", "", "Create"), &folder).await?;
            self.report(put_file(self.space, &path, "".into(), Expect::Absent).await)?;
            self.space.open(&apps::WRITER, Some(path.encoded()));
            Some(())
        });
    }

    pub fn new_folder(self, folder: WsPath) {
        self.run(async move {
            let encoded_path =
                self.ask_path(Question::name("New folder", "", "Create"), &folder).await?;
            self.post(endpoints::make_folder, &NewFolder { encoded_path }).await
        });
    }

    pub fn rename(self, from: WsPath) {
        self.run(async move {
            let to = self
                .ask_path(Question::name("Rename", &from.display_name(), "Rename"), &from.parent()?)
                .await?;
            // Compared as shown, so that leaving the name alone keeps any bytes that cannot be.
            (to.to_string() != from.to_string()).then_some(())?;
            self.post(endpoints::move_file, &Move { from, to }).await
        });
    }

    pub fn transfer(self, paths: Vec<WsPath>, into: WsPath, copy: bool) {
        if !paths.is_empty() {
            self.run(async move {
                self.post(endpoints::transfer, &Transfer { paths, into, copy }).await
            });
        }
    }

    pub fn paste(self, into: WsPath) {
        if let Some((paths, copy)) = self.space.clipboard.get_untracked() {
            self.space.clipboard.update(|clipboard| drop(clipboard.take_if(|_| !copy)));
            self.transfer(paths, into, copy);
        }
    }

    pub fn trash(self, paths: Vec<WsPath>) {
        self.run(async move {
            let name = named(&paths);
            let trashed: TrashedIds = self
                .report(api::submit(endpoints::trash(self.space.id()), &Paths { paths }).await)?;
            self.desktop.dialogs.offer_undo(format!("Moved {name} to the trash."), move || {
                self.untrash(trashed.ids.clone())
            });
            Some(())
        });
    }

    pub fn untrash(self, ids: Vec<String>) {
        self.run(async move { self.post(endpoints::untrash, &TrashedIds { ids }).await });
    }

    pub fn delete(self, paths: Vec<WsPath>) {
        self.run(async move {
            let recorded = api::submit(endpoints::create_checkpoint(self.space.id()), &NewCheckpoint::default()).await;
            let text = match recorded {
                Ok(_) => "It skips the trash. History can bring it back, unless it is a cache or is listed in .choirignore.",
                Err(_) => "It skips the trash, and History cannot record this workspace just now, so it may be gone for good.",
            };
            self.desktop.dialogs.ask(Question::danger(format!("Delete {}?", named(&paths)), text, "Delete")).await?;
            self.post(endpoints::delete_many, &Paths { paths }).await
        });
    }

    pub fn download(self, entries: &[FileEntry]) {
        let query: String =
            entries.iter().map(|entry| format!("&path={}", entry.encoded_path.encoded())).collect();
        match entries {
            [only] if only.kind == FileKind::File => {
                glue::download(&file_url(self.space, &only.encoded_path), &only.name)
            }
            _ if query.len() > ZIP_QUERY_BYTES => drop(self.report::<()>(Err(problem(
                "That is too many to download at once. Download their folder.",
            )))),
            _ => glue::download(&endpoints::zip(self.space.id()).query(query).url(), ""),
        }
    }

    pub fn report<T>(self, outcome: Outcome<T>) -> Option<T> {
        let Some(failure) = self.failure.filter(|failure| !failure.is_disposed()) else {
            return self.desktop.dialogs.report(outcome);
        };
        failure.set(outcome.as_ref().err().cloned());
        outcome.ok()
    }

    pub async fn post<Q: serde::Serialize>(
        self,
        endpoint: fn(WorkspaceId) -> Route<Q, ()>,
        body: &Q,
    ) -> Option<()> {
        self.report(api::submit(endpoint(self.space.id()), body).await)
    }

    /// Refreshes afterwards, also after a failure, which may have come midway.
    pub fn run(self, action: impl Future<Output = Option<()>> + 'static) {
        self.space.tasks.spawn(async move {
            action.await;
            self.space.files_changed.notify();
        });
    }

    async fn ask_path(self, question: Question, folder: &WsPath) -> Option<WsPath> {
        let name = self.desktop.dialogs.ask(question).await?;
        self.report(
            WsPath::parse([b".", folder.as_bytes(), name.as_bytes()].join(&b'/'))
                .map_err(|error| problem(error.to_string())),
        )
    }
}
