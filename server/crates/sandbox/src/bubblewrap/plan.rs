//! What a sandbox holds, as the server tells it to the launcher.

use std::path::{Path, PathBuf};

use choir_api::WsPath;
use choir_api::inspect::HOME;
use choir_daemon_rpc::{LinkedFolder, Start};
use serde::{Deserialize, Serialize};

use super::etc;
use super::overlay::Overlay;
use super::tools::Tools;
use crate::limits::GroupFiles;
use crate::{BRAIN_TOKEN_VARIABLE, Caps};

pub const SHARED: &str = "/run/choir/shared";
/// The user and group inside, whatever they are on the host.
pub const INNER_ID: &str = "1000";
/// What is ours in a sandbox. It is read-only, though `/run` is not.
pub const OURS: &str = "/run/choir";
pub const BINARY: &str = "/run/choir/choir";
const MIB: u64 = 1024 * 1024;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Owner {
    pub const INNER: Self = Self { uid: 1000, gid: 1000 };
}

#[derive(Serialize, Deserialize)]
pub enum Mount {
    Folder(PathBuf),
    /// A folder that anyone on the host may read. Left out if the host has none.
    System(PathBuf),
    /// A host path that the sandbox's user may be unable to reach by name.
    Bind {
        source: PathBuf,
        target: PathBuf,
        writable: bool,
    },
    Symlink {
        points_to: PathBuf,
        target: PathBuf,
    },
    File {
        content: String,
        target: PathBuf,
    },
    /// Sized, because an unsized tmpfs offers half the host's memory.
    Tmpfs {
        bytes: u64,
        target: PathBuf,
    },
    /// A second `/proc` and `/dev`, in this folder.
    Kernel(PathBuf),
}

