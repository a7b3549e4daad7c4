//! A node that is being drained hands what it holds to others.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use choir_api::{Host, RunStatus, UserId, Workspace, WorkspaceId};
use choir_cluster::Cluster;

use crate::App;

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Each attempt stops the sandbox.
const RETRY_AFTER: Duration = Duration::from_secs(60);

struct Drain<'a> {
    app: &'a App,
    cluster: &'a Cluster,
    /// After this, runs are no longer waited for.
    deadline: Instant,
    failed: HashMap<String, Instant>,
}

/// Never returns.
pub async fn when_asked(app: &App, cluster: &Cluster, runs_end_within: Duration) {
    let mut is_first = true;
    loop {
        let mut drain = Drain {
            app,
            cluster,
            deadline: Instant::now() + runs_end_within,
            failed: HashMap::new(),
        };
        // A drain that was cut short may have left a copy behind its original.
        let mut is_unsettled = is_first;
        is_first = false;
        while drain.goes_on() || is_unsettled {
            match drain.round().await {
                Ok(has_strays) => is_unsettled = has_strays || drain.goes_on(),
                Err(error) => {
                    tracing::error!("Draining is held up: {error}");
                    tokio::time::sleep(10 * LOOK_EVERY).await;
                }
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

impl Drain<'_> {
    fn goes_on(&self) -> bool {
        self.cluster.me().is_some_and(|me| me.draining)
    }

    /// Returns whether a copy is still here whose original is not.
    async fn round(&mut self) -> Result<bool> {
        let (store, me) = (&self.app.store, self.cluster.id());
        self.failed.retain(|_, at| at.elapsed() < RETRY_AFTER);
        let mut held = store.workspaces_on(Some(me)).await?;
        let all: Vec<Workspace> = held.iter().map(|(_, one)| one.clone()).collect();
        held.retain(|(_, one)| {
            one.linked_folder.is_none() && !self.failed.contains_key(one.id.as_str())
        });
        for (owner, workspace) in held {
            if !self.goes_on() && workspace.copy_of.is_none() {
                continue;
            }
            // A merge reads both histories, so a copy goes with its original, and just after it.
            let is_family = |id: &WorkspaceId| {
                *id == workspace.id
                    || all
                        .iter()
                        .any(|one| one.id == *id && one.copy_of.as_ref() == Some(&workspace.id))
            };
            let is_busy = store
                .unfinished_runs(Some(me))
                .await?
                .iter()
                .any(|(_, run)| is_family(&run.workspace_id));
            let beside = self.host_of(workspace.copy_of.as_ref()).await?;
            if (is_busy && Instant::now() < self.deadline)
                || (workspace.copy_of.is_some() && beside.is_none())
            {
                continue;
            }
            let to = self.or_taker(beside).await?;
            let outcome = self.hand_over(&owner, &workspace.id, to).await;
            self.note(workspace.id.0, outcome);
        }
        let held = store.workspaces_on(Some(me)).await?;
        for snapshot in store.snapshots_on(me).await? {
            let is_waiting = held.iter().any(|(_, one)| {
                Some(&one.id) == snapshot.workspace_id.as_ref() && one.linked_folder.is_none()
            });
            if self.goes_on() && !is_waiting && !self.failed.contains_key(snapshot.id.as_str()) {
                let beside = self.host_of(snapshot.workspace_id.as_ref()).await?;
                let to =
                    self.or_taker(beside.filter(|host| {
                        self.cluster.takers().iter().any(|node| node.id == host.id)
                    }))
                    .await?;
                let outcome = self.app.workspaces.hand_over_snapshot(&snapshot, &to).await;
                self.note(snapshot.id.0, outcome);
            }
        }
        Ok(held
            .iter()
            .filter_map(|(_, one)| one.copy_of.as_ref())
            .any(|source| held.iter().all(|(_, one)| one.id != *source)))
    }

    async fn hand_over(
        &self,
        owner: &UserId,
        id: &WorkspaceId,
        to: Host,
    ) -> choir_workspaces::Result<()> {
        let workspace = self.app.workspaces.get(owner, id).await?;
        self.app.runs.stop_all_in(&workspace, RunStatus::Interrupted).await;
        workspace.placement.hand_over(to).await
    }

    /// Unless that is this node.
    async fn host_of(&self, workspace: Option<&WorkspaceId>) -> Result<Option<Host>> {
        let Some(workspace) = workspace else { return Ok(None) };
        Ok(self.app.store.host_of(workspace).await?.filter(|host| host.id != *self.cluster.id()))
    }

    async fn or_taker(&self, chosen: Option<Host>) -> Result<Host> {
        match chosen {
            Some(host) => Ok(host),
            None => {
                self.cluster.refresh().await?;
                Ok(self.cluster.find_taker(self.app.events.bus()).await?)
            }
        }
    }

    fn note(&mut self, id: String, outcome: choir_workspaces::Result<()>) {
        if let Err(error) = outcome {
            tracing::error!("{id} was not moved, and is tried again in a minute. {error}");
            self.failed.insert(id, Instant::now());
        }
    }
}
