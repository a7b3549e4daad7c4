//! Starting one probe.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use choir_api::{ExecRequest, limits};
use choir_base::new_id;
use choir_daemon_rpc::{Sandbox, SandboxError, calls};
use choir_history::{History, Tree};
use choir_sandbox::{MirrorSource, ProbeLayout, Role};

use super::{Base, Probes, ScratchFolder};
use crate::egress::{Purpose, SandboxEgress};
use crate::{Execution, Result, WorkspaceError, exec_spec};

/// A tree that is made up is never saved, so it is made again wherever it is needed.
pub type MakeTree = Arc<dyn Fn(&mut History) -> choir_history::Result<Tree> + Send + Sync>;

/// Dropping it ends its sandbox, and removes all that was written there.
pub struct Probe {
    pub sandbox: Arc<Sandbox>,
    pub is_overlay: bool,
    _folder: ScratchFolder,
}

impl Base {
    /// `as_whole_copy` is slow, and is for a command that renames a folder, which most overlays refuse.
    pub async fn probe(&self, make: MakeTree, as_whole_copy: bool) -> Result<Probe> {
        let probe = self.start(as_whole_copy, false).await?;
        let (sandbox, from) = (probe.sandbox.clone(), self.tree);
        tokio::time::sleep_until(self.settles_at).await;
        let write = move |history: &mut History| {
            let goal = make(history)?;
            history.overwrite(&sandbox, (from, goal))
        };
        if !self.probes.context.with_history(write).await? {
            return Err(SandboxError::start("The probe's files could not all be written.").into());
        }
        self.start_services(&probe).await.map(|()| probe)
    }

    /// Services start with no data, and the environment's set-up makes their tables. The base keeps those.
    pub(super) async fn set_up_services(&self) -> Result<()> {
        let declared = self.environment.declaration.as_ref();
        let setup = declared.and_then(|it| it.setup.as_ref());
        let Some(line) = setup.filter(|_| !self.environment.services().is_empty()) else {
            return Ok(());
        };
        let probe = self.start(false, true).await?;
        self.start_services(&probe).await?;
        let timeout_ms = Some(limits::EXEC_MAX_TIMEOUT_MS);
        let request = ExecRequest { timeout_ms, ..ExecRequest::shell(&format!("set -e; {line}")) };
        let reply =
            Execution::start(&probe.sandbox, exec_spec(&request, new_id())?).await?.reply().await?;
        if reply.exit_code != 0 {
            let said = reply.stderr.lines().last().map(choir_api::headline).unwrap_or_default();
            return Err(WorkspaceError::BuildFailed(format!(
                "The environment's set-up fails in a probe: {said}"
            )));
        }
        Ok(probe.sandbox.call(calls::SetServices(Vec::new())).await?)
    }

    async fn start_services(&self, probe: &Probe) -> Result<()> {
        if !self.environment.services().is_empty() {
            probe.sandbox.call(calls::SetServices(self.environment.services().into())).await?;
            probe.sandbox.call_slow(calls::AwaitServices).await?;
        }
        Ok(())
    }

    async fn start(&self, as_whole_copy: bool, has_bases_home: bool) -> Result<Probe> {
        let Probes { context, supervisor, egress, lacks_overlays, .. } = &*self.probes;
        context.require_open()?;
        let is_overlay = !as_whole_copy && !lacks_overlays.load(Ordering::Relaxed);
        let layout = ProbeLayout { is_overlay, has_bases_home };
        let (launched, provisions) = tokio::join!(self.launch(layout), supervisor.provisions());
        let probe = match launched {
            Err(WorkspaceError::Sandbox(SandboxError::Start(why))) if is_overlay => {
                let probe = self.launch(ProbeLayout { is_overlay: false, ..layout }).await?;
                tracing::info!(workspace = %context.info.id, "probes will be whole copies: {why}");
                lacks_overlays.store(true, Ordering::Relaxed);
                probe
            }
            launched => launched?,
        };
        let policy = SandboxEgress::new(egress.clone(), &probe.sandbox).for_purpose(Purpose::Probe);
        supervisor.set_variables(&probe.sandbox, &policy, &self.environment, &provisions?).await?;
        tokio::spawn(async move { Arc::new(policy).serve().await });
        Ok(probe)
    }

    async fn launch(&self, layout: ProbeLayout) -> Result<Probe> {
        let (context, base) = (&self.probes.context, self.folder.id.clone());
        let folder = ScratchFolder::new(context.clone());
        if !layout.is_overlay {
            let source = MirrorSource::Base(base.clone());
            let role = Role::Mirror { into: folder.id.clone(), source, is_urgent: false };
            let mirror = choir_sandbox::start(&*context.provider, role).await?;
            mirror.call_slow(calls::Mirror { with_whole_home: true }).await?;
        }
        let role =
            Role::Probe { own: folder.id.clone(), base, layout, root: self.environment.root_fs() };
        let sandbox = Arc::new(choir_sandbox::start(&*context.provider, role).await?);
        Ok(Probe { sandbox, is_overlay: layout.is_overlay, _folder: folder })
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.sandbox.stop();
    }
}
