//! `choir-sandbox`: only the launcher and the daemon, which `choir` also has.
//!
//! The loader relocates two megabytes of the whole binary at each start. That takes a sandbox as
//! long as bubblewrap does, twice over, and is most of an idle one's memory.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use choir_base::Build;
use choir_daemon_rpc::PROTOCOL_VERSION;

use super::plan::{BINARY, OURS, Plan, bind};

const NAME: &str = "choir-sandbox";

/// What it prints for `--version`.
pub fn companion_version(build: &str) -> String {
    format!("{NAME} {build}, protocol {PROTOCOL_VERSION}")
}

/// Only if it is of this very build, so that no old daemon outlives an upgrade.
pub fn beside(binary: &Path) -> Option<PathBuf> {
    let path = binary.with_file_name(NAME);
    let (ours, found) = (binary.metadata().ok()?, path.symlink_metadata().ok()?);
    // In a shared folder, such as /tmp, anyone could have put it there.
    if found.uid() != ours.uid() || found.mode() & 0o022 & !ours.mode() != 0 {
        let path = path.display();
        tracing::warn!("{path} is not used. Give it the owner and the mode that `choir` has.");
        return None;
    }
    let version = Command::new(&path).arg("--version").env_clear().output().ok()?.stdout;
    if version.trim_ascii() != companion_version(Build::current().version).as_bytes() {
        let path = path.display();
        tracing::warn!(
            "{path} is of another build, so sandboxes start more slowly. Upgrade it too."
        );
        return None;
    }
    Some(path)
}

impl Plan {
    /// Runs its daemon, if it has one, from `companion`.
    pub fn with_companion(mut self, companion: Option<&Path>) -> Self {
        let (own_program, inside) = (self.own_program(), format!("{OURS}/{NAME}"));
        let Some((start, _)) = &mut self.start else { return self };
        start.own_program = own_program;
        if let Some(companion) = companion {
            start.binary = Some(BINARY.into());
            self.mounts.push(bind(companion, inside.as_ref(), false));
            self.command
                .iter_mut()
                .filter(|word| *word == BINARY)
                .for_each(|word| word.clone_from(&inside));
        }
        self
    }
}
