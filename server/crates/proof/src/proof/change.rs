//! A change as a proof sees it: its tests, its code, and the trees that lack parts of it.

use std::collections::HashSet;
use std::sync::Arc;

use choir_api::{FileChange, WsPath};
use choir_history::{FilePatch, Goal, History, Patch, Piece, Tree};
use choir_manifest::Verifier;
use choir_store::StoredCheckpoint;
use choir_workspaces::{MakeTree, Result, Workspace, as_one, joined_spans, span};

use super::inline_tests;

/// Starts the label of the checkpoint that holds what a run's verifiers wrote.
pub const VERIFIERS_LABEL: &str = "Verifiers: ";
const DOCUMENTATION: [&str; 7] =
    [".md", ".markdown", ".rst", ".adoc", "LICENSE", "CHANGES", "AUTHORS"];

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Code,
    Test,
    /// What a build or a verifier wrote.
    Output,
}

pub struct Change {
    /// The workspace as the change left it, with what others did in between.
    pub tip: Tree,
    /// Those that cover it.
    pub verifiers: Vec<Verifier>,
    pub patch: Patch,
    /// Whether the files before it had any test file.
    pub had_tests: bool,
    checkpoints: Vec<choir_history::Span>,
    /// What the change's author wrote, and not only its verifiers.
    authored: HashSet<WsPath>,
}

impl Change {
    pub async fn read(
        workspace: &Workspace,
        all: &[StoredCheckpoint],
        mut verifiers: Vec<Verifier>,
    ) -> Result<Self> {
        let is_authors = |one: &&StoredCheckpoint| {
            one.info.turn.is_some() || !one.info.label.starts_with(VERIFIERS_LABEL)
        };
        let own = all.iter().filter(is_authors).map(span).collect::<Result<Vec<_>>>()?;
        let checkpoints = joined_spans(all)?;
        let read = move |history: &mut History| {
            let (whole, mut authored) = (as_one(history, &checkpoints)?, HashSet::new());
            for (before, after) in own {
                authored.extend(
                    history.changes(before, after)?.into_iter().map(|file| file.encoded_path),
                );
            }
            let patch = history.patch(whole, inline_tests::mark)?;
            let files: Vec<FileChange> = patch.files.iter().map(|one| one.file.clone()).collect();
            if verifiers.iter().any(|one| one.covers(&files)) {
                verifiers.retain(|one| one.covers(&files));
            }
            let is_test =
                |path: &WsPath| verifiers.iter().any(|one| one.has_test_at(&path.to_string()));
            let (had_tests, tip) = (
                history.has_file(whole.0, is_test)?,
                checkpoints.last().map_or(whole.1, |it| it.1),
            );
            Ok(Self { tip, verifiers, patch, had_tests, checkpoints, authored })
        };
        workspace.history.read(read).await
    }

    pub fn part_of(&self, file: &FilePatch, piece: &Piece) -> Part {
        let is_test =
            |path: &WsPath| self.verifiers.iter().any(|one| one.has_test_at(&path.to_string()));
        if file.is_generated || !self.authored.contains(&file.file.encoded_path) {
            Part::Output
        } else if piece.is_marked
            || file.moved_from.iter().chain([&file.file.encoded_path]).any(is_test)
        {
            Part::Test
        } else {
            Part::Code
        }
    }

    pub fn files_with(&self, part: Part) -> impl Iterator<Item = &FilePatch> {
        self.patch
            .files
            .iter()
            .filter(move |file| file.pieces.iter().any(|it| self.part_of(file, it) == part))
    }

    /// The tip without those pieces of one part that are picked. If that has conflicts, the tip itself.
    pub fn without(
        self: &Arc<Self>,
        part: Part,
        pick: impl Fn(&FilePatch, &Piece) -> bool + Send + Sync + 'static,
    ) -> MakeTree {
        self.reverting(move |own, file, piece| own == part && pick(file, piece))
    }

    pub fn without_any(self: &Arc<Self>) -> MakeTree {
        self.reverting(|part, _, _| part != Part::Output)
    }

    fn reverting(
        self: &Arc<Self>,
        pick: impl Fn(Part, &FilePatch, &Piece) -> bool + Send + Sync + 'static,
    ) -> MakeTree {
        let this = self.clone();
        Arc::new(move |history| {
            let (_, alone) = as_one(history, &this.checkpoints)?;
            let less = history
                .revert(&this.patch, |file, piece| pick(this.part_of(file, piece), file, piece))?;
            if alone == this.tip {
                return Ok(less);
            }
            let plan =
                history.plan(this.tip, &Goal::Reverse(vec![(less, alone)]), &Default::default())?;
            Ok(if plan.findings.conflicts.is_empty() { plan.tree } else { this.tip })
        })
    }
}

pub fn is_documentation(path: &str) -> bool {
    DOCUMENTATION.iter().any(|ending| path.ends_with(ending))
}
