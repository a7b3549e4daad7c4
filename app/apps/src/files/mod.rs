//! Files.

mod drive;
mod item;
mod listing;
mod moving;
mod search;
mod selection;
mod trash;

use choir_api::{SortBy, WsPath};
use choir_browser::tasks::effect;
use choir_browser::{drag, glue, storage};
use choir_desktop::{Actions, UploadProgress, WindowHandle};
use icondata_lu as icons;
use leptos::ev::{DragEvent, MouseEvent};
use leptos::html;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ui::{Alert, Icon, IconButton, MenuItem};

const VIEW_KEY: &str = "choir.files.view";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Arrangement {
    is_grid: bool,
    sort: SortBy,
    descending: bool,
}

impl Arrangement {
    /// A second choice of the same order turns it round.
    fn sort_by(&mut self, sort: SortBy) {
        (self.descending, self.sort) =
            (if self.sort == sort { !self.descending } else { sort != SortBy::Name }, sort);
    }
}

/// What the parts of one Files window share.
#[derive(Clone, Copy)]
struct Browser {
    window: WindowHandle,
    actions: Actions,
    arrangement: RwSignal<Arrangement>,
    query: RwSignal<String>,
    in_trash: RwSignal<bool>,
    pickers: [NodeRef<html::Input>; 2],
}

impl Browser {
    fn go_to(self, folder: &WsPath) {
        self.query.set(String::new());
        self.in_trash.set(false);
        self.actions.failure.iter().for_each(|failure| failure.set(None));
        self.window.set_subject(Some(folder.encoded()));
    }

    fn open(self, path: &WsPath, is_folder: bool) {
        if is_folder {
            self.go_to(path)
        } else {
            choir_desktop::apps::opening::open(self.window.space, path, false)
        }
    }

    /// Paths are moved, or copied with Ctrl or Alt held. Files from outside are uploaded.
    fn take_drop(self, event: &DragEvent, into: WsPath) {
        let WindowHandle { desktop, space, .. } = self.window;
        event.prevent_default();
        event.stop_propagation();
        if drag::has_files(event) {
            return desktop.uploads.take_dropped(desktop, space, into, event);
        }
        let copy = event.ctrl_key() || event.alt_key();
        let mut paths = drag::paths(event);
        paths.retain(|path| *path != into && (copy || path.parent().as_ref() != Some(&into)));
        self.actions.transfer(paths, into, copy);
    }

    fn new_items(self, folder: WsPath) -> Vec<MenuItem> {
        let (actions, other) = (self.actions, folder.clone());
        let pick = move |which: usize| {
            move || drop(self.pickers[which].get_untracked().inspect(|picker| picker.click()))
        };
        vec![
            MenuItem::new("New file", icons::LuFilePlus, move || actions.new_file(folder.clone())),
            MenuItem::new("New folder", icons::LuFolderPlus, move || {
                actions.new_folder(other.clone())
            }),
            MenuItem::new("Upload files", icons::LuUpload, pick(0)).apart(),
            MenuItem::new("Upload a folder", icons::LuFolderUp, pick(1)),
        ]
    }
}

/// Returns whether what is being dragged can be dropped.
fn allow_drop(event: DragEvent) -> bool {
    let is_allowed = drag::has_paths(&event) || drag::has_files(&event);
    is_allowed.then(|| event.prevent_default());
    is_allowed
}

