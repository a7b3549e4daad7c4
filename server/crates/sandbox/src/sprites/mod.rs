//! The sprites.dev tier: a sprite for each workspace, which holds its files and runs its daemon.

mod api;
mod far_end;
mod tunnel;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use choir_api::{DiskCheckpoint, Limit, Tier, WorkspaceId};
use choir_daemon_rpc::{Result, SandboxError};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

pub use self::api::Account;
use self::api::{Api, failure, text_of};
pub use self::far_end::run_far_end;
use crate::bubblewrap::{self, Options};
use crate::{Launched, Provider, Role, Scratch};

const DATA: &str = "/home/sprite/.choir/workspaces";
const SHARED: &str = "/home/sprite/.choir/installed/shared";
const INSTALLED: &str = "/home/sprite/.choir/installed";
/// In a workspace's folder here, from before its sprite is made until that is destroyed. It holds
/// the sprite's name once that is known to exist.
pub const MARK: &str = "sprite";
/// Written just before a restore, so that its absence shows that the older disk is in place.
const RESTORING: &str = "/home/sprite/.choir/restoring";
const RESTORED_WITHIN: Duration = Duration::from_secs(180);

pub struct Sprites {
    api: Api,
    options: Options,
    limits: Vec<Limit>,
    /// Held while a sprite is made ready.
    turns: Mutex<HashMap<WorkspaceId, Weak<tokio::sync::Mutex<()>>>>,
}

fn name_of(workspace: &WorkspaceId) -> String {
    format!("choir-{workspace}")
}

fn path_of(workspace: &WorkspaceId) -> String {
    format!("/{}", name_of(workspace))
}

impl Sprites {
    pub fn new(account: Account, options: Options) -> io::Result<Self> {
        let (api, limits) = (
            Api::new(account).map_err(io::Error::other)?,
            options.caps.limits(bubblewrap::without_cgroups),
        );
        Ok(Self { api, options, limits, turns: Mutex::default() })
    }

    /// Newest first.
    pub async fn checkpoints(&self, workspace: &WorkspaceId) -> Result<Vec<DiskCheckpoint>> {
        if !self.mark(workspace).exists() {
            return Ok(Vec::new());
        }
        let mut all: Vec<DiskCheckpoint> =
            self.api.read(&format!("{}/checkpoints", path_of(workspace))).await?;
        let number = |one: &DiskCheckpoint| one.id.strip_prefix('v')?.parse::<u64>().ok();
        all.retain(|one| number(one).is_some());
        all.sort_by_key(|one| std::cmp::Reverse(number(one)));
        Ok(all)
    }

    pub async fn checkpoint(
        &self,
        workspace: &WorkspaceId,
        comment: &str,
    ) -> Result<DiskCheckpoint> {
        let before = self.checkpoints(workspace).await?;
        let request =
            self.api.request(Method::POST, &format!("{}/checkpoint", path_of(workspace)), &[]);
        self.api.follow(request.json(&json!({"comment": comment}))).await?;
        // The reply does not name it.
        let made = self.checkpoints(workspace).await?.into_iter().find(|one| !before.contains(one));
        made.ok_or_else(|| failure("made no checkpoint. Try again later."))
    }

