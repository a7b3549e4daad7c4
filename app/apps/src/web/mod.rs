//! Web: a page or a video in a sandboxed frame.

mod youtube;

use choir_api::{Framing, WebAddress, endpoints};
use choir_browser::api::{self, Outcome, problem};
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Alert, Empty, Icon, IconButton};

/// It keeps its own origin, and cannot move the desktop's page.
const SANDBOX: &str = "allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox allow-presentation";

fn checked(typed: &str) -> Outcome<web_sys::Url> {
    let typed = typed.trim();
    let url = web_sys::Url::new(&if typed.contains("://") {
        typed.into()
    } else {
        format!("https://{typed}")
    })
    .ok();
    let url = url
        .filter(|url| matches!(url.protocol().as_str(), "http:" | "https:"))
        .ok_or_else(|| problem("That is not an http:// or https:// address."))?;
    // A frame of our own origin that may run scripts could lift its own sandbox.
    (Ok(url.origin()) != leptos::prelude::window().location().origin())
        .then_some(url)
        .ok_or_else(|| problem("Choir cannot be shown inside itself."))
}

#[component]
pub fn Web(window: WindowHandle) -> impl IntoView {
    let (typed, failure, reloaded) = (
        RwSignal::new(window.subject.get_untracked().unwrap_or_default()),
        RwSignal::new(None),
        Trigger::new(),
    );
    let url = Memo::new(move |_| checked(&window.subject.get()?).ok().map(|url| url.href()));
    Effect::new(move || {
        window.set_caption(url.get().and_then(|url| checked(&url).ok()).map(|url| url.host()))
    });
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let url = checked(&typed.get_untracked()).map(|url| url.href());
        failure.set(url.as_ref().err().cloned());
        if let Ok(url) = url {
            typed.set(url.clone());
            window.set_subject(Some(url));
        }
    };
    let page = move || {
        reloaded.track();
        match url.get() {
            Some(url) => view! { <Frame url /> }.into_any(),
            None => view! { <Empty icon=icons::LuGlobe title="Type or paste an address" text="Your browser loads it, in a frame that cannot reach the desktop." /> }.into_any(),
        }
    };
    view! {
        <form class="toolbar address" on:submit=submit>
            <input class="input" required data-focus aria-label="Address" placeholder="https://" inputmode="url" spellcheck="false" autocapitalize="off" bind:value=typed />
            <Show when=move || url.with(Option::is_some)>
                <IconButton icon=icons::LuRefreshCw label="Reload" on:click=move |_| reloaded.notify() />
                <a class="icon-button" href=url target="_blank" rel="noreferrer" aria-label="Open in a tab" title="Open in a tab"><Icon icon=icons::LuSquareArrowOutUpRight /></a>
            </Show>
        </form>
        <Alert problem=failure />
        {page}
    }
}

#[component]
fn Frame(url: String) -> impl IntoView {
    let (player, address) = (youtube::player(&url), StoredValue::new(url));
    let (is_player, is_mixed) = (
        player.is_some(),
        address.read_value().starts_with("http:")
            && window().location().protocol().as_deref() == Ok("https:"),
    );
    let framing = Fetched::new(move || async move {
        if is_player || is_mixed {
            Ok(Framing { refused: !is_player })
        } else {
            api::submit(endpoints::check_framing(), &WebAddress { url: address.get_value() }).await
        }
    });
    let is_refused = Memo::new(move |_| framing.read(|framing| framing.refused) == Some(true));
    move || {
        match is_refused.get() {
        true => view! {
            <Empty icon=icons::LuShieldOff title="This site cannot be shown in a frame" text=if is_mixed { "It does not use HTTPS." } else { "It asks browsers not to show it inside other pages." }>
                <a class="button primary" href=address.get_value() target="_blank" rel="noreferrer">"Open it in a tab"</a>
            </Empty>
        }
        .into_any(),
        // YouTube's player fails with error 153 unless it is told our origin.
        false => view! {
            <iframe class="frame" title="Page" sandbox=SANDBOX allow="autoplay; encrypted-media; fullscreen; picture-in-picture"
                referrerpolicy=if is_player { "strict-origin-when-cross-origin" } else { "no-referrer" } src=player.clone().unwrap_or(address.get_value())></iframe>
        }
        .into_any(),
    }
    }
}
