//! Three-way merge of trees, from which every rewind gets its goal.
//!
//! `ours` is always the workspace as it is. A restore merges with `base` equal to `ours`. An undo
//! merges from a checkpoint back to the tree before it.

use choir_api::{Conflict, GitChange, SkipReason, WsPath};
use git2::{FileFavor, MergeFileInput, MergeFileOptions, Oid};

use crate::content::Content;
use crate::database::{self, Family};
use crate::objects::Objects;
use crate::paths::entry_at;
use crate::tree::{self, Entry, Listing};
use crate::{Result, Tree, git, renames};

/// A larger file is not merged line by line.
const MERGED_TEXT_BYTES: usize = 50 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    /// In these two, only lines that clash take a side.
    KeepOurs,
    PreferTheirs,
    /// For replaying a change that was already decided.
    TakeTheirs,
}

/// What becomes of git repositories.
#[derive(Clone, Copy, PartialEq)]
pub enum Git {
    Reverse,
    /// Unless one is gone, damaged or replaced.
    Leave,
    /// Theirs are a copy's, whose commits come back.
    Adopt,
    AsFiles,
}

#[derive(Default)]
pub struct Findings {
    pub conflicts: Vec<Conflict>,
    /// Left as they are, because history does not hold them.
    pub kept: Vec<(WsPath, SkipReason)>,
    pub git_kept: Vec<GitChange>,
}

pub struct Merge<'a> {
    pub objects: &'a mut Objects,
    pub on_conflict: OnConflict,
    pub git: Git,
    pub findings: Findings,
}

/// Base, ours and theirs.
pub type Sides<T> = [Option<T>; 3];

/// The answer when at most one side changed.
pub fn one_sided<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if base == theirs || ours == theirs { Some(ours) } else { (base == ours).then_some(theirs) }
}

pub fn conflict(path: &WsPath, reason: &str) -> Conflict {
    Conflict {
        path: path.to_string(),
        encoded_path: path.clone(),
        reason: reason.into(),
        version: String::new(),
        kept_text: None,
        undone_text: None,
        other_path: None,
    }
}

impl<'a> Merge<'a> {
    pub fn new(objects: &'a mut Objects, on_conflict: OnConflict, git: Git) -> Self {
        Self { objects, on_conflict, git, findings: Findings::default() }
    }

    pub fn trees(&mut self, [mut base, mut ours, theirs]: [Oid; 3]) -> Result<Tree> {
        for rename in renames::between(self.objects, base, theirs)? {
            let was_renamed = entry_at(self.objects, ours, &rename.from)?.is_none()
                && entry_at(self.objects, ours, &rename.to)?.is_some();
            let moved = if was_renamed { Some(ours) } else { rename.apply(self.objects, ours)? };
            (base, ours) = rename.apply(self.objects, base)?.zip(moved).unwrap_or((base, ours));
        }
        let listing = self.listing(&WsPath::root(), [base, ours, theirs].map(Some))?;
        tree::write(self.objects, &listing).map(Tree)
    }

    fn listing(&mut self, folder: &WsPath, trees: Sides<Oid>) -> Result<Listing> {
        let (mut listing, mut aligned) = (Listing::new(), tree::align(self.objects, trees)?);
        for (name, sides) in database::take_families(self.objects, &mut aligned)? {
            let Family(members) =
                folder.join(&name).map_or(sides[1], |path| self.family(&path, sides));
            let named = database::ENDINGS.iter().zip(members);
            listing.extend(
                named.filter_map(|(ending, entry)| Some(([&name, *ending].concat(), entry?))),
            );
        }
        for (name, sides) in aligned {
            let merged =
                folder.join(&name).map_or(Ok(sides[1]), |path| self.entry(&path, sides))?;
            listing.extend(merged.map(|entry| (name, entry)));
        }
        Ok(listing)
    }

    fn family(&mut self, path: &WsPath, sides @ [base, ours, theirs]: [Family; 3]) -> Family {
        if base == theirs
            || ours == theirs
            || self.is_unheld(path, [ours.0, theirs.0].as_flattened())
        {
            return ours;
        }
        one_sided(sides).unwrap_or_else(|| {
            self.conflict(path, "The database was written to again later.");
            if self.on_conflict == OnConflict::KeepOurs { ours } else { theirs }
        })
    }

    /// What no checkpoint holds can be neither replaced nor brought back.
    fn is_unheld(&mut self, path: &WsPath, entries: &[Option<Entry>]) -> bool {
        let unheld = entries.iter().find_map(|entry| entry.and_then(Entry::unheld));
        self.findings.kept.extend(unheld.map(|unheld| (path.clone(), unheld.reason)));
        unheld.is_some()
    }

