//! What happened to repositories, in git's words.

use std::collections::BTreeSet;

use choir_api::{Change, GitChange, WsPath, plural};
use git2::Oid;

use super::index::Index;
use super::odb::Odb;
use super::refs::{BRANCHES, HEAD, REMOTES, Refs, STASH, TAGS, target};
use super::{GitDir, Part, stash, storage};
use crate::Result;
use crate::changes::{self, Changed, Changes};
use crate::objects::Objects;
use crate::tree::{self, Entry};

const LINES_A_REPOSITORY: usize = 20;
const LINES: usize = 200;
const SUMMARY_CHARS: usize = 300;

pub fn changes(objects: &Objects, old: Oid, new: Oid) -> Result<Vec<GitChange>> {
    tell(objects, &changes::between(objects, old, new)?.repositories)
}

pub fn tell(objects: &Objects, repositories: &[Changed]) -> Result<Vec<GitChange>> {
    Teller { objects, is_preview: false }.all(repositories)
}

/// Also tells of objects and reflogs that come back, which in other changes is no news.
pub fn preview(objects: &Objects, repositories: &[Changed]) -> Result<Vec<GitChange>> {
    Teller { objects, is_preview: true }.all(repositories)
}

/// Whether anything that would be told happened between two states of one git directory.
pub(super) fn is_told(objects: &Objects, path: &WsPath, trees: [Option<Oid>; 2]) -> Result<bool> {
    let [old, new] = trees.map(|tree| tree.map(Entry::folder));
    Ok(!tell(objects, &[Changed { path: path.clone(), old, new }])?.is_empty())
}

/// The folder that a git directory is for.
pub(super) fn name_of(path: &WsPath) -> String {
    let text = format!("/{path}");
    let Some((top, inner)) = text.split_once("/.git/") else {
        return text.strip_suffix("/.git").unwrap_or(&text).trim_start_matches('/').into();
    };
    let inner = format!("/{inner}").replace("/modules/", "/").replace("/worktrees/", "/");
    format!("{top}{inner}").trim_start_matches('/').into()
}

pub(super) fn short(name: &str) -> &str {
    [BRANCHES, TAGS, REMOTES].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name)
}

struct Teller<'a> {
    objects: &'a Objects,
    is_preview: bool,
}

