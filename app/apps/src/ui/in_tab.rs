//! For a browser that keeps no cookie in a frame of another site, as WebKit. The app gets a tab.

use choir_browser::glue;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::Empty;

/// `is_refused` is set once the frame has said so.
pub fn watched_frame(is_refused: RwSignal<bool>) -> NodeRef<html::Iframe> {
    let frame = NodeRef::<html::Iframe>::new();
    frame.on_load(move |frame| {
        glue::hear_cookieless(&frame, glue::callback(move |_: u32| _ = is_refused.try_set(true)))
    });
    frame
}

/// With `at_once` it opens by itself, if the browser still counts the click that led here.
#[component]
pub fn InTab(open: Callback<()>, #[prop(optional)] at_once: bool) -> impl IntoView {
    at_once.then(|| open.run(()));
    view! {
        <Empty icon=icons::LuSquareArrowOutUpRight title="This app opens in a tab" text="This browser keeps no sign-in for a page inside another.">
            <button class="button primary" on:click=move |_| open.run(())>"Open the app"</button>
        </Empty>
    }
}
