//! Snapshots: a workspace with its home and caches, from which others start.

use std::io;
use std::path::Path;

use bytes::{Bytes, BytesMut};
use choir_api::{Event, Resource, Snapshot, SnapshotId, UserId, checked_name, headline};
use choir_base::{new_id, now_ms};
use choir_daemon_rpc::{CHUNK_BYTES, PackSource, Packed, Part, Sandbox, calls};
use tokio::fs::{self, File};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::removing::remove_folder;
use crate::{Result, Workspace, WorkspaceError, Workspaces};

const SNAPSHOTS_A_USER: usize = 50;
const LISTED_OMISSIONS: usize = 100;
const PARTS: [(Part, &str); 2] = [(Part::Files, "files.tar"), (Part::Home, "home.tar")];

fn not_saved(error: io::Error) -> WorkspaceError {
    WorkspaceError::Snapshot("saved", error)
}

impl Workspaces {
    pub async fn snapshots(&self, owner: &UserId) -> Result<Vec<Snapshot>> {
        Ok(self.services.store.snapshots(owner).await?)
    }

    pub async fn delete_snapshot(&self, owner: &UserId, id: &SnapshotId) -> Result<()> {
        let (snapshot, _) = self
            .services
            .store
            .snapshot(owner, id)
            .await?
            .ok_or(WorkspaceError::NotFound("snapshot"))?;
        self.services.require_here(self.services.store.snapshot_host(id).await?)?;
        let mut deleted =
            self.services.events.begin(owner, Event::SnapshotDeleted { snapshot }).await?;
        deleted.tx.delete_snapshot(id).await?;
        deleted.commit().await?;
        remove_folder(self.services.snapshots.join(id.as_str())).await;
        Ok(())
    }
}

impl Workspace {
    pub async fn save_snapshot(&self, name: Option<&str>) -> Result<Snapshot> {
        let name = checked_name(name.unwrap_or(&self.name().await?))?.into();
        if self.context.services.store.snapshots(&self.owner).await?.len() >= SNAPSHOTS_A_USER {
            return Err(WorkspaceError::TooMany(SNAPSHOTS_A_USER, "snapshots"));
        }
        let mut snapshot = Snapshot {
            id: new_id(),
            workspace_id: Some(self.info.id.clone()),
            name,
            bytes: 0,
            left_out: Vec::new(),
            created_at: now_ms(),
        };
        let folder = self.context.services.snapshots.join(snapshot.id.as_str());
        let aside = folder.with_extension("new");
        if let Err(error) = self.pack(&aside, &mut snapshot).await {
            remove_folder(aside).await;
            return Err(error);
        }
        fs::rename(aside, folder).await.map_err(not_saved)?;
        sync(&self.context.services.snapshots).await?;

        let event =
            Event::SnapshotSaved { workspace_id: self.info.id.clone(), snapshot: snapshot.clone() };
        let mut saved = self.context.services.events.begin(&self.owner, event).await?;
        saved
            .tx
            .insert_snapshot(
                &self.owner,
                &snapshot,
                &self.egress.rules(),
                self.context.services.node(),
            )
            .await?;
        saved
            .tx
            .set_snapshot_environment(&snapshot.id, self.context.applied_environment().as_ref())
            .await?;
        saved.commit().await?;
        Ok(snapshot)
    }

    async fn pack(&self, folder: &Path, snapshot: &mut Snapshot) -> Result<()> {
        let sandbox = self.sandbox().await?;
        fs::create_dir(folder).await.map_err(not_saved)?;
        let free = choir_base::free_bytes(folder).map_err(not_saved)?;
        // An archive spells out sparse files and hard links, so it can be larger than its source.
        let room = free
            .saturating_sub(self.context.services.free_floor_bytes)
            .min(self.context.most(Resource::Disk).saturating_mul(2));
        for (part, name) in PARTS {
            let mut file = File::create(folder.join(name)).await.map_err(not_saved)?;
            let mut replies = sandbox.stream(calls::Pack(PackSource::Part(part))).await?.replies;
            loop {
                match replies.next().await? {
                    Packed::Chunk(chunk) if snapshot.bytes + chunk.len() as u64 > room => {
                        return Err(not_saved(io::ErrorKind::StorageFull.into()));
                    }
                    Packed::Chunk(chunk) => {
                        snapshot.bytes += chunk.len() as u64;
                        file.write_all(&chunk).await.map_err(not_saved)?;
                    }
                    Packed::LeftOut(path) if snapshot.left_out.len() < LISTED_OMISSIONS => {
                        snapshot.left_out.push(headline(&path))
                    }
                    Packed::LeftOut(_) => {}
                    Packed::Done => break,
                }
            }
            file.flush().await.and(file.sync_all().await).map_err(not_saved)?;
        }
        snapshot.left_out.sort();
        sync(folder).await
    }

    pub(crate) async fn unpack(&self, snapshot: &Snapshot) -> Result<()> {
        let folder = self.context.services.snapshots.join(snapshot.id.as_str());
        let free = choir_base::free_bytes(&self.context.services.folder).unwrap_or(0);
        if snapshot.bytes > free.saturating_sub(self.context.services.free_floor_bytes) {
            return Err(WorkspaceError::Snapshot("opened", io::ErrorKind::StorageFull.into()));
        }
        self.context.environment.lock().needs_setup = true;
        self.files
            .as_person(
                &format!("From the snapshot {}", snapshot.name),
                vec![choir_api::WsPath::root()],
                async |sandbox| {
                    let parts =
                        PARTS.map(|(part, name)| send_archive(&sandbox, part, folder.join(name)));
                    futures::future::try_join_all(parts).await.map(drop)
                },
            )
            .await
    }
}

async fn send_archive(sandbox: &Sandbox, part: Part, archive: std::path::PathBuf) -> Result<()> {
    let unreadable = |error| WorkspaceError::Snapshot("opened", error);
    let mut file = tokio::io::BufReader::with_capacity(
        16 * CHUNK_BYTES,
        File::open(archive).await.map_err(unreadable)?,
    );
    let mut exchange = sandbox.stream(calls::Unpack(part)).await?;
    loop {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        let length = file.read_buf(&mut chunk).await.map_err(unreadable)?;
        exchange.send(&Bytes::from(chunk)).await?;
        if length == 0 {
            return Ok(exchange.replies.wait().await?);
        }
    }
}

async fn sync(folder: &Path) -> Result<()> {
    File::open(folder).await.map_err(not_saved)?.sync_all().await.map_err(not_saved)
}
