//! `choir restore`: a backup becomes a new data folder. Nothing is ever replaced.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use choir_config::Settings;
use choir_config::data::{DATABASE, DataFolder, RESTORED};
use choir_store::Store;

use super::create::{FORMAT, HISTORIES, MANIFEST, Manifest};

pub async fn restore(settings: Settings, file: &Path, keeps_credentials: bool) -> Result<()> {
    let name = settings.data.display();
    let is_empty = fs::read_dir(&settings.data).into_iter().flatten().flatten().all(|entry| {
        entry.file_name() == "lost+found"
            || fs::read_dir(entry.path()).is_ok_and(|mut inside| inside.next().is_none())
    });
    ensure!(is_empty, "{name} is not empty. Move it away, or choose another folder with --data.");
    let data = DataFolder::create(&settings)?;
    let unpacked = tempfile::Builder::new().prefix("restoring.").tempdir_in(&data.path)?;
    let made_at = unpack(&settings, file, unpacked.path())
        .await
        .map_err(|error| anyhow!("Nothing was restored from {}. {error}", file.display()))?;
    if !keeps_credentials {
        fs::write(unpacked.path().join(RESTORED), made_at.to_string())?;
    }
    // The database goes last: a server refuses workspaces that it has no records of.
    let mut parts: Vec<_> =
        fs::read_dir(unpacked.path())?.flatten().map(|entry| entry.file_name()).collect();
    parts.sort_by_key(|part| part == DATABASE);
    for part in parts {
        fs::rename(unpacked.path().join(&part), data.path.join(&part))?;
    }
    rustix::fs::syncfs(fs::File::open(&data.path)?)?;
    if !keeps_credentials {
        println!(
            "The backup’s sessions, tokens, drive passwords, chat grants and recovery codes no longer work, since some may have been revoked. Each user should sign in and check their passkeys in Auth."
        );
    }
    println!("{name} is restored. `choir history verify` checks it, and `choir serve` opens it.");
    Ok(())
}

/// Returns when the backup was made.
async fn unpack(settings: &Settings, file: &Path, folder: &Path) -> Result<i64> {
    let mut tar = super::tar(settings);
    tar.args(["--extract", "--preserve-permissions", "--warning=no-timestamp", "--file"])
        .arg(std::path::absolute(file)?)
        .arg("--directory")
        .arg(folder);
    super::finished(tar.spawn())
        .await
        .map_err(|error| anyhow!("{error}. Check the file and the free space."))?;
    let manifest: Option<Manifest> =
        fs::read(folder.join(MANIFEST)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let Manifest { format, made_by } =
        manifest.context("It is cut short, or is no backup of Choir. Use another.")?;
    ensure!(format <= FORMAT, "It was made by Choir {made_by}. Upgrade Choir to open it.");
    if folder.join(DATABASE).exists() {
        Store::open_sqlite(&folder.join(DATABASE)).await?.check_and_close().await?;
    }
    for history in fs::read_dir(folder.join(HISTORIES))?.flatten() {
        let place = choir_workspaces::repository_in(
            &folder.join("workspaces"),
            &history.file_name().to_string_lossy().into_owned().into(),
        );
        fs::create_dir_all(place.with_file_name(""))?;
        fs::rename(history.path(), place)?;
    }
    let made_at = folder.join(MANIFEST).metadata()?.mtime() * 1000;
    fs::remove_dir(folder.join(HISTORIES)).and(fs::remove_file(folder.join(MANIFEST)))?;
    Ok(made_at)
}
