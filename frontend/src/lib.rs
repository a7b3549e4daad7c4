//! The wasm entry point.

#![cfg(target_arch = "wasm32")]

use choir_app::{Boot, Root};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

fn root(boot: Boot) -> impl IntoView {
    provide_context(choir_apps::VIEWS);
    view! { <Root boot /> }
}

#[wasm_bindgen]
pub fn hydrate() -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let boot = Boot::from_page().ok_or_else(|| JsError::new("the page holds no boot data"))?;
    // `cargo install` builds the server without `erase_components`, which changes a page's markers.
    match document().body().filter(|body| !body.has_attribute("data-hydrate")) {
        Some(body) => {
            body.set_text_content(None);
            leptos::mount::mount_to_body(move || root(boot));
        }
        None => leptos::mount::hydrate_body(move || root(boot)),
    }
    Ok(())
}

/// For a customised desktop, whose page the server did not render.
#[wasm_bindgen]
pub fn mount(session: &str, options: &str) -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let boot = Boot::customised(session, options).map_err(|error| JsError::new(&error))?;
    leptos::mount::mount_to_body(move || root(boot));
    Ok(())
}
