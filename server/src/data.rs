//! The data folder, which holds everything that Choir keeps.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use choir_models::Vault;
use choir_store::Store;

pub const DATABASE: &str = "choir.db";

pub struct DataFolder {
    pub path: PathBuf,
}

impl DataFolder {
    pub fn create(path: &Path) -> Result<Self> {
        let unusable = |error| {
            anyhow!(
                "The data folder {} cannot be used: {error}. Choose another with --data.",
                path.display()
            )
        };
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(unusable)?;
        let folder = Self { path: path.canonicalize().map_err(unusable)? };
        // The folder may have been made by someone else, open to all. What is in it is not.
        for private in [folder.workspaces(), folder.snapshots()] {
            DirBuilder::new().recursive(true).mode(0o700).create(private).map_err(unusable)?;
        }
        let database = folder.path.join(DATABASE);
        if !database.exists() {
            let file =
                File::options().append(true).create(true).open(database).map_err(unusable)?;
            file.set_permissions(Permissions::from_mode(0o600)).map_err(unusable)?;
        }
        Ok(folder)
    }

    /// For commands that make no sense on a new folder, where a typo is the likelier cause.
    pub fn existing(path: &Path) -> Result<Self> {
        if !path.join(DATABASE).exists() {
            bail!("{} holds no Choir data. Name the server's folder with --data.", path.display());
        }
        Self::create(path)
    }

    pub async fn store(&self) -> Result<Store> {
        // Two processes that start at once must not both migrate.
        let migrating = File::create(self.path.join("migrate.lock"))?;
        migrating.lock()?;
        let file = self.path.join(DATABASE);
        Store::open_sqlite(&file).await.map_err(|error| anyhow!("{}: {error}", file.display()))
    }

    pub fn vault(&self) -> Result<Vault> {
        let file = self.path.join("secret.key");
        Vault::open(&file).map_err(|error| anyhow!("{} cannot be used: {error}.", file.display()))
    }

    pub fn workspaces(&self) -> PathBuf {
        self.path.join("workspaces")
    }

    pub fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// Written at each start, and read by every sandbox.
    pub fn shared(&self) -> PathBuf {
        self.path.join("shared")
    }

    /// Held for as long as the file stays open.
    pub fn lock_for_serving(&self) -> Result<File> {
        let lock = File::create(self.path.join("serve.lock"))?;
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
