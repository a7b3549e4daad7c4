//! PDF. pdf.js draws it, because phones have no viewer that a page can frame.

use choir_api::WsPath;
use choir_browser::glue::{self, Pdf};
use choir_browser::tasks::{Tasks, effect};
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening::{Kind, file_url};
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, SubmitEvent};
use leptos::html;
use leptos::prelude::*;
use serde::Deserialize;
use wasm_bindgen::JsCast;

use crate::ui::media::Shelf;
use crate::ui::{Empty, Icon, IconButton};

/// From frontend/js/pdf.ts.
#[derive(Clone, Copy, Default, Deserialize)]
struct Standing {
    page: u32,
    pages: u32,
    r#match: u32,
    matches: Option<u32>,
}

#[component]
pub fn Reader(window: WindowHandle) -> impl IntoView {
    let shelf = Shelf::new(window, Kind::Pdf);
    shelf.each(move |path| view! { <Document window shelf path /> })
}

#[component]
fn Document(window: WindowHandle, shelf: Shelf, path: WsPath) -> impl IntoView {
    let (element, pdf, tasks) =
        (NodeRef::<html::Div>::new(), RwSignal::new_local(None::<Pdf>), Tasks::new());
    let (standing, percent, sought) =
        (RwSignal::new(Standing::default()), RwSignal::new(100), RwSignal::new(String::new()));
    let (outcome, password) = (RwSignal::new(String::new()), RwSignal::new(None::<String>));
    let (url, path) = (StoredValue::new(file_url(window.space, &path)), StoredValue::new(path));
    effect(move || {
        let element = element.get()?;
        let hear = glue::callback(move |json: String| {
            _ = standing.try_set(serde_json::from_str(&json).unwrap_or_default())
        });
        tasks.spawn(async move {
            match glue::open_pdf(&element, hear).await {
                Ok(viewer) => pdf.set(Some(viewer.unchecked_into())),
                Err(_) => outcome.set("broken".into()),
            }
        });
        Some(())
    });
    on_cleanup(move || drop(pdf.try_get_untracked().flatten().inspect(Pdf::destroy)));
    let version = Memo::new(move |_| {
        shelf.folder.value.read().as_ref()?;
        let own = shelf.siblings().into_iter().find(|one| one.encoded_path == *path.read_value());
        Some(own.map(|own| (own.modified_at, own.size)))
    });
    effect(move || {
        let (pdf, _, password) = (pdf.get()?, version.get()?, password.get());
        tasks.spawn(async move {
            outcome.set(pdf.load(&url.get_value(), password).await.as_string().unwrap_or_default())
        });
        Some(())
    });
    effect(move || pdf.get().map(|pdf| pdf.zoom(f64::from(percent.get()) / 100.0)));
    let look = move |direction| {
        pdf.get_untracked().inspect(|pdf| pdf.find(&sought.get_untracked(), direction))
    };
    Effect::watch(move || sought.track(), move |_, _, _| drop(look(0)), false);
    let on_key = move |event: KeyboardEvent| {
        _ = (event.key() == "Enter").then(|| look(if event.shift_key() { -1 } else { 1 }))
    };
    let go_to = move |event| {
        _ = pdf
            .get_untracked()
            .zip(event_target_value(&event).parse().ok())
            .map(|(pdf, page)| pdf.go_to(page))
    };
    let zoom = move |by: i32| percent.update(|percent| *percent = (*percent + by).clamp(50, 300));
    let found = move || match standing.get() {
        _ if sought.read().is_empty() => String::new(),
        Standing { matches: None, .. } => String::new(),
        Standing { matches: Some(0), .. } => "None".into(),
        Standing { r#match, matches: Some(matches), .. } => format!("{match} of {matches}"),
    };
    // A file that is being written cannot be read for a moment, and its last version stays on show.
    let obstacle = move || match outcome.get().as_str() {
        "locked" => Some(view! { <Unlock password /> }.into_any()),
        "broken" if standing.get().pages == 0 => {
            Some(shelf.cannot_show(&path.read_value(), "This document cannot be shown"))
        }
        _ => None,
    };
    view! {
        <div class="toolbar wrapping pdf-bar" hidden=move || standing.get().pages == 0>
            <input class="input compact" type="number" min="1" aria-label="Page" prop:value=move || standing.get().page on:change=go_to />
            <small role="status">{move || format!("of {}", standing.get().pages)}</small>
            <label class="search">
                <Icon icon=icons::LuSearch /> <input type="search" aria-label="Find" placeholder="Find" bind:value=sought on:keydown=on_key />
                <small aria-live="polite">{found}</small>
            </label>
            <span class="spacer"></span>
            <small>{percent} "%"</small>
            <IconButton icon=icons::LuZoomOut label="Zoom out" on:click=move |_| zoom(-25) />
            <IconButton icon=icons::LuZoomIn label="Zoom in" on:click=move |_| zoom(25) />
            <a class="icon-button" href=url.get_value() download=path.read_value().display_name() aria-label="Download" title="Download"><Icon icon=icons::LuDownload /></a>
        </div>
        <div class="pdf-stage">
            <div class="pdf" role="document" aria-label=path.read_value().display_name() tabindex="0" data-focus node_ref=element><div class="pdfViewer"></div></div>
            {obstacle}
        </div>
    }
}

#[component]
fn Unlock(password: RwSignal<Option<String>>) -> impl IntoView {
    let (typed, field) = (RwSignal::new(String::new()), NodeRef::<html::Input>::new());
    field.on_load(|field| _ = field.focus());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        password.set(Some(typed.get_untracked()));
    };
    let text = if password.read_untracked().is_some() {
        "That password does not open it. Try again."
    } else {
        "Its password stays in this window."
    };
    view! {
        <Empty icon=icons::LuLock title="This document is locked" text>
            <form class="row centred" on:submit=submit>
                <input class="input" type="password" required autocomplete="off" aria-label="Password" node_ref=field bind:value=typed />
                <button class="button primary">"Open"</button>
            </form>
        </Empty>
    }
}
