//! Finding the folders that were renamed between two trees.
//!
//! Without this, what cannot simply be written again, such as a cache, would stay behind.

use std::collections::HashMap;

use choir_api::WsPath;
use git2::Oid;

use crate::objects::Objects;
use crate::paths::{edit, entry_at};
use crate::tree::{self, Entry};
use crate::{Result, Tree, git};

/// Past this, a renamed folder is one that went and another that came.
const FOLLOWED_RENAMES: usize = 200;

pub struct Rename {
    pub from: WsPath,
    pub to: WsPath,
}

/// What shows that something is the same thing under another name.
#[derive(PartialEq, Eq, Hash)]
enum Anchor {
    /// It vouches for the folders above it too.
    Identity(u64),
    Content(Oid),
}

/// Each with how many of its path's names are in folders that only this side has. `None` if two have it.
type Anchors = HashMap<Anchor, Option<(WsPath, usize)>>;

/// No two overlap.
pub fn between(objects: &Objects, old: Oid, new: Oid) -> Result<Vec<Rename>> {
    let mut alone = [Vec::new(), Vec::new()];
    one_sided(objects, &WsPath::root(), [old, new], &mut alone)?;
    if alone.iter().any(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let mut sides = [Anchors::new(), Anchors::new()];
    for (side, anchors) in alone.into_iter().zip(&mut sides) {
        side.into_iter().try_for_each(|(path, entry)| gather(objects, path, entry, 1, anchors))?;
    }
    let [gone, mut came] = sides;
    let mut candidates = Vec::new();
    for (anchor, place) in gone {
        let Some(((mut from, from_depth), (mut to, to_depth))) =
            place.zip(came.remove(&anchor).flatten())
        else {
            continue;
        };
        for _ in 1..from_depth.min(to_depth) {
            if matches!(anchor, Anchor::Identity(_)) && from.name() == to.name() {
                (from, to) = (from.parent().unwrap_or_default(), to.parent().unwrap_or_default());
            }
        }
        candidates.push(Rename { from, to });
    }
    candidates.sort_by(|one, other| (&one.from, &one.to).cmp(&(&other.from, &other.to)));
    let overlap = |one: &WsPath, other: &WsPath| one.is_within(other) || other.is_within(one);
    let mut renames: Vec<Rename> = Vec::new();
    for new in candidates {
        if !renames.iter().any(|old| overlap(&old.from, &new.from) || overlap(&old.to, &new.to)) {
            renames.push(new);
        }
        if renames.len() == FOLLOWED_RENAMES {
            break;
        }
    }
    Ok(renames)
}

fn one_sided(
    objects: &Objects,
    folder: &WsPath,
    trees: [Oid; 2],
    alone: &mut [Vec<(WsPath, Entry)>; 2],
) -> Result<()> {
    if trees[0] == trees[1] || git::is_inside(folder) {
        return Ok(());
    }
    for (name, sides) in tree::align(objects, trees.map(Some))? {
        let Ok(path) = folder.join(&name) else { continue };
        match sides {
            [Some(Entry::Folder { tree: old, .. }), Some(Entry::Folder { tree: new, .. })] => {
                one_sided(objects, &path, [old, new], alone)?;
            }
            [Some(entry), None] if entry.content().is_none() => alone[0].push((path, entry)),
            [None, Some(entry)] if entry.content().is_none() => alone[1].push((path, entry)),
            _ => {}
        }
    }
    Ok(())
}

fn gather(
    objects: &Objects,
    path: WsPath,
    entry: Entry,
    depth: usize,
    all: &mut Anchors,
) -> Result<()> {
    let anchors = match entry {
        Entry::Skipped(unheld) if unheld.identity != 0 => vec![Anchor::Identity(unheld.identity)],
        Entry::Folder { tree, .. } if path.name() == b".git" => {
            git::identities(objects, tree)?.into_iter().map(Anchor::Identity).collect()
        }
        Entry::Folder { tree, .. } if tree != Tree::empty().0 => {
            for (name, entry) in tree::read(objects, tree)? {
                if let Some(path) = path.join(&name).ok().filter(|_| entry.content().is_none()) {
                    gather(objects, path, entry, depth + 1, all)?;
                }
            }
            vec![Anchor::Content(tree)]
        }
        _ => Vec::new(),
    };
    for anchor in anchors {
        all.entry(anchor).and_modify(|place| *place = None).or_insert(Some((path.clone(), depth)));
    }
    Ok(())
}

impl Rename {
    /// `None` if the tree lacks what is renamed, or has something in its way.
    pub fn apply(&self, objects: &mut Objects, tree: Oid) -> Result<Option<Oid>> {
        let Some(entry) = entry_at(objects, tree, &self.from)? else { return Ok(None) };
        let mut is_clear =
            entry.content().is_none() && entry_at(objects, tree, &self.to)?.is_none();
        for above in self.folders_above() {
            is_clear &= entry_at(objects, tree, &above)?.is_none_or(|entry| entry.tree().is_some());
        }
        let edits = [(self.from.clone(), None), (self.to.clone(), Some(entry))];
        is_clear.then(|| edit(objects, tree, &edits)).transpose()
    }

    /// Of its new name, outermost first.
    pub fn folders_above(&self) -> Vec<WsPath> {
        let above = std::iter::successors(self.to.parent(), WsPath::parent);
        let mut above: Vec<WsPath> = above.filter(|path| !path.is_root()).collect();
        above.reverse();
        above
    }

    /// Where `path` was before this.
    pub fn origin_of(&self, path: &WsPath) -> Option<WsPath> {
        let rest =
            path.as_bytes().get(self.to.as_bytes().len()..).filter(|_| path.is_within(&self.to))?;
        WsPath::parse([self.from.as_bytes(), rest].concat()).ok()
    }
}
