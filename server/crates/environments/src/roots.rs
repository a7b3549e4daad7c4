//! The root file systems that have been built on this machine. Each is one user's, and never changes.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use choir_api::{BuiltEnvironment, Declaration, UserId};
use choir_base::{Lease, Leases, new_id, now_ms};
use choir_daemon_rpc::BuiltRoot;
use choir_store::StoredEnvironment;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Written last. Its time is when the root was last in use.
const RECORD: &str = "root.json";
const ALWAYS_THERE: &str = "root/etc";
/// So that a change of mind, or the next clone, needs no build.
const UNUSED_KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const UNUSED_KEPT_A_USER: usize = 3;

/// All that decides what a root holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub image: Option<String>,
    pub packages: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Root {
    pub id: String,
    pub owner: UserId,
    pub recipe: Recipe,
    pub built: BuiltRoot,
    created_at: i64,
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    leases: Leases,
}

/// The root is not removed while this is held.
pub struct RootLease(
    Arc<Root>,
    #[expect(dead_code, reason = "it counts until it is dropped")] Lease,
);

impl std::ops::Deref for RootLease {
    type Target = Root;

    fn deref(&self) -> &Root {
        &self.0
    }
}

pub struct Roots {
    pub folder: PathBuf,
    /// Newest first.
    known: Mutex<Vec<Arc<Root>>>,
    building: Mutex<HashMap<UserId, Arc<tokio::sync::Mutex<()>>>>,
}

impl Recipe {
    pub fn of(declared: &Declaration) -> Option<Self> {
        let packages = declared.packages.iter().cloned().collect();
        declared.needs_root().then(|| Self { image: declared.image.clone(), packages })
    }
}

impl Root {
    pub fn describe(&self, in_use: bool) -> BuiltEnvironment {
        BuiltEnvironment {
            id: self.id.clone(),
            image: self.recipe.image.clone(),
            image_digest: self.built.image_digest.clone(),
            packages: self.recipe.packages.iter().cloned().collect(),
            bytes: self.built.bytes,
            created_at: self.created_at,
            in_use,
        }
    }

    /// An admin may have removed it by hand. It is then built again.
    fn is_at_hand_for(&self, owner: &UserId) -> bool {
        self.owner == *owner && self.folder.join(ALWAYS_THERE).is_dir()
    }

    fn lease(self: &Arc<Self>) -> RootLease {
        RootLease(self.clone(), self.leases.take())
    }

    fn unused_for(&self) -> Duration {
        let used = self.folder.join(RECORD).metadata().and_then(|found| found.modified());
        used.ok().and_then(|used| used.elapsed().ok()).unwrap_or_default()
    }
}

