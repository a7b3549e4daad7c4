//! The tab's one connection to the event log.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{Envelope, ErrorCode, WorkspaceId, endpoints};
use futures::StreamExt;
use futures::future::{Either, select};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{EventSource, MessageEvent};

use super::api;
use super::tasks::sleep;

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Longer than two heartbeats. A connection that died silently shows no other sign.
const DEAD_AFTER: Duration = Duration::from_secs(40);

type Listener = Arc<dyn Fn(&Envelope) + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Live {
    pub online: RwSignal<bool>,
    /// The workspace in which a watched folder changed last.
    pub changed_files: RwSignal<Option<WorkspaceId>>,
    /// Whether the server has come back with another build than this page's, or has forgotten
    /// events that this page missed.
    pub is_outdated: RwSignal<bool>,
    listeners: StoredValue<Vec<Listener>>,
}

impl Default for Live {
    fn default() -> Self {
        Self {
            online: RwSignal::new(true),
            changed_files: RwSignal::new(None),
            is_outdated: RwSignal::new(false),
            listeners: StoredValue::new(Vec::new()),
        }
    }
}

impl Live {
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
                let reply = api::send(api::request(endpoints::me()).build()).await;
                let (online, build) = (
                    reply.is_ok(),
                    reply.ok().and_then(|reply| reply.headers().get("x-choir-build")),
                );
                if build.is_some()
                    && build
                        != document()
                            .document_element()
                            .and_then(|page| page.get_attribute("data-build"))
                {
                    self.is_outdated.set(true);
                }
                if online != self.online.get_untracked() {
                    self.online.set(online);
                }
                if online {
                    break;
                }
            }
            let missed = api::send(
                api::request(endpoints::stream_events().query(format!("cursor={cursor}"))).build(),
            );
            match missed.await {
                Err(problem) if problem.code == ErrorCode::CursorExpired => {
                    return self.is_outdated.set(true);
                }
                reply => _ = reply.ok().and_then(|reply| reply.body()).map(|body| body.cancel()),
            }
        }
    }

    async fn read(self, cursor: &mut i64) -> Option<()> {
        let source = EventSource::new(
            &endpoints::stream_events().query(format!("follow=1&files=true&cursor={cursor}")).url(),
        )
        .ok()?;
        let (arrived, mut frames) = futures::channel::mpsc::unbounded();
        let forward =
            move |frame: MessageEvent| drop(arrived.unbounded_send(frame.data().as_string()));
        let forward = Closure::<dyn Fn(MessageEvent)>::new(forward).into_js_value();
        // An error has no data. gloo-net's EventSource would hide it while the browser retries.
        for kind in ["message", "heartbeat", "error"] {
            source.add_event_listener_with_callback(kind, forward.unchecked_ref()).ok()?;
        }
        let on_files = super::glue::callback(move |frame: MessageEvent| {
            self.changed_files.set(frame.data().as_string().map(WorkspaceId))
        });
        source.add_event_listener_with_callback("files", on_files.unchecked_ref()).ok()?;
        while let Either::Left((Some(Some(data)), _)) =
            select(frames.next(), Box::pin(sleep(DEAD_AFTER))).await
        {
            // Heartbeats, and events that this build does not know, are passed over.
            if let Ok(envelope) = serde_json::from_str::<Envelope>(&data) {
                *cursor = envelope.cursor;
                self.listeners.get_value().iter().for_each(|listener| listener(&envelope));
            }
        }
        source.close();
        Some(())
    }
}
