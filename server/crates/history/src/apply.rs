//! Telling the daemon the steps from one tree to another. Only what differs is written.

use std::collections::HashMap;

use bytes::Bytes;
use choir_api::{Writer, WsPath};
use choir_daemon_rpc::{BlobId, CHUNK_BYTES, Exchange, Sandbox, Step, calls};
use git2::Oid;

use crate::content::{Content, Reader};
use crate::fetch::in_requests;
use crate::generated::Generated;
use crate::objects::Objects;
use crate::paths::{edit, entry_at};
use crate::renames::{self, Rename};
use crate::tree::{self, Entry};
use crate::{History, HistoryError, Result, Span, Tree, database, wait};

struct Steps<'a> {
    objects: &'a Objects,
    exchange: Exchange<calls::Apply>,
    /// For each file with several names, the one that was written.
    linked: HashMap<(u64, Content, u32), WsPath>,
    /// In a probe.
    generated: Option<Generated>,
}

impl History {
    /// The same as [`apply`](Self::apply) for a probe, where a build must notice each file that
    /// differs. So none is renamed, which would keep its time, and what a build once made is backdated.
    pub fn overwrite(&self, sandbox: &Sandbox, (current, goal): Span) -> Result<bool> {
        let exchange = wait(sandbox.stream(calls::Apply { is_own_past: true }))?;
        let (objects, generated) = (&self.objects, Some(Generated::of(current.0)));
        Steps { objects, exchange, linked: HashMap::new(), generated }.finish([current.0, goal.0])
    }

    /// Puts what `tree` has at each of `paths`, whatever is there, unless history leaves that out.
    pub fn rewrite(&mut self, sandbox: &Sandbox, tree: Tree, paths: Vec<WsPath>) -> Result<bool> {
        let mut edits = Vec::new();
        'paths: for path in paths {
            let mut entry = Some(Entry::folder(tree.0));
            for name in path.names() {
                let Some(folder) = entry.and_then(Entry::tree) else { break };
                entry = tree::read(&self.objects, folder)?.remove(name);
                if entry.and_then(Entry::unheld).is_some() {
                    continue 'paths;
                }
            }
            edits.push((path, None));
        }
        let rest = edit(&mut self.objects, tree.0, &edits)?;
        let exchange = wait(sandbox.stream(calls::Apply { is_own_past: true }))?;
        let mut steps =
            Steps { objects: &self.objects, exchange, linked: HashMap::new(), generated: None };
        edits.into_iter().try_for_each(|(path, _)| steps.send(Step::RemoveFolder(path)))?;
        steps.finish([rest, tree.0])
    }
}

pub fn apply(
    objects: &mut Objects,
    sandbox: &Sandbox,
    current: Oid,
    goal: Oid,
    is_own_past: bool,
) -> Result<bool> {
    let (moved, renames) = follow_renames(objects, current, goal)?;
    let exchange = wait(sandbox.stream(calls::Apply { is_own_past }))?;
    let (mut steps, mut made) =
        (Steps { objects, exchange, linked: HashMap::new(), generated: None }, Vec::new());
    for rename in renames {
        for path in rename.folders_above() {
            if !made.contains(&path) && entry_at(objects, current, &path)?.is_none() {
                steps.send(Step::MakeFolder(path.clone()))?;
                steps.send(Step::SetMode { path: path.clone(), mode: 0o755 })?;
                made.push(path);
            }
        }
        steps.send(Step::Move { from: rename.from, to: rename.to })?;
    }
    steps.finish([moved, goal])
}

/// `current` once the renames that lead to `goal` are made.
fn follow_renames(
    objects: &mut Objects,
    mut current: Oid,
    goal: Oid,
) -> Result<(Oid, Vec<Rename>)> {
    let mut followed = Vec::new();
    for rename in renames::between(objects, current, goal)? {
        if let Some(moved) = rename.apply(objects, current)? {
            current = moved;
            followed.push(rename);
        }
    }
    Ok((current, followed))
}

/// Who is writing to a file that `apply` would replace or remove, or to one of `also`.
pub fn writers(
    objects: &mut Objects,
    sandbox: &Sandbox,
    [current, goal]: [Oid; 2],
    also: &[WsPath],
) -> Result<Vec<Writer>> {
    let ((moved, renames), mut paths) = (follow_renames(objects, current, goal)?, Vec::new());
    replaced(objects, &WsPath::root(), [Some(moved), Some(goal)], &mut paths)?;
    for path in &mut paths {
        if let Some(origin) = renames.iter().find_map(|rename| rename.origin_of(path)) {
            *path = origin;
        }
    }
    paths.extend_from_slice(also);
    // Whoever has a database open may have written nothing but its log.
    let stems =
        paths.iter().filter_map(|path| WsPath::parse(database::stem(path.as_bytes())?).ok());
    for stem in stems.collect::<Vec<_>>() {
        if database::is_database(objects, entry_at(objects, current, &stem)?)? {
            paths.push(stem);
        }
    }
    paths.sort();
    paths.dedup();
    let mut writers: Vec<Writer> = Vec::new();
    for run in in_requests(&paths) {
        writers.extend(wait(sandbox.call(calls::Writers(run.into())))?);
    }
    Ok(writers)
}

