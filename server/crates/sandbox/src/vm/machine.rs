//! `choir internal machine`: the first process of a VM's sandbox, which starts QEMU and
//! watches how much disk the guest takes.
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::prepare::{FIRST_FILES, KERNEL};

pub const KVM: &str = "/dev/kvm";
/// The guest's root. It never changes, so the guest may cache all of it.
pub const SYSTEM: &str = "/system";
/// What the guest may write, at the same path on both sides.
pub const DATA: &str = "/data";
pub const GUEST: &str = "/run/choir/guest";

const QEMU: &str = "/usr/bin/qemu-system-x86_64";
/// The one that came with QEMU up to version 7 takes other flags than its successor.
const OLD_VIRTIOFSD: &str = "/usr/lib/qemu/virtiofsd";
const VIRTIOFSD: [&str; 3] = ["/usr/libexec/virtiofsd", "/usr/lib/virtiofsd", OLD_VIRTIOFSD];

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub cpus: u64,
    pub memory_mib: u64,
    pub kvm: bool,
    /// The workspace's and the home's, unless it keeps none.
    pub folders: Vec<PathBuf>,
    pub disk_bytes: u64,
    pub free_floor_bytes: u64,
}

/// Returns virtiofsd's path, if all that a VM needs is here.
pub fn programs() -> io::Result<&'static str> {
    let missing = match VIRTIOFSD.into_iter().find(|path| Path::new(path).is_file()) {
        _ if !cfg!(target_arch = "x86_64") => {
            "Virtual machines need an x86-64 host. Choose another tier."
        }
        _ if !Path::new(QEMU).is_file() => {
            "QEMU was not found. Install it: `sudo apt install qemu-system-x86`."
        }
        None => "virtiofsd was not found. Install it: `sudo apt install virtiofsd`.",
        Some(virtiofsd) => return Ok(virtiofsd),
    };
    Err(io::Error::other(missing))
}

/// QEMU and virtiofsd end with this process.
pub fn run_machine(
    machine: &str,
    wait_for_overrun: fn([std::path::PathBuf; 2], u64, u64),
) -> io::Result<()> {
    let Machine { cpus, memory_mib, kvm, folders, disk_bytes, free_floor_bytes } =
        serde_json::from_str(machine)?;
    // virtiofsd holds a descriptor for each file that the guest remembers.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let mut qemu = Command::new(QEMU);
    for (folder, cache) in [(SYSTEM, "always"), (DATA, "auto")] {
        let tag = folder.trim_start_matches('/');
        let socket = format!("/tmp/{tag}");
        share(folder, cache, UnixListener::bind(&socket)?)?;
        qemu.args(["-chardev", &format!("socket,id={tag},path={socket}")]);
        qemu.args(["-device", &format!("vhost-user-fs-pci,chardev={tag},tag={tag}")]);
    }
    // They were for virtiofsd alone.
    rustix::thread::clear_ambient_capability_set()?;
    let pipe = rustix::io::dup(io::stdin())?;
    let (accelerator, cpu) = if kvm { ("kvm", "host") } else { ("tcg,tb-size=128", "max") };
    let options = [
        ("-accel", accelerator.into()),
        ("-cpu", cpu.into()),
        ("-smp", cpus.to_string()),
        ("-machine", "q35,memory-backend=memory,sata=off,smbus=off".into()),
        ("-m", memory_mib.to_string()),
        ("-object", format!("memory-backend-memfd,id=memory,size={memory_mib}M,share=on")),
        ("-nic", "none".into()),
        ("-display", "none".into()),
        ("-serial", "stdio".into()),
        ("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny".into()),
        ("-kernel", format!("{GUEST}/{KERNEL}")),
        ("-initrd", format!("{GUEST}/{FIRST_FILES}")),
        // With -no-reboot, a panic ends QEMU.
        ("-append", "console=ttyS0 loglevel=0 panic=-1 no_timer_check random.trust_cpu=on".into()),
        ("-device", "virtio-serial-pci,max_ports=2".into()),
        ("-chardev", format!("socket,id=pipe,fd={}", pipe.as_raw_fd())),
        ("-device", "virtserialport,chardev=pipe".into()),
    ];
    for (name, value) in options {
        qemu.arg(name).arg(value);
    }
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot"]);
    let mut qemu =
        qemu.stdin(Stdio::null()).stdout(io::stderr().as_fd().try_clone_to_owned()?).spawn()?;
    if let Ok(folders) = folders.try_into() {
        std::thread::spawn(move || {
            wait_for_overrun(folders, disk_bytes, free_floor_bytes);
            eprintln!("The virtual machine went far past its disk limit, so it was stopped");
            std::process::exit(1)
        });
    }
    qemu.wait().map(drop)
}

fn share(folder: &str, cache: &str, listener: UnixListener) -> io::Result<()> {
    let program = programs()?;
    let flags = match program {
        OLD_VIRTIOFSD => format!("-o source={folder},cache={cache},sandbox=chroot,log_level=err"),
        _ => format!("--shared-dir {folder} --cache {cache} --sandbox none --log-level error"),
    };
    let mut command = Command::new(program);
    command.args(flags.split(' ')).args(["--fd=0", "--rlimit-nofile=0"]);
    command.stdin(OwnedFd::from(listener)).spawn().map(drop)
}
