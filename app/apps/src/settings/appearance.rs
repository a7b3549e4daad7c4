//! The theme, the wallpaper, and notifications on this device.

use choir_api::{Appearance, PushStatus, PushTarget, Theme, Wallpaper, endpoints, wire_name};
use choir_browser::api::{self, Outcome, problem};
use choir_browser::glue;
use choir_browser::tasks::{Fetched, Tasks};
use choir_desktop::Desktop;
use leptos::prelude::*;

use crate::ui::{Alert, Segments};

const WALLPAPERS: [(Wallpaper, &str); 5] = [
    (Wallpaper::Aurora, "Aurora"),
    (Wallpaper::Lagoon, "Lagoon"),
    (Wallpaper::Meadow, "Meadow"),
    (Wallpaper::Ember, "Ember"),
    (Wallpaper::Slate, "Slate"),
];

async fn subscribe(public_key: &str) -> Outcome<()> {
    let json = glue::subscribe_to_push(public_key)
        .await
        .map_err(|error| problem(glue::message_of(&error)))?;
    let target: PushTarget = serde_json::from_str(&json.as_string().unwrap_or_default())
        .map_err(|_| problem("The browser gave no push subscription."))?;
    api::submit(endpoints::subscribe(), &target).await
}

#[component]
pub fn AppearanceView(desktop: Desktop) -> impl IntoView {
    let (appearance, tasks, failure) = (desktop.appearance, Tasks::new(), RwSignal::new(None));
    let swatch = move |(wallpaper, name): (Wallpaper, &'static str)| {
        view! {
            <label>
                <input type="radio" name="wallpaper" data-wallpaper=wire_name(&wallpaper) prop:checked=move || appearance.get().wallpaper == wallpaper
                    on:change=move |_| desktop.set_appearance(Appearance { wallpaper, ..appearance.get_untracked() }) />
                {name}
            </label>
        }
    };
    let push = Fetched::new(|| api::call(endpoints::get_push()));
    let toggle = move |status: PushStatus| {
        tasks.spawn(async move {
            failure.set(
                if status.subscribed {
                    api::call(endpoints::unsubscribe()).await
                } else {
                    subscribe(&status.public_key).await
                }
                .err(),
            );
            push.refresh();
        });
    };
    let button = move |status: PushStatus| {
        let label = if status.subscribed { "Turn off" } else { "Turn on" };
        view! { <button class="button" on:click=move |_| toggle(status.clone())>{label}</button> }
    };
    view! {
        <div class="scroll padded sections">
            <section>
                <h4>"Theme"</h4>
                <Segments label="Theme" choices=[(Theme::System, "System"), (Theme::Light, "Light"), (Theme::Dark, "Dark")] chosen=Signal::derive(move || appearance.get().theme)
                    on_choose=move |theme| desktop.set_appearance(Appearance { theme, ..appearance.get_untracked() }) />
            </section>
            <section><h4>"Wallpaper"</h4> <fieldset class="wallpapers" aria-label="Wallpaper">{WALLPAPERS.map(swatch)}</fieldset></section>
            <section>
                <h4>"Your own desktop"</h4>
                <header><p class="muted">"Keep the desktop in a workspace, where you or an agent can restyle it and add apps."</p> <button class="button" on:click=move |_| desktop.customise()>"Customise desktop"</button></header>
            </section>
            <section>
                <h4>"Notifications"</h4>
                <header><p class="muted">"Tell this device of a waiting approval or a finished run, even while Choir is closed."</p> {move || push.read(Clone::clone).map(button)}</header>
                <Alert problem=failure />
            </section>
        </div>
    }
}
