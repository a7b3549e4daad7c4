//! Undoing one hunk of a diff, in the file as it is now.

use choir_api::{AuthorKind, DiffLine, HunkUndo, WsPath, limits};
use choir_daemon_rpc::{FaultKind, Precondition, Sandbox, SandboxError};
use futures::TryStreamExt;

use super::{Download, Files, Upload};
use crate::checkpointer::Caption;
use crate::{HistoryReader, Result, WorkspaceError};

const DIFF_WITHIN: std::time::Duration = std::time::Duration::from_millis(200);
const FILE_BYTES: u64 = limits::WRITER_FILE_BYTES as u64;

impl Files {
    pub async fn undo_hunk(
        &self,
        HunkUndo { encoded_path: path, hunk, old }: HunkUndo,
    ) -> Result<()> {
        let history = HistoryReader { context: self.context.clone() };
        let before = history.file_at(&old, path.clone(), FILE_BYTES).await?;
        let undo = |now: &[u8]| reversed(&hunk, &before, now).ok_or(WorkspaceError::HunkChanged);
        self.edit(&path, &format!("Undid a hunk of {path}"), undo).await
    }

    /// As the person's. A missing file is taken as empty.
    pub async fn edit(
        &self,
        path: &WsPath,
        label: &str,
        change: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.attributed(
            Caption::new(AuthorKind::User, label),
            vec![path.clone()],
            async |sandbox| {
                let (now, precondition) = match read(&sandbox, path).await {
                    Err(WorkspaceError::Sandbox(SandboxError::Fault(fault)))
                        if fault.kind == FaultKind::NotFound =>
                    {
                        (Vec::new(), Precondition::Absent)
                    }
                    read => read.map(|(now, etag)| (now, Precondition::EtagIn(vec![etag])))?,
                };
                let (changed, mut upload) = (change(&now)?, Upload::open(&sandbox, path).await?);
                upload.push(changed.into()).await?;
                upload.commit(precondition).await.map(drop)
            },
        )
        .await
    }

    /// Of one that Writer could open.
    pub async fn content(&self, path: &WsPath) -> Result<Vec<u8>> {
        Ok(read(&*self.supervisor.lease().await?, path).await?.0)
    }
}

/// With its entity tag.
async fn read(sandbox: &Sandbox, path: &WsPath) -> Result<(Vec<u8>, String)> {
    let file = Download::open(sandbox, path).await?;
    let (size, etag) = (file.info.size, file.info.stamp.etag());
    if size > FILE_BYTES {
        return Err(WorkspaceError::BadRequest(format!(
            "{path} is over 4 MiB, which is too large for this."
        )));
    }
    Ok((file.stream(0..size).await?.try_collect::<Vec<_>>().await?.concat(), etag))
}

/// A diff shows lines without their endings, and cuts long ones. So the bytes come from the files.
fn reversed(hunk: &[DiffLine], before: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    let [before, now] =
        [before, now].map(|all| all.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let [was, is] = [&before, &now].map(|lines| -> Vec<_> {
        lines.iter().map(|line| DiffLine::shown(&String::from_utf8_lossy(line))).collect()
    });
    let (candidates, own) = (
        places(hunk, |line| line.old, &was)?,
        hunk.iter().find_map(|line| line.old?.checked_sub(1)),
    );
    let old = own
        .filter(|own| candidates.contains(own))
        .or((candidates.len() == 1).then(|| candidates[0]))?;
    // Other lines may look the same, so it is followed from the old file to this one.
    let new = if hunk[0].is_context() { followed(old, &was, &is)? } else { 0 };
    places(hunk, |line| line.new, &is)?.contains(&new).then_some(())?;
    let (mut old_lines, mut new_lines) = (before[old..].iter(), now[new..].iter());
    let mut all = now[..new].to_vec();
    for line in hunk {
        let [was, is] =
            [line.old.and_then(|_| old_lines.next()), line.new.and_then(|_| new_lines.next())];
        all.extend(if line.old.is_some() { is.or(was) } else { None });
    }
    all.extend(new_lines);
    Some(all.concat())
}

/// Where a line of the old file is now, if it is still there.
fn followed(line: usize, old: &[String], new: &[String]) -> Option<usize> {
    let [old, new] = [old, new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = choir_diff::of_lines(&old, &new, DIFF_WITHIN);
    diff.iter_all_changes().find(|change| change.old_index() == Some(line))?.new_index()
}

/// Each place at which one side of the hunk could begin.
fn places(
    hunk: &[DiffLine],
    number: fn(&DiffLine) -> Option<usize>,
    lines: &[String],
) -> Option<Vec<usize>> {
    let side: Vec<_> = hunk.iter().filter(|line| number(line).is_some()).collect();
    // With no context at one end, it must reach that end of the file. A hunk that was cut short does not.
    let (at_start, at_end) = (!hunk.first()?.is_context(), !hunk.last()?.is_context());
    let last = lines.len().checked_sub(side.len())?;
    let fits = |at: &usize| {
        (!at_start || *at == 0)
            && (!at_end || *at == last)
            && side.iter().zip(&lines[*at..]).all(|(wanted, found)| wanted.text == *found)
    };
    Some((0..=last).filter(fits).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undo(lines: &[&str], before: &[u8], now: &[u8]) -> Option<Vec<u8>> {
        let line = |(at, text): (usize, &&str)| DiffLine {
            old: (!text.starts_with('+')).then_some(at + 1),
            new: (!text.starts_with('-')).then_some(at + 1),
            text: text[1..].into(),
        };
        reversed(&lines.iter().enumerate().map(line).collect::<Vec<_>>(), before, now)
    }

    #[test]
    fn the_old_bytes_come_back_and_later_edits_stay() {
        let undone = undo(
            &[" a", "-\u{fffd}", "+B", " c"],
            b"a\r\n\xe9\r\nc\r\n",
            b"new\na\r\nB\r\nc\r\nmore",
        );
        assert_eq!(undone.unwrap(), b"new\na\r\n\xe9\r\nc\r\nmore");
        assert_eq!(undo(&[" a", "-b", "+b", "+c"], b"a\nb", b"a\nb\nc\n").unwrap(), b"a\nb");
        assert_eq!(undo(&["-a"], b"a\n", b"").unwrap(), b"a\n");
    }

    #[test]
    fn a_hunk_that_was_edited_or_cut_short_or_is_undone_already_is_refused() {
        assert_eq!(undo(&[" a", "-b", "+B", " c"], b"a\nb\nc\n", b"a\nmine\nc\n"), None);
        assert_eq!(undo(&[" a", "-b"], b"a\nb\nc\n", b"a\nB\nC\n"), None);
        let (hunk, before) = ([" a", "+b", " c"], b"a\nc\nx\na\nc\n");
        let once = undo(&hunk, before, b"a\nb\nc\nx\na\nb\nc\n").unwrap();
        assert_eq!((&once[..], undo(&hunk, before, &once)), (&b"a\nc\nx\na\nb\nc\n"[..], None));
    }
}
