//! PDF. pdf.js draws it, because phones have no viewer that a page can frame.

use choir_api::{WsPath, plural};
use choir_browser::glue::{self, Pdf};
use choir_browser::tasks::Tasks;
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening::{Kind, file_url};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use crate::ui::media::Shelf;
use crate::ui::{Icon, IconButton};

#[component]
pub fn Reader(window: WindowHandle) -> impl IntoView {
    let shelf = Shelf::new(window, Kind::Pdf);
    shelf.each(move |path| {
        let is_broken = RwSignal::new(false);
        move || match is_broken.get() {
            true => shelf.cannot_show(&path, "This document is locked or cannot be shown"),
            false => view! { <Document window is_broken path=path.clone() /> }.into_any(),
        }
    })
}

#[component]
fn Document(window: WindowHandle, is_broken: RwSignal<bool>, path: WsPath) -> impl IntoView {
    let (element, pdf, percent, tasks) = (
        NodeRef::<html::Div>::new(),
        RwSignal::new_local(None::<Pdf>),
        RwSignal::new(100),
        Tasks::new(),
    );
    let url = StoredValue::new(file_url(window.space, &path));
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        tasks.spawn(async move {
            match glue::open_pdf(&element, &url.get_value()).await {
                Ok(opened) => pdf.set(Some(opened.unchecked_into())),
                Err(_) => is_broken.set(true),
            }
        });
    });
    on_cleanup(move || drop(pdf.try_get_untracked().flatten().inspect(Pdf::destroy)));
    let zoom = move |by: i32| percent.update(|percent| *percent = (*percent + by).clamp(50, 300));
    view! {
        <div class="toolbar">
            <small role="status">{move || pdf.get().map(|pdf| plural(pdf.pages() as usize, "page"))}</small>
            <span class="spacer"></span>
            <small>{percent} "%"</small>
            <IconButton icon=icons::LuZoomOut label="Zoom out" on:click=move |_| zoom(-25) />
            <IconButton icon=icons::LuZoomIn label="Zoom in" on:click=move |_| zoom(25) />
            <a class="icon-button" href=url.get_value() download=path.display_name() aria-label="Download" title="Download"><Icon icon=icons::LuDownload /></a>
        </div>
        <div class="pdf" role="document" aria-label=path.display_name() tabindex="0" data-focus style=move || format!("--zoom:{}%", percent.get()) node_ref=element></div>
    }
}
