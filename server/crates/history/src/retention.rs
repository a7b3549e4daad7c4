//! Choosing the checkpoints that stay when history is over its budget.

use std::collections::{BTreeSet, HashMap, HashSet};

use choir_api::{SkipReason, WsPath};
use choir_daemon_rpc::Unheld;
use choir_daemon_rpc::chunks::fingerprint;
use git2::Oid;

use crate::database::{DATA_FILES, with_family};
use crate::inventory::holders;
use crate::paths::{edit, entry_at};
use crate::tree::{self, Entry};
use crate::{History, Result, Span, Tree, changes};

/// A change this large may be more than the budget could ever take.
const LARGE_CHANGE_BYTES: u64 = 64 * 1024 * 1024;

/// Each list is newest first.
#[derive(Default)]
pub struct Candidates {
    pub protected: Vec<Span>,
    /// Someone's work, each with whether it is recent.
    pub own: Vec<(Span, bool)>,
    /// What a program keeps rewriting.
    pub churn: Vec<Span>,
    /// One of `churn` for each set of files.
    pub kinds_of_churn: Vec<Span>,
}

#[derive(Clone, Copy)]
pub enum Fate {
    Stays,
    /// It stays, without its versions of the files that keep being rewritten.
    Slimmed(Span),
    Goes,
}

pub struct Thinning {
    /// For `own`, and then for `churn`.
    pub fates: Vec<Fate>,
    pub(crate) live: HashSet<Oid>,
}

struct Scales {
    sizes: HashMap<Oid, u64>,
    live: HashSet<Oid>,
}

impl Scales {
    fn weigh(&self, objects: &HashSet<Oid>) -> u64 {
        objects.iter().filter_map(|id| self.sizes.get(id)).sum()
    }

    fn admit(&mut self, objects: &HashSet<Oid>, room: &mut u64) -> bool {
        let left = room.checked_sub(self.weigh(objects));
        *room = left.inspect(|_| self.live.extend(objects)).unwrap_or(*room);
        left.is_some()
    }
}

impl History {
    /// Each stays if it fits, so a large old version goes before many small older ones. A quarter
    /// of the budget is left for what pruning finds not worth moving. Recent large changes have
    /// `spare` bytes of their own.
    pub fn choose_thinning(
        &mut self,
        all: &Candidates,
        budget: u64,
        mut spare: u64,
    ) -> Result<Thinning> {
        let mut scales = Scales { sizes: HashMap::new(), live: HashSet::new() };
        for holder in holders(self.objects.folder())? {
            scales.sizes.extend(holder.objects()?);
        }
        for span in &all.protected {
            scales.live.extend(self.reachable(*span, &scales.live)?);
        }
        // Even where the files of today fill the budget, small edits can still be undone.
        let (mut room, mut busy) = (u64::MAX, BTreeSet::new());
        if self.footprint()?.bytes > budget {
            room = (budget / 4 * 3).saturating_sub(scales.weigh(&scales.live)).max(budget / 8);
            for (old, new) in &all.kinds_of_churn {
                busy.extend(
                    changes::between(&self.objects, old.0, new.0)?
                        .files
                        .into_iter()
                        .map(|file| file.path),
                );
            }
        }
        let mut fates = Vec::new();
        for &((before, after), is_recent) in &all.own {
            let slim =
                (self.without_versions_of(before, &busy)?, self.without_versions_of(after, &busy)?);
            let more = self.reachable(slim, &scales.live)?;
            let is_large = scales.weigh(&more) >= LARGE_CHANGE_BYTES;
            let stays = scales.admit(&more, &mut room)
                || (is_recent && is_large && scales.admit(&more, &mut spare));
            fates.push(if stays { Fate::Slimmed(slim) } else { Fate::Goes });
        }
        for (fate, (span, _)) in fates.iter_mut().zip(&all.own) {
            if matches!(fate, Fate::Slimmed(_))
                && scales.admit(&self.reachable(*span, &scales.live)?, &mut room)
            {
                *fate = Fate::Stays;
            }
        }
        for span in &all.churn {
            let stays = scales.admit(&self.reachable(*span, &scales.live)?, &mut room);
            fates.push(if stays { Fate::Stays } else { Fate::Goes });
        }
        self.save()?;
        Ok(Thinning { fates, live: scales.live })
    }

    fn without_versions_of(&mut self, tree: Tree, paths: &BTreeSet<WsPath>) -> Result<Tree> {
        let mut edits = Vec::new();
        for path in paths {
            if !matches!(entry_at(&self.objects, tree.0, path)?, Some(Entry::File { .. })) {
                continue;
            }
            let mut ids = Vec::new();
            for (place, member) in
                with_family(&self.objects, &[tree.0], path)?.into_iter().enumerate()
            {
                let content = entry_at(&self.objects, tree.0, &member)?.and_then(Entry::content);
                ids.extend(
                    content
                        .iter()
                        .filter(|_| place < DATA_FILES)
                        .flat_map(|content| content.id.as_bytes()),
                );
                edits.extend(content.map(|_| (member, None)));
            }
            let unheld = Unheld { version: fingerprint(&ids), ..Unheld::new(SkipReason::Busy) };
            edits.push((path.clone(), Some(Entry::Skipped(unheld))));
        }
        edit(&mut self.objects, tree.0, &edits).map(Tree)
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
