//! What the gate asks of a workspace, for one sandbox.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Contact, ContactOutcome, Event, ModelApi, Profile, Rules, RunId, SecretUse};
use choir_base::new_id;
use choir_daemon_rpc::{Outbound, Sandbox, calls, mux};
use choir_gate::{EgressPermit, EgressPolicy, HostVerdict, Refusal, Repository, Secret, Target};
use choir_models::{ModelClient, PricedCall, Usage};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Egress;
use crate::context::Context;
use crate::egress::questions::{Answer, Pass, Topic};
use crate::egress::spending::Reservation;

/// A repeat of a contact within this time is not recorded again.
const REPEATS_WITHIN: Duration = Duration::from_secs(60);
const CONTACTS_A_MINUTE: usize = 300;

pub struct SandboxEgress {
    egress: Arc<Egress>,
    sandbox: Arc<Sandbox>,
    placeholder_key: String,
    room: tokio::sync::Semaphore,
    recent: Mutex<HashMap<(Subject, Option<RunId>), Instant>>,
    ended: CancellationToken,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    /// It runs strangers' install scripts, and so gets neither the repository nor the model.
    Builder,
    /// Nobody watches it, so it also gets no secrets, and asks no questions.
    Probe,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Contact(Contact),
    Secret(String, Target),
}

impl SandboxEgress {
    pub fn new(egress: Arc<Egress>, sandbox: &Arc<Sandbox>) -> Self {
        let placeholder_key = format!("sk-placeholder-{}", new_id::<String>());
        Self {
            egress,
            sandbox: sandbox.clone(),
            placeholder_key,
            room: tokio::sync::Semaphore::new(choir_gate::HELD_BYTES),
            recent: Mutex::default(),
            ended: CancellationToken::new(),
            purpose: Purpose::Work,
        }
    }

    pub fn for_purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    /// `api` is that of the owner's model.
    pub fn variables(&self, api: Option<ModelApi>) -> Vec<(String, String)> {
        let Context { services, provider, .. } = &*self.egress.context;
        services.gate.variables(self, provider.shared_folder(), api)
    }

    /// A repeat within a minute is not recorded again.
    async fn note(
        &self,
        subject: Subject,
        event: impl FnOnce(Option<RunId>) -> Event,
    ) -> Result<(), Refusal> {
        let is_push =
            matches!(subject, Subject::Contact(Contact { outcome: ContactOutcome::Pushed, .. }));
        let key = (subject, self.egress.active_run.id().filter(|_| self.purpose != Purpose::Probe));
        {
            let mut recent = self.recent.lock();
            recent.retain(|_, at| at.elapsed() < REPEATS_WITHIN);
            if recent.contains_key(&key) && !is_push {
                return Ok(());
            } else if recent.len() >= CONTACTS_A_MINUTE {
                return Err(Refusal::forbidden(format!(
                    "A sandbox may try {CONTACTS_A_MINUTE} hosts a minute. Wait, then try again."
                )));
            }
            recent.insert(key.clone(), Instant::now());
        }
        self.egress.context.emit(event(key.1.clone())).await.map_err(|error| {
            self.recent.lock().remove(&key);
            Refusal::forbidden(error)
        })
    }

    /// Serves the sandbox's connections to the gate, until it stops. They all end when this does.
    pub async fn serve(self: &Arc<Self>) {
        let _ends_all = self.ended.clone().drop_guard();
        while let Some(Outbound { stream, permit }) = self.sandbox.next_outbound().await {
            let policy = self.clone();
            tokio::spawn(async move {
                let (gate, id) = (&policy.egress.context.services.gate, mux::stream_id(&stream));
                policy.ended.run_until_cancelled(gate.serve(&policy, id, stream)).await;
                drop(permit);
            });
        }
    }

    fn permit(&self, target: &Target, may_be_private: bool, pass: Option<Pass>) -> EgressPermit {
        let (egress, target, ended) = (self.egress.clone(), target.clone(), self.ended.clone());
        let revoked = async move {
            let is_revoked = |rules: &Rules| match egress.verdict(rules, &target) {
                HostVerdict::Allowed { .. } => false,
                HostVerdict::Unlisted { .. } => pass.is_none(),
                HostVerdict::Denied | HostVerdict::Private => true,
            };
            ended.run_until_cancelled(egress.rules.subscribe().wait_for(is_revoked)).await;
        };
        EgressPermit { may_be_private, revoked: Box::pin(revoked) }
    }

