//! Taking the pictures that a verifier left.

use choir_api::{Slide, headline, limits};
use choir_daemon_rpc::{Evidence, Exchange, Sandbox, SandboxError, calls};
use choir_workspaces::{Result, Workspace, picture_type};

/// Dropping it removes the folder.
pub struct EvidenceFolder {
    /// Inside the sandbox.
    pub path: String,
    exchange: Exchange<calls::GatherEvidence>,
}

impl EvidenceFolder {
    pub async fn open(sandbox: &Sandbox) -> Result<Self> {
        let (path, exchange) = sandbox.open(calls::GatherEvidence).await?;
        Ok(Self { path, exchange })
    }

    /// The log is told of each that was left out.
    pub async fn gather(mut self, workspace: &Workspace, log: &mut String) -> Result<Vec<Slide>> {
        self.exchange.send(&()).await?;
        let (mut slides, mut picture, mut seen) = (Vec::new(), Vec::new(), 0);
        loop {
            let caption = match self.exchange.replies.next().await? {
                Evidence::Chunk(chunk)
                    if chunk.is_empty()
                        || picture.len() + chunk.len() > limits::SLIDE_BYTES + 1 =>
                {
                    return Err(SandboxError::Protocol("a picture of the wrong size").into());
                }
                Evidence::Chunk(chunk) => {
                    picture.extend(chunk);
                    continue;
                }
                Evidence::Caption(caption) => headline(caption.trim_start_matches('\u{feff}')),
                Evidence::Done => return Ok(slides),
            };
            let picture = std::mem::take(&mut picture);
            seen += 1;
            if seen > limits::SLIDES_A_CHECK {
                *log += &format!(
                    "\nchoir: only the first {} pictures are kept.",
                    limits::SLIDES_A_CHECK
                );
                return Ok(slides);
            } else if picture.len() > limits::SLIDE_BYTES || picture_type(&picture).is_none() {
                *log += &format!(
                    "\nchoir: {caption:?} was left out. A picture is a PNG, JPEG or WebP file of up to 8 MiB."
                );
            } else {
                slides.push(Slide { id: workspace.slides.keep(picture).await?, caption });
            }
        }
    }
}
