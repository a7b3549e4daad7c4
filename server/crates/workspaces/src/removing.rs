//! Removing a folder that a sandbox has written in.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use choir_base::joined;

/// Follows no link. Whatever cannot go now goes at the next start.
pub async fn remove_folder(folder: PathBuf) {
    let remove = move || {
        // The sandbox's processes may take a moment to die.
        for _ in 0..20 {
            if fs::remove_dir_all(&folder).is_ok() || !folder.exists() {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
            unlock_folders(&folder);
        }
        tracing::warn!("{} could not be removed", folder.display());
    };
    joined(tokio::task::spawn_blocking(remove).await);
}

/// Some tools make their caches read-only, which stops anyone but root.
fn unlock_folders(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
}
