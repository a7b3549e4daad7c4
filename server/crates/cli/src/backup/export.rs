//! `choir workspace export`: plain files, and an ordinary git repository of their history.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use choir_api::{WorkspaceId, plural, wire_name};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_history::{Commit, History, Tree};

pub async fn export(settings: Settings, id: WorkspaceId, folder: &Path) -> Result<()> {
    let data = DataFolder::existing(&settings)?;
    let store = data.store().await?;
    let held: Vec<_> =
        store.workspaces_on(data.node()?.as_ref()).await?.into_iter().map(|(_, one)| one).collect();
    let workspace = held.iter().find(|one| one.id == id).cloned().with_context(|| {
        format!(
            "Name the workspace by its id. This data folder holds:{}",
            crate::remote::listed(&held)
        )
    })?;
    std::fs::DirBuilder::new().mode(0o700).create(folder).map_err(|error| {
        anyhow!("{} cannot be made: {error}. Name a new folder.", folder.display())
    })?;

    let history = History::new(&choir_workspaces::repository_in(&data.workspaces(), &id));
    history.hold()?;
    let commit = |one: choir_store::StoredCheckpoint| {
        Ok(Commit {
            tree: Tree::parse(&one.tree)?,
            author: wire_name(&one.info.author.kind),
            at_ms: one.info.created_at,
            message: one.info.label,
        })
    };
    let commits: Vec<Commit> = store
        .checkpoints(
            &id,
            &choir_store::CheckpointFilter { with_folded: true, ..Default::default() },
            usize::MAX,
        )
        .await?
        .into_iter()
        .rev()
        .map(commit)
        .collect::<Result<_>>()?;
    history.export(&folder.join("history.git"), &commits)?;
    drop(history);
    println!("{}/history.git has {}.", folder.display(), plural(commits.len(), "commit"));

    let files = workspace
        .linked_folder
        .map_or_else(|| data.workspaces().join(id.as_str()).join("files"), Into::into);
    if !files.exists() {
        println!(
            "Its files are not on this machine. A clone of that repository has those that history holds."
        );
        return Ok(());
    }
    copy(&settings, &files, &folder.join("files")).await.map_err(|error| {
        anyhow!("Its files were not all copied: {error}. Fix that, and export to a new folder.")
    })?;
    println!("{}/files has its files.", folder.display());
    Ok(())
}

/// The copy is the caller's, so no file in it keeps the right to run as its owner.
async fn copy(settings: &Settings, from: &Path, to: &Path) -> Result<()> {
    std::fs::create_dir(to)?;
    let mut packing = super::pack(settings)
        .arg("--directory")
        .arg(from)
        .args(["--mode=ug-s", "--file=-", "."])
        .stdout(Stdio::piped())
        .spawn()?;
    let archive: Stdio = packing.stdout.take().context("tar gave no output")?.try_into()?;
    let flags = [
        "--extract",
        "--no-same-owner",
        "--preserve-permissions",
        "--warning=no-timestamp",
        "--file=-",
        "--directory",
    ];
    let unpacking = super::tar(settings).args(flags).arg(to).stdin(archive).spawn();
    tokio::try_join!(super::finished(unpacking), super::finished(Ok(packing))).map(drop)
}
