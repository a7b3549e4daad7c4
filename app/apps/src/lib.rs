//! The apps' views, a folder each. Only the browser runs them. The build splits them off the
//! shell's code, so they are fetched when a window needs them: name a view only here, or it
//! would move back.

// `cargo install` ignores .cargo/config.toml, and without its flag the views' types nest deeply.
#![recursion_limit = "1024"]

mod audio;
mod audit;
mod auth;
mod feeds;
mod files;
mod frontends;
mod history;
mod hosted;
mod images;
mod map;
mod media;
mod pdf;
mod preview;
mod pulls;
mod replay;
mod runs;
mod sandboxes;
mod settings;
mod terminal;
mod ui;
mod video;
mod web;
mod work;
mod writer;

use choir_app::apps::{self, App, View, ViewLoader};
use choir_app::{browser, shell};
use futures::FutureExt;
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

const EVERYDAY: [&str; 4] = ["files", "terminal", "writer", "runs"];

pub const VIEWS: ViewLoader = ViewLoader(|app| view_of(app).boxed_local());

async fn view_of(app: &'static App) -> Option<View> {
    match EVERYDAY.contains(&app.id) {
        true => everyday_view(app).await.ok()?,
        false => other_view(app).await.ok()?,
    }
}

#[wasm_split(everyday, fallible)]
fn everyday_view(app: &'static App) -> Result<Option<View>, SplitLoaderError> {
    Ok(Some(match app.id {
        "files" => |window| view! { <files::Files window /> }.into_any(),
        "terminal" => |window| view! { <terminal::TerminalApp window /> }.into_any(),
        "writer" => |window| view! { <writer::Writer window /> }.into_any(),
        "runs" => |window| view! { <runs::Runs window /> }.into_any(),
        _ => return Ok(None),
    }))
}

#[wasm_split(others, fallible)]
fn other_view(app: &'static App) -> Result<Option<View>, SplitLoaderError> {
    Ok(Some(match app.id {
        "audio" => |window| view! { <audio::Audio window /> }.into_any(),
        "audit" => |window| view! { <audit::Audit window /> }.into_any(),
        "auth" => |window| view! { <auth::Auth window /> }.into_any(),
        "feeds" => |window| view! { <feeds::Feeds window /> }.into_any(),
        "frontends" => |window| view! { <frontends::Frontends window /> }.into_any(),
        "hosted" => |window| view! { <hosted::Hosted window /> }.into_any(),
        "work" => |window| view! { <work::Work window /> }.into_any(),
        "history" => |window| view! { <history::History window /> }.into_any(),
        "images" => |window| view! { <images::Images window /> }.into_any(),
        "map" => |window| view! { <map::MapApp window /> }.into_any(),
        "pdf" => |window| view! { <pdf::Reader window /> }.into_any(),
        "preview" => |window| view! { <preview::Preview window /> }.into_any(),
        "pulls" => |window| view! { <pulls::Pulls window /> }.into_any(),
        "replay" => |window| view! { <replay::ReplayApp window /> }.into_any(),
        "sandboxes" => |window| view! { <sandboxes::Sandboxes window /> }.into_any(),
        "settings" => |window| view! { <settings::Settings window /> }.into_any(),
        "video" => |window| view! { <video::Video window /> }.into_any(),
        "web" => |window| view! { <web::Web window /> }.into_any(),
        _ => return Ok(None),
    }))
}
