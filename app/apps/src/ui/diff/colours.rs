//! Syntax colour and changed words, which the browser's glue works out.

use choir_api::DiffLine;
use choir_browser::glue;
use choir_browser::tasks::{Tasks, effect};
use leptos::prelude::*;

/// A line's text in parts, each with its classes.
pub type Parts = Vec<(String, String)>;

/// For each line of each hunk, once `hunks` gives any. `name` is the file's.
pub fn colours(
    name: String,
    hunks: impl Fn() -> Option<Vec<Vec<DiffLine>>> + 'static,
) -> RwSignal<Vec<Vec<Parts>>> {
    let (colours, tasks) = (RwSignal::new(Vec::new()), Tasks::new());
    effect(move || {
        let (lines, name) = (serde_json::to_string(&hunks()?).ok()?, name.clone());
        // Plain text is good enough if the languages cannot be fetched.
        tasks.spawn(async move {
            let found = glue::colour_lines(&name, &lines).await.ok().and_then(|it| it.as_string());
            colours
                .set(found.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default());
        });
        Some(())
    });
    colours
}
