//! The text being edited, and how it stands to the file. A change on disk is merged with unsaved
//! edits, a save never replaces a version unseen, and unsaved text survives a reload as a draft.

use choir_api::{ErrorCode, WsPath};
use choir_browser::api::{Problem, problem};
use choir_browser::glue::{self, Editor};
use choir_browser::tasks::Tasks;
use choir_desktop::{Expect, WorkspaceState, put_file};
use choir_text::{Encoding, Form};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::disk::{self, Found, Reading, Unfit};
use super::drafts::{self, Draft, Slot, Version};
use super::merge::{Merged, merge};
use crate::ui::codec::codec;

/// A file can move again, or change again, while it is being followed or saved.
const ATTEMPTS: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Disk {
    Loading,
    Current,
    /// The same lines were changed there and here.
    Conflicting,
    Gone,
    Unfit(Unfit),
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub path: RwSignal<WsPath>,
    pub disk: RwSignal<Disk>,
    pub edited: RwSignal<bool>,
    pub problem: RwSignal<Option<Problem>>,
    /// A character that the file's encoding lacks, which stopped a save.
    pub unencodable: RwSignal<Option<char>>,
    pub form: RwSignal<Form>,
    /// How many parts of a proposal or of a conflict wait for an answer.
    pub under_review: RwSignal<u32>,
    /// Whether that review is of a conflict.
    pub is_comparing: RwSignal<bool>,
    /// Fires when the text has changed and typing has paused.
    pub settled: Trigger,
    editor: RwSignal<Option<Editor>, LocalStorage>,
    space: WorkspaceState,
    /// Takes a path that the file has moved to, and says whether its tab has followed.
    follow: Callback<WsPath, bool>,
    /// The file that the text began as.
    base: StoredValue<Version>,
    /// The version on disk that it conflicts with. It becomes the base only once that is settled.
    rival: StoredValue<Option<Version>>,
    sent: StoredValue<Option<String>>,
    reading: StoredValue<Reading>,
    slot: StoredValue<Slot, LocalStorage>,
    /// Keeps saves and reads in order, so that our own save is never taken for someone else's.
    turn: StoredValue<std::sync::Arc<futures::lock::Mutex<()>>>,
    tasks: Tasks,
}

impl Buffer {
    pub fn open(
        space: WorkspaceState,
        path: WsPath,
        element: NodeRef<html::Div>,
        follow: Callback<WsPath, bool>,
    ) -> Self {
        let buffer = Self {
            slot: StoredValue::new_local(Slot::new(space, &path)),
            path: RwSignal::new(path),
            disk: RwSignal::new(Disk::Loading),
            edited: RwSignal::new(false),
            problem: RwSignal::new(None),
            unencodable: RwSignal::new(None),
            form: RwSignal::default(),
            under_review: RwSignal::new(0),
            is_comparing: RwSignal::new(false),
            settled: Trigger::new(),
            editor: RwSignal::new_local(None),
            space,
            follow,
            base: StoredValue::default(),
            rival: StoredValue::default(),
            sent: StoredValue::default(),
            reading: StoredValue::new(Reading::Detected),
            turn: StoredValue::default(),
            tasks: Tasks::new(),
        };
        Effect::new(move || {
            if let Some(element) = element.get() {
                buffer.tasks.spawn(buffer.start_editor(element.into()));
            }
        });
        let online = expect_context::<choir_browser::live::Live>().online;
        Effect::new(move || {
            space.files_changed.track();
            if buffer.editor.with(Option::is_some) && online.get() && buffer.under_review.get() == 0
            {
                buffer.in_turn(buffer.follow_disk());
            }
        });
        on_cleanup(move || {
            buffer.editor().inspect(Editor::destroy);
            buffer.slot.try_with_value(Slot::release);
        });
        buffer
    }

    pub fn editor(self) -> Option<Editor> {
        self.editor.try_get_untracked()?
    }

    pub fn saved_text(self) -> String {
        self.base.read_value().text.clone()
    }

    pub fn save(self) {
        self.in_turn(async move {
            for _ in 0..ATTEMPTS {
                let why_not = match (self.under_review.get_untracked(), self.disk.get_untracked()) {
                    (_, Disk::Conflicting) => Some("Choose what to keep of the conflict first."),
                    (0, _) if !self.edited.get_untracked() => return None,
                    (0, _) => None,
                    _ => Some("Accept or reject the changes under review first."),
                };
                if let Some(why_not) = why_not {
                    self.problem.set(Some(problem(format!("It was not saved. {why_not}"))));
                    return None;
                }
                let etag = self.base.read_value().etag.clone();
                let is_gone = self.disk.get_untracked() == Disk::Gone;
                if self.write(if is_gone { Expect::Absent } else { Expect::Etag(&etag) }).await? {
                    return None;
                }
                self.follow_disk().await;
            }
            self.problem.set(Some(problem(
                "It was not saved, because the file keeps changing. Try again.",
            )));
            None
        });
    }

