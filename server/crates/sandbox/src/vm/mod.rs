//! The VM tier: QEMU, with a kernel of its own and no network device.
//!
//! QEMU and virtiofsd run in a bubblewrap sandbox that holds only what the guest may see, so a
//! guest that breaks out of either has gained one more sandbox. Inside the guest the daemon starts
//! from the same plan as on the host, so that programs find the same place on both tiers.

mod guest;
mod machine;
mod prepare;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use choir_api::{Enforcement, Limit, Tier};
use choir_daemon_rpc::{Result, SandboxError};
use futures::future::BoxFuture;
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;

pub use self::guest::run_guest;
pub use self::machine::run_machine;
use self::machine::{DATA, GUEST, KVM, Machine, SYSTEM};
pub use self::prepare::{Kernel, prepare};
use crate::bubblewrap::plan::{Mount, Owner, Plan};
use crate::bubblewrap::{self, Bubblewrap};
use crate::{Caps, Launched, Provider, Role};

const MIB: u64 = 1 << 20;
/// For the guest's kernel and the daemon, beside what the workload may use.
const GUEST_OWN_BYTES: u64 = 256 * MIB;
/// A kernel spends up to one part in this many on keeping track of the rest.
const PAGE_RECORDS_PART: u64 = 32;
/// For QEMU and virtiofsd, beside the guest's memory.
const HOST_OWN_BYTES: u64 = 384 * MIB;
const HOST_THREADS: u64 = 1024;
const MOST_CPUS: u64 = 64;
/// KVM can open and still not run a guest, as under another hypervisor.
const TRIAL_BOOT_WITHIN: Duration = Duration::from_secs(10);
/// Emulation on a busy host is slow.
const BOOT_WITHIN: Duration = Duration::from_secs(120);
const GUEST_BUBBLEWRAP: &str = "/run/choir/bwrap";

pub struct Vm {
    host: Arc<Bubblewrap>,
    /// Holds the kernel and its first file system.
    guest: PathBuf,
    uses_kvm: OnceCell<bool>,
    limits: Vec<Limit>,
}

impl Vm {
    pub fn new(host: Arc<Bubblewrap>, guest: PathBuf, may_use_kvm: bool) -> Self {
        let limits = host.options.caps.limits(|_| Enforcement::CgroupV2);
        Self { host, guest, uses_kvm: OnceCell::new_with((!may_use_kvm).then_some(false)), limits }
    }

    /// Only a guest that does boot under emulation shows that KVM was at fault.
    async fn try_kvm(&self) -> io::Result<bool> {
        if std::fs::File::options().read(true).write(true).open(KVM).is_err() {
            return Ok(false);
        }
        let Err(why) = self.boot(Role::Trial, true, TRIAL_BOOT_WITHIN).await.map(drop) else {
            return Ok(true);
        };
        self.boot(Role::Trial, false, BOOT_WITHIN).await?;
        tracing::info!("VMs will be emulated. With KVM: {why}");
        Ok(false)
    }

    async fn boot(&self, role: Role, kvm: bool, within: Duration) -> io::Result<Launched> {
        let caps = &self.host.options.caps;
        let machine = Machine {
            cpus: caps.cpu_percent.div_ceil(100).min(MOST_CPUS),
            memory_mib: (caps.memory_bytes
                + caps.memory_bytes / PAGE_RECORDS_PART
                + GUEST_OWN_BYTES)
                / MIB,
            kvm,
            folders: Vec::new(),
            disk_bytes: caps.disk_bytes,
            free_floor_bytes: caps.free_floor_bytes,
        };
        let memory_bytes = machine.memory_mib * MIB + HOST_OWN_BYTES;
        // The guest holds its workload to the limit, and emulation needs some more of its own.
        let cpu_percent = machine.cpus * 100;
        let group = self.host.group(&Caps {
            memory_bytes,
            cpu_percent,
            processes: HOST_THREADS,
            ..caps.clone()
        })?;
        if role.yields() {
            group.give_way();
        }
        let mut plan = self.plan(self.host.plan(role)?, machine)?;
        plan.joins = group.files.joins.clone();
        let mut launched = self.host.spawn(&plan, Some(group)).await?;
        match tokio::time::timeout(within, launched.pipe.read_u8()).await {
            Ok(Ok(guest::READY)) => Ok(launched),
            Err(_) => Err(io::Error::other(format!(
                "The virtual machine did not start within {} seconds. The server may be overloaded; try again.",
                within.as_secs()
            ))),
            Ok(_) => Err(io::Error::other(launched.process.post_mortem().await)),
        }
    }

