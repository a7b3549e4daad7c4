//! Line diffs for people, bounded in size and time.

use std::time::Duration;

use choir_api::{Change, Diff, DiffLine, DiffQuery, FileDiff, Touch, TouchKind, WsPath, limits};
use git2::Oid;

use crate::changes::{self, Changed, Changes};
use crate::content::Content;
use crate::objects::Objects;
use crate::tree::Entry;
use crate::{Result, database, git, moves};

const MAX_SKIPPED: usize = 100;
pub const MAX_TEXT_BYTES: usize = 2 * 1024 * 1024;
const TOUCHED_FILES: usize = 500;
const TOUCHED_LINES: usize = 10_000;
const TOUCHED_LINES_A_FILE: usize = 2000;
const TOUCHED_RANGES: usize = 20;
pub const CONTEXT_LINES: usize = 3;
pub const REFINE_FOR: Duration = Duration::from_millis(200);

pub fn diff(objects: &Objects, old: Oid, new: Oid, query: &DiffQuery) -> Result<Diff> {
    let Changes { files: mut changes, mut repositories, .. } = changes::between(objects, old, new)?;
    repositories.retain(|changed| query.covers(&changed.path));
    changes.retain(|changed| query.covers(&changed.path));
    let changes = match query.is_brief {
        true => moves::joined(objects, changes)?,
        false => changes.into_iter().map(|changed| (changed, None)).collect(),
    };
    let listed = query.fill(&changes, |(changed, moved_from), with_lines| match with_lines {
        true => file(objects, changed, moved_from.clone(), limits::DIFF_LINES_A_FILE),
        false => Ok(FileDiff::deferred(changed.summary(), moved_from.clone())),
    })?;
    let skips = if query.files.is_empty() { MAX_SKIPPED } else { 0 };
    Ok(Diff {
        git: git::tell(objects, &repositories)?,
        skipped: changes::skipped(objects, new, skips)?,
        ..listed
    })
}

/// Each changed file, with the lines of its new version where something happened.
pub fn touches(objects: &Objects, old: Oid, new: Oid) -> Result<Vec<Touch>> {
    let (mut touches, mut lines_left) = (Vec::new(), TOUCHED_LINES);
    let is_file = |changed: &&Changed| changed.new.is_none_or(|entry| entry.content().is_some());
    for changed in
        changes::between(objects, old, new)?.files.iter().filter(is_file).take(TOUCHED_FILES)
    {
        let change = changed.summary().change;
        let hunks = if change == Change::Modified {
            let file = file(objects, changed, None, TOUCHED_LINES_A_FILE.min(lines_left))?;
            lines_left -= file.line_count();
            file.hunks
        } else {
            Vec::new()
        };
        let kind = match change {
            Change::Added => TouchKind::Made,
            Change::Modified => TouchKind::Written,
            Change::Deleted => TouchKind::Removed,
        };
        touches.push(Touch {
            lines: hunks.iter().map(|hunk| changed_lines(hunk)).take(TOUCHED_RANGES).collect(),
            ..Touch::new(changed.path.clone(), kind)
        });
    }
    Ok(touches)
}

fn changed_lines(hunk: &[DiffLine]) -> (u32, u32) {
    let (first, added) =
        (choir_api::first_changed_line(hunk), hunk.iter().rfind(|it| it.old.is_none()));
    (first, added.and_then(|line| line.new).map_or(first, |last| last as u32))
}

fn file(
    objects: &Objects,
    changed: &Changed,
    moved_from: Option<WsPath>,
    allowed: usize,
) -> Result<FileDiff> {
    let mut notes = Vec::new();
    let sides = [changed.old, changed.new];
    match sides {
        [Some(Entry::Skipped(unheld)), _] | [_, Some(Entry::Skipped(unheld))] => {
            let note = format!("Not in history: {}", unheld.reason.describe());
            return Ok(FileDiff::new(changed.summary(), None, vec![note], Vec::new()));
        }
        [Some(old), Some(new)] if noun(old) != noun(new) => {
            notes.push(format!("{} replaced by a {}", noun(old), noun(new).to_lowercase()));
        }
        [Some(old), Some(new)] => {
            if let Some((old, new)) = old.mode().zip(new.mode()).filter(|(old, new)| old != new) {
                notes.push(format!("Mode {old:o} → {new:o}"));
            }
        }
        [Some(only), None] | [None, Some(only)] if !matches!(only, Entry::File { .. }) => {
            notes.push(noun(only).into());
        }
        _ => {}
    }
    let blobs = sides.map(|side| side?.content());
    let mut hunks = Vec::new();
    if database::is_database(objects, changed.new.or(changed.old))? {
        notes.push("SQLite database".into());
    } else if blobs[0] != blobs[1] {
        match (text(objects, blobs[0], allowed)?, text(objects, blobs[1], allowed)?) {
            (Ok(old), Ok(new)) => {
                let cut;
                (hunks, cut) = hunks_between(&old, &new, allowed);
                notes.extend(cut.then(|| format!("Only the first {allowed} lines are shown")));
                notes.extend(invisible_change(&old, &new).map(String::from));
            }
            (Err(why), _) | (_, Err(why)) => notes.push(why.into()),
        }
    }
    let ids = blobs.map(|blob| blob.map(|blob| blob.id.to_string()).unwrap_or_default());
    let version = hunks.is_empty().then(|| ids.join(".."));
    Ok(FileDiff { version, ..FileDiff::new(changed.summary(), moved_from, notes, hunks) })
}

fn noun(entry: Entry) -> &'static str {
    match entry {
        Entry::Folder { .. } => "Folder",
        Entry::Link { .. } => "Link",
        _ => "File",
    }
}

/// The blob as text, or why it is not shown.
fn text(
    objects: &Objects,
    blob: Option<Content>,
    allowed_lines: usize,
) -> Result<std::result::Result<String, &'static str>> {
    let Some(blob) = blob else { return Ok(Ok(String::new())) };
    let Some(content) = blob.read(objects, MAX_TEXT_BYTES)?.filter(|_| allowed_lines > 0) else {
        return Ok(Err("Too large to show"));
    };
    Ok(if content.contains(&0) {
        Err("Binary file")
    } else {
        Ok(String::from_utf8_lossy(&content).into())
    })
}

fn invisible_change(old: &str, new: &str) -> Option<&'static str> {
    if old.is_empty() || new.is_empty() {
        None
    } else if old.contains("\r\n") != new.contains("\r\n") {
        Some("Line endings changed")
    } else {
        (old.ends_with('\n') != new.ends_with('\n')).then_some("The final newline changed")
    }
}

/// The hunks, and whether they were cut short.
fn hunks_between(old: &str, new: &str, mut allowed: usize) -> (Vec<Vec<DiffLine>>, bool) {
    let diff = choir_diff::of_text(old, new, REFINE_FOR);
    let mut hunks = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let mut lines = group.iter().flat_map(|op| diff.iter_changes(op)).map(|line| DiffLine {
            old: line.old_index().map(|index| index + 1),
            new: line.new_index().map(|index| index + 1),
            text: DiffLine::shown(line.value()),
        });
        let hunk: Vec<DiffLine> = lines.by_ref().take(allowed).collect();
        allowed -= hunk.len();
        hunks.extend((!hunk.is_empty()).then_some(hunk));
        if lines.next().is_some() {
            return (hunks, true);
        }
    }
    (hunks, false)
}
