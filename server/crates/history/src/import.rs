//! Taking trees over from another workspace's store.

use std::collections::HashSet;

use git2::{ObjectType, Oid};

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
}

/// A tree that is here already is walked too: a prune that was cut short can leave it hollow.
fn import(from: &Objects, to: &mut Objects, id: Oid, seen: &mut HashSet<Oid>) -> Result<()> {
    if !seen.insert(id) {
        return Ok(());
    }
    let listing = tree::read(from, id)?;
    for entry in listing.values() {
        match (entry.tree(), entry.blob()) {
            (Some(folder), _) => import(from, to, folder, seen)?,
            (_, Some(blob)) if !to.has(blob)? => _ = to.add(ObjectType::Blob, from.read(blob)?)?,
            _ => {}
        }
    }
    tree::write(to, &listing).map(drop)
}
