//! Working out the tree that a restore, an undo or the merge of a copy leads to.

use choir_api::{Conflict, GitChange, Resolution, RewindRequest, Settlement, WsPath};
use git2::Oid;

use crate::carrying::{self, Carried};
use crate::content::Content;
use crate::database::{DATA_FILES, with_family};
use crate::merge::{Findings, Git, Merge, OnConflict};
use crate::objects::Objects;
use crate::paths::{edit, entry_at, graft};
use crate::tree::Entry;
use crate::{HistoryError, Result, Span, Tree, git};

/// Of all conflicts' texts together, so that their resolutions fit in one request.
const CONFLICT_TEXT_BYTES: usize = 600_000;

#[derive(Clone)]
pub enum Goal {
    Tree(Tree),
    /// Oldest first.
    Reverse(Vec<Span>),
    /// What a copy began with, and what it has come to.
    Merge(Span),
}

pub struct Plan {
    pub tree: Tree,
    /// Its conflicts are those that no resolution settles.
    pub findings: Findings,
    pub carried: Vec<Carried>,
}

pub fn plan(
    objects: &mut Objects,
    current: Tree,
    goal: &Goal,
    request: &RewindRequest,
) -> Result<Plan> {
    let (spans, git) = match (goal, request.git) {
        (Goal::Tree(tree), Some(true)) => (vec![(*tree, current)], Git::Reverse),
        (Goal::Tree(tree), _) => (vec![(*tree, current)], Git::Leave),
        (Goal::Reverse(spans), Some(false)) => (spans.clone(), Git::Leave),
        (Goal::Reverse(spans), _) => (spans.clone(), Git::Reverse),
        (Goal::Merge((base, tip)), _) => (vec![(*tip, *base)], Git::Adopt),
    };
    let word = if git == Git::Adopt { "copy" } else { "undone" };
    let mut plan = reverse(objects, current, &spans, OnConflict::KeepOurs, git)?;
    let mut only = None;
    if let Some(paths) = &request.paths {
        let families =
            paths.iter().map(|path| with_family(objects, &[current.0, plan.tree.0], path));
        only = Some(families.collect::<Result<Vec<_>>>()?.concat());
        keep_within(&mut plan.findings, paths);
    }
    if !plan.findings.conflicts.is_empty() {
        let undone = reverse(objects, current, &spans, OnConflict::PreferTheirs, git)?.tree.0;
        let mut settling = Settling {
            objects,
            current: current.0,
            kept: plan.tree.0,
            undone,
            word,
            room: CONFLICT_TEXT_BYTES,
        };
        for conflict in std::mem::take(&mut plan.findings.conflicts) {
            settling.settle(&mut plan, conflict, &request.resolutions)?;
        }
    }
    let narrow = |objects: &mut Objects, tree: Tree| {
        let tree =
            only.as_ref().map_or(Ok(tree.0), |only| graft(objects, current.0, tree.0, only))?;
        // Whatever was grafted, what no checkpoint holds stays.
        Merge::new(objects, OnConflict::KeepOurs, Git::AsFiles).trees([current.0, current.0, tree])
    };
    plan.tree = narrow(objects, plan.tree)?;
    if let Goal::Merge((_, tip)) = goal {
        carrying::choose(objects, &mut plan, tip.0, &request.resolutions)?;
    } else if git == Git::Leave {
        let whole = reverse(objects, current, &spans, OnConflict::KeepOurs, Git::Reverse)?.tree;
        let whole = narrow(objects, whole)?;
        plan.findings.git_kept = git::changes(objects, plan.tree.0, whole.0)?;
    }
    Ok(plan)
}

fn keep_within(findings: &mut Findings, only: &[WsPath]) {
    let is_asked = |name: &str| {
        only.iter()
            .any(|path| path.is_root() || format!("{name}/").starts_with(&format!("{path}/")))
    };
    findings.conflicts.retain(|Conflict { encoded_path: at, .. }| {
        only.iter().any(|path| at.is_within(path) || path.is_within(at))
    });
    findings.kept.retain(|(kept, _)| only.iter().any(|path| kept.is_within(path)));
    findings.git_kept.retain(|GitChange { repository, .. }| is_asked(repository));
}

fn reverse(
    objects: &mut Objects,
    mut tree: Tree,
    spans: &[Span],
    on_conflict: OnConflict,
    git: Git,
) -> Result<Plan> {
    let mut merge = Merge::new(objects, on_conflict, git);
    for &(before, after) in spans.iter().rev() {
        tree = merge.trees([after.0, tree.0, before.0])?;
    }
    let mut findings = merge.findings;
    findings.conflicts.sort_by(|one, other| one.encoded_path.cmp(&other.encoded_path));
    findings.conflicts.dedup_by(|one, other| one.encoded_path == other.encoded_path);
    findings.kept.sort_by(|one, other| one.0.cmp(&other.0));
    findings.kept.dedup_by(|one, other| one.0 == other.0);
    Ok(Plan { tree, findings, carried: Vec::new() })
}

