//! What one sandbox may use.

mod cgroups;
mod hierarchy;
mod systemd;

use choir_api::{Enforcement, Limit, Resource};
use choir_daemon_rpc::Start;

pub(crate) use cgroups::{Cgroups, Group, GroupFiles};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Caps {
    pub cpu_percent: u64,
    pub memory_bytes: u64,
    pub processes: u64,
    pub disk_bytes: u64,
    pub output_bytes: u64,
    pub wall_seconds: u64,
    pub free_floor_bytes: u64,
}

impl Caps {
    /// `kernel` says how the provider has the kernel hold CPU, memory and processes.
    pub(crate) fn limits(&self, kernel: impl Fn(Resource) -> Enforcement) -> Vec<Limit> {
        let by_kernel = [
            (Resource::Cpu, self.cpu_percent),
            (Resource::Memory, self.memory_bytes),
            (Resource::Processes, self.processes),
        ];
        let measured = [
            (Resource::Disk, self.disk_bytes),
            (Resource::Output, self.output_bytes),
            (Resource::WallTime, self.wall_seconds),
        ];
        let by_kernel = by_kernel.map(|(resource, most)| Limit {
            resource,
            most,
            enforced_by: kernel(resource),
        });
        [
            by_kernel,
            measured.map(|(resource, most)| Limit {
                resource,
                most,
                enforced_by: Enforcement::Measured,
            }),
        ]
        .concat()
    }

    pub(crate) fn start(&self, limits: &[Limit]) -> Start {
        Start {
            limits: limits.to_vec(),
            free_floor_bytes: self.free_floor_bytes,
            ..Start::default()
        }
    }
}
