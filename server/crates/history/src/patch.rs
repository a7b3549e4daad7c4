//! A change taken apart into the hunks that a diff shows, so that some of them can be reverted.

use std::ops::Range;

use choir_api::{FileChange, WsPath};
use choir_diff::DiffableStr;

use crate::changes::{self, Changed};
use crate::content::Content;
use crate::diff::{CONTEXT_LINES, MAX_TEXT_BYTES, REFINE_FOR};
use crate::generated::Generated;
use crate::objects::Objects;
use crate::paths::{Edit, edit, entry_at};
use crate::tree::{self, Entry};
use crate::{History, Result, Span, Tree, moves};

/// Any further file is one piece.
const SPLIT_FILES: usize = 1000;

pub struct Patch {
    span: Span,
    pub files: Vec<FilePatch>,
}

pub struct FilePatch {
    pub file: FileChange,
    pub moved_from: Option<WsPath>,
    pub is_generated: bool,
    /// Whether it is new, and so one piece, but has marked lines.
    pub is_new_with_marks: bool,
    pub pieces: Vec<Piece>,
    old: Option<Entry>,
    new: Option<Entry>,
}

/// The least that can be reverted.
pub struct Piece {
    /// Its hunk's first changed line in the new file. `None` for what no line shows: that the file
    /// came, went, moved or has another mode, or binary content.
    pub line: Option<u32>,
    pub is_marked: bool,
    old: Range<usize>,
    new: Range<usize>,
}

impl Piece {
    const WHOLE: Self = Self { line: None, is_marked: false, old: 0..0, new: 0..0 };
}

/// Given a file's lines, says for each whether it is to be a piece apart from its unmarked neighbours.
pub type Marker = fn(&WsPath, &[&str]) -> Vec<bool>;

impl History {
    /// Without repositories, empty folders and what history does not hold.
    pub fn patch(&self, span @ (old, new): Span, mark: Marker) -> Result<Patch> {
        let (objects, mut generated, mut files) = (&self.objects, Generated::of(new.0), Vec::new());
        let changes = changes::between(objects, old.0, new.0)?.files;
        for (changed, moved_from) in moves::joined(objects, changes)? {
            let Changed { ref path, old, new } = changed;
            if changed.skip_reason().is_some()
                || [old, new].iter().flatten().all(|it| it.content().is_none())
            {
                continue;
            }
            let mut file = FilePatch {
                file: changed.summary(),
                moved_from,
                is_generated: generated.includes(objects, path)?,
                is_new_with_marks: false,
                pieces: Vec::new(),
                old,
                new,
            };
            if files.len() < SPLIT_FILES {
                file.split(objects, mark)?;
            }
            if file.pieces.is_empty()
                || file.moved_from.is_some()
                || old.and_then(Entry::mode) != new.and_then(Entry::mode)
            {
                file.pieces.push(Piece::WHOLE);
            }
            files.push(file);
        }
        Ok(Patch { span, files })
    }

    /// The patch's new tree, without the pieces that are picked. It is not saved.
    pub fn revert(
        &mut self,
        patch: &Patch,
        pick: impl Fn(&FilePatch, &Piece) -> bool,
    ) -> Result<Tree> {
        let (objects, (old, new), mut edits) = (&mut self.objects, patch.span, Vec::new());
        for file in &patch.files {
            let picked: Vec<&Piece> =
                file.pieces.iter().filter(|piece| pick(file, piece)).collect();
            if !picked.is_empty() {
                edits.extend(file.reverted(objects, &picked)?);
            }
        }
        let mut tree = edit(objects, new.0, &edits)?;
        // As with git, a new folder goes with its last file. Python would import an empty one.
        for (path, _) in edits.iter().filter(|(_, entry)| entry.is_none()) {
            for folder in std::iter::successors(path.parent(), WsPath::parent) {
                let Some(now) = entry_at(objects, tree, &folder)?.and_then(Entry::tree) else {
                    break;
                };
                if entry_at(objects, old.0, &folder)?.is_some()
                    || tree::read(objects, now)?.values().any(|entry| entry.unheld().is_none())
                {
                    break;
                }
                tree = edit(objects, tree, &[(folder, None)])?;
            }
        }
        Ok(Tree(tree))
    }
}

impl FilePatch {
    fn split(&mut self, objects: &Objects, mark: Marker) -> Result<()> {
        let (path, Some(new)) = (&self.file.encoded_path, text_of(objects, self.new)?) else {
            return Ok(());
        };
        let new = new.tokenize_lines();
        let Some(old) = text_of(objects, self.old)? else {
            self.is_new_with_marks = mark(path, &new).contains(&true);
            return Ok(());
        };
        let old = old.tokenize_lines();
        let [old_marks, new_marks] = [&old, &new].map(|lines| mark(path, lines));
        for hunk in choir_diff::of_lines(&old, &new, REFINE_FOR).grouped_ops(CONTEXT_LINES) {
            let mut line = None;
            for op in hunk.iter().filter(|op| op.tag() != choir_diff::DiffTag::Equal) {
                let at = op.new_range().start;
                let line = Some(*line.get_or_insert(at as u32 + 1));
                let removed = runs(op.old_range(), &old_marks).map(|(old, is_marked)| Piece {
                    line,
                    is_marked,
                    old,
                    new: at..at,
                });
                let added = runs(op.new_range(), &new_marks).map(|(new, is_marked)| Piece {
                    line,
                    is_marked,
                    old: 0..0,
                    new,
                });
                self.pieces.extend(removed.chain(added));
            }
        }
        Ok(())
    }

