//! The settings that bound what a sandbox and an agent may do.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use choir_api::format::binary_bytes;
use choir_api::{PRESETS, Profile, Rules};
use choir_gate::Pattern;
use choir_runs::LONGEST_APPROVAL;
use choir_sandbox::Caps;

use super::sources::Sources;
use crate::retention::Retention;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const DAY: u64 = 24 * 60 * 60;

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
    pub(super) fn read(given: &Sources) -> Result<Self> {
        let number = |key, range: RangeInclusive<u64>, default| {
            let refusal =
                format!("it must be a whole number from {} to {}", range.start(), range.end());
            anyhow::Ok(
                given
                    .read(key, |text| {
                        text.parse().ok().filter(|number| range.contains(number)).ok_or(&refusal)
                    })?
                    .unwrap_or(default),
            )
        };
        let bytes = |key, least, default| {
            let refusal = format!(
                "it must be a size such as 512M or 4G, and at least {}",
                binary_bytes(least)
            );
            anyhow::Ok(
                given
                    .read(key, |text| size(text).filter(|bytes| *bytes >= least).ok_or(&refusal))?
                    .unwrap_or(default),
            )
        };
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let profiles = [
            ("balanced", Profile::Balanced),
            ("strict", Profile::Strict),
            ("unattended", Profile::Unattended),
        ];
        let (presets, allowed_hosts) =
            given.read("default_allow", presets_and_hosts)?.unwrap_or_default();
        let is_address = |text: &str| {
            text.starts_with('/')
                || text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        };
        Ok(Self {
            use_cgroups: one_of(given, "cgroups", &[("auto", true), ("off", false)])?,
            caps: Caps {
                cpu_percent: number("sandbox_cpu_percent", 5..=100_000, (cores * 75).max(100))?,
                memory_bytes: bytes(
                    "sandbox_memory",
                    32 * MIB,
                    (memory_in("/proc/meminfo", "MemTotal:") / 2).clamp(512 * MIB, 8 * GIB) / MIB
                        * MIB,
                )?,
                processes: number("sandbox_processes", 32..=1_000_000, 2048)?,
                disk_bytes: bytes("sandbox_disk", 16 * MIB, 20 * GIB)?,
                output_bytes: bytes("sandbox_output", MIB, GIB)?,
                wall_seconds: number("sandbox_wall_seconds", 1..=31_536_000, 7 * 24 * 3600)?,
                free_floor_bytes: bytes("free_space_floor", 0, 512 * MIB)?,
            },
            sandboxes_a_user: number("sandboxes_per_user", 1..=100_000, 256)? as usize,
            history_budget: bytes("history_budget", MIB, 2 * GIB)?,
            history_max_files: number("history_max_files", 100..=100_000_000, 1_000_000)? as usize,
            default_rules: Rules {
                profile: one_of(given, "default_profile", &profiles)?,
                presets,
                allowed_hosts,
                denied_hosts: Vec::new(),
                model_access: true,
            },
            private_hosts: given
                .read("private_hosts", |text| items(text).map(pattern).collect())?
                .unwrap_or_default(),
            approval_lifetime: Duration::from_secs(number(
                "approval_seconds",
                1..=LONGEST_APPROVAL.as_secs(),
                15 * 60,
            )?),
            retention: Retention {
                events: Duration::from_secs(number(
                    "retention_seconds",
                    1..=36_500 * DAY,
                    30 * DAY,
                )?),
                audit: Some(number("audit_retention_seconds", 1..=36_500 * DAY, 0)?)
                    .filter(|seconds| *seconds > 0)
                    .map(Duration::from_secs),
            },
            clamd: given.read("clamd", |text| {
                is_address(text)
                    .then(|| text.into())
                    .ok_or("it must be a socket's full path, or HOST:PORT")
            })?,
        })
    }
}

/// The first choice is the default.
pub(super) fn one_of<T: Copy>(given: &Sources, key: &str, choices: &[(&str, T)]) -> Result<T> {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let chosen = |text: &str| {
        choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
            .ok_or(format!("it must be {}", names.join(" or ")))
    };
    Ok(given.read(key, chosen)?.unwrap_or(&choices[0]).1)
}

pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|item| !item.is_empty())
}

fn pattern(text: &str) -> Result<Pattern, String> {
    text.parse()
        .map_err(|error: choir_gate::BadHost| error.to_string().trim_end_matches('.').into())
}

fn presets_and_hosts(text: &str) -> Result<(Vec<String>, Vec<String>), String> {
    let (presets, hosts): (Vec<&str>, Vec<&str>) =
        items(text).partition(|item| !item.contains(['.', ':']));
    let known: Vec<&str> = PRESETS.iter().map(|preset| preset.id).collect();
    if let Some(unknown) = presets.iter().find(|id| !known.contains(id)) {
        return Err(format!("{unknown} is none of the presets {}", known.join(", ")));
    }
    let hosts = hosts
        .into_iter()
        .map(|host| Ok(pattern(host)?.to_string()))
        .collect::<Result<_, String>>()?;
    Ok((presets.into_iter().map(Into::into).collect(), hosts))
}

/// In powers of 1,024, however the unit is spelt.
fn size(text: &str) -> Option<u64> {
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(
        text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len()),
    );
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches('B').trim_end_matches('I'))?;
    let bytes = number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32);
    (0.0..1e18).contains(&bytes).then_some(bytes as u64)
}

/// In bytes.
pub fn memory_in(file: &str, line: &str) -> u64 {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.split_whitespace()
        .skip_while(|word| *word != line)
        .nth(1)
        .and_then(|total| total.parse::<u64>().ok())
        .map_or(0, |kibibytes| kibibytes * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_as_people_write_it() {
        assert_eq!(["512m", "0.5 GiB", "524288KB", "536870912"].map(size), [Some(512 * MIB); 4]);
        assert_eq!(["", "G", "-1G", "4X", "1e30"].map(size), [None; 5]);
    }
}
