//! The tools that read and change files.

use choir_api::{FileKind, TouchKind, WsPath, limits, plural};
use choir_daemon::protocol::{FileRequest, Matches, Precondition, Request};
use choir_workspaces::{Download, Upload, WorkspaceError};
use futures::TryStreamExt;

use super::catalog::{Edit, List, Read, Search, Write};
use super::{MODEL_OUTPUT_BYTES, Toolbox};
use crate::output::ends_of;
use crate::{Result, RunError};

const FILE_BYTES: u64 = 8 * limits::MIB as u64;
const READ_LINES: usize = 2000;
const LINE_BYTES: usize = 2000;
const GUIDANCE_FILE: &str = "AGENTS.md";
const GUIDANCE_BYTES: usize = 32 * 1024;

pub fn path_of(text: &str) -> Result<WsPath> {
    Ok(WsPath::parse_mounted(text).map_err(WorkspaceError::from)?)
}

fn mistake<T>(why: String) -> Result<T> {
    Err(RunError::BadRequest(why))
}

impl Toolbox {
    pub async fn guidance(&self) -> Option<String> {
        let (content, _) = self.content(&path_of(GUIDANCE_FILE).ok()?).await.ok()?;
        Some(ends_of(&String::from_utf8_lossy(&content), GUIDANCE_BYTES))
    }

    pub(super) async fn read(&self, read: Read) -> Result<String> {
        let path = path_of(&read.path)?;
        let (content, etag) = self.content(&path).await?;
        self.knowledge.seen.lock().insert(path.clone(), etag);
        let text = String::from_utf8_lossy(&content);
        let (first, total) = (read.first_line.unwrap_or(1).max(1), text.lines().count());
        if first > total.max(1) {
            return mistake(format!("The file has only {}.", plural(total, "line")));
        }
        let (mut shown, mut next) = (String::new(), first);
        for line in
            text.lines().skip(first - 1).take(read.lines.unwrap_or(READ_LINES).min(READ_LINES))
        {
            if shown.len() + 2 * LINE_BYTES > MODEL_OUTPUT_BYTES {
                break;
            }
            shown += &ends_of(line, LINE_BYTES);
            shown.push('\n');
            next += 1;
        }
        self.touch(&path, TouchKind::Read, (next > first).then(|| (first, next - 1))).await?;
        if next <= total {
            shown += &format!(
                "[Lines {first} to {} of {total}. Go on with first_line {next}.]",
                next - 1
            );
        }
        Ok(shown)
    }

    pub(super) async fn list(&self, list: List) -> Result<String> {
        let listing = self.workspace.list(&path_of(&list.path.unwrap_or_default())?, b"").await?;
        let names = listing.entries.into_iter().map(|entry| match entry.kind {
            FileKind::Dir => entry.name + "/",
            _ => entry.name,
        });
        let more = listing.more.then(|| "[There are more. Use search or find.]".into());
        Ok(names.chain(more).collect::<Vec<_>>().join("\n"))
    }

    pub(super) async fn search(&self, search: Search) -> Result<String> {
        let Search { pattern, path, glob } = search;
        if pattern.len() + glob.as_ref().map_or(0, String::len) > limits::PROMPT_BYTES {
            return mistake("The pattern is too long.".into());
        }
        let path = path_of(&path.unwrap_or_default())?;
        let request = FileRequest::Search { pattern, path: path.clone(), glob };
        let found = self.stop.run_until_cancelled(self.sandbox.call(Request::Files(request))).await;
        let Matches { mut lines, more } = found.ok_or(RunError::Stopped)??;
        self.touch(&path, TouchKind::Swept, None).await?;
        lines.extend(more.then(|| "[There are more. Narrow the search.]".into()));
        Ok(if lines.is_empty() { "No matches.".into() } else { lines.join("\n") })
    }

    pub(super) async fn edit(&self, edit: Edit) -> Result<String> {
        let path = path_of(&edit.path)?;
        let (content, etag) = self.content(&path).await?;
        let Ok(text) = String::from_utf8(content) else {
            return mistake(format!(
                "{path} is not UTF-8, and editing would damage it. Use execute."
            ));
        };
        let (edited, places) = replaced(&text, &edit).or_else(mistake)?;
        let line = text.lines().zip(edited.lines()).take_while(|(old, new)| old == new).count() + 1;
        // If the person saves in between, this fails rather than losing their edit.
        let stored = self.store(&path, edited, Precondition::EtagIn(vec![etag.clone()])).await?;
        self.knowledge
            .seen
            .lock()
            .entry(path.clone())
            .and_modify(|seen| *seen = if *seen == etag { stored } else { String::new() });
        self.touch(&path, TouchKind::Written, Some((line, line))).await?;
        Ok(format!("Replaced {} in {path}.", plural(places, "occurrence")))
    }

