//! The tab's one connection to the event log.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{Envelope, User};
use futures::future::{Either, select};
use futures::{StreamExt, stream};
use gloo_net::eventsource::futures::EventSource;
use leptos::prelude::*;

use super::api;
use super::tasks::sleep;

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Longer than two heartbeats. A connection that died silently shows no other sign.
const DEAD_AFTER: Duration = Duration::from_secs(40);

type Listener = Arc<dyn Fn(&Envelope) + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Live {
    pub online: RwSignal<bool>,
    listeners: StoredValue<Vec<Listener>>,
}

impl Live {
    pub fn new() -> Self {
        Self { online: RwSignal::new(true), listeners: StoredValue::new(Vec::new()) }
    }

    /// Until the calling component goes away.
    pub fn listen(self, listener: impl Fn(&Envelope) + Send + Sync + 'static) {
        let listener: Listener = Arc::new(listener);
        self.listeners.update_value(|all| all.push(listener.clone()));
        on_cleanup(move || {
            self.listeners.update_value(|all| all.retain(|other| !Arc::ptr_eq(other, &listener)))
        });
    }

    /// Delivers each event after `cursor` once, across any number of lost connections.
    pub async fn follow(self, mut cursor: i64) {
        loop {
            self.read(&mut cursor).await;
            // An EventSource does not say why it ended. This finds a revoked session too.
            loop {
                sleep(RETRY_AFTER).await;
                let online = api::get::<User>("/me").await.is_ok();
                if online != self.online.get_untracked() {
                    self.online.set(online);
                }
                if online {
                    break;
                }
            }
        }
    }

    async fn read(self, cursor: &mut i64) -> Option<()> {
        let mut source =
            EventSource::new(&format!("{}/events?follow=1&cursor={cursor}", api::BASE)).ok()?;
        let mut frames =
            stream::select(source.subscribe("message").ok()?, source.subscribe("heartbeat").ok()?);
        loop {
            let Either::Left((frame, _)) = select(frames.next(), Box::pin(sleep(DEAD_AFTER))).await
            else {
                return None;
            };
            let (_, message) = frame?.ok()?;
            // Heartbeats, and events that this build does not know, are passed over.
            if let Ok(envelope) = serde_json::from_str::<Envelope>(&message.data().as_string()?) {
                *cursor = envelope.cursor;
                self.listeners.get_value().iter().for_each(|listener| listener(&envelope));
            }
        }
    }
}
