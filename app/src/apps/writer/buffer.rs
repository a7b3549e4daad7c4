//! The text being edited, and how it stands to the file. A save never replaces a version that
//! the person has not seen unless they say so, and unsaved text survives a reload as a draft.

use choir_api::{WsPath, limits};
use gloo_net::http::Method;
use leptos::html;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use crate::apps::files::actions::{Expect, file_route, put_file};
use crate::browser::api::{self, Outcome, Problem};
use crate::browser::glue::{self, Editor};
use crate::browser::storage;
use crate::browser::tasks::Tasks;
use crate::shell::WindowHandle;

const CHANGED: &str = "This file changed on disk while you were editing. If you save, History keeps the other version.";
const GONE: &str = "This file was deleted or moved.";

#[derive(Clone, PartialEq)]
pub enum Disk {
    Loading,
    Current,
    Diverged(&'static str),
    Unfit(&'static str),
    Failed(String),
}

/// Text, and the version of the file that it began as.
#[derive(Serialize, Deserialize)]
struct Version {
    etag: String,
    text: String,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub disk: RwSignal<Disk>,
    pub edited: RwSignal<bool>,
    pub problem: RwSignal<Option<Problem>>,
    editor: RwSignal<Option<Editor>, LocalStorage>,
    etag: StoredValue<String>,
    route: StoredValue<String>,
    /// Keeps saves and reads in order, so that our own save is never taken for someone else's.
    turn: StoredValue<std::sync::Arc<futures::lock::Mutex<()>>>,
    tasks: Tasks,
}

impl Buffer {
    pub fn open(window: WindowHandle, path: WsPath, element: NodeRef<html::Div>) -> Self {
        let buffer = Self {
            disk: RwSignal::new(Disk::Loading),
            edited: RwSignal::new(false),
            problem: RwSignal::new(None),
            editor: RwSignal::new_local(None),
            etag: StoredValue::default(),
            route: StoredValue::new(file_route(window.space, &path)),
            turn: StoredValue::default(),
            tasks: Tasks::new(),
        };
        Effect::new(move || {
            if let Some(element) = element.get() {
                buffer.tasks.spawn(buffer.start_editor(element.into(), path.display_name()));
            }
        });
        Effect::new(move || {
            window.space.files_changed.track();
            if buffer.editor.with(Option::is_some) {
                buffer.in_turn(buffer.follow_disk());
            }
        });
        Effect::new(move || {
            if window.is_front.get() && buffer.disk.get() == Disk::Current {
                request_animation_frame(move || drop(buffer.editor().inspect(Editor::focus)));
            }
        });
        on_cleanup(move || drop(buffer.editor().inspect(Editor::destroy)));
        buffer
    }

    pub fn save(self, overwrite: bool) {
        self.in_turn(async move {
            let editor = self.editor().filter(|_| overwrite || self.edited.get_untracked())?;
            let (text, etag) = (editor.text(), self.etag.get_value());
            let expect = if overwrite { Expect::Anything } else { Expect::Etag(&etag) };
            // As bytes, so that a byte order mark is not dropped on the way.
            let content = js_sys::Uint8Array::from(text.as_bytes()).into();
            self.problem.set(None);
            match put_file(&self.route.get_value(), content, expect).await {
                Ok(etag) => {
                    self.etag.set_value(etag);
                    self.edited.set(editor.text() != text);
                    self.keep_draft();
                    self.set_disk(Disk::Current);
                }
                Err(problem) if problem.code == "stale" => self.set_disk(Disk::Diverged(CHANGED)),
                Err(problem) => self.problem.set(Some(problem)),
            }
            Some(())
        });
    }

    pub fn discard(self) {
        self.edited.try_set(false);
        self.keep_draft();
    }

    pub fn revert(self) {
        self.discard();
        self.etag.set_value(String::new());
        self.set_disk(Disk::Loading);
        self.in_turn(self.follow_disk());
    }

    async fn start_editor(self, parent: web_sys::HtmlElement, name: String) {
        let callback =
            |call: fn(Self)| Closure::<dyn Fn()>::new(move || call(self)).into_js_value();
        let opened = glue::open_editor(
            &parent,
            &name,
            callback(|b| b.edited.set(true)),
            callback(Self::keep_draft),
        )
        .await;
        let Ok(editor) = opened.map(Editor::unchecked_from_js) else {
            return self
                .set_disk(Disk::Failed("The editor could not be loaded. Reload the page.".into()));
        };
        if let Some(draft) = storage::recall::<Version>(&draft_key(&self.route.get_value())) {
            editor.show(&draft.text);
            self.etag.set_value(draft.etag);
            self.edited.set(true);
            self.set_disk(Disk::Current);
        }
        self.editor.set(Some(editor));
    }

    async fn follow_disk(self) -> Option<()> {
        let (editor, found) = (self.editor()?, read(&self.route.get_value()).await);
        let (edited, was_loaded) =
            (self.edited.get_untracked(), !self.etag.read_value().is_empty());
        self.set_disk(match found {
            Ok(Ok(version)) if version.etag == self.etag.get_value() => Disk::Current,
            Ok(Ok(version)) if !edited || version.text == editor.text() => {
                if !was_loaded || version.text != editor.text() {
                    editor.show(&version.text);
                }
                self.etag.set_value(version.etag);
                self.discard();
                Disk::Current
            }
            Ok(Err(reason)) if !edited => Disk::Unfit(reason),
            Ok(_) => Disk::Diverged(CHANGED),
            Err(problem) if !was_loaded => Disk::Failed(problem.message),
            Err(problem) if problem.code == "not_found" => Disk::Diverged(GONE),
            Err(_) => return None,
        });
        Some(())
    }

    fn keep_draft(self) {
        let Some((route, editor)) = self.route.try_get_value().zip(self.editor()) else { return };
        match self.edited.get_untracked() {
            true => storage::remember(
                &draft_key(&route),
                &Version { etag: self.etag.get_value(), text: editor.text() },
            ),
            false => storage::forget(&draft_key(&route)),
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

    fn editor(self) -> Option<Editor> {
        self.editor.try_get_untracked()?
    }
}

fn draft_key(route: &str) -> String {
    format!("choir.draft.{route}")
}

/// The file, or why it cannot be edited without harm.
async fn read(route: &str) -> Outcome<Result<Version, &'static str>> {
    let response = api::send(api::request(Method::GET, route).build()).await?;
    let size = response.headers().get("content-length").and_then(|size| size.parse::<u64>().ok());
    if size > Some(limits::WRITER_FILE_BYTES as u64) {
        response.body().map(|body| body.cancel());
        return Ok(Err("It is over 4 MiB. Download it, or edit it in Terminal."));
    }
    let etag = response.headers().get("etag").unwrap_or_default();
    let bytes = response.binary().await.map_err(api::unreachable)?;
    Ok(match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(Version { etag, text }),
        _ => Err("It is not UTF-8 text, and saving it from here would damage it."),
    })
}
