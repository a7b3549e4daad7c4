//! What this browser remembers. It may refuse to, and the desktop works all the same.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::glue;

pub fn recall<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&glue::recall(key)?).ok()
}

/// Whether there was room.
pub fn remember(key: &str, value: &impl Serialize) -> bool {
    serde_json::to_string(value).is_ok_and(|json| glue::keep(key, Some(&json)))
}

pub fn forget(key: &str) {
    glue::keep(key, None);
}
