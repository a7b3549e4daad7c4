//! Measuring, thinning, pruning and verifying the store. libgit2 does none of these.

use std::collections::{HashMap, HashSet};

use choir_api::WsPath;
use git2::Oid;

use crate::inventory::{Holder, holders};
use crate::{History, Result, Span, StatCache, Tree, tree};

/// Smaller packs are joined, since every one slows each lookup.
const SMALL_PACK_BYTES: u64 = 1024 * 1024;
const LOOSE_OBJECTS_A_SMALL_PACK: usize = 30;
const UNTIDY_AT: usize = 3000;

pub struct Footprint {
    pub bytes: u64,
    /// Whether it is in so many files that packing them is worth while.
    pub is_scattered: bool,
}

pub struct Thinning {
    /// For each optional span, whether it stays.
    pub stays: Vec<bool>,
    live: HashSet<Oid>,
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

    /// `optional` is newest first. Each stays if it fits, so a large old version goes before many
    /// small older ones. A quarter of the budget is left for what pruning finds not worth moving.
    pub fn choose_thinning(
        &self,
        protected: &[Span],
        optional: &[Span],
        budget: u64,
    ) -> Result<Thinning> {
        let mut sizes = HashMap::new();
        for holder in holders(self.objects.folder())? {
            sizes.extend(holder.objects()?);
        }
        let weigh =
            |objects: &HashSet<Oid>| objects.iter().filter_map(|id| sizes.get(id)).sum::<u64>();
        let mut live = HashSet::new();
        for span in protected {
            live.extend(self.reachable(*span, &live)?);
        }
        // Even where the files of today fill the budget, small edits can still be undone.
        let mut room = if self.footprint()?.bytes <= budget {
            u64::MAX
        } else {
            (budget / 4 * 3).saturating_sub(weigh(&live)).max(budget / 8)
        };
        let mut stays = Vec::new();
        for span in optional {
            let more = self.reachable(*span, &live)?;
            let left = room.checked_sub(weigh(&more));
            stays.push(left.is_some());
            room = left.inspect(|_| live.extend(more)).unwrap_or(room);
        }
        Ok(Thinning { stays, live })
    }

    /// What stays is on disk in its new place before anything is removed.
    pub fn prune(&mut self, Thinning { live, .. }: &Thinning, cache: &mut StatCache) -> Result<()> {
        cache.keep_only(live);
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
            if let Some(blob) = entry.blob().filter(|blob| !sound.contains(&Tree(*blob))) {
                if self.objects.read(blob).is_err() {
                    return Some(path);
                }
                sound.insert(Tree(blob));
            } else if let Some(damaged) =
                entry.tree().and_then(|tree| self.first_damage(tree, &path, sound))
            {
                return Some(damaged);
            }
        }
        sound.insert(Tree(folder));
        None
    }

    /// Beyond what is `known`.
    fn reachable(&self, (before, after): Span, known: &HashSet<Oid>) -> Result<HashSet<Oid>> {
        let (mut found, mut left) = (HashSet::new(), vec![(before.0, true), (after.0, true)]);
        while let Some((id, is_tree)) = left.pop() {
            if !known.contains(&id) && found.insert(id) && is_tree {
                left.extend(tree::parts(&self.objects, id)?);
            }
        }
        Ok(found)
    }
}
