//! Copying every record from SQLite to PostgreSQL. The schema says what there is to copy.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use crate::statement::placeholders;
use crate::{Result, Store, Tx, query};

const ROWS_AT_ONCE: i64 = 500;
/// In the order of their making, which is one that their references allow.
const TABLES: &str = "SELECT name FROM sqlite_master WHERE type = 'table'
    AND name NOT LIKE 'sqlite%' AND name <> '_sqlx_migrations' ORDER BY rowid";
const COLUMNS: &str = "SELECT column_name::text, data_type::text FROM information_schema.columns
    WHERE table_schema = current_schema() AND table_name = $1";

impl Tx {
    /// Returns how many records it copied.
    pub async fn copy_from_sqlite(&mut self, source: &Store) -> Result<usize> {
        // The command line must not write meanwhile.
        let (_still, mut copied) = (source.write_for_cluster().await?, 0);
        for table in source.all(query(TABLES), |row| Ok(row.try_get::<String, _>(0)?)).await? {
            self.run(query(AssertSqlSafe(format!("DELETE FROM {table}")))).await?;
            let columns = query(COLUMNS).bind(&table).fetch_all(&mut *self.sql).await?;
            let column =
                |row: &AnyRow| Ok((row.try_get(0)?, row.try_get::<String, _>(1)? == "bigint"));
            let columns: Vec<(String, bool)> = columns.iter().map(column).collect::<Result<_>>()?;
            let mut after = 0;
            loop {
                let next = format!(
                    "SELECT rowid AS row_number, * FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT $2"
                );
                let rows = query(AssertSqlSafe(next))
                    .bind(after)
                    .bind(ROWS_AT_ONCE)
                    .fetch_all(&source.readers)
                    .await?;
                let Some(last) = rows.last() else { break };
                after = last.try_get("row_number")?;
                self.insert_rows(&table, &columns, &rows).await?;
                copied += rows.len();
            }
        }
        Ok(copied)
    }

    /// Each column has its name, and whether it holds numbers.
    async fn insert_rows(
        &mut self,
        table: &str,
        columns: &[(String, bool)],
        rows: &[AnyRow],
    ) -> Result<()> {
        let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
        let values: Vec<String> = (0..rows.len())
            .map(|row| format!("({})", placeholders(1 + row * names.len(), names.len())))
            .collect();
        let mut insert = query(AssertSqlSafe(format!(
            "INSERT INTO {table} ({}) VALUES {}",
            names.join(", "),
            values.join(", ")
        )));
        for row in rows {
            for (name, is_number) in columns {
                insert = match is_number {
                    true => insert.bind(row.try_get::<Option<i64>, _>(name.as_str())?),
                    false => insert.bind(row.try_get::<Option<String>, _>(name.as_str())?),
                };
            }
        }
        self.run(insert).await.map(drop)
    }
}
