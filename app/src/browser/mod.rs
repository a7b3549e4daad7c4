//! The browser itself: requests, events, storage, and the TypeScript glue. Nothing here is
//! called while the server renders.

pub mod api;
pub mod drag;
pub mod glue;
pub mod live;
pub mod passkeys;
pub mod storage;
pub mod tasks;

/// Loads the desktop afresh, which shows the sign-in page if the session has ended.
pub fn go_home() {
    let _ = leptos::prelude::window().location().replace("/");
}
