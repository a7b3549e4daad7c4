//! The caller's audit log, in pages or as one file.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use choir_api::endpoints::Raw;
use choir_api::{AuditEntry, ErrorCode, Page};
use choir_store::AuditFilter;
use futures::{StreamExt, TryStreamExt, stream};

use super::csv;
use crate::access::Api;
use crate::extract::{Caller, Query};
use crate::handlers::{Gives, routes};
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_audit)).observer(routes!(export_audit))
}

fn filter_of(query: &Query) -> ApiResult<AuditFilter> {
    let text = query.text("q").unwrap_or_default();
    if text.len() > choir_api::limits::PATH_BYTES {
        return Err(ApiError::bad_request(
            ErrorCode::InvalidRequest,
            "`q` can be 4,000 bytes. Search for less.",
        ));
    }
    Ok(AuditFilter {
        kind: query.parsed("kind")?,
        workspace: query.text("workspace"),
        run: query.text("run"),
        text,
        since: query.parsed("since")?,
        until: query.parsed("until")?,
    })
}

async fn list_audit(
    app: AppState,
    Caller(grant): Caller,
    query: Query,
) -> ApiResult<Json<Page<AuditEntry>>> {
    Ok(Json(app.store.audit(&grant.user.id, &filter_of(&query)?, query.cursor()?).await?))
}

async fn export_audit(
    app: AppState,
    Caller(grant): Caller,
    query: Query,
) -> ApiResult<impl Gives<Raw>> {
    let json_line = |entry: &AuditEntry| serde_json::to_string(entry).unwrap_or_default() + "\n";
    let (kind, name, heading, line): (_, _, _, fn(&AuditEntry) -> String) =
        match query.text("format").as_deref() {
            None | Some("csv") => ("text/csv; charset=utf-8", "audit.csv", csv::HEADING, csv::line),
            Some("jsonl") => ("application/x-ndjson", "audit.jsonl", "", json_line),
            Some(_) => {
                return Err(ApiError::bad_request(
                    ErrorCode::InvalidRequest,
                    "`format` is csv or jsonl.",
                ));
            }
        };
    let pages = app.store.audit_pages(grant.user.id, filter_of(&query)?);
    let pages = pages.map_ok(move |page| page.iter().map(line).collect::<String>());
    let headers = [
        (header::CONTENT_TYPE, kind.into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, Body::from_stream(stream::iter([Ok(heading.to_owned())]).chain(pages))))
}
