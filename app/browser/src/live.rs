//! The tab's events, from the one connection that all tabs share.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{Envelope, ErrorCode, UserId, WorkspaceId, endpoints};
use leptos::prelude::*;

use super::tasks::sleep;
use super::{api, glue};

const RETRY_AFTER: Duration = Duration::from_secs(1);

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
    pub async fn follow(self, user: UserId, mut cursor: i64) {
        loop {
            cursor = self.read(&user, cursor).await;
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

    /// Returns how far it came.
    async fn read(self, user: &UserId, cursor: i64) -> i64 {
        let on_event = glue::callback(move |data: String| {
            // Events that this build does not know are passed over.
            if let Ok(envelope) = serde_json::from_str::<Envelope>(&data) {
                self.listeners.get_value().iter().for_each(|listener| listener(&envelope));
            }
        });
        let on_files =
            glue::callback(move |id: String| self.changed_files.set(Some(WorkspaceId(id))));
        let url = endpoints::stream_events().url();
        let reached =
            glue::follow_events(user.as_str(), &url, cursor as f64, on_event, on_files).await;
        reached.as_f64().map_or(cursor, |reached| reached as i64)
    }
}
