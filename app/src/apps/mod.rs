//! The apps. Each is a folder here and a line in [`APPS`] and in `loading`.

pub mod audio;
pub mod audit;
pub mod auth;
pub mod custom;
pub mod feeds;
pub mod files;
pub mod frontends;
pub mod history;
pub mod hosted;
pub mod images;
mod loading;
pub mod map;
mod media;
pub mod opening;
pub mod pdf;
pub mod preview;
pub mod pulls;
pub mod replay;
pub mod runs;
pub mod sandboxes;
pub mod settings;
pub mod terminal;
pub mod video;
pub mod web;
pub mod work;
pub mod writer;

use leptos::prelude::*;

pub use self::loading::AppBody;
use crate::ui::Icon;

/// The first of [`APPS`], which the taskbar shows even while they are closed.
const PINNED: usize = 7;

static APPS: [&App; 22] = [
    &files::APP,
    &terminal::APP,
    &writer::APP,
    &runs::APP,
    &history::APP,
    &map::APP,
    &settings::APP,
    &work::APP,
    &pulls::APP,
    &frontends::APP,
    &preview::APP,
    &sandboxes::APP,
    &replay::APP,
    &audit::APP,
    &auth::APP,
    &images::APP,
    &audio::APP,
    &video::APP,
    &pdf::APP,
    &web::APP,
    &feeds::APP,
    &hosted::APP,
];

pub struct App {
    /// Saved layouts hold it, so it never changes.
    pub id: &'static str,
    pub name: &'static str,
    pub purpose: &'static str,
    pub icon: icondata_core::Icon,
    /// The tile's hue, in degrees.
    pub hue: u16,
    pub size: (i32, i32),
    pub instances: Instances,
}

pub enum Instances {
    One,
    /// One window, with a tab for each subject.
    Tabbed,
    EachSubject,
    Many,
}

/// A customised desktop's own come first.
pub fn all() -> impl Iterator<Item = &'static App> {
    custom::added().chain(APPS)
}

pub fn pinned() -> Vec<&'static App> {
    custom::pinned().unwrap_or_else(|| APPS[..PINNED].into())
}

pub fn find(id: &str) -> Option<&'static App> {
    all().find(|app| app.id == id).or(custom::absent(id))
}

#[component]
pub fn AppTile(app: &'static App) -> impl IntoView {
    view! { <span class="tile" style=format!("--hue:{}", app.hue)><Icon icon=app.icon /></span> }
}
