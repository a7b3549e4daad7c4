//! An audio player, for files and for podcasts.

use choir_browser::glue;
use choir_browser::tasks::effect;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::{Icon, IconButton};

const SPEEDS: [&str; 6] = ["0.5", "0.75", "1", "1.25", "1.5", "2"];
const SKIP_SECONDS: f64 = 15.0;

pub enum Played {
    To(f64),
    Paused(f64),
    Ended,
    Failed,
}

fn clock(seconds: f64) -> String {
    match seconds as u32 {
        whole @ 3600.. => format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60),
        whole => format!("{}:{:02}", whole / 60, whole % 60),
    }
}

/// A page that has just been loaded may not start sound, and nobody would want it to.
pub fn may_autoplay() -> bool {
    let activation = js_sys::Reflect::get(&window().navigator(), &"userActivation".into());
    activation
        .and_then(|activation| js_sys::Reflect::get(&activation, &"hasBeenActive".into()))
        .is_ok_and(|active| active.is_truthy())
}

#[component]
pub fn SpeedChoice(speed: RwSignal<f64>) -> impl IntoView {
    let option = move |value: &'static str| view! { <option value=value selected=value.parse() == Ok(speed.get_untracked())>{value} "×"</option> };
    view! { <select class="input compact" aria-label="Speed" on:change=move |event| speed.set(event_target_value(&event).parse().unwrap_or(1.0))>{SPEEDS.map(option)}</select> }
}

/// With no `step`, its two outer buttons skip back and on.
#[component]
pub fn Player(
    src: String,
    /// The title and the artist, for the system's media controls.
    names: Signal<(String, String)>,
    speed: RwSignal<f64>,
    #[prop(optional)] start: f64,
    #[prop(optional)] autoplay: bool,
    #[prop(optional)] step: Option<Callback<isize>>,
    report: Callback<Played>,
) -> impl IntoView {
    let (audio, position, length, is_playing) = (
        NodeRef::<html::Audio>::new(),
        RwSignal::new(start),
        RwSignal::new(0.0),
        RwSignal::new(false),
    );
    let seek = move |to: f64| {
        drop(audio.get_untracked().inspect(|audio| audio.set_current_time(to.max(0.0))))
    };
    let go = move |by: isize| {
        step.map_or_else(
            || seek(position.get_untracked() + by as f64 * SKIP_SECONDS),
            |step| step.run(by),
        )
    };
    let toggle = move |_| {
        audio.get_untracked().inspect(|audio| {
            if audio.paused() {
                drop(audio.play().map(wasm_bindgen_futures::JsFuture::from))
            } else {
                drop(audio.pause())
            }
        });
    };
    effect(move || {
        let (audio, (title, artist)) = (audio.get()?, names.get());
        audio.set_playback_rate(speed.get());
        is_playing.get().then(|| {
            glue::claim_media_keys(
                &audio,
                &title,
                &artist,
                glue::callback(move |by: i32| {
                    if !position.is_disposed() {
                        go(by as isize)
                    }
                }),
            )
        })
    });
    let measured = move |event: leptos::ev::Event| {
        let audio = event_target::<web_sys::HtmlMediaElement>(&event);
        length.set(Some(audio.duration()).filter(|length| length.is_finite()).unwrap_or(0.0));
        audio.set_playback_rate(speed.get_untracked());
        (start > 0.0).then(|| seek(start));
    };
    let moved = move |event: leptos::ev::Event| {
        position.try_set(event_target::<web_sys::HtmlMediaElement>(&event).current_time());
        position.try_get_untracked().map(|at| report.try_run(Played::To(at)));
    };
    let paused = move |_| {
        is_playing.try_set(false);
        position.try_get_untracked().map(|at| report.try_run(Played::Paused(at)));
    };
    let [(back, back_label), (on, on_label)] = match step {
        Some(_) => [(icons::LuSkipBack, "Previous"), (icons::LuSkipForward, "Next")],
        None => [(icons::LuRotateCcw, "Back 15 seconds"), (icons::LuRotateCw, "On 15 seconds")],
    };
    view! {
        <div class="player">
            <audio src=src preload="metadata" autoplay=autoplay node_ref=audio on:loadedmetadata=measured on:timeupdate=moved on:play=move |_| is_playing.set(true) on:pause=paused
                on:ended=move |_| report.run(Played::Ended) on:error=move |_| _ = report.try_run(Played::Failed)></audio>
            <div class="timeline">
                <small>{move || clock(position.get())}</small>
                <input type="range" aria-label="Position" step="any" max=length prop:value=move || (length.get(), position.get()).1 aria-valuetext=move || clock(position.get())
                    on:input=move |event| seek(event_target_value(&event).parse().unwrap_or(0.0)) />
                <small>{move || clock(length.get())}</small>
            </div>
            <div class="transport">
                <IconButton icon=back label=back_label on:click=move |_| go(-1) />
                <button class="send" data-focus aria-label=move || if is_playing.get() { "Pause" } else { "Play" } on:click=toggle>
                    {move || view! { <Icon icon=if is_playing.get() { icons::LuPause } else { icons::LuPlay } /> }}
                </button>
                <IconButton icon=on label=on_label on:click=move |_| go(1) />
                <SpeedChoice speed />
            </div>
        </div>
    }
}
