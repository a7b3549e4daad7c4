//! The experiments that are under way on this node, and how many may probe at once.

use std::collections::HashMap;
use std::sync::Arc;

use choir_api::{UserId, WorkspaceId};
use choir_workspaces::{Result, Workspace, WorkspaceError};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

/// For each user. Those that somebody waits for never queue behind proofs.
const AT_ONCE: [usize; 2] = [1, 3];
const UNFINISHED_A_USER: usize = 100;
const SAVE_EVERY: std::time::Duration = std::time::Duration::from_millis(300);
pub const CUT_SHORT: &str = "The server stopped before this was done.";

#[derive(Default)]
pub struct Jobs {
    all: Arc<Mutex<HashMap<String, Entry>>>,
    seats: Mutex<HashMap<(UserId, bool), Arc<Semaphore>>>,
}

#[derive(Clone)]
struct Entry {
    owner: UserId,
    is_urgent: bool,
    workspace: WorkspaceId,
    stop: CancellationToken,
    ended: CancellationToken,
}

/// It is under way until this is dropped.
pub struct Job {
    key: String,
    entry: Entry,
    seats: Arc<Semaphore>,
    all: Arc<Mutex<HashMap<String, Entry>>>,
}

impl Jobs {
    /// `None` if one with this key is under way.
    pub fn begin(
        &self,
        key: String,
        workspace: &Workspace,
        is_urgent: bool,
    ) -> Result<Option<Job>> {
        let (mut all, owner) = (self.all.lock(), workspace.owner.clone());
        if all.contains_key(&key) {
            return Ok(None);
        } else if all
            .values()
            .filter(|one| one.owner == owner && one.is_urgent == is_urgent)
            .count()
            >= UNFINISHED_A_USER
        {
            let why = format!(
                "A user can have {UNFINISHED_A_USER} proofs and searches under way. Wait for some."
            );
            return Err(WorkspaceError::BadRequest(why));
        }
        let new = || Arc::new(Semaphore::new(AT_ONCE[usize::from(is_urgent)]));
        let seats = self.seats.lock().entry((owner.clone(), is_urgent)).or_insert_with(new).clone();
        let (stop, ended) = Default::default();
        let entry = Entry { owner, is_urgent, workspace: workspace.info.id.clone(), stop, ended };
        all.insert(key.clone(), entry.clone());
        Ok(Some(Job { key, entry, seats, all: self.all.clone() }))
    }

    pub fn has(&self, key: &str) -> bool {
        self.all.lock().contains_key(key)
    }

    pub async fn ended(&self, key: &str) {
        let ended = self.all.lock().get(key).map(|one| one.ended.clone());
        futures::future::OptionFuture::from(ended.map(CancellationToken::cancelled_owned)).await;
    }

    pub async fn stop(&self, is_meant: impl Fn(&str, &WorkspaceId) -> bool) {
        let all = self.all.lock().clone().into_iter();
        let meant: Vec<_> = all.filter(|(key, one)| is_meant(key, &one.workspace)).collect();
        meant.iter().for_each(|(_, one)| one.stop.cancel());
        futures::future::join_all(meant.iter().map(|(_, one)| one.ended.cancelled())).await;
    }
}

impl Job {
    /// The same as [`run`](Self::run), with its progress stored as it goes.
    pub async fn run_saving<T, P: Clone, F: Future<Output = Result<()>>>(
        &self,
        workspace: &Workspace,
        work: impl Future<Output = Result<T>>,
        progress: &watch::Sender<P>,
        save: impl Fn(P) -> F,
    ) -> std::result::Result<T, String> {
        let (mut news, done) = (progress.subscribe(), CancellationToken::new());
        let working = async {
            let _done = done.clone().drop_guard();
            self.run(workspace, work).await
        };
        // A save is never cut short, so none can land after the last.
        let saving = async {
            while let Some(Ok(())) = done.run_until_cancelled(news.changed()).await {
                let so_far = news.borrow_and_update().clone();
                let _ = save(so_far).await;
                done.run_until_cancelled(tokio::time::sleep(SAVE_EVERY)).await;
            }
        };
        tokio::join!(working, saving).0
    }

    /// In its turn. The error is for the person.
    pub async fn run<T>(
        &self,
        workspace: &Workspace,
        work: impl Future<Output = Result<T>>,
    ) -> std::result::Result<T, String> {
        let in_turn = async {
            let _seat = self.seats.acquire().await;
            work.await
        };
        tokio::select! {
            biased;
            () = workspace.gone() => Err("Its workspace was merged, moved or deleted before this was done.".into()),
            () = self.entry.stop.cancelled() => Err("It was stopped before it was done.".into()),
            outcome = in_turn => outcome.map_err(|error| error.to_string()),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.all.lock().remove(&self.key);
        self.entry.ended.cancel();
    }
}
