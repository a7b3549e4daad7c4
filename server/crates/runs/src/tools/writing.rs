//! The `edit` and `write` tools. A file keeps its encoding, line endings, mode and inode.

use std::time::Duration;

use bytes::Bytes;
use choir_api::{Event, TouchKind, WsPath, plural};
use choir_daemon_rpc::{CHUNK_BYTES, FaultKind, Precondition, Upload, calls};
use choir_diff::ChangeTag;
use choir_text::{Ending, Form};

use super::catalog::{Edit, Write};
use super::files::{is_fault, writable_path};
use super::{Outcome, Toolbox, mistake, off_thread, replacing};
use crate::{Result, RunError};

const PATCH_BYTES: usize = 32 * 1024;
pub(super) const DIFF_WITHIN: Duration = Duration::from_secs(1);

/// A text file as it was found.
#[derive(Default)]
struct Original {
    text: String,
    form: Form,
}

struct Revision {
    content: Vec<u8>,
    patch: String,
    first_changed_line: usize,
}

impl Original {
    fn of(content: &[u8]) -> Option<Self> {
        choir_text::decode(content).map(|(text, form)| Self { text, form })
    }

    /// As the model reads and writes it, with plain line feeds.
    fn plain(&self) -> String {
        self.text.replace("\r\n", "\n")
    }

    fn revised(&self, path: &WsPath, new: &str) -> Result<Revision> {
        let new = if self.form.has_bom { new.trim_start_matches('\u{feff}') } else { new };
        // With no line ending yet, there is none to keep.
        let new = if self.text.contains('\n') { new.replace("\r\n", "\n") } else { new.into() };
        let old = self.plain();
        let [old_lines, new_lines] =
            [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = choir_diff::of_lines(&old_lines, &new_lines, DIFF_WITHIN);
        let text = if self.form.ending == Ending::Mixed {
            // A line that stays keeps its ending, and a new one takes that of the line before it.
            let had_return: Vec<bool> =
                self.text.split_inclusive('\n').map(|line| line.ends_with("\r\n")).collect();
            let (mut text, mut has_return) = (String::new(), had_return[0]);
            for change in diff.iter_all_changes() {
                has_return = change.old_index().map_or(has_return, |at| had_return[at]);
                if change.tag() != ChangeTag::Delete {
                    text += &change.value().replace('\n', if has_return { "\r\n" } else { "\n" });
                }
            }
            text
        } else {
            new.clone()
        };
        let content = self.form.encode(&text).or_else(|lacking| {
            mistake(format!(
                "{path} is in {}, which cannot hold “{lacking}” (U+{:04X}), so nothing was written. Leave that out or escape it, or first convert the file with iconv.",
                self.form.encoding.name(),
                u32::from(lacking)
            ))
        })?;
        let mut patch = diff.unified_diff().to_string();
        if patch.len() > PATCH_BYTES {
            patch.truncate(patch.floor_char_boundary(PATCH_BYTES));
            patch.truncate(patch.rfind('\n').map_or(0, |end| end + 1));
        }
        let unchanged =
            old_lines.iter().zip(&new_lines).take_while(|(old, new)| old == new).count();
        Ok(Revision { content, patch, first_changed_line: unchanged + 1 })
    }
}

impl Toolbox {
    pub(super) async fn edit(&self, edit: Edit, call: u32) -> Result<Outcome> {
        let path = writable_path(&edit.path)?;
        let (content, etag) = self.content(&path).await?;
        let named = path.clone();
        let (revision, places) = off_thread(move || {
            let Some(original) = Original::of(&content) else {
                return mistake(format!("{named} is a binary file. Use execute to change it."));
            };
            let (edited, places) =
                replacing::apply(original.plain(), &edit.edits).or_else(mistake)?;
            Ok((original.revised(&named, &edited)?, places))
        })
        .await??;
        let line = revision.first_changed_line;
        // If the person saves in between, this fails rather than losing their edit.
        let stored = self.store(&path, revision, Some(etag.clone()), call).await?;
        // An edit does not show it what others have changed since it read the file.
        let is_current = self.read_set.seen.lock().get(&path).is_none_or(|seen| *seen == etag);
        self.read_set
            .seen
            .lock()
            .insert(path.clone(), if is_current { stored } else { String::new() });
        self.touch(&path, TouchKind::Written, Some((line, line))).await?;
        Ok(format!("Replaced {} in {path}.", plural(places, "occurrence")).into())
    }

    pub(super) async fn write(&self, write: Write, call: u32) -> Result<Outcome> {
        let path = writable_path(&write.path)?;
        // What the person saved after the agent read the file must not be written over unseen.
        let seen = self.read_set.seen.lock().get(&path).cloned();
        let (content, expected) = match self.content(&path).await {
            Ok((content, etag)) => (content, seen.or(Some(etag))),
            Err(error) if is_fault(&error, FaultKind::NotFound) => (Vec::new(), None),
            // Too large to read, so it has no form to keep.
            Err(RunError::BadRequest(_)) => (Vec::new(), None),
            Err(error) => return Err(error),
        };
        let named = path.clone();
        let revise =
            move || Original::of(&content).unwrap_or_default().revised(&named, &write.content);
        let revision = off_thread(revise).await??;
        let bytes = revision.content.len();
        let stored = self.store(&path, revision, expected, call).await?;
        self.read_set.seen.lock().insert(path.clone(), stored);
        self.touch(&path, TouchKind::Written, None).await?;
        Ok(format!("Wrote {} to {path}.", plural(bytes, "byte")).into())
    }

    /// Returns the new ETag.
    async fn store(
        &self,
        path: &WsPath,
        revision: Revision,
        expected: Option<String>,
        call: u32,
    ) -> Result<String> {
        let Revision { content, patch, .. } = revision;
        let etag = if let Some(draft) = self.draft_of(path) {
            *draft.text.lock() = String::from_utf8_lossy(&content).into();
            String::new()
        } else {
            let ((), mut exchange) = self.sandbox.open(calls::Write(path.clone())).await?;
            for chunk in content.chunks(CHUNK_BYTES) {
                exchange.send(&Upload::Chunk(Bytes::copy_from_slice(chunk))).await?;
            }
            let precondition =
                expected.map_or(Precondition::None, |etag| Precondition::EtagIn(vec![etag]));
            exchange.send(&Upload::Overwrite(precondition)).await?;
            exchange.replies.next().await?.stamp.etag()
        };
        if !patch.is_empty() {
            self.emit(Event::ToolDiff { run_id: self.run.id.clone(), call, patch }).await?;
        }
        Ok(etag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_text_takes_the_form_of_the_file() {
        let cases: [(&[u8], &str, &[u8]); 8] = [
            (b"a\r\nb\r\n", "a\nc\n", b"a\r\nc\r\n"),
            (b"a\r\n", "a\r\nb\n", b"a\r\nb\r\n"),
            (b"a\rb", "a\nc", b"a\rc"),
            (b"a\r\nb\nc\r\nd\n", "a\nx\nb\nC\nd\n", b"a\r\nx\r\nb\nC\r\nd\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
            (b"\xfe\xff\0a\0\n", "é\n", b"\xfe\xff\0\xe9\0\n"),
            (b"caf\xe9\n", "€ thé\n", b"\x80 th\xe9\n"),
            (b"", "a\r\nb\n", b"a\r\nb\n"),
        ];
        for (old, new, written) in cases {
            assert_eq!(
                Original::of(old).unwrap().revised(&WsPath::root(), new).unwrap().content,
                written,
                "{old:?}"
            );
        }
    }
}
