//! Which change wrote each line of a file.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use choir_api::{WsPath, limits};

use crate::content::Content;
use crate::{History, Result, Span, changes, moves};

const REFINE_FOR: Duration = Duration::from_millis(200);
/// The lines that are left then are not known.
const WITHIN: Duration = Duration::from_secs(10);

/// One change to the file.
struct Edit {
    /// Its place among the spans. `None` for what happened between two, in checkpoints that were thinned.
    span: Option<usize>,
    before: Option<Content>,
    after: Option<Content>,
}

impl History {
    /// The file's text after the first of `spans`, which are newest first, and each line's place among them.
    pub fn blame(&self, spans: &[Span], path: &WsPath) -> Result<(String, Vec<Option<usize>>)> {
        let (edits, deadline) = (self.edits(spans, path.clone())?, Instant::now() + WITHIN);
        let text = self.text_of(edits.first().and_then(|newest| newest.after))?;
        // A version that came back, as after a switch of branches, is the work of whoever first made it.
        let first_made: HashMap<_, _> =
            edits.iter().enumerate().map(|(at, edit)| (edit.after, at)).collect();
        let mut origins = vec![None; text.split('\n').count()];
        // For each line of the version in hand, the line that it became, if its origin is still sought.
        let mut sought: Vec<_> = (0..origins.len()).map(Some).collect();
        let (mut newer, mut version) = (text.clone(), edits.first().and_then(|edit| edit.after));
        while let Some(edit) = version.and(first_made.get(&version)).map(|at| &edits[*at])
            && sought.iter().any(Option::is_some)
            && Instant::now() < deadline
        {
            let older = self.text_of(edit.before)?;
            let [mut old, new] = [&older, &newer].map(|text| text.split('\n').collect::<Vec<_>>());
            old.retain(|_| edit.before.is_some());
            let mut left = vec![None; old.len()];
            for change in choir_diff::of_lines(&old, &new, REFINE_FOR).iter_all_changes() {
                match (change.old_index(), change.new_index().and_then(|at| sought[at])) {
                    (Some(at), line) => left[at] = line,
                    (None, Some(line)) => origins[line] = edit.span,
                    (None, None) => {}
                }
            }
            // Only an edit older than this one can have made what it started from.
            let is_older = first_made.get(&edit.before) > first_made.get(&version);
            (sought, newer, version) = (left, older, edit.before.filter(|_| is_older));
        }
        Ok((text, origins))
    }

    /// Newest first, and across its moves.
    fn edits(&self, spans: &[Span], mut path: WsPath) -> Result<Vec<Edit>> {
        let (mut edits, mut later) = (Vec::new(), None);
        for (at, &(old, new)) in spans.iter().enumerate() {
            let after = match later {
                Some((tree, content)) if tree == new => content,
                _ => self.content_at(new, &path)?,
            };
            if let Some((_, content)) = later.filter(|(_, content)| *content != after) {
                edits.push(Edit { span: None, before: after, after: content });
            } else if at == 0 && after.is_none() {
                break;
            }
            let mut before = self.content_at(old, &path)?;
            if before.is_none() && after.is_some() {
                let all = changes::between(&self.objects, old.0, new.0)?.files;
                let own =
                    moves::joined(&self.objects, all)?.into_iter().find(|it| it.0.path == path);
                if let Some((_, Some(from))) = own {
                    (before, path) = (self.content_at(old, &from)?, from);
                }
            }
            edits.extend((before != after).then_some(Edit { span: Some(at), before, after }));
            later = Some((old, before));
        }
        let oldest = later.and_then(|(_, content)| content);
        edits.extend(oldest.map(|_| Edit { span: None, before: None, after: oldest }));
        Ok(edits)
    }

    fn text_of(&self, content: Option<Content>) -> Result<String> {
        let bytes = content.map(|content| content.read(&self.objects, limits::WRITER_FILE_BYTES));
        let text = bytes.transpose()?.flatten().and_then(|bytes| choir_text::decode(&bytes));
        Ok(text.map(|(text, _)| text).unwrap_or_default())
    }
}