    /// It ends every process in the sprite, and keeps nothing of what it replaces.
    pub async fn restore(
        &self,
        workspace: &WorkspaceId,
        checkpoint: &DiskCheckpoint,
    ) -> Result<()> {
        let (api, sprite, nonce) = (&self.api, path_of(workspace), generate_key());
        let query = [("path", RESTORING), ("workingDir", "/"), ("mkdirParents", "true")];
        api.send(
            api.request(Method::PUT, &format!("{sprite}/fs/write"), &query).body(nonce.clone()),
        )
        .await?;
        api.follow(api.request(
            Method::POST,
            &format!("{sprite}/checkpoints/{}/restore", checkpoint.id),
            &[],
        ))
        .await?;
        // The answer comes before the restart, which would wipe what was saved in between.
        let restarted = async {
            while !self
                .read(&sprite, RESTORING)
                .await
                .is_ok_and(|found| found.as_ref() != Some(&nonce))
            {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        };
        tokio::time::timeout(RESTORED_WITHIN, restarted).await.map_err(|_| {
            failure("has not finished the restore. Wait before you use this workspace.")
        })
    }

    async fn read(&self, sprite: &str, path: &str) -> Result<Option<String>> {
        let request = self.api.request(
            Method::GET,
            &format!("{sprite}/fs/read"),
            &[("path", path), ("workingDir", "/")],
        );
        match self.api.find(request).await? {
            Some(found) => text_of(found).await.map(Some),
            None => Ok(None),
        }
    }

    fn mark(&self, workspace: &WorkspaceId) -> PathBuf {
        self.options.workspaces.join(workspace.as_str()).join(MARK)
    }

    async fn turn(&self, workspace: &WorkspaceId) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(workspace).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(workspace.clone(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    async fn make_ready(&self, workspace: &WorkspaceId, may_create: bool) -> Result<()> {
        let (_alone, api, sprite, mark) =
            (self.turn(workspace).await, &self.api, path_of(workspace), self.mark(workspace));
        let (name, has_existed) =
            (name_of(workspace), mark.metadata().is_ok_and(|found| found.len() > 0));
        let note = |text: &str| {
            std::fs::create_dir_all(mark.with_file_name(""))
                .and_then(|()| std::fs::write(&mark, text))
                .map_err(SandboxError::start)
        };
        if api.find(api.request(Method::GET, &sprite, &[])).await?.is_none() {
            // An empty one in its place would be recorded as the deletion of every file.
            if has_existed || !may_create {
                return Err(failure(format!(
                    "no longer has the sprite {name}. Check whose `sprites_token` this is. If it was deleted, fork the newest checkpoint in History."
                )));
            }
            note("")?;
            api.send(
                api.request(Method::POST, "", &[])
                    .json(&json!({"name": name, "url_settings": {"auth": "sprite"}})),
            )
            .await?;
        }
        if !has_existed {
            note(&name)?;
        }
        // An empty list would open everything. It is read back, since nothing may run until it holds.
        let (policy, closed) =
            (format!("{sprite}/policy/network"), json!([{"domain": "*", "action": "deny"}]));
        api.send(api.request(Method::POST, &policy, &[]).json(&json!({"rules": closed}))).await?;
        if api.read::<Value>(&policy).await?["rules"] != closed {
            return Err(failure("did not close the sprite's network. Try again later."));
        }
        self.install(&sprite).await
    }

    async fn remove(&self, workspace: &WorkspaceId, folder: &str) -> Result<()> {
        if !self.mark(workspace).exists() {
            return Ok(());
        }
        let (folder, route) =
            (format!("{DATA}/{folder}"), format!("{}/fs/delete", path_of(workspace)));
        let query = [("path", &*folder), ("workingDir", "/"), ("recursive", "true")];
        self.api.find(self.api.request(Method::DELETE, &route, &query)).await.map(drop)
    }

    /// Unless the sprite has this build's files already.
    async fn install(&self, sprite: &str) -> Result<()> {
        let (api, (files, stamp)) = (&self.api, self.files().map_err(SandboxError::start)?);
        let file = |method, action: &str, name: &str, option| {
            let query = [
                ("path", &*format!("{INSTALLED}/{name}")),
                ("workingDir", "/"),
                (option, "true"),
                ("mode", "0755"),
            ];
            api.request(method, &format!("{sprite}/fs/{action}"), &query)
        };
        if self.read(sprite, &format!("{INSTALLED}/stamp")).await?.as_ref() == Some(&stamp) {
            return Ok(());
        }
        api.find(file(Method::DELETE, "delete", "", "recursive")).await?;
        for (name, source) in files {
            let content = tokio::fs::File::open(source).await.map_err(SandboxError::start)?;
            let content = tokio_util::io::ReaderStream::with_capacity(content, 1 << 20);
            api.send(
                file(Method::PUT, "write", &name, "mkdirParents")
                    .body(reqwest::Body::wrap_stream(content)),
            )
            .await?;
        }
        api.send(file(Method::PUT, "write", "stamp", "mkdirParents").body(stamp)).await.map(drop)
    }

    /// What a sprite needs, each with its name there, and a stamp that changes when any does.
    fn files(&self) -> io::Result<(Vec<(String, PathBuf)>, String)> {
        let mut files = vec![
            ("choir".into(), "/proc/self/exe".into()),
            ("bwrap".into(), bubblewrap::locate(&self.options.program)?),
        ];
        let mut stamp = DefaultHasher::new();
        for (_, program) in &files {
            let found = Path::metadata(PathBuf::as_path(program))?;
            (found.len(), found.modified()?).hash(&mut stamp);
        }
        for entry in walkdir::WalkDir::new(&self.options.shared).sort_by_file_name() {
            let path = entry?.into_path();
            if let (true, Ok(name)) = (path.is_file(), path.strip_prefix(&self.options.shared)) {
                std::fs::read(&path)?.hash(&mut stamp);
                files.push((format!("shared/{}", name.display()), path));
            }
        }
        Ok((files, format!("{:x}", stamp.finish())))
    }
}

impl Provider for Sprites {
    fn tier(&self) -> Tier {
        Tier::Sprites
    }

    fn limits(&self) -> &[Limit] {
        &self.limits
    }

    fn shared_folder(&self) -> &Path {
        bubblewrap::plan::SHARED.as_ref()
    }

    fn sprites(&self) -> Option<&Sprites> {
        Some(self)
    }

    /// Only asks, since a sprite made for a trial would cost money.
    fn check(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            self.api
                .send(self.api.request(Method::GET, "", &[("max_results", "1")]))
                .await
                .map(drop)
        })
    }

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>> {
        Box::pin(async {
            let (Role::Workspace { id: workspace, linked_folder: None, .. }
            | Role::Stage { workspace, .. }
            | Role::Mirror { into: Scratch { workspace, .. }, .. }
            | Role::Probe { own: Scratch { workspace, .. }, .. }) = &role
            else {
                return Err(SandboxError::start(
                    "A sprite cannot hold a linked folder. Choose another tier.",
                ));
            };
            self.make_ready(workspace, matches!(role, Role::Workspace { .. })).await?;
            let (sprite, caps) = (path_of(workspace), self.options.caps.clone());
            let password = generate_key();
            let order = far_end::Order {
                role,
                caps,
                bubblewrap: format!("{INSTALLED}/bwrap").into(),
                password,
            };
            tunnel::open(&self.api, &sprite, &format!("{INSTALLED}/choir"), &order).await
        })
    }

    fn discard_scratch<'a>(&'a self, scratch: &'a Scratch) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { self.remove(&scratch.workspace, &scratch.folder()).await })
    }

    fn discard<'a>(&'a self, role: &'a Role) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            match role {
                Role::Workspace { id, .. } if self.mark(id).exists() => {
                    let _alone = self.turn(id).await;
                    self.api.find(self.api.request(Method::DELETE, &path_of(id), &[])).await?;
                    std::fs::remove_file(self.mark(id)).map_err(SandboxError::start)
                }
                Role::Stage { workspace, release, .. } => {
                    self.remove(workspace, &crate::stage_folder(workspace, release)).await
                }
                _ => Ok(()),
            }
        })
    }
}