    pub(super) async fn write(&self, write: Write) -> Result<String> {
        let (path, bytes) = (path_of(&write.path)?, write.content.len());
        // What the person saved after the agent read the file must not be written over unseen.
        let seen = self.knowledge.seen.lock().remove(&path);
        let stored = self
            .store(
                &path,
                write.content,
                seen.clone().map_or(Precondition::None, |etag| Precondition::EtagIn(vec![etag])),
            )
            .await;
        let exists = stored.is_ok() || Download::open(&self.sandbox, &path).await.is_ok();
        self.knowledge.seen.lock().extend(
            stored
                .as_ref()
                .ok()
                .cloned()
                .or(seen)
                .filter(|_| exists)
                .map(|etag| (path.clone(), etag)),
        );
        stored?;
        self.touch(&path, TouchKind::Written, None).await?;
        Ok(format!("Wrote {} to {path}.", plural(bytes, "byte")))
    }

    /// A text file's bytes and ETag.
    async fn content(&self, path: &WsPath) -> Result<(Vec<u8>, String)> {
        if let Some(sketch) = self.sketch_of(path) {
            return Ok((sketch.text.lock().clone().into(), String::new()));
        }
        let download = Download::open(&self.sandbox, path).await?;
        let (size, etag) = (download.info.size, download.info.stamp.etag());
        if size > FILE_BYTES {
            return mistake(format!(
                "{path} is {size} bytes, too large for this tool. Use execute."
            ));
        }
        let content = download.stream(0..size).await?.try_collect::<Vec<_>>().await?.concat();
        if content.contains(&0) {
            return mistake(format!("{path} is a binary file. Use execute to inspect it."));
        }
        Ok((content, etag))
    }

    /// Returns the new ETag.
    async fn store(
        &self,
        path: &WsPath,
        content: String,
        precondition: Precondition,
    ) -> Result<String> {
        if let Some(sketch) = self.sketch_of(path) {
            *sketch.text.lock() = content;
            return Ok(String::new());
        }
        let mut upload = Upload::open(&self.sandbox, path).await?;
        upload.push(content.into()).await?;
        Ok(upload.commit(precondition).await?.stamp.etag())
    }
}

/// The new text, and in how many places it changed.
fn replaced(text: &str, edit: &Edit) -> std::result::Result<(String, usize), String> {
    if edit.old_text.is_empty() {
        return Err("old_text is empty. To make or replace a whole file, use write.".into());
    }
    // `read` shows no carriage returns, so put them back for a file that has them.
    let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let (old, new) = match text.contains("\r\n") && text.contains(&crlf(&edit.old_text)) {
        true => (crlf(&edit.old_text), crlf(&edit.new_text)),
        false => (edit.old_text.clone(), edit.new_text.clone()),
    };
    match text.matches(&old).count() {
        0 => Err("old_text is not in the file. Read it again and copy the text exactly.".into()),
        places if places > 1 && edit.replace_all != Some(true) => Err(format!(
            "old_text occurs {places} times. Add the lines around it, or set replace_all."
        )),
        places if (places * new.len()) as u64 > FILE_BYTES => {
            Err("The result would be too large.".into())
        }
        places => Ok((text.replace(&old, &new), places)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> std::result::Result<String, String> {
        let edit = Edit {
            path: String::new(),
            old_text: old.into(),
            new_text: new.into(),
            replace_all: None,
        };
        replaced(text, &edit).map(|(text, _)| text)
    }

    #[test]
    fn an_edit_keeps_the_files_line_endings() {
        assert_eq!(
            edit("\u{feff}a\r\nb\r\nc", "a\nb", "a\nx\nb").unwrap(),
            "\u{feff}a\r\nx\r\nb\r\nc"
        );
        assert_eq!(edit("a\r\nb\nc\n", "b\nc", "b\nd").unwrap(), "a\r\nb\nd\n");
    }

    #[test]
    fn an_edit_that_is_ambiguous_or_matches_nothing_is_refused() {
        assert!(edit("a a", "a", "b").unwrap_err().contains("2 times"));
        assert!(edit("a", "b", "c").unwrap_err().contains("not in the file"));
    }
}