    pub fn entry(&mut self, path: &WsPath, sides: Sides<Entry>) -> Result<Option<Entry>> {
        let [base, ours, theirs] = sides;
        let is_only_another_inode = |side: Option<Entry>| {
            side.and_then(Entry::unheld).is_some()
                && side.map(Entry::seen) == theirs.map(Entry::seen)
        };
        if [base, ours].into_iter().any(|side| side == theirs || is_only_another_inode(side))
            || self.is_unheld(path, &[ours, theirs])
        {
            return Ok(ours);
        }
        // A name can be a folder on one side and a file on another, so merge the two roles apart.
        let leaves = sides.map(|side| side.filter(|entry| entry.tree().is_none()));
        if self.git == Git::Leave && path.name() == b".git" && leaves[1].is_some() {
            return Ok(ours);
        }
        let leaf = self.leaf(path, leaves)?;
        let folders = sides.map(|side| side.filter(|entry| entry.tree().is_some()));
        let trees = folders.map(|folder| folder?.tree());
        let children = if self.git != Git::AsFiles && git::is_git_dir(self.objects, path, &trees)? {
            self.repository(path, trees)?
        } else {
            let listing = self.listing(path, trees)?;
            tree::write(self.objects, &listing)?
        };
        let modes = folders.map(|folder| folder?.mode());
        // A restore that was cut short leaves a new folder without its mode.
        let in_a_tie = if self.on_conflict == OnConflict::TakeTheirs {
            modes[2].or(modes[1])
        } else {
            modes[1]
        };
        let mode = one_sided(modes).unwrap_or(in_a_tie);
        let needed = (children != Tree::empty().0).then(|| modes[1].or(modes[2])).flatten();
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
        Ok(Some(Entry::Folder { tree: children, mode }))
    }

    fn leaf(&mut self, path: &WsPath, sides: Sides<Entry>) -> Result<Option<Entry>> {
        if let Some(merged) = one_sided(sides) {
            return Ok(merged);
        }
        let seen = sides.map(|side| side.map(Entry::seen));
        let reason = match sides {
            // Someone has run git since the change was decided, and their work stays.
            _ if self.on_conflict == OnConflict::TakeTheirs
                && git::is_inside(path)
                && sides[1].is_some() =>
            {
                let is_only_refreshed = path.name() == b"index"
                    && git::is_same_index(self.objects, [sides[0], sides[1]])?;
                return Ok(if is_only_refreshed { sides[2] } else { sides[1] });
            }
            [
                Some(Entry::File { content: base, mode: base_mode, hard_link: base_link }),
                Some(Entry::File { content: ours, mode: our_mode, hard_link: our_link }),
                Some(Entry::File { content: theirs, mode: their_mode, hard_link: their_link }),
            ] => {
                let mode = one_sided([base_mode, our_mode, their_mode]).unwrap_or(our_mode);
                // A restore that was cut short leaves some names of a file parted from the others.
                let in_a_tie =
                    if self.on_conflict == OnConflict::TakeTheirs { their_link } else { our_link };
                let hard_link = one_sided([base_link, our_link, their_link]).unwrap_or(in_a_tie);
                if let Some(content) = self.content([base, ours, theirs], FileFavor::Normal)? {
                    return Ok(Some(Entry::File { content, mode, hard_link }));
                }
                let favour = match self.on_conflict {
                    OnConflict::KeepOurs => FileFavor::Ours,
                    OnConflict::PreferTheirs => FileFavor::Theirs,
                    OnConflict::TakeTheirs => FileFavor::Normal,
                };
                if let Some(content) = self.content([base, ours, theirs], favour)? {
                    self.conflict(path, "The same lines were changed again later.");
                    return Ok(Some(Entry::File { content, mode, hard_link }));
                }
                "It was changed again later."
            }
            // Only their other hard links differ.
            _ if seen[0] == seen[2] => return Ok(sides[1]),
            _ if seen[0] == seen[1] || seen[1] == seen[2] => return Ok(sides[2]),
            [_, None, _] => "It was deleted later.",
            [None, ..] => "Another file was put in its place later.",
            _ => "It was changed again later.",
        };
        self.conflict(path, reason);
        Ok(if self.on_conflict == OnConflict::KeepOurs { sides[1] } else { sides[2] })
    }

    fn content(&mut self, sides: [Content; 3], favour: FileFavor) -> Result<Option<Content>> {
        if let Some(content) = one_sided(sides) {
            return Ok(Some(content));
        }
        let mut texts = [Vec::new(), Vec::new(), Vec::new()];
        for (side, text) in sides.into_iter().zip(&mut texts) {
            match side.read(self.objects, MERGED_TEXT_BYTES)? {
                Some(bytes) if !bytes.contains(&0) => *text = bytes,
                _ => return Ok(None),
            }
        }
        let [base, ours, theirs] = texts.each_ref().map(|text| {
            let mut input = MergeFileInput::new();
            input.content(text);
            input
        });
        let merged =
            git2::merge_file(&base, &ours, &theirs, Some(MergeFileOptions::new().favor(favour)))?;
        let text = merged.is_automergeable().then(|| merged.content().to_vec());
        text.map(|text| Content::add(self.objects, text)).transpose()
    }

    pub fn conflict(&mut self, path: &WsPath, reason: &str) -> &mut Conflict {
        self.findings.conflicts.push(conflict(path, reason));
        self.findings.conflicts.last_mut().expect("one was just added")
    }
}
