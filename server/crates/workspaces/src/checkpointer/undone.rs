//! Which runs stand, after all the undos, restores, and undos of those.

use std::collections::{HashMap, HashSet};

use choir_api::{CheckpointId, RunId, WorkspaceId};
use choir_store::{Effect, StoredCheckpoint, Visibility};

/// A run is undone when each of its checkpoints is taken back by one that is not itself taken back.
pub fn undone_runs<'a>(
    newest_first: impl Iterator<Item = &'a StoredCheckpoint>,
) -> HashSet<&'a RunId> {
    let mut stands: HashMap<&RunId, bool> = HashMap::new();
    for (one, is_gone) in judged(newest_first) {
        // A merge's runs are judged by their own turns.
        if let Some(run) =
            one.info.run_id.as_ref().filter(|_| is_gone || one.merged_copy().is_none())
        {
            *stands.entry(run).or_default() |= !is_gone;
        }
    }
    stands.into_iter().filter(|(_, stands)| !stands).map(|(run, _)| run).collect()
}

/// Of a copy: where the newest update that was not taken back has its merge start.
pub fn updated_base(newest_first: &[StoredCheckpoint]) -> Option<CheckpointId> {
    judged(newest_first.iter()).find_map(|(one, is_gone)| match &one.effect {
        Some(Effect::Updates { base }) if !is_gone => Some(base.clone()),
        _ => None,
    })
}

/// Each with whether it is taken back.
fn judged<'a>(
    newest_first: impl Iterator<Item = &'a StoredCheckpoint>,
) -> impl Iterator<Item = (&'a StoredCheckpoint, bool)> {
    // Each reversal comes with whether it left repositories alone.
    let (mut undone, mut unmerged) = (HashMap::new(), HashSet::new());
    let mut restored: HashMap<(Option<&WorkspaceId>, bool), i64> = HashMap::new();
    newest_first.filter(|one| one.visibility != Visibility::Hidden).map(move |one| {
        let copy = one.merged_from.as_ref();
        // The original has an update's commits in any case.
        let is_update = matches!(one.effect, Some(Effect::Updates { .. }));
        let reaches = |keeps_git: bool| !keeps_git || one.info.git.is_empty() || is_update;
        let is_restored =
            |keeps_git| restored.get(&(copy, keeps_git)).is_some_and(|to| one.position > *to);
        let is_gone = undone.get(&one.info.id).is_some_and(|keeps_git| reaches(*keeps_git))
            || [false, true]
                .into_iter()
                .any(|keeps_git| reaches(keeps_git) && is_restored(keeps_git))
            || copy.is_some_and(|copy| unmerged.contains(copy));
        match (&one.effect, is_gone) {
            (Some(Effect::Undoes { checkpoints, keeps_git }), false) => {
                for id in checkpoints {
                    *undone.entry(id).or_insert(true) &= *keeps_git;
                }
            }
            (Some(Effect::Restores { position, keeps_git }), false) => {
                let to = restored.entry((copy, *keeps_git)).or_insert(*position);
                *to = (*to).min(*position);
            }
            (Some(Effect::Merges { copy, .. }), true) => _ = unmerged.insert(copy),
            _ => {}
        }
        (one, is_gone)
    })
}
