//! What a copy made that history does not hold, and that must go from sandbox to sandbox instead.

use choir_api::{Conflict, Resolution, Settlement, WsPath};
use git2::Oid;

use crate::Result;
use crate::database::{members, with_family};
use crate::merge::conflict;
use crate::objects::Objects;
use crate::paths::entry_at;
use crate::plan::{Plan, free_name};

pub struct Carried {
    pub from: WsPath,
    pub to: WsPath,
    pub replaces: bool,
}

/// Decides for each thing that the merge had to leave as it is. `tip` is the copy.
pub fn choose(
    objects: &mut Objects,
    plan: &mut Plan,
    tip: Oid,
    resolutions: &[Resolution],
) -> Result<()> {
    for (path, reason) in std::mem::take(&mut plan.findings.kept) {
        let is_work = entry_at(objects, tip, &path)?
            .is_some_and(|theirs| theirs.unheld().is_none_or(|it| it.reason.may_hold_work()));
        if !is_work {
            plan.findings.kept.push((path, reason));
            continue;
        }
        let other = free_name(objects, &[plan.tree.0], &path, "copy")?;
        let choice = resolutions.iter().find(|one| one.encoded_path == path).map(|one| &one.choice);
        let to = match (entry_at(objects, plan.tree.0, &path)?, choice, &other) {
            (None, ..) | (_, Some(Settlement::Undo), _) => &path,
            (_, Some(Settlement::Both), Some(other)) => other,
            (_, Some(Settlement::Keep), _) => continue,
            _ => {
                let why = format!(
                    "It is {}. If you take the copy’s, the one that is here goes to the trash.",
                    reason.describe()
                );
                plan.findings.conflicts.push(Conflict {
                    version: "unheld".into(),
                    other_path: other.map(|path| path.to_string()),
                    ..conflict(&path, &why)
                });
                continue;
            }
        };
        for (from, to) in
            with_family(objects, &[tip, plan.tree.0], &path)?.into_iter().zip(members(to))
        {
            let replaces = entry_at(objects, plan.tree.0, &to)?.is_some();
            if entry_at(objects, tip, &from)?.is_some() {
                plan.carried.push(Carried { from, to, replaces });
            } else if replaces {
                // Our log would corrupt their database.
                plan.tree.0 = crate::paths::edit(objects, plan.tree.0, &[(to, None)])?;
            }
        }
    }
    Ok(())
}
