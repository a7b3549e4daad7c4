//! Three-way merge of a git directory, by what its files mean.

use std::collections::BTreeSet;

use choir_api::{GitChange, WsPath, plural};
use choir_daemon_rpc::chunks::fingerprint;
use git2::Oid;

use super::describe::{is_told, name_of, read_index};
use super::index::Index;
use super::merge_refs::{has_moved_on, moves_head};
use super::odb::Odb;
use super::refs::Refs;
use super::{GitDir, Part, storage};
use crate::changes::unheld_within;
use crate::content::Content;
use crate::merge::{Git, Merge, OnConflict, Sides, one_sided};
use crate::paths::{Edit, edit, graft};
use crate::tree::{self, Entry};
use crate::{Result, Tree};

const NAMED_CLASHES: usize = 5;

/// Base, ours and theirs of one repository.
pub(super) struct Repository<'a> {
    path: &'a WsPath,
    pub folders: [GitDir; 3],
    pub refs: [Refs; 3],
    /// Each is a sentence about later work that is in the way.
    pub clashes: Vec<String>,
}

impl Merge<'_> {
    /// The empty tree if it is to go.
    pub(crate) fn repository(&mut self, path: &WsPath, trees: Sides<Oid>) -> Result<Oid> {
        let [base, ours, theirs] = trees;
        for unheld in unheld_within(self.objects, path, [base, theirs])? {
            self.findings.kept.extend(unheld.skip_reason().map(|reason| (unheld.path, reason)));
        }
        let merged = self.merged_repository(path, trees)?;
        // A lock that the change left behind goes, and none comes back.
        let locks = [base, ours, theirs, Some(merged)]
            .map(|tree| GitDir::open(self.objects, tree)?.locks(self.objects));
        let [base, ours, theirs, all] = locks;
        let (base, ours, theirs) = (base?, ours?, theirs?);
        let is_stale = |lock: &WsPath| {
            !ours.contains(lock)
                || (self.git == Git::Reverse && base.contains(lock) && !theirs.contains(lock))
        };
        let stale: Vec<Edit> = all?.into_iter().filter(is_stale).map(|lock| (lock, None)).collect();
        edit(self.objects, merged, &stale)
    }

    fn merged_repository(
        &mut self,
        path: &WsPath,
        trees @ [base, ours, theirs]: Sides<Oid>,
    ) -> Result<Oid> {
        let whole = |tree: Option<Oid>| Ok(tree.unwrap_or(Tree::empty().0));
        if (base, ours) == (None, None) {
            return whole(theirs);
        }
        let is_change = is_told(self.objects, path, [theirs, base])?
            || is_told(self.objects, path, [base, theirs])?;
        if !is_change || ours == theirs || (self.git == Git::Leave && theirs.is_none()) {
            return whole(ours);
        }
        let [base_dir, our_dir, their_dir] = trees.map(|tree| GitDir::open(self.objects, tree));
        let folders = [base_dir?, our_dir?, their_dir?];
        let [base_refs, our_refs, their_refs] =
            folders.each_ref().map(|side| Refs::read(self.objects, side));
        let mut repository = Repository {
            path,
            folders,
            refs: [base_refs?, our_refs?, their_refs?],
            clashes: Vec::new(),
        };
        let ([_, our_dir, their_dir], [_, our_refs, their_refs]) =
            (&repository.folders, &repository.refs);

        let is_healthy = ours.is_some() && storage::is_healthy(self.objects, our_dir, our_refs)?;
        if self.git == Git::Leave
            && is_healthy
            && !storage::is_another(self.objects, our_dir, their_refs)?
        {
            return self.leave(&repository, trees);
        }
        let format =
            |side: &GitDir| Result::Ok((side.id_bytes(self.objects)?, side.has("reftable")));
        let merged = if ours.is_some() && theirs.is_some() && format(our_dir)? == format(their_dir)?
        {
            self.parts(&mut repository, trees, is_healthy)?
        } else if is_told(self.objects, path, [base, ours])? {
            let clash = if ours.is_some() {
                "The repository was worked in later. Undoing it anyway leaves that work only in History."
            } else {
                "The repository was deleted later."
            };
            repository.clashes.push(clash.into());
            whole(if self.on_conflict == OnConflict::KeepOurs { ours } else { theirs })?
        } else {
            whole(theirs)?
        };
        self.report(repository);
        Ok(merged)
    }

    /// One conflict for the repository, since its refs make sense only together.
    fn report(&mut self, Repository { path, refs, mut clashes, .. }: Repository) {
        if clashes.len() > NAMED_CLASHES {
            let more = clashes.drain(NAMED_CLASHES..).count();
            clashes.push(format!("So did {}.", plural(more, "other ref")));
        }
        if !clashes.is_empty() {
            let state: String =
                refs[1].0.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
            self.conflict(path, &clashes.join(" ")).version =
                format!("{:x}", fingerprint(state.as_bytes()));
        }
    }

    /// Only missing objects come back, here and in its submodules.
    fn leave(
        &mut self,
        Repository { path, folders: [base, ours, theirs], .. }: &Repository,
        trees: Sides<Oid>,
    ) -> Result<Oid> {
        let mut edits = storage::missing(self.objects, Some(base), ours, theirs)?.edits;
        for (name, sides) in tree::align(self.objects, trees)? {
            if name == b"modules" || name == b"worktrees" {
                edits.push((WsPath::root().join(&name)?, self.entry(&path.join(&name)?, sides)?));
            }
        }
        edit(self.objects, ours.tree, &edits)
    }

    fn parts(
        &mut self,
        repository: &mut Repository,
        mut trees: Sides<Oid>,
        is_healthy: bool,
    ) -> Result<Oid> {
        let [base, ours, theirs] = &repository.folders;
        let mut edits = storage::missing(self.objects, Some(base), ours, theirs)?.edits;
        let our_tree = ours.tree;
        // git writes this list of refs whenever it packs them.
        for side in trees.iter_mut().flatten() {
            *side = graft(self.objects, *side, our_tree, &[WsPath::parse("info/refs")?])?;
        }
        let operation = self.unit(repository, Part::Operation);
        let reftable = self.unit(repository, Part::Reftable);
        let mut whole = Vec::new();
        for (name, sides @ [_, ours, theirs]) in tree::align(self.objects, trees)? {
            let merged = match Part::of(&name) {
                Part::Plain if name == b"shallow" => self.shallow(repository, sides)?,
                Part::Plain => self.entry(&repository.path.join(&name)?, sides)?,
                Part::Operation => sides[operation],
                Part::Reftable => sides[reftable],
                Part::Scratch if ours.and_then(Entry::unheld).is_none() => {
                    one_sided(sides).unwrap_or(ours)
                }
                Part::Index => self.index(repository, sides)?,
                // What cannot be read cannot be added to.
                Part::Refs if !is_healthy => theirs,
                Part::Storage if ours.is_none() && self.git != Git::Adopt => theirs,
                _ => ours,
            };
            if merged != ours {
                whole.push((WsPath::root().join(&name)?, merged));
            }
        }
        let tree = edit(self.objects, our_tree, &whole)?;
        let mut refs = if self.git == Git::Adopt {
            self.adopted_refs(repository)?
        } else {
            self.refs(repository, tree)?
        };
        edits.extend(self.stashes(repository, &mut refs)?);
        edits.extend(self.reflogs(repository, &refs)?);
        let tree = edit(self.objects, tree, &edits)?;
        refs.write(self.objects, tree)
    }

    /// Which side to take a part from whose files go together.
    fn unit(&mut self, repository: &mut Repository, part: Part) -> usize {
        let [base, ours, theirs] = repository.folders.each_ref().map(|side| side.part(part));
        let is_ours_later = base != ours && ours != theirs;
        let clash = match (part, repository.folders[1].operation()) {
            // A copy's unfinished work cannot go on here, where `HEAD` stays.
            (Part::Operation, _) if self.git == Git::Adopt => return 1,
            (Part::Operation, Some(name)) if is_ours_later && moves_head(&repository.refs) => {
                format!("A {name} that began later is not finished.")
            }
            (Part::Operation, Some(name)) if is_ours_later && base != theirs => {
                format!("The {name} went on later.")
            }
            // Aborting it would put the branch back where it then was.
            (Part::Operation, None) if base == ours && has_moved_on(&repository.refs) && repository.folders[2].operation().is_some() => {
                format!("The unfinished {} would come back beneath later work.", repository.folders[2].operation().unwrap_or_default())
            }
            (Part::Reftable, _) if is_ours_later && base != theirs => {
                "Its refs changed again later. Undoing it anyway takes later commits off their branches.".into()
            }
            _ => return if base == ours { 2 } else { 1 },
        };
        repository.clashes.push(clash);
        if self.on_conflict == OnConflict::KeepOurs { 1 } else { 2 }
    }

    /// Objects are never removed, so a commit that lacks its parents stays marked as such.
    fn shallow(
        &mut self,
        Repository { folders, .. }: &Repository,
        [_, ours, theirs]: Sides<Entry>,
    ) -> Result<Option<Entry>> {
        let [base_ids, our_ids, their_ids] = folders.each_ref().map(|side| {
            let bytes = side.bytes(self.objects, "shallow")?.unwrap_or_default();
            Result::Ok(
                String::from_utf8_lossy(&bytes).lines().map(String::from).collect::<BTreeSet<_>>(),
            )
        });
        let (base_ids, our_ids, their_ids) = (base_ids?, our_ids?, their_ids?);
        let odb = Odb::open(
            self.objects,
            &[&folders[1], &folders[2]],
            folders[1].id_bytes(self.objects)?,
        )?;
        let stays = |id: &&String| {
            one_sided([&base_ids, &our_ids, &their_ids].map(|ids| ids.contains(*id))) == Some(true)
                || odb.lacks_a_parent_of(id)
        };
        let text: String =
            our_ids.union(&their_ids).filter(stays).map(|id| format!("{id}\n")).collect();
        drop(odb);
        let mode = ours.or(theirs).and_then(Entry::mode).unwrap_or(0o644);
        (!text.is_empty())
            .then(|| Ok(Entry::file(Content::add(self.objects, text.into())?, mode)))
            .transpose()
    }

    fn index(
        &mut self,
        repository: &Repository,
        sides @ [_, ours, theirs]: Sides<Entry>,
    ) -> Result<Option<Entry>> {
        if sides[0] == theirs || ours == theirs {
            return Ok(ours);
        }
        let [base_index, our_index, their_index] =
            repository.folders.each_ref().map(|side| read_index(self.objects, side));
        let indexes = [base_index?, our_index?, their_index?];
        let [base_index, our_index, their_index] = indexes.each_ref().map(Option::as_ref);
        let merged = match (base_index, our_index, their_index) {
            (Some(_), Some(_), Some(_))
                if base_index == their_index || our_index == their_index =>
            {
                return Ok(ours);
            }
            _ if base_index == our_index || our_index.is_none() => return Ok(theirs),
            (Some(base), Some(ours), Some(theirs)) => Index::merge([base, ours, theirs]),
            _ => None,
        };
        let summary = match &merged {
            Some((_, 0)) => None,
            Some((_, clashes)) => {
                Some(format!("kept {} in the index as staged later", plural(*clashes, "file")))
            }
            None => Some("kept the index as it was changed later".into()),
        };
        self.keep(repository, summary);
        let Some((index, _)) = merged.filter(|(index, _)| Some(index) != our_index) else {
            return Ok(ours);
        };
        let bytes = index.to_bytes(repository.folders[1].id_bytes(self.objects)?);
        Ok(Some(Entry::file(
            Content::add(self.objects, bytes)?,
            ours.and_then(Entry::mode).unwrap_or(0o644),
        )))
    }

    pub(super) fn keep(&mut self, repository: &Repository, summary: Option<String>) {
        let note =
            summary.map(|summary| GitChange { repository: name_of(repository.path), summary });
        self.findings.git_kept.extend(note);
    }
}
