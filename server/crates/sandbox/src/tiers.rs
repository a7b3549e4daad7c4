//! Which provider a workspace gets. None is ever given less isolation than was chosen for it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{Isolation, Limit, Tier};
use choir_daemon_rpc::{Result, SandboxError};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;

use crate::{Launched, Provider, Role};

pub struct Tiers {
    /// Starts the brain, which has no files and so needs no more.
    pub local: Arc<dyn Provider>,
    /// The default is first.
    allowed: Vec<(Arc<dyn Provider>, Mutex<Trial>)>,
}

/// Whether a tier works. One that failed is tried again, so a cure takes effect with no restart.
#[derive(Default)]
struct Trial {
    /// Gives the problem, if there is one.
    latest: Option<Shared<BoxFuture<'static, Option<String>>>>,
    earlier_problem: Option<String>,
}

impl Trial {
    fn of(
        &mut self,
        provider: &Arc<dyn Provider>,
    ) -> (Shared<BoxFuture<'static, Option<String>>>, Option<String>) {
        if let Some(Some(problem)) = self.latest.clone().and_then(FutureExt::now_or_never) {
            (self.latest, self.earlier_problem) = (None, Some(problem));
        }
        let provider = provider.clone();
        let begin = || {
            let outcome = tokio::spawn(async move {
                provider.check().await.err().map(|error| match error {
                    SandboxError::Start(cause) => cause,
                    other => other.to_string(),
                })
            });
            outcome
                .map(|outcome| outcome.unwrap_or_else(|panic| Some(panic.to_string())))
                .boxed()
                .shared()
        };
        (self.latest.get_or_insert_with(begin).clone(), self.earlier_problem.clone())
    }
}

/// Stands for a tier that this server does not allow.
struct Refused(Tier);

impl Tiers {
    /// `allowed` is not empty, and begins with the default.
    pub fn new(local: Arc<dyn Provider>, allowed: Vec<Arc<dyn Provider>>) -> Self {
        Self { local, allowed: allowed.into_iter().map(|one| (one, Mutex::default())).collect() }
    }

    pub fn default_tier(&self) -> Tier {
        self.allowed[0].0.tier()
    }

    /// The default, and those others that are set up here.
    pub fn offered(&self) -> Vec<Tier> {
        let is_offered =
            |one: &&Arc<dyn Provider>| one.tier() == self.default_tier() || one.is_set_up();
        self.all().filter(is_offered).map(|one| one.tier()).collect()
    }

    pub fn of(&self, chosen: Option<Tier>) -> Arc<dyn Provider> {
        let exact = self.all().find(|one| Some(one.tier()) == chosen);
        let is_lowest = match chosen {
            None | Some(Tier::Bubblewrap | Tier::Host) => true,
            Some(Tier::Vm | Tier::Sprites) => false,
        };
        let found = exact.or_else(|| self.all().find(|one| is_lowest && one.tier().is_local()));
        found.cloned().unwrap_or_else(|| Arc::new(Refused(chosen.unwrap_or(Tier::Bubblewrap))))
    }

    /// Found out by really trying. If that takes longer than `within`, it gives what was known.
    pub async fn isolation(&self, provider: &Arc<dyn Provider>, within: Duration) -> Isolation {
        let (outcome, earlier) =
            match self.allowed.iter().find(|(one, _)| one.tier() == provider.tier()) {
                Some((_, trial)) => trial.lock().of(provider),
                None => Trial::default().of(provider),
            };
        let problem = tokio::time::timeout(within, outcome).await.unwrap_or(earlier);
        Isolation {
            tier: provider.tier().name().into(),
            confined: provider.tier() != Tier::Host,
            limits: provider.limits().into(),
            engine: provider.engine().map(Into::into),
            tiers: self.offered(),
            problem,
        }
    }

    /// Removes what any provider keeps for `role` outside the data folder.
    pub async fn discard(&self, role: &Role) -> Result<()> {
        join_all(self.all().map(|one| one.discard(role))).await.into_iter().collect()
    }

    fn all(&self) -> impl Iterator<Item = &Arc<dyn Provider>> {
        self.allowed.iter().map(|(one, _)| one)
    }
}

impl Provider for Refused {
    fn tier(&self) -> Tier {
        self.0
    }

    fn limits(&self) -> &[Limit] {
        &[]
    }

    fn shared_folder(&self) -> &Path {
        "/".as_ref()
    }

    fn launch(&self, _: Role) -> BoxFuture<'_, Result<Launched>> {
        let cure = match self.0 {
            Tier::Sprites => "Its admin can set `sprites_token`, and list it in `tiers`.",
            _ => "Choose another in Sandboxes, or ask its admin to list it in `tiers`.",
        };
        let cause = format!(
            "This workspace is on the {} tier, which this server does not allow. {cure}",
            self.0.name()
        );
        Box::pin(async { Err(SandboxError::Start(cause)) })
    }
}
