//! Which declaration a workspace's sandboxes get.

use choir_api::Declaration;
use choir_environments::RootLease;
use choir_sandbox::{BUILT_ROOT, RootFs};
use choir_store::StoredEnvironment;

use crate::context::Context;
use crate::{Result, WorkspaceError};

#[derive(Default)]
pub struct EnvironmentState {
    pub applied: Option<StoredEnvironment>,
    /// In effect while its run tries it. It is never stored, so a crash leaves the old one.
    pub trial: Option<StoredEnvironment>,
    /// Its files came from elsewhere, without most of the home folder and the services' data.
    pub needs_setup: bool,
}

/// What one sandbox has.
#[derive(Default)]
pub struct InEffect {
    pub declaration: Option<Declaration>,
    pub root: Option<RootLease>,
}

impl InEffect {
    pub fn root_fs(&self) -> Option<RootFs> {
        self.root.as_ref().map(|root| RootFs {
            path: root.folder.join(BUILT_ROOT),
            has_bash: root.built.has_bash,
        })
    }

    /// As after a restore, since a backup holds no roots. The sandbox then has the host's programs.
    pub fn lacks_root(&self) -> bool {
        self.root.is_none() && self.declaration.as_ref().is_some_and(Declaration::needs_root)
    }

    pub fn services(&self) -> &[choir_api::Service] {
        self.declaration
            .as_ref()
            .filter(|_| !self.lacks_root())
            .map_or(&[], |declared| &declared.services)
    }
}

impl Context {
    pub fn in_effect(&self) -> InEffect {
        let state = self.environment.lock();
        let Some(environment) = state.trial.as_ref().or(state.applied.as_ref()) else {
            return InEffect::default();
        };
        InEffect {
            declaration: Some(environment.declaration.clone()),
            root: self.root_of(environment),
        }
    }

    /// On a tier that cannot have one, the sandbox still starts, so that its declaration can be changed.
    pub fn root_of(&self, environment: &StoredEnvironment) -> Option<RootLease> {
        self.services.roots.of(&self.owner, environment).filter(|_| self.require_roots().is_ok())
    }

    pub fn require_roots(&self) -> Result<()> {
        self.provider
            .tier()
            .refusal_of_roots()
            .map_or(Ok(()), |why| Err(WorkspaceError::BadRequest(why)))
    }

    /// For what would otherwise run on the host's programs unawares.
    pub fn require_built(&self, environment: &InEffect) -> Result<()> {
        match environment.lacks_root() {
            true => self.require_roots().and(Err(WorkspaceError::NotBuiltHere)),
            false => Ok(()),
        }
    }

    pub fn applied_environment(&self) -> Option<StoredEnvironment> {
        self.environment.lock().applied.clone()
    }

    /// A copy has its original's variables, secrets and sign-ins.
    pub fn family(&self) -> &choir_api::WorkspaceId {
        self.info.copy_of.as_ref().unwrap_or(&self.info.id)
    }
}
