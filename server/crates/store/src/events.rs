//! The event log. A cursor is never used twice, but old events can have gone.

use choir_api::{AuditNote, Envelope, Event, Page, RunId, UserId, WorkspaceId, limits};
use choir_base::now_ms;
use futures::future::BoxFuture;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page};
use crate::folding::{self, unfolded};
use crate::{Result, Store, StoreError, Tx, event_versions, query};

/// A damaged event keeps its place, so that it stops no reader.
pub(crate) fn read_envelope(row: &AnyRow) -> Result<Envelope> {
    let cursor = row.try_get("position")?;
    let read =
        || Ok(event_versions::read(row.try_get("version")?, &row.try_get::<String, _>("body")?)?);
    let event = read().unwrap_or_else(|error: StoreError| {
        tracing::error!(cursor, "an event is passed over: {error}");
        Event::Unreadable
    });
    Ok(Envelope { cursor, at: row.try_get("created_at").unwrap_or_default(), event })
}

impl Store {
    pub async fn event_cursor(&self, user: &UserId) -> Result<i64> {
        let found = query("SELECT event_cursor FROM users WHERE id = $1").bind(user.as_str());
        Ok(found.fetch_one(&self.readers).await?.try_get(0)?)
    }

    pub async fn event_cursors(&self, users: &[UserId]) -> Result<Vec<(UserId, i64)>> {
        const AT_ONCE: usize = 1024;
        let mut all = Vec::new();
        for some in users.chunks(AT_ONCE) {
            // Padded, so that there are few statements to prepare.
            let count = some.len().next_power_of_two();
            let sql = format!(
                "SELECT id, event_cursor FROM users WHERE id IN ({})",
                crate::statement::placeholders(1, count)
            );
            let found = some
                .iter()
                .cycle()
                .take(count)
                .fold(query(sqlx::AssertSqlSafe(sql)), |found, user| found.bind(user.as_str()));
            all.extend(
                self.all(found, |row| Ok((row.id("id")?, row.try_get("event_cursor")?))).await?,
            );
        }
        Ok(all)
    }

    /// Each as it was written, even if it has been folded since.
    pub async fn events(&self, user: &UserId, after: i64) -> Result<Page<Envelope>> {
        const NEXT: &str =
            "SELECT * FROM events WHERE user_id = $1 AND position > $2 ORDER BY position LIMIT $3";
        const FOLDED: &str = "SELECT * FROM events
            WHERE user_id = $1 AND pieces IS NOT NULL AND position > $2 AND position <= $3";
        let next = query(NEXT).bind(user.as_str()).bind(after).bind(PAGE_FETCH);
        let mut rows = next.fetch_all(&self.readers).await?;
        let Some(end) = rows.last().map(|last| last.try_get::<i64, _>("position")).transpose()?
        else {
            return Ok(Page::whole(Vec::new()));
        };
        if rows.len() as i64 == PAGE_FETCH {
            // A later row can hold earlier pieces.
            let later = query(FOLDED).bind(user.as_str()).bind(end).bind(end + folding::SPAN);
            rows.extend(later.fetch_all(&self.readers).await?);
        }
        let mut items = Vec::new();
        for row in &rows {
            items.extend(
                unfolded(row)?.into_iter().filter(|it| it.cursor > after && it.cursor <= end),
            );
        }
        items.sort_by_key(|envelope| envelope.cursor);
        items.dedup_by_key(|envelope| envelope.cursor);
        let has_more = items.len() > limits::PAGE_ITEMS || rows.len() as i64 >= PAGE_FETCH;
        items.truncate(limits::PAGE_ITEMS);
        let next = items.last().filter(|_| has_more).map(|last| last.cursor.to_string());
        Ok(Page { items, next })
    }

    /// Streamed text that has been folded comes as one event.
    pub async fn run_events(&self, run: &RunId, after: i64) -> Result<Page<Envelope>> {
        const NEXT: &str =
            "SELECT * FROM events WHERE run_id = $1 AND position > $2 ORDER BY position LIMIT $3";
        let next = query(NEXT).bind(run.as_str()).bind(after).bind(PAGE_FETCH);
        let unread = |row: &AnyRow| {
            let mut pieces = unfolded(row)?;
            pieces.retain(|piece| piece.cursor > after);
            folding::joined(pieces).map_or_else(|| read_envelope(row), Ok)
        };
        page(&next.fetch_all(&self.readers).await?, unread)
    }
}

impl Tx {
    pub fn append_event<'a>(
        &'a mut self,
        user: &'a UserId,
        event: Event,
    ) -> BoxFuture<'a, Result<Envelope>> {
        Box::pin(async move {
            let cursor: i64 = query(
            "UPDATE users SET event_cursor = event_cursor + 1 WHERE id = $1 RETURNING event_cursor",
        )
        .bind(user.as_str())
        .fetch_one(&mut *self.sql)
        .await?
        .try_get(0)?;
            let (at, note) = (now_ms(), AuditNote::of(&event));
            let workspace = match &event {
                Event::TaskChanged { task } => Some(&task.workspace_id),
                other => other.workspace_id(),
            };
            query(
            "INSERT INTO events (user_id, position, run_id, created_at, body, audit_kind, workspace_id, audit_text, version)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        )
        .bind(user.as_str())
        .bind(cursor)
        .bind(event.run_id().map(RunId::as_str))
        .bind(at)
        .bind(serde_json::to_string(&event)?)
        .bind(note.as_ref().map(|note| choir_api::wire_name(&note.kind)))
        .bind(workspace.map(WorkspaceId::as_str))
        .bind(note.as_ref().map(crate::audit::searchable))
.bind(event_versions::CURRENT)
        .execute(&mut *self.sql)
        .await?;
            Ok(Envelope { cursor, at, event })
        })
    }
}
