//! Reading `choir.toml` from a workspace's history.

use choir_api::{CheckpointId, Moment, Verification, WsPath};
use choir_manifest::{FILE, Manifest, ManifestError};
use choir_workspaces::{Workspace, WorkspaceError};

/// With no checkpoint or no file, nothing is declared.
pub async fn manifest_at(
    workspace: &Workspace,
    checkpoint: Option<&CheckpointId>,
) -> choir_workspaces::Result<Result<Manifest, ManifestError>> {
    manifest_in(workspace, checkpoint.map(|id| Moment { checkpoint_id: id.clone(), before: false }))
        .await
}

pub async fn manifest_in(
    workspace: &Workspace,
    moment: Option<Moment>,
) -> choir_workspaces::Result<Result<Manifest, ManifestError>> {
    let Some(moment) = moment else { return Ok(Ok(Manifest::default())) };
    match workspace
        .history
        .file_at(
            &moment,
            WsPath::parse_mounted(FILE)?,
            choir_api::limits::MANIFEST_BYTES as u64 + 1,
        )
        .await
    {
        Err(WorkspaceError::NotFound(_)) => Ok(Ok(Manifest::default())),
        content => Ok(Manifest::parse(&content?)),
    }
}

pub async fn newest_manifest(
    workspace: &Workspace,
) -> choir_workspaces::Result<Result<Manifest, ManifestError>> {
    manifest_at(
        workspace,
        workspace.history.newest_checkpoint().await?.map(|newest| newest.id).as_ref(),
    )
    .await
}

pub async fn describe(workspace: &Workspace) -> choir_workspaces::Result<Verification> {
    let read = newest_manifest(workspace).await?;
    let problem = read.as_ref().err().map(ManifestError::to_string);
    let Manifest { on_failure, retries, verifiers, agents, .. } = read.unwrap_or_default();
    let suggested_command = match verifiers.is_empty() && problem.is_none() {
        true => crate::suggesting::test_command(workspace).await?,
        false => None,
    };
    let verifiers = verifiers.into_iter().map(|one| one.info).collect();
    Ok(Verification {
        verifiers,
        on_failure,
        retries,
        agents: agents.into_iter().map(|(name, _)| name).collect(),
        problem,
        suggested_command,
        last_good: workspace.history.last_good().await?,
    })
}