    fn reverted(&self, objects: &mut Objects, picked: &[&Piece]) -> Result<Vec<Edit>> {
        let (path, is_whole) = (&self.file.encoded_path, picked.iter().any(|it| it.line.is_none()));
        let mut entry = if is_whole { self.old } else { self.new };
        if self.pieces.iter().any(|piece| piece.line.is_some())
            && let Some(Entry::File { content, .. }) = &mut entry
        {
            let [old, new] = [self.old, self.new].map(|side| text_of(objects, side));
            let (old, new) = (old?.unwrap_or_default(), new?.unwrap_or_default());
            let (old, new, mut lines, mut at) =
                (old.tokenize_lines(), new.tokenize_lines(), Vec::<&str>::new(), 0);
            for piece in picked.iter().filter(|piece| piece.line.is_some()) {
                lines.extend(&new[at..piece.new.start.max(at)]);
                lines.extend(&old[piece.old.clone()]);
                at = piece.new.end.max(at);
            }
            let bytes =
                lines.iter().chain(&new[at..]).flat_map(|line| line.chars()).map(|it| it as u8);
            *content = Content::add(objects, bytes.collect())?;
        }
        Ok(match self.moved_from.clone().filter(|_| is_whole) {
            Some(from) => vec![(path.clone(), None), (from, entry)],
            None => vec![(path.clone(), entry)],
        })
    }
}

/// With a character for each byte, so that any encoding comes back as it was.
fn text_of(objects: &Objects, entry: Option<Entry>) -> Result<Option<String>> {
    let Some(Entry::File { content, .. }) = entry else { return Ok(None) };
    let bytes = content.read(objects, MAX_TEXT_BYTES)?.filter(|bytes| !bytes.contains(&0));
    Ok(bytes.map(|bytes| bytes.into_iter().map(char::from).collect()))
}

/// `lines`, cut wherever the mark changes.
fn runs(lines: Range<usize>, marks: &[bool]) -> impl Iterator<Item = (Range<usize>, bool)> {
    marks[lines.clone()].chunk_by(|one, next| one == next).scan(lines.start, |start, run| {
        *start += run.len();
        Some((*start - run.len()..*start, run[0]))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn tree_of(history: &mut History, files: &[(&str, &[u8])]) -> Tree {
        let mut entry = |(path, bytes): &(&str, &[u8])| {
            let content = Content::add(&mut history.objects, bytes.to_vec()).unwrap();
            (WsPath::parse(path.as_bytes()).unwrap(), Some(Entry::file(content, 0o644)))
        };
        let edits: Vec<Edit> = files.iter().map(&mut entry).collect();
        Tree(edit(&mut history.objects, Tree::empty().0, &edits).unwrap())
    }

    const MARK_Z: Marker = |_, lines| lines.iter().map(|line| line.starts_with('z')).collect();

    #[test]
    fn one_hunk_goes_and_the_other_stays_and_a_new_folder_goes_with_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let history = &mut History::new(&folder.path().join("history.git"));
        let text = |first: &[u8], last: &[u8]| [first, &b"\r\n\xe9".repeat(9), last].concat();
        let ignore = (".gitignore", &b"out/\n"[..]);
        let old = tree_of(history, &[ignore, ("a", &text(b"1", b"2"))]);
        let new = [ignore, ("a", &text(b"one", b"two")), ("in/b", b"z"), ("out/c", b"c")];
        let new = tree_of(history, &new);
        let patch = history.patch((old, new), MARK_Z).unwrap();
        let flags = patch.files.iter().map(|it| (it.is_generated, it.is_new_with_marks));
        assert_eq!(Vec::from_iter(flags), [(false, false), (false, true), (true, false)]);
        let reverted = history.revert(&patch, |_, piece| piece.line != Some(1)).unwrap();
        assert_eq!(reverted, tree_of(history, &[ignore, ("a", &text(b"one", b"2"))]));
    }

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn reverting_every_piece_gives_the_old_tree(
            old in "([abz]\n|\r){0,40}a?", new in "([abz]\n|\r){0,40}a?", name in "a|moved",
        ) {
            let folder = tempfile::tempdir().unwrap();
            let history = &mut History::new(&folder.path().join("history.git"));
            let old = tree_of(history, &[("a", old.as_bytes())]);
            let new = tree_of(history, &[(&name, new.as_bytes())]);
            let patch = history.patch((old, new), MARK_Z).unwrap();
            prop_assert_eq!(history.revert(&patch, |_, _| true).unwrap(), old);
        }
    }
}
