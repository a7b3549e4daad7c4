//! The text being edited, and how it stands to the file. A change on disk is merged with unsaved
//! edits, a save never replaces a version unseen, and unsaved text survives a reload as a draft.

use choir_api::{WsPath, limits};
use choir_text::{Encoding, Form};
use gloo_net::http::Method;
use leptos::html;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use super::merge::merge;
use crate::apps::opening::file_route;
use crate::browser::api::{self, Outcome, Problem, problem};
use crate::browser::glue::{self, Editor};
use crate::browser::storage;
use crate::browser::tasks::Tasks;
use crate::shell::Space;
use crate::shell::{Expect, put_file};

#[derive(Clone, PartialEq)]
pub enum Disk {
    Loading,
    Current,
    /// The same lines were changed there and here.
    Conflicting,
    Gone,
    Unfit(&'static str),
    Failed(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Version {
    etag: String,
    text: String,
    form: Form,
}

#[derive(Serialize, Deserialize)]
struct Draft {
    base: Version,
    text: String,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub disk: RwSignal<Disk>,
    pub edited: RwSignal<bool>,
    pub problem: RwSignal<Option<Problem>>,
    /// A character that the file's encoding lacks, which stopped a save.
    pub unencodable: RwSignal<Option<char>>,
    pub form: RwSignal<Form>,
    /// How many parts of a proposed change wait for an answer.
    pub under_review: RwSignal<u32>,
    /// Fires when the text has changed and typing has paused.
    pub settled: Trigger,
    editor: RwSignal<Option<Editor>, LocalStorage>,
    /// The file that the text began as.
    base: StoredValue<Version>,
    route: StoredValue<String>,
    /// Keeps saves and reads in order, so that our own save is never taken for someone else's.
    turn: StoredValue<std::sync::Arc<futures::lock::Mutex<()>>>,
    tasks: Tasks,
}

impl Buffer {
    pub fn open(space: Space, path: WsPath, element: NodeRef<html::Div>) -> Self {
        let buffer = Self {
            disk: RwSignal::new(Disk::Loading),
            edited: RwSignal::new(false),
            problem: RwSignal::new(None),
            unencodable: RwSignal::new(None),
            form: RwSignal::default(),
            under_review: RwSignal::new(0),
            settled: Trigger::new(),
            editor: RwSignal::new_local(None),
            base: StoredValue::default(),
            route: StoredValue::new(file_route(space, &path)),
            turn: StoredValue::default(),
            tasks: Tasks::new(),
        };
        Effect::new(move || {
            if let Some(element) = element.get() {
                buffer.tasks.spawn(buffer.start_editor(element.into(), path.display_name()));
            }
        });
        let online = expect_context::<crate::browser::live::Live>().online;
        Effect::new(move || {
            space.files_changed.track();
            if buffer.editor.with(Option::is_some) && online.get() && buffer.under_review.get() == 0
            {
                buffer.in_turn(buffer.follow_disk(false));
            }
        });
        on_cleanup(move || drop(buffer.editor().inspect(Editor::destroy)));
        buffer
    }

    pub fn editor(self) -> Option<Editor> {
        self.editor.try_get_untracked()?
    }

    pub fn save(self, overwrite: bool) {
        self.in_turn(async move {
            if self.write(overwrite).await == Some(false) {
                self.follow_disk(false).await;
                (self.disk.get_untracked() == Disk::Current).then_some(())?;
                self.write(false).await;
            }
            Some(())
        });
    }

    pub fn save_as_utf8(self) {
        self.form.write().encoding = Encoding::Utf8;
        self.save(false);
    }

    /// Shows the other side of each conflict, to be accepted or rejected.
    pub fn compare(self) {
        self.in_turn(self.follow_disk(true));
    }

    pub fn discard(self) {
        self.edited.try_set(false);
        self.keep_draft();
    }

    pub fn revert(self) {
        self.discard();
        self.base.write_value().etag.clear();
        self.in_turn(self.follow_disk(false));
    }

    /// `Some(false)` if the file has changed since it was read.
    async fn write(self, overwrite: bool) -> Option<bool> {
        let editor = self.editor().filter(|_| overwrite || self.edited.get_untracked())?;
        let (text, etag, form) =
            (editor.text(), self.base.read_value().etag.clone(), self.form.get_untracked());
        let bytes = form.encode(&text);
        self.unencodable.set(bytes.as_ref().err().copied());
        let saved = put_file(
            &self.route.get_value(),
            js_sys::Uint8Array::from(&bytes.ok()?[..]).into(),
            if overwrite { Expect::Anything } else { Expect::Etag(&etag) },
        )
        .await;
        self.problem.set(saved.as_ref().err().filter(|problem| problem.code != "stale").cloned());
        match saved {
            Ok(etag) => self.rebase(Version { etag, text, form }, &editor),
            Err(problem) => return (problem.code == "stale").then_some(false),
        }
        Some(true)
    }

    async fn start_editor(self, parent: web_sys::HtmlElement, name: String) {
        let on_edit = glue::callback(move |_: JsValue| {
            if self.edited.try_get_untracked() == Some(false) {
                self.edited.set(true)
            }
        });
        let on_pause = glue::callback(move |_: JsValue| self.keep_draft());
        let opened = glue::open_editor(
            &parent,
            &name,
            on_edit,
            on_pause,
            glue::callback(move |parts: u32| self.under_review.set(parts)),
        )
        .await;
        let Ok(editor) = opened.map(Editor::unchecked_from_js) else {
            return self
                .set_disk(Disk::Failed("The editor could not be loaded. Reload the page.".into()));
        };
        self.editor.set(Some(editor.clone()));
        if let Some(Draft { base, text }) = storage::recall(&draft_key(&self.route.get_value())) {
            editor.show(&text);
            self.rebase(base, &editor);
        }
    }

    async fn follow_disk(self, shows_conflicts: bool) -> Option<()> {
        let known = self.base.with_value(|base| base.etag.clone());
        let (editor, found) = (self.editor()?, read(&self.route.get_value(), &known).await);
        let (edited, was_loaded) = (self.edited.get_untracked(), !known.is_empty());
        (self.under_review.get_untracked() == 0).then_some(())?;
        let disk = match found {
            Ok(None) => Disk::Current,
            Ok(Some(Ok(version))) => {
                let [mine, theirs] = if edited {
                    merge(&self.base.read_value().text, &editor.text(), &version.text)
                } else {
                    [(); 2].map(|()| version.text.clone())
                };
                match (mine == theirs, shows_conflicts) {
                    (true, _) => editor.show(&mine),
                    (false, true) => editor.review(&mine, &theirs),
                    (false, false) => {
                        self.set_disk(Disk::Conflicting);
                        return None;
                    }
                }
                self.rebase(version, &editor);
                Disk::Current
            }
            Ok(Some(Err(reason))) if !edited => Disk::Unfit(reason),
            Ok(Some(Err(_))) => Disk::Conflicting,
            Err(problem) if !was_loaded => Disk::Failed(problem.message),
            Err(problem) if problem.code == "not_found" => Disk::Gone,
            Err(_) => return None,
        };
        self.set_disk(disk);
        Some(())
    }

    fn rebase(self, version: Version, editor: &Editor) {
        self.edited.set(editor.text() != version.text);
        self.form.set(version.form);
        self.base.set_value(version);
        self.set_disk(Disk::Current);
        self.keep_draft();
    }

    fn keep_draft(self) {
        let Some((route, editor)) = self.route.try_get_value().zip(self.editor()) else { return };
        self.settled.notify();
        if !self.edited.get_untracked() {
            storage::forget(&draft_key(&route));
        } else if !storage::remember(
            &draft_key(&route),
            &Draft { base: self.base.get_value(), text: editor.text() },
        ) {
            // An older draft would bring older text back.
            storage::forget(&draft_key(&route));
            self.problem.set(Some(problem(
                "This browser has no room to keep a draft this large. Save before you reload.",
            )));
        }
    }

    fn in_turn(self, work: impl Future<Output = Option<()>> + 'static) {
        let turn = self.turn.get_value();
        self.tasks.spawn(async move {
            let _turn = turn.lock().await;
            work.await;
        });
    }

    fn set_disk(self, disk: Disk) {
        if self.disk.with_untracked(|old| *old != disk) {
            self.disk.set(disk);
        }
    }
}

fn draft_key(route: &str) -> String {
    format!("choir.draft.{route}")
}

/// `None` if it is still the version that is known. Else the file, or why it cannot be edited.
async fn read(route: &str, known: &str) -> Outcome<Option<Result<Version, &'static str>>> {
    let response =
        api::send(api::request(Method::GET, &format!("{route}?watch=true")).build()).await?;
    let (size, etag) = (
        response.headers().get("content-length").and_then(|size| size.parse::<u64>().ok()),
        response.headers().get("etag").unwrap_or_default(),
    );
    if etag == known || size > Some(limits::WRITER_FILE_BYTES as u64) {
        response.body().map(|body| body.cancel());
        return Ok((etag != known)
            .then_some(Err("It is over 4 MiB. Download it, or edit it in Terminal.")));
    }
    let decoded = choir_text::decode(&response.binary().await.map_err(api::unreachable)?);
    Ok(Some(
        decoded
            .map(|(text, form)| Version { etag, text, form })
            .ok_or("It is not text, and saving it from here would damage it."),
    ))
}
