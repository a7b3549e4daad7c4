//! Files, as the person reads and writes them. Each write gets a checkpoint before and after.

mod attachments;
mod drive;
mod hunks;
mod manage;
mod passed_file;
mod programs;
mod transfers;

use std::sync::Arc;

use bytes::Bytes;
use choir_api::{AuthorKind, WsPath};
use choir_daemon_rpc::calls::{self, Call, Never};
use choir_daemon_rpc::{Listing, Precondition, Sandbox, Written};

pub use self::attachments::trim_attachments;
pub use self::transfers::{Download, Upload};
use crate::checkpointer::{Caption, is_overfull};
use crate::context::Context;
use crate::{Result, Supervisor, WorkspaceError};

pub struct Files {
    pub(crate) context: Arc<Context>,
    pub(crate) supervisor: Arc<Supervisor>,
    /// Taken before any other lock.
    pub(crate) programs: tokio::sync::Mutex<()>,
}

impl Files {
    pub async fn list(&self, path: &WsPath, after: &[u8]) -> Result<Listing> {
        let request = calls::List { path: path.clone(), after: Bytes::copy_from_slice(after) };
        Ok(self.supervisor.lease().await?.call(request).await?)
    }

    pub async fn save(&self, upload: Upload, precondition: Precondition) -> Result<Written> {
        self.save_as(AuthorKind::User, upload, precondition).await
    }

    pub(crate) async fn save_as(
        &self,
        author: AuthorKind,
        upload: Upload,
        precondition: Precondition,
    ) -> Result<Written> {
        let caption = Caption::new(author, &format!("Saved {}", upload.path));
        let may_lower_file_count = upload.path.as_bytes() == b".choirignore";
        self.attributed(
            Caption { may_lower_file_count, ..caption },
            vec![upload.path.clone()],
            async |sandbox| upload.commit_in(&sandbox, precondition).await,
        )
        .await
    }

    /// New files, as one checkpoint.
    pub async fn fill(&self, label: &str, files: Vec<(&str, String)>) -> Result<()> {
        self.as_person(label, vec![WsPath::root()], async move |sandbox| {
            for (path, text) in files {
                let mut upload = Upload::open(&sandbox, &WsPath::parse_mounted(path)?).await?;
                upload.push(text.into()).await?;
                upload.commit(Precondition::Absent).await?;
            }
            Ok(())
        })
        .await
    }

    /// For a while, the owner's desktops hear of changes to the file.
    pub async fn watch_around(&self, path: &WsPath) -> Result<()> {
        Ok(self.supervisor.lease().await?.call(calls::WatchAround(path.clone())).await?)
    }

    pub async fn make_folder(&self, path: &WsPath) -> Result<()> {
        let caption = Caption::new(AuthorKind::User, &format!("Made the folder {path}"));
        self.change(caption, vec![path.clone()], calls::MakeFolder(path.clone())).await
    }

    pub async fn remove(&self, path: &WsPath) -> Result<()> {
        let caption = Caption::new(AuthorKind::User, &format!("Deleted {path}"));
        let caption = Caption { may_lower_file_count: true, ..caption };
        self.change(caption, vec![path.clone()], calls::Remove(path.clone())).await
    }

    pub async fn rename(&self, from: &WsPath, to: &WsPath) -> Result<()> {
        let caption = Caption::new(AuthorKind::User, &format!("Moved {from} to {to}"));
        let call = calls::Move { from: from.clone(), to: to.clone() };
        self.change(caption, vec![from.clone(), to.clone()], call).await
    }

    async fn change(
        &self,
        caption: Caption,
        paths: Vec<WsPath>,
        call: impl Call<Reply = (), Output = Never>,
    ) -> Result<()> {
        self.attributed(caption, paths, async |sandbox| Ok(sandbox.call(call).await?)).await
    }

    /// For slow work, such as a clone, which Stop and Destroy cut short.
    pub async fn as_person<T>(
        &self,
        label: &str,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let stopped = self.supervisor.interrupts.slow_work();
        self.attributed(Caption::new(AuthorKind::User, label), paths, async move |sandbox| {
            stopped.run_until_cancelled(write(sandbox)).await.ok_or(WorkspaceError::Stopped)?
        })
        .await
    }

    /// `write` changes only what is at or beneath `paths`.
    pub(crate) async fn attributed<T>(
        &self,
        caption: Caption,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let mut recorder = self.supervisor.recorder().await?;
        let may_lower_file_count = caption.may_lower_file_count;
        let excuse = |outcome: Result<()>| {
            if may_lower_file_count && is_overfull(&outcome) { Ok(()) } else { outcome }
        };
        excuse(recorder.record_others().await)?;
        let written = write(recorder.sandbox.clone()).await?;
        excuse(recorder.record_own(caption, paths).await)?;
        Ok(written)
    }
}