impl Teller<'_> {
    fn all(&self, repositories: &[Changed]) -> Result<Vec<GitChange>> {
        let mut told = Vec::new();
        for changed in repositories {
            if told.len() >= LINES {
                let summary = "and more in other repositories".into();
                told.push(GitChange { repository: String::new(), summary });
                break;
            }
            let mut inner = Changes::default();
            let mut lines = self.one(changed, &mut inner)?;
            if lines.len() > LINES_A_REPOSITORY {
                let more = lines.drain(LINES_A_REPOSITORY - 1..).count();
                lines.push(format!("and {more} more changes"));
            }
            told.extend(lines.into_iter().map(|line| GitChange {
                repository: name_of(&changed.path),
                summary: line.chars().take(SUMMARY_CHARS).collect(),
            }));
            told.extend(self.all(&inner.repositories)?);
        }
        Ok(told)
    }

    fn one(
        &self,
        Changed { path, old, new }: &Changed,
        inner: &mut Changes,
    ) -> Result<Vec<String>> {
        let (objects, trees) = (self.objects, [old, new].map(|side| side.and_then(Entry::tree)));
        let [before, after] = [GitDir::open(objects, trees[0])?, GitDir::open(objects, trees[1])?];
        let noun = if before.has("commondir") || after.has("commondir") {
            "worktree"
        } else {
            "repository"
        };
        let mut lines = match (trees, old, new) {
            ([Some(_), Some(_)], ..) => self.state(&before, &after)?,
            ([None, Some(_)], ..) => return Ok(vec![format!("created the {noun}")]),
            ([Some(_), None], ..) => return Ok(vec![format!("deleted the {noun}")]),
            (_, None, _) => return Ok(vec!["added the .git file".into()]),
            (_, _, None) => return Ok(vec!["deleted the .git file".into()]),
            _ => return Ok(vec!["changed the .git file".into()]),
        };
        for (name, [old, new]) in tree::align(objects, trees)? {
            if old != new && Part::of(&name) == Part::Plain {
                inner.add(objects, Changed { path: path.join(&name)?, old, new })?;
            }
        }
        lines.extend(inner.files.iter().filter_map(|file| plain_file(path, file)));
        if lines.is_empty() {
            lines = self.losses(&before, &after, ["deleted", "expired"])?;
        }
        if lines.is_empty() && self.is_preview {
            lines = self.losses(&after, &before, ["brought back"; 2])?;
        }
        // While git is at work, a lock comes and goes, and is no news.
        if self.is_preview {
            let left = after.locks(objects)?;
            let gone = before.locks(objects)?.into_iter().filter(|lock| !left.contains(lock));
            lines.extend(gone.map(|lock| format!("removed {lock}")));
        }
        Ok(lines)
    }

    fn state(&self, before: &GitDir, after: &GitDir) -> Result<Vec<String>> {
        let (objects, mut lines) = (self.objects, Vec::new());
        let same = |part| before.part(part) == after.part(part);
        let mut has_new_head = false;
        if ![Part::Refs, Part::Logs, Part::Storage].into_iter().all(same) {
            let (old, new) = (Refs::read(objects, before)?, Refs::read(objects, after)?);
            match (
                storage::is_healthy(objects, before, &old)?,
                storage::is_healthy(objects, after, &new)?,
            ) {
                (true, false) => lines.push("damaged the repository".into()),
                (false, true) => lines.push("repaired the repository".into()),
                _ if old != new && storage::is_another(objects, after, &old)? => {
                    lines.push("replaced the repository".into());
                }
                _ => {}
            }
            let odb = Odb::open(objects, &[after, before], after.id_bytes(objects)?)?;
            lines.extend(moves(&odb, &old, &new));
            has_new_head = old.head_commit() != new.head_commit();
            let stashes = [stash::read(objects, before, &old)?, stash::read(objects, after, &new)?];
            for (verb, [these, those]) in [("dropped", [0, 1]), ("added", [1, 0])] {
                let count =
                    stashes[these].iter().filter(|one| !stashes[those].contains(one)).count();
                lines.extend((count > 0).then(|| {
                    format!("{verb} {count} stash{}", if count == 1 { "" } else { "es" })
                }));
            }
            if lines.is_empty() && old != new {
                lines.push("changed the stash".into());
            }
        }
        if !same(Part::Reftable) {
            lines.push("changed refs".into());
        }
        match (before.operation(), after.operation()) {
            (Some(old), Some(new)) if old == new && !same(Part::Operation) => {
                lines.push(format!("changed the unfinished {old}"));
            }
            (old, new) if old != new => {
                lines.extend(old.map(|name| format!("ended the unfinished {name}")));
                lines.extend(new.map(|name| format!("left a {name} unfinished")));
            }
            _ => {}
        }
        // A new commit says what became of the index.
        if !has_new_head && !same(Part::Index) {
            match [read_index(objects, before)?, read_index(objects, after)?] {
                [Some(old), Some(new)] if old == new => {}
                [Some(old), Some(new)] if old.differences(&new) > 0 => {
                    lines.push(format!(
                        "changed {} in the index",
                        plural(old.differences(&new), "file")
                    ));
                }
                _ => lines.push("changed the index".into()),
            }
        }
        Ok(lines)
    }

    fn losses(&self, before: &GitDir, after: &GitDir, verbs: [&str; 2]) -> Result<Vec<String>> {
        let (objects, mut lines) = (self.objects, Vec::new());
        let lost = storage::missing(objects, Some(after), after, before)?.objects;
        lines.extend((lost > 0).then(|| format!("{} {}", verbs[0], plural(lost, "object"))));
        if before.get("logs") != after.get("logs") {
            let size = |entry: Option<&Entry>| {
                entry.and_then(|log| log.content()).map_or(Ok(0), |log| log.size(objects))
            };
            let now = after.files(objects, "logs")?;
            for (path, log) in before.files(objects, "logs")? {
                if now.get(&path) != Some(&log) && size(now.get(&path))? < size(Some(&log))? {
                    lines.push(format!("{} reflog entries", verbs[1]));
                    break;
                }
            }
        }
        Ok(lines)
    }
}

