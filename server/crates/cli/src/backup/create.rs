//! `choir backup`: one archive of a data folder, taken while it is in use.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use choir_base::Build;
use choir_config::Settings;
use choir_config::data::{self, DATABASE, DataFolder};
use choir_history::History;
use choir_store::Store;
use serde::{Deserialize, Serialize};

/// The archive's last member, so it also shows that the archive is whole.
pub const MANIFEST: &str = "backup.json";
pub const FORMAT: u32 = 1;
/// Holds each workspace's history under its id.
pub const HISTORIES: &str = "histories";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub made_by: String,
}

pub async fn backup(settings: Settings, file: &Path) -> Result<()> {
    let (data, file) = (DataFolder::existing(&settings)?, std::path::absolute(file)?);
    let (name, parent) =
        (file.display(), file.parent().and_then(|parent| parent.canonicalize().ok()));
    let parent =
        parent.ok_or_else(|| anyhow!("The folder of {name} does not exist. Make it first."))?;
    ensure!(!file.exists(), "{name} exists already. Choose another name.");
    ensure!(
        !parent.starts_with(&data.path),
        "{name} is inside the data folder. Choose a place outside it."
    );
    let store = data.store().await?;
    let written = async {
        // In the data folder, where hard links reach. The next start removes one that is left.
        let scratch = tempfile::Builder::new().prefix("backup.").tempdir_in(data.snapshots())?;
        freeze(&data, &store, scratch.path()).await?;
        // tar tells from the end of the name whether to compress.
        let partial = tempfile::Builder::new()
            .prefix(".partial-")
            .suffix(file.file_name().unwrap_or_default())
            .tempfile_in(&parent)?;
        let mut tar = super::pack(&settings);
        tar.arg("--auto-compress")
            .arg("--file")
            .arg(partial.path())
            .args(["--anchored", "--no-wildcards-match-slash"]);
        // A release is built again when it is wanted. A name with a dot is unfinished.
        tar.args(
            ["workspaces/*/history.*", "workspaces/*/releases", "workspaces/*.*", "snapshots/*.*"]
                .map(|name| format!("--exclude={name}")),
        );
        tar.arg("--directory")
            .arg(&data.path)
            .args(data::LASTING.iter().filter(|name| data.path.join(name).exists()));
        tar.arg("--directory")
            .arg(scratch.path())
            .args((!store.is_shared()).then_some(DATABASE))
            .args([HISTORIES, MANIFEST]);
        super::finished(tar.spawn()).await?;
        partial.as_file().sync_all()?;
        partial.persist_noclobber(&file)?;
        anyhow::Ok(fs::File::open(&parent)?.sync_all()?)
    };
    written.await.map_err(|error| {
        anyhow!(
            "No backup was made: {}. Fix that, then try again.",
            error.to_string().trim_end_matches('.')
        )
    })?;
    if store.is_shared() {
        println!(
            "It holds this node's folder alone. Restore it with a dump of PostgreSQL that was taken just before it."
        );
    }
    println!(
        "The tar archive {name} is written. It holds every user's files and keys, so keep it secret."
    );
    Ok(())
}

/// Copies the database, and links every object that its checkpoints name.
async fn freeze(data: &DataFolder, store: &Store, scratch: &Path) -> Result<()> {
    choir_http::serve::raise_open_file_limit();
    let mut held = Vec::new();
    for entry in fs::read_dir(data.workspaces())? {
        let id = entry?.file_name().to_string_lossy().into_owned().into();
        let repository = choir_workspaces::repository_in(&data.workspaces(), &id);
        let history = History::new(&repository);
        history.hold()?;
        held.push((id, repository, history));
    }
    if !store.is_shared() {
        store.copy_to(&scratch.join(DATABASE)).await?;
        Store::open_sqlite(&scratch.join(DATABASE)).await?.check_and_close().await?;
    }
    fs::create_dir(scratch.join(HISTORIES))?;
    // A workspace's prune, and so its saves, wait only until its own turn here.
    for (id, repository, _held) in held {
        link_all(&repository, &scratch.join(HISTORIES).join(id.as_str()))?;
    }
    let manifest = Manifest { format: FORMAT, made_by: Build::current().version.into() };
    Ok(fs::write(scratch.join(MANIFEST), serde_json::to_vec(&manifest)?)?)
}

/// What vanishes meanwhile was only passing through.
fn link_all(from: &Path, to: &Path) -> std::io::Result<()> {
    let linked = match from.is_dir() {
        true => fs::read_dir(from).and_then(|entries| {
            fs::create_dir(to)?;
            entries
                .flatten()
                // It grows in place, and may come to name objects that the backup lacks.
                .filter(|entry| entry.file_name() != choir_history::STAT_CACHE_FILE)
                .try_for_each(|entry| link_all(&entry.path(), &to.join(entry.file_name())))
        }),
        false => fs::hard_link(from, to),
    };
    linked.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
