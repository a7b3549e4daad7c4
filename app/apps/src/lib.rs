//! The apps' views, a folder each. Only the browser runs them. The build splits them off the
//! shell's code, so they are fetched when a window needs them: name a view only here, or it
//! would move back.

mod audio;
mod audit;
mod auth;
mod changes;
mod environment;
mod feeds;
mod files;
mod frontends;
mod history;
mod hosted;
mod images;
mod inbox;
mod map;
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

use choir_desktop::apps::{App, AppId, Download, View, ViewLoader};
use futures::FutureExt;
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

pub const VIEWS: ViewLoader = ViewLoader(|app| view_of(app).boxed_local());

async fn view_of(app: &'static App) -> Option<View> {
    match app.download {
        Download::Everyday => everyday_view(app).await.ok()?,
        Download::Editing => editing_view(app).await.ok()?,
        Download::Others => other_view(app).await.ok()?,
    }
}

#[wasm_split(everyday, fallible)]
fn everyday_view(app: &'static App) -> Result<Option<View>, SplitLoaderError> {
    Ok(Some(match app.view {
        AppId::Files => |window| view! { <files::Files window /> }.into_any(),
        AppId::Terminal => |window| view! { <terminal::TerminalApp window /> }.into_any(),
        AppId::Runs => |window| view! { <runs::Runs window /> }.into_any(),
        _ => return Ok(None),
    }))
}

#[wasm_split(editing, fallible)]
fn editing_view(app: &'static App) -> Result<Option<View>, SplitLoaderError> {
    Ok(Some(match app.view {
        AppId::Writer => |window| view! { <writer::Writer window /> }.into_any(),
        _ => return Ok(None),
    }))
}

#[wasm_split(others, fallible)]
fn other_view(app: &'static App) -> Result<Option<View>, SplitLoaderError> {
    Ok(Some(match app.view {
        AppId::Audio => |window| view! { <audio::Audio window /> }.into_any(),
        AppId::Audit => |window| view! { <audit::Audit window /> }.into_any(),
        AppId::Auth => |window| view! { <auth::Auth window /> }.into_any(),
        AppId::Changes => |window| view! { <changes::ChangesApp window /> }.into_any(),
        AppId::Environment => |window| view! { <environment::EnvironmentApp window /> }.into_any(),
        AppId::Feeds => |window| view! { <feeds::Feeds window /> }.into_any(),
        AppId::Frontends => |window| view! { <frontends::Frontends window /> }.into_any(),
        AppId::Hosted => |window| view! { <hosted::Hosted window /> }.into_any(),
        AppId::Work => |window| view! { <work::Work window /> }.into_any(),
        AppId::History => |window| view! { <history::History window /> }.into_any(),
        AppId::Images => |window| view! { <images::Images window /> }.into_any(),
        AppId::Inbox => |window| view! { <inbox::Inbox window /> }.into_any(),
        AppId::Map => |window| view! { <map::MapApp window /> }.into_any(),
        AppId::Pdf => |window| view! { <pdf::Reader window /> }.into_any(),
        AppId::Preview => |window| view! { <preview::Preview window /> }.into_any(),
        AppId::Pulls => |window| view! { <pulls::Pulls window /> }.into_any(),
        AppId::Replay => |window| view! { <replay::ReplayApp window /> }.into_any(),
        AppId::Sandboxes => |window| view! { <sandboxes::Sandboxes window /> }.into_any(),
        AppId::Settings => |window| view! { <settings::Settings window /> }.into_any(),
        AppId::Video => |window| view! { <video::Video window /> }.into_any(),
        AppId::Web => |window| view! { <web::Web window /> }.into_any(),
        AppId::Files | AppId::Terminal | AppId::Writer | AppId::Runs | AppId::Custom => {
            return Ok(None);
        }
    }))
}
