//! The append-only event log.

use choir_api::{AuditNote, Envelope, Event, Page, RunId, UserId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page};
use crate::{Result, Store, Tx, now_ms, query};

pub(crate) fn read_envelope(row: &AnyRow) -> Result<Envelope> {
    Ok(Envelope {
        cursor: row.try_get("position")?,
        at: row.try_get("created_at")?,
        event: serde_json::from_str(&row.try_get::<String, _>("body")?)?,
    })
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

    pub async fn events(&self, user: &UserId, after: i64) -> Result<Page<Envelope>> {
        let rows = query(
            "SELECT * FROM events WHERE user_id = $1 AND position > $2 ORDER BY position LIMIT $3",
        )
        .bind(user.as_str())
        .bind(after)
        .bind(PAGE_FETCH)
        .fetch_all(&self.readers)
        .await?;
        page(&rows, read_envelope)
    }

    pub async fn run_events(&self, run: &RunId, after: i64) -> Result<Page<Envelope>> {
        let rows = query(
            "SELECT * FROM events WHERE run_id = $1 AND position > $2 ORDER BY position LIMIT $3",
        )
        .bind(run.as_str())
        .bind(after)
        .bind(PAGE_FETCH)
        .fetch_all(&self.readers)
        .await?;
        page(&rows, read_envelope)
    }
}

impl Tx {
    pub async fn append_event(&mut self, user: &UserId, event: Event) -> Result<Envelope> {
        let cursor: i64 = query(
            "UPDATE users SET event_cursor = event_cursor + 1 WHERE id = $1 RETURNING event_cursor",
        )
        .bind(user.as_str())
        .fetch_one(&mut *self.0)
        .await?
        .try_get(0)?;
        let (at, note) = (now_ms(), AuditNote::of(&event));
        query(
            "INSERT INTO events (user_id, position, run_id, created_at, body, audit_kind, workspace_id, audit_text)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(user.as_str())
        .bind(cursor)
        .bind(event.run_id().map(RunId::as_str))
        .bind(at)
        .bind(serde_json::to_string(&event)?)
.bind(note.as_ref().map(|note| choir_api::wire_name(&note.kind)))
.bind(note.as_ref().and_then(|note| note.workspace_id.clone()).map(|id| id.0))
.bind(note.as_ref().map(crate::audit::searchable))
        .execute(&mut *self.0)
        .await?;
        Ok(Envelope { cursor, at, event })
    }
}
