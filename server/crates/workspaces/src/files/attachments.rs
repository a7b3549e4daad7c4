//! Files that go with a prompt. One that was never sent is removed in time.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{AuthorKind, WsPath};
use choir_base::{new_id, now_ms};
use choir_daemon_rpc::{Precondition, Sandbox, calls};

use super::Files;
use crate::checkpointer::Caption;
use crate::context::Context;
use crate::{Checkpointer, Download, Result, Upload};

const FOLDER: &str = ".choir/attachments";
const NAME_BYTES: usize = 6;
const FIRST_LOOK_WITHIN: Duration = Duration::from_secs(60);

impl Files {
    /// A new place for one. git passes over the whole folder.
    pub async fn attachment_path(&self, name: &[u8]) -> Result<WsPath> {
        let folder = WsPath::parse(FOLDER)?;
        let own = [mark(&self.context), &new_id::<String>().as_bytes()[..NAME_BYTES]].concat();
        let path = folder.join(&own)?.join(name)?;
        let (sandbox, ignore) = (self.supervisor.lease().await?, folder.join(b".gitignore")?);
        if Download::open(&sandbox, &ignore).await.is_err() {
            let mut upload = Upload::open(&sandbox, &ignore).await?;
            upload.push("*\n".into()).await?;
            self.save(upload, Precondition::None).await?;
        }
        Ok(path)
    }
}

/// A fork, a snapshot or a linked folder can hold another workspace's, which its runs have sent.
fn mark(context: &Context) -> &[u8] {
    &context.info.id.as_str().as_bytes()[..NAME_BYTES]
}

pub async fn trim_attachments(
    context: &Context,
    checkpointer: &Checkpointer,
    sandbox: &Arc<Sandbox>,
) {
    let every = context.services.retention / 4;
    let mut pause = every.min(FIRST_LOOK_WITHIN);
    while tokio::time::timeout(pause, sandbox.stopped()).await.is_err() {
        // Most workspaces have no such folder.
        let _ = remove_unsent(context, checkpointer, sandbox).await;
        pause = every;
    }
}

async fn remove_unsent(
    context: &Context,
    checkpointer: &Checkpointer,
    sandbox: &Arc<Sandbox>,
) -> Result<()> {
    let list = calls::List { path: WsPath::parse(FOLDER)?, after: Default::default() };
    let (listing, mut unsent) = (sandbox.call(list).await?, Vec::new());
    let before = now_ms() - context.services.retention.as_millis() as i64;
    for entry in listing.entries.into_iter().filter(|entry| entry.modified_at < before) {
        let (name, path) = (entry.encoded_path.name(), &entry.encoded_path);
        if name.len() == 2 * NAME_BYTES
            && name.starts_with(mark(context))
            && !context.services.store.is_mentioned(&context.owner, &path.to_string()).await?
        {
            unsent.push(entry.encoded_path);
        }
    }
    let mut recorder = checkpointer.recorder(sandbox).await;
    if unsent.is_empty() || recorder.is_in_turn() {
        return Ok(());
    }
    recorder.record_others().await?;
    sandbox.call(calls::Delete(unsent.clone())).await?;
    let caption = Caption::new(AuthorKind::Unknown, "Removed attachments that were never sent");
    recorder.record_own(caption, unsent).await
}
