//! Searching file contents, as ripgrep would: ignored and binary files are passed over.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use choir_daemon_rpc::{Fault, FaultKind, Location, Matches, Search};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink};
use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};
use rustix::fs::OFlags;

use super::scan::{CACHE_FOLDERS, CACHE_TAG};
use super::{Root, outside};

const MAX_MATCHES: usize = 200;
const SHOWN_CHARS: usize = 400;
const LONGEST_LINE_BYTES: usize = 8 * 1024 * 1024;

pub fn is_cache(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_bytes();
    is_folder(entry)
        && (name == b".git"
            || CACHE_FOLDERS.contains(&name)
            || entry.path().join(std::ffi::OsStr::from_bytes(CACHE_TAG)).exists())
}

pub fn searcher() -> Searcher {
    SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LONGEST_LINE_BYTES))
        .build()
}

pub fn search(root: &Root, query: &Search) -> Result<Matches, Fault> {
    let (top, start) = match &query.location {
        Location::Workspace(path) => {
            let real = root.resolve(path)?;
            root.open_exact(&real, OFlags::RDONLY)?;
            (root.path().to_owned(), root.mounted(&real))
        }
        Location::Outside(path) => {
            let real = outside::locate(root, path)?;
            real.metadata()?;
            (real.clone(), real)
        }
    };
    let mut regex = RegexMatcherBuilder::new();
    let matcher = regex.line_terminator(Some(b'\n')).build(&query.pattern).map_err(invalid)?;
    let mut glob = OverrideBuilder::new(&top);
    if let Some(pattern) = &query.glob {
        glob.add(pattern).map_err(invalid)?;
    }
    // As a filter of our own: the walk's overrides would win over the ignore rules.
    let glob = glob.build().map_err(invalid)?;
    let closed = outside::Closed::new(root);
    let is_wanted = move |path: &Path, is_folder: bool| {
        !path.ends_with(".git") && !glob.matched(path, is_folder).is_ignore() && !closed.holds(path)
    };
    let takes_all = query.include_ignored || (start != root.path() && is_ignored(&top, &start));
    let wanted = is_wanted.clone();
    let walk = walk_from(&start, !takes_all)
        .filter_entry(move |entry| {
            wanted(entry.path(), is_folder(entry)) && (takes_all || !is_cache(entry))
        })
        .sort_by_file_name(Ord::cmp)
        .build();
    let (mut searcher, mut lines) = (searcher(), Vec::new());
    // What the folders hold, less what the walk reaches, is what it ignores.
    let (mut present, mut reached) = (1, 0);
    for entry in walk.flatten() {
        reached += 1;
        if is_folder(&entry) && !takes_all {
            let is_present = |child: &fs::DirEntry| {
                is_wanted(&child.path(), child.file_type().is_ok_and(|kind| kind.is_dir()))
            };
            present += fs::read_dir(entry.path())
                .into_iter()
                .flatten()
                .flatten()
                .filter(is_present)
                .count();
        } else if entry.file_type().is_some_and(|kind| kind.is_file()) {
            let shown = entry.path().strip_prefix(root.path()).unwrap_or(entry.path());
            let collect = Lossy(|number, text| {
                let line = format!("{}:{number}:{}", shown.display(), text.trim_end());
                lines.push(line.chars().take(SHOWN_CHARS).collect());
                Ok(lines.len() <= MAX_MATCHES)
            });
            // One unreadable file should not hide the matches in the rest.
            let _ = search_text(&mut searcher, &matcher, entry.path(), collect);
        }
        if lines.len() > MAX_MATCHES {
            lines.truncate(MAX_MATCHES);
            return Ok(Matches { lines, more: true, skipped_ignored: false });
        }
    }
    Ok(Matches { lines, more: false, skipped_ignored: present > reached })
}

/// In the file's own encoding. A large one is streamed, as UTF-8 unless it has a byte order mark.
pub(super) fn search_text(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    file: &Path,
    sink: impl Sink<Error = std::io::Error>,
) -> std::io::Result<()> {
    const DECODED_BYTES: u64 = 8 << 20;
    if file.metadata()?.len() > DECODED_BYTES {
        return searcher.search_path(matcher, file, sink);
    }
    let bytes = std::fs::read(file)?;
    let text = choir_text::decode(&bytes).map_or(bytes, |(text, _)| text.into_bytes());
    searcher.search_slice(matcher, &text, sink)
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn walk_from(start: &Path, follows_rules: bool) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(follows_rules).hidden(false).require_git(false);
    walk
}

/// Whether a search from `top` would read nothing in it, but for `.gitignore` and its like.
fn is_ignored(top: &Path, folder: &Path) -> bool {
    let target = folder.to_owned();
    let is_on_the_way = move |entry: &DirEntry| {
        (target.starts_with(entry.path()) || entry.path().starts_with(&target)) && !is_cache(entry)
    };
    let mut reached = walk_from(top, true).filter_entry(is_on_the_way).build().flatten();
    !reached.any(|entry| !is_folder(&entry) && !entry.file_name().as_bytes().starts_with(b"."))
}

pub fn invalid(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Invalid, format!("The pattern is not valid: {error}"))
}
