//! The data folder, which holds everything that Choir keeps.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use choir_base::Vault;
use choir_cluster::{Identity, Joined};
use choir_store::Store;

use crate::Settings;

pub const DATABASE: &str = "choir.db";
/// Says that `choir.db` is out of date.
const MOVED: &str = "moved-to-postgresql";
/// Says that the database still holds the sessions and tokens of a backup, and when that was made.
pub const RESTORED: &str = "restored-from-backup";
/// A shared database with events this much newer than a node's backup was not put back with it.
const STILL_LIVE_AFTER_MS: i64 = 60 * 60 * 1000;
const NODE_KEY: &str = "node.key";
const JOINED: &str = "worker.json";

/// Beside the database and history, what a backup must hold.
pub const LASTING: [&str; 5] = ["secret.key", NODE_KEY, JOINED, "workspaces", "snapshots"];
/// A larger one would take too long to check at each start.
const CHECKED_BYTES: u64 = 256 << 20;

pub struct DataFolder {
    pub path: PathBuf,
    database_url: Option<String>,
}

fn unusable(folder: &Path, error: std::io::Error) -> anyhow::Error {
    let cure = match error.kind() {
        ErrorKind::PermissionDenied => "Give it to this user with `chown -R`",
        ErrorKind::ReadOnlyFilesystem => "Mount it read-write",
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "Free some space",
        _ => "Fix that",
    };
    anyhow!(
        "The data folder {} cannot be used: {error}. {cure}, or choose another with --data.",
        folder.display()
    )
}

impl DataFolder {
    pub fn create(settings: &Settings) -> Result<Self> {
        let path = &settings.data;
        let unusable = |error| unusable(path, error);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(unusable)?;
        let mut folder = Self { path: path.canonicalize().map_err(unusable)?, database_url: None };
        folder.database_url = settings
            .machines
            .database_url
            .clone()
            .or(folder.joined().map(|joined| joined.database_url));
        // The folder may have been made by someone else, open to all. What is in it is not.
        for private in [folder.workspaces(), folder.snapshots(), folder.environments()] {
            DirBuilder::new().recursive(true).mode(0o700).create(private).map_err(unusable)?;
        }
        Ok(folder)
    }

    /// For commands that make no sense on a new folder, where a typo is the likelier cause.
    pub fn existing(settings: &Settings) -> Result<Self> {
        let path = &settings.data;
        if settings.machines.database_url.is_none()
            && ![DATABASE, JOINED].iter().any(|name| path.join(name).exists())
        {
            bail!(
                "{} holds no Choir data. Name the server's folder with --data, and give its CHOIR_DATABASE_URL if it has one.",
                path.display()
            );
        }
        Self::create(settings)
    }

    pub async fn store(&self) -> Result<Store> {
        let (store, restored) = (self.chosen_store().await?, self.path.join(RESTORED));
        // Here and not in `choir restore`, since a dump of PostgreSQL may be put back after that.
        if restored.exists() {
            let made_at: i64 = std::fs::read_to_string(&restored)?.parse()?;
            if !store.is_shared() || !store.has_event_after(made_at + STILL_LIVE_AFTER_MS).await? {
                choir_auth::Accounts::new(store.clone(), choir_events::Events::new(store.clone()))
                    .revoke_restored()
                    .await?;
            }
            std::fs::remove_file(restored)?;
        }
        Ok(store)
    }

    /// Refuses where a forgotten setting or step would make it seem that all the data had gone.
    async fn chosen_store(&self) -> Result<Store> {
        let name = self.path.display();
        if self.database_url.is_none() {
            let is_shared = [MOVED, NODE_KEY].iter().any(|name| self.path.join(name).exists())
                && !self.has_sqlite();
            ensure!(!is_shared, "The data of {name} is in PostgreSQL. Set CHOIR_DATABASE_URL.");
            return self.sqlite().await;
        }
        let is_unmoved = self.has_sqlite() && self.sqlite().await?.has_users().await?;
        ensure!(
            !is_unmoved,
            "{name} holds an installation on SQLite. Run `choir database move`, or choose another --data."
        );
        self.postgres().await
    }

    pub fn has_sqlite(&self) -> bool {
        self.path.join(DATABASE).exists() && !self.path.join(MOVED).exists()
    }

