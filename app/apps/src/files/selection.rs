//! What is selected in a folder, and what the keyboard and the menu do with it.

use std::collections::BTreeMap;
use std::ops::Range;

use choir_api::endpoints::Route;
use choir_api::{FileEntry, Folder, WsPath, limits};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks, effect};
use choir_desktop::apps;
use choir_desktop::apps::opening::Kind;
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::html;
use leptos::prelude::*;

use super::Browser;
use super::listing::Grid;
use crate::ui::MenuItem;

#[derive(Clone, Copy)]
pub struct Selection {
    browser: Browser,
    folder: StoredValue<WsPath>,
    route: Memo<Route<(), Folder>>,
    /// The entries that have been fetched, and the place of the first.
    part: Fetched<(usize, Folder)>,
    grid: Memo<Grid>,
    scroller: NodeRef<html::Div>,
    chosen: RwSignal<BTreeMap<WsPath, FileEntry>>,
    pub cursor: RwSignal<Option<usize>>,
    anchor: StoredValue<usize>,
    /// Tells this list's elements from another window's.
    serial: u32,
    tasks: Tasks,
}

impl Selection {
    pub(super) fn new(
        browser: Browser,
        folder: StoredValue<WsPath>,
        route: Memo<Route<(), Folder>>,
        part: Fetched<(usize, Folder)>,
        grid: Memo<Grid>,
        scroller: NodeRef<html::Div>,
    ) -> Self {
        let (chosen, serial) = (
            RwSignal::new(BTreeMap::<WsPath, FileEntry>::new()),
            (js_sys::Math::random() * 1e9) as u32,
        );
        effect(move || {
            let whole = part
                .read(|(_, folder)| {
                    (folder.items.len() == folder.total).then(|| folder.items.clone())
                })
                .flatten()?;
            chosen.try_update(|chosen| {
                chosen.retain(|path, _| whole.iter().any(|entry| entry.encoded_path == *path))
            })
        });
        Self {
            browser,
            folder,
            route,
            part,
            grid,
            scroller,
            chosen,
            cursor: RwSignal::new(None),
            anchor: StoredValue::new(0),
            serial,
            tasks: Tasks::new(),
        }
    }

    pub fn element_id(self, place: usize) -> String {
        format!("item-{}-{place}", self.serial)
    }

    pub fn has(self, path: &WsPath) -> bool {
        self.chosen.with(|chosen| chosen.contains_key(path))
    }

    pub fn count(self) -> usize {
        self.chosen.with(BTreeMap::len)
    }

    pub fn entries(self) -> Vec<FileEntry> {
        self.chosen.with_untracked(|chosen| chosen.values().cloned().collect())
    }

    pub fn paths(self) -> Vec<WsPath> {
        self.chosen.with_untracked(|chosen| chosen.keys().cloned().collect())
    }

    pub fn clear(self) {
        self.chosen.write().clear();
    }

    /// As a click does: with Shift it extends, and with Ctrl it toggles.
    pub fn pick(self, place: usize, extends: bool, toggles: bool) {
        self.cursor.set(Some(place));
        if !extends {
            self.anchor.set_value(place);
        }
        let anchor = self.anchor.get_value();
        self.choose(anchor.min(place)..anchor.max(place) + 1, toggles);
    }

    fn choose(self, places: Range<usize>, toggles: bool) {
        let take = move |entries: Vec<FileEntry>| {
            let mut chosen = self.chosen.write();
            chosen.retain(|_, _| toggles);
            for entry in entries {
                if chosen.remove(&entry.encoded_path).is_none() {
                    chosen.insert(entry.encoded_path.clone(), entry);
                }
            }
        };
        let at_hand = untrack(|| {
            self.part.read(|(offset, folder)| {
                Some(
                    folder
                        .items
                        .get(places.start.checked_sub(*offset)?..places.end - offset)?
                        .to_vec(),
                )
            })
        });
        if let Some(entries) = at_hand.flatten() {
            return take(entries);
        }
        self.tasks.spawn(async move {
            let mut entries = Vec::new();
            while entries.len() < places.len() {
                let (offset, limit) = (
                    places.start + entries.len(),
                    (places.len() - entries.len()).min(limits::FOLDER_PAGE_ITEMS),
                );
                match self.browser.actions.report(
                    api::call(
                        self.route.get_untracked().query(format!("offset={offset}&limit={limit}")),
                    )
                    .await,
                ) {
                    Some(more) if !more.items.is_empty() => entries.extend(more.items),
                    _ => break,
                }
            }
            take(entries);
        });
    }

    /// For an action after which they are somewhere else.
    fn take_paths(self) -> Vec<WsPath> {
        std::mem::take(&mut *self.chosen.write()).into_keys().collect()
    }

    fn hold(self, copy: bool) {
        self.browser.window.space.clipboard.set(Some((self.paths(), copy)));
    }

    fn open(self) {
        if let Some(entry) = self.entries().first() {
            self.browser.open(&entry.encoded_path, entry.opens_as_folder);
        }
    }

