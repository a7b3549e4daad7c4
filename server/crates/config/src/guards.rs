//! The settings that bound what a sandbox and an agent may do.

use std::time::Duration;

use choir_api::Rules;
use choir_events::Retention;
use choir_gate::Pattern;
use choir_sandbox::Caps;

use crate::table::Values;

#[derive(Clone)]
pub struct Guards {
    pub use_cgroups: bool,
    pub caps: Caps,
    pub sandboxes_a_user: usize,
    pub history_budget: u64,
    pub history_max_files: usize,
    pub default_rules: Rules,
    pub private_hosts: Vec<Pattern>,
    pub approval_lifetime: Duration,
    pub clamd: Option<String>,
    pub retention: Retention,
}

impl Guards {
    pub(super) fn of(values: &Values) -> Self {
        let (presets, allowed_hosts) = values.default_allow.clone();
        Self {
            use_cgroups: values.cgroups,
            caps: Caps {
                cpu_percent: values.sandbox_cpu_percent,
                memory_bytes: values.sandbox_memory,
                processes: values.sandbox_processes,
                disk_bytes: values.sandbox_disk,
                output_bytes: values.sandbox_output,
                wall_seconds: values.sandbox_wall_seconds,
                free_floor_bytes: values.free_space_floor,
            },
            sandboxes_a_user: values.sandboxes_per_user,
            history_budget: values.history_budget,
            history_max_files: values.history_max_files,
            default_rules: Rules {
                profile: values.default_profile,
                presets,
                allowed_hosts,
                denied_hosts: Vec::new(),
                model_access: true,
                proof_seconds: choir_api::limits::PROOF_USUAL_SECONDS,
            },
            private_hosts: values.private_hosts.clone(),
            approval_lifetime: values.approval_seconds,
            retention: Retention {
                events: values.retention_seconds,
                audit: values.audit_retention_seconds,
            },
            clamd: values.clamd.clone(),
        }
    }
}
