//! Reading and writing the column shapes that every table uses.

use choir_api::{Page, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::Result;

pub(crate) trait Columns {
    fn id<T: From<String>>(&self, column: &str) -> Result<T>;
    fn optional_id<T: From<String>>(&self, column: &str) -> Result<Option<T>>;
    fn flag(&self, column: &str) -> Result<bool>;
    /// NULL reads as JSON's null.
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    fn variant<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
}

impl Columns for AnyRow {
    fn id<T: From<String>>(&self, column: &str) -> Result<T> {
        Ok(self.try_get::<String, _>(column)?.into())
    }

    fn optional_id<T: From<String>>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.try_get::<Option<String>, _>(column)?.map(T::from))
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        Ok(serde_json::from_str(
            self.try_get::<Option<String>, _>(column)?.as_deref().unwrap_or("null"),
        )?)
    }

    fn flag(&self, column: &str) -> Result<bool> {
        Ok(self.try_get::<i64, _>(column)? != 0)
    }

    fn variant<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        Ok(serde_json::from_value(self.try_get::<String, _>(column)?.into())?)
    }
}

/// For work on everyone's rows, which one bad row must not stop.
pub(crate) fn unless_damaged<T>(read: Result<T>) -> Option<T> {
    read.inspect_err(|error| tracing::error!("a record is passed over: {error}")).ok()
}

/// An enum's name on the wire is also its name in the database.
pub(crate) fn variant_name(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

/// One row more than a page, which shows whether another page follows.
pub(crate) const PAGE_FETCH: i64 = limits::PAGE_ITEMS as i64 + 1;

/// Makes a page of at most [`PAGE_FETCH`] rows that are ordered by `position`.
pub(crate) fn page<T>(rows: &[AnyRow], read: impl Fn(&AnyRow) -> Result<T>) -> Result<Page<T>> {
    let (shown, rest) = rows.split_at(rows.len().min(limits::PAGE_ITEMS));
    let next = match shown.last() {
        Some(last) if !rest.is_empty() => Some(last.try_get::<i64, _>("position")?.to_string()),
        _ => None,
    };
    Ok(Page { items: shown.iter().map(read).collect::<Result<_>>()?, next })
}
