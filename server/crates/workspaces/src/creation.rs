//! Making workspaces, and destroying them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use choir_api::{
    CheckpointId, CopyState, Event, ExecRequest, Moment, NewWorkspace, Tier, User, UserId, WsPath,
    checked_name, limits,
};
use choir_base::{Vault, new_id, now_ms};
use choir_events::Events;
use choir_gate::Repository;
use choir_store::{Store, StoredWorkspace, Tx};
use futures::future::BoxFuture;

use crate::removing::remove_folder;
use crate::{Execution, Result, Workspace, WorkspaceError, Workspaces, exec_spec};

const WORKSPACES_A_USER: usize = 1000;
const CLONE_ERROR_CHARS: usize = 1000;

pub fn blank(name: &str) -> Result<StoredWorkspace> {
    let info = choir_api::Workspace {
        id: new_id(),
        name: checked_name(name)?.into(),
        linked_folder: None,
        clone_url: None,
        copy_of: None,
        tier: None,
        host: None,
        created_at: now_ms(),
    };
    Ok(StoredWorkspace { info, rules: None, sealed_login: None, environment: None })
}

/// Needs no sandbox, so the command line can call it too.
pub async fn register(
    store: &Store,
    events: &Events,
    owner: &UserId,
    new: &StoredWorkspace,
) -> Result<()> {
    // The checks follow the write lock, so that two requests cannot both pass them.
    let mut tx = store.write_for(owner).await?;
    if new.info.linked_folder.is_some() {
        tx.lock_key("linked folders").await?;
    }
    let mut created =
        events.begin_in(tx, owner, Event::WorkspaceCreated { workspace: new.info.clone() }).await?;
    let most = choir_api::Quotas::lower(store.quotas(owner).await?.workspaces, WORKSPACES_A_USER);
    if store.workspaces(owner).await?.len() >= most {
        return Err(WorkspaceError::TooMany(most, "workspaces"));
    }
    if let Some(folder) = new.info.linked_folder.as_ref().map(PathBuf::from) {
        // One sandbox could swap the other's folder for a link to anywhere on the host.
        let overlaps =
            |other: &String| folder.starts_with(other) || PathBuf::from(other).starts_with(&folder);
        if let Some(other) = store.linked_folders().await?.into_iter().find(overlaps) {
            return Err(WorkspaceError::Overlaps(other));
        }
    }
    created.tx.insert_workspace(owner, new).await?;
    Ok(created.commit().await?)
}

pub fn login_purpose(info: &choir_api::Workspace) -> String {
    format!("login of {} for {}", info.id, info.clone_url.as_deref().unwrap_or_default())
}

/// The server makes the connection, so only an admin's repository may be on its own network.
pub fn repository_of(stored: &StoredWorkspace, owner: &User, vault: &Vault) -> Option<Repository> {
    let mut repository = Repository::parse(stored.info.clone_url.as_ref()?, None).ok()?;
    repository.login = stored
        .sealed_login
        .as_ref()
        .and_then(|sealed| vault.unseal(sealed, &login_purpose(&stored.info)));
    repository.may_be_private = owner.admin;
    Some(repository)
}

