//! Making a folder an exact copy of the workspace at one checkpoint, while people go on writing.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{Tier, WsPath};
use choir_daemon_rpc::{Rescan, Sandbox, SandboxError, calls};
use choir_history::{History, Tree};
use choir_sandbox::{MirrorSource, Role};
use tokio::time::Instant;

use super::{Probes, ScratchFolder};
use crate::environment::InEffect;
use crate::{Result, WorkspaceError};

const PASSES: usize = 4;
const LONGEST_SETTLING: Duration = Duration::from_millis(1100);

/// What probes lie over. It does not change for as long as this is held.
pub struct Base {
    /// Exactly what its files are, beside what history does not hold.
    pub tree: Tree,
    pub(super) probes: Arc<Probes>,
    pub(super) folder: Arc<ScratchFolder>,
    pub(super) environment: InEffect,
    /// Until then, a file that a probe writes could seem as old as what was built from it.
    pub(super) settles_at: Instant,
}

impl Base {
    pub(super) async fn fill(
        probes: Arc<Probes>,
        folder: Arc<ScratchFolder>,
        is_urgent: bool,
    ) -> Result<Self> {
        let environment = probes.context.in_effect();
        probes.context.require_built(&environment)?;
        let (tree, settles_at, _) = probes.mirror(&folder, is_urgent).await?;
        let base = Self { tree, probes, folder, environment, settles_at };
        base.set_up_services().await.map(|()| base)
    }
}

impl Probes {
    pub(super) async fn checkpoint(&self) -> Result<Tree> {
        let mut recorder = self.supervisor.recorder().await?;
        recorder.rescan = Rescan::Always;
        recorder.record_others().await?;
        recorder.newest_tree().await
    }

    /// A pass is exact if nothing changed since before the checkpoint. Otherwise, what the next
    /// pass finds changed is in doubt, and is written from history.
    async fn mirror(
        &self,
        folder: &ScratchFolder,
        is_urgent: bool,
    ) -> Result<(Tree, Instant, Arc<Sandbox>)> {
        // Its folders are made when it first starts.
        let _running = self.supervisor.lease().await?;
        let linked_folder = self.context.info.linked_folder.as_ref().map(Into::into);
        let source = MirrorSource::Workspace { linked_folder };
        let role = Role::Mirror { into: folder.id.clone(), source, is_urgent };
        let sandbox = Arc::new(choir_sandbox::start(&*self.context.provider, role).await?);
        for pass in 0..PASSES {
            let tree = self.checkpoint().await?;
            let mirrored = sandbox.call_slow(calls::Mirror { with_whole_home: false }).await?;
            match mirrored.changed.filter(|_| pass > 0) {
                _ if mirrored.was_quiet => {}
                Some(doubtful) => self.rewrite(&sandbox, tree, doubtful).await?,
                None => continue,
            }
            return Ok((tree, Instant::now() + mirrored.settles_in.min(LONGEST_SETTLING), sandbox));
        }
        Err(WorkspaceError::TooBusyToCopy)
    }

    async fn rewrite(
        &self,
        sandbox: &Arc<Sandbox>,
        tree: Tree,
        doubtful: Vec<WsPath>,
    ) -> Result<()> {
        let sandbox = sandbox.clone();
        let rewrite = move |history: &mut History| history.rewrite(&sandbox, tree, doubtful);
        self.context.with_history(rewrite).await?.then_some(()).ok_or(WorkspaceError::TooBusyToCopy)
    }

    /// Whether [`give_away`](Self::give_away) can make the files of a copy.
    pub(crate) fn can_give_away(&self) -> bool {
        // A linked folder's base belongs to that folder's owner.
        matches!(self.context.provider.tier(), Tier::Bubblewrap | Tier::Vm)
            && self.context.info.linked_folder.is_none()
    }

    /// Makes `files` and `home` in `into`, and returns what they hold. It takes the kept base if it can.
    pub(crate) async fn give_away(&self, into: &Path) -> Result<Tree> {
        // A proof may be filling one, at its leisure.
        let folder = match self.kept.try_lock() {
            Ok(mut kept) => self.spare_folder(&mut kept).await,
            Err(_) => Arc::new(ScratchFolder::new(self.context.clone())),
        };
        let (tree, _, sandbox) = self.mirror(&folder, true).await?;
        sandbox.call_slow(calls::SyncDisk).await?;
        let hand_over = async {
            std::fs::create_dir_all(into)?;
            for part in ["home", "files"] {
                crate::remove_folder(into.join(part)).await;
                std::fs::rename(folder.path().join(part), into.join(part))?;
            }
            std::fs::File::open(into)?.sync_all()
        };
        hand_over.await.map_err(|error| SandboxError::Fault(error.into()))?;
        Ok(tree)
    }
}
