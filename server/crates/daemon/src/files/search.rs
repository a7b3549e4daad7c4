//! Searching file contents, as ripgrep would: ignored and binary files are passed over.

use std::os::unix::ffi::OsStrExt;

use choir_api::WsPath;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};
use rustix::fs::OFlags;

use super::Root;
use super::scan::{CACHE_FOLDERS, CACHE_TAG};
use crate::protocol::{Fault, FaultKind, Matches};

const MAX_MATCHES: usize = 200;
const SHOWN_CHARS: usize = 400;
const LONGEST_LINE_BYTES: usize = 8 * 1024 * 1024;

pub fn is_cache(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_bytes();
    entry.file_type().is_some_and(|kind| kind.is_dir())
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

pub fn search(
    root: &Root,
    pattern: &str,
    path: &WsPath,
    glob: Option<&str>,
) -> Result<Matches, Fault> {
    let real = root.resolve(path)?;
    root.open_exact(&real, OFlags::RDONLY)?;
    let top = root.mounted(&WsPath::root());
    let matcher =
        RegexMatcherBuilder::new().line_terminator(Some(b'\n')).build(pattern).map_err(invalid)?;
    let mut only = OverrideBuilder::new(&top);
    if let Some(glob) = glob {
        only.add(glob).map_err(invalid)?;
    }
    let walk = WalkBuilder::new(root.mounted(&real))
        .hidden(false)
        .require_git(false)
        .overrides(only.build().map_err(invalid)?)
        .filter_entry(|entry| !is_cache(entry))
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut searcher = searcher();
    let mut lines = Vec::new();
    for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|t| t.is_file())) {
        let shown = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let collect = Lossy(|number, text| {
            let line = format!("{}:{number}:{}", shown.display(), text.trim_end());
            lines.push(line.chars().take(SHOWN_CHARS).collect());
            Ok(lines.len() <= MAX_MATCHES)
        });
        // One unreadable file should not hide the matches in the rest.
        let _ = searcher.search_path(&matcher, entry.path(), collect);
        if lines.len() > MAX_MATCHES {
            lines.truncate(MAX_MATCHES);
            return Ok(Matches { lines, more: true });
        }
    }
    Ok(Matches { lines, more: false })
}

pub fn invalid(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Invalid, format!("The pattern is not valid: {error}"))
}
