//! Files that go with a prompt. The prompt names each, and the model is also shown the pictures.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use choir_api::{WsPath, limits};
use choir_models::Picture;
use choir_workspaces::{Download, Workspace, picture_type};
use futures::TryStreamExt;

use crate::{Result, RunError};

/// Enough to tell a picture's kind.
const SIGNATURE_BYTES: u64 = 12;

pub fn with_mentions(message: &str, paths: &[WsPath]) -> String {
    let mentions = paths.iter().map(|path| format!("\n<attached path={:?}/>", path.to_string()));
    std::iter::once(message.to_owned()).chain(mentions).collect()
}

/// Fails if one is missing, or is a picture that no model would take.
pub async fn pictures_in(workspace: &Arc<Workspace>, paths: &[WsPath]) -> Result<Vec<Picture>> {
    if paths.len() > limits::ATTACHMENTS {
        let most = limits::ATTACHMENTS;
        return Err(RunError::BadRequest(format!(
            "A prompt can carry {most} files. Name the rest in its text."
        )));
    }
    let mut pictures = Vec::new();
    for path in paths {
        let refuse = |error| RunError::BadRequest(format!("{path} cannot be attached. {error}"));
        pictures.extend(picture_at(workspace, path).await.map_err(refuse)?);
    }
    if !fit(&pictures) {
        return Err(RunError::BadRequest(
            "A prompt's pictures can be 15 MB together. Send fewer.".into(),
        ));
    }
    Ok(pictures)
}

fn fit(pictures: &[Picture]) -> bool {
    pictures.iter().map(|one| one.base64.len() / 4 * 3).sum::<usize>()
        <= limits::PICTURE_BYTES_A_PROMPT
}

async fn picture_at(workspace: &Arc<Workspace>, path: &WsPath) -> Result<Option<Picture>> {
    let sandbox = workspace.sandbox().await?;
    let read = async |most: u64| -> Result<(Vec<u8>, u64)> {
        let file = Download::open(&sandbox, path).await?;
        let size = file.info.size;
        let chunks: Vec<_> = file.stream(0..size.min(most)).await?.try_collect().await?;
        Ok((chunks.concat(), size))
    };
    let (signature, size) = read(SIGNATURE_BYTES).await?;
    let Some(media_type) = picture_type(&signature) else { return Ok(None) };
    if size > limits::PICTURE_BYTES {
        return Err(RunError::BadRequest(
            "A picture can be 3.7 MB. Crop it, or save it as JPEG.".into(),
        ));
    }
    let base64 = BASE64_STANDARD.encode(read(limits::PICTURE_BYTES).await?.0);
    Ok(Some(Picture { media_type: media_type.into(), base64 }))
}
