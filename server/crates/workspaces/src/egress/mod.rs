//! What may leave a workspace's sandbox: its rules, the questions about them, pushes, and spending.

mod active_run;
mod git_guard;
mod policy;
mod pushes;
mod questions;
mod rules;
mod spending;

use std::sync::{Arc, Weak};

use choir_api::{Rules, RunId};
use choir_gate::Repository;
use tokio::sync::{Mutex, watch};

use self::active_run::ActiveRun;
pub use self::active_run::RunLease;
pub use self::policy::{Purpose, SandboxEgress};
use self::pushes::PermittedJobs;
pub use self::pushes::{PUBLISHING_JOB, PushPermit};
use self::questions::Questions;
use self::spending::Spending;
use crate::Workspaces;
use crate::context::Context;

pub struct Egress {
    context: Arc<Context>,
    /// For passing an answer on to its original and its copies.
    all: Weak<Workspaces>,
    pub(crate) repository: Option<Repository>,
    rules: watch::Sender<Rules>,
    changing_rules: Mutex<()>,
    questions: Questions,
    active_run: ActiveRun,
    spending: Spending,
    permitted_jobs: PermittedJobs,
}

impl Egress {
    pub(crate) fn new(
        context: Arc<Context>,
        all: Weak<Workspaces>,
        rules: Rules,
        repository: Option<Repository>,
    ) -> Self {
        Self {
            context,
            all,
            repository,
            rules: watch::Sender::new(rules),
            changing_rules: Mutex::default(),
            questions: Questions::default(),
            active_run: ActiveRun::default(),
            spending: Spending::default(),
            permitted_jobs: PermittedJobs::default(),
        }
    }

    pub(crate) fn active_run(&self) -> Option<RunId> {
        self.active_run.id()
    }

    /// The rules stay as they are while the guard is held.
    pub(crate) async fn pause(&self) -> impl Send + '_ {
        self.changing_rules.lock().await
    }
}

#[cfg(test)]
mod tests {
    use choir_api::{Choice, RulesUpdate};
    use choir_gate::Target;

    use super::questions::{Answer, Topic};
    use crate::testing::Fixture;

    #[tokio::test]
    async fn rules_are_kept_in_one_spelling_and_a_bad_one_changes_nothing() {
        let fixture = Fixture::new().await;
        let egress = &fixture.workspace().await.egress;
        let allow = |hosts: [&str; 2]| {
            egress.update_rules(RulesUpdate {
                allowed_hosts: Some(hosts.map(Into::into).into()),
                ..Default::default()
            })
        };
        allow(["B.example", "b.example"]).await.unwrap();
        assert!(allow(["a.example", "not a host"]).await.is_err());
        assert_eq!(egress.rules().allowed_hosts, ["b.example"]);
    }

    #[tokio::test]
    async fn a_host_is_asked_about_once_and_the_answer_ends_with_its_run() {
        let fixture = Fixture::new().await;
        let workspace = fixture.workspace().await;
        let (egress, approvals) = (&workspace.egress, &workspace.context.services.approvals);
        let ask = || egress.answer_about(Topic::Host(Target::new("a.example", 443).unwrap()));
        let run = egress.lease_to_run("r".to_owned().into(), 1.0);
        let mut pending = Vec::new();
        while pending.is_empty() {
            assert!(matches!(ask(), Answer::Open(_)));
            pending = approvals.pending(&workspace.owner).await.unwrap();
        }
        assert_eq!(pending.len(), 1);
        approvals.answer(&workspace.owner, pending.remove(0), Choice::Once, false).await.unwrap();
        while let Answer::Open(answered) = ask() {
            answered.await;
        }
        assert!(matches!(ask(), Answer::Pass(_)));
        drop(run);
        assert!(matches!(ask(), Answer::Open(_)));
    }
}
