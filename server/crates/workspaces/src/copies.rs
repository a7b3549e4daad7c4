//! Throwaway copies. A copy is a workspace of its own, whose changes can be merged back.

use std::sync::Arc;

use bytes::Bytes;
use choir_api::{Moment, UnmergedCopy, WsPath, headline, limits};
use choir_daemon::protocol::{FileRequest, Packed, Part, Request, Rescan};
use choir_history::{History, Span};
use choir_sandbox::Sandbox;
use choir_store::StoredWorkspace;

use crate::creation::login_purpose;
use crate::ledger::repository_in;
use crate::{Result, Workspace, WorkspaceError, Workspaces, blank, register};

impl Workspaces {
    /// With the source's rules and repository, and no files yet.
    pub async fn blank_copy(&self, source: &Workspace, title: &str) -> Result<Arc<Workspace>> {
        if source.info.copy_of.is_some() {
            return Err(WorkspaceError::BadRequest(
                "This workspace is a copy already. Run the task here, or in the original.".into(),
            ));
        }
        let mut new = StoredWorkspace {
            rules: Some(source.rules()),
            ..blank(&headline(&format!("Copy: {title}")))?
        };
        new.info.copy_of = Some(source.info.id.clone());
        new.info.clone_url = source.info.clone_url.clone();
        (new.info.tier, new.info.host) = (source.info.tier, self.services.this_host()?);
        let login = source.repository.as_ref().and_then(|repository| repository.login.as_ref());
        new.sealed_login =
            login.map(|login| self.services.vault.seal(login, &login_purpose(&new.info)));
        register(&self.services.store, &self.services.events, &source.owner, &new).await?;
        self.get(&source.owner, &new.info.id).await
    }

    pub async fn copies_of(&self, source: &Workspace) -> Result<Vec<Arc<Workspace>>> {
        let mut copies = Vec::new();
        for one in self.list(&source.owner).await? {
            if one.copy_of.as_ref() == Some(&source.info.id) {
                copies.push(self.get(&source.owner, &one.id).await?);
            }
        }
        Ok(copies)
    }

    /// Of a copy, its own work. Of an original, that of its copies.
    pub async fn unmerged(&self, workspace: &Arc<Workspace>) -> Result<Vec<UnmergedCopy>> {
        let copies = match workspace.info.copy_of {
            Some(_) => vec![workspace.clone()],
            None => self.copies_of(workspace).await?,
        };
        let mut all = Vec::new();
        for copy in copies {
            all.extend(copy.work().await?);
        }
        Ok(all)
    }

    pub async fn source_of(&self, copy: &Workspace) -> Result<Arc<Workspace>> {
        let not_one =
            || WorkspaceError::BadRequest("This workspace is not a copy of another.".into());
        self.get(&copy.owner, copy.info.copy_of.as_ref().ok_or_else(not_one)?).await
    }
}

impl Workspace {
    /// Takes what a snapshot would: caches and installed tools too, and no logins.
    pub async fn fill_from(self: &Arc<Self>, source: &Arc<Self>) -> Result<()> {
        let (from, label) =
            (source.sandbox().await?, headline(&format!("Copied from {}", source.info.name)));
        let theirs = repository_in(&self.services.folder, &source.info.id);
        self.as_person(&label, vec![WsPath::root()], async |to| {
            self.with_history(move |history| history.share_packs_of(&History::new(&theirs)))
                .await?;
            let part = |part| carry(&from, FileRequest::Pack(part), &to, part);
            tokio::try_join!(part(Part::Files), part(Part::Home))
        })
        .await?;
        self.mark_base(&label).await
    }

    pub(crate) async fn mark_base(self: &Arc<Self>, label: &str) -> Result<()> {
        // Named, so that it is never thinned.
        let base = self.checkpoint(Some(label)).await?;
        let mut tx = self.services.store.write().await?;
        tx.set_copy_base(&self.info.id, &base.id).await?;
        Ok(tx.commit().await?)
    }

    /// As after a crash while it was being filled.
    pub async fn is_unfilled_copy(&self) -> Result<bool> {
        Ok(self.info.copy_of.is_some()
            && self.services.store.copy_base(&self.info.id).await?.is_none())
    }

    /// Whether anything in this copy has changed since it was filled.
    pub async fn holds_work(self: &Arc<Self>) -> Result<bool> {
        Ok(self.work().await?.is_some())
    }

    async fn work(self: &Arc<Self>) -> Result<Option<UnmergedCopy>> {
        let Some((base, tip)) = self.base_and_tip().await? else { return Ok(None) };
        let summary = self.with_history(move |history| history.summary(base, tip)).await?;
        let (mut files, git) = (summary.files, summary.git);
        let ignored =
            summary.unheld.into_iter().map(|(file, _)| file).filter(|file| !files.contains(file));
        files.extend(ignored.collect::<Vec<_>>());
        let more_files = files.drain(files.len().min(limits::PAGE_ITEMS)..).count() as u64;
        let is_any = !(files.is_empty() && git.is_empty());
        Ok(is_any.then(|| UnmergedCopy { workspace: self.info.clone(), files, more_files, git }))
    }

    /// What it was filled with, and what it holds now. `None` if it never got its files.
    pub(crate) async fn base_and_tip(self: &Arc<Self>) -> Result<Option<Span>> {
        let Some(checkpoint_id) = self.services.store.copy_base(&self.info.id).await? else {
            return Ok(None);
        };
        let mut recorder = self.live_recorder().await?;
        recorder.rescan = Rescan::Always;
        recorder.record_others().await?;
        Ok(Some((
            self.tree_at(&Moment { checkpoint_id, before: false }).await?,
            recorder.newest_tree().await?,
        )))
    }

    /// Its original and that one's other copies, or its own copies. Those that are out of reach are left out.
    pub(crate) async fn relatives(&self) -> Result<Vec<Arc<Self>>> {
        let (Some(all), mut found) = (self.all.upgrade(), Vec::new()) else {
            return Ok(Vec::new());
        };
        let original = self.info.copy_of.as_ref().unwrap_or(&self.info.id);
        for one in all.list(&self.owner).await? {
            if one.id != self.info.id && one.copy_of.as_ref().unwrap_or(&one.id) == original {
                found.extend(all.get(&self.owner, &one.id).await.ok());
            }
        }
        Ok(found)
    }
}

/// Returns what was left out.
pub async fn carry(
    from: &Sandbox,
    what: FileRequest,
    to: &Sandbox,
    part: Part,
) -> Result<Vec<String>> {
    let (mut packed, mut left_out) = (from.open(Request::Files(what)).await?.replies, Vec::new());
    let mut unpacking = to.open(Request::Files(FileRequest::Unpack(part))).await?;
    loop {
        match packed.next().await? {
            Packed::Chunk(chunk) if !chunk.is_empty() => unpacking.send(&chunk).await?,
            Packed::LeftOut(name) if left_out.len() < limits::PAGE_ITEMS => left_out.push(name),
            Packed::Chunk(_) | Packed::LeftOut(_) => {}
            Packed::Done => break,
        }
    }
    unpacking.send(&Bytes::new()).await?;
    unpacking.replies.wait::<()>().await?;
    Ok(left_out)
}
