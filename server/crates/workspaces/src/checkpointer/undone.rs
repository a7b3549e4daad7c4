//! Which runs stand, after all the undos, restores, and undos of those.

use std::collections::{HashMap, HashSet};

use choir_api::{RunId, WorkspaceId};
use choir_store::{Effect, StoredCheckpoint, Visibility};

/// A run is undone when each of its checkpoints is taken back by one that is not itself taken back.
pub fn undone_runs<'a>(
    newest_first: impl Iterator<Item = &'a StoredCheckpoint>,
) -> HashSet<&'a RunId> {
    // Each reversal comes with whether it left repositories alone.
    let (mut undone, mut unmerged) = (HashMap::new(), HashSet::new());
    let mut restored: HashMap<(Option<&WorkspaceId>, bool), i64> = HashMap::new();
    let mut stands: HashMap<&RunId, bool> = HashMap::new();
    for one in newest_first.filter(|one| one.visibility != Visibility::Hidden) {
        let copy = one.merged_from.as_ref();
        let reaches = |keeps_git: bool| !keeps_git || one.info.git.is_empty();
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
            // Its runs are judged by their own turns.
            (Some(Effect::Merges { .. }), false) => continue,
            _ => {}
        }
        if let Some(run) = &one.info.run_id {
            *stands.entry(run).or_default() |= !is_gone;
        }
    }
    stands.into_iter().filter(|(_, stands)| !stands).map(|(run, _)| run).collect()
}
