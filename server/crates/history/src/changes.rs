//! What differs between two trees, as a person would list it.

use choir_api::{Change, FileChange, SkipReason, Skipped, WsPath};
use git2::Oid;

use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{Result, Tree, database, git};

pub struct Changed {
    pub path: WsPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

#[derive(Default)]
pub struct Changes {
    pub files: Vec<Changed>,
    /// Each is a `.git` or a bare repository, whose files are not listed.
    pub repositories: Vec<Changed>,
    /// What history lacks on one side or both, caches aside. Only what is ignored is not in `files` too.
    pub unheld: Vec<Changed>,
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

    pub fn skip_reason(&self) -> Option<SkipReason> {
        [self.new, self.old].into_iter().find_map(|side| Some(side?.unheld()?.reason))
    }
}

pub fn between(objects: &Objects, old: Oid, new: Oid) -> Result<Changes> {
    let mut changes = Changes::default();
    changes.folder(objects, &WsPath::root(), [Some(old), Some(new)])?;
    Ok(changes)
}

impl Changes {
    fn folder(
        &mut self,
        objects: &Objects,
        folder: &WsPath,
        trees: [Option<Oid>; 2],
    ) -> Result<()> {
        if trees[0] == trees[1] {
            return Ok(());
        }
        let mut aligned = tree::align(objects, trees)?;
        let mut logged = Vec::new();
        for (name, [old, new]) in database::take_families(objects, &mut aligned)? {
            if old != new {
                aligned.insert(name.clone(), [old.0[0], new.0[0]]);
                logged.push(name);
            }
        }
        for (name, [old, new]) in aligned {
            let Ok(path) = folder.join(&name) else { continue };
            if old.map(Entry::seen) != new.map(Entry::seen) || logged.contains(&name) {
                self.add(objects, Changed { path, old, new })?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, objects: &Objects, changed: Changed) -> Result<()> {
        let Changed { ref path, old, new } = changed;
        let (trees, again) =
            ([old, new].map(|entry| entry?.tree()), || Changed { path: path.clone(), old, new });
        match changed.skip_reason() {
            // A cache changes with every build.
            Some(SkipReason::Cache) => return Ok(()),
            Some(SkipReason::Ignored | SkipReason::Unwatched) => {
                self.unheld.push(changed);
                return Ok(());
            }
            None | Some(SkipReason::Special) => {}
            Some(_) => self.unheld.push(again()),
        }
        if path.name() == b".git" || git::is_git_dir(objects, path, &trees)? {
            self.unheld.extend(unheld_within(objects, path, trees)?);
            self.repositories.push(changed);
            return Ok(());
        }
        // A folder is listed only where its files would not show the change.
        let listed = match (trees, old.is_some() && new.is_some()) {
            ([Some(_), Some(_)], _) => old.and_then(Entry::mode) != new.and_then(Entry::mode),
            ([Some(tree), None] | [None, Some(tree)], false) => tree == Tree::empty().0,
            _ => true,
        };
        if listed {
            self.files.push(again());
        }
        self.folder(objects, path, trees)
    }
}

/// Only what differs, and only what is too large or cannot be read.
pub fn unheld_within(
    objects: &Objects,
    folder: &WsPath,
    trees: [Option<Oid>; 2],
) -> Result<Vec<Changed>> {
    let mut found = Vec::new();
    for (name, [old, new]) in tree::align(objects, trees)? {
        let Some(path) =
            folder.join(&name).ok().filter(|_| old.map(Entry::seen) != new.map(Entry::seen))
        else {
            continue;
        };
        let (changed, trees) = (Changed { path, old, new }, [old, new].map(|entry| entry?.tree()));
        match changed.skip_reason() {
            Some(reason) if !reason.may_hold_work() => {}
            Some(_) => found.push(changed),
            None if trees == [None; 2] => {}
            None => found.extend(unheld_within(objects, &changed.path, trees)?),
        }
    }
    Ok(found)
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
                Entry::Skipped(unheld) => {
                    found.push(Skipped { path: path.to_string(), reason: unheld.reason })
                }
                Entry::Folder { tree, .. } => folders.push((path, tree)),
                _ => {}
            }
        }
    }
    found.truncate(most);
    Ok(found)
}
