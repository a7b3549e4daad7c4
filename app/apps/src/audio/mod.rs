//! Audio. The playlist is the folder.

use choir_api::{FileEntry, Tags, WsPath, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening::{Kind, file_url};
use choir_desktop::apps::{self, AppTile};
use choir_ui::For;
use leptos::prelude::*;

use crate::ui::media::Shelf;
use crate::ui::{Played, Player, format, may_autoplay};

#[component]
pub fn Audio(window: WindowHandle) -> impl IntoView {
    let (shelf, speed) = (Shelf::new(window, Kind::Audio), RwSignal::new(1.0));
    let track = move |path: WsPath| {
        let (is_broken, route, name) = (
            RwSignal::new(false),
            endpoints::tags(window.space.id()).query(format!("path={}", path.encoded())),
            path.display_name(),
        );
        let tags = Fetched::new(move || {
            let route = route.clone();
            async move { api::call(&route).await }
        });
        let names = Signal::derive(move || {
            let Tags { title, artist, album } = tags.read(Tags::clone).unwrap_or_default();
            (
                title.unwrap_or(name.clone()),
                artist.into_iter().chain(album).collect::<Vec<_>>().join(" · "),
            )
        });
        let report = Callback::new(move |played| match played {
            Played::Ended
                if untrack(|| {
                    shelf.place().is_some_and(|place| place + 1 < shelf.siblings().len())
                }) =>
            {
                shelf.step(1)
            }
            Played::Failed => is_broken.set(true),
            _ => {}
        });
        move || {
            match is_broken.get() {
            true => shelf.cannot_show(&path, "This browser cannot play this file"),
            false => view! {
                <div class="now-playing">
                    <AppTile app=&apps::AUDIO />
                    <span class="described"><h3>{move || names.get().0}</h3> <span class="muted">{move || names.get().1}</span></span>
                    <Player src=file_url(window.space, &path) names speed autoplay=may_autoplay() step=Callback::new(move |by| shelf.step(by)) report />
                </div>
            }
            .into_any(),
        }
        }
    };
    let row = move |FileEntry { name, encoded_path: path, size, .. }| {
        let subject = path.encoded();
        let is_current =
            move || shelf.path.with(|current| current.as_ref() == Some(&path)).to_string();
        view! { <button aria-current=is_current on:click=move |_| window.set_subject(Some(subject.clone()))><span>{name}</span> <small>{format::bytes(size)}</small></button> }
    };
    view! {
        {shelf.each(track)}
        <div class="scroll playlist" role="group" aria-label="Playlist" hidden=move || shelf.path.with(Option::is_none)>
            <For each=move || shelf.siblings() key=|entry| entry.encoded_path.clone() children=row />
        </div>
    }
}