impl Workspaces {
    /// If its files cannot be put there, no workspace is left behind.
    pub fn create<'a>(
        &'a self,
        owner: &'a User,
        request: NewWorkspace,
    ) -> BoxFuture<'a, Result<choir_api::Workspace>> {
        Box::pin(async move {
            let (services, mut new) = (&self.services, blank(&request.name)?);
            let refuse = |why: &str| WorkspaceError::BadRequest(why.into());
            let mut snapshot = None;
            match (request.clone_url.filter(|url| !url.trim().is_empty()), &request.snapshot_id) {
                (Some(_), Some(_)) => {
                    return Err(refuse("Give `clone_url` or `snapshot_id`, not both."));
                }
                (Some(url), None) => {
                    let repository =
                        Repository::parse(&url, request.clone_token.as_deref()).map_err(refuse)?;
                    new.info.clone_url = Some(repository.url);
                    new.sealed_login = repository
                        .login
                        .map(|login| services.vault.seal(&login, &login_purpose(&new.info)));
                }
                (None, Some(id)) => {
                    let found = services.store.snapshot(&owner.id, id).await?;
                    (snapshot, new.rules) =
                        Some(found.ok_or(WorkspaceError::NotFound("snapshot"))?).unzip();
                    new.environment = services.store.snapshot_environment(id).await?;
                }
                (None, None) => {}
            }
            self.require_maker(&owner.id, request.snapshot_id.as_ref()).await?;
            let tier = request.tier.unwrap_or(services.tiers.default_tier());
            services.check_offered(tier)?;
            // Its files still declare it, and the desktop then says why it cannot be applied.
            new.environment
                .take_if(|it| it.declaration.needs_root() && tier.refusal_of_roots().is_some());
            (new.info.tier, new.info.host) =
                (Some(tier).filter(|tier| *tier != Tier::Host), services.this_host()?);
            register(&services.store, &services.events, &owner.id, &new).await?;
            if new.info.clone_url.is_none() && snapshot.is_none() {
                return Ok(new.info);
            }

            let workspace = self.get(&owner.id, &new.info.id).await?;
            let filled = match snapshot {
                Some(snapshot) => workspace.unpack(&snapshot).await,
                None => workspace.clone_repository().await,
            };
            if filled.is_err() && !workspace.is_closed() {
                self.destroy(&workspace).await?;
            }
            filled.map(|()| new.info)
        })
    }

    /// A new workspace with the source's rules, and the files that a checkpoint of it holds.
    pub async fn fork(
        &self,
        source: &Workspace,
        checkpoint: &CheckpointId,
        name: &str,
    ) -> Result<choir_api::Workspace> {
        let source_name = source.name().await?;
        let label = format!(
            "Forked from {source_name}: {}",
            source.history.stored_checkpoint(checkpoint).await?.info.label
        );
        let tree = source
            .history
            .tree_at(&Moment { checkpoint_id: checkpoint.clone(), before: false })
            .await?;
        let mut new = StoredWorkspace { rules: Some(source.egress.rules()), ..blank(name)? };
        (new.info.tier, new.info.host) = (source.info.tier, self.services.this_host()?);
        register(&self.services.store, &self.services.events, &source.owner, &new).await?;
        let fork = self.get(&source.owner, &new.info.id).await?;
        let copy = async |sandbox: Arc<choir_daemon_rpc::Sandbox>| {
            source
                .context
                .with_history(move |history| {
                    history.apply(&sandbox, (choir_history::Tree::empty(), tree), false)
                })
                .await
        };
        let filled = fork.files.as_person(&label, vec![WsPath::root()], copy).await;
        if filled.is_err() && !fork.is_closed() {
            self.destroy(&fork).await?;
        }
        filled.map(|_| new.info)
    }

    pub async fn destroy(&self, workspace: &Workspace) -> Result<()> {
        self.close(workspace, CopyState::Dropped).await?;
        self.clear_away(workspace).await;
        Ok(())
    }

    /// Commits `tx`.
    pub(crate) async fn mark_destroyed(&self, tx: Tx, workspace: &Workspace) -> Result<()> {
        if workspace.context.retirement.get().is_some() {
            return Err(WorkspaceError::Moving);
        }
        let event = Event::WorkspaceDestroyed { workspace: workspace.info.clone() };
        let mut destroyed = self.services.events.begin_in(tx, &workspace.owner, event).await?;
        // A clone that Destroy has cut short gets here too.
        if destroyed.tx.destroy_workspace(&workspace.info.id).await? {
            destroyed.commit().await?;
        }
        workspace.context.closed.cancel();
        workspace.supervisor.interrupts.kill();
        self.forget(&workspace.info.id);
        Ok(())
    }

    /// Once it is closed and its runs have ended. What fails here is done later.
    pub fn clear_away<'a>(&'a self, workspace: &'a Workspace) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if workspace.info.copy_of.is_none()
                && let Err(error) =
                    self.services.store.erase(&workspace.owner, &workspace.info.id).await
            {
                tracing::error!(workspace = %workspace.info.id, "its records are not erased yet: {error}");
            }
            workspace.supervisor.abandon().await;
            let _no_checkpoint = workspace.checkpointer.pause().await;
            remove_remains(&self.services, workspace.info.id.clone()).await;
        })
    }

    /// What a crash left of destroyed workspaces, unfinished snapshots and unfinished moves.
    pub(crate) async fn remove_leftovers(&self) -> Result<()> {
        let services = &self.services;
        // Of any node, since a move that was cut short leaves a folder on both.
        for id in services.store.destroyed_workspaces().await? {
            if services.folder.join(id.as_str()).join(choir_sandbox::sprites::MARK).exists() {
                let services = services.clone();
                tokio::spawn(async move { remove_remains(&services, id).await });
            } else {
                remove_remains(services, id).await;
            }
        }
        let entries = [&services.folder, &services.snapshots]
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        let unfinished: Vec<PathBuf> =
            entries.map(|entry| entry.path()).filter(|path| path.extension().is_some()).collect();
        for folder in unfinished {
            remove_folder(folder).await;
        }
        Ok(())
    }
}

/// Its folder stays for as long as its sprite does, so that the next start tries again.
async fn remove_remains(services: &crate::Services, id: choir_api::WorkspaceId) {
    let folder = services.folder.join(id.as_str());
    if folder.exists() {
        match services
            .tiers
            .discard(&choir_sandbox::Role::Workspace { id, linked_folder: None, root: None })
            .await
        {
            Ok(()) if folder.join(choir_sandbox::sprites::MARK).exists() => {
                tracing::error!(
                    "{} is kept until its sprite can be destroyed. Allow the sprites tier again.",
                    folder.display()
                )
            }
            Ok(()) => remove_folder(folder).await,
            Err(error) => tracing::error!(
                "{} is kept until its sprite can be destroyed: {error}",
                folder.display()
            ),
        }
    }
}

impl Workspace {
    async fn clone_repository(&self) -> Result<()> {
        let url = self.info.clone_url.clone().unwrap_or_default();
        let args =
            ["GIT_TERMINAL_PROMPT=0", "git", "clone", "--quiet", "--", &url, "."].map(String::from);
        let request = ExecRequest {
            command: "env".into(),
            args: Some(args.into()),
            timeout_ms: Some(limits::EXEC_MAX_TIMEOUT_MS),
            ..Default::default()
        };
        self.files
            .as_person(&format!("Cloned {url}"), vec![WsPath::root()], async |sandbox| {
                let reply = Execution::start(&sandbox, exec_spec(&request, new_id())?)
                    .await?
                    .reply()
                    .await?;
                if reply.exit_code == 0 { Ok(()) } else { Err(clone_failure(&reply)) }
            })
            .await
    }
}

/// The gate's own word is plainer than git's account of it.
pub fn clone_failure(reply: &choir_api::ExecReply) -> WorkspaceError {
    let notice = reply
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("choir: ").or(line.strip_prefix("remote: ")));
    WorkspaceError::CloneFailed(
        notice.unwrap_or(reply.stderr.trim()).chars().take(CLONE_ERROR_CHARS).collect(),
    )
}
