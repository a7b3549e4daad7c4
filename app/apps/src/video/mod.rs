//! Video, with the subtitles that lie beside it.

use std::time::Duration;

use choir_api::{FileEntry, WsPath};
use choir_browser::api::{self, problem};
use choir_browser::glue;
use choir_browser::tasks::{Fetched, Tasks, effect, sleep};
use choir_desktop::apps::opening::{Kind, ending, file_route, file_url};
use choir_desktop::{WindowHandle, apps};
use choir_ui::Show;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use crate::ui::media::Shelf;
use crate::ui::{Alert, IconButton, SpeedChoice, may_autoplay};

/// A browser may learn the picture's size a moment after the rest of the metadata.
const SIZE_KNOWN_WITHIN: Duration = Duration::from_secs(2);

/// SubRip differs only in its heading and in the commas of its times.
fn as_vtt(text: &str) -> String {
    let line =
        |line: &str| if line.contains("-->") { line.replace(',', ".") } else { line.into() } + "\n";
    if text.starts_with("WEBVTT") {
        text.into()
    } else {
        format!("WEBVTT\n\n{}", text.lines().map(line).collect::<String>())
    }
}

/// Matroska, of which WebM is a kind, lists its tracks at its start. A picture's codec begins with `V_`.
async fn is_only_sound(window: WindowHandle, path: &WsPath) -> Option<bool> {
    let request = api::request(file_route(window.space, path)).header("range", "bytes=0-65535");
    let start = api::send(request.build()).await.ok()?.binary().await.ok()?;
    let has_codec = |kind: u8| {
        start
            .windows(4)
            .any(|field| matches!(field, [0x86, 0x83..=0x9f, first, b'_'] if *first == kind))
    };
    Some(has_codec(b'A') && !has_codec(b'V'))
}

#[component]
pub fn Video(window: WindowHandle) -> impl IntoView {
    let (shelf, speed) = (Shelf::new(window, Kind::Video), RwSignal::new(1.0));
    shelf.each(move |path| {
        let is_broken = RwSignal::new(false);
        move || match is_broken.get() {
            true => shelf.cannot_show(&path, "This browser cannot play this file"),
            false => view! { <Film window shelf speed is_broken path=path.clone() /> }.into_any(),
        }
    })
}

#[component]
fn Film(
    window: WindowHandle,
    shelf: Shelf,
    speed: RwSignal<f64>,
    is_broken: RwSignal<bool>,
    path: WsPath,
) -> impl IntoView {
    let (video, failure, tasks, name) =
        (NodeRef::<html::Video>::new(), RwSignal::new(None), Tasks::new(), path.display_name());
    let stem = format!("{}.", name.rsplit_once('.').map_or(&*name, |(stem, _)| stem));
    let subtitles = Memo::new(move |_| {
        let is_ours = |entry: &&FileEntry| {
            entry.name.starts_with(&stem)
                && matches!(ending(&entry.encoded_path).as_str(), "srt" | "vtt")
        };
        shelf
            .folder
            .read(|folder| {
                folder
                    .items
                    .iter()
                    .filter(is_ours)
                    .map(|entry| entry.encoded_path.clone())
                    .collect::<Vec<_>>()
            })
            .unwrap_or_default()
    });
    // A place in the list. Past its end is off.
    let chosen = RwSignal::new(0);
    let cues = Fetched::new(move || {
        let route =
            subtitles.with(|all| all.get(chosen.get()).map(|path| file_route(window.space, path)));
        async move {
            let Some(route) = route else { return Ok(None) };
            let bytes = api::bytes(&route).await?;
            Ok(Some(as_vtt(
                &(crate::ui::codec::codec().await?.decode)(&bytes, None)
                    .ok_or_else(|| problem("Those subtitles are not text."))?
                    .0,
            )))
        }
    });
    Effect::new(move || {
        failure.set(cues.value.get().and_then(Result::err));
        video.get().inspect(|video| glue::show_subtitles(video, cues.read(Clone::clone).flatten()));
    });
    effect(move || video.get().inspect(|video| video.set_playback_rate(speed.get())));
    // A browser that knows the sound but not the picture plays on in silence about it.
    let own = StoredValue::new(path.clone());
    let has_no_picture =
        move || video.try_get_untracked().flatten().is_some_and(|video| video.video_width() == 0);
    let measured = move |_| {
        if has_no_picture() {
            tasks.spawn(async move {
                if is_only_sound(window, &own.get_value()).await != Some(true) {
                    sleep(SIZE_KNOWN_WITHIN).await;
                    if has_no_picture() {
                        is_broken.set(true);
                    }
                    return;
                }
                window.space.open(&apps::AUDIO, Some(own.read_value().encoded()));
                window.close();
            });
        }
    };
    let float = move |_| {
        tasks.spawn(async move {
            if let Some(video) = video.get_untracked() {
                failure.set(
                    glue::toggle_picture_in_picture(&video)
                        .await
                        .err()
                        .map(|_| problem("This browser has no picture in picture here.")),
                );
            }
        });
    };
    let option = |(place, path): (usize, WsPath)| view! { <option value=place.to_string() selected=place == 0>{path.display_name()}</option> };
    view! {
        <video class="film" controls playsinline autoplay=may_autoplay() aria-label=name data-focus src=file_url(window.space, &path) node_ref=video
            on:loadedmetadata=measured on:error=move |_| _ = is_broken.try_set(true)></video>
        <Alert problem=failure />
        <div class="toolbar film-bar">
            <IconButton icon=icons::LuSkipBack label="Previous" on:click=move |_| shelf.step(-1) />
            <IconButton icon=icons::LuSkipForward label="Next" on:click=move |_| shelf.step(1) />
            <span class="spacer"></span>
            <Show when=move || !subtitles.with(Vec::is_empty)>
                <select class="input compact" aria-label="Subtitles" on:change=move |event| chosen.set(event_target_value(&event).parse().unwrap_or(usize::MAX))>
                    {move || subtitles.get().into_iter().enumerate().map(option).collect_view()}
                    <option>"No subtitles"</option>
                </select>
            </Show>
            <SpeedChoice speed />
            <IconButton icon=icons::LuPictureInPicture2 label="Picture in picture" on:click=float />
            <IconButton icon=icons::LuMaximize label="Full screen" on:click=move |_| drop(video.get_untracked().map(|video| video.request_fullscreen())) />
        </div>
    }
}
