//! The apps' views. The build splits them off the desktop's own code, so they are fetched only
//! when a window needs them. Nothing else may name a view, or it would move back.

use icondata_lu as icons;
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use super::{
    App, audio, audit, auth, custom, feeds, files, frontends, history, hosted, images, map, pdf,
    preview, pulls, replay, runs, sandboxes, settings, terminal, video, web, work, writer,
};
use crate::browser::tasks::Tasks;
use crate::shell::WindowHandle;
use crate::ui::{Empty, Loading};

type View = fn(WindowHandle) -> AnyView;

const EVERYDAY: [&str; 4] = ["files", "terminal", "writer", "runs"];

/// These are about the account, which a customised desktop cannot reach.
const BUILT_IN_ONLY: [&str; 7] =
    ["audit", "auth", "feeds", "pulls", "sandboxes", "settings", "web"];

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

#[component]
pub fn AppBody(app: &'static App, window: WindowHandle, loaded: Callback<()>) -> impl IntoView {
    if window.desktop.is_customised() && BUILT_IN_ONLY.contains(&app.id) {
        return view! {
            <Empty icon=icons::LuLifeBuoy title="This is in the built-in desktop" text="A customised desktop can reach only the workspaces that you grant it.">
                <a class="button" href=format!("{}/safe", window.desktop.origin.get_value()) target="_blank">"Open it in a tab"</a>
            </Empty>
        }
        .into_any();
    }
    custom::view(app, window).unwrap_or_else(|| fetched(app, window, loaded).into_any())
}

fn fetched(app: &'static App, window: WindowHandle, loaded: Callback<()>) -> impl IntoView {
    let (found, tasks) = (RwSignal::new(None::<Option<View>>), Tasks::new());
    let load = move || {
        tasks.spawn(async move {
            let view = if EVERYDAY.contains(&app.id) {
                everyday_view(app).await
            } else {
                other_view(app).await
            };
            found.set(Some(view.ok().flatten()));
            loaded.run(());
        });
    };
    Effect::new(move || {
        if window.desktop.live.online.get() && found.get_untracked().flatten().is_none() {
            load();
        } else if found.get_untracked().is_none() {
            found.set(Some(None));
        }
    });
    let view = Memo::new_with_compare(
        move |_| found.get(),
        |old, new| {
            old.map(|old| old.map(|view| view.is_some()))
                != new.map(|new| new.map(|view| view.is_some()))
        },
    );
    move || {
        match view.get() {
        None => view! { <Loading /> }.into_any(),
        Some(Some(view)) => untrack(|| view(window)),
        Some(None) => view! {
            <Empty icon=icons::LuCloudOff title="This app could not be loaded" text="The Choir server cannot be reached.">
                <button class="button" on:click=move |_| load()>"Try again"</button>
            </Empty>
        }
        .into_any(),
    }
    }
}
