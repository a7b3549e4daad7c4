//! `choir history verify`: reads all that the checkpoints name.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use choir_api::{WorkspaceId, plural};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_history::{History, Tree};

pub async fn verify(settings: Settings, only: Option<String>) -> Result<()> {
    let data = DataFolder::existing(&settings)?;
    let (store, only) = (data.store().await?, only.map(WorkspaceId));
    let mut workspaces: Vec<_> = store
        .workspaces_on(data.node()?.as_ref())
        .await?
        .into_iter()
        .map(|(_, workspace)| workspace)
        .collect();
    workspaces.retain(|workspace| only.as_ref().is_none_or(|id| *id == workspace.id));
    ensure!(
        only.is_none() || !workspaces.is_empty(),
        "This data folder holds no such workspace. Leave the id out to verify them all."
    );
    if store.is_shared() {
        println!("Only this node's workspaces are read. Run this on each of the others too.");
    }
    let mut damaged = 0;
    for workspace in workspaces {
        let history =
            History::new(&choir_workspaces::repository_in(&data.workspaces(), &workspace.id));
        // Before the rows are read, so that a running server prunes nothing that they name.
        history.hold()?;
        let (mut checkpoints, mut sound) =
            (store.all_checkpoints(&workspace.id).await?, HashSet::new());
        checkpoints.retain(|one| !one.thinned);
        println!(
            "{} {}: {}",
            workspace.id,
            workspace.name,
            plural(checkpoints.len(), "checkpoint")
        );
        for checkpoint in checkpoints {
            let trees = [Tree::parse(&checkpoint.tree)?, Tree::parse(&checkpoint.base_tree)?];
            if let Some(path) = trees.into_iter().find_map(|tree| history.verify(tree, &mut sound))
            {
                println!(
                    "  {} {:?} cannot give /{}",
                    checkpoint.info.id,
                    checkpoint.info.label,
                    path.to_string().escape_debug()
                );
                damaged += 1;
            }
        }
    }
    ensure!(
        damaged == 0,
        "History is damaged in {}. The workspaces' own files are not affected. Copy history.git back from a backup.",
        plural(damaged, "checkpoint")
    );
    println!("History is sound.");
    Ok(())
}
