//! Throwaway copies. A copy is a workspace of its own, whose changes can be merged back.

use std::sync::Arc;

use bytes::Bytes;
use choir_api::{AuthorKind, Moment, RewindRequest, Rewound, RunId, WsPath, headline};
use choir_daemon::protocol::{FileRequest, Packed, Part, Request};
use choir_history::{Goal, History, Span};
use choir_sandbox::Sandbox;
use choir_store::StoredWorkspace;

use crate::creation::login_purpose;
use crate::ledger::{Caption, repository_in};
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
        self.as_person(&label, vec![WsPath::root()], async |to| {
            tokio::try_join!(carry(&from, &to, Part::Files), carry(&from, &to, Part::Home))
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

    /// Whether anything in this copy has changed since it was filled.
    pub async fn holds_work(self: &Arc<Self>) -> Result<bool> {
        let Some((base, tip)) = self.base_and_tip().await? else { return Ok(false) };
        self.with_history(move |history| Ok(!history.changes(base, tip)?.is_empty())).await
    }

    async fn base_and_tip(self: &Arc<Self>) -> Result<Option<Span>> {
        let Some(base) = self.services.store.copy_base(&self.info.id).await? else {
            return Ok(None);
        };
        let tree_at =
            async |checkpoint_id| self.tree_at(&Moment { checkpoint_id, before: false }).await;
        Ok(Some((tree_at(base).await?, tree_at(self.checkpoint(None).await?.id).await?)))
    }

    /// Applies all that changed in `copy` since it was taken, as one checkpoint of `run`.
    pub async fn merge(
        self: &Arc<Self>,
        copy: &Arc<Self>,
        run: Option<RunId>,
        title: &str,
        request: RewindRequest,
    ) -> Result<Rewound> {
        let unfilled = || {
            WorkspaceError::BadRequest(
                "The copy never got its files, so there is nothing to merge. Drop it.".into(),
            )
        };
        let (base, tip) = copy.base_and_tip().await?.ok_or_else(unfilled)?;
        // Before the import, so that no prune takes what was imported.
        let recorder = self.recorder(&self.sandbox().await?).await;
        let theirs = repository_in(&self.services.folder, &copy.info.id);
        self.with_history(move |history| history.import(&History::new(&theirs), &[base, tip]))
            .await?;
        let caption = Caption::new(AuthorKind::Agent, &format!("Merged: {title}")).of_run(run);
        recorder.reach(Goal::Reverse(vec![(tip, base)]), caption, request).await
    }
}

async fn carry(from: &Sandbox, to: &Sandbox, part: Part) -> Result<()> {
    let mut packed = from.open(Request::Files(FileRequest::Pack(part))).await?.replies;
    let mut unpacking = to.open(Request::Files(FileRequest::Unpack(part))).await?;
    loop {
        match packed.next().await? {
            Packed::Chunk(chunk) if !chunk.is_empty() => unpacking.send(&chunk).await?,
            Packed::Chunk(_) | Packed::LeftOut(_) => {}
            Packed::Done => break,
        }
    }
    unpacking.send(&Bytes::new()).await?;
    Ok(unpacking.replies.wait().await?)
}
