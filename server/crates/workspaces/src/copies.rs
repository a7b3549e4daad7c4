//! Throwaway copies. A copy is a workspace of its own, whose changes can be merged back.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use choir_api::{Moment, UnmergedCopy, WsPath, headline, limits};
use choir_daemon_rpc::{PackSource, Packed, Part, Rescan, Sandbox, calls};
use choir_history::{History, Span};
use choir_store::StoredWorkspace;

use crate::context::{Context, repository_in};
use crate::creation::login_purpose;
use crate::{Result, Workspace, WorkspaceError, Workspaces, blank, register};

impl Workspaces {
    /// Its original and that one's other copies, or its own copies. Those that are out of reach are left out.
    pub(crate) async fn relatives(
        &self,
        Context { info, owner, .. }: &Context,
    ) -> Result<Vec<Arc<Workspace>>> {
        let (original, mut found) = (info.copy_of.as_ref().unwrap_or(&info.id), Vec::new());
        for one in self.list(owner).await? {
            if one.id != info.id && one.copy_of.as_ref().unwrap_or(&one.id) == original {
                found.extend(self.get(owner, &one.id).await.ok());
            }
        }
        Ok(found)
    }

    /// With the source's rules, environment and repository, and no files yet. `moved_to` is that
    /// repository's new address, if its host says that it was renamed.
    pub async fn blank_copy(
        &self,
        source: &Workspace,
        title: &str,
        moved_to: Option<String>,
    ) -> Result<Arc<Workspace>> {
        if source.info.copy_of.is_some() {
            return Err(WorkspaceError::BadRequest(
                "This workspace is a copy already. Run the task here, or in the original.".into(),
            ));
        }
        let mut new = StoredWorkspace {
            rules: Some(source.egress.rules()),
            environment: source.context.applied_environment(),
            ..blank(&headline(&format!("Copy: {title}")))?
        };
        new.info.copy_of = Some(source.info.id.clone());
        new.info.clone_url = moved_to.or(source.info.clone_url.clone());
        (new.info.tier, new.info.host) = (source.info.tier, self.services.this_host()?);
        let login =
            source.egress.repository.as_ref().and_then(|repository| repository.login.as_ref());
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
    pub async fn fill_from(&self, source: &Arc<Self>) -> Result<()> {
        let label = headline(&format!("Copied from {}", source.name().await?));
        let theirs = repository_in(&self.context.services.folder, &source.info.id);
        if source.probes.can_give_away() && source.info.tier == self.info.tier {
            self.take_base_of(source, theirs, &label).await?;
        } else {
            let from = source.sandbox().await?;
            let fill = async |to: Arc<Sandbox>| {
                let share =
                    move |history: &mut History| history.share_packs_of(&History::new(&theirs));
                self.context.with_history(share).await?;
                let part = |part| carry(&from, PackSource::Part(part), &to, part);
                tokio::try_join!(part(Part::Files), part(Part::Home))
            };
            self.files.as_person(&label, vec![WsPath::root()], fill).await?;
        }
        self.context.environment.lock().needs_setup = true;
        self.mark_base(&label).await
    }

    /// Its first checkpoint then reads no file, since history knows what a base holds.
    async fn take_base_of(&self, source: &Self, theirs: PathBuf, label: &str) -> Result<()> {
        let _stays_stopped = self.supervisor.hold_stopped().await;
        let folder = self.context.services.folder.join(self.info.id.as_str());
        let tree = source.probes.give_away(&folder).await?;
        let import = move |history: &mut History| {
            let theirs = History::new(&theirs);
            history.share_packs_of(&theirs).and_then(|()| history.import(&theirs, &[tree]))
        };
        self.context.with_history(import).await?;
        self.checkpointer.presume(tree, label).await;
        Ok(())
    }

    pub(crate) async fn mark_base(&self, label: &str) -> Result<()> {
        // Named, so that it is never thinned.
        let base = self.checkpoint(Some(label)).await?;
        let mut tx = self.context.services.store.write_for(&self.owner).await?;
        tx.set_copy_base(&self.info.id, &base.id).await?;
        Ok(tx.commit().await?)
    }

    /// As after a crash while it was being filled.
    pub async fn is_unfilled_copy(&self) -> Result<bool> {
        Ok(self.info.copy_of.is_some()
            && self.context.services.store.copy_base(&self.info.id).await?.is_none())
    }

    /// Whether anything in this copy has changed since it was filled.
    pub async fn holds_work(&self) -> Result<bool> {
        Ok(self.work().await?.is_some())
    }

    async fn work(&self) -> Result<Option<UnmergedCopy>> {
        let Some((base, tip)) = self.base_and_tip().await? else { return Ok(None) };
        let summary = self.context.with_history(move |history| history.summary(base, tip)).await?;
        let (mut files, git) = (summary.files, summary.git);
        let ignored =
            summary.unheld.into_iter().map(|(file, _)| file).filter(|file| !files.contains(file));
        files.extend(ignored.collect::<Vec<_>>());
        let more_files = files.drain(files.len().min(limits::PAGE_ITEMS)..).count() as u64;
        let is_any = !(files.is_empty() && git.is_empty());
        Ok(is_any.then(|| UnmergedCopy { workspace: self.info.clone(), files, more_files, git }))
    }

    /// What it was filled or updated with, and what it holds now. `None` if it never got its files.
    pub(crate) async fn base_and_tip(&self) -> Result<Option<Span>> {
        let Some(checkpoint_id) = self.context.services.store.copy_base(&self.info.id).await?
        else {
            return Ok(None);
        };
        let mut recorder = self.supervisor.recorder().await?;
        recorder.rescan = Rescan::Always;
        recorder.record_others().await?;
        let all = self.context.services.store.all_checkpoints(&self.info.id).await?;
        let checkpoint_id = crate::checkpointer::updated_base(&all).unwrap_or(checkpoint_id);
        Ok(Some((
            self.history.tree_at(&Moment { checkpoint_id, before: false }).await?,
            recorder.newest_tree().await?,
        )))
    }
}

/// Returns what was left out.
pub async fn carry(
    from: &Sandbox,
    what: PackSource,
    to: &Sandbox,
    part: Part,
) -> Result<Vec<String>> {
    let (mut packed, mut left_out) = (from.stream(calls::Pack(what)).await?.replies, Vec::new());
    let mut unpacking = to.stream(calls::Unpack(part)).await?;
    loop {
        match packed.next().await? {
            Packed::Chunk(chunk) if !chunk.is_empty() => unpacking.send(&chunk).await?,
            Packed::LeftOut(name) if left_out.len() < limits::PAGE_ITEMS => left_out.push(name),
            Packed::Chunk(_) | Packed::LeftOut(_) => {}
            Packed::Done => break,
        }
    }
    unpacking.send(&Bytes::new()).await?;
    unpacking.replies.wait().await?;
    Ok(left_out)
}
