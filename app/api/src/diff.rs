//! Diffs, and which part of one is asked for.

use serde::{Deserialize, Serialize};

use crate::{FileChange, GitChange, Moment, Skipped, WsPath, limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Diff {
    pub files: Vec<FileDiff>,
    #[serde(default)]
    pub git: Vec<GitChange>,
    /// Changed files past the limit, which are not listed.
    pub more_files: u64,
    /// What history does not hold at this point.
    pub skipped: Vec<Skipped>,
    /// Where the files of each side can be read.
    pub old: Option<Moment>,
    pub new: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FileDiff {
    #[serde(flatten)]
    pub file: FileChange,
    pub moved_from: Option<WsPath>,
    /// What lines cannot show: a new mode, a link's target, binary content.
    pub note: Option<String>,
    pub hunks: Vec<Vec<DiffLine>>,
    /// In a thread's diff: the places among `hunks` of those that were undone or rewritten since.
    #[serde(default)]
    pub gone: Vec<usize>,
    /// Where there are no lines to tell by, it changes when either side does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Its lines were left out. Ask for them with `file`.
    #[serde(default)]
    pub is_deferred: bool,
}

/// A line with both numbers is context. One with only `new` was added; only `old`, removed.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct DiffLine {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: String,
}

impl DiffLine {
    const SHOWN_CHARS: usize = 1000;

    /// A file's line as `text` has it.
    pub fn shown(line: &str) -> String {
        let line = line.trim_end_matches(['\r', '\n']);
        match line.char_indices().nth(Self::SHOWN_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into(),
        }
    }

    pub fn is_context(&self) -> bool {
        self.old.is_some() && self.new.is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub struct DiffQuery {
    /// Only what is at or beneath this.
    pub within: WsPath,
    /// If there are any, only these. A moved file needs both its names.
    pub files: Vec<WsPath>,
    /// For a reader who asks for the rest as they go. A moved file is then one entry.
    pub is_brief: bool,
}

impl DiffQuery {
    /// A brief diff of more files than this has the lines of one page.
    const FEW_FILES: usize = 100;
    const BRIEF_LINES: usize = 10_000;

    pub fn covers(&self, path: &WsPath) -> bool {
        path.is_within(&self.within) && (self.files.is_empty() || self.files.contains(path))
    }

    /// How many of so many files get their lines, at most.
    pub fn files_with_lines(&self, count: usize) -> usize {
        match self.is_brief && count > Self::FEW_FILES {
            true => limits::DIFF_PAGE_FILES,
            false => limits::DIFF_FILES_WITH_LINES,
        }
    }

    /// Each of `all` that is listed, from `read`, which is told whether to give its lines.
    pub fn fill<T, E>(
        &self,
        all: &[T],
        mut read: impl FnMut(&T, bool) -> Result<FileDiff, E>,
    ) -> Result<Diff, E> {
        let is_first_look = self.is_brief && self.files.is_empty();
        let mut room = if is_first_look { Self::BRIEF_LINES } else { limits::DIFF_LINES };
        let (with_lines, mut files) = (self.files_with_lines(all.len()), Vec::new());
        for (at, one) in all.iter().take(limits::DIFF_FILES).enumerate() {
            let file = read(one, at < with_lines && room > 0)?;
            room = room.saturating_sub(file.line_count());
            files.push(file);
        }
        Ok(Diff { more_files: (all.len() - files.len()) as u64, files, ..Diff::default() })
    }
}

impl FileDiff {
    pub fn deferred(file: FileChange, moved_from: Option<WsPath>) -> Self {
        let note = Some("Too large to show".into());
        Self { is_deferred: true, note, ..Self::new(file, moved_from, Vec::new(), Vec::new()) }
    }

    pub fn new(
        file: FileChange,
        moved_from: Option<WsPath>,
        mut notes: Vec<String>,
        hunks: Vec<Vec<DiffLine>>,
    ) -> Self {
        notes.splice(..0, moved_from.iter().map(|old| format!("Moved from {old}")));
        let note = (!notes.is_empty()).then(|| notes.join(" · "));
        Self { file, moved_from, note, hunks, gone: Vec::new(), version: None, is_deferred: false }
    }

    pub fn line_count(&self) -> usize {
        self.hunks.iter().map(Vec::len).sum()
    }

    /// Its own, and the one that it had.
    pub fn paths(&self) -> impl Iterator<Item = &WsPath> {
        std::iter::once(&self.file.encoded_path).chain(&self.moved_from)
    }
}

/// In the new file, from 1. Where lines were only removed, the line that now stands there.
pub fn first_changed_line(hunk: &[DiffLine]) -> u32 {
    let context = hunk.iter().take_while(|line| line.is_context());
    context.last().and_then(|line| line.new).unwrap_or(0) as u32 + 1
}
