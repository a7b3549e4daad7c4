//! Sandboxes for a declared environment: one that makes a root file system, and one that runs on it.

use std::io;
use std::path::{Path, PathBuf};

use choir_api::WsPath;
use choir_api::inspect::HOME;
use choir_daemon_rpc::SEED_FOLDER;

use super::plan::{BINARY, Mount, OURS, Plan, SHARED, bind};
use super::{etc, unchecked};
use crate::RootFs;

/// A sandbox has its own.
const NOT_TAKEN: [&str; 8] =
    ["/.cargo", "/dev", "/proc", "/run", "/sys", "/tmp", HOME, WsPath::MOUNT];
/// Each is a mount, and slows the start.
const MOST_ENTRIES: usize = 200;

impl Plan {
    /// Each entry at the top of the root is mounted alone, so that none of ours lies inside it.
    pub fn on_root(mut self, root: &RootFs) -> io::Result<Self> {
        if !is_folder(&root.path.join("etc"))
            || root.path.join("etc/ld.so.preload").symlink_metadata().is_ok()
        {
            return Err(io::Error::other(
                "The environment's root is damaged. Rebuild it in Environment.",
            ));
        }
        for (source, target) in entries(root, "/")?.into_iter().chain(entries(root, "/home")?) {
            if NOT_TAKEN.iter().chain(&["/home"]).any(|ours| target == Path::new(ours)) {
                continue;
            }
            self.mounts.push(match std::fs::read_link(&source) {
                Ok(points_to) => Mount::Symlink { points_to, target },
                Err(_) if source.read_dir().is_ok_and(|mut names| names.next().is_none()) => {
                    Mount::Folder(target)
                }
                Err(_) => bind(&source, &target, false),
            });
        }
        // Packages make folders there for their sockets.
        let sockets = entries(root, "/run")?.into_iter().filter(|(source, _)| is_folder(source));
        self.mounts.extend(sockets.map(|(_, target)| Mount::Folder(target)));
        self.mounts.extend(["/run/mysqld", "/run/postgresql"].map(|it| Mount::Folder(it.into())));
        self.mounts.push(Mount::File {
            content: etc::BASHRC.into(),
            target: Path::new(OURS).join("bashrc"),
        });
        let shell = if root.has_bash { "/bin/bash" } else { "/bin/sh" };
        self.environment.push(("SHELL".into(), shell.into()));
        self.environment.extend((!root.has_bash).then(|| ("PS1".into(), "$PWD $ ".into())));
        Ok(self.with_own_libraries())
    }

    /// Our binary starts through the host's loader, so the root may have any C library.
    fn with_own_libraries(mut self) -> Self {
        for library in unchecked::loaded_libraries() {
            let name = library.file_name().unwrap_or_default().to_string_lossy();
            let target = Path::new(OURS).join(&*name);
            if name.starts_with("ld-") {
                let loader = [&*target.to_string_lossy(), "--library-path", OURS].map(String::from);
                self.command.splice(..0, loader);
            }
            self.mounts.push(bind(&library, &target, false));
        }
        self
    }

    /// The words that start our binary, unless the kernel can do that alone.
    pub fn own_program(&self) -> Vec<String> {
        match self.command.iter().position(|word| word == BINARY) {
            Some(last @ 1..) => self.command[..=last].into(),
            _ => Vec::new(),
        }
    }

    /// For a daemon whose files are `root`. These mounts lie inside it, so it must still be empty.
    pub fn builder(self, root: &Path, shared: &Path, seed: Option<PathBuf>) -> io::Result<Self> {
        if root.read_dir()?.next().is_some() {
            return Err(io::Error::other("a builder's root must be empty"));
        }
        let mut plan = Self { is_builder: true, ..self.checked()? };
        plan.mounts.extend(seed.map(|seed| bind(&seed, SEED_FOLDER.as_ref(), false)));
        plan.mounts.push(Mount::Kernel(WsPath::MOUNT.into()));
        plan.mounts.push(bind(shared, format!("{}{SHARED}", WsPath::MOUNT).as_ref(), false));
        Ok(plan)
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Of one of the root's top folders: each on the host, and inside. No link is followed.
fn entries(root: &RootFs, folder: &str) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let on_host: PathBuf = root.path.join(&folder[1..]).components().collect();
    if !is_folder(&on_host) {
        return Ok(Vec::new());
    }
    let both = |entry: std::fs::DirEntry| (entry.path(), Path::new(folder).join(entry.file_name()));
    let all = on_host.read_dir()?.take(MOST_ENTRIES + 1).map(|entry| entry.map(both));
    match all.collect::<io::Result<Vec<_>>>()? {
        all if all.len() <= MOST_ENTRIES => Ok(all),
        _ => Err(io::Error::other(format!(
            "The image has over {MOST_ENTRIES} entries in {folder}. Choose another."
        ))),
    }
}