impl Mount {
    pub fn target(&self) -> &Path {
        match self {
            Self::Folder(target)
            | Self::System(target)
            | Self::Kernel(target)
            | Self::Bind { target, .. }
            | Self::Symlink { target, .. }
            | Self::File { target, .. }
            | Self::Tmpfs { target, .. } => target,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub bubblewrap: PathBuf,
    /// Whom a launcher that is root becomes.
    pub owner: Option<Owner>,
    pub mounts: Vec<Mount>,
    /// Mounted first, where only this sandbox sees them.
    pub overlays: Vec<Overlay>,
    pub environment: Vec<(String, String)>,
    pub command: Vec<String>,
    /// For a daemon. The launcher opens the group's files, and adds their descriptors.
    pub start: Option<(Start, GroupFiles)>,
    pub linked: Option<LinkedFolder>,
    /// Files of the cgroups that the whole sandbox joins.
    pub joins: Vec<PathBuf>,
    /// Whether it holds a virtual machine, whose virtiofsd needs more rights than a workload gets.
    pub is_machine: bool,
    /// Whether it installs packages, which need to be uid 0.
    pub is_builder: bool,
    pub is_probe: bool,
    /// Whether it gets only the CPU that others leave.
    pub yields: bool,
    /// The group that may open `/dev/kvm`, if the sandbox is given that.
    pub kvm_group: Option<u32>,
}

impl Plan {
    pub fn new(bubblewrap: &Path, binary: &Path, owner: Option<Owner>) -> Self {
        let mounts =
            vec![Mount::Bind { source: binary.into(), target: BINARY.into(), writable: false }];
        let command = vec![BINARY.into(), "internal".into()];
        Self {
            bubblewrap: bubblewrap.into(),
            owner,
            mounts,
            overlays: Vec::new(),
            environment: Vec::new(),
            command,
            start: None,
            linked: None,
            joins: Vec::new(),
            is_machine: false,
            is_builder: false,
            is_probe: false,
            yields: false,
            kvm_group: None,
        }
    }

    /// Before 0.12, bubblewrap follows links as it makes a mount's target, and can be led to write
    /// on the host (CVE-2026-87766). So no target lies in a folder that a sandbox may have written.
    pub fn checked(self) -> std::io::Result<Self> {
        let mut bound: Vec<&Path> = Vec::new();
        for mount in &self.mounts {
            let target = mount.target();
            if let Some(above) = bound.iter().find(|above| target.starts_with(above)) {
                let (target, above) = (target.display(), above.display());
                return Err(std::io::Error::other(format!(
                    "{target} would be mounted inside {above}. Take one of them out of `tool_folders`."
                )));
            }
            bound.extend(matches!(mount, Mount::Bind { .. }).then_some(target));
        }
        Ok(self)
    }

    /// Holds only the libraries that our binary loads.
    pub fn brain(mut self, token: String) -> Self {
        self.mounts.extend(["/usr/lib", "/usr/lib64", "/lib", "/lib64"].map(as_on_host));
        self.environment.push((BRAIN_TOKEN_VARIABLE.into(), token));
        self.command.push("brain".into());
        self
    }

    /// Holds what QEMU and virtiofsd need to start.
    pub fn machine(mut self, kvm_group: Option<u32>) -> Self {
        self.mounts.extend(["/usr", "/lib", "/lib64", "/etc/ld.so.cache"].map(as_on_host));
        self.mounts.push(Mount::Tmpfs { bytes: MIB, target: "/tmp".into() });
        self.command.push("machine".into());
        Self { is_machine: true, kvm_group, ..self }
    }

    /// With the host's programs.
    pub fn on_host_system(mut self, tools: &Tools) -> Self {
        let system = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
        self.mounts.extend(system.map(as_on_host));
        self.mounts.extend(etc::mounts());
        self.mounts.push(Mount::Symlink { points_to: "/tmp".into(), target: "/var/tmp".into() });
        self.mounts.push(Mount::Symlink { points_to: "/run".into(), target: "/var/run".into() });
        self.mounts.push(Mount::Folder("/run/postgresql".into()));
        self.mounts
            .extend(tools.folders.iter().map(|(source, target)| bind(source, target, false)));
        self.environment.push(("SHELL".into(), "/bin/bash".into()));
        self.environment.extend(tools.environment());
        self
    }

    pub fn daemon(
        mut self,
        caps: &Caps,
        shared: &Path,
        files_and_home: Option<(&Path, &Path)>,
    ) -> Self {
        let tmpfs = |bytes, target: &str| Mount::Tmpfs { bytes, target: target.into() };
        self.mounts
            .splice(..0, [tmpfs((caps.memory_bytes / 32).min(16 * MIB), "/run"), tmpfs(MIB, OURS)]);
        // They count as memory, and full ones must leave enough of it to run `rm`.
        self.mounts.push(tmpfs((caps.memory_bytes / 2).min(1024 * MIB), "/tmp"));
        self.mounts.push(tmpfs((caps.memory_bytes / 8).min(256 * MIB), "/dev/shm"));
        self.mounts.push(bind(shared, SHARED.as_ref(), false));
        // Cargo takes mirrors only from a file, and looks for one in every folder above a project.
        self.mounts.push(Mount::Symlink {
            points_to: Path::new(SHARED).join("cargo"),
            target: "/.cargo".into(),
        });
        self.mounts.extend(match files_and_home {
            Some((files, home)) => {
                [bind(files, WsPath::MOUNT.as_ref(), true), bind(home, HOME.as_ref(), true)]
            }
            None => [tmpfs(MIB, WsPath::MOUNT), tmpfs(MIB, HOME)],
        });
        let own = [
            ("HOME", HOME),
            ("USER", "choir"),
            ("LOGNAME", "choir"),
            ("LANG", "C.UTF-8"),
            ("NPM_CONFIG_PREFIX", "/home/choir/.local"),
            ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
            // The system's packages are read-only, so pip falls back to the home folder.
            ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
        ];
        self.environment.extend(own.map(|(name, value)| (name.into(), value.into())));
        self.command.push("daemon".into());
        self
    }
}

pub fn bind(source: &Path, target: &Path, writable: bool) -> Mount {
    Mount::Bind { source: source.into(), target: target.into(), writable }
}

/// Where the host has merged `/usr`, `/bin` and its like are links.
fn as_on_host(path: &str) -> Mount {
    match std::fs::read_link(path) {
        Ok(points_to) => Mount::Symlink { points_to, target: path.into() },
        Err(_) => Mount::System(path.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_mounted_inside_a_folder_that_a_sandbox_may_have_written() {
        let with = |second: &str| {
            let mut plan = Plan::new("bwrap".as_ref(), "/choir".as_ref(), None);
            plan.mounts.push(Mount::Bind {
                source: "/a".into(),
                target: "/a".into(),
                writable: true,
            });
            plan.mounts.push(Mount::Folder(second.into()));
            plan.checked().map(drop).map_err(|error| error.to_string())
        };
        assert_eq!(with("/ab"), Ok(()));
        assert!(with("/a/b").unwrap_err().starts_with("/a/b would be mounted inside /a."));
    }
}
