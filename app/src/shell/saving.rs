//! The layout is kept on the server, for each size of screen. Until the server has a change, this
//! browser keeps it too, so a quick reload or a lost connection loses nothing.

use std::time::Duration;

use choir_api::SavedLayout;
use leptos::prelude::*;

use super::Space;
use super::layout::Layout;
use crate::browser::tasks::sleep;
use crate::browser::{api, glue, storage};

const SAVE_AFTER: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(3);

/// Returns whether the layout has been loaded.
pub fn keep_layout(space: Space) -> RwSignal<bool> {
    let (restored, route, stored) =
        (RwSignal::new(false), StoredValue::new(String::new()), StoredValue::new(None::<Layout>));
    let key = move || format!("choir.layout.{}", route.read_value());
    Effect::new(move || {
        route.set_value(space.route(&format!("/layout?screen={}", glue::screen_size())));
        space.tasks.spawn(async move {
            let mut layout = storage::recall(&key());
            while layout.is_none() {
                match api::get::<SavedLayout>(&route.get_value()).await {
                    Ok(saved) => {
                        layout = Some(serde_json::from_value(saved.layout).unwrap_or_default())
                    }
                    Err(_) => sleep(RETRY_AFTER).await,
                }
                stored.set_value(layout.clone());
            }
            space.layout.set(layout.unwrap_or_default());
            restored.set(true);
        });
    });
    Effect::new(move || {
        let layout = space.layout.get();
        if !restored.get() || stored.read_value().as_ref() == Some(&layout) {
            return;
        }
        stored.set_value(None);
        storage::remember(&key(), &layout);
        space.tasks.spawn(async move {
            let (is_newest, saved) = (
                || space.layout.with_untracked(|now| *now == layout),
                SavedLayout { layout: serde_json::to_value(&layout).unwrap_or_default() },
            );
            sleep(SAVE_AFTER).await;
            while is_newest() {
                match api::put::<()>(&route.get_value(), &saved).await {
                    Ok(()) if is_newest() => return storage::forget(&key()),
                    _ => sleep(RETRY_AFTER).await,
                }
            }
        });
    });
    restored
}
