//! What the viewers of images, audio, video and PDFs share.

use choir_api::{FileEntry, Folder, WsPath, endpoints, limits};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::apps::opening::{Kind, file_url};
use choir_desktop::{WindowHandle, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::Empty;

/// The file that a viewer shows, and those beside it.
#[derive(Clone, Copy)]
pub struct Shelf {
    window: WindowHandle,
    kind: Kind,
    pub path: Memo<Option<WsPath>>,
    pub folder: Fetched<Folder>,
}

impl Shelf {
    pub fn new(window: WindowHandle, kind: Kind) -> Self {
        let (space, path) = (window.space, window.path());
        let parent = Memo::new(move |_| path.get()?.parent());
        let folder = Fetched::new(move || {
            space.files_changed.track();
            let route = parent.get().map(|parent| {
                endpoints::browse(space.id()).query(format!(
                    "path={}&limit={}",
                    parent.encoded(),
                    limits::FOLDER_PAGE_ITEMS
                ))
            });
            async move {
                if let Some(route) = route {
                    api::call(&route).await
                } else {
                    Ok(Folder::default())
                }
            }
        });
        Effect::new(move || window.set_caption(path.get().map(|path| path.display_name())));
        window.on_drop(move |dropped| window.set_subject(dropped.first().map(WsPath::encoded)));
        Self { window, kind, path, folder }
    }

    /// Of its own kind.
    pub fn siblings(self) -> Vec<FileEntry> {
        let is_ours = |entry: &&FileEntry| {
            !entry.opens_as_folder && Kind::of(&entry.encoded_path) == self.kind
        };
        self.folder
            .read(|folder| folder.items.iter().filter(is_ours).cloned().collect())
            .unwrap_or_default()
    }

    pub fn place(self) -> Option<usize> {
        let path = self.path.get()?;
        self.siblings().iter().position(|entry| entry.encoded_path == path)
    }

    /// It goes round at the ends.
    pub fn step(self, by: isize) {
        let (all, place) = untrack(|| (self.siblings(), self.place()));
        if let Some(place) = place {
            self.window.set_subject(Some(
                all[(place as isize + by).rem_euclid(all.len() as isize) as usize]
                    .encoded_path
                    .encoded(),
            ));
        }
    }

    /// Draws `show` anew for each file.
    pub fn each<V: IntoView + 'static>(
        self,
        show: impl Fn(WsPath) -> V + Send + 'static,
    ) -> impl IntoView {
        let (space, app) = (self.window.space, self.kind.app());
        move || {
            match self.path.get() {
            Some(path) => untrack(|| show(path)).into_any(),
            None => view! {
                <Empty icon=app.icon title="No file is open" text="Open one in Files, or drag one here.">
                    <button class="button" on:click=move |_| space.open(&apps::FILES, None)>"Open Files"</button>
                </Empty>
            }
            .into_any(),
        }
        }
    }

    pub fn cannot_show(self, path: &WsPath, title: &'static str) -> AnyView {
        let (url, name) = (file_url(self.window.space, path), path.display_name());
        view! {
            <Empty icon=icons::LuFileX title text="It is damaged or gone, or this browser does not know its format.">
                <a class="button" href=url download=name>"Download"</a>
            </Empty>
        }
        .into_any()
    }
}