/// `None` if it is damaged.
pub(super) fn read_index(objects: &Objects, folder: &GitDir) -> Result<Option<Index>> {
    let bytes = folder.bytes(objects, "index")?.unwrap_or_default();
    Ok(Index::parse(&bytes, folder.id_bytes(objects)?))
}

fn plain_file(git_dir: &WsPath, file: &Changed) -> Option<String> {
    let name = String::from_utf8_lossy(file.path.as_bytes().get(git_dir.as_bytes().len() + 1..)?);
    let verb = match file.summary().change {
        Change::Added => "added",
        Change::Modified => "changed",
        Change::Deleted => "deleted",
    };
    let is_folder = [file.old, file.new].iter().flatten().all(|entry| entry.tree().is_some());
    match name.strip_prefix("hooks/") {
        _ if name == "info/refs" || is_folder => None,
        Some(hook) => Some(format!("{verb} hook {hook}")),
        None => Some(format!("{verb} {name}")),
    }
}

fn moves(odb: &Odb, old: &Refs, new: &Refs) -> Vec<String> {
    let (mut lines, mut remote) = (Vec::new(), 0);
    let names: BTreeSet<&String> = old.0.keys().chain(new.0.keys()).collect();
    for name in names.into_iter().filter(|name| old.get(name) != new.get(name)) {
        let kind = [(BRANCHES, "branch"), (TAGS, "tag")]
            .into_iter()
            .find(|(start, _)| name.starts_with(start));
        let (kind, shown) = (kind.map_or("ref", |(_, kind)| kind), short(name));
        match (old.get(name), new.get(name)) {
            _ if name == STASH || name == HEAD => {}
            _ if name.starts_with(REMOTES) => remote += 1,
            (None, _) => lines.push(format!("created {kind} {shown}")),
            (_, None) => lines.push(format!("deleted {kind} {shown}")),
            _ if lines.len() > LINES_A_REPOSITORY || kind != "branch" => {
                lines.push(format!("moved {kind} {shown}"))
            }
            (Some(from), Some(to)) => lines.push(moved(odb, shown, from, to)),
        }
    }
    let head = match (old.get(HEAD), new.get(HEAD)) {
        (old, new) if old == new => None,
        (_, None) => Some("deleted HEAD".into()),
        (_, Some(new)) if target(new).is_some() => {
            target(new).map(|name| format!("switched to {}", short(name)))
        }
        (Some(old), Some(new)) if target(old).is_none() => Some(moved(odb, HEAD, old, new)),
        (_, Some(new)) => Some(format!("detached HEAD at {new:.7}")),
    };
    lines.extend(head);
    lines
        .extend((remote > 0).then(|| format!("updated {}", plural(remote, "remote-tracking ref"))));
    lines
}

fn moved(odb: &Odb, name: &str, from: &str, to: &str) -> String {
    match odb.apart(from, to) {
        Some([0, ahead]) => format!("{name} moved forward {}", plural(ahead, "commit")),
        Some([behind, 0]) => format!("{name} moved back {}", plural(behind, "commit")),
        Some([behind, ahead]) => {
            format!("{name} lost {} and gained {ahead}", plural(behind, "commit"))
        }
        None => format!("{name} moved to {to:.7}"),
    }
}
