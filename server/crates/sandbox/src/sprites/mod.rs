//! The sprites.dev tier: a sprite for each workspace, which holds its files and runs its daemon.

mod api;
mod far_end;
mod tunnel;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use choir_api::{DiskCheckpoint, Limit, Tier, WorkspaceId};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

pub use self::api::Account;
use self::api::{Api, failure, text_of};
pub use self::far_end::run_far_end;
use crate::bubblewrap::{self, Options};
use crate::{Launched, Provider, Result, Role, SandboxError};

const DATA: &str = "/home/sprite/.choir/workspaces";
const SHARED: &str = "/home/sprite/.choir/installed/shared";
const INSTALLED: &str = "/home/sprite/.choir/installed";
/// In a workspace's folder here, from before its sprite is made until that is destroyed.
const MARK: &str = "sprite";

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
        let path = format!("{}/checkpoints/{}/restore", path_of(workspace), checkpoint.id);
        self.api.follow(self.api.request(Method::POST, &path, &[])).await
    }

    fn mark(&self, workspace: &WorkspaceId) -> PathBuf {
        self.options.workspaces.join(workspace.as_str()).join(MARK)
    }

    async fn make_ready(&self, workspace: &WorkspaceId) -> Result<()> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(workspace).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(workspace.clone(), Arc::downgrade(&turn));
            turn
        };
        let (_alone, api, sprite, mark) =
            (turn.lock().await, &self.api, path_of(workspace), self.mark(workspace));
        std::fs::create_dir_all(mark.with_file_name(""))
            .and_then(|()| std::fs::write(&mark, name_of(workspace)))
            .map_err(SandboxError::start)?;
        if api.find(api.request(Method::GET, &sprite, &[])).await?.is_none() {
            let new = json!({"name": name_of(workspace), "url_settings": {"auth": "sprite"}});
            api.send(api.request(Method::POST, "", &[]).json(&new)).await?;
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
        let read = [("path", &*format!("{INSTALLED}/stamp")), ("workingDir", "/")];
        if let Some(found) =
            api.find(api.request(Method::GET, &format!("{sprite}/fs/read"), &read)).await?
            && text_of(found).await? == stamp
        {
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
            let (Role::Workspace { id: workspace, linked_folder: None }
            | Role::Stage { workspace, .. }) = &role
            else {
                return Err(SandboxError::start(
                    "A sprite cannot hold a linked folder. Choose another tier.",
                ));
            };
            self.make_ready(workspace).await?;
            let (sprite, caps) = (path_of(workspace), self.options.caps.clone());
            let password = tokio_tungstenite::tungstenite::handshake::client::generate_key();
            let order = far_end::Order {
                role,
                caps,
                bubblewrap: format!("{INSTALLED}/bwrap").into(),
                password,
            };
            tunnel::open(&self.api, &sprite, &format!("{INSTALLED}/choir"), &order).await
        })
    }

    fn discard<'a>(&'a self, role: &'a Role) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let request = match role {
                Role::Workspace { id, .. } if self.mark(id).exists() => {
                    self.api.request(Method::DELETE, &path_of(id), &[])
                }
                Role::Stage { workspace, release } if self.mark(workspace).exists() => {
                    let folder = format!("{DATA}/{}", crate::stage_folder(workspace, release));
                    let query = [("path", &*folder), ("workingDir", "/"), ("recursive", "true")];
                    self.api.request(
                        Method::DELETE,
                        &format!("{}/fs/delete", path_of(workspace)),
                        &query,
                    )
                }
                _ => return Ok(()),
            };
            self.api.find(request).await.map(drop)
        })
    }
}
