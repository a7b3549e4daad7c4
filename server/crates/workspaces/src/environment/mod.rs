//! A workspace's environment: what is declared, trying it out, and its services.

mod building;
mod declared;
mod in_effect;
mod storage;

use std::sync::Arc;

use choir_api::{
    Declaration, EnvironmentStatus, Event, PersonalSetup, RunId, ServiceState, ServiceStatus,
    ShareSignIn,
};
use choir_daemon_rpc::{Sandbox, calls};
use choir_environments::{Recipe, RootLease, likely_presets, sign_in_file};
use choir_store::{EnvironmentBuild, StoredEnvironment};

pub use self::building::BuildEvent;
pub use self::declared::digest_of;
pub use self::in_effect::{EnvironmentState, InEffect};
use crate::context::Context;
use crate::{Egress, Result, Supervisor, WorkspaceError};

pub const NOT_BUILT_HERE: &str = "This workspace's environment is not built on this machine, as after a restore. Apply it again in Environment, or start a run, which builds it first.";
const LOG_CHARS: usize = 100_000;

pub struct Environment {
    pub(crate) context: Arc<Context>,
    pub(crate) supervisor: Arc<Supervisor>,
    pub(crate) egress: Arc<Egress>,
}

impl Environment {
    /// What its sandbox has.
    pub fn in_effect(&self) -> InEffect {
        self.context.in_effect()
    }

    pub async fn describe(&self) -> Result<choir_api::Environment> {
        let Context { services, owner, info, provider, .. } = &*self.context;
        let (read, build) =
            (self.declared().await?, services.store.environment_build(&info.id).await?);
        let run = match &build {
            Some(build) => services.store.run(owner, &build.run_id).await?,
            None => None,
        };
        let stored = self.context.applied_environment();
        let root = stored.as_ref().and_then(|stored| self.context.root_of(stored));
        let applied = stored.map(|stored| stored.declaration);
        let is_missing = root.is_none() && applied.as_ref().is_some_and(Declaration::needs_root);
        let (mistake, declared) = (read.clone().err(), read.unwrap_or_default());
        let (digest, recipe) =
            (digest_of(declared.as_ref()), declared.as_ref().and_then(Recipe::of));
        let is_pending = is_missing || (mistake.is_none() && declared != applied);
        let failure = run
            .as_ref()
            .filter(|_| is_pending && build.as_ref().is_some_and(|build| build.digest == digest));
        let failure = failure.and_then(|run| run.error.clone());
        let status = match (&run, &applied) {
            (Some(run), _) if !run.status.is_over() => EnvironmentStatus::Building,
            _ if failure.is_some() => EnvironmentStatus::Failed,
            _ if is_pending => EnvironmentStatus::Pending,
            (_, Some(_)) => EnvironmentStatus::Ready,
            (_, None) => EnvironmentStatus::None,
        };
        let refusal = mistake.or(recipe.as_ref().and(provider.tier().refusal_of_roots()));
        let is_built =
            recipe.as_ref().is_some_and(|recipe| services.roots.find(owner, recipe).is_some());
        let allowed = self.egress.rules().presets;
        let wanted = declared
            .iter()
            .flat_map(|declared| likely_presets(declared, is_built))
            .map(String::from);
        Ok(choir_api::Environment {
            status,
            digest,
            can_apply: refusal.is_none() && (declared.is_some() || applied.is_some()),
            problem: refusal.or(failure).or(is_missing.then(|| NOT_BUILT_HERE.into())),
            restarts_sandbox: recipe.as_ref() != root.as_ref().map(|root| &root.recipe),
            wanted_presets: wanted.filter(|preset| !allowed.contains(preset)).collect(),
            run_id: run.map(|run| run.id),
            root: root.map(|root| root.describe(true)),
            services: self.services().await,
            declared,
            applied,
        })
    }

    /// What a person may apply now: an empty one if there is only an earlier one to remove.
    pub async fn to_apply(&self, reviewed: Option<&str>) -> Result<Declaration> {
        let _running = self.supervisor.lease().await?;
        let declared = self.declared().await?.map_err(WorkspaceError::BadManifest)?;
        if reviewed.is_some_and(|digest| digest != digest_of(declared.as_ref())) {
            return Err(WorkspaceError::DeclarationChanged);
        } else if declared.is_none() && self.context.applied_environment().is_none() {
            let why = "Nothing is declared. Add an `[environment]` table to choir.toml, or a devcontainer.json.";
            return Err(WorkspaceError::BadRequest(why.into()));
        }
        let declared = declared.unwrap_or_default();
        if declared.needs_root() {
            self.context.require_roots()?;
        }
        Ok(declared)
    }

    pub async fn note_build(&self, run_id: RunId, declared: &Declaration) -> Result<()> {
        let Context { services, owner, info, .. } = &*self.context;
        let mut noted = services.events.begin(owner, self.changed()).await?;
        noted
            .tx
            .set_environment_build(
                &info.id,
                &EnvironmentBuild { run_id, digest: digest_of(Some(declared)) },
            )
            .await?;
        Ok(noted.commit().await?)
    }

    /// Until [`end_trial`](Self::end_trial). The sandbox is stopped if its root is another.
    pub async fn try_out(&self, declaration: Declaration, root: Option<&RootLease>) -> Result<()> {
        let root_id = root.map(|root| root.id.clone());
        self.context.environment.lock().trial = Some(StoredEnvironment { declaration, root_id });
        self.supervisor.follow_environment().await
    }