impl Roots {
    /// Also returns the folders of builds that were cut short, for the caller to remove.
    pub fn open(folder: PathBuf) -> (Self, Vec<PathBuf>) {
        let roots = Self { folder, known: Mutex::default(), building: Mutex::default() };
        let all =
            fs::read_dir(&roots.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let leftovers =
            all.filter(|path| path.extension().is_some() || roots.load(path).is_err()).collect();
        (roots, leftovers)
    }

    pub fn load(&self, folder: &Path) -> io::Result<RootLease> {
        let root: Root = serde_json::from_slice(&fs::read(folder.join(RECORD))?)?;
        let (root, mut known) =
            (Arc::new(Root { folder: folder.into(), ..root }), self.known.lock());
        known.push(root.clone());
        known.sort_by_key(|root| std::cmp::Reverse(root.created_at));
        Ok(root.lease())
    }

    pub fn has(&self, id: &str) -> bool {
        self.known.lock().iter().any(|root| root.id == id)
    }

    /// Those that are in use now stay so, for as long as these are held.
    pub fn hold_leased(&self) -> Vec<RootLease> {
        self.known.lock().iter().filter(|root| root.leases.is_held()).map(Root::lease).collect()
    }

    /// The newest.
    pub fn find(&self, owner: &UserId, recipe: &Recipe) -> Option<RootLease> {
        self.known
            .lock()
            .iter()
            .find(|root| root.recipe == *recipe && root.is_at_hand_for(owner))
            .map(Root::lease)
    }

    /// The very one that was applied, or else one that was built from the same recipe.
    pub fn of(&self, owner: &UserId, environment: &StoredEnvironment) -> Option<RootLease> {
        let is_it = |root: &&Arc<Root>| {
            Some(&root.id) == environment.root_id.as_ref() && root.is_at_hand_for(owner)
        };
        let exact = self.known.lock().iter().find(is_it).map(Root::lease);
        exact.or_else(|| self.find(owner, &Recipe::of(&environment.declaration)?))
    }

    /// The one that lacks the fewest of its packages, and has no other.
    pub fn seed(&self, owner: &UserId, recipe: &Recipe) -> Option<RootLease> {
        let fits = |root: &&Arc<Root>| {
            root.is_at_hand_for(owner)
                && root.recipe.image == recipe.image
                && root.recipe.packages.is_subset(&recipe.packages)
        };
        self.known
            .lock()
            .iter()
            .rev()
            .filter(fits)
            .max_by_key(|root| root.recipe.packages.len())
            .map(Root::lease)
    }

    /// A user's builds go one at a time, so that the second of two alike finds the first.
    pub async fn turn_to_build(&self, owner: &UserId) -> tokio::sync::OwnedMutexGuard<()> {
        let queue = self.building.lock().entry(owner.clone()).or_default().clone();
        queue.lock_owned().await
    }

    /// Where to build one. It does not exist yet.
    pub fn unfinished_folder(&self) -> PathBuf {
        self.folder.join(new_id::<String>()).with_extension("new")
    }

    pub fn adopt(
        &self,
        unfinished: &Path,
        owner: UserId,
        recipe: Recipe,
        built: BuiltRoot,
    ) -> io::Result<RootLease> {
        let (folder, leases) = (unfinished.with_extension(""), Leases::default());
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into();
        let root = Root { id, owner, recipe, built, created_at: now_ms(), folder, leases };
        choir_base::write_private(&unfinished.join(RECORD), &serde_json::to_vec(&root)?)?;
        fs::rename(unfinished, &root.folder)?;
        File::open(&self.folder)?.sync_all()?;
        self.load(&root.folder)
    }

    /// `applied` is what all workspaces and snapshots have.
    pub fn list(
        &self,
        owner: &UserId,
        applied: &[(UserId, StoredEnvironment)],
    ) -> Vec<BuiltEnvironment> {
        let _held: Vec<_> = applied.iter().filter_map(|(owner, one)| self.of(owner, one)).collect();
        let known = self.known.lock();
        known
            .iter()
            .filter(|root| root.owner == *owner)
            .map(|root| root.describe(root.leases.is_held()))
            .collect()
    }

    /// Forgets those that have been unused for long, and all that `at_once` does not use. Returns their
    /// folders, for the caller to remove.
    pub fn take_unused(
        &self,
        applied: &[(UserId, StoredEnvironment)],
        at_once: Option<&UserId>,
    ) -> Vec<PathBuf> {
        let _held: Vec<_> = applied.iter().filter_map(|(owner, one)| self.of(owner, one)).collect();
        let mut kept = HashMap::<UserId, usize>::new();
        let is_due = |root: &mut Arc<Root>| {
            if root.leases.is_held() {
                let _ = File::open(root.folder.join(RECORD))
                    .and_then(|file| file.set_modified(SystemTime::now()));
                return false;
            }
            let newer = kept.entry(root.owner.clone()).or_default();
            *newer += 1;
            *newer > UNUSED_KEPT_A_USER
                || root.unused_for() > UNUSED_KEPT_FOR
                || Some(&root.owner) == at_once
        };
        let due: Vec<_> = self.known.lock().extract_if(.., is_due).collect();
        // First, so that one which is half removed is never taken for whole.
        let set_aside = |root: &Arc<Root>| {
            let aside = root.folder.with_extension("old");
            fs::rename(&root.folder, &aside).ok().map(|()| aside)
        };
        due.iter().filter_map(set_aside).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(packages: &[&str]) -> StoredEnvironment {
        let packages = packages.iter().map(|name| name.to_string()).collect();
        StoredEnvironment {
            declaration: Declaration { packages, ..Declaration::default() },
            root_id: None,
        }
    }

    fn build(roots: &Roots, owner: &UserId, packages: &[&str]) -> RootLease {
        let (folder, recipe) =
            (roots.unfinished_folder(), Recipe::of(&declared(packages).declaration).unwrap());
        fs::create_dir_all(folder.join(ALWAYS_THERE)).unwrap();
        roots.adopt(&folder, owner.clone(), recipe, BuiltRoot::default()).unwrap()
    }

    #[test]
    fn a_root_is_found_after_a_restart_in_any_order_of_packages_and_only_by_its_owner() {
        let (folder, me, you) =
            (tempfile::tempdir().unwrap(), UserId("me".into()), UserId("you".into()));
        let roots = Roots::open(folder.path().into()).0;
        let id = build(&roots, &me, &["a", "b"]).id.clone();
        fs::create_dir(roots.unfinished_folder()).unwrap();
        let (roots, leftovers) = Roots::open(folder.path().into());
        assert_eq!((&roots.of(&me, &declared(&["b", "a"])).unwrap().id, leftovers.len()), (&id, 1));
        assert!(
            roots
                .of(&you, &StoredEnvironment { root_id: Some(id), ..declared(&["a", "b"]) })
                .is_none()
        );
        let seeds = |owner, packages| {
            roots.seed(owner, &Recipe::of(&declared(packages).declaration).unwrap()).is_some()
        };
        assert_eq!(
            [seeds(&me, &["a", "b", "c"]), seeds(&me, &["a", "c"]), seeds(&you, &["a", "b"])],
            [true, false, false]
        );
    }

    #[test]
    fn only_a_root_that_nothing_has_used_for_a_day_is_removed() {
        let (folder, me) = (tempfile::tempdir().unwrap(), UserId("me".into()));
        let roots = Roots::open(folder.path().into()).0;
        let [applied, running, old, recent] =
            ["applied", "running", "old", "recent"].map(|name| build(&roots, &me, &[name]));
        for root in [&applied, &running, &old] {
            File::open(root.folder.join(RECORD))
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
        }
        let (expected, all) =
            (old.folder.with_extension("old"), [(me.clone(), declared(&["applied"]))]);
        drop((applied, old, recent));
        assert_eq!(roots.take_unused(&all, None), [expected]);
        assert_eq!(roots.take_unused(&all, Some(&me)).len(), 1);
        assert!(roots.list(&me, &all).iter().map(|root| root.in_use).eq([true, true]));
    }
}
