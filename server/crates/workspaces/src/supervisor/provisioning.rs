//! Gives a sandbox its variables, its owner's dotfiles and sign-ins, and its services.

use std::sync::atomic::Ordering;
use std::time::Duration;

use choir_api::{Event, ModelApi, PersonalSetup};
use choir_daemon_rpc::{Sandbox, calls};
use choir_environments::{Layers, SignIn, Visible, home_files};
use tokio::time::timeout;

use super::{Running, Supervisor, live};
use crate::Result;
use crate::context::Context;
use crate::egress::SandboxEgress;
use crate::environment::InEffect;

/// An agent in a terminal may renew its sign-in at any time.
const SIGN_INS_SYNC_EVERY: Duration = Duration::from_secs(30);

/// What the database says. It is read while the sandbox starts.
pub struct Provisions {
    api: Option<ModelApi>,
    variables: Vec<Visible>,
    setup: PersonalSetup,
    sign_ins: Vec<SignIn>,
}

impl Supervisor {
    pub(crate) async fn provisions(&self) -> Result<Provisions> {
        let (Context { services, owner, .. }, family) = (&*self.context, self.context.family());
        let (models, variables, setup, sign_ins) = tokio::join!(
            services.models.settings(owner),
            services.personal.visible(owner, family),
            services.personal.setup(owner),
            services.personal.sign_ins_of(owner, family)
        );
        let api = models.ok().and_then(|models| models.current).map(|model| model.api);
        Ok(Provisions { api, variables: variables?, setup: setup?, sign_ins: sign_ins? })
    }

    pub(crate) async fn set_variables(
        &self,
        sandbox: &Sandbox,
        policy: &SandboxEgress,
        environment: &InEffect,
        given: &Provisions,
    ) -> Result<()> {
        let layers = Layers {
            root: environment.root.as_deref(),
            gate: policy.variables(given.api),
            user: &self.context.owner_name,
            setup: &given.setup,
            declared: environment.declaration.as_ref(),
            personal: &given.variables,
        };
        Ok(sandbox.call(calls::SetEnvironment(layers.merged())).await?)
    }

    pub(super) async fn start_services(
        &self,
        sandbox: &Sandbox,
        environment: &InEffect,
    ) -> Result<()> {
        match environment.services() {
            [] => Ok(()),
            services => Ok(sandbox.call(calls::SetServices(services.into())).await?),
        }
    }

    /// A terminal must still open when this fails, as on a full disk.
    pub(super) async fn fill_home(&self, sandbox: &Sandbox, given: &Provisions) {
        let Context { services, owner, info, .. } = &*self.context;
        self.has_sign_ins.store(!given.sign_ins.is_empty(), Ordering::Relaxed);
        let mut files = home_files(&given.setup);
        files.extend(given.sign_ins.iter().map(|sign_in| sign_in.file.clone()));
        let sync = async {
            let renewed = sandbox.call(calls::SyncHome(files)).await?;
            for old in &given.sign_ins {
                if let Some(new) = renewed.iter().find(|new| new.path == old.file.path) {
                    services.personal.renew_sign_in(owner, old, new.content.clone()).await?;
                }
            }
            Result::Ok(())
        };
        if let Err(error) = sync.await {
            tracing::warn!(workspace = %info.id, "the personal set-up was not written: {error}");
        }
    }

    pub(crate) async fn sync_home(&self, sandbox: &Sandbox) {
        if self.has_sign_ins.load(Ordering::Relaxed)
            && let Ok(given) = self.provisions().await
        {
            self.fill_home(sandbox, &given).await;
        }
    }

    /// After a change of the owner's model, variables or set-up.
    pub(crate) async fn provision_anew(&self) {
        if let Some(Running { sandbox, policy, .. }) = &*self.running.lock().await
            && let Ok(given) = self.provisions().await
        {
            let _ = self.set_variables(sandbox, policy, &self.context.in_effect(), &given).await;
            self.fill_home(sandbox, &given).await;
        }
    }

    /// After a change of the environment in effect.
    pub(crate) async fn follow_environment(&self) -> Result<()> {
        let (mut slot, wanted) = (self.running.lock().await, self.context.in_effect());
        let (Some(running), Some(sandbox)) = (&*slot, live(&slot)) else { return Ok(()) };
        let [had, wanted_root] =
            [&running.environment, &wanted].map(|one| one.root.as_ref().map(|root| &root.id));
        if had != wanted_root {
            self.end(&mut slot, None).await;
            return Ok(());
        }
        // They start anew, since their variables may have changed.
        sandbox.call(calls::SetServices(Vec::new())).await?;
        self.set_variables(&sandbox, &running.policy, &wanted, &self.provisions().await?).await?;
        self.start_services(&sandbox, &wanted).await?;
        slot.iter_mut().for_each(|running| running.environment = self.context.in_effect());
        Ok(())
    }

    pub(super) async fn keep_sign_ins_fresh(&self, sandbox: &Sandbox) {
        while timeout(SIGN_INS_SYNC_EVERY, sandbox.stopped()).await.is_err() {
            self.sync_home(sandbox).await;
        }
    }

    pub(super) async fn report_services(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.stream(calls::WatchServices).await else { return };
        while watch.replies.wait().await.is_ok() {
            self.context
                .emit_or_log(Event::EnvironmentChanged {
                    workspace_id: self.context.info.id.clone(),
                })
                .await;
            let _ = timeout(Duration::from_millis(500), sandbox.stopped()).await;
        }
    }
}
