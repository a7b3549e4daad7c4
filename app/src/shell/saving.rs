//! The layout is kept on the server, for each size of screen. Until the server has a change, this
//! browser keeps it too, so a quick reload or a lost connection loses nothing.

use std::time::Duration;

use choir_api::{SavedLayout, endpoints};
use choir_browser::tasks::sleep;
use choir_browser::{api, glue, storage};
use choir_desktop::WorkspaceState;
use choir_desktop::layout::Layout;
use leptos::prelude::*;

const SAVE_AFTER: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(3);

/// Returns whether the layout has been loaded.
pub fn keep_layout(space: WorkspaceState) -> RwSignal<bool> {
    let (restored, screen, stored) =
        (RwSignal::new(false), StoredValue::new(String::new()), StoredValue::new(None::<Layout>));
    let (get, set) = (
        StoredValue::new(endpoints::get_layout(space.id())),
        StoredValue::new(endpoints::set_layout(space.id())),
    );
    let saved_at = move || get.get_value().query(screen.get_value());
    let key = move || format!("choir.layout.{}", saved_at());
    Effect::new(move || {
        screen.set_value(format!("screen={}", glue::screen_size()));
        space.tasks.spawn(async move {
            let mut layout = storage::recall(&key());
            while layout.is_none() {
                match api::call(saved_at()).await {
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
                match api::submit(set.get_value().query(screen.get_value()), &saved).await {
                    Ok(()) if is_newest() => return storage::forget(&key()),
                    _ => sleep(RETRY_AFTER).await,
                }
            }
        });
    });
    restored
}
