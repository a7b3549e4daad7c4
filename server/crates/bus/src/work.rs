//! The queue of work. Each message is a workspace that needs a home, and whichever worker has
//! room takes it.

use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{Config, RetentionPolicy, StorageType, Stream};
use async_nats::jetstream::{self, AckKind};
use choir_api::NodeId;
use futures::StreamExt;
use tokio::time::{sleep, timeout};

use crate::connecting::is_connected;
use crate::{Bus, Result, failed};

pub const SUBJECT: &str = "choir.work";
const STREAM: &str = "CHOIR_WORK";
const CONSUMER: &str = "workers";
const TAKEN_WITHIN: Duration = Duration::from_secs(3);
const PULL_FOR: Duration = Duration::from_secs(1);

pub async fn stream(client: &Client) -> Result<Stream> {
    let config = Config {
        name: STREAM.into(),
        subjects: vec![SUBJECT.into()],
        retention: RetentionPolicy::WorkQueue,
        // Nobody waits for an answer any longer.
        max_age: TAKEN_WITHIN,
        storage: StorageType::Memory,
        ..Config::default()
    };
    jetstream::new(client.clone()).get_or_create_stream(config).await.map_err(failed)
}

impl Bus {
    /// Returns the worker that takes it, if any does soon.
    pub async fn offer(&self) -> Result<Option<NodeId>> {
        let client = self.connector.service().await?;
        let inbox = client.new_inbox();
        let mut answers = client.subscribe(inbox.clone()).await.map_err(failed)?;
        let queued = jetstream::new(client).publish(SUBJECT, inbox.into()).await.map_err(failed)?;
        queued.await.map_err(failed)?;
        let answer = timeout(TAKEN_WITHIN, answers.next()).await.ok().flatten();
        Ok(answer.map(|answer| NodeId(String::from_utf8_lossy(&answer.payload).into())))
    }

    /// Never returns.
    pub async fn take_offers(&self, worker: &NodeId, has_room: impl Fn() -> bool) {
        loop {
            if let Err(error) = self.take_for_a_while(worker, &has_room).await {
                tracing::debug!("{error}");
                sleep(PULL_FOR).await;
            }
        }
    }

    async fn take_for_a_while(&self, worker: &NodeId, has_room: &impl Fn() -> bool) -> Result<()> {
        let (client, renewal) = (self.connector.service().await?, self.connector.renewal());
        let config = pull::Config {
            durable_name: Some(CONSUMER.into()),
            ack_wait: PULL_FOR,
            ..Default::default()
        };
        let consumer: PullConsumer = stream(&client)
            .await?
            .get_or_create_consumer(CONSUMER, config)
            .await
            .map_err(failed)?;
        // The connection was at most half way through its life already.
        let began = tokio::time::Instant::now();
        while is_connected(&client) && renewal.is_none_or(|at| began.elapsed() < (at - began) / 2) {
            if !has_room() {
                sleep(PULL_FOR).await;
                continue;
            }
            let mut batch = consumer
                .batch()
                .max_messages(1)
                .expires(PULL_FOR)
                .messages()
                .await
                .map_err(failed)?;
            let Some(offer) = batch.next().await.transpose().map_err(failed)? else { continue };
            if has_room() {
                let inbox = String::from_utf8_lossy(&offer.payload).into_owned();
                client.publish(inbox, worker.to_string().into()).await.map_err(failed)?;
                offer.ack().await.map_err(failed)?;
            } else {
                offer.ack_with(AckKind::Nak(None)).await.map_err(failed)?;
            }
        }
        Ok(())
    }
}
