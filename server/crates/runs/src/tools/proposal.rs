//! A run from an editor's pane. It changes a copy of the editor's text, and writes nothing.

use choir_api::{Draft, Event, Proposal, WsPath};
use parking_lot::Mutex;

use super::writing::DIFF_WITHIN;
use super::{Tool, Toolbox};
use crate::{Result, RunError};

pub struct DraftBuffer {
    pub draft: Draft,
    pub text: Mutex<String>,
}

impl DraftBuffer {
    pub fn new(draft: Draft) -> Self {
        Self { text: Mutex::new(draft.text.clone()), draft }
    }

    /// What the model is told, around the person's own words.
    pub fn briefing(&self, prompt: &str) -> String {
        let Draft { encoded_path: path, text, selection, line } = &self.draft;
        let place = match (selection.as_deref().unwrap_or_default(), line) {
            ("", Some(line)) => format!("Their cursor is on line {line}."),
            ("", None) => String::new(),
            (selected, _) => format!("They have selected:\n<selection>\n{selected}\n</selection>"),
        };
        let content = if text.len() <= super::MODEL_OUTPUT_BYTES {
            format!("It holds:\n<file>\n{text}</file>")
        } else {
            "Read the parts that you need.".into()
        };
        format!(
            "The person is editing {path}. Propose a change to that file alone, with the edit or write tool. They will \
             accept or reject each part. You can read other files, but not change them or run commands.\n{content}\n{place}\n\n{prompt}"
        )
    }
}

impl Toolbox {
    pub(super) fn draft_of(&self, path: &WsPath) -> Option<&DraftBuffer> {
        self.draft.as_ref().filter(|buffer| buffer.draft.encoded_path == *path)
    }

    pub(super) fn keep_to_draft(&self, buffer: &DraftBuffer, tool: &Tool) -> Result<()> {
        let is_allowed = match tool {
            Tool::Read(_) | Tool::List(_) | Tool::Search(_) => true,
            Tool::Edit(_) | Tool::Write(_) => {
                self.draft_of(&super::files::path_of(&tool.subject())?).is_some()
            }
            Tool::Execute(_)
            | Tool::Background(_)
            | Tool::Job(_)
            | Tool::Bisect(_)
            | Tool::Fetch(_)
            | Tool::Browser(_)
            | Tool::Mcp(_) => false,
        };
        is_allowed.then_some(()).ok_or_else(|| {
            RunError::BadRequest(format!(
                "This run can only read, and propose a change to {}.",
                buffer.draft.encoded_path
            ))
        })
    }

    pub async fn propose(&self) -> Result<()> {
        let Some(DraftBuffer { draft, text }) = &self.draft else { return Ok(()) };
        let (text, path) = (text.lock().clone(), &draft.encoded_path);
        let diff = choir_diff::of_text(&draft.text, &text, DIFF_WITHIN);
        let patch =
            diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string();
        let proposal = Proposal { encoded_path: path.clone(), text: text.clone(), patch };
        self.emit(Event::Proposed { run_id: self.run.id.clone(), proposal }).await
    }
}
