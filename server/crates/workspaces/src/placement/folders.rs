//! Carrying a closed workspace's folder, a snapshot's or a root's, to another node.
//!
//! tar follows no link, and keeps modes, times, hard links and holes. What it reads has no writer.

use std::io;
use std::path::Path;
use std::process::Stdio;

use axum::body::Body;
use axum::extract::Request;
use choir_api::{Host, Snapshot, headline};
use choir_base::ProcessGroup;
use choir_cluster::Cluster;
use futures::TryStreamExt;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::removing::remove_folder;
use crate::{Result, Services, WorkspaceError, Workspaces};

pub const ROUTE: &str = "/folders/{kind}/{id}";
pub const WORKSPACES: &str = "workspaces";
pub const ROOTS: &str = "roots";
const SNAPSHOTS: &str = "snapshots";
const CHUNK_BYTES: usize = 256 * 1024;

fn tar(mut tar: Command, folder: &Path, flags: &[&str]) -> io::Result<ProcessGroup> {
    std::fs::create_dir_all(folder)?;
    tar.env_remove("TAR_OPTIONS")
        .arg("--directory")
        .arg(folder)
        .args(["--numeric-owner", "--file=-"])
        .args(flags);
    ProcessGroup::spawn(tar.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
}

async fn ended(mut tar: ProcessGroup) -> io::Result<()> {
    let mut said = Vec::new();
    tar.leader.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?.read_to_end(&mut said).await?;
    let failure = || io::Error::other(headline(&String::from_utf8_lossy(&said)));
    tar.leader.wait().await?.success().then_some(()).ok_or_else(failure)
}

impl Services {
    pub(crate) async fn send_folder(
        &self,
        cluster: &Cluster,
        to: &Host,
        kind: &str,
        folder: &Path,
    ) -> Result<()> {
        let mut packing = tar(
            self.tiers.local.as_owner("tar"),
            folder,
            &["--create", "--sparse", "--format=posix", "."],
        )
        .map_err(WorkspaceError::NotMoved)?;
        let archive =
            packing.leader.stdout.take().map(|archive| {
                Body::from_stream(ReaderStream::with_capacity(archive, CHUNK_BYTES))
            });
        let request = Request::put(format!(
            "/folders/{kind}/{}",
            folder.file_name().unwrap_or_default().display()
        ))
        .body(archive.unwrap_or_default());
        let request = request.map_err(|error| WorkspaceError::NotMoved(io::Error::other(error)))?;
        let sent = async { Ok(cluster.exchange::<()>(to, request).await?) };
        tokio::try_join!(sent, async { ended(packing).await.map_err(WorkspaceError::NotMoved) })
            .map(drop)
    }
}

impl Workspaces {
    pub async fn hand_over_snapshot(&self, snapshot: &Snapshot, to: &Host) -> Result<()> {
        let Some(cluster) = &self.services.cluster else { return Ok(()) };
        let folder = self.services.snapshots.join(snapshot.id.as_str());
        self.services.send_folder(cluster, to, SNAPSHOTS, &folder).await?;
        let mut tx = self.services.store.write_for_key(snapshot.id.as_str()).await?;
        tx.move_snapshot(&snapshot.id, &to.id).await?;
        tx.commit().await?;
        remove_folder(folder).await;
        Ok(())
    }

    /// It is on disk when this returns. Only the node that holds it may send it.
    pub async fn receive(
        &self,
        from: &choir_api::NodeId,
        kind: &str,
        id: String,
        archive: Body,
        given_up: tokio_util::sync::CancellationToken,
    ) -> Result<()> {
        let services = &self.services;
        let parent = match kind {
            WORKSPACES => &services.folder,
            ROOTS => &services.roots.folder,
            _ => &services.snapshots,
        };
        let check_holder = async || {
            let holder = match kind {
                // It is nobody's in the database, and is never replaced.
                ROOTS if !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    return Ok(());
                }
                WORKSPACES => services.store.host_of(&id.clone().into()).await,
                _ => services.store.snapshot_host(&id.clone().into()).await,
            };
            let is_theirs = holder
                .map_err(io::Error::other)?
                .is_some_and(|holder| holder.id == *from && Some(from) != services.node());
            is_theirs.then_some(()).ok_or(io::Error::other("its sender does not hold it"))
        };
        check_holder().await.map_err(WorkspaceError::NotMoved)?;
        let (folder, aside) =
            (parent.join(&id), parent.join(format!("{id}.{}", choir_base::new_id::<String>())));
        let unpack = async {
            let mut unpacking = tar(
                Command::new("tar"),
                &aside,
                &["--extract", "--preserve-permissions", "--warning=no-timestamp"],
            )?;
            let mut input = unpacking.leader.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let mut archive =
                StreamReader::new(archive.into_data_stream().map_err(io::Error::other));
            let (copied, unpacked) = tokio::join!(
                async move { tokio::io::copy_buf(&mut archive, &mut input).await },
                ended(unpacking)
            );
            unpacked.and(copied)?;
            // A second attempt may have overtaken this one, and be in use by now.
            let _alone = self.receiving.lock().await;
            check_holder().await?;
            if given_up.is_cancelled() {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
            if kind == ROOTS && services.roots.has(&id) {
                return Ok(());
            }
            // What an earlier move left, when it was cut short.
            remove_folder(folder.clone()).await;
            std::fs::rename(&aside, &folder)?;
            let parent = std::fs::File::open(parent)?;
            tokio::task::spawn_blocking(move || rustix::fs::syncfs(parent)).await??;
            if kind == ROOTS { services.roots.load(&folder).map(drop) } else { Ok(()) }
        };
        let outcome = unpack.await;
        remove_folder(aside).await;
        outcome.map_err(WorkspaceError::NotMoved)
    }
}
