//! `choir internal launch`: a fresh, single-threaded process that turns into bubblewrap.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{MemfdFlags, Mode, OFlags};
use rustix::thread::{
    CapabilitySet, CapabilitySets, Gid, Uid, set_capabilities, set_thread_groups,
    set_thread_res_gid, set_thread_res_uid,
};

use super::plan::{INNER_ID, Mount, OURS, Plan};
use super::{overlay, seccomp, staging, unchecked};

pub const PLAN_VARIABLE: &str = "CHOIR_LAUNCH_PLAN";

const ISOLATION: [&str; 15] = [
    "--unshare-user",
    "--unshare-ipc",
    "--unshare-pid",
    "--unshare-net",
    "--unshare-uts",
    "--unshare-cgroup",
    "--cap-drop",
    "ALL",
    "--new-session",
    "--die-with-parent",
    // The workload cannot signal the first process of its namespace.
    "--as-pid-1",
    "--hostname",
    "sandbox",
    "--chdir",
    "/",
];

/// Within the sandbox's user namespace, where they reach only what its one user owns.
const VIRTIOFSD_NEEDS: [&str; 10] = [
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "MKNOD",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// To measure any folder of the workload's, and to take both from the workload.
const DAEMON_NEEDS: [&str; 2] = ["DAC_READ_SEARCH", "SETPCAP"];

/// What a package manager expects of root. They too reach only what the one user owns.
const BUILDER_NEEDS: [&str; 3] = ["DAC_OVERRIDE", "FOWNER", "SYS_CHROOT"];

/// Returns only if it fails.
pub fn launch() -> io::Result<Infallible> {
    unchecked::keep_descriptors_from_children()?;
    let plan = std::env::var(PLAN_VARIABLE).map_err(io::Error::other)?;
    let mut plan: Plan = serde_json::from_str(&plan)?;
    let mut command = Command::new(locate(&plan.bubblewrap)?);
    rustix::process::umask(Mode::from_raw_mode(0o022));
    plan.joins.iter().try_for_each(|join| std::fs::write(join, "0"))?;
    let capabilities = match (plan.is_machine, &plan.start) {
        (true, _) => &VIRTIOFSD_NEEDS[..],
        _ if plan.is_builder => &BUILDER_NEEDS,
        (_, Some(_)) => &DAEMON_NEEDS,
        _ => &[],
    };
    let is_daemon = plan.start.is_some();
    if let Some((mut start, group)) = plan.start {
        (start.linked, start.is_builder, start.is_probe) =
            (plan.linked, plan.is_builder, plan.is_probe);
        let open =
            |path: &Path, flags| Ok(rustix::fs::open(path, flags, Mode::empty())?.into_raw_fd());
        start.joins =
            group.joins.iter().map(|path| open(path, OFlags::WRONLY)).collect::<io::Result<_>>()?;
        for (resource, path) in group.counters {
            start.counters.push((resource, open(&path, OFlags::RDONLY)?));
        }
        plan.environment
            .push((choir_daemon_rpc::START_VARIABLE.into(), serde_json::to_string(&start)?));
    }
    if plan.yields {
        rustix::process::nice(10)?;
    }
    if !plan.overlays.is_empty() {
        overlay::mount_all(&plan.overlays)
            .map_err(|error| io::Error::other(format!("mounting an overlay: {error}")))?;
    }
    // Started by root, bubblewrap's sandbox is host root whatever its flags say.
    if rustix::process::geteuid().is_root() {
        let owner = plan.owner.filter(|owner| owner.uid != 0 && owner.gid != 0);
        let owner = owner.ok_or(io::Error::other("a sandbox may not run as root"))?;
        plan.mounts = staging::stage(plan.mounts, !plan.is_machine)
            .map_err(|e| io::Error::other(format!("staging the mounts: {e}")))?;
        // This process has no other thread.
        let (uid, gid) = (Uid::from_raw(owner.uid), Gid::from_raw(owner.gid));
        set_thread_groups(
            plan.kvm_group.filter(|group| *group != 0).map(Gid::from_raw).as_slice(),
        )?;
        set_thread_res_gid(gid, gid, gid)?;
        set_thread_res_uid(uid, uid, uid)?;
    }
    // bubblewrap refuses to start with any, and a sprite's user or a systemd unit may have some.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    command.current_dir("/").env_clear().envs(plan.environment);
    let id = if plan.is_builder { "0" } else { INNER_ID };
    command.args(ISOLATION).args(["--uid", id, "--gid", id]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    for capability in capabilities {
        command.args(["--cap-add", &format!("CAP_{capability}")]);
    }
    if plan.kvm_group.is_some() {
        command.args(["--dev-bind", "/dev/kvm", "/dev/kvm"]);
    }
    let is_ours =
        |mount: &Mount| matches!(mount, Mount::Tmpfs { target, .. } if target == Path::new(OURS));
    let is_ours_writable = is_daemon && plan.mounts.iter().any(is_ours);
    for mount in plan.mounts {
        command.args(arguments(mount)?);
    }
    command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
    if is_ours_writable {
        command.args(["--remount-ro", OURS]);
    }
    for filter in seccomp::filters(plan.is_machine, plan.is_builder)? {
        command.arg("--add-seccomp-fd").arg(inherited(&filter)?);
    }
    Err(command.arg("--").args(plan.command).exec())
}

/// Looked up by the server's PATH: the sandbox's names folders that a workload can write.
pub fn locate(program: &Path) -> io::Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/bin".into()]);
    let mut candidates = folders.map(|folder| folder.join(program));
    let missing = || io::Error::other(format!("bubblewrap was not found at {}", program.display()));
    std::path::absolute(candidates.find(|candidate| candidate.is_file()).ok_or_else(missing)?)
}

fn arguments(mount: Mount) -> io::Result<Vec<OsString>> {
    Ok(match mount {
        Mount::Folder(path) => vec!["--dir".into(), path.into()],
        Mount::System(path) => vec!["--ro-bind-try".into(), path.clone().into(), path.into()],
        Mount::Bind { source, target, writable } => {
            vec![if writable { "--bind" } else { "--ro-bind" }.into(), source.into(), target.into()]
        }
        Mount::Symlink { points_to, target } => {
            vec!["--symlink".into(), points_to.into(), target.into()]
        }
        Mount::File { content, target } => {
            vec!["--file".into(), inherited(content.as_bytes())?, target.into()]
        }
        Mount::Kernel(folder) => {
            vec![
                "--proc".into(),
                folder.join("proc").into(),
                "--dev".into(),
                folder.join("dev").into(),
            ]
        }
        Mount::Tmpfs { bytes, target } => {
            vec!["--size".into(), bytes.to_string().into(), "--tmpfs".into(), target.into()]
        }
    })
}

/// The number of a descriptor from which bubblewrap can read `content`. It closes it.
fn inherited(content: &[u8]) -> io::Result<OsString> {
    let mut file = File::from(rustix::fs::memfd_create("choir", MemfdFlags::empty())?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file.into_raw_fd().to_string().into())
}
