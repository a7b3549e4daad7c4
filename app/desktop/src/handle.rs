//! The handle by which an app reaches its window.

use std::sync::Arc;

use choir_api::WsPath;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;

use super::layout::{Layout, Window};
use super::{Desktop, TabSet, WorkspaceState};

type CloseCheck = Arc<dyn Fn() -> LocalBoxFuture<'static, bool> + Send + Sync>;

#[derive(Clone, Copy)]
pub struct WindowHandle {
    id: u32,
    pub desktop: Desktop,
    pub space: WorkspaceState,
    /// Kept with the layout, so the app finds it again after a reload.
    pub subject: Memo<Option<String>>,
    pub is_front: Memo<bool>,
    close_check: StoredValue<Option<CloseCheck>>,
    pub drop_target: StoredValue<Option<Callback<Vec<WsPath>>>>,
}

impl WindowHandle {
    pub fn new(id: u32, state: Memo<Window>) -> Self {
        let space = expect_context::<WorkspaceState>();
        Self {
            id,
            desktop: expect_context(),
            space,
            subject: Memo::new(move |_| state.with(|window| window.subject.clone())),
            is_front: Memo::new(move |_| space.layout.with(Layout::front) == Some(id)),
            close_check: StoredValue::new(None),
            drop_target: StoredValue::new(None),
        }
    }

    pub fn set_subject(self, subject: Option<String>) {
        self.change(|window| window.subject = subject);
    }

    pub fn set_caption(self, caption: Option<String>) {
        self.change(|window| window.caption = caption);
    }

    /// For an app whose subject is one path.
    pub fn path(self) -> Memo<Option<WsPath>> {
        Memo::new(move |_| WsPath::decode(&self.subject.get()?).ok())
    }

    pub fn tabs(self) -> TabSet {
        self.subject.with(|subject| TabSet::of(subject.as_deref()))
    }

    pub fn change_tabs(self, change: impl FnOnce(&mut TabSet)) {
        self.change(|window| window.change_tabs(change));
    }

    /// Runs when the person closes the window, which stays open if it answers false.
    pub fn before_close<F: Future<Output = bool> + 'static>(
        self,
        check: impl Fn() -> F + Send + Sync + 'static,
    ) {
        self.close_check.set_value(Some(Arc::new(move || check().boxed_local())));
    }

    /// Runs when files are dragged onto the window from Files.
    pub fn on_drop(self, take: impl Fn(Vec<WsPath>) + Send + Sync + 'static) {
        self.drop_target.set_value(Some(Callback::new(take)));
    }

    pub fn close(self) {
        self.space.layout.update(|layout| layout.close(self.id));
    }

    pub fn ask_to_close(self) {
        let check = self.close_check.get_value().map(|check| check());
        self.desktop.tasks.spawn(async move {
            if futures::future::OptionFuture::from(check).await != Some(false) {
                self.close();
            }
        });
    }

    pub fn change(self, change: impl FnOnce(&mut Window)) {
        self.space.layout.update(|layout| layout.change(self.id, change));
    }

    pub fn raise(self) {
        if self.is_front.try_get_untracked() == Some(false) {
            self.space.layout.update(|layout| layout.raise(self.id));
        }
    }
}
