//! Subscriptions to RSS, Atom and podcast feeds.

mod framing;
mod parse;
mod shape;
mod tidy;

use std::sync::Arc;

use choir_api::{Feed, FeedId, FeedItem, FeedMark, UserId};
use choir_base::{new_id, now_ms};
use choir_gate::Gate;
use choir_store::Store;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use self::parse::Found;

pub use self::framing::refuses_framing;

pub type Result<T> = std::result::Result<T, FeedError>;

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{0}")]
    BadRequest(String),
    /// Holds the cause and the next step.
    #[error("The feed could not be read. {0}")]
    BadFeed(String),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is a constant")
}

const FEEDS_A_USER: usize = 200;
const FEED_BYTES: usize = 16 * 1024 * 1024;
const URL_BYTES: usize = 2000;

pub struct Feeds {
    pub store: Store,
    pub gate: Arc<Gate>,
}

/// As people paste them: with no scheme, or with a podcast app's.
fn address(typed: &str) -> Result<Url> {
    let typed = typed.trim().trim_start_matches("feed:");
    let whole = match typed.split_once("//") {
        Some(("" | "itpc:" | "podcast:" | "pcast:", rest)) => format!("https://{rest}"),
        Some((scheme, _)) if scheme.ends_with(':') => typed.into(),
        _ => format!("https://{typed}"),
    };
    let is_fit = |url: &Url| {
        whole.len() <= URL_BYTES
            && ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
    };
    Url::parse(&whole).ok().filter(is_fit).ok_or(FeedError::BadRequest(
        "Give the feed's http:// or https:// address, with no password in it.".into(),
    ))
}

impl Feeds {
    pub async fn get(&self, user: &UserId, id: &FeedId) -> Result<Feed> {
        self.store
            .feeds(user)
            .await?
            .into_iter()
            .find(|feed| feed.id == *id)
            .ok_or(FeedError::NotFound("feed"))
    }

    pub async fn subscribe(&self, user: &UserId, typed: &str) -> Result<Feed> {
        let (url, title, items) = self.read(address(typed)?).await?;
        // The checks follow the write lock, so that two requests cannot both pass them.
        let mut tx = self.store.write_for(user).await?;
        let known = self.store.feeds(user).await?;
        let id = match known.iter().find(|feed| feed.url == url.as_str()) {
            Some(same) => same.id.clone(),
            None if known.len() < FEEDS_A_USER => new_id(),
            None => {
                return Err(FeedError::BadRequest(format!(
                    "A user can have {FEEDS_A_USER} feeds. Remove one first."
                )));
            }
        };
        let feed = Feed { id, url: url.into(), title, fetched_at: now_ms() };
        tx.save_feed(user, &feed, &items).await?;
        tx.commit().await?;
        Ok(feed)
    }

    pub async fn refresh(&self, user: &UserId, feed: Feed) -> Result<Feed> {
        let (_, title, items) = self.read(address(&feed.url)?).await?;
        let mut tx = self.store.write_for(user).await?;
        let feed = Feed { title, fetched_at: now_ms(), ..self.get(user, &feed.id).await? };
        tx.save_feed(user, &feed, &items).await?;
        tx.commit().await?;
        Ok(feed)
    }

    pub async fn mark(&self, user: &UserId, feed: &Feed, mark: &FeedMark) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        tx.mark_feed_item(&feed.id, mark)
            .await?
            .then_some(())
            .ok_or(FeedError::NotFound("item"))?;
        Ok(tx.commit().await?)
    }

    pub async fn unsubscribe(&self, user: &UserId, feed: &Feed) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        tx.delete_feed(&feed.id).await?;
        Ok(tx.commit().await?)
    }

    /// A page may lead to its feed, once.
    async fn read(&self, mut url: Url) -> Result<(Url, String, Vec<FeedItem>)> {
        for _ in 0..2 {
            match self.fetch(url.clone()).await.map_err(FeedError::BadFeed)? {
                Found::Feed { title, items } => return Ok((url, title, items)),
                Found::Link(feed) => url = feed,
            }
        }
        Err(FeedError::BadFeed(parse::NOT_A_FEED.into()))
    }

    async fn fetch(&self, url: Url) -> std::result::Result<Found, String> {
        let mut reply = self.gate.fetch(url).await.map_err(|refusal| refusal.message)?;
        if !reply.status().is_success() {
            return Err(format!("Its server answered {}. Check the address.", reply.status()));
        }
        let kind = reply
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or_default()
            .to_owned();
        let mut bytes = Vec::new();
        while let Some(chunk) = reply
            .chunk()
            .await
            .map_err(|_| "It was cut off, or took more than 20 seconds. Try again.")?
        {
            bytes.extend(chunk);
            if bytes.len() > FEED_BYTES {
                return Err("It is over 16 MiB. Ask its publisher for a shorter one.".into());
            }
        }
        let base = reply.url().clone();
        tokio::task::spawn_blocking(move || parse::parse(&bytes, &kind, &base))
            .await
            .unwrap_or(Err(parse::NOT_A_FEED.into()))
    }
}