    /// For a file that has gone.
    pub fn save_anew(self) {
        self.edited.set(true);
        self.save();
    }

    pub fn save_as_utf8(self) {
        self.form.write().encoding = Encoding::Utf8;
        self.reading.set_value(Reading::Detected);
        self.save();
    }

    /// Reads the file again. There must be no unsaved edits.
    pub fn reopen_as(self, encoding: Encoding) {
        self.reading.set_value(Reading::Chosen(encoding));
        self.form.write().encoding = encoding;
        self.revert();
    }

    /// Shows both sides of each conflict, to be chosen between.
    pub fn compare(self) {
        let Some((editor, merged)) = self.editor().zip(self.with_rival()) else { return };
        self.keep_draft();
        self.is_comparing.set(true);
        editor.name_choices("Take theirs", "Keep mine");
        editor.review(&merged.mine, &merged.theirs);
    }

    /// The conflict stands.
    pub fn stop_comparing(self) {
        self.is_comparing.set(false);
        self.editor().inspect(Editor::abandon_review);
        self.under_review.set(0);
    }

    pub fn is_rival_text(self) -> bool {
        self.rival.read_value().is_some()
    }

    pub fn keep_both(self) {
        self.settle(|merged| merged.both);
    }

    /// What changed elsewhere in the file stays too.
    pub fn save_mine(self) {
        if self.settle(|merged| merged.mine).is_some() {
            return self.save();
        }
        // What is there now is not text.
        self.in_turn(async move { self.write(Expect::Anything).await.map(drop) });
    }

    pub fn discard(self) {
        self.is_comparing.try_set(false);
        self.edited.try_set(false);
        self.keep_draft();
    }

    pub fn revert(self) {
        self.discard();
        self.problem.set(None);
        self.in_turn(async move {
            self.base.write_value().etag.clear();
            self.follow_disk().await
        });
    }

    fn with_rival(self) -> Option<Merged> {
        let (rival, base) = (self.rival.read_value(), self.base.read_value());
        Some(merge(&base.text, &self.editor()?.text(), &rival.as_ref()?.text))
    }

    fn settle(self, choose: fn(Merged) -> String) -> Option<()> {
        self.stop_comparing();
        let (editor, merged) = self.editor().zip(self.with_rival())?;
        editor.show(&choose(merged));
        self.take_rival(&editor)
    }

    fn take_rival(self, editor: &Editor) -> Option<()> {
        self.problem.set(None);
        self.rebase(self.rival.get_value()?, editor);
        Some(())
    }

    fn hear_review(self, parts: u32) {
        self.under_review.set(parts);
        if parts == 0 {
            self.problem.set(None);
            let was_comparing = std::mem::take(&mut *self.is_comparing.write());
            self.editor().filter(|_| was_comparing).map(|editor| self.take_rival(&editor));
        }
    }

    /// False if the file has changed since it was read. `None` if the person has been told why not.
    async fn write(self, expect: Expect<'_>) -> Option<bool> {
        let codec = codec().await.map_err(|problem| self.problem.set(Some(problem))).ok()?;
        let (editor, form) = (self.editor()?, self.form.get_untracked());
        let (text, path) = (editor.text(), self.path.get_untracked());
        let bytes = (codec.encode)(form, &text);
        self.unencodable.set(bytes.as_ref().err().copied());
        let bytes = js_sys::Uint8Array::from(&bytes.ok()?[..]);
        let earlier = self.sent.write_value().replace(text.clone());
        self.keep_draft();
        let saved = put_file(self.space, &path, bytes.into(), expect).await;
        self.problem
            .set(saved.as_ref().err().filter(|problem| problem.code != ErrorCode::Stale).cloned());
        match saved {
            Ok(etag) => {
                self.reading.set_value(Reading::after_edit(form));
                self.rebase(Version { etag, text, form }, &editor);
                Some(true)
            }
            Err(problem) => (problem.code == ErrorCode::Stale)
                .then(|| self.sent.set_value(earlier))
                .map(|()| false),
        }
    }

