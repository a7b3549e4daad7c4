//! Where each ref goes in an undo, and in the merge of a copy.

use std::collections::BTreeSet;

use choir_api::plural;
use git2::Oid;

use super::GitDir;
use super::describe::short;
use super::merge::Repository;
use super::odb::Odb;
use super::refs::{BRANCHES, HEAD, REMOTES, Refs, STASH, TAGS, is_id};
use crate::Result;
use crate::merge::{Merge, OnConflict, one_sided};
use crate::tree::Entry;

impl Merge<'_> {
    /// `tree` has the worktrees as they will be.
    pub(super) fn refs(&mut self, repository: &mut Repository, tree: Oid) -> Result<Refs> {
        let ([base, ours, theirs], is_forced) =
            (&repository.refs, self.on_conflict != OnConflict::KeepOurs);
        let (mut merged, mut clashes, mut dropped, mut remote) =
            (ours.clone(), Vec::new(), Vec::new(), 0);
        let changed = changed_names(&repository.refs);
        for name in &changed {
            match one_sided([base, ours, theirs].map(|side| side.get(name))) {
                Some(value) => merged.set(name, value),
                None if name.starts_with(REMOTES) => remote += 1,
                None => {
                    let verb = if ours.get(name).is_some() { "moved again" } else { "was deleted" };
                    clashes.push(format!("{} {verb} later.", short(name)));
                    if is_forced {
                        merged.set(name, theirs.get(name));
                        dropped.push(name.to_string());
                    }
                }
            }
        }
        for name in changed.iter().filter(|name| ours.get(name).is_none()) {
            while let Some(other) =
                merged.get(name).and(merged.in_the_way_of(name)).map(String::from)
            {
                clashes.push(format!(
                    "{} was made later, and is in the way of {}.",
                    short(&other),
                    short(name)
                ));
                merged.set(if is_forced { &other } else { name }, None);
                dropped.extend(is_forced.then_some(other));
            }
        }
        // No `HEAD` is left on a branch that is gone, unless it had no commit yet.
        let worktrees = GitDir::open(
            self.objects,
            GitDir::open(self.objects, Some(tree))?.get("worktrees").and_then(Entry::tree),
        )?;
        let mut in_use: Vec<String> =
            merged.current_branch().map(String::from).into_iter().collect();
        for worktree in worktrees.listing.values() {
            let refs = Refs::read(self.objects, &GitDir::open(self.objects, worktree.tree())?)?;
            in_use.extend(refs.current_branch().map(String::from));
        }
        for name in in_use {
            let is_unborn =
                |side: &Refs| side.current_branch() == Some(&name) && side.get(&name).is_none();
            let last = ours.get(&name).or(theirs.get(&name));
            if merged.get(&name).is_some() || last.is_none() || is_unborn(ours) || is_unborn(theirs)
            {
                continue;
            }
            if ours.get(&name).is_some() {
                clashes.push(format!("{} was checked out later.", short(&name)));
            } else {
                clashes.push(format!("{} was deleted later.", short(&name)));
            }
            let is_head = merged.current_branch() == Some(&name);
            match (ours.get(&name), is_forced) {
                (Some(_), true)
                    if is_head
                        && theirs.head_commit().is_some()
                        && merged.get(theirs.current_branch().unwrap_or(HEAD)).is_some() =>
                {
                    merged.set(HEAD, theirs.get(HEAD));
                }
                (None, false) if is_head => merged.set(HEAD, ours.get(HEAD)),
                _ if merged.in_the_way_of(&name).is_none() => merged.set(&name, last),
                _ => merged.set(HEAD, ours.get(HEAD)),
            }
        }
        // Even an undo that is forced drops nobody's later commit.
        for name in dropped {
            let id = ours.get(&name).filter(|id| is_id(id) && merged.get(&name) != Some(id));
            id.inspect(|id| merged.add_beside(&name, "kept", id));
        }
        repository.clashes.extend(clashes);
        self.keep(
            repository,
            (remote > 0).then(|| {
                format!("kept {} as fetched later", plural(remote, "remote-tracking ref"))
            }),
        );
        Ok(merged)
    }

    /// A branch that fast-forwards does, and whatever else the copy made gets a name of its own.
    pub(super) fn adopted_refs(&mut self, repository: &mut Repository) -> Result<Refs> {
        let ([base, ours, theirs], [_, our_dir, their_dir]) =
            (&repository.refs, &repository.folders);
        let odb = Odb::open(self.objects, &[their_dir, our_dir], our_dir.id_bytes(self.objects)?)?;
        let (mut merged, mut kept) = (ours.clone(), Vec::new());
        for name in changed_names(&repository.refs) {
            let is_untouched = base.get(name) == ours.get(name);
            match (ours.get(name), theirs.get(name)) {
                (_, Some(id)) if name == HEAD => {
                    let holds =
                        |tip: &str| odb.apart(id, tip).is_some_and(|[only_its, _]| only_its == 0);
                    // Those that are likely to, since each takes a walk. A spare branch does no harm.
                    let changed = theirs.0.iter().filter(|(name, tip)| {
                        name.starts_with(BRANCHES) && base.get(name) != Some(tip)
                    });
                    let mut tips = changed.map(|(_, tip)| tip.as_str()).chain(ours.head_commit());
                    let is_a_tip = ours.0.iter().any(|(name, tip)| name != HEAD && tip == id);
                    if is_id(id) && !is_a_tip && !tips.any(holds) {
                        merged.add_beside(HEAD, "copy", id);
                    }
                    kept.extend(
                        ours.current_branch().map(|name| format!("stayed on {}", short(name))),
                    );
                }
                (_, None)
                    if is_untouched && name != HEAD && ours.current_branch() != Some(name) =>
                {
                    merged.set(name, None)
                }
                (_, None) => {}
                (None, value) if merged.in_the_way_of(name).is_none() => merged.set(name, value),
                (old, Some(id)) if name.starts_with(BRANCHES) => {
                    match old.and_then(|old| odb.apart(old, id)) {
                        // Not beneath an operation that expects to find it where it was.
                        Some([0, _]) if our_dir.operation().is_none() => merged.set(name, Some(id)),
                        Some([_, 0]) => kept.push(format!("kept {} where it is", short(name))),
                        _ => merged.add_beside(name, "copy", id),
                    }
                }
                (Some(_), value) if is_untouched => merged.set(name, value),
                (_, Some(id)) if name.starts_with(TAGS) => merged.add_beside(name, "copy", id),
                _ => {}
            }
        }
        kept.extend(
            their_dir.operation().map(|name| format!("left the copy’s unfinished {name} behind")),
        );
        drop(odb);
        kept.into_iter().for_each(|summary| self.keep(repository, Some(summary)));
        Ok(merged)
    }
}

/// Those that the change is about, but for the stash.
fn changed_names([base, ours, theirs]: &[Refs; 3]) -> BTreeSet<&str> {
    let names = base.0.keys().chain(theirs.0.keys()).map(String::as_str);
    names
        .filter(|name| {
            *name != STASH
                && base.get(name) != theirs.get(name)
                && ours.get(name) != theirs.get(name)
        })
        .collect()
}

/// Whether `HEAD` or a branch has moved since the change.
pub fn has_moved_on([base, ours, _]: &[Refs; 3]) -> bool {
    let names = base.0.keys().chain(ours.0.keys());
    names
        .filter(|name| *name == HEAD || name.starts_with(BRANCHES))
        .any(|name| base.get(name) != ours.get(name))
}

/// Whether the change is about `HEAD` or a branch.
pub fn moves_head(refs: &[Refs; 3]) -> bool {
    changed_names(refs).iter().any(|name| *name == HEAD || name.starts_with(BRANCHES))
}
