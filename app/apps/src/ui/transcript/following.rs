//! A run's events: those that are stored, and then the live ones, each once and in order.

use choir_api::{Envelope, RunId};
use choir_browser::api;
use choir_browser::live::Live;
use choir_browser::tasks::Fetched;
use leptos::prelude::*;

#[derive(Default)]
struct Feed {
    /// Of the last event passed on. Until the stored ones arrive there is none, and live ones wait.
    cursor: Option<i64>,
    waiting: Vec<Envelope>,
}

pub fn follow(
    run: RunId,
    take: impl Fn(&[Envelope]) + Copy + Send + Sync + 'static,
) -> Fetched<()> {
    let (feed, id) = (StoredValue::new(Feed::default()), run.clone());
    let pass_on = move |mut stored: Vec<Envelope>| {
        let mut feed = feed.write_value();
        stored.append(&mut feed.waiting);
        stored.retain(|envelope| {
            let seen = feed.cursor;
            feed.cursor = seen.max(Some(envelope.cursor));
            seen < Some(envelope.cursor)
        });
        feed.cursor.get_or_insert(0);
        take(&stored);
    };
    expect_context::<Live>().listen(move |envelope| {
        if envelope.event.run_id() == Some(&run) {
            feed.write_value().waiting.push(envelope.clone());
            if feed.with_value(|feed| feed.cursor.is_some()) {
                pass_on(Vec::new());
            }
        }
    });
    Fetched::new(move || {
        let stored = api::run_events(&id);
        async move { stored.await.map(pass_on) }
    })
}
