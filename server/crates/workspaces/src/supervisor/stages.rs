//! A stage is a sandbox beside the workspace's own, with the files of one checkpoint. It goes
//! through the gate under the workspace's rules, and nothing that it writes comes back.

use std::path::PathBuf;
use std::sync::Arc;

use choir_api::{Moment, Release, ReleaseId, Service};
use choir_daemon_rpc::{Sandbox, SandboxError, calls};
use choir_history::Tree;
use choir_sandbox::{Role, stage_folder};
use futures::future::BoxFuture;

use super::Supervisor;
use crate::egress::SandboxEgress;
use crate::removing::remove_folder;
use crate::{HistoryReader, Result};

/// Beside the stage's files, where its sandbox cannot see it.
const BUILT_MARK: &str = "built";

/// Dropping it ends its sandbox.
pub struct Stage {
    pub sandbox: Arc<Sandbox>,
    /// Whether an earlier start left it ready to serve.
    pub is_built: bool,
    /// The environment's, as a shell line.
    pub setup: Option<String>,
    services: Vec<Service>,
    folder: PathBuf,
}

impl Supervisor {
    pub fn stage<'a>(self: &'a Arc<Self>, release: &'a Release) -> BoxFuture<'a, Result<Stage>> {
        Box::pin(async move {
            let services = &self.context.services;
            self.context.require_open()?;
            services.require_held(&self.context.info.id).await?;
            let slot = self.quota.take_stage(&self.context.owner, services.sandboxes_a_user)?;
            let folder = services.folder.join(stage_folder(&self.context.info.id, &release.id));
            let is_built = folder.join(BUILT_MARK).exists();
            if !is_built {
                self.remove_stage(&release.id).await;
            }
            // Even where the files are elsewhere, it marks that there are some.
            std::fs::create_dir_all(&folder).map_err(|error| SandboxError::Fault(error.into()))?;
            let environment = self.context.in_effect();
            self.context.require_built(&environment)?;
            let role = Role::Stage {
                workspace: self.context.info.id.clone(),
                release: release.id.clone(),
                root: environment.root_fs(),
            };
            let sandbox = Arc::new(choir_sandbox::start(&*self.context.provider, role).await?);
            let setup = environment.declaration.as_ref().and_then(|it| it.setup.as_ref());
            let (setup, services) =
                (setup.map(|line| format!("set -e; {line}")), environment.services().to_vec());
            let (stage, policy) = (
                Stage { sandbox: sandbox.clone(), is_built, setup, services, folder },
                Arc::new(SandboxEgress::new(self.egress.clone(), &sandbox)),
            );
            self.set_variables(&sandbox, &policy, &environment, &self.provisions().await?).await?;
            let closed = self.context.closed.clone();
            tokio::spawn(async move {
                closed.run_until_cancelled(policy.serve()).await;
                sandbox.stop();
                drop((slot, environment));
            });
            if !is_built {
                let tree = HistoryReader { context: self.context.clone() }
                    .tree_at(&Moment {
                        checkpoint_id: release.checkpoint_id.clone(),
                        before: false,
                    })
                    .await?;
                let sandbox = stage.sandbox.clone();
                self.context
                    .with_history(move |history| {
                        history.apply(&sandbox, (Tree::empty(), tree), false)
                    })
                    .await?;
            }
            stage.start_services().await?;
            Ok(stage)
        })
    }

    pub async fn remove_stage(&self, release: &ReleaseId) {
        let (folder, role) = (
            self.context.services.folder.join(stage_folder(&self.context.info.id, release)),
            Role::Stage {
                workspace: self.context.info.id.clone(),
                release: release.clone(),
                root: None,
            },
        );
        // Its folder is on its way to another node, and must not change.
        if self.context.retirement.get().is_some() || !folder.exists() {
            return;
        }
        if let Err(error) = self.context.provider.discard(&role).await {
            tracing::warn!(workspace = %self.context.info.id, "a release's files were not removed: {error}");
        }
        remove_folder(folder).await;
    }

    /// Each release is built again when it is next wanted.
    pub(crate) fn forget_builds(&self) {
        let releases = self
            .context
            .services
            .folder
            .join(stage_folder(&self.context.info.id, &String::new().into()));
        for release in std::fs::read_dir(releases).into_iter().flatten().flatten() {
            let _ = std::fs::remove_file(release.path().join(BUILT_MARK));
        }
    }
}

impl Stage {
    /// Those that are not ready. One may need what the build installs.
    pub async fn start_services(&self) -> Result<()> {
        if !self.services.is_empty() {
            self.sandbox.call(calls::SetServices(self.services.clone())).await?;
            self.sandbox.call_slow(calls::AwaitServices).await?;
        }
        Ok(())
    }

    /// Once what the build wrote is on disk.
    pub async fn mark_built(&self) -> Result<()> {
        let folder = self.folder.clone();
        let mark = move || {
            rustix::fs::syncfs(std::fs::File::open(&folder)?)?;
            std::fs::write(folder.join(BUILT_MARK), "")
        };
        let marked = choir_base::joined(tokio::task::spawn_blocking(mark).await);
        Ok(marked.map_err(|error| SandboxError::Fault(error.into()))?)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.sandbox.stop();
    }
}
