//! Reading a checkpoint: its names, its files, and the first lines of each.

use std::io::Read;

use choir_api::{NodeKind, Outline, OutlineEntry, SkipReason, WsPath};
use choir_daemon_rpc::Unheld;
use git2::Oid;

use crate::content::{Content, Reader};
use crate::database::{DATA_FILES, with_family};
use crate::paths::entry_at;
use crate::tree::{self, Entry};
use crate::{History, Result, Tree};

const OUTLINE_ENTRIES: usize = 200_000;
const PREVIEW_FILE_BYTES: usize = 1024 * 1024;
const PREVIEW_LINES: usize = 2;
const PREVIEW_CHARS: usize = 100;

impl History {
    /// What differs from `from` beneath `folder`, down to `levels`.
    pub fn outline(&self, from: Tree, tree: Tree, folder: &WsPath, levels: u16) -> Result<Outline> {
        let [from, tree] = [from, tree].map(|tree| entry_at(&self.objects, tree.0, folder));
        let mut outline = Outline::default();
        self.list([from?, tree?].map(|entry| entry?.tree()), 0..levels, &mut outline)?;
        Ok(outline)
    }

    fn list(
        &self,
        trees: [Option<Oid>; 2],
        depths: std::ops::Range<u16>,
        outline: &mut Outline,
    ) -> Result<()> {
        for (name, [old, new]) in tree::align(&self.objects, trees)? {
            outline.more |= outline.entries.len() >= OUTLINE_ENTRIES;
            let Some(name) = WsPath::root()
                .join(&name)
                .ok()
                .filter(|_| old.map(Entry::seen) != new.map(Entry::seen) && !outline.more)
            else {
                continue;
            };
            let kind = match new {
                None => NodeKind::Gone,
                Some(Entry::File { .. }) => NodeKind::File,
                Some(Entry::Link { .. }) => NodeKind::Link,
                Some(Entry::Folder { .. }) if name.as_bytes() != b".git" => NodeKind::Folder,
                Some(
                    Entry::Folder { .. } | Entry::Skipped(Unheld { reason: SkipReason::Cache, .. }),
                ) => NodeKind::Folded,
                Some(Entry::Skipped(_)) => NodeKind::Skipped,
            };
            outline.entries.push(OutlineEntry { depth: depths.start, name, kind });
            if kind == NodeKind::Folder && depths.len() > 1 {
                self.list(
                    [old, new].map(|entry| entry?.tree()),
                    depths.start + 1..depths.end,
                    outline,
                )?;
            }
        }
        Ok(())
    }

    /// Of a link, its target's.
    pub fn file_size(&self, tree: Tree, path: &WsPath) -> Result<Option<u64>> {
        self.content_at(tree, path)?.map(|content| content.size(&self.objects)).transpose()
    }

    /// Up to `most` of its bytes, from `offset` on.
    pub fn file_part(&self, tree: Tree, path: &WsPath, offset: u64, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(content) = self.content_at(tree, path)? {
            Reader::new(&self.objects, content)?.from(offset).take(most).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    pub(crate) fn content_at(&self, tree: Tree, path: &WsPath) -> Result<Option<Content>> {
        Ok(entry_at(&self.objects, tree.0, path)?.and_then(Entry::content))
    }

    /// The first lines that say anything, from `line` on. Empty for what is not text.
    pub fn preview(&self, tree: Tree, path: &WsPath, line: usize) -> Result<String> {
        let content =
            self.content_at(tree, path)?.map(|file| file.read(&self.objects, PREVIEW_FILE_BYTES));
        let content = content.transpose()?.flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(if content.contains(&0) { b"" } else { &content });
        let lines = text
            .lines()
            .skip(line.saturating_sub(1))
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .take(PREVIEW_LINES);
        Ok(lines
            .map(|line| line.chars().take(PREVIEW_CHARS).collect::<String>())
            .collect::<Vec<_>>()
            .join("\n"))
    }

    pub fn differs_at(&self, old: Tree, new: Tree, path: &WsPath) -> Result<bool> {
        for path in with_family(&self.objects, &[new.0], path)?.iter().take(DATA_FILES) {
            let [old, new] = [old, new].map(|tree| entry_at(&self.objects, tree.0, path));
            if old?.map(Entry::seen) != new?.map(Entry::seen) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
