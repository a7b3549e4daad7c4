//! The declared services: which there are, and how each is doing.

mod runner;

use std::sync::Arc;

use choir_daemon_rpc::{Channel, Fault, FaultKind, calls};
use choir_types::{Service, ServiceStatus};
use parking_lot::Mutex;
use tokio::sync::watch;

use self::runner::Runner;
use crate::Daemon;
use crate::processes::Job;

#[derive(Default)]
pub struct Services {
    runners: Mutex<Vec<Arc<Runner>>>,
    changed: watch::Sender<()>,
    changing: tokio::sync::Mutex<()>,
}

impl Services {
    pub async fn set(&self, daemon: &Arc<Daemon>, wanted: Vec<Service>) {
        let _alone = self.changing.lock().await;
        let stays =
            |old: &Arc<Runner>| wanted.contains(&old.service) && old.status().problem().is_none();
        let (kept, ended): (Vec<_>, Vec<_>) = self.all().into_iter().partition(stays);
        futures::future::join_all(ended.iter().map(|old| old.stop())).await;
        let runner = |service: Service| {
            let old = kept.iter().find(|old| old.service == service).cloned();
            old.unwrap_or_else(|| Runner::start(daemon.clone(), service, String::new()))
        };
        *self.runners.lock() = wanted.into_iter().map(runner).collect();
        self.changed.send_replace(());
    }

    pub async fn restart(&self, daemon: &Arc<Daemon>, name: &str) -> Result<(), Fault> {
        let _alone = self.changing.lock().await;
        let old = self.find(name)?;
        old.stop().await;
        let new = Runner::start(daemon.clone(), old.service.clone(), old.log() + "\n");
        for place in self.runners.lock().iter_mut().filter(|one| Arc::ptr_eq(one, &old)) {
            *place = new.clone();
        }
        self.changed.send_replace(());
        Ok(())
    }

    pub fn list(&self) -> Vec<ServiceStatus> {
        self.all().iter().map(|runner| runner.status()).collect()
    }

    pub async fn settled(&self) -> Vec<ServiceStatus> {
        let mut changed = self.changed.subscribe();
        while !self.all().iter().all(|runner| runner.is_settled()) {
            let _ = changed.changed().await;
        }
        self.list()
    }

    pub async fn report(&self, channel: &mut Channel<calls::WatchServices>) -> Result<(), Fault> {
        let mut changed = self.changed.subscribe();
        if !self.all().is_empty() {
            changed.mark_changed();
        }
        while changed.changed().await.is_ok() {
            channel.send(&()).await?;
        }
        Ok(())
    }

    pub fn log(&self, name: &str) -> Result<String, Fault> {
        Ok(self.find(name)?.log())
    }

    pub fn owns(&self, job: Option<Job>) -> bool {
        job.is_some_and(|job| self.runners.lock().iter().any(|runner| runner.job.includes(job)))
    }

    fn all(&self) -> Vec<Arc<Runner>> {
        self.runners.lock().clone()
    }

    fn find(&self, name: &str) -> Result<Arc<Runner>, Fault> {
        let found = self.all().into_iter().find(|runner| runner.service.name == name);
        found.ok_or(Fault::new(FaultKind::NotFound, "There is no such service."))
    }
}