struct Settling<'a> {
    objects: &'a mut Objects,
    current: Oid,
    /// As each choice would leave everything.
    kept: Oid,
    undone: Oid,
    /// In the name of a version that is kept beside the other.
    word: &'a str,
    room: usize,
}

impl Settling<'_> {
    fn settle(
        &mut self,
        plan: &mut Plan,
        mut conflict: Conflict,
        all: &[Resolution],
    ) -> Result<()> {
        let path = conflict.encoded_path.clone();
        let family = with_family(self.objects, &[self.current, self.undone], &path)?;
        if conflict.version.is_empty() {
            conflict.version = self.version(&family)?;
        }
        // Keeping loses nothing, so it holds whatever the file has become.
        let fits = |one: &&Resolution| {
            one.encoded_path == path
                && (one.version == conflict.version || one.choice == Settlement::Keep)
        };
        let (kept, undone) = (
            entry_at(self.objects, self.kept, &path)?,
            entry_at(self.objects, self.undone, &path)?,
        );
        let other = match (kept, undone) {
            (Some(Entry::File { .. }), Some(Entry::File { .. })) if !git::is_inside(&path) => {
                free_name(self.objects, &[self.current, plan.tree.0], &path, self.word)?
            }
            _ => None,
        };
        let tree = plan.tree.0;
        plan.tree.0 = match (all.iter().find(fits).map(|one| &one.choice), kept, &other) {
            (Some(Settlement::Keep), ..) => graft(self.objects, tree, self.kept, &family)?,
            (Some(Settlement::Undo), ..) => graft(self.objects, tree, self.undone, &family)?,
            (Some(Settlement::Both), _, Some(other)) => {
                let mut edits = Vec::new();
                for (member, beside) in family.iter().zip(crate::database::members(other)) {
                    edits.push((
                        beside,
                        entry_at(self.objects, self.undone, member)?.map(Entry::seen),
                    ));
                }
                edit(self.objects, tree, &edits)?
            }
            (Some(Settlement::Text(text)), Some(Entry::File { mode, hard_link, .. }), _) => {
                let form =
                    self.text(kept, CONFLICT_TEXT_BYTES)?.map(|(_, form)| form).unwrap_or_default();
                let text = if form.ending == choir_text::Ending::Mixed {
                    text
                } else {
                    &text.replace("\r\n", "\n")
                };
                let bytes = form.encode(text).map_err(|lacked| HistoryError::Unencodable {
                    path: path.to_string(),
                    lacked,
                })?;
                let content = Content::add(self.objects, bytes)?;
                edit(self.objects, tree, &[(path, Some(Entry::File { content, mode, hard_link }))])?
            }
            _ => {
                let texts = self.text(kept, self.room / 2)?.zip(self.text(undone, self.room / 2)?);
                let (kept_text, undone_text) =
                    texts.map(|(kept, undone)| (kept.0, undone.0)).unzip();
                let bytes = [&kept_text, &undone_text].into_iter().flatten().map(String::len).sum();
                self.room = self.room.saturating_sub(bytes);
                let other_path = other.map(|path| path.to_string());
                plan.findings.conflicts.push(Conflict {
                    kept_text,
                    undone_text,
                    other_path,
                    ..conflict
                });
                tree
            }
        };
        Ok(())
    }

    /// A database's index is left out, since reading changes it.
    fn version(&self, family: &[WsPath]) -> Result<String> {
        let mut ids = Vec::new();
        for path in family.iter().take(DATA_FILES) {
            let now = entry_at(self.objects, self.current, path)?;
            ids.extend(
                now.and_then(|entry| entry.content().map(|content| content.id).or(entry.tree())),
            );
        }
        Ok(if ids.is_empty() { "absent".into() } else { ids.iter().map(Oid::to_string).collect() })
    }

    fn text(
        &self,
        entry: Option<Entry>,
        most: usize,
    ) -> Result<Option<(String, choir_text::Form)>> {
        let Some(Entry::File { content, .. }) = entry else { return Ok(None) };
        Ok(content.read(self.objects, most)?.and_then(|bytes| choir_text::decode(&bytes)))
    }
}

/// Such as `notes (copy).txt`, and taken in none of `trees`.
pub fn free_name(
    objects: &Objects,
    trees: &[Oid],
    path: &WsPath,
    word: &str,
) -> Result<Option<WsPath>> {
    let folder = path.parent().unwrap_or_default();
    for number in 1.. {
        let mark = if number == 1 { format!(" ({word})") } else { format!(" ({word} {number})") };
        let Ok(beside) = folder.join_marked(path.name(), &mark) else { break };
        let mut is_taken = false;
        for tree in trees {
            is_taken |= entry_at(objects, *tree, &beside)?.is_some();
        }
        if !is_taken {
            return Ok(Some(beside));
        }
    }
    Ok(None)
}