    pub fn open_menu(self, event: &MouseEvent) {
        let (actions, space, mut items) =
            (self.browser.actions, self.browser.window.space, Vec::new());
        if let [only] = &self.entries()[..] {
            let path = StoredValue::new(only.encoded_path.clone());
            items.push(
                MenuItem::new("Open", icons::LuSquareArrowOutUpRight, move || self.open())
                    .keys("Enter"),
            );
            let own = Kind::of(&only.encoded_path).app();
            let others = if only.opens_as_folder {
                vec![&apps::FILES]
            } else if own.id == apps::WRITER.id {
                Vec::new()
            } else {
                vec![own, &apps::WRITER]
            };
            for app in others {
                let label = if only.opens_as_folder {
                    "Open in a new window".into()
                } else {
                    format!("Open with {}", app.name)
                };
                items.push(MenuItem::new(label, app.icon, move || {
                    space.open(app, Some(path.read_value().encoded()))
                }));
            }
            items.push(
                MenuItem::new("Rename", icons::LuPencil, move || actions.rename(path.get_value()))
                    .keys("F2"),
            );
            items.push(MenuItem::new("Versions", icons::LuHistory, move || {
                space.open(&apps::HISTORY, Some(path.read_value().encoded()))
            }));
        }
        let cut = MenuItem::new("Cut", icons::LuScissors, move || self.hold(false)).keys("Ctrl+X");
        items.push(if items.is_empty() { cut } else { cut.apart() });
        items.extend([
            MenuItem::new("Copy", icons::LuCopy, move || self.hold(true)).keys("Ctrl+C"),
            MenuItem::new("Move to…", icons::LuFolderInput, move || {
                let (window, paths, from) =
                    (self.browser.window, self.paths(), self.folder.get_value());
                actions.run(async move {
                    let into = super::moving::ask_where(window, paths.clone(), from).await?;
                    actions.transfer(paths, into, false);
                    Some(())
                })
            }),
            MenuItem::new("Duplicate", icons::LuCopyPlus, move || {
                actions.transfer(self.paths(), self.folder.get_value(), true)
            }),
            MenuItem::new("Download", icons::LuDownload, move || actions.download(&self.entries())),
            MenuItem::new("Move to the trash", icons::LuTrash2, move || {
                actions.trash(self.take_paths())
            })
            .keys("Delete")
            .apart(),
            MenuItem::new("Delete for good", icons::LuX, move || actions.delete(self.paths()))
                .keys("Shift+Delete"),
        ]);
        self.browser.window.desktop.menus.open(event, items);
    }

    pub fn on_key(self, event: &KeyboardEvent) {
        let (actions, has_any) = (self.browser.actions, untrack(|| self.count()) > 0);
        let (Grid { columns, rows_shown, .. }, total) = (
            self.grid.get_untracked(),
            untrack(|| self.part.read(|(_, folder)| folder.total)).unwrap_or(0),
        );
        let (columns, page) = (columns as isize, (columns * rows_shown.saturating_sub(2)) as isize);
        let step = |by: isize| {
            self.go_to(
                self.cursor.get_untracked().map_or(0, |place| place.saturating_add_signed(by)),
                total,
                event.shift_key(),
            )
        };
        match (event.key().as_str(), event.ctrl_key() || event.meta_key()) {
            ("ArrowDown", _) => step(columns),
            ("ArrowUp", _) => step(-columns),
            ("ArrowRight", _) if columns > 1 => step(1),
            ("ArrowLeft", _) if columns > 1 => step(-1),
            ("PageDown", _) => step(page),
            ("PageUp", _) => step(-page),
            ("Home", _) => self.go_to(0, total, event.shift_key()),
            ("End", _) => self.go_to(total, total, event.shift_key()),
            ("Enter", _) => self.open(),
            ("Escape", _) => self.clear(),
            ("Backspace", false) => self
                .folder
                .get_value()
                .parent()
                .iter()
                .for_each(|parent| self.browser.go_to(parent)),
            ("F2", _) => self.paths().into_iter().take(1).for_each(|path| actions.rename(path)),
            ("Delete", _) if has_any && event.shift_key() => actions.delete(self.paths()),
            ("Delete" | "Backspace", _) if has_any => actions.trash(self.take_paths()),
            ("a", true) => self.choose(0..total, false),
            ("c" | "x", true) if has_any => self.hold(event.key() == "c"),
            ("v", true) => actions.paste(self.folder.get_value()),
            _ => return,
        }
        event.prevent_default();
    }

    fn go_to(self, place: usize, total: usize, extends: bool) {
        let (Some(last), Some(scroller)) = (total.checked_sub(1), self.scroller.get_untracked())
        else {
            return;
        };
        let (place, Grid { columns, row_height, .. }) =
            (place.min(last), self.grid.get_untracked());
        let top = (place / columns) as i32 * row_height;
        scroller.set_scroll_top(
            scroller.scroll_top().max(top + row_height - scroller.client_height()).min(top),
        );
        self.pick(place, extends, false);
    }
}
