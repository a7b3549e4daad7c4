//! Taking trees over from another workspace's store.

use std::collections::HashSet;

use git2::{ObjectType, Oid};

use crate::inventory::holders;
use crate::objects::Objects;
use crate::{History, Result, Tree, tree};

impl History {
    /// They are on disk when this returns.
    pub fn import(&mut self, other: &Self, trees: &[Tree]) -> Result<()> {
        let mut seen = HashSet::new();
        for tree in trees {
            import(&other.objects, &mut self.objects, tree.0, &mut seen)?;
        }
        self.save()
    }

    /// Gives its packs a second name here, so that a copy's first checkpoint stores next to nothing.
    pub fn share_packs_of(&self, other: &Self) -> Result<()> {
        other.hold()?;
        let packs = self.objects.repository()?.path().join("objects/pack");
        for holder in holders(other.objects.folder())?.iter().filter(|holder| holder.is_pack()) {
            // Where that cannot be done, the checkpoint stores them again.
            let _ = [holder.file.clone(), holder.file.with_extension("idx")].iter().try_for_each(
                |file| std::fs::hard_link(file, packs.join(file.file_name().unwrap_or_default())),
            );
        }
        Ok(std::fs::File::open(packs)?.sync_all()?)
    }
}

/// A tree that is here already is walked too: a prune that was cut short can leave it hollow.
fn import(from: &Objects, to: &mut Objects, id: Oid, seen: &mut HashSet<Oid>) -> Result<()> {
    if id == Tree::empty().0 || !seen.insert(id) {
        return Ok(());
    }
    for (part, is_tree) in tree::parts(from, id)? {
        if is_tree {
            import(from, to, part, seen)?;
        } else if !to.has(part)? {
            to.add(ObjectType::Blob, from.read(part)?)?;
        }
    }
    to.add(ObjectType::Tree, from.read(id)?).map(drop)
}
