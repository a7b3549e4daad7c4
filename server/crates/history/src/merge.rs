//! Three-way merge of trees, from which every rewind gets its goal.
//!
//! `ours` is always the workspace as it is. A restore merges with `base` equal to `ours`. An undo
//! merges from a checkpoint back to the tree before it.

use choir_api::{Conflict, Skipped, WsPath};
use git2::{FileFavor, MergeFileInput, MergeFileOptions, ObjectType, Oid};

use crate::objects::Objects;
use crate::tree::{self, Entry, Listing};
use crate::{Result, Tree};

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    /// In these two, the user's repositories stay as they are, and only lines that clash take a side.
    KeepOurs,
    PreferTheirs,
    /// For replaying a change that was already decided.
    TakeTheirs,
}

pub struct Merged {
    pub tree: Tree,
    pub conflicts: Vec<Conflict>,
    pub kept: Vec<Skipped>,
}

struct Merge<'a> {
    objects: &'a mut Objects,
    on_conflict: OnConflict,
    conflicts: Vec<Conflict>,
    kept: Vec<Skipped>,
}

/// Base, ours and theirs.
type Sides<T> = [Option<T>; 3];

pub fn merge(objects: &mut Objects, trees: [Oid; 3], on_conflict: OnConflict) -> Result<Merged> {
    let mut merge = Merge { objects, on_conflict, conflicts: Vec::new(), kept: Vec::new() };
    let listing = merge.listing(&WsPath::root(), trees.map(Some))?;
    let tree = Tree(tree::write(merge.objects, &listing)?);
    Ok(Merged { tree, conflicts: merge.conflicts, kept: merge.kept })
}

/// The answer when at most one side changed.
fn one_sided<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if base == theirs || ours == theirs { Some(ours) } else { (base == ours).then_some(theirs) }
}

impl Merge<'_> {
    fn listing(&mut self, folder: &WsPath, trees: Sides<Oid>) -> Result<Listing> {
        let mut listing = Listing::new();
        for (name, sides) in tree::align(self.objects, trees)? {
            let [base, ours, theirs] = sides;
            let merged = match folder.join(&name) {
                Ok(path) if base != theirs && ours != theirs => self.entry(&path, sides)?,
                _ => ours,
            };
            listing.extend(merged.map(|entry| (name, entry)));
        }
        Ok(listing)
    }

    fn entry(&mut self, path: &WsPath, sides: Sides<Entry>) -> Result<Option<Entry>> {
        let [base, ours, theirs] = sides;
        // What no checkpoint holds can be neither replaced nor brought back.
        if let (Some(Entry::Skipped(reason)), _) | (_, Some(Entry::Skipped(reason))) =
            (ours, theirs)
        {
            self.kept.push(Skipped { path: path.to_string(), reason });
            return Ok(ours);
        }
        if path.name() == b".git" && self.on_conflict != OnConflict::TakeTheirs {
            // Whole, and only where it is gone altogether.
            return Ok(if ours.is_none() && base.is_none() { theirs } else { ours });
        }
        // A name can be a folder on one side and a file on another, so merge the two roles apart.
        let leaves = sides.map(|side| side.filter(|entry| entry.tree().is_none()));
        let leaf = self.leaf(path, leaves)?;
        let folders = sides.map(|side| side.filter(|entry| entry.tree().is_some()));
        let children = self.listing(path, folders.map(|folder| folder?.tree()))?;
        let modes = folders.map(|folder| folder?.mode());
        // A restore that was cut short leaves a new folder without its mode.
        let in_a_tie = if self.on_conflict == OnConflict::TakeTheirs {
            modes[2].or(modes[1])
        } else {
            modes[1]
        };
        let mode = one_sided(modes).unwrap_or(in_a_tie);
        let needed = (!children.is_empty()).then(|| modes[1].or(modes[2])).flatten();
        let Some(mode) = mode.or(needed) else { return Ok(leaf) };
        if leaf.is_some() && base != ours {
            self.conflict(path, "It is a folder on one side and a file on the other.");
            let [_, our_leaf, their_leaf] = leaves;
            match self.on_conflict {
                OnConflict::KeepOurs if our_leaf.is_some() => return Ok(our_leaf),
                OnConflict::PreferTheirs if their_leaf.is_some() => return Ok(their_leaf),
                _ => {}
            }
        }
        Ok(Some(Entry::Folder { tree: tree::write(self.objects, &children)?, mode }))
    }

    fn leaf(&mut self, path: &WsPath, sides: Sides<Entry>) -> Result<Option<Entry>> {
        if let Some(merged) = one_sided(sides) {
            return Ok(merged);
        }
        let reason = match sides {
            [
                Some(Entry::File { blob: base, mode: base_mode }),
                Some(Entry::File { blob: ours, mode: our_mode }),
                Some(Entry::File { blob: theirs, mode: their_mode }),
            ] => {
                let mode = one_sided([base_mode, our_mode, their_mode]).unwrap_or(our_mode);
                if let Some(blob) = self.content([base, ours, theirs], FileFavor::Normal)? {
                    return Ok(Some(Entry::File { blob, mode }));
                }
                let favour = match self.on_conflict {
                    OnConflict::KeepOurs => FileFavor::Ours,
                    OnConflict::PreferTheirs => FileFavor::Theirs,
                    OnConflict::TakeTheirs => FileFavor::Normal,
                };
                if let Some(blob) = self.content([base, ours, theirs], favour)? {
                    self.conflict(path, "The same lines were changed again later.");
                    return Ok(Some(Entry::File { blob, mode }));
                }
                "It was changed again later."
            }
            [_, None, _] => "It was deleted later.",
            [None, ..] => "Another file was put in its place later.",
            _ => "It was changed again later.",
        };
        self.conflict(path, reason);
        Ok(if self.on_conflict == OnConflict::KeepOurs { sides[1] } else { sides[2] })
    }

    fn content(&mut self, blobs: [Oid; 3], favour: FileFavor) -> Result<Option<Oid>> {
        if let Some(blob) = one_sided(blobs) {
            return Ok(Some(blob));
        }
        let [base, ours, theirs] = blobs.map(|blob| self.objects.read(blob));
        let contents = [base?, ours?, theirs?];
        if contents.iter().any(|content| content.contains(&0)) {
            return Ok(None);
        }
        let [base, ours, theirs] = contents.each_ref().map(|content| {
            let mut input = MergeFileInput::new();
            input.content(content);
            input
        });
        let merged =
            git2::merge_file(&base, &ours, &theirs, Some(MergeFileOptions::new().favor(favour)))?;
        let content = merged.is_automergeable().then(|| merged.content().to_vec());
        content.map(|content| self.objects.add(ObjectType::Blob, content)).transpose()
    }

    fn conflict(&mut self, path: &WsPath, reason: &str) {
        self.conflicts.push(Conflict {
            path: path.to_string(),
            encoded_path: path.clone(),
            reason: reason.into(),
            version: String::new(),
            kept_text: None,
            undone_text: None,
        });
    }
}
