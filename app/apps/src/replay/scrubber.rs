//! Play, pause, step and speed.

use std::time::Duration;

use choir_browser::tasks::{Tasks, effect, sleep};
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use super::reel::Reel;
use crate::ui::{Icon, IconButton};

/// A step lasts as long as it really did, within these.
const STEP_MS: (i64, i64) = (250, 1200);
const SPEEDS: [&str; 5] = ["0.5", "1", "2", "4", "16"];

/// With no `held` moment, it follows the run's end.
#[component]
pub fn Scrubber(
    reel: RwSignal<Reel>,
    held: RwSignal<Option<usize>>,
    moment: Memo<usize>,
) -> impl IntoView {
    let (is_playing, speed, tasks, round) =
        (RwSignal::new(false), StoredValue::new(1.0), Tasks::new(), StoredValue::new(0_u32));
    let length = Memo::new(move |_| reel.read().events.len());
    let go = move |to: usize| held.set((to < length.get_untracked()).then_some(to));
    let step =
        move |forwards: bool| go(reel.read_untracked().step(moment.get_untracked(), forwards));
    effect(move || {
        *round.write_value() += 1;
        let own = is_playing.get().then(|| round.get_value())?;
        tasks.spawn(async move {
            while let Some(now) = held.get_untracked() {
                let gap = reel.with_untracked(|reel| {
                    reel.events[reel.step(now, true) - 1].at - reel.events[now.saturating_sub(1)].at
                });
                sleep(
                    Duration::from_millis(gap.clamp(STEP_MS.0, STEP_MS.1) as u64)
                        .div_f64(speed.get_value()),
                )
                .await;
                if round.get_value() != own {
                    return;
                }
                step(true);
            }
            is_playing.set(false);
        });
        Some(())
    });
    let toggle = move |_| {
        if !is_playing.get_untracked() && held.get_untracked().is_none() {
            go(0);
        }
        *is_playing.write() ^= true;
    };
    let by_hand = move |forwards: bool| {
        is_playing.set(false);
        step(forwards);
    };
    let tick = move |place: usize| {
        let (turn, first) = reel.read_untracked().turns[place];
        let last = move || {
            reel.with_untracked(|reel| {
                reel.turns.get(place + 1).map_or(reel.events.len(), |(_, next)| next - 1)
            })
        };
        view! {
            <button tabindex="-1" aria-label=format!("End of turn {turn}") aria-current=move || (reel.read_untracked().turn_at(moment.get()) == Some(turn)).to_string()
                style=move || format!("left:{0}%;width:{1}%", 100.0 * (first - 1) as f64 / length.get() as f64, 100.0 * (last() + 1 - first) as f64 / length.get() as f64) on:click=move |_| go(last())>{turn}</button>
        }
    };
    view! {
        <div class="scrubber">
            <IconButton icon=icons::LuStepBack label="Step back" on:click=move |_| by_hand(false) />
            <button class="send" aria-label=move || if is_playing.get() { "Pause" } else { "Play" } on:click=toggle>
                {move || view! { <Icon icon=if is_playing.get() { icons::LuPause } else { icons::LuPlay } /> }}
            </button>
            <IconButton icon=icons::LuStepForward label="Step on" on:click=move |_| by_hand(true) />
            <div class="track">
                <div class="turns"><For each=move || 0..reel.read().turns.len() key=|place| *place children=tick /></div>
                <input type="range" aria-label="Moment" max=length prop:value=move || (length.get(), moment.get()).1 on:input=move |event| go(event_target_value(&event).parse().unwrap_or(0)) />
            </div>
            <select class="input compact" aria-label="Speed" on:change=move |event| speed.set_value(event_target_value(&event).parse().unwrap_or(1.0))>
                {SPEEDS.map(|value| view! { <option value=value selected=value == "1">{value} "×"</option> })}
            </select>
        </div>
    }
}
