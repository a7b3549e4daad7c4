//! Users' channels, and the messages that wait to go out on them.

use choir_api::{ChannelId, ChannelKind, UserId, WorkspaceId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx, query};

#[derive(Clone)]
pub struct StoredChannel {
    pub id: ChannelId,
    pub user: UserId,
    pub kind: ChannelKind,
    pub address: String,
    /// Of the code that binds it. `None` once it is bound.
    pub secret_hash: Option<String>,
    /// When that code expires; once it is bound, when its cooldown ends.
    pub waits_until: i64,
    pub workspaces: Vec<WorkspaceId>,
    /// Why its newest message did not arrive.
    pub problem: Option<String>,
}

impl StoredChannel {
    pub fn is_bound(&self) -> bool {
        self.secret_hash.is_none()
    }
}

pub struct Outgoing {
    pub id: String,
    pub kind: ChannelKind,
    pub address: String,
    pub sealed_message: String,
    pub failures: i64,
    pub expires_at: i64,
    /// The service's id for it, once that has taken it and may yet report a failure.
    pub receipt: Option<String>,
}

fn read_outgoing(row: &AnyRow) -> Result<Outgoing> {
    Ok(Outgoing {
        id: row.try_get("id")?,
        kind: row.variant("kind")?,
        address: row.try_get("address")?,
        sealed_message: row.try_get("sealed_message")?,
        failures: row.try_get("failures")?,
        expires_at: row.try_get("expires_at")?,
        receipt: row.try_get("receipt")?,
    })
}

fn read_channel(row: &AnyRow) -> Result<StoredChannel> {
    Ok(StoredChannel {
        id: row.id("id")?,
        user: row.id("user_id")?,
        kind: row.variant("kind")?,
        address: row.try_get("address")?,
        secret_hash: row.try_get("secret_hash")?,
        waits_until: row.try_get("waits_until")?,
        workspaces: row.json("workspaces")?,
        problem: row.try_get("problem")?,
    })
}

impl Store {
    /// Those that are bound, and those whose code has not expired.
    pub async fn channels(&self, user: &UserId) -> Result<Vec<StoredChannel>> {
        const OWN: &str = "SELECT * FROM channels
            WHERE user_id = $1 AND (secret_hash IS NULL OR waits_until > $2) ORDER BY kind";
        self.all(query(OWN).bind(user.as_str()).bind(now_ms()), read_channel).await
    }

    /// It belongs to one account.
    pub async fn channel_at(
        &self,
        kind: ChannelKind,
        address: &str,
    ) -> Result<Option<StoredChannel>> {
        const BOUND: &str = "SELECT * FROM channels WHERE kind = $1 AND (LOWER(address) = LOWER($2) OR alias = $2) AND secret_hash IS NULL";
        Ok(self
            .all(query(BOUND).bind(variant_name(kind)?).bind(address), read_channel)
            .await?
            .pop())
    }

    pub async fn channel_awaiting(&self, secret_hash: &str) -> Result<Option<StoredChannel>> {
        let one = query("SELECT * FROM channels WHERE secret_hash = $1 AND waits_until > $2");
        Ok(self.all(one.bind(secret_hash).bind(now_ms()), read_channel).await?.pop())
    }

    /// The oldest that is due, and has none before it for the same address.
    pub async fn next_outgoing(&self, kind: ChannelKind) -> Result<Option<Outgoing>> {
        const NEXT: &str = "SELECT * FROM outbox AS own WHERE kind = $1 AND due_at <= $2 AND NOT EXISTS (
                SELECT 1 FROM outbox WHERE kind = $1 AND address = own.address AND position < own.position
                    AND receipt IS NULL AND own.receipt IS NULL)
            ORDER BY position LIMIT 1";
        Ok(self
            .all(query(NEXT).bind(variant_name(kind)?).bind(now_ms()), read_outgoing)
            .await?
            .pop())
    }

    pub async fn outgoing_with(&self, receipt: &str) -> Result<Option<Outgoing>> {
        Ok(self
            .all(query("SELECT * FROM outbox WHERE receipt = $1").bind(receipt), read_outgoing)
            .await?
            .pop())
    }
}

impl Tx {
    /// In place of the user's other one of that kind.
    pub async fn save_channel(&mut self, channel: &StoredChannel) -> Result<()> {
        const SAVE: &str = "INSERT INTO channels (id, user_id, kind, address, secret_hash, waits_until, workspaces)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (user_id, kind) DO UPDATE SET
                id = $1, address = $4, secret_hash = $5, waits_until = $6, workspaces = $7, problem = NULL,
                alias = CASE WHEN channels.address = $4 THEN channels.alias END";
        let save = query(SAVE)
            .bind(channel.id.as_str())
            .bind(channel.user.as_str())
            .bind(variant_name(channel.kind)?)
            .bind(&channel.address)
            .bind(channel.secret_hash.as_deref())
            .bind(channel.waits_until)
            .bind(serde_json::to_string(&channel.workspaces)?);
        self.run(save).await.map(drop)
    }

    pub async fn delete_channel(&mut self, id: &ChannelId) -> Result<()> {
        self.run(query("DELETE FROM channels WHERE id = $1").bind(id.as_str())).await.map(drop)
    }

    /// For a service that knows an address by another spelling.
    pub async fn respell_address(&mut self, kind: ChannelKind, old: &str, new: &str) -> Result<()> {
        let update = query("UPDATE channels SET address = $1 WHERE kind = $2 AND address = $3");
        self.run(update.bind(new).bind(variant_name(kind)?).bind(old)).await.map(drop)
    }

    pub async fn set_alias(&mut self, kind: ChannelKind, address: &str, alias: &str) -> Result<()> {
        let update = query("UPDATE channels SET alias = $1 WHERE kind = $2 AND address = $3");
        self.run(update.bind(alias).bind(variant_name(kind)?).bind(address)).await.map(drop)
    }

    pub async fn set_problem(&mut self, one: &Outgoing, problem: Option<&str>) -> Result<()> {
        let update = query(
            "UPDATE channels SET problem = $1 WHERE kind = $2 AND (address = $3 OR alias = $3)",
        );
        self.run(update.bind(problem).bind(variant_name(one.kind)?).bind(&one.address))
            .await
            .map(drop)
    }

    /// It is due again only when it expires.
    pub async fn await_report(&mut self, id: &str, receipt: &str) -> Result<()> {
        let update = query("UPDATE outbox SET receipt = $1, due_at = expires_at WHERE id = $2");
        self.run(update.bind(receipt).bind(id)).await.map(drop)
    }

    pub async fn insert_outgoing(&mut self, one: &Outgoing) -> Result<()> {
        const INSERT: &str = "INSERT INTO outbox
            (id, kind, address, sealed_message, expires_at, failures, due_at, position)
            VALUES ($1, $2, $3, $4, $5, 0, 0, (SELECT COALESCE(MAX(position), 0) + 1 FROM outbox))";
        let insert = query(INSERT).bind(&one.id).bind(variant_name(one.kind)?).bind(&one.address);
        self.run(insert.bind(&one.sealed_message).bind(one.expires_at)).await.map(drop)
    }

    pub async fn postpone_outgoing(&mut self, id: &str, due_at: i64) -> Result<()> {
        let update = query(
            "UPDATE outbox SET due_at = $1, failures = failures + 1, receipt = NULL WHERE id = $2",
        );
        self.run(update.bind(due_at).bind(id)).await.map(drop)
    }

    pub async fn delete_outgoing(&mut self, id: &str) -> Result<()> {
        self.run(query("DELETE FROM outbox WHERE id = $1").bind(id)).await.map(drop)
    }
}
