//! What a sandbox may use, and what it uses.

use serde::{Deserialize, Serialize};

use crate::format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// In percent of one core.
    Cpu,
    Memory,
    /// Threads count too.
    Processes,
    /// The workspace and its home folder.
    Disk,
    /// Of one command.
    Output,
    /// Seconds since the sandbox started.
    WallTime,
}

impl Resource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU",
            Self::Memory => "Memory",
            Self::Processes => "Processes",
            Self::Disk => "Disk",
            Self::Output => "Output",
            Self::WallTime => "Wall time",
        }
    }

    pub fn amount(self, amount: u64) -> String {
        match self {
            Self::Cpu => format!("{amount}%"),
            Self::Processes => format::thousands(amount),
            Self::Memory | Self::Disk | Self::Output => format::binary_bytes(amount),
            Self::WallTime => format::span(amount),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    CgroupV2,
    CgroupV1,
    /// For memory, this holds each process, and their sum is measured.
    Rlimit,
    /// Choir measures, and stops what goes over.
    Measured,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Limit {
    pub resource: Resource,
    pub most: u64,
    pub enforced_by: Enforcement,
}

impl Limit {
    pub fn means(self) -> &'static str {
        match (self.enforced_by, self.resource) {
            (Enforcement::CgroupV2, _) => "cgroup v2",
            (Enforcement::CgroupV1, _) => "cgroup v1",
            (Enforcement::Rlimit, Resource::Memory) => "rlimit for each process, measured for all",
            (Enforcement::Rlimit, _) => "rlimit",
            (Enforcement::Measured, _) => "measured",
            (Enforcement::None, _) => "not enforced",
        }
    }

    pub fn describe(self) -> String {
        format!("{} {} ({})", self.resource.name(), self.resource.amount(self.most), self.means())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ProcessInfo {
    pub pid: i32,
    pub command: String,
    pub memory_bytes: u64,
    pub by_agent: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Usage {
    pub cpu_percent: u64,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub threads: u64,
    pub uptime_seconds: u64,
    /// The largest, by memory.
    pub processes: Vec<ProcessInfo>,
    /// TCP ports that something in it listens on.
    pub ports: Vec<u16>,
}