    async fn decide(&self, target: &Target) -> Result<EgressPermit, (ContactOutcome, Refusal)> {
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
            let rules = self.egress.rules();
            let may_be_private = match self.egress.verdict(&rules, target) {
                HostVerdict::Allowed { may_be_private } => {
                    return Ok(self.permit(target, may_be_private, None));
                }
                HostVerdict::Private => {
                    return Err((ContactOutcome::Denied, Refusal::private(target)));
                }
                HostVerdict::Denied => {
                    let message = format!(
                        "{target} is on this workspace's list of denied hosts. The Sandboxes app can change that."
                    );
                    return Err((ContactOutcome::Denied, Refusal::forbidden(message)));
                }
                HostVerdict::Unlisted { .. } if self.purpose == Purpose::Probe => {
                    return blocked("A probe asks nothing; add it in the Sandboxes app.");
                }
                HostVerdict::Unlisted { .. } if rules.profile == Profile::Unattended => {
                    return blocked(
                        "The unattended profile asks nothing; add it in the Sandboxes app.",
                    );
                }
                HostVerdict::Unlisted { may_be_private } => may_be_private,
            };
            match self.egress.answer_about(Topic::Host(target.clone())) {
                Answer::Pass(pass) => return Ok(self.permit(target, may_be_private, Some(pass))),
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

impl Egress {
    fn verdict(&self, rules: &Rules, target: &Target) -> HostVerdict {
        self.context.services.gate.verdict(rules, self.context.owner_is_admin, target)
    }
}

impl EgressPolicy for SandboxEgress {
    type Reservation = Reservation;

    async fn admit(&self, target: &Target) -> Result<EgressPermit, Refusal> {
        match self.decide(target).await {
            Ok(permit) => Ok(permit),
            Err((outcome, refusal)) => {
                self.record(Contact { host: target.to_string(), outcome }).await.and(Err(refusal))
            }
        }
    }

    async fn record(&self, contact: Contact) -> Result<(), Refusal> {
        let workspace_id = self.egress.context.info.id.clone();
        self.note(Subject::Contact(contact.clone()), |run_id| Event::HostContacted {
            workspace_id,
            run_id,
            contact,
        })
        .await
    }

    async fn secrets_for(&self, target: &Target) -> Result<Vec<Secret>, Refusal> {
        let context = &self.egress.context;
        let mut all = context
            .services
            .personal
            .secrets(&context.owner, context.family())
            .await
            .map_err(Refusal::forbidden)?;
        all.retain(|secret| secret.is_for(target) && self.purpose != Purpose::Probe);
        Ok(all)
    }

    async fn record_secret(&self, name: &str, target: &Target) -> Result<(), Refusal> {
        let (workspace_id, secret) = (
            self.egress.context.info.id.clone(),
            SecretUse { name: name.into(), host: target.to_string() },
        );
        self.note(Subject::Secret(name.into(), target.clone()), |run_id| Event::SecretUsed {
            workspace_id,
            run_id,
            secret,
        })
        .await
    }

    async fn explain(&self, refusal: &Refusal) {
        let _ = self.sandbox.call(calls::Notify(refusal.message.clone())).await;
    }

    fn repository(&self) -> Option<&Repository> {
        self.egress.repository.as_ref().filter(|_| self.purpose == Purpose::Work)
    }

    async fn account_token(&self, repository: &Repository) -> Option<secrecy::SecretString> {
        let Context { services, owner, .. } = &*self.egress.context;
        Some(services.personal.github(owner, &repository.url).await.ok()??.token)
    }

    async fn admit_push(&self, connection: u32, to: &str) -> Result<(), Refusal> {
        if self.purpose == Purpose::Probe {
            return Err(Refusal::forbidden("A probe cannot push."));
        }
        self.egress.admit_push(&self.sandbox, connection, to, &self.ended).await
    }

    fn room(&self) -> &tokio::sync::Semaphore {
        &self.room
    }

    fn placeholder_key(&self) -> &str {
        &self.placeholder_key
    }

    async fn model(&self, name: Option<&str>) -> Result<ModelClient, Refusal> {
        let Context { services, owner, .. } = &*self.egress.context;
        if self.purpose != Purpose::Work || !self.egress.rules().model_access {
            return Err(Refusal::forbidden(
                "Model access is off for this workspace. Turn it on in the Sandboxes app.",
            ));
        }
        let user = services.store.user(owner).await.map_err(Refusal::forbidden)?;
        let chosen = self.egress.active_run.get().and_then(|run| run.model.lock().clone());
        let client = services.models.client_named(&user, chosen.as_ref(), name).await;
        let client = client.map_err(Refusal::forbidden)?;
        client.discover().await;
        Ok(client)
    }

    async fn reserve(&self, call: &mut PricedCall) -> Result<Reservation, Refusal> {
        self.egress.reserve(call).await
    }

    async fn settle(&self, held: Reservation, call: &PricedCall, usage: Option<Usage>) {
        self.egress.settle_call(held, call, usage).await;
    }
}
