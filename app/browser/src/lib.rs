//! The browser itself: requests, events, storage, and the TypeScript glue. Nothing here is
//! called while the server renders.

pub mod api;
pub mod drag;
pub mod glue;
pub mod live;
pub mod passkeys;
pub mod storage;
pub mod tasks;

use leptos::prelude::window;

/// Loads the desktop afresh, which shows the sign-in page if the session has ended.
pub fn go_home() {
    let _ = window().location().replace(&home());
}

fn home() -> String {
    window()
        .location()
        .pathname()
        .ok()
        .filter(|path| ["/safe", "/dev"].contains(&path.as_str()))
        .unwrap_or("/".into())
}

/// With its `#`. It is removed from the address, so that a reload does not follow it again.
pub fn take_hash() -> String {
    let hash = window().location().hash().unwrap_or_default();
    if !hash.is_empty() {
        let _ = window().history().map(|history| {
            history.replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", Some(&home()))
        });
    }
    hash
}

/// Call it during the click. Its future takes the tab to `url`.
pub fn open_tab(url: impl Future<Output = Option<String>>) -> impl Future<Output = ()> {
    let go = glue::reserve_tab();
    async move { drop(go.call1(&wasm_bindgen::JsValue::NULL, &url.await.into())) }
}