    pub async fn sqlite(&self) -> Result<Store> {
        let file = self.path.join(DATABASE);
        let lock = || {
            // Two processes that start at once must not both migrate.
            let migrating = File::create(self.path.join("migrate.lock"))?;
            migrating.lock()?;
            // Closing a descriptor of it would drop the locks that SQLite holds in this process.
            if file.exists() {
                rustix::fs::access(&file, rustix::fs::Access::WRITE_OK)?;
            } else {
                File::options().append(true).create(true).mode(0o600).open(&file)?;
            }
            Ok(migrating)
        };
        let _migrating = lock().map_err(|error| unusable(&self.path, error))?;
        Store::open_sqlite(&file).await.map_err(|error| anyhow!("{}: {error}", file.display()))
    }

    /// Before a server on SQLite writes anything.
    pub async fn check(&self, store: &Store) -> Result<()> {
        let file = self.path.join(DATABASE);
        if file.metadata()?.len() <= CHECKED_BYTES {
            store.check().await.map_err(|error| anyhow!("{}: {error}", file.display()))?;
        }
        let is_orphaned = !store.has_users().await?
            && self
                .workspaces()
                .read_dir()?
                .flatten()
                .any(|entry| entry.path().join("history.git").exists());
        ensure!(
            !is_orphaned,
            "{} holds workspaces, but its database has no users. Put choir.db back, or `choir restore` a backup to a new folder.",
            self.path.display()
        );
        Ok(())
    }

    pub async fn postgres(&self) -> Result<Store> {
        let url =
            self.database_url().context("Name the PostgreSQL database with CHOIR_DATABASE_URL.")?;
        Store::open_postgres(url).await.map_err(|error| {
            anyhow!(
                "{}. Check that PostgreSQL runs, and CHOIR_DATABASE_URL.",
                error.to_string().trim_end_matches('.')
            )
        })
    }

    pub fn database_url(&self) -> Option<&str> {
        self.database_url.as_deref()
    }

    pub fn mark_moved(&self) -> Result<()> {
        let note = "choir.db is as it was before `choir database move`. Delete this file to go back to it.\n";
        Ok(choir_base::write_private(&self.path.join(MOVED), note.as_bytes())?)
    }

    pub fn joined(&self) -> Option<Joined> {
        serde_json::from_slice(&std::fs::read(self.path.join(JOINED)).ok()?).ok()
    }

    pub fn save_joined(&mut self, joined: Joined) -> Result<()> {
        choir_base::write_private(&self.path.join(JOINED), &serde_json::to_vec(&joined)?)?;
        self.database_url.get_or_insert(joined.database_url);
        Ok(())
    }

    pub fn identity(&self) -> Result<Identity> {
        let file = self.path.join(NODE_KEY);
        Identity::open(&file)
            .map_err(|error| anyhow!("{} cannot be used: {error}.", file.display()))
    }

    /// Which node this folder is, if it is one of several.
    pub fn node(&self) -> Result<Option<choir_api::NodeId>> {
        self.database_url.as_ref().map(|_| Ok(self.identity()?.id)).transpose()
    }

    pub fn key_file(&self) -> PathBuf {
        self.path.join("secret.key")
    }

    pub fn vault(&self) -> Result<Vault> {
        let file = self.key_file();
        Vault::open(&file).map_err(|error| anyhow!("{} cannot be used: {error}.", file.display()))
    }

    pub fn workspaces(&self) -> PathBuf {
        self.path.join("workspaces")
    }

    pub fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// A cache of built roots, which no backup holds.
    pub fn environments(&self) -> PathBuf {
        self.path.join("environments")
    }

    pub fn gate_authority(&self) -> PathBuf {
        self.path.join("gate.pem")
    }

    /// Written at each start, and read by every sandbox.
    pub fn shared(&self) -> PathBuf {
        self.path.join("shared")
    }

    /// Held for as long as the file stays open.
    pub fn lock_for_serving(&self) -> Result<File> {
        let lock = File::create(self.path.join("serve.lock"))
            .map_err(|error| unusable(&self.path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "Another Choir is serving {}. Stop it, or choose another --data.",
                    self.path.display()
                )
            }
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}