fn replaced(
    objects: &Objects,
    folder: &WsPath,
    trees: [Option<Oid>; 2],
    paths: &mut Vec<WsPath>,
) -> Result<()> {
    for (name, [current, goal]) in tree::align(objects, trees)? {
        match current {
            _ if current == goal || goal.and_then(Entry::unheld).is_some() => {}
            Some(Entry::Folder { tree, .. }) => {
                replaced(
                    objects,
                    &folder.join(&name)?,
                    [Some(tree), goal.and_then(Entry::tree)],
                    paths,
                )?;
            }
            Some(Entry::File { .. }) if !is_only_mode(current, goal) => {
                paths.push(folder.join(&name)?)
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_only_mode(current: Option<Entry>, goal: Option<Entry>) -> bool {
    let but_mode = |entry| match entry {
        Some(Entry::File { content, hard_link, .. }) => Some((content, hard_link)),
        _ => None,
    };
    but_mode(current).is_some() && but_mode(current) == but_mode(goal)
}

impl Steps<'_> {
    fn finish(mut self, trees: [Oid; 2]) -> Result<bool> {
        self.folder(&WsPath::root(), trees.map(Some))?;
        self.send(Step::Finish)?;
        wait(self.exchange.replies.next())
    }

    fn folder(&mut self, folder: &WsPath, trees: [Option<Oid>; 2]) -> Result<()> {
        let mut aligned: Vec<_> = tree::align(self.objects, trees)?.into_iter().collect();
        // So that no ref or index names an object that is yet to come.
        aligned.sort_by_key(|(name, _)| name != b"objects");
        if self.generated.is_some() && folder.name() == b".git" {
            // Today's hold the older commits too, and a repack would have every probe write them all.
            aligned.retain(|(name, sides)| name != b"objects" || sides.contains(&None));
        }
        for (name, [current, goal]) in aligned {
            let is_skipped = |entry| matches!(entry, Some(Entry::Skipped(_)));
            if current != goal && !is_skipped(current) && !is_skipped(goal) {
                self.entry(folder.join(&name)?, current, goal)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, path: WsPath, current: Option<Entry>, goal: Option<Entry>) -> Result<()> {
        let old_tree = current.and_then(Entry::tree);
        let expect = current.and_then(Entry::content).map(blob_id).transpose()?;
        if old_tree.is_some() && goal.and_then(Entry::tree).is_none() {
            self.folder(&path, [old_tree, None])?;
            self.send(Step::RemoveFolder(path.clone()))?;
        }
        if let (Some(expect), None) = (expect, goal.and_then(Entry::content)) {
            self.send(Step::Remove { path: path.clone(), expect })?;
        }
        match goal {
            Some(Entry::File { mode, .. }) if is_only_mode(current, goal) => {
                self.send(Step::SetMode { path, mode })
            }
            Some(Entry::File { content, mode, hard_link }) => {
                if hard_link != 0 && self.generated.is_none() {
                    let to = self
                        .linked
                        .entry((hard_link, content, mode))
                        .or_insert(path.clone())
                        .clone();
                    if to != path {
                        return self.send(Step::PutHardLink { path, to, expect });
                    }
                }
                content.stream(self.objects, |blob| {
                    let piece = |piece| self.send(Step::Chunk(Bytes::copy_from_slice(piece)));
                    blob.chunks(CHUNK_BYTES).try_for_each(piece)
                })?;
                // git trusts what an index says of files that are older than it.
                let starts_with = |magic: &[u8]| {
                    Result::Ok(
                        Reader::new(self.objects, content)?
                            .bytes(0, 4)
                            .is_some_and(|start| start == magic),
                    )
                };
                let is_backdated = (path.name() == b"index" && starts_with(b"DIRC")?)
                    || match &mut self.generated {
                        Some(generated) => {
                            generated.includes(self.objects, &path)? || starts_with(b"\x7fELF")?
                        }
                        None => false,
                    };
                self.send(Step::PutFile { path, mode, expect, is_backdated })
            }
            Some(Entry::Link { blob }) => {
                self.send(Step::PutLink { path, target: self.objects.read(blob)?.into(), expect })
            }
            Some(Entry::Folder { tree, mode }) => {
                if old_tree.is_none() {
                    self.send(Step::MakeFolder(path.clone()))?;
                }
                self.folder(&path, [old_tree, Some(tree)])?;
                if old_tree.is_some() && current.and_then(Entry::mode) == Some(mode) {
                    return Ok(());
                }
                self.send(Step::SetMode { path, mode })
            }
            Some(Entry::Skipped(_)) | None => Ok(()),
        }
    }

    fn send(&mut self, step: Step) -> Result<()> {
        wait(self.exchange.send(&step))
    }
}

fn blob_id(content: Content) -> Result<BlobId> {
    content.id.as_bytes().try_into().or(Err(HistoryError::Damaged))
}
