//! Facts about the whole server.

use sqlx::Row;

use crate::{Result, Store, Tx, query};

impl Store {
    pub async fn fact(&self, name: &str) -> Result<Option<String>> {
        let found = query("SELECT value FROM server_facts WHERE name = $1").bind(name);
        Ok(found.fetch_optional(&self.readers).await?.map(|row| row.try_get(0)).transpose()?)
    }
}

impl Tx {
    pub async fn set_fact(&mut self, name: &str, value: &str) -> Result<()> {
        query(
            "INSERT INTO server_facts (name, value) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        )
        .bind(name)
        .bind(value)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }
}
