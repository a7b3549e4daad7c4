//! The caller's event log, as server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, Sse};
use choir_api::ErrorCode;
use choir_api::endpoints::Raw;
use choir_auth::Grant;
use choir_events::Subscription;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use crate::access::Api;
use crate::extract::{Caller, Query, parse_cursor};
use crate::handlers::{Gives, routes};
use crate::reach::EventFilter;
use crate::{ApiError, ApiResult, App, AppState};

const HEARTBEAT_EVERY: Duration = Duration::from_secs(15);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| api.observer(routes!(stream_events)))
}

async fn stream_events(
    app: AppState,
    Caller(grant): Caller,
    query: Query,
    headers: HeaderMap,
) -> ApiResult<impl Gives<Raw>> {
    let resumed = parse_cursor(headers.get("last-event-id").map_or(b"", |id| id.as_bytes()))?;
    let follow = matches!(&query.bytes("follow")[..], b"1" | b"true");
    let cursor = resumed.or(query.cursor()?).unwrap_or(0);
    if cursor > 0 && cursor < app.store.oldest_cursor(&grant.user.id).await? {
        let message = "Some events after that cursor are too old to have been kept. Reload what you show, and go on from the cursor of GET /session.";
        return Err(ApiError::new(StatusCode::GONE, ErrorCode::CursorExpired, message));
    }
    let subscription = app.events.subscribe(&grant.user.id, cursor);
    let listener = Listener {
        app: app.0.clone(),
        grant: grant.clone(),
        subscription,
        filter: EventFilter::default(),
    };
    let events = stream::try_unfold(listener, move |mut listener| async move {
        Ok::<_, axum::BoxError>(listener.next(follow).await?.map(|event| (event, listener)))
    });
    let file_changes = stream::unfold(app.events.file_changes(), async |mut all| {
        Some((all.recv().await.ok(), all))
    });
    let (hearer, wants_files) = (grant.clone(), follow && query.parsed("files")? == Some(true));
    let own = file_changes.filter_map(move |change| {
        let workspace = change
            .filter(|(owner, workspace)| *owner == hearer.user.id && hearer.reaches(workspace))
            .map(|(_, workspace)| workspace);
        std::future::ready(
            workspace.map(|workspace| Ok(Event::default().event("files").data(workspace.0))),
        )
    });
    let events = stream::select(events, own.take(if wants_files { usize::MAX } else { 0 }));
    // Something must be sent for a browser to learn that the stream is open.
    let opening = follow.then(|| Ok(Event::default().retry(RECONNECT_AFTER)));
    let events = stream::iter(opening)
        .chain(events)
        .take_until(async move { app.accounts.lapsed(&grant).await });
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}

struct Listener {
    app: Arc<App>,
    grant: Grant,
    subscription: Subscription,
    filter: EventFilter,
}

impl Listener {
    async fn next(&mut self, follow: bool) -> Result<Option<Event>, axum::BoxError> {
        let heartbeat_at = Instant::now() + HEARTBEAT_EVERY;
        loop {
            let envelope = if !follow {
                self.subscription.next_stored().await?
            } else if let Ok(envelope) = timeout_at(heartbeat_at, self.subscription.next()).await {
                Some(envelope?)
            } else {
                self.subscription.recheck();
                return Ok(Some(
                    Event::default()
                        .event("heartbeat")
                        .json_data(json!({"cursor": self.subscription.cursor()}))?,
                ));
            };
            let Some(envelope) = envelope else { return Ok(None) };
            if self.filter.includes(&self.app, &self.grant, &envelope.event).await {
                return Ok(Some(
                    Event::default().id(envelope.cursor.to_string()).json_data(&*envelope)?,
                ));
            }
        }
    }
}
