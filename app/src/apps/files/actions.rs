//! What a person can do to files, with the questions that each needs.

use choir_api::{Move, NewFolder, WsPath, plural};
use gloo_net::http::Method;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::apps::writer;
use crate::browser::api::{self, Outcome, problem};
use crate::shell::{Desktop, Space};
use crate::ui::Question;

#[derive(Clone, Copy)]
pub struct Actions {
    pub desktop: Desktop,
    pub space: Space,
}

pub enum Expect<'a> {
    Anything,
    Absent,
    Etag(&'a str),
}

pub fn file_route(space: Space, path: &WsPath) -> String {
    space.route(&format!("/files/{}", path.encoded()))
}

pub fn file_url(space: Space, path: &WsPath) -> String {
    format!("{}{}", api::BASE, file_route(space, path))
}

/// Returns the new ETag.
pub async fn put_file(route: &str, content: JsValue, expect: Expect<'_>) -> Outcome<String> {
    let request = api::request(Method::PUT, route);
    let request = match expect {
        Expect::Anything => request,
        Expect::Absent => request.header("if-none-match", "*"),
        Expect::Etag(etag) => request.header("if-match", etag),
    };
    Ok(api::send(request.body(content)).await?.headers().get("etag").unwrap_or_default())
}

impl Actions {
    pub fn new_file(self, folder: WsPath) {
        self.run(async move {
            let path = self.ask_path(Question::name("New file", "", "Create"), &folder).await?;
            self.desktop.dialogs.report(
                put_file(&file_route(self.space, &path), "".into(), Expect::Absent).await,
            )?;
            self.space.open(&writer::APP, Some(path.encoded()));
            Some(())
        });
    }

    pub fn new_folder(self, folder: WsPath) {
        self.run(async move {
            let encoded_path =
                self.ask_path(Question::name("New folder", "", "Create"), &folder).await?;
            self.desktop
                .dialogs
                .report(api::post(&self.space.route("/folders"), &NewFolder { encoded_path }).await)
        });
    }

    pub fn rename(self, from: WsPath) {
        self.run(async move {
            let to = self
                .ask_path(Question::name("Rename", &from.display_name(), "Rename"), &from.parent()?)
                .await?;
            // Compared as shown, so that leaving the name alone keeps any bytes that cannot be.
            (to.to_string() != from.to_string()).then_some(())?;
            self.desktop
                .dialogs
                .report(api::post(&self.space.route("/move"), &Move { from, to }).await)
        });
    }

    pub fn delete(self, path: WsPath) {
        self.run(async move {
            let text = "History can bring it back, unless it is a cache, is over 50 MiB or is listed in .choirignore.";
            self.desktop.dialogs.ask(Question::danger(format!("Delete {}?", path.display_name()), text, "Delete")).await?;
            self.desktop.dialogs.report(api::delete(&file_route(self.space, &path)).await)
        });
    }

    pub fn upload(self, folder: WsPath, picked: Option<web_sys::FileList>) {
        // Worked out now: the upload goes on if the person leaves this workspace.
        let files = picked
            .iter()
            .flat_map(|list| (0..list.length()).filter_map(|number| list.item(number)));
        let route = |file: web_sys::File| {
            (folder.join(file.name().as_bytes()).map(|path| file_route(self.space, &path)), file)
        };
        let (files, dialogs): (Vec<_>, _) = (files.map(route).collect(), self.desktop.dialogs);
        self.desktop.tasks.spawn(async move {
            let mut uploaded = 0;
            for (route, file) in files {
                let Some(route) = dialogs.report(route.map_err(|error| problem(error.to_string()))) else { return };
                dialogs.tell(format!("Uploading {}…", file.name()));
                let mut outcome = put_file(&route, file.clone().into(), Expect::Absent).await;
                if outcome.as_ref().is_err_and(|problem| problem.code == "stale") {
                    let text = "A file of that name is already here. History keeps the old one if it is under 50 MiB.";
                    if dialogs.ask(Question::danger(format!("Replace {}?", file.name()), text, "Replace")).await.is_none() {
                        continue;
                    }
                    outcome = put_file(&route, file.into(), Expect::Anything).await;
                }
                if dialogs.report(outcome).is_none() {
                    return;
                }
                uploaded += 1;
            }
            dialogs.tell(format!("Uploaded {}.", plural(uploaded, "file")));
            self.space.files_changed.notify();
        });
    }

    async fn ask_path(self, question: Question, folder: &WsPath) -> Option<WsPath> {
        let name = self.desktop.dialogs.ask(question).await?;
        let path = WsPath::parse([b".", folder.as_bytes(), name.as_bytes()].join(&b'/'));
        self.desktop.dialogs.report(path.map_err(|error| problem(error.to_string())))
    }

    /// Refreshes afterwards, because a change inside a cache makes no checkpoint.
    fn run(self, action: impl Future<Output = Option<()>> + 'static) {
        self.space.tasks.spawn(async move {
            if action.await.is_some() {
                self.space.files_changed.notify();
            }
        });
    }
}
