//! What a call came to, and how that is fitted to the model.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use choir_api::{Event, Slide, headline, limits, plural};
use choir_daemon_rpc::{CHUNK_BYTES, calls};
use choir_models::{Picture, ToolResult};
use choir_workspaces::picture_type;

use super::files::FILE_BYTES;
use super::{REMARK_BYTES, Toolbox};
use crate::Result;
use crate::output::ends_of;

/// A vendor refuses a larger one, and then every later request of the thread.
const PICTURE_PIXELS_A_SIDE: usize = 8000;

#[derive(Default)]
pub struct Outcome {
    pub output: String,
    pub failure: Option<String>,
    pub(super) exit_code: Option<i32>,
    /// A command's end matters most, and anything else is read from its start.
    pub(super) is_log: bool,
    pictures: Vec<(&'static str, Vec<u8>)>,
}

impl From<String> for Outcome {
    fn from(output: String) -> Self {
        Self { output, ..Self::default() }
    }
}

impl Outcome {
    pub(super) fn failed(why: impl ToString) -> Self {
        Self { failure: Some(why.to_string()), ..Self::default() }
    }

    pub(super) fn log(output: String, failure: Option<String>, exit_code: Option<i32>) -> Self {
        Self { output, failure, exit_code, is_log: true, pictures: Vec::new() }
    }

    /// The error says why no model would take it.
    pub(super) fn add_picture(
        &mut self,
        content: Vec<u8>,
    ) -> std::result::Result<(), &'static str> {
        match picture_type(&content).zip(imagesize::blob_size(&content).ok()) {
            None => Err("The picture is damaged, or is no PNG, JPEG, WebP or GIF."),
            Some((_, size))
                if size.width.max(size.height) > PICTURE_PIXELS_A_SIDE
                    || content.len() as u64 > limits::PICTURE_BYTES =>
            {
                Err(
                    "A picture can be 3.7 MB, and 8,000 pixels a side. Make a smaller copy, and read that.",
                )
            }
            Some((media_type, _)) => {
                self.pictures.push((media_type, content));
                Ok(())
            }
        }
    }
}

impl Toolbox {
    pub(super) async fn show_pictures(
        &self,
        outcome: &Outcome,
        caption: &str,
        call: u32,
    ) -> Result<()> {
        for (_, content) in &outcome.pictures {
            let slide = Slide {
                id: self.workspace.slides.keep(content.clone()).await?,
                caption: headline(caption),
            };
            self.emit(Event::ToolPicture { run_id: self.run.id.clone(), call, slide }).await?;
        }
        Ok(())
    }

    /// Its text is at most `output_bytes`.
    pub(super) async fn for_model(&self, outcome: Outcome, call_id: &str) -> ToolResult {
        let Outcome { output, failure, is_log, pictures, .. } = outcome;
        let failed = failure.is_some();
        let mut parts = vec![output, failure.unwrap_or_default(), self.take_refusals()];
        parts.retain(|part| !part.trim().is_empty());
        let mut text = if parts.is_empty() { "(No output.)".into() } else { parts.join("\n") };
        if text.len() > self.output_bytes() {
            let lines = plural(text.lines().count(), "line");
            let remark = match self.keep_output(&text).await {
                Ok(path) => format!(
                    "[This was cut. All {lines} are in {}, for read or search.]",
                    headline(&path)
                ),
                Err(_) => format!(
                    "[This was cut from {lines}, and there was no room in /tmp for the whole.]"
                ),
            };
            let room = self.output_bytes().saturating_sub(REMARK_BYTES);
            let shown = if is_log {
                ends_of(&text, room)
            } else {
                text[..text.floor_char_boundary(room)].into()
            };
            text = format!("{shown}\n{remark}");
        }
        let picture = |(media_type, content): (&str, Vec<u8>)| Picture {
            media_type: media_type.into(),
            base64: BASE64_STANDARD.encode(content),
        };
        ToolResult {
            call_id: call_id.into(),
            text,
            failed,
            pictures: pictures.into_iter().map(picture).collect(),
        }
    }

    async fn keep_output(&self, text: &str) -> Result<String> {
        let mut exchange = self.sandbox.stream(calls::KeepOutput).await?;
        // A NUL would make it a binary file to `read`.
        let readable = ends_of(text, FILE_BYTES - REMARK_BYTES).replace('\0', " ");
        for chunk in readable.as_bytes().chunks(CHUNK_BYTES).chain([&b""[..]]) {
            exchange.send(&Bytes::copy_from_slice(chunk)).await?;
        }
        Ok(exchange.replies.next().await?)
    }
}