    /// With `keep`, it is the workspace's from now on. Without, the earlier one is back.
    pub async fn end_trial(&self, keep: bool) -> Result<()> {
        let Context { services, owner, info, environment, .. } = &*self.context;
        let tried = environment
            .lock()
            .trial
            .clone()
            .filter(|tried| tried.declaration != Declaration::default());
        let save = async {
            let mut changed = services.events.begin(owner, self.changed()).await?;
            changed.tx.set_environment(&info.id, tried.as_ref()).await?;
            changed.commit().await
        };
        let saved = if keep { Some(save.await) } else { None };
        let earlier = {
            let mut state = environment.lock();
            state.trial = None;
            matches!(saved, Some(Ok(())))
                .then(|| std::mem::replace(&mut state.applied, tried.clone()))
        };
        match earlier {
            // What a frontend built may be for another C library.
            Some(earlier)
                if earlier.as_ref().map(|it| &it.root_id)
                    != tried.as_ref().map(|it| &it.root_id) =>
            {
                self.supervisor.forget_builds()
            }
            Some(_) => {}
            None => self.supervisor.follow_environment().await?,
        }
        tokio::spawn(services.clone().remove_unused_roots(None));
        Ok(saved.transpose().map(drop)?)
    }

    /// After a root that was missing has been built.
    pub async fn take_up_root(&self) -> Result<()> {
        self.supervisor.follow_environment().await?;
        self.context.emit(self.changed()).await
    }

    /// The set-up command, once, if it has not run in this workspace.
    pub fn take_due_setup(&self) -> Option<String> {
        let is_due = std::mem::take(&mut self.context.environment.lock().needs_setup);
        self.in_effect().declaration.filter(|_| is_due)?.setup
    }

    /// After the set-up: starts the rest of its services, and those that were not ready anew.
    pub async fn complete_trial(&self, sandbox: &Sandbox, whole: &Declaration) -> Result<()> {
        self.context
            .environment
            .lock()
            .trial
            .iter_mut()
            .for_each(|trial| trial.declaration = whole.clone());
        Ok(sandbox.call(calls::SetServices(whole.services.clone())).await?)
    }

    /// Waits for the services of one of its sandboxes. Returns those that did not get ready.
    pub async fn await_services(&self, sandbox: &Sandbox) -> Result<Vec<ServiceStatus>> {
        if self.in_effect().services().is_empty() {
            return Ok(Vec::new());
        }
        let all = sandbox.call_slow(calls::AwaitServices).await?.into_iter();
        Ok(all.filter(|one| one.problem().is_some()).take(choir_api::limits::SERVICES).collect())
    }

    pub async fn service_log(&self, name: &str) -> Result<String> {
        self.require_service(name)?;
        let Some(sandbox) = self.supervisor.if_running().await else { return Ok(String::new()) };
        let log: String =
            sandbox.call(calls::ServiceLog(name.into())).await?.chars().take(LOG_CHARS).collect();
        Ok(choir_text::on_screen(&log).trim().into())
    }

    pub async fn restart_service(&self, name: &str) -> Result<()> {
        self.require_service(name)?;
        match self.supervisor.if_running().await {
            Some(sandbox) => Ok(sandbox.call(calls::RestartService(name.into())).await?),
            None => self.supervisor.lease().await.map(drop),
        }
    }

    pub async fn personal_setup(&self) -> Result<PersonalSetup> {
        Ok(self.context.services.personal.setup(&self.context.owner).await?)
    }

    pub async fn share_sign_in(&self, ShareSignIn { agent, shared }: ShareSignIn) -> Result<()> {
        let file = sign_in_file(&agent)?;
        // Also so that one which is withdrawn leaves the disk now.
        let sandbox = self.supervisor.lease().await?;
        self.sync_home().await;
        let found = sandbox.call(calls::ReadSignIn(file.into())).await?;
        let Context { services, owner, .. } = &*self.context;
        Ok(services
            .personal
            .share_sign_in(owner, self.context.family(), &agent, shared, found)
            .await?)
    }

    /// Takes in a sign-in that was renewed here, and gives out one that was renewed elsewhere.
    pub async fn sync_home(&self) {
        if let Some(sandbox) = self.supervisor.if_running().await {
            self.supervisor.sync_home(&sandbox).await;
        }
    }

    /// Whose variables and secrets it has.
    pub fn family(&self) -> &choir_api::WorkspaceId {
        self.context.family()
    }

    /// The daemon is not trusted to name them.
    async fn services(&self) -> Vec<ServiceStatus> {
        let in_effect = self.in_effect();
        let told =
            match self.supervisor.if_running().await.filter(|_| !in_effect.services().is_empty()) {
                Some(sandbox) => sandbox.call(calls::ListServices).await.unwrap_or_default(),
                None => Vec::new(),
            };
        let status = |service: &choir_api::Service| {
            let found = told.iter().find(|one| one.name == service.name).cloned();
            found.unwrap_or_else(|| ServiceStatus::new(service.name.clone(), ServiceState::Stopped))
        };
        in_effect.services().iter().map(status).collect()
    }

    fn require_service(&self, name: &str) -> Result<()> {
        let is_known = self.in_effect().services().iter().any(|service| service.name == name);
        is_known.then_some(()).ok_or(WorkspaceError::NotFound("service"))
    }

    fn changed(&self) -> Event {
        Event::EnvironmentChanged { workspace_id: self.context.info.id.clone() }
    }
}