    async fn start_editor(self, parent: web_sys::HtmlElement) {
        let path = self.path.get_untracked();
        let on_edit = glue::callback(move |_: JsValue| {
            if self.edited.try_get_untracked() == Some(false) {
                self.edited.set(true)
            }
        });
        let on_pause = glue::callback(move |_: JsValue| self.keep_draft());
        let on_review = glue::callback(move |parts: u32| self.hear_review(parts));
        let opened =
            glue::open_editor(&parent, &path.display_name(), on_edit, on_pause, on_review).await;
        let Ok(editor) = opened.map(Editor::unchecked_from_js) else {
            return self
                .set_disk(Disk::Failed("The editor could not be loaded. Reload the page.".into()));
        };
        // Two tabs may each have left one.
        let joined = |first: Draft, other: Draft| Draft {
            text: merge(&other.base.text, &first.text, &other.text).both,
            ..first
        };
        let draft = drafts::take_orphans(self.space, &path).await.into_iter().reduce(joined);
        self.editor.set(Some(editor.clone()));
        if let Some(Draft { base, text, sent }) = draft {
            editor.show(&text);
            self.reading.set_value(Reading::after_edit(base.form));
            self.rebase(base, &editor);
            self.sent.set_value(sent);
            self.keep_draft();
        }
    }

    /// Follows it if it has moved.
    async fn read(self, known: &str) -> Result<Found, Problem> {
        let mut moves = 0..ATTEMPTS;
        loop {
            let (path, reading) = (self.path.get_untracked(), self.reading.get_value());
            let found = disk::read(self.space, &path, known, reading).await;
            let is_missing =
                found.as_ref().is_err_and(|problem| problem.code == ErrorCode::NotFound);
            let last = self.rival.get_value().map_or(known.into(), |rival| rival.etag);
            if !is_missing
                || last.is_empty()
                || moves.next().is_none()
                || self.disk.get_untracked() == Disk::Gone
            {
                return found;
            }
            match disk::moved_to(self.space, &path, &last).await? {
                Some(to) if self.follow.run(to.clone()) => self.move_to(to),
                _ => return disk::read(self.space, &path, known, reading).await,
            }
        }
    }

    fn move_to(self, path: WsPath) {
        let old = std::mem::replace(&mut *self.slot.write_value(), Slot::new(self.space, &path));
        old.clear();
        old.release();
        self.editor().inspect(|editor| editor.rename(&path.display_name()));
        self.path.set(path);
        self.keep_draft();
    }

    async fn follow_disk(self) -> Option<()> {
        let known = self.base.with_value(|base| base.etag.clone());
        let (editor, found) = (self.editor()?, self.read(&known).await);
        let (edited, was_loaded) = (self.edited.get_untracked(), !known.is_empty());
        (self.under_review.get_untracked() == 0).then_some(())?;
        let disk = match found {
            Ok(Found::Same) => Disk::Current,
            Ok(Found::Text(version)) => {
                let is_own_save = self.sent.read_value().as_ref() == Some(&version.text);
                let base = if is_own_save {
                    version.text.clone()
                } else {
                    self.base.read_value().text.clone()
                };
                match edited.then(|| merge(&base, &editor.text(), &version.text)) {
                    Some(Merged { mine, theirs, .. }) if mine != theirs => {
                        self.rival.set_value(Some(version));
                        Disk::Conflicting
                    }
                    merged => {
                        editor.show(merged.as_ref().map_or(&version.text, |merged| &merged.mine));
                        self.rebase(version, &editor);
                        Disk::Current
                    }
                }
            }
            Ok(Found::Unfit(reason)) if !edited => Disk::Unfit(reason),
            Ok(Found::Unfit(_)) => {
                self.rival.set_value(None);
                Disk::Conflicting
            }
            Err(problem) if !was_loaded => Disk::Failed(problem.message),
            Err(problem) if problem.code == ErrorCode::NotFound => Disk::Gone,
            Err(_) => return None,
        };
        self.set_disk(disk);
        Some(())
    }

    fn rebase(self, version: Version, editor: &Editor) {
        self.edited.set(editor.text() != version.text);
        self.form.set(version.form);
        self.base.set_value(version);
        self.rival.set_value(None);
        self.sent.set_value(None);
        self.set_disk(Disk::Current);
        self.keep_draft();
    }

    fn keep_draft(self) {
        // Halfway through a comparison, the text is of neither version.
        let Some(editor) =
            self.editor().filter(|_| self.is_comparing.try_get_untracked() == Some(false))
        else {
            return;
        };
        self.settled.notify();
        if !self.edited.get_untracked() {
            return self.slot.read_value().clear();
        }
        let draft =
            Draft { base: self.base.get_value(), text: editor.text(), sent: self.sent.get_value() };
        if !self.slot.read_value().keep(&draft) {
            self.problem.set(Some(problem(
                "This browser has no room to keep a draft this large, so it will ask before you leave the page.",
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
