//! Measuring, pruning and verifying the store. libgit2 does none of these.

use std::collections::HashSet;

use choir_api::WsPath;
use git2::Oid;

use crate::content::Content;
use crate::inventory::{Holder, holders};
use crate::{History, Result, StatCache, Thinning, Tree, tree};

/// Smaller packs are joined, since every one slows each lookup.
const SMALL_PACK_BYTES: u64 = 1024 * 1024;
const LOOSE_OBJECTS_A_SMALL_PACK: usize = 30;
const UNTIDY_AT: usize = 3000;

pub struct Footprint {
    pub bytes: u64,
    /// Whether it is in so many files that packing them is worth while.
    pub is_scattered: bool,
}

impl History {
    pub fn footprint(&self) -> Result<Footprint> {
        let all = holders(self.objects.folder())?;
        let weight = |holder: &Holder| {
            if !holder.is_pack() {
                1
            } else {
                LOOSE_OBJECTS_A_SMALL_PACK * usize::from(holder.bytes < SMALL_PACK_BYTES)
            }
        };
        Ok(Footprint {
            bytes: all.iter().map(|holder| holder.bytes).sum(),
            is_scattered: all.iter().map(weight).sum::<usize>() > UNTIDY_AT,
        })
    }

    /// What stays is on disk in its new place before anything is removed.
    pub fn prune(&mut self, Thinning { live, .. }: &Thinning, cache: &mut StatCache) -> Result<()> {
        cache.keep_only(self.objects.folder(), live)?;
        // Each counts in one place only, because a prune that was cut short leaves copies.
        let (mut emptied, mut unplaced) = (Vec::new(), live.clone());
        for holder in holders(self.objects.folder())? {
            let mut kept = holder.objects()?;
            kept.retain(|(id, _)| unplaced.remove(id));
            if !holder.is_pack()
                || holder.bytes < SMALL_PACK_BYTES
                || kept.iter().map(|(_, bytes)| bytes).sum::<u64>() < holder.bytes / 5 * 4
            {
                kept.into_iter().try_for_each(|(id, _)| self.objects.carry_over(id))?;
                emptied.push(holder);
            }
        }
        self.objects.flush_as_pack()?;
        self.objects.shut_readers_out()?;
        // A pack is named for its content, so a new one can have an old one's name.
        Ok(emptied
            .iter()
            .filter(|holder| !self.objects.packs_written.contains(&holder.file))
            .try_for_each(Holder::remove)?)
    }

    /// Reads every object, which checks it against its id. Returns the first path that is damaged.
    /// `sound` holds what earlier calls have checked.
    pub fn verify(&self, tree: Tree, sound: &mut HashSet<Tree>) -> Option<WsPath> {
        self.first_damage(tree.0, &WsPath::root(), sound)
    }

    fn first_damage(
        &self,
        folder: Oid,
        path: &WsPath,
        sound: &mut HashSet<Tree>,
    ) -> Option<WsPath> {
        if sound.contains(&Tree(folder)) {
            return None;
        }
        let Ok(listing) = tree::read(&self.objects, folder) else { return Some(path.clone()) };
        for (name, entry) in listing {
            let path = path.join(&name).unwrap_or_else(|_| path.clone());
            if let Some(content) =
                entry.content().filter(|content| !sound.contains(&Tree(content.id)))
            {
                if !self.is_sound(content, sound).unwrap_or(false) {
                    return Some(path);
                }
                sound.insert(Tree(content.id));
            } else if let Some(damaged) =
                entry.tree().and_then(|tree| self.first_damage(tree, &path, sound))
            {
                return Some(damaged);
            }
        }
        sound.insert(Tree(folder));
        None
    }

    fn is_sound(&self, content: Content, sound: &mut HashSet<Tree>) -> Result<bool> {
        let mut at = 0;
        for (blob, end) in content.blobs(&self.objects)? {
            let is_known = sound.contains(&Tree(blob));
            at += if is_known { self.objects.size(blob)? } else { self.objects.read(blob)?.len() }
                as u64;
            sound.insert(Tree(blob));
            if at != end {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