    /// Lays what `inner` mounts beneath the two folders that the guest is given.
    fn plan(&self, mut inner: Plan, mut machine: Machine) -> io::Result<Plan> {
        let mut outer = self.host.bare_plan(inner.owner).machine(
            machine.kvm.then(|| Path::new(KVM).metadata().map(|found| found.gid())).transpose()?,
        );
        outer.overlays = std::mem::take(&mut inner.overlays);
        outer.yields = inner.yields;
        let beneath = |path: &Path| Path::new(SYSTEM).join(path.strip_prefix("/").unwrap_or(path));
        let bind = |source: &Path, target, writable| Mount::Bind {
            source: source.into(),
            target,
            writable,
        };
        for (number, mount) in inner.mounts.iter_mut().enumerate() {
            outer.mounts.push(match mount {
                Mount::System(path) if path.exists() => bind(path, beneath(path), false),
                Mount::Symlink { points_to, target } => {
                    Mount::Symlink { points_to: points_to.clone(), target: beneath(target) }
                }
                Mount::Bind { source, target, writable } => {
                    let seen = if *writable {
                        Path::new(DATA).join(number.to_string())
                    } else {
                        target.clone()
                    };
                    let placed = if *writable { seen.clone() } else { beneath(target) };
                    machine.folders.extend(writable.then(|| seen.clone()));
                    bind(&std::mem::replace(source, seen), placed, *writable)
                }
                _ => continue,
            });
        }
        let mount_points = ["/proc", "/sys", "/dev", "/mnt", "/tmp", DATA];
        outer.mounts.extend(mount_points.map(|name| Mount::Folder(beneath(name.as_ref()))));
        outer.mounts.extend([
            Mount::Folder(DATA.into()),
            bind(&self.guest, GUEST.into(), false),
            bind(
                &bubblewrap::locate(&inner.bubblewrap)?,
                beneath(GUEST_BUBBLEWRAP.as_ref()),
                false,
            ),
        ]);
        let plan = Plan { bubblewrap: GUEST_BUBBLEWRAP.into(), owner: Some(Owner::INNER), ..inner };
        let order = guest::Order { plan, caps: self.host.options.caps.clone() };
        outer.mounts.push(Mount::File {
            content: serde_json::to_string(&order)?,
            target: beneath(guest::ORDER.as_ref()),
        });
        outer.command.push(serde_json::to_string(&machine)?);
        Ok(outer)
    }
}

impl Provider for Vm {
    fn tier(&self) -> Tier {
        Tier::Vm
    }

    fn engine(&self) -> Option<&'static str> {
        self.uses_kvm.get().map(|kvm| if *kvm { "KVM" } else { "emulation" })
    }

    fn is_set_up(&self) -> bool {
        self.guest.join(prepare::FIRST_FILES).exists()
    }

    fn starts_within(&self) -> Duration {
        BOOT_WITHIN
    }

    fn limits(&self) -> &[Limit] {
        &self.limits
    }

    fn shared_folder(&self) -> &Path {
        self.host.shared_folder()
    }

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>> {
        // It runs nothing of the workspace's, and the files are on the host.
        if matches!(role, Role::Mirror { .. }) {
            return self.host.launch(role);
        }
        Box::pin(async {
            if !self.is_set_up() {
                let folder = self.guest.display();
                return Err(SandboxError::Start(format!(
                    "{folder} holds no guest for virtual machines. Run `choir vm prepare` on this machine."
                )));
            }
            machine::programs().map_err(SandboxError::start)?;
            let kvm = *self
                .uses_kvm
                .get_or_try_init(|| self.try_kvm())
                .await
                .map_err(SandboxError::start)?;
            self.boot(role, kvm, BOOT_WITHIN).await.map_err(SandboxError::start)
        })
    }
}
