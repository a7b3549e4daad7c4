//! Merging the stash list and the reflogs.

use std::collections::BTreeSet;

use choir_api::WsPath;

use super::merge::Repository;
use super::refs::{self, Refs, STASH};
use super::stash;
use crate::Result;
use crate::content::Content;
use crate::merge::{Git, Merge, Sides, one_sided};
use crate::paths::Edit;
use crate::tree::Entry;

impl Merge<'_> {
    pub(super) fn stashes(
        &mut self,
        repository: &Repository,
        refs: &mut Refs,
    ) -> Result<Option<Edit>> {
        let [base, ours, theirs] = [0, 1, 2].map(|side| {
            stash::read(self.objects, &repository.folders[side], &repository.refs[side])
        });
        let sides = [base?, ours?, theirs?];
        let merged = one_sided(sides.each_ref()).cloned().unwrap_or_else(|| stash::merge(&sides));
        if merged == sides[1] {
            // Without its reflog, it is a ref like any other.
            let values = repository.refs.each_ref().map(|side| side.get(STASH));
            refs.set(STASH, one_sided(values).filter(|_| merged.is_empty()).unwrap_or(values[1]));
            return Ok(None);
        }
        refs.set(STASH, merged.last().map(|top| top.id.as_str()));
        let log = (!merged.is_empty())
            .then(|| Content::add(self.objects, stash::log_of(&merged)))
            .transpose()?;
        Ok(Some((WsPath::parse(stash::LOG)?, log.map(|log| Entry::file(log, 0o644)))))
    }

    /// Each goes with its ref.
    pub(super) fn reflogs(&mut self, repository: &Repository, refs: &Refs) -> Result<Vec<Edit>> {
        let [base, ours, theirs] =
            repository.folders.each_ref().map(|side| side.files(self.objects, "logs"));
        let (sides, mut edits) = ([base?, ours?, theirs?], Vec::new());
        for path in sides[1].keys().chain(sides[2].keys()).collect::<BTreeSet<_>>() {
            let (name, logs) =
                (refs::of_log(path), sides.each_ref().map(|side| side.get(path).copied()));
            let merged = match refs.get(&name) {
                _ if name == STASH => continue,
                None if repository.refs[1].get(&name).is_some() => None,
                Some(value) if repository.refs[2].get(&name) == Some(value) => {
                    one_sided(logs).map_or_else(|| self.continued_log(logs), Ok)?
                }
                Some(_) if logs[0] != logs[2] && logs[1].is_some() => self.continued_log(logs)?,
                _ => continue,
            };
            edits.extend((merged != logs[1]).then(|| (path.clone(), merged)));
        }
        Ok(edits)
    }

    /// Entries that the change expired come back, before the later ones.
    fn continued_log(&mut self, logs @ [_, ours, theirs]: Sides<Entry>) -> Result<Option<Entry>> {
        let [base, our_log, their_log] = logs.map(|log| {
            log.and_then(Entry::content)
                .map_or(Ok(None), |log| log.read(self.objects, super::FILE_BYTES))
        });
        let [base, our_log, their_log] =
            [base?, our_log?, their_log?].map(Option::unwrap_or_default);
        match our_log
            .strip_prefix(base.as_slice())
            .filter(|_| self.git != Git::Adopt && !base.starts_with(&their_log))
        {
            Some(later) => Ok(Some(Entry::file(
                Content::add(self.objects, [&their_log, later].concat())?,
                0o644,
            ))),
            None => Ok(ours.or(theirs)),
        }
    }
}
