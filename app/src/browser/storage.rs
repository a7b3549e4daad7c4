//! What this browser remembers. It may refuse to, and the desktop works all the same.

use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;

fn local() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

pub fn recall<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&local()?.get_item(key).ok()??).ok()
}

/// Whether there was room.
pub fn remember(key: &str, value: &impl Serialize) -> bool {
    local()
        .zip(serde_json::to_string(value).ok())
        .is_some_and(|(storage, json)| storage.set_item(key, &json).is_ok())
}

pub fn forget(key: &str) {
    local().map(|storage| storage.remove_item(key));
}
