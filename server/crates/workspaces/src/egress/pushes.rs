//! A push with the workspace's token, or with a secret, needs the person, unless it provably is theirs or approved.
//!
//! The policy reads only command lines, and a push can hide in any program. So the daemon is asked
//! which job holds the connection.

use std::sync::Arc;

use choir_api::{ApprovalKind, Level, Profile};
use choir_approvals::Question;
use choir_daemon_rpc::{GateCaller, Sandbox, calls};
use choir_gate::Refusal;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Egress;

/// How the names begin of the only jobs that may push from a copy.
pub const PUBLISHING_JOB: &str = "publish-";

/// The names of the jobs that may push now, once for each permit.
#[derive(Default)]
pub struct PermittedJobs(Arc<Mutex<Vec<String>>>);

/// While it is held, the gate does not ask about a push of that job's.
pub struct PushPermit {
    jobs: Arc<Mutex<Vec<String>>>,
    job: String,
}

impl Egress {
    pub fn permit_pushes(&self, job: String) -> PushPermit {
        self.permitted_jobs.0.lock().push(job.clone());
        PushPermit { jobs: self.permitted_jobs.0.clone(), job }
    }

    /// The daemon also permits an open terminal, which a copy's must not be.
    fn is_publishing(&self) -> bool {
        self.permitted_jobs.0.lock().iter().any(|job| job.starts_with(PUBLISHING_JOB))
    }

    pub(crate) async fn admit_push(
        self: &Arc<Self>,
        sandbox: &Sandbox,
        stream: u32,
        to: &str,
        ended: &CancellationToken,
    ) -> Result<(), Refusal> {
        let (is_copy, mut permitted) =
            (self.context.info.copy_of.is_some(), self.permitted_jobs.0.lock().clone());
        permitted.retain(|job| !is_copy || job.starts_with(PUBLISHING_JOB));
        let caller: GateCaller = sandbox
            .call(calls::GetGateCaller { stream, permitted })
            .await
            .map_err(Refusal::forbidden)?;
        if is_copy && !(caller.is_permitted && self.is_publishing()) {
            return Err(Refusal::forbidden(
                "A throwaway copy cannot push. Merge its work, or open a pull request from its thread.",
            ));
        } else if caller.is_permitted {
            return Ok(());
        } else if self.rules().profile == Profile::Unattended {
            return Err(Refusal::forbidden(
                "A push needs approval, and the unattended profile asks nothing.",
            ));
        }
        let reason = match caller.by_agent {
            true => {
                "A program that an agent started is pushing, and no command was approved for that."
            }
            false => {
                "A program is pushing that is not known to come from an open terminal or a request of yours."
            }
        };
        let question = Question {
            workspace_id: self.context.info.id.clone(),
            run_id: self.active_run.id(),
            kind: ApprovalKind::Push,
            subject: format!("A push to {to}"),
            // The gate cannot tell whether it is forced.
            level: Level::C,
            reason: reason.into(),
            held_for: None,
        };
        // On its own task, so that the question is withdrawn if git hangs up.
        let (context, hung_up) = (self.context.clone(), ended.child_token());
        let _guard = hung_up.clone().drop_guard();
        let asked = tokio::spawn(async move {
            context.services.approvals.ask(&context.owner, question, hung_up.cancelled()).await
        });
        let status = choir_base::joined(asked.await).map_err(Refusal::forbidden)?;
        let refusal = || Refusal::forbidden("The person did not approve this push.");
        status.allows().then_some(()).ok_or_else(refusal)
    }
}

impl Drop for PushPermit {
    fn drop(&mut self) {
        let mut jobs = self.jobs.lock();
        if let Some(index) = jobs.iter().position(|job| *job == self.job) {
            jobs.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Fixture;

    #[tokio::test]
    async fn a_job_may_push_until_its_last_permit_is_dropped() {
        let fixture = Fixture::new().await;
        let egress = &fixture.workspace().await.egress;
        let [first, second, _other] = ["a", "a", "b"].map(|job| egress.permit_pushes(job.into()));
        let is_permitted = |job: &str| egress.permitted_jobs.0.lock().contains(&job.into());
        drop(first);
        assert!(is_permitted("a"));
        drop(second);
        assert!(!is_permitted("a") && is_permitted("b"));
    }
}
