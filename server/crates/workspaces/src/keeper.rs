//! What the gate asks of a workspace, for one sandbox.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use choir_api::{Contact, ContactOutcome, Event, Profile, Rules, RunId};
use choir_daemon::protocol::Request;
use choir_gate::{Keeper, Passage, Refusal, Repository, Standing, Target};
use choir_models::{ModelClient, PricedCall, Usage};
use choir_sandbox::Sandbox;
use choir_store::new_id;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::questions::{Answer, Pass, Topic};
use crate::spending::Reservation;
use crate::{Result, Workspace};

/// A repeat of a contact within this time is not recorded again.
const REPEATS_WITHIN: Duration = Duration::from_secs(60);
const CONTACTS_A_MINUTE: usize = 300;

pub struct SandboxKeeper {
    workspace: Arc<Workspace>,
    /// Weak, because a sandbox that is held counts as in use.
    sandbox: Weak<Sandbox>,
    placeholder_key: String,
    room: tokio::sync::Semaphore,
    recent: Mutex<HashMap<(Contact, Option<RunId>), Instant>>,
    pub ended: CancellationToken,
}

impl SandboxKeeper {
    pub fn new(workspace: Arc<Workspace>, sandbox: &Arc<Sandbox>) -> Self {
        let placeholder_key = format!("sk-placeholder-{}", new_id::<String>());
        Self {
            workspace,
            sandbox: Arc::downgrade(sandbox),
            placeholder_key,
            room: tokio::sync::Semaphore::new(choir_gate::HELD_BYTES),
            recent: Mutex::default(),
            ended: CancellationToken::new(),
        }
    }

    pub async fn set_environment(&self, sandbox: &Sandbox) -> Result<()> {
        let Workspace { services, owner, .. } = &*self.workspace;
        let api = services
            .models
            .settings(owner)
            .await
            .ok()
            .and_then(|settings| settings.current)
            .map(|model| model.api);
        Ok(sandbox
            .call(Request::SetEnvironment(services.gate.variables(
                self,
                self.workspace.provider.shared_folder(),
                api,
            )))
            .await?)
    }

    fn passage(&self, target: &Target, may_be_private: bool, pass: Option<Pass>) -> Passage {
        let (workspace, target, ended) =
            (self.workspace.clone(), target.clone(), self.ended.clone());
        let revoked = async move {
            let is_revoked = |rules: &Rules| match workspace.standing(rules, &target) {
                Standing::Allowed { .. } => false,
                Standing::Unlisted { .. } => pass.is_none(),
                Standing::Denied | Standing::Private => true,
            };
            ended.run_until_cancelled(workspace.rules.subscribe().wait_for(is_revoked)).await;
        };
        Passage { may_be_private, revoked: Box::pin(revoked) }
    }

    async fn decide(
        &self,
        target: &Target,
    ) -> std::result::Result<Passage, (ContactOutcome, Refusal)> {
        let blocked = |rest: &str| {
            Err((
                ContactOutcome::Blocked,
                Refusal::forbidden(format!(
                    "{target} is not on this workspace's allowlist. {rest}"
                )),
            ))
        };
        let mut has_waited = false;
        loop {
            let rules = self.workspace.rules();
            let may_be_private = match self.workspace.standing(&rules, target) {
                Standing::Allowed { may_be_private } => {
                    return Ok(self.passage(target, may_be_private, None));
                }
                Standing::Private => {
                    return Err((ContactOutcome::Denied, Refusal::private(target)));
                }
                Standing::Denied => {
                    let message = format!(
                        "{target} is on this workspace's list of denied hosts. The Sandboxes app can change that."
                    );
                    return Err((ContactOutcome::Denied, Refusal::forbidden(message)));
                }
                Standing::Unlisted { .. } if rules.profile == Profile::Unattended => {
                    return blocked(
                        "The unattended profile asks nothing; add it in the Sandboxes app.",
                    );
                }
                Standing::Unlisted { may_be_private } => may_be_private,
            };
            match self.workspace.answer_about(Topic::Host(target.clone())) {
                Answer::Pass(pass) => return Ok(self.passage(target, may_be_private, Some(pass))),
                Answer::Refused => return blocked("The person refused it."),
                Answer::TooMany => return blocked("Too many questions are open to ask another."),
                Answer::Open(_) if has_waited => {
                    return blocked(
                        "Nobody has answered yet: allow it in the desktop, then try again.",
                    );
                }
                Answer::Open(answered) => answered.await,
            }
            has_waited = true;
        }
    }
}

