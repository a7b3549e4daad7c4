//! The apps that a customised desktop adds, each a page of its own, and the order of its taskbar.

use std::sync::OnceLock;

use choir_ui::Empty;
use icondata_core::IconData;
use icondata_lu as icons;
use leptos::prelude::*;
use serde::Deserialize;

use super::{APPS, App, AppId, Download, Instances};
use crate::WindowHandle;

/// Of what `start` takes. A later Choir keeps accepting every earlier one.
const VERSION: u32 = 1;
const PREFIX: &str = "custom.";
const LEAST_SIZE: (i32, i32) = (380, 240);

/// Never set on the server.
static CHOSEN: OnceLock<Chosen> = OnceLock::new();

/// For a window of a custom app, in a desktop that lacks it.
static ABSENT: App = App {
    id: "custom",
    name: "Custom app",
    purpose: "",
    icon: icons::LuAppWindow,
    hue: 240,
    size: (480, 360),
    instances: Instances::One,
    view: AppId::Custom,
    download: Download::Others,
    is_built_in_only: false,
};

struct Chosen {
    pages: Vec<(&'static App, String)>,
    pinned: Option<Vec<&'static App>>,
}

#[derive(Deserialize)]
struct Options {
    version: u32,
    pinned: Option<Vec<String>>,
    #[serde(default)]
    apps: Vec<Added>,
}

#[derive(Deserialize)]
struct Added {
    id: String,
    name: String,
    page: String,
    #[serde(default)]
    purpose: String,
    icon: Option<String>,
    hue: Option<u16>,
    size: Option<(i32, i32)>,
}

pub fn install(options: &str) -> Result<(), String> {
    let Options { version, pinned, apps } = serde_json::from_str(options)
        .map_err(|error| format!("The options of start() do not fit: {error}"))?;
    if version != VERSION {
        return Err(format!(
            "This desktop asks for version {version} of start(), and this Choir has version {VERSION}."
        ));
    }
    let pages: Vec<_> = apps.into_iter().map(register).collect();
    let named = |id: String| {
        let own =
            pages.iter().map(|(app, _)| *app).find(|app| app.id.strip_prefix(PREFIX) == Some(&id));
        own.or(APPS.iter().copied().find(|app| app.id == id))
            .ok_or_else(|| format!("`pinned` names {id:?}, which is no app."))
    };
    let pinned = pinned.map(|ids| ids.into_iter().map(named).collect()).transpose()?;
    CHOSEN.set(Chosen { pages, pinned }).or(Err("start() was called twice.".into()))
}

fn register(Added { id, name, page, purpose, icon, hue, size }: Added) -> (&'static App, String) {
    let drawn =
        |data: String| &*Box::leak(Box::new(IconData { data: data.leak(), ..*ABSENT.icon }));
    let app = App {
        id: format!("{PREFIX}{id}").leak(),
        name: name.leak(),
        purpose: purpose.leak(),
        icon: icon.map_or(ABSENT.icon, drawn),
        hue: hue.unwrap_or(ABSENT.hue),
        size: size.map_or(ABSENT.size, |(width, height)| {
            (width.max(LEAST_SIZE.0), height.max(LEAST_SIZE.1))
        }),
        ..ABSENT
    };
    (Box::leak(Box::new(app)), page)
}

pub fn added() -> impl Iterator<Item = &'static App> {
    CHOSEN.get().into_iter().flat_map(|chosen| &chosen.pages).map(|(app, _)| *app)
}

pub fn pinned() -> Option<Vec<&'static App>> {
    CHOSEN.get()?.pinned.clone()
}

pub fn absent(id: &str) -> Option<&'static App> {
    id.starts_with(PREFIX).then_some(&ABSENT)
}

/// `None` for a built-in app.
pub fn view(app: &'static App, window: WindowHandle) -> Option<AnyView> {
    if app.id == ABSENT.id {
        return Some(view! { <Empty icon=app.icon title="This app is not here" text="It belongs to another version of your customised desktop." /> }.into_any());
    }
    let (_, page) = CHOSEN.get()?.pages.iter().find(|(added, _)| added.id == app.id)?;
    let source = format!(
        "{page}{}workspace={}",
        if page.contains('?') { '&' } else { '?' },
        window.space.id.get_value()
    );
    Some(view! { <iframe class="frame custom-app" title=app.name src=source></iframe> }.into_any())
}
