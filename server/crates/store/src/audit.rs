//! The audit log: the events that matter afterwards, filtered.

use choir_api::{AuditEntry, AuditKind, AuditNote, Page, UserId, wire_name};
use futures::{Stream, stream};

use crate::columns::{PAGE_FETCH, page};
use crate::events::read_envelope;
use crate::{Result, Store, Tx, query};

#[derive(Clone, Default)]
pub struct AuditFilter {
    pub kind: Option<AuditKind>,
    pub workspace: Option<String>,
    pub run: Option<String>,
    /// Found in any case, anywhere in the subject, outcome or detail.
    pub text: String,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

pub(crate) fn searchable(note: &AuditNote) -> String {
    format!("{}\n{}\n{}", note.subject, note.outcome, note.detail).to_lowercase()
}

impl Store {
    /// Newest first.
    pub async fn audit(
        &self,
        user: &UserId,
        filter: &AuditFilter,
        before: Option<i64>,
    ) -> Result<Page<AuditEntry>> {
        let text =
            filter.text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let rows = query(
            "SELECT * FROM events WHERE user_id = $1 AND audit_kind IS NOT NULL AND position < $2
               AND ($3 = '' OR audit_kind = $3) AND ($4 = '' OR workspace_id = $4) AND ($5 = '' OR run_id = $5)
               AND audit_text LIKE $6 ESCAPE '!' AND created_at >= $7 AND created_at < $8
             ORDER BY position DESC LIMIT $9",
        )
        .bind(user.as_str())
        .bind(before.unwrap_or(i64::MAX))
        .bind(filter.kind.as_ref().map(wire_name).unwrap_or_default())
        .bind(filter.workspace.clone().unwrap_or_default())
        .bind(filter.run.clone().unwrap_or_default())
        .bind(format!("%{text}%"))
        .bind(filter.since.unwrap_or(0))
        .bind(filter.until.unwrap_or(i64::MAX))
        .bind(PAGE_FETCH)
        .fetch_all(&self.readers)
        .await?;
        let Page { items, next } = page(&rows, read_envelope)?;
        let entry = |found: choir_api::Envelope| {
            Some(AuditEntry {
                cursor: found.cursor,
                at: found.at,
                note: AuditNote::of(&found.event)?,
            })
        };
        Ok(Page { items: items.into_iter().filter_map(entry).collect(), next })
    }

    /// All that the filter finds, a page at a time.
    pub fn audit_pages(
        &self,
        user: UserId,
        filter: AuditFilter,
    ) -> impl Stream<Item = Result<Vec<AuditEntry>>> + use<> {
        let store = self.clone();
        stream::try_unfold(Some(i64::MAX), move |before| {
            let (store, user, filter) = (store.clone(), user.clone(), filter.clone());
            async move {
                let Some(before) = before else { return Ok(None) };
                let page = store.audit(&user, &filter, Some(before)).await?;
                Ok(Some((page.items, page.next.and_then(|next| next.parse().ok()))))
            }
        })
    }
}

impl Tx {
    /// For one that a later entry says more about.
    pub async fn supersede_audit_entry(&mut self, user: &UserId, cursor: i64) -> Result<()> {
        const UNLIST: &str = "UPDATE events SET audit_kind = NULL, audit_text = NULL WHERE user_id = $1 AND position = $2";
        self.run(query(UNLIST).bind(user.as_str()).bind(cursor)).await.map(drop)
    }
}