impl Workspace {
    fn standing(&self, rules: &Rules, target: &Target) -> Standing {
        self.services.gate.standing(rules, self.owner_is_admin, target)
    }
}

impl Keeper for SandboxKeeper {
    type Reservation = Reservation;

    async fn admit(&self, target: &Target) -> std::result::Result<Passage, Refusal> {
        match self.decide(target).await {
            Ok(passage) => Ok(passage),
            Err((outcome, refusal)) => {
                self.record(Contact { host: target.to_string(), outcome }).await.and(Err(refusal))
            }
        }
    }

    async fn record(&self, contact: Contact) -> std::result::Result<(), Refusal> {
        let key = (contact.clone(), self.workspace.active_run.id());
        {
            let mut recent = self.recent.lock();
            recent.retain(|_, at| at.elapsed() < REPEATS_WITHIN);
            if recent.contains_key(&key) && contact.outcome != ContactOutcome::Pushed {
                return Ok(());
            } else if recent.len() >= CONTACTS_A_MINUTE {
                return Err(Refusal::forbidden(format!(
                    "A sandbox may try {CONTACTS_A_MINUTE} hosts a minute. Wait, then try again."
                )));
            }
            recent.insert(key.clone(), Instant::now());
        }
        let event = Event::HostContacted {
            workspace_id: self.workspace.info.id.clone(),
            run_id: key.1.clone(),
            contact,
        };
        self.workspace.emit(event).await.map_err(|error| {
            self.recent.lock().remove(&key);
            Refusal::forbidden(error)
        })
    }

    async fn explain(&self, refusal: &Refusal) {
        if let Some(sandbox) = self.sandbox.upgrade() {
            let _ = sandbox.call::<()>(Request::Notify(refusal.message.clone())).await;
        }
    }

    fn repository(&self) -> Option<&Repository> {
        self.workspace.repository.as_ref()
    }

    async fn admit_push(&self, connection: u32) -> std::result::Result<(), Refusal> {
        let sandbox =
            self.sandbox.upgrade().ok_or_else(|| Refusal::forbidden("The sandbox has stopped."))?;
        self.workspace.admit_push(&sandbox, connection, &self.ended).await
    }

    fn room(&self) -> &tokio::sync::Semaphore {
        &self.room
    }

    fn placeholder_key(&self) -> &str {
        &self.placeholder_key
    }

    async fn model(&self, name: Option<&str>) -> std::result::Result<ModelClient, Refusal> {
        let Workspace { services, owner, active_run, .. } = &*self.workspace;
        if !self.workspace.rules().model_access {
            return Err(Refusal::forbidden(
                "Model access is off for this workspace. Turn it on in the Sandboxes app.",
            ));
        }
        let user = services.store.user(owner).await.map_err(Refusal::forbidden)?;
        let chosen = active_run.get().and_then(|run| run.model.lock().clone());
        let client = services.models.client_named(&user, chosen.as_ref(), name).await;
        let client = client.map_err(Refusal::forbidden)?;
        client.discover().await;
        Ok(client)
    }

    async fn reserve(&self, call: &mut PricedCall) -> std::result::Result<Reservation, Refusal> {
        self.workspace.reserve(call).await
    }

    async fn settle(&self, held: Reservation, call: &PricedCall, usage: Option<Usage>) {
        self.workspace.settle_call(held, call, usage).await;
    }
}
