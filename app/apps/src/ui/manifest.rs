//! The way to `choir.toml`, and any mistake in it.

use choir_api::{ErrorCode, Verification, WsPath, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Alert, Icon};

const FILE: &str = "choir.toml";
const EXAMPLE: &str = include_str!("manifest-example.toml");

#[component]
pub fn EditManifest(window: WindowHandle) -> impl IntoView {
    let (space, dialogs) = (window.space, window.desktop.dialogs);
    let edit = move |_| {
        space.tasks.spawn(async move {
            let route = endpoints::write_file(space.id(), FILE);
            let is_there = api::call(endpoints::list_folder(space.id()))
                .await
                .is_ok_and(|page| page.items.iter().any(|entry| entry.name == FILE));
            if !is_there {
                let made =
                    api::send(api::request(&route).header("if-none-match", "*").body(EXAMPLE))
                        .await;
                made.err()
                    .filter(|problem| !matches!(problem.code, ErrorCode::Stale | ErrorCode::Exists))
                    .inspect(|problem| dialogs.warn(problem.message.clone()));
            }
            WsPath::decode(FILE).iter().for_each(|path| opening::open(space, path, false));
        });
    };
    view! { <button class="button" on:click=edit><Icon icon=icons::LuFileText /> {format!("Edit {FILE}")}</button> }
}

#[component]
pub fn ManifestProblem(of: Fetched<Verification>) -> impl IntoView {
    view! { <Alert problem=Signal::derive(move || of.read(|declared| declared.problem.clone())?.map(api::problem)) /> }
}
