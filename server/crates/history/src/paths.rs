//! Finding and replacing what a tree has at a path.

use std::collections::BTreeMap;

use choir_api::WsPath;
use git2::Oid;

use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{Result, Tree};

/// What to put at a path, or `None` to remove what is there.
pub type Edit = (WsPath, Option<Entry>);

pub fn entry_at(objects: &Objects, tree: Oid, path: &WsPath) -> Result<Option<Entry>> {
    let mut entry = Some(Entry::folder(tree));
    for name in path.names() {
        let Some(tree) = entry.and_then(Entry::tree) else { return Ok(None) };
        entry = tree::read(objects, tree)?.remove(name);
    }
    Ok(entry)
}

/// All that is at or beneath `path` and is no folder.
pub fn leaves(objects: &Objects, path: WsPath, entry: Entry) -> Result<BTreeMap<WsPath, Entry>> {
    let (mut found, mut left) = (BTreeMap::new(), vec![(path, entry)]);
    while let Some((path, entry)) = left.pop() {
        let Some(folder) = entry.tree() else {
            found.insert(path, entry);
            continue;
        };
        let listing = tree::read(objects, folder)?.into_iter();
        left.extend(listing.filter_map(|(name, entry)| Some((path.join(&name).ok()?, entry))));
    }
    Ok(found)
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

/// Removals come first. A folder that is missing on the way to a new entry is made.
pub fn edit(objects: &mut Objects, into: Oid, edits: &[Edit]) -> Result<Oid> {
    let names: Vec<Vec<&[u8]>> = edits.iter().map(|(path, _)| path.names().collect()).collect();
    let edits = names.iter().zip(edits).map(|(names, (_, entry))| (names.as_slice(), *entry));
    let mut edits: Vec<_> = edits.collect();
    edits.sort_by_key(|(_, entry)| entry.is_some());
    if edits.is_empty() { Ok(into) } else { edit_names(objects, into, edits) }
}

type Edits<'a> = Vec<(&'a [&'a [u8]], Option<Entry>)>;

fn edit_names(objects: &mut Objects, into: Oid, edits: Edits) -> Result<Oid> {
    let (mut listing, mut deeper) = (tree::read(objects, into)?, BTreeMap::<&[u8], Edits>::new());
    for (names, entry) in edits {
        match (names, entry) {
            ([], _) => {}
            ([name], entry) => {
                deeper.remove(name);
                listing.remove(*name);
                listing.extend(entry.map(|entry| (name.to_vec(), entry)));
            }
            ([name, rest @ ..], entry) => deeper.entry(name).or_default().push((rest, entry)),
        }
    }
    for (name, edits) in deeper {
        let (tree, mode) = match listing.get(name) {
            Some(&Entry::Folder { tree, mode }) => (tree, mode),
            _ if edits.iter().all(|(_, entry)| entry.is_none()) => continue,
            _ => (Tree::empty().0, 0o755),
        };
        listing
            .insert(name.into(), Entry::Folder { tree: edit_names(objects, tree, edits)?, mode });
    }
    tree::write(objects, &listing)
}
