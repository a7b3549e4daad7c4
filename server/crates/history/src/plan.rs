//! Working out the tree that a restore or an undo leads to.

use choir_api::{Conflict, Resolution, Settlement, WsPath};
use git2::{ObjectType, Oid};

use crate::merge::{self, Merged, OnConflict};
use crate::objects::Objects;
use crate::paths::{entry_at, graft, put};
use crate::tree::Entry;
use crate::{Result, Span, Tree};

/// Of all conflicts' texts together, so that their resolutions fit in one request.
const CONFLICT_TEXT_BYTES: usize = 600_000;

pub enum Goal {
    Tree(Tree),
    /// Oldest first.
    Reverse(Vec<Span>),
}

/// The conflicts that it returns are those that no resolution settles.
pub fn plan(
    objects: &mut Objects,
    current: Tree,
    goal: &Goal,
    only: Option<&[WsPath]>,
    resolutions: &[Resolution],
) -> Result<Merged> {
    let spans = match goal {
        Goal::Tree(tree) => &vec![(*tree, current)],
        Goal::Reverse(spans) => spans,
    };
    let mut plan = reverse(objects, current, spans, OnConflict::KeepOurs)?;
    if let Some(only) = only {
        plan.conflicts.retain(|conflict| {
            only.iter().any(|path| {
                conflict.encoded_path.is_within(path) || path.is_within(&conflict.encoded_path)
            })
        });
        plan.kept.retain(|kept| {
            only.iter().any(|path| {
                path.is_root() || format!("{}/", kept.path).starts_with(&format!("{path}/"))
            })
        });
    }
    if !plan.conflicts.is_empty() {
        let undone = reverse(objects, current, spans, OnConflict::PreferTheirs)?.tree.0;
        settle(objects, &mut plan, [current.0, undone], resolutions)?;
    }
    if let Some(only) = only {
        plan.tree.0 = graft(objects, current.0, plan.tree.0, only)?;
    }
    // Whatever was grafted, what no checkpoint holds and the user's repositories stay.
    plan.tree =
        merge::merge(objects, [current.0, current.0, plan.tree.0], OnConflict::KeepOurs)?.tree;
    Ok(plan)
}

fn reverse(
    objects: &mut Objects,
    current: Tree,
    spans: &[Span],
    on_conflict: OnConflict,
) -> Result<Merged> {
    let mut total = Merged { tree: current, conflicts: Vec::new(), kept: Vec::new() };
    for &(before, after) in spans.iter().rev() {
        let merged = merge::merge(objects, [after.0, total.tree.0, before.0], on_conflict)?;
        total.tree = merged.tree;
        total.conflicts.extend(merged.conflicts);
        total.kept.extend(merged.kept);
    }
    total.conflicts.sort_by(|one, other| one.encoded_path.cmp(&other.encoded_path));
    total.conflicts.dedup_by(|one, other| one.encoded_path == other.encoded_path);
    Ok(total)
}

fn settle(
    objects: &mut Objects,
    plan: &mut Merged,
    [current, undone]: [Oid; 2],
    resolutions: &[Resolution],
) -> Result<()> {
    let mut room = CONFLICT_TEXT_BYTES;
    for conflict in std::mem::take(&mut plan.conflicts) {
        let path = &conflict.encoded_path;
        let (now, just_it) = (entry_at(objects, current, path)?, std::slice::from_ref(path));
        let version = now
            .and_then(|entry| entry.blob().or(entry.tree()))
            .map_or("absent".into(), |id| id.to_string());
        let resolution =
            resolutions.iter().find(|one| one.encoded_path == *path && one.version == version);
        plan.tree.0 = match (resolution.map(|one| &one.choice), now) {
            (Some(Settlement::Keep), _) => plan.tree.0,
            (Some(Settlement::Undo), _) => graft(objects, plan.tree.0, undone, just_it)?,
            (Some(Settlement::Text(text)), Some(Entry::File { mode, .. })) => {
                let blob = objects.add(ObjectType::Blob, text.clone().into())?;
                put(objects, plan.tree.0, path, Entry::File { blob, mode })?
            }
            _ => {
                let texts = text_at(objects, plan.tree.0, path, room / 2)?.zip(text_at(
                    objects,
                    undone,
                    path,
                    room / 2,
                )?);
                room -= texts.as_ref().map_or(0, |(kept, undone)| kept.len() + undone.len());
                let (kept_text, undone_text) = texts.unzip();
                plan.conflicts.push(Conflict { version, kept_text, undone_text, ..conflict });
                continue;
            }
        };
    }
    Ok(())
}

fn text_at(objects: &Objects, tree: Oid, path: &WsPath, most: usize) -> Result<Option<String>> {
    match entry_at(objects, tree, path)? {
        Some(Entry::File { blob, .. }) if objects.size(blob)? <= most => {
            Ok(String::from_utf8(objects.read(blob)?).ok().filter(|text| !text.contains('\0')))
        }
        _ => Ok(None),
    }
}
