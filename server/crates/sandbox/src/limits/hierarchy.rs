//! Finding the server's own cgroups. Groups are made only beneath them.

use std::fs;
use std::path::{Path, PathBuf};

use choir_api::Resource;

const CONTROLLERS: [(&str, Resource); 3] =
    [("cpu", Resource::Cpu), ("memory", Resource::Memory), ("pids", Resource::Processes)];
/// Where the server moves to under cgroup v2, whose groups hold processes or limits but not both.
const SERVER_GROUP: &str = "server";

#[derive(Debug, PartialEq)]
pub struct Hierarchy {
    pub folder: PathBuf,
    pub is_v2: bool,
    pub resources: Vec<Resource>,
}

pub fn own() -> Vec<Hierarchy> {
    let read = |file| fs::read_to_string(file).unwrap_or_default();
    let mut found = parse(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"));
    for hierarchy in found.iter_mut().filter(|hierarchy| hierarchy.is_v2) {
        hierarchy.resources = take_charge(&hierarchy.folder);
    }
    found.retain(|hierarchy| !hierarchy.resources.is_empty());
    found
}

/// Lets the groups beneath a v2 group use each controller that it has, and says which.
pub fn hand_down(folder: &Path) -> Vec<Resource> {
    let enabled = |(name, _): &(&str, _)| {
        fs::write(folder.join("cgroup.subtree_control"), format!("+{name}")).is_ok()
    };
    CONTROLLERS.into_iter().filter(enabled).map(|(_, resource)| resource).collect()
}

/// Only in a group that is ours alone, as systemd makes with `Delegate=yes`, or in the root.
fn take_charge(folder: &Path) -> Vec<Resource> {
    let (own, read) = (std::process::id().to_string(), |file| {
        fs::read_to_string(folder.join(file)).unwrap_or_default()
    });
    let is_root = !folder.join("cgroup.type").exists();
    let has_ours = CONTROLLERS
        .iter()
        .any(|(name, _)| read("cgroup.controllers").split_whitespace().any(|one| one == *name));
    let step_aside = || {
        let _ = fs::create_dir(folder.join(SERVER_GROUP));
        fs::write(folder.join(SERVER_GROUP).join("cgroup.procs"), &own).is_ok()
    };
    match has_ours && (is_root || (read("cgroup.procs").trim() == own && step_aside())) {
        true => hand_down(folder),
        false => Vec::new(),
    }
}

fn parse(memberships: &str, mounts: &str) -> Vec<Hierarchy> {
    let hierarchy = |membership: &str| {
        let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
        let has = |list: &str, name: &str| list.split(',').any(|one| one == name);
        let folder = mounts.lines().find_map(|mount| {
            let (place, kind) = mount.split_once(" - ")?;
            let (place, kind): (Vec<&str>, Vec<&str>) =
                (place.split(' ').collect(), kind.split(' ').collect());
            let fits = match (*kind.first()?, controllers) {
                ("cgroup2", "") => true,
                ("cgroup", _) => has(kind.get(2)?, controllers.split(',').next()?),
                _ => false,
            };
            Some(
                Path::new(place.get(4).filter(|_| fits)?)
                    .join(Path::new(path).strip_prefix(place[3]).ok()?),
            )
        })?;
        let resources = CONTROLLERS
            .into_iter()
            .filter(|(name, _)| has(controllers, name))
            .map(|(_, resource)| resource);
        Some(Hierarchy { folder, is_v2: controllers.is_empty(), resources: resources.collect() })
    };
    memberships.lines().filter_map(hierarchy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_group_is_found_under_either_version_and_inside_a_container() {
        let v2 = parse(
            "0::/system.slice/choir.service\n",
            "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
        );
        assert_eq!(
            (&v2[0].folder, v2[0].is_v2),
            (&"/sys/fs/cgroup/system.slice/choir.service".into(), true)
        );

        let mounts = "1 2 0:3 /box /cg/cpuset rw - cgroup cgroup rw,cpuset\n1 2 0:4 /box /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
        let expected = Hierarchy {
            folder: "/cg/cpu/inner".into(),
            is_v2: false,
            resources: vec![Resource::Cpu],
        };
        assert_eq!(parse("3:cpu,cpuacct:/box/inner\n2:memory:/box\n", mounts), [expected]);
    }
}
