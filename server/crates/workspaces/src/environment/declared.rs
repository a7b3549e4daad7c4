//! Reading what a workspace's files declare.

use choir_api::{Declaration, Moment, WsPath, limits};
use choir_daemon_rpc::{FaultKind, SandboxError};
use choir_manifest::{FILE, Manifest, devcontainer};
use futures::TryStreamExt;

use super::Environment;
use crate::{Download, HistoryReader, Result, WorkspaceError};

const MOST_BYTES: u64 = limits::MANIFEST_BYTES as u64 + 1;

pub fn digest_of(declared: Option<&Declaration>) -> String {
    choir_base::secret_hash(
        &serde_json::json!(declared.unwrap_or(&Declaration::default())).to_string(),
    )
}

impl Environment {
    /// The inner error is a mistake in the file. `[environment]` wins over a devcontainer.json.
    pub(super) async fn declared(
        &self,
    ) -> Result<std::result::Result<Option<Declaration>, String>> {
        let manifest =
            match self.read(FILE).await?.map(|content| Manifest::parse(&content)).transpose() {
                Ok(manifest) => manifest.unwrap_or_default(),
                Err(mistake) => return Ok(Err(mistake.to_string())),
            };
        let mut declared = manifest.environment;
        for file in devcontainer::FILES {
            let Some(content) = self.read(file).await? else { continue };
            if let Some(earlier) = &mut declared {
                earlier
                    .unsupported
                    .push(format!("{file} is not used, since this file comes first."));
                continue;
            }
            let text =
                choir_text::decode(&content).filter(|_| content.len() <= limits::MANIFEST_BYTES);
            let text = text.ok_or(format!("{file} must be text, of 64 KiB at most."));
            match text.and_then(|(text, _)| devcontainer::parse(file, &text)) {
                Ok(read) => declared = Some(read),
                Err(mistake) => return Ok(Err(mistake)),
            }
        }
        if !manifest.services.is_empty() {
            let only_services = || Declaration { source: FILE.into(), ..Declaration::default() };
            declared.get_or_insert_with(only_services).services.extend(manifest.services);
        }
        Ok(Ok(declared))
    }

    /// From history while the sandbox is stopped, so that asking does not start it.
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let (path, history) =
            (WsPath::parse_mounted(path)?, HistoryReader { context: self.context.clone() });
        let read = async {
            if let Some(sandbox) = self.supervisor.if_running().await {
                let file = Download::open(&sandbox, &path).await?;
                let size = file.info.size.min(MOST_BYTES);
                return Ok(file.stream(0..size).await?.try_collect::<Vec<_>>().await?.concat());
            }
            let newest =
                history.newest_checkpoint().await?.ok_or(WorkspaceError::NotFound("checkpoint"))?;
            history
                .file_at(
                    &Moment { checkpoint_id: newest.id, before: false },
                    path.clone(),
                    MOST_BYTES,
                )
                .await
        };
        match read.await {
            Err(WorkspaceError::NotFound(_)) => Ok(None),
            Err(WorkspaceError::Sandbox(SandboxError::Fault(fault)))
                if fault.kind != FaultKind::Io =>
            {
                Ok(None)
            }
            content => content.map(Some),
        }
    }
}
