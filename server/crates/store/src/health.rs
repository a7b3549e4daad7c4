//! Whether a SQLite database is sound, and what to do about its failures.

use std::path::Path;

use sqlx::Row;

use crate::{Result, Store, StoreError, query};

pub(crate) fn cause(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |said| said.message().into())
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        // PostgreSQL's codes have five characters. The low byte of SQLite's gives the kind.
        match (&*code, code.parse::<u16>().ok().filter(|_| code.len() < 5).map(|code| code & 0xff))
        {
            ("53100", _) | (_, Some(13)) => Self::Full,
            (_, Some(8)) => Self::ReadOnly,
            (_, Some(11 | 26)) => Self::Damaged,
            _ => Self::Database(error),
        }
    }
}

impl Store {
    /// Reads all of it.
    pub async fn check(&self) -> Result<()> {
        let verdict: String =
            query("PRAGMA quick_check(1)").fetch_one(&self.readers).await?.try_get(0)?;
        (verdict == "ok").then_some(()).ok_or(StoreError::Damaged)
    }

    /// Afterwards it is one file, with no journal beside it.
    pub async fn check_and_close(self) -> Result<()> {
        let outcome = self.check().await;
        self.readers.close().await;
        self.writer.close().await;
        outcome
    }

    /// As of one moment, and with no writer held up.
    pub async fn copy_to(&self, file: &Path) -> Result<()> {
        Ok(query("VACUUM INTO $1")
            .bind(&*file.to_string_lossy())
            .execute(&self.readers)
            .await
            .map(drop)?)
    }
}
