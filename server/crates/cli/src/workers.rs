//! `choir worker …`: looking after the nodes. These work on the database.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use choir_api::{Event, plural};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_events::Events;
use choir_store::{Node, Store};
use clap::Subcommand;

#[derive(Subcommand)]
pub enum WorkerCommand {
    /// Print a token with which one worker can join, within an hour
    Token,
    /// List the servers and workers
    List,
    /// Move a node's workspaces to the others, and give it no more
    Drain { name: String },
    /// Let a drained node take workspaces again
    Resume { name: String },
    /// Forget a node, so that its key opens nothing
    Remove {
        name: String,
        /// For a machine that is gone for good: destroy the workspaces that it held
        #[arg(long)]
        lose_workspaces: bool,
    },
}

impl WorkerCommand {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let data = DataFolder::create(&settings)?;
        ensure!(
            data.database_url().is_some(),
            "Workers need PostgreSQL. Set CHOIR_DATABASE_URL, after `choir database move` if there is data to keep."
        );
        let store = data.store().await?;
        match self {
            Self::Token => println!("{}", choir_cluster::issue_token(&store).await?),
            Self::List => list(store.nodes().await?),
            Self::Drain { name } => drain(&store, &name).await?,
            Self::Resume { name } => {
                set_draining(&store, &named(&store, &name).await?, false).await?
            }
            Self::Remove { name, lose_workspaces } => {
                remove(&store, named(&store, &name).await?, lose_workspaces).await?
            }
        }
        Ok(())
    }
}

fn list(mut nodes: Vec<Node>) {
    nodes.sort_by(|a, b| (a.is_worker, &a.name).cmp(&(b.is_worker, &b.name)));
    let width = nodes.iter().map(|node| node.name.chars().count()).max().unwrap_or(0);
    for Node { name, is_worker, up, draining, address, workspaces, .. } in nodes {
        let state = match (up, draining, workspaces) {
            (false, ..) => "down",
            (_, true, 0) => "drained",
            (_, true, _) => "draining",
            _ => "up",
        };
        let role = if is_worker { "worker" } else { "server" };
        println!(
            "{name:<width$}  {role}  {state:<8}  {address:<21}  {}",
            plural(workspaces as usize, "workspace")
        );
    }
}

async fn named(store: &Store, name: &str) -> Result<Node> {
    store.nodes().await?.into_iter().find(|node| node.name == name).with_context(|| {
        format!("No node is called {name}. `choir worker list` gives their names.")
    })
}

async fn set_draining(store: &Store, node: &Node, draining: bool) -> Result<()> {
    let mut tx = store.write_for_key(node.id.as_str()).await?;
    tx.set_node_draining(&node.id, draining).await?;
    Ok(tx.commit().await?)
}

async fn drain(store: &Store, name: &str) -> Result<()> {
    let (node, takers) = (named(store, name).await?, Node::takers(store.nodes().await?));
    ensure!(
        node.workspaces == 0 || takers.iter().any(|one| one.id != node.id),
        "No other node can take the workspaces of {name}. Add a worker first."
    );
    set_draining(store, &node, true).await?;
    let mut said = None;
    loop {
        let held = store.workspaces_on(Some(&node.id)).await?;
        let is_linked =
            |id| held.iter().any(|(_, one)| one.id == id && one.linked_folder.is_some());
        let staying = held
            .iter()
            .filter(|(_, one)| is_linked(one.copy_of.clone().unwrap_or(one.id.clone())))
            .count();
        let left = (held.len() - staying, store.snapshots_on(&node.id).await?.len());
        let now = named(store, name).await?;
        if left == (0, 0) && staying > 0 {
            bail!(
                "{name} still holds {} in linked folders, which cannot move. All else has.",
                plural(staying, "workspace")
            );
        } else if left == (0, 0) {
            println!("{name} is drained.");
            return Ok(());
        }
        ensure!(
            now.up && now.draining,
            "{name} is down or was resumed, and only it can hand its workspaces over. Start it, and drain it again."
        );
        if said.replace(left) != Some(left) {
            eprintln!(
                "{} and {} to go. Its log says if one is held up.",
                plural(left.0, "workspace"),
                plural(left.1, "snapshot")
            );
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn remove(store: &Store, node: Node, lose_workspaces: bool) -> Result<()> {
    let (name, events) = (&node.name, Events::new(store.clone()));
    ensure!(
        !lose_workspaces || !node.up,
        "{name} is up, so its workspaces need not be lost. Drain it instead."
    );
    for (owner, workspace) in
        store.workspaces_on(Some(&node.id)).await?.into_iter().filter(|_| lose_workspaces)
    {
        let id = workspace.id.clone();
        let mut destroyed = events.begin(&owner, Event::WorkspaceDestroyed { workspace }).await?;
        destroyed.tx.destroy_workspace(&id).await?;
        destroyed.commit().await?;
    }
    // Under the lock, so that nothing arrives there meanwhile.
    let mut tx = store.write_for_cluster().await?;
    let is_empty = store.workspaces_on(Some(&node.id)).await?.is_empty()
        && (lose_workspaces || store.snapshots_on(&node.id).await?.is_empty());
    ensure!(
        is_empty,
        "{name} still holds workspaces or snapshots. Drain it first, or if it is gone for good, pass --lose-workspaces."
    );
    tx.delete_node(&node.id).await?;
    tx.commit().await?;
    println!(
        "{name} is removed. Wipe its data folder, which holds the database's password and secret.key."
    );
    Ok(())
}
