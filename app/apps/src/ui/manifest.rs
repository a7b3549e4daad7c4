//! The way to `choir.toml`, and any mistake in it.

use choir_api::{Verification, WsPath};
use gloo_net::http::Method;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Alert, Icon};
use crate::apps::opening;
use crate::browser::api;
use crate::browser::tasks::Fetched;
use crate::shell::WindowHandle;

const FILE: &str = "choir.toml";
const EXAMPLE: &str = include_str!("manifest-example.toml");

#[component]
pub fn EditManifest(window: WindowHandle) -> impl IntoView {
    let (space, dialogs) = (window.space, window.desktop.dialogs);
    let edit = move |_| {
        space.tasks.spawn(async move {
            let route = space.route(&format!("/files/{FILE}"));
            let is_there = api::get::<choir_api::Page<choir_api::FileEntry>>(&space.route("/list"))
                .await
                .is_ok_and(|page| page.items.iter().any(|entry| entry.name == FILE));
            if !is_there {
                let made = api::send(
                    api::request(Method::PUT, &route).header("if-none-match", "*").body(EXAMPLE),
                )
                .await;
                made.err()
                    .filter(|problem| !["stale", "exists"].contains(&problem.code.as_str()))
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
