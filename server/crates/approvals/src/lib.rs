//! Questions that only a person can answer.
//!
//! An approval is no token that could be shown later. It wakes the one task that asked, which
//! holds the action, so it is bound to that action and is used once.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::Duration;

use choir_api::{
    Approval, ApprovalId, ApprovalKind, ApprovalStatus, Choice, Event, Level, NodeId, RunId,
    UserId, WorkspaceId,
};
use choir_base::{new_id, now_ms};
use choir_events::Events;
use choir_store::{Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::{broadcast, oneshot};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const UNHEARD_REFUSALS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error("There is no such approval.")]
    NotFound,
    #[error("That question is no longer open: it was answered, or it expired.")]
    Settled,
    #[error("Only a host can be allowed always or never. Answer `once` or `refuse`.")]
    NotForActions,
    #[error("Level C takes a fresh passkey touch. Send its `proof` with the answer.")]
    NeedsPasskey,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Question {
    pub workspace_id: WorkspaceId,
    pub run_id: Option<RunId>,
    pub kind: ApprovalKind,
    pub subject: String,
    pub level: Level,
    pub reason: String,
    /// How long the program waits, if not for as long as the question is open.
    pub held_for: Option<Duration>,
}

pub struct Approvals {
    store: Store,
    events: Events,
    lifetime: Duration,
    askers: Mutex<HashMap<ApprovalId, oneshot::Sender<Approval>>>,
    refusals: broadcast::Sender<Approval>,
}

impl Approvals {
    pub fn new(store: Store, events: Events, lifetime: Duration) -> Self {
        Self {
            store,
            events,
            lifetime,
            askers: Mutex::default(),
            refusals: broadcast::Sender::new(UNHEARD_REFUSALS),
        }
    }

    /// Those that were asked on that node, or on the only one.
    pub async fn pending_on(
        &self,
        node: Option<&NodeId>,
    ) -> Result<Vec<(UserId, Approval)>, StoreError> {
        self.store.pending_approvals(None, node).await
    }

    /// For one whose asker has gone, so that nobody is left to hear the answer.
    pub async fn withdraw(&self, owner: &UserId, approval: Approval) -> Result<(), StoreError> {
        self.save(owner, Approval { status: ApprovalStatus::Withdrawn, ..approval }).await.map(drop)
    }

    /// Waits for the answer, the expiry or `withdrawn`, whichever is first.
    pub async fn ask(
        &self,
        owner: &UserId,
        question: Question,
        withdrawn: impl Future<Output = ()>,
    ) -> Result<ApprovalStatus, StoreError> {
        let settled = self.settle(owner, question, withdrawn).await?;
        let status = settled.status;
        if settled.refusal.is_some() {
            let _ = self.refusals.send(settled);
        }
        Ok(status)
    }

    /// Each that is refused with a reason from now on, and whose asker learns only the status.
    pub fn refusals(&self) -> broadcast::Receiver<Approval> {
        self.refusals.subscribe()
    }

    /// As [`ask`](Self::ask), for an asker that passes on the reason of a refusal itself.
    pub async fn settle(
        &self,
        owner: &UserId,
        question: Question,
        withdrawn: impl Future<Output = ()>,
    ) -> Result<Approval, StoreError> {
        let Question { workspace_id, run_id, kind, subject, level, reason, held_for } = question;
        let (id, created_at): (ApprovalId, _) = (new_id(), now_ms());
        let approval = Approval {
            id: id.clone(),
            workspace_id,
            run_id,
            kind,
            subject,
            level,
            reason,
            status: ApprovalStatus::Pending,
            refusal: None,
            created_at,
            held_until: held_for.map(|held| created_at + held.as_millis() as i64),
            expires_at: created_at + self.lifetime.as_millis() as i64,
        };
        let (asker, mut answer) = oneshot::channel();
        self.askers.lock().insert(id.clone(), asker);
        self.save(owner, approval.clone()).await?;
        let status = tokio::select! {
            Ok(answered) = &mut answer => return Ok(answered),
            answered = self.settled(owner, &id), if self.store.is_shared() => return Ok(answered),
            () = tokio::time::sleep(self.lifetime) => ApprovalStatus::Expired,
            () = withdrawn => ApprovalStatus::Withdrawn,
        };
        // An answer that reached the database first still stands.
        let ours = Approval { status, ..approval };
        Ok(if self.save(owner, ours.clone()).await? {
            ours
        } else {
            self.settled(owner, &id).await
        })
    }

    /// Any node can take the answer.
    async fn settled(&self, owner: &UserId, id: &ApprovalId) -> Approval {
        loop {
            match self.store.approval(owner, id).await {
                Ok(Some(approval)) if approval.status != ApprovalStatus::Pending => {
                    self.askers.lock().remove(id);
                    return approval;
                }
                _ => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    }

    pub async fn pending(&self, owner: &UserId) -> Result<Vec<Approval>, StoreError> {
        Ok(self
            .store
            .pending_approvals(Some(owner), None)
            .await?
            .into_iter()
            .map(|(_, approval)| approval)
            .collect())
    }

    pub async fn get(&self, owner: &UserId, id: &ApprovalId) -> Result<Approval, ApprovalError> {
        self.store.approval(owner, id).await?.ok_or(ApprovalError::NotFound)
    }

    /// `touched` says that the owner has just proved a passkey for this very approval. A refusal
    /// keeps the reason that `approval` carries.
    pub async fn answer(
        &self,
        owner: &UserId,
        approval: Approval,
        choice: Choice,
        touched: bool,
    ) -> Result<Approval, ApprovalError> {
        let status = match (choice, approval.kind) {
            (Choice::Once, _) => ApprovalStatus::Approved,
            (Choice::Refuse, _) => ApprovalStatus::Refused,
            (Choice::Always, ApprovalKind::Host) => ApprovalStatus::Always,
            (Choice::Never, ApprovalKind::Host) => ApprovalStatus::Never,
            _ => return Err(ApprovalError::NotForActions),
        };
        if approval.status != ApprovalStatus::Pending {
            return Err(ApprovalError::Settled);
        } else if status.allows() && approval.level >= Level::C && !touched {
            return Err(ApprovalError::NeedsPasskey);
        }
        let answered = Approval { status, ..approval };
        self.save(owner, answered.clone()).await?.then_some(answered).ok_or(ApprovalError::Settled)
    }

    /// False if it was already settled.
    async fn save(&self, owner: &UserId, approval: Approval) -> Result<bool, StoreError> {
        let mut changed =
            self.events.begin(owner, Event::ApprovalChanged { approval: approval.clone() }).await?;
        let position = changed.cursor();
        if !changed.tx.save_approval(owner, position, &approval).await? {
            return Ok(false);
        }
        changed.commit().await?;
        if approval.status != ApprovalStatus::Pending
            && let Some(asker) = self.askers.lock().remove(&approval.id)
        {
            let _ = asker.send(approval);
        }
        Ok(true)
    }
}
