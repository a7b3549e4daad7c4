//! Filling a copy with its repository alone.

use std::sync::Arc;

use choir_api::{ExecRequest, WsPath, headline, limits};
use choir_base::new_id;

use crate::creation::clone_failure;
use crate::{Execution, Result, Workspace, WorkspaceError, exec_spec};

const CHECK_OUT: &str = include_str!("check-out.sh");

impl Workspace {
    /// From the newest snapshot of its source, if there is one. Returns the commit.
    pub async fn check_out(&self, branch: &str) -> Result<String> {
        if self.environment.in_effect().root.is_some_and(|root| !root.built.has_git) {
            let why = "The project's environment has no git. Add `git` to its `packages`, and apply that.";
            return Err(WorkspaceError::CloneFailed(why.into()));
        }
        self.context.environment.lock().needs_setup = true;
        let snapshots = self.context.services.store.snapshots(&self.owner).await?;
        let is_here = |one: &&choir_api::Snapshot| {
            self.context.services.snapshots.join(one.id.as_str()).exists()
        };
        if let Some(snapshot) =
            snapshots.iter().filter(is_here).find(|one| one.workspace_id == self.info.copy_of)
        {
            self.unpack(snapshot).await?;
        }
        let request = ExecRequest {
            args: Some(vec![self.info.clone_url.clone().unwrap_or_default(), branch.into()]),
            timeout_ms: Some(limits::EXEC_MAX_TIMEOUT_MS),
            ..ExecRequest::shell(CHECK_OUT)
        };
        let label = headline(&format!("Checked out {branch}"));
        let fetch = async |sandbox: Arc<_>| {
            Execution::start(&sandbox, exec_spec(&request, new_id())?).await?.reply().await
        };
        let reply = self.files.as_person(&label, vec![WsPath::root()], fetch).await?;
        let commit = reply.stdout.trim();
        if reply.exit_code != 0
            || commit.len() < 40
            || !commit.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            return Err(clone_failure(&reply));
        }
        self.mark_base(&label).await.map(|()| commit.into())
    }
}
