//! Finding and replacing what a tree has at a path.

use std::collections::BTreeMap;

use choir_api::WsPath;
use git2::Oid;

use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{Result, Tree};

pub fn entry_at(objects: &Objects, tree: Oid, path: &WsPath) -> Result<Option<Entry>> {
    let mut entry = Some(Entry::Folder { tree, mode: 0o755 });
    for name in path.names() {
        let Some(tree) = entry.and_then(Entry::tree) else { return Ok(None) };
        entry = tree::read(objects, tree)?.remove(name);
    }
    Ok(entry)
}

/// `into`, with what `from` has at each of `paths`.
pub fn graft(objects: &mut Objects, into: Oid, from: Oid, paths: &[WsPath]) -> Result<Oid> {
    let names: Vec<Vec<&[u8]>> = paths.iter().map(|path| path.names().collect()).collect();
    graft_names(objects, into, from, names.iter().map(Vec::as_slice).collect())
}

fn graft_names(objects: &mut Objects, into: Oid, from: Oid, paths: Vec<&[&[u8]]>) -> Result<Oid> {
    let mut by_name: BTreeMap<&[u8], Vec<&[&[u8]]>> = BTreeMap::new();
    for path in paths {
        let Some((name, rest)) = path.split_first().filter(|_| into != from) else {
            return Ok(from);
        };
        by_name.entry(name).or_default().push(rest);
    }
    let (mut listing, source) = (tree::read(objects, into)?, tree::read(objects, from)?);
    for (name, rests) in by_name {
        let [old, new] = [listing.remove(name), source.get(name).copied()];
        let folders = [old, new].map(|entry| entry.filter(|entry| entry.tree().is_some()));
        let entry = match folders[0].or(folders[1]).and_then(Entry::mode) {
            _ if rests.iter().any(|rest| rest.is_empty()) => new,
            None => old,
            Some(mode) => {
                let [into, from] =
                    folders.map(|folder| folder.and_then(Entry::tree).unwrap_or(Tree::empty().0));
                let tree = graft_names(objects, into, from, rests)?;
                if tree == into { old } else { Some(Entry::Folder { tree, mode }) }
            }
        };
        listing.extend(entry.map(|entry| (name.into(), entry)));
    }
    tree::write(objects, &listing)
}

/// `into`, with `entry` at `path`. A folder that is missing on the way is made.
pub fn put(objects: &mut Objects, into: Oid, path: &WsPath, entry: Entry) -> Result<Oid> {
    let mut alone = entry;
    for name in path.names().rev() {
        alone = Entry::Folder {
            tree: tree::write(objects, &[(name.into(), alone)].into())?,
            mode: 0o755,
        };
    }
    graft(objects, into, alone.tree().unwrap_or(into), std::slice::from_ref(path))
}
