//! Becoming a node, and saying again and again that it is alive.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_base::new_id;
use choir_store::{Node, Store};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{Cluster, ClusterError, Identity, Result, link};

const BEAT_EVERY: Duration = Duration::from_secs(1);

pub struct Enrolment {
    pub name: String,
    pub is_worker: bool,
    /// Where others reach its link.
    pub address: String,
    pub patience: Duration,
}

impl Cluster {
    /// It counts as down, if it was, until [`set_up`](Self::set_up).
    pub async fn enrol(
        store: Store,
        identity: Arc<Identity>,
        enrolment: Enrolment,
    ) -> Result<Arc<Self>> {
        let Enrolment { name, is_worker, address, patience } = enrolment;
        match store.nodes().await?.into_iter().find(|node| node.id == identity.id) {
            None if is_worker => {
                return Err(ClusterError::Refused("This worker has been removed. Join again with a token from `choir worker token`.".into()));
            }
            Some(twin)
                if twin.address != address
                    && link::connect(&identity, &twin.id, &twin.address).await.is_ok() =>
            {
                return Err(ClusterError::Refused(format!(
                    "{} is running at {} with a copy of this data folder. Stop it, or start this one with an empty folder.",
                    twin.name, twin.address
                )));
            }
            _ => {}
        }
        let (life, mut tx): (String, _) = (new_id(), store.write_for_cluster().await?);
        tx.enrol_node(&identity.id, &name, is_worker, &address, &life).await?;
        tx.commit().await?;
        let (nodes, beats) = (
            watch::Sender::new(store.nodes().await?),
            Mutex::new((Instant::now(), Instant::now())),
        );
        let cluster = Arc::new(Self {
            identity,
            store,
            life,
            patience,
            nodes,
            beats,
            link: Default::default(),
        });
        tokio::spawn(cluster.clone().beat());
        Ok(cluster)
    }

    /// Returns whether that is a change.
    pub async fn set_up(&self, up: bool) -> Result<bool> {
        match self.me() {
            Some(me) => self.mark(&me, up, Duration::ZERO).await,
            None => Ok(false),
        }
    }

    /// Marks as down the nodes that have fallen silent, and returns them.
    pub async fn find_lost(&self) -> Result<Vec<Node>> {
        // After an outage of the database, all have been silent.
        let (mut lost, can_judge) = (Vec::new(), self.beats.lock().0.elapsed() > self.patience);
        for node in
            self.nodes().into_iter().filter(|node| can_judge && node.up && !self.answers(node))
        {
            lost.extend(self.mark(&node, false, self.patience).await?.then_some(node));
        }
        Ok(lost)
    }

    async fn mark(&self, node: &Node, up: bool, silent_for: Duration) -> Result<bool> {
        let mut tx = self.store.write_for_cluster().await?;
        let changed = tx.set_node_up(node, up, silent_for).await?;
        tx.commit().await?;
        self.refresh().await.map(|()| changed)
    }

    async fn beat(self: Arc<Self>) {
        loop {
            tokio::time::sleep(BEAT_EVERY).await;
            let beaten = async {
                self.store
                    .beat(self.id(), &self.life)
                    .await
                    .map_err(Into::into)
                    .and(self.refresh().await)
            };
            if let Ok(Ok(())) = tokio::time::timeout(self.patience, beaten).await {
                let (now, mut beats) = (Instant::now(), self.beats.lock());
                *beats = (if now - beats.1 > self.patience / 2 { now } else { beats.0 }, now);
            }
        }
    }
}
