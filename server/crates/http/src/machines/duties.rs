//! What a node keeps doing for the others.

use anyhow::{Result, bail};
use choir_api::WorkspaceChange;
use choir_cluster::{Call, Cluster};
use choir_store::Node;

use crate::App;

const LEAST_FREE_MEMORY_BYTES: u64 = 512 << 20;

pub async fn come_up(app: &App, cluster: &Cluster) -> Result<()> {
    if cluster.set_up(true).await? {
        app.workspaces.announce_host(cluster.id(), WorkspaceChange::HostUp).await?;
    }
    Ok(())
}

pub async fn go_down(app: &App, cluster: &Cluster) -> Result<()> {
    if cluster.set_up(false).await? {
        app.workspaces.announce_host(cluster.id(), WorkspaceChange::HostDown).await?;
    }
    Ok(())
}

/// Returns once this process is no longer the node that it was.
pub async fn keep(app: &App, cluster: &Cluster) -> Result<()> {
    let mut beats = cluster.watch();
    loop {
        beats.changed().await?;
        let outcome = match cluster.me() {
            None => bail!(
                "This node was removed, or another process has taken its place, so it has stopped."
            ),
            Some(me) if !me.up => {
                tracing::warn!(
                    "The other nodes took this one for dead. Its runs are stopped, as they were told."
                );
                app.runs.shut_down().await;
                come_up(app, cluster).await
            }
            Some(_) => tidy(app, cluster).await,
        };
        if let Err(error) = outcome {
            tracing::error!("A node's state was not recorded: {error}");
        }
        beats.mark_unchanged();
    }
}

async fn tidy(app: &App, cluster: &Cluster) -> Result<()> {
    // In case this node missed the call.
    for owner in app.store.disabled_at_work(cluster.id()).await? {
        app.runs.stop_all_of(&owner).await?;
    }
    if cluster.leads() { close_after_the_lost(app, cluster).await } else { Ok(()) }
}

/// Their workspaces stay theirs. Nobody else has the files, and the node may only be cut off.
async fn close_after_the_lost(app: &App, cluster: &Cluster) -> Result<()> {
    for node in cluster.find_lost().await? {
        tracing::warn!("{} has stopped answering.", node.name);
        app.workspaces.announce_host(&node.id, WorkspaceChange::HostDown).await?;
    }
    for Node { id, name, .. } in
        cluster.nodes().into_iter().filter(|node| !node.up && node.workspaces > 0)
    {
        let (runs, approvals) = (
            app.store.unfinished_runs(Some(&id)).await?,
            app.approvals.pending_on(Some(&id)).await?,
        );
        // If it has come back, these may be new.
        if (runs.is_empty() && approvals.is_empty())
            || app.store.nodes().await?.iter().any(|node| node.id == id && node.up)
        {
            continue;
        }
        for (owner, approval) in approvals {
            app.approvals.withdraw(&owner, approval).await?;
        }
        for (owner, run) in runs {
            app.runs.abandon(&owner, run, &name).await?;
        }
    }
    Ok(())
}

pub async fn relay_revocations(app: &App, cluster: &Cluster) {
    loop {
        app.accounts.rechecked().await;
        cluster.ask_others::<()>(Call::Recheck).await;
    }
}

/// Never returns.
pub async fn take_work(app: &App, cluster: &Cluster, free_floor_bytes: u64) {
    let has_room = || {
        cluster.me().is_some_and(|me| me.up && !me.draining)
            && app.workspaces.free_bytes() > 2 * free_floor_bytes
            && choir_config::memory_in("/proc/meminfo", "MemAvailable:") > LEAST_FREE_MEMORY_BYTES
    };
    match app.events.bus().filter(|_| cluster.me().is_some_and(|me| me.is_worker)) {
        Some(bus) => bus.take_offers(cluster.id(), has_room).await,
        None => std::future::pending().await,
    }
}
