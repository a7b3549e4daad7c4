//! Feeds, their items, and what has been read and played.

use choir_api::{Feed, FeedId, FeedItem, FeedMark, UserId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

impl Store {
    pub async fn feeds(&self, user: &UserId) -> Result<Vec<Feed>> {
        let all = query("SELECT * FROM feeds WHERE user_id = $1 ORDER BY lower(title), id")
            .bind(user.as_str());
        let read = |row: &AnyRow| {
            Ok(Feed {
                id: row.id("id")?,
                url: row.try_get("url")?,
                title: row.try_get("title")?,
                fetched_at: row.try_get("fetched_at")?,
            })
        };
        all.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    pub async fn feed_items(&self, feed: &FeedId) -> Result<Vec<FeedItem>> {
        let all = query("SELECT * FROM feed_items WHERE feed_id = $1 AND position IS NOT NULL ORDER BY position").bind(feed.as_str());
        let read = |row: &AnyRow| {
            Ok(FeedItem {
                read: row.flag("is_read")?,
                position_seconds: row.try_get::<i64, _>("position_seconds")? as u32,
                ..row.json("body")?
            })
        };
        all.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}

impl Tx {
    /// An item that is missing for a while keeps its marks.
    pub async fn save_feed(
        &mut self,
        user: &UserId,
        feed: &Feed,
        items: &[FeedItem],
    ) -> Result<()> {
        query(
            "INSERT INTO feeds (id, user_id, url, title, fetched_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET title = excluded.title, fetched_at = excluded.fetched_at",
        )
        .bind(feed.id.as_str())
        .bind(user.as_str())
        .bind(&feed.url)
        .bind(&feed.title)
        .bind(feed.fetched_at)
        .execute(&mut *self.sql)
        .await?;
        for clearing in [
            "DELETE FROM feed_items WHERE feed_id = $1 AND is_read = 0 AND position_seconds = 0",
            "UPDATE feed_items SET position = NULL, body = '' WHERE feed_id = $1",
        ] {
            query(clearing).bind(feed.id.as_str()).execute(&mut *self.sql).await?;
        }
        for (position, item) in items.iter().enumerate() {
            query(
                "INSERT INTO feed_items (feed_id, item_key, position, body) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (feed_id, item_key) DO UPDATE SET position = excluded.position, body = excluded.body",
            )
            .bind(feed.id.as_str())
            .bind(&item.key)
            .bind(position as i64)
            .bind(serde_json::to_string(item)?)
            .execute(&mut *self.sql)
            .await?;
        }
        Ok(())
    }

    /// False if the feed has no such item.
    pub async fn mark_feed_item(&mut self, feed: &FeedId, mark: &FeedMark) -> Result<bool> {
        let marked = query("UPDATE feed_items SET is_read = $1, position_seconds = $2 WHERE feed_id = $3 AND item_key = $4")
            .bind(i64::from(mark.read))
            .bind(i64::from(mark.position_seconds))
            .bind(feed.as_str())
            .bind(&mark.key)
            .execute(&mut *self.sql)
            .await?;
        Ok(marked.rows_affected() == 1)
    }

    pub async fn delete_feed(&mut self, feed: &FeedId) -> Result<()> {
        for deletion in
            ["DELETE FROM feed_items WHERE feed_id = $1", "DELETE FROM feeds WHERE id = $1"]
        {
            query(deletion).bind(feed.as_str()).execute(&mut *self.sql).await?;
        }
        Ok(())
    }
}
