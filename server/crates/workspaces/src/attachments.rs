//! Files that go with a prompt. One that was never sent is removed in time.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{AuthorKind, WsPath};
use choir_daemon::protocol::{FileRequest, Listing, ManageRequest, Precondition, Request};
use choir_sandbox::Sandbox;
use choir_store::{new_id, now_ms};

use crate::committing::Caption;
use crate::{Download, Result, Upload, Workspace};

const FOLDER: &str = ".choir/attachments";
const NAME_BYTES: usize = 6;
const FIRST_LOOK_WITHIN: Duration = Duration::from_secs(60);

impl Workspace {
    /// A new place for one. git passes over the whole folder.
    pub async fn attachment_path(self: &Arc<Self>, name: &[u8]) -> Result<WsPath> {
        let folder = WsPath::parse(FOLDER)?;
        let own = [self.mark(), &new_id::<String>().as_bytes()[..NAME_BYTES]].concat();
        let path = folder.join(&own)?.join(name)?;
        let (sandbox, ignore) = (self.sandbox().await?, folder.join(b".gitignore")?);
        if Download::open(&sandbox, &ignore).await.is_err() {
            let mut upload = Upload::open(&sandbox, &ignore).await?;
            upload.push("*\n".into()).await?;
            self.save(upload, Precondition::None).await?;
        }
        Ok(path)
    }

    /// A fork, a snapshot or a linked folder can hold another workspace's, which its runs have sent.
    fn mark(&self) -> &[u8] {
        &self.info.id.as_str().as_bytes()[..NAME_BYTES]
    }

    pub(crate) async fn trim_attachments(&self, sandbox: &Arc<Sandbox>) {
        let every = self.services.retention / 4;
        let mut pause = every.min(FIRST_LOOK_WITHIN);
        while tokio::time::timeout(pause, sandbox.stopped()).await.is_err() {
            // Most workspaces have no such folder.
            let _ = self.remove_unsent(sandbox).await;
            pause = every;
        }
    }

    async fn remove_unsent(&self, sandbox: &Arc<Sandbox>) -> Result<()> {
        let list = FileRequest::List { path: WsPath::parse(FOLDER)?, after: Default::default() };
        let (listing, mut unsent) =
            (sandbox.call::<Listing>(Request::Files(list)).await?, Vec::new());
        let before = now_ms() - self.services.retention.as_millis() as i64;
        for entry in listing.entries.into_iter().filter(|entry| entry.modified_at < before) {
            let (name, path) = (entry.encoded_path.name(), &entry.encoded_path);
            if name.len() == 2 * NAME_BYTES
                && name.starts_with(self.mark())
                && !self.services.store.is_mentioned(&self.owner, &path.to_string()).await?
            {
                unsent.push(entry.encoded_path);
            }
        }
        let mut recorder = self.recorder(sandbox).await;
        if unsent.is_empty() || recorder.is_in_turn() {
            return Ok(());
        }
        recorder.record_others().await?;
        let delete = FileRequest::Manage(ManageRequest::Delete(unsent.clone()));
        sandbox.call::<()>(Request::Files(delete)).await?;
        let caption = Caption::new(AuthorKind::Unknown, "Removed attachments that were never sent");
        recorder.record_own(caption, unsent).await
    }
}
