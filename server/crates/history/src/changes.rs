//! What differs between two trees, as a person would list it.

use choir_api::{Change, FileChange, SkipReason, Skipped, WsPath};
use git2::Oid;

use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{Result, Tree};

pub struct Changed {
    pub path: WsPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Changed {
    pub fn summary(&self) -> FileChange {
        let change = match (self.old, self.new) {
            (None, _) => Change::Added,
            (_, None) => Change::Deleted,
            _ => Change::Modified,
        };
        FileChange { path: self.path.to_string(), encoded_path: self.path.clone(), change }
    }
}

pub fn between(objects: &Objects, old: Oid, new: Oid) -> Result<Vec<Changed>> {
    let mut changes = Vec::new();
    collect(objects, &WsPath::root(), [Some(old), Some(new)], &mut changes)?;
    Ok(changes)
}

fn collect(
    objects: &Objects,
    folder: &WsPath,
    trees: [Option<Oid>; 2],
    changes: &mut Vec<Changed>,
) -> Result<()> {
    if trees[0] == trees[1] {
        return Ok(());
    }
    for (name, [old, new]) in tree::align(objects, trees)? {
        // A repository's insides change with every `git status`, and caches with every build.
        let is_noise =
            |entry| matches!(entry, Some(Entry::Skipped(SkipReason::Cache | SkipReason::Ignored)));
        if old == new || name == b".git" || is_noise(old) || is_noise(new) {
            continue;
        }
        let Ok(path) = folder.join(&name) else { continue };
        let trees = [old, new].map(|entry| entry?.tree());
        // A folder is listed only where its files would not show the change.
        let listed = match (trees, old.is_some() && new.is_some()) {
            ([Some(_), Some(_)], _) => old.and_then(Entry::mode) != new.and_then(Entry::mode),
            ([Some(tree), None] | [None, Some(tree)], false) => tree == Tree::empty().0,
            _ => true,
        };
        if listed {
            changes.push(Changed { path: path.clone(), old, new });
        }
        collect(objects, &path, trees, changes)?;
    }
    Ok(())
}

/// Up to `most` of the things that the tree does not hold.
pub fn skipped(objects: &Objects, tree: Oid, most: usize) -> Result<Vec<Skipped>> {
    let (mut found, mut folders) = (Vec::new(), vec![(WsPath::root(), tree)]);
    while let Some((folder, tree)) = folders.pop()
        && found.len() < most
    {
        for (name, entry) in tree::read(objects, tree)? {
            let path = folder.join(&name).unwrap_or_else(|_| folder.clone());
            match entry {
                Entry::Skipped(reason) => found.push(Skipped { path: path.to_string(), reason }),
                Entry::Folder { tree, .. } => folders.push((path, tree)),
                _ => {}
            }
        }
    }
    found.truncate(most);
    Ok(found)
}
