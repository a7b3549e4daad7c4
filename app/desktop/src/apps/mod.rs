//! What the shell knows of the apps: their table, which opens a file, and how views are loaded.

pub mod custom;
mod loading;
pub mod opening;
mod table;

use choir_ui::Icon;
use leptos::prelude::*;

pub use self::loading::{AppBody, View, ViewLoader, once_fetched};
pub use self::table::*;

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
    pub view: AppId,
    pub download: Download,
    /// Whether it calls a route that is closed to customised desktops.
    pub is_built_in_only: bool,
}

/// Which file holds an app's code. Each is fetched when the first of its apps opens.
#[derive(Clone, Copy)]
pub enum Download {
    Everyday,
    /// With the tabs of a thread that are not its conversation.
    Editing,
    Others,
}

#[derive(Clone, Copy)]
pub enum Instances {
    One,
    /// One window, with a tab for each subject.
    Tabbed,
    EachSubject,
    Many,
}

/// A customised desktop's own come first.
pub fn all() -> impl Iterator<Item = &'static App> {
    custom::added().chain(APPS.iter().copied())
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