#[component]
pub fn Files(window: WindowHandle) -> impl IntoView {
    let (WindowHandle { space, desktop, .. }, failure, path) =
        (window, RwSignal::new(None), window.path());
    let browser = Browser {
        window,
        actions: Actions { failure: Some(failure), ..Actions::new(desktop, space) },
        arrangement: RwSignal::new(storage::recall(VIEW_KEY).unwrap_or_default()),
        query: RwSignal::default(),
        in_trash: RwSignal::new(false),
        pickers: [NodeRef::new(), NodeRef::new()],
    };
    let Browser { arrangement, query, in_trash, pickers, .. } = browser;
    let folder = Memo::new(move |_| path.get().unwrap_or_default());
    effect(move || storage::remember(VIEW_KEY, &arrangement.get()));
    Effect::new(move || {
        window.set_caption(
            Some(folder.get())
                .filter(|folder| !folder.is_root())
                .map(|folder| folder.display_name()),
        )
    });

    let picked = move |event: leptos::ev::Event| {
        let picker = event_target::<web_sys::HtmlInputElement>(&event);
        picker.files().inspect(|files| {
            desktop.uploads.start(desktop, space, folder.get_untracked(), glue::pick_chosen(files))
        });
        picker.set_value("");
    };
    let sort_menu = move |event: MouseEvent| {
        let Arrangement { sort, descending, .. } = arrangement.get_untracked();
        let item = |(name, by)| {
            let icon = if by != sort {
                icons::LuDot
            } else if descending {
                icons::LuArrowDown
            } else {
                icons::LuArrowUp
            };
            MenuItem::new(name, icon, move || {
                arrangement.update(|arrangement| arrangement.sort_by(by))
            })
        };
        desktop.menus.open(
            &event,
            [("By name", SortBy::Name), ("By size", SortBy::Size), ("By date", SortBy::Modified)]
                .map(item)
                .into(),
        );
    };
    let is_searching = Memo::new(move |_| query.with(|query| !query.trim().is_empty()));
    let content = move || match (in_trash.get(), is_searching.get(), folder.get()) {
        (true, ..) => view! { <trash::Trash browser /> }.into_any(),
        (_, true, folder) => view! { <search::Results browser folder /> }.into_any(),
        (.., folder) => view! { <listing::Listing browser folder /> }.into_any(),
    };
    view! {
        <div class="toolbar files-bar">
            <nav class="crumbs" aria-label="Folder">{move || crumbs(browser, folder.get())}</nav>
            <label class="search"><Icon icon=icons::LuSearch />
                <input type="search" aria-label="Search" placeholder="Search" bind:value=query on:input=move |_| in_trash.set(false) />
            </label>
            <IconButton icon=icons::LuPlus label="New" on:click=move |event| desktop.menus.open(&event, browser.new_items(folder.get_untracked())) />
            <IconButton icon=icons::LuArrowUpDown label="Sort" on:click=sort_menu />
            <IconButton icon=icons::LuLayoutGrid label="Grid" attr:aria-pressed=move || arrangement.get().is_grid.to_string() on:click=move |_| arrangement.write().is_grid ^= true />
            <IconButton icon=icons::LuTrash2 label="Trash" attr:aria-pressed=move || in_trash.get().to_string() on:click=move |_| *in_trash.write() ^= true />
            <IconButton icon=icons::LuHardDrive label="Drive" attr:hidden=desktop.is_customised() on:click=move |_| drive::show(desktop, space) />
            <input type="file" multiple hidden node_ref=pickers[0] on:change=picked />
            <input type="file" hidden node_ref=pickers[1] prop:webkitdirectory=true on:change=picked />
        </div>
        <Alert problem=failure dismiss=Callback::new(move |()| failure.set(None)) />
        {content}
        <UploadProgress desktop space />
    }
}

fn crumbs(browser: Browser, folder: WsPath) -> impl IntoView {
    let mut trail: Vec<WsPath> = std::iter::successors(Some(folder), WsPath::parent).collect();
    trail.reverse();
    let crumb = move |path: WsPath| {
        let (name, into) =
            (if path.is_root() { "Workspace".into() } else { path.display_name() }, path.clone());
        let is_target = RwSignal::new(false);
        let dropped = move |event| {
            is_target.set(false);
            browser.take_drop(&event, into.clone());
        };
        view! {
            <button class:target=is_target on:click=move |_| browser.go_to(&path) on:drop=dropped
                on:dragover=move |event| is_target.set(allow_drop(event)) on:dragleave=move |_| is_target.set(false)>{name}</button>
        }
    };
    trail.into_iter().map(crumb).collect_view()
}
