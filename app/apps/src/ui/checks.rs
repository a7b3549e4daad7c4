//! What verifiers found: each one's log, and their pictures as a slideshow.

use choir_api::{Check, Slide, WorkspaceId, endpoints};
use choir_desktop::WorkspaceState;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use super::bisecting::WhatBroke;
use super::{Icon, IconButton, Log, Prose, format};

/// One that has passed stays folded. `is_here` is whether it ran on this desktop's files.
pub fn check_view(name: String, check: Option<Check>, is_over: bool, is_here: bool) -> AnyView {
    let (has_failed, took) = (
        check.as_ref().is_some_and(|check| check.failure.is_some()),
        check.as_ref().map(|check| format::duration(check.duration_ms)),
    );
    let outcome = match &check {
        None if is_over => view! { <span class="badge neutral">"Stopped"</span> }.into_any(),
        None => view! { <span class="spinner"></span> }.into_any(),
        Some(_) if has_failed => view! { <span class="badge danger">"Failed"</span> }.into_any(),
        Some(_) => view! { <span class="badge success">"Passed"</span> }.into_any(),
    };
    let search = is_here.then(|| name.clone()).map(|verifier| view! { <WhatBroke verifier /> });
    let found = check.map(|Check { failure, log, .. }| view! { {failure.map(|text| view! { <p><span><Prose text /></span> {search}</p> })} <Log text=log /> });
    view! {
        <details class="fold step verifier" open=has_failed>
            <summary><Icon icon=icons::LuShieldCheck /> <strong>"Verify"</strong> <span class="path">{name}</span> <small><time>{took}</time></small> {outcome}</summary>
            {found}
        </details>
    }
    .into_any()
}

#[component]
pub fn Checks(checks: Vec<Check>, #[prop(optional)] is_here: bool) -> impl IntoView {
    let slides: Vec<Slide> = checks.iter().flat_map(|check| check.slides.clone()).collect();
    (!checks.is_empty()).then(|| {
        view! {
            <div class="checks">
                {checks.into_iter().map(|check| check_view(check.name.clone(), Some(check), true, is_here)).collect_view()}
                {(!slides.is_empty()).then(|| view! { <Slideshow slides /> })}
            </div>
        }
    })
}

/// `workspace` keeps the pictures. By default it is this desktop's.
#[component]
pub fn Slideshow(
    slides: Vec<Slide>,
    #[prop(optional_no_strip)] workspace: Option<WorkspaceId>,
) -> impl IntoView {
    let (space, count, place, is_gone) =
        (expect_context::<WorkspaceState>(), slides.len(), RwSignal::new(0), RwSignal::new(false));
    let workspace = workspace.unwrap_or_else(|| space.id.get_value());
    let slide = Memo::new(move |_| slides[place.get()].clone());
    let step = move |by: usize| {
        is_gone.set(false);
        place.update(|place| *place = (*place + by) % count);
    };
    let on_key = move |event: KeyboardEvent| match event.key().as_str() {
        "ArrowLeft" => step(count - 1),
        "ArrowRight" => step(1),
        _ => {}
    };
    view! {
        <figure class="slideshow" role="group" aria-roledescription="slideshow" aria-label="Evidence" tabindex="0" on:keydown=on_key>

            <figcaption>
                <span aria-live="polite">{move || slide.get().caption}</span>
                {(count > 1).then(|| view! {
                    <small>{move || format!("{} of {count}", place.get() + 1)}</small>
                    <IconButton icon=icons::LuChevronLeft label="Previous slide" on:click=move |_| step(count - 1) />
                    <IconButton icon=icons::LuChevronRight label="Next slide" on:click=move |_| step(1) />
                })}
            </figcaption>
            <img alt="" hidden=is_gone src=move || endpoints::get_slide(&workspace, &slide.read().id).url() on:error=move |_| is_gone.set(true) />
            <Show when=move || is_gone.get()><p class="muted">"This picture is no longer kept."</p></Show>
        </figure>
    }
}
