//! Sandboxes for probes: one that copies a workspace into a base, and one that lies over that.

use std::io;
use std::path::Path;

use choir_daemon_rpc::SOURCE_FOLDER;

use super::overlay::Overlay;
use super::plan::{Plan, bind};
use super::tools::Tools;
use super::{Bubblewrap, Options, checked_link, owned_folder};
use crate::{MirrorSource, ProbeLayout, Scratch};

impl Bubblewrap {
    pub(super) fn mirror(
        &self,
        plan: Plan,
        into: &Scratch,
        source: MirrorSource,
    ) -> io::Result<Plan> {
        let Options { workspaces, data, caps, shared, .. } = &self.options;
        let (from, linked) = match source {
            MirrorSource::Workspace { linked_folder } => (into.workspace.0.clone(), linked_folder),
            MirrorSource::Base(base) => (base.folder(), None),
        };
        let (from, into) = (workspaces.join(from), workspaces.join(into.folder()));
        let files = linked.map_or(Ok(from.join("files")), |linked| checked_link(&linked, data))?;
        let owner = self.owner_of(&files)?;
        let [own_files, own_home] = ["files", "home"].map(|it| owned_folder(&into.join(it), owner));
        let mut plan = Plan { owner, is_probe: true, ..plan }
            .on_host_system(&Tools::default())
            .daemon(caps, shared, Some((&own_files?, &own_home?)));
        for (source, name) in [(files, "files"), (from.join("home"), "home")] {
            plan.mounts.push(bind(&source, &Path::new(SOURCE_FOLDER).join(name), false));
        }
        plan.checked()
    }

    pub(super) fn probe(
        &self,
        plan: Plan,
        scratch: [&Scratch; 2],
        layout: ProbeLayout,
    ) -> io::Result<Plan> {
        let Options { workspaces, caps, shared, .. } = &self.options;
        let [own, base] = scratch.map(|one| workspaces.join(one.folder()));
        let mut plan = Plan { owner: self.owner_of(&base.join("files"))?, is_probe: true, ..plan };
        let mut part = |name: &str| {
            let upper = owned_folder(&own.join(name), plan.owner)?;
            if layout.is_overlay {
                let work = owned_folder(&own.join(format!("{name}-work")), plan.owner)?;
                plan.overlays.push(Overlay { lower: base.join(name), upper: upper.clone(), work });
            }
            io::Result::Ok(upper)
        };
        let files = part("files")?;
        let home = if layout.has_bases_home { base.join("home") } else { part("home")? };
        plan.daemon(caps, shared, Some((&files, &home))).checked()
    }
}
