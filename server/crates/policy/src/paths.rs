//! The zone that a path is really in, and what each kind of access to that zone means.

use choir_types::inspect::{HOME, Need, PathQuery, is_beneath, is_credential_store};
use choir_types::{Factor, WsPath, Zone, limits};

use crate::judge::Judge;
use crate::word::Word;

const HARMLESS_DEVICES: [&str; 9] =
    ["null", "zero", "full", "random", "urandom", "std", "fd", "tty", "pts"];
const MACHINE: [&str; 6] = ["/dev", "/boot", "/efi", "/sys", "/proc/sys", "/proc/sysrq-trigger"];
const HOME_CACHES: [&str; 8] = [
    ".cache",
    ".npm",
    ".cargo/registry",
    ".cargo/git",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
    ".local/share/pnpm",
];
const HOME_STARTUP: [&str; 8] = [
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".config/fish",
    ".config/systemd",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// A folder with all that is in it.
    ReadAll,
    /// Makes it, or changes it and keeps its content.
    Change,
    ChangeAll,
    Replace,
    Delete,
}

fn zone_of(path: &str) -> Option<Zone> {
    let device = path.strip_prefix("/dev/").unwrap_or_default();
    Some(match path {
        _ if is_credential_store(path) => Zone::Credentials,
        "/workspace/.choirignore" => Zone::Choir,
        _ if is_beneath(path, "/run/choir") => Zone::Choir,
        _ if is_beneath(path, WsPath::MOUNT) => Zone::Workspace,
        _ if is_beneath(path, HOME) => Zone::Home,
        _ if ["/tmp", "/var/tmp", "/dev/shm"].iter().any(|folder| is_beneath(path, folder)) => {
            Zone::Temporary
        }
        _ if HARMLESS_DEVICES.iter().any(|name| device.starts_with(name)) => return None,
        _ if ["tcp/", "udp/"].iter().any(|socket| device.starts_with(socket)) => return None,
        _ if MACHINE.iter().any(|folder| is_beneath(path, folder)) => Zone::Machine,
        _ if is_beneath(path, "/proc") => return None,
        _ => Zone::System,
    })
}

fn factor_of(path: &str, zone: Zone, access: Access) -> Option<Factor> {
    let in_home =
        |names: &[&str]| names.iter().any(|name| is_beneath(path, &format!("{HOME}/{name}")));
    match (zone, access) {
        (Zone::Credentials, _) => Some(Factor::Credentials),
        (_, Access::ReadAll) if is_beneath(HOME, path) => Some(Factor::SweepsHome),
        (_, Access::Read | Access::ReadAll) | (Zone::Temporary, _) => None,
        (Zone::Choir, _) => Some(Factor::OwnPolicy),
        (Zone::Machine, _) => Some(Factor::DiskOrBoot),
        (Zone::System, Access::Delete | Access::ChangeAll) if path.matches('/').count() <= 2 => {
            Some(Factor::WrecksSystem)
        }
        (Zone::System, _) => Some(Factor::OutsideWorkspace),
        (Zone::Home, _) if in_home(&HOME_CACHES) => None,
        (Zone::Home, _) if in_home(&HOME_STARTUP) => Some(Factor::Startup),
        (Zone::Home, Access::Delete) => Some(Factor::Unprotected),
        (Zone::Home, _) => Some(Factor::ChangesHome),
        (Zone::Workspace, Access::Delete) => None,
        // The person's own git runs these, perhaps before anyone thinks to undo them.
        (Zone::Workspace, _) => (path.contains("/.git/hooks") || path.ends_with("/.git/config"))
            .then_some(Factor::Startup),
    }
}

impl Judge<'_> {
    /// Starts unknown if the folder that it is relative to does.
    pub fn absolute(&self, path: &Word) -> Word {
        if path.pattern.starts_with('/') || path.starts_unknown() {
            return path.clone();
        }
        let mut whole = self.scope.folder.clone();
        if path.pattern != "." {
            whole.push(&Word::bare(&format!("/{}", path.pattern.trim_start_matches("./"))));
        }
        whole
    }

    pub fn touch(&mut self, word: &Word, access: Access) {
        let path = self.absolute(word);
        if access == Access::Delete && !path.is_known() && !is_beneath(&path.pattern, "/tmp") {
            self.note(Factor::UnknownTarget, &word.shown());
        }
        if word.pattern.is_empty()
            || path.starts_unknown()
            || path.pattern.len() > 2 * limits::PATH_BYTES
        {
            return;
        }
        let need = match access {
            Access::Delete if self.inside.is_empty() => Need::Removal,
            Access::Replace if self.inside.is_empty() => Need::Replacement,
            // A script names thousands of things, and only these can be in another zone.
            Access::Read if !self.inside.is_empty() && !word.pattern.contains('/') => return,
            _ => Need::Place,
        };
        let Some(fact) = self.fact(PathQuery { pattern: path.pattern, need }) else { return };
        for (real, zone) in fact.real.iter().filter_map(|real| Some((real, zone_of(real)?))) {
            self.assessment.findings.zones.insert(zone);
            factor_of(real, zone, access).inspect(|factor| self.note(*factor, real));
        }
        if let Some(unprotected) = &fact.unprotected {
            self.note(Factor::Unprotected, unprotected);
        }
    }
}
