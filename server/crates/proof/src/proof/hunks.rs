//! The third line of a proof: whether any verifier notices when one hunk is reverted.

use choir_api::{ProbeOutcome, ProbeResult, ProvedHunk};
use choir_workspaces::Result;

use super::change::{Part, is_documentation};
use super::proving::Prover;
use crate::lab::{Until, worst};

const LISTED_HUNKS: usize = 500;
const LOG_BYTES: usize = 2000;

impl Prover<'_> {
    pub fn list_hunks(&self) {
        let mut all = Vec::new();
        for file in self.change.files_with(Part::Code) {
            let code = file.pieces.iter().filter(|it| self.change.part_of(file, it) == Part::Code);
            let mut lines: Vec<u32> = code.filter_map(|piece| piece.line).collect();
            lines.dedup();
            lines.extend(lines.is_empty().then_some(1));
            all.extend(lines.into_iter().map(|line| ProvedHunk {
                path: file.file.path.clone(),
                encoded_path: file.file.encoded_path.clone(),
                line,
                checked: None,
                only_breaks_build: false,
                is_documentation: is_documentation(&file.file.path),
                probe: None,
            }));
        }
        all.sort_by_key(|hunk| hunk.is_documentation);
        let more =
            all.drain(all.len().min(LISTED_HUNKS)..).filter(|it| !it.is_documentation).count();
        self.update(|proof| (proof.hunks, proof.more_hunks) = (all, more as u32));
    }

    pub async fn try_hunks(&mut self) -> Result<()> {
        let no_docs = self.change.without(Part::Code, |file, _| is_documentation(&file.file.path));
        for (at, hunk) in self.so_far().hunks.into_iter().enumerate() {
            // One probe usually answers for all the documentation.
            let results = match hunk.is_documentation && worst(&self.run(&no_docs).await?).is_none()
            {
                true => Some(Vec::new()),
                false => self.revert(hunk).await?,
            };
            let Some(results) = results else { continue };
            let probe = worst(&results).cloned().map(shortened);
            self.update(|proof| {
                let hunk = &mut proof.hunks[at];
                hunk.checked =
                    probe.as_ref().map_or(Some(false), |it| it.has_failed().then_some(true));
                hunk.only_breaks_build =
                    probe.as_ref().is_some_and(|it| it.outcome == ProbeOutcome::BrokeBuild);
                hunk.probe = probe;
            });
        }
        Ok(())
    }

    /// `None` if somebody else has since rewritten it.
    async fn revert(&mut self, hunk: ProvedHunk) -> Result<Option<Vec<ProbeResult>>> {
        let own =
            self.change.patch.files.iter().filter(|it| it.file.encoded_path == hunk.encoded_path);
        let file: Vec<_> = own.map(|it| it.file.clone()).collect();
        let make = self.change.without(Part::Code, move |file, piece| {
            let is_whole = file.pieces.iter().all(|it| it.line.is_none() || it.is_marked);
            file.file.encoded_path == hunk.encoded_path
                && (is_whole || piece.line == Some(hunk.line))
        });
        let tree = self.lab.tree_of(&make).await?;
        if tree == self.change.tip {
            return Ok(None);
        } else if !self.verifiers.iter().any(|one| one.covers(&file)) {
            return Ok(Some(Vec::new()));
        } else if let Some(results) = self.seen.get(&tree) {
            return Ok(Some(results.clone()));
        }
        let results = self.lab.run(&make, &self.verifiers, Until::OneFails).await;
        self.has_seen_failure |= results.iter().any(ProbeResult::has_failed);
        Ok(Some(results))
    }
}

fn shortened(probe: ProbeResult) -> ProbeResult {
    let start = probe.log.ceil_char_boundary(probe.log.len().saturating_sub(LOG_BYTES));
    ProbeResult { log: probe.log[start..].into(), ..probe }
}
