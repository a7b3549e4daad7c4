//! Terminals. The daemon owns them; their bytes pass through the server and are not kept.

use std::sync::Arc;

use choir_api::{Terminal, TerminalId, TerminalSize};
use choir_base::new_id;
use choir_daemon_rpc::{Exchange, calls};

use crate::{Result, Supervisor};

pub struct Terminals(pub(crate) Arc<Supervisor>);

impl Terminals {
    pub async fn open(&self, size: TerminalSize) -> Result<Terminal> {
        let id: TerminalId = new_id();
        self.0.lease().await?.call(calls::OpenTerminal { id: id.clone(), size }).await?;
        Ok(Terminal { id })
    }

    pub async fn list(&self) -> Result<Vec<Terminal>> {
        let ids = self.0.lease().await?.call(calls::ListTerminals).await?;
        Ok(ids.into_iter().map(|id| Terminal { id }).collect())
    }

    pub async fn close(&self, id: TerminalId) -> Result<()> {
        Ok(self.0.lease().await?.call(calls::CloseTerminal(id)).await?)
    }

    /// What closing it would end, beside its shell.
    pub async fn programs(&self, id: TerminalId) -> Result<Vec<String>> {
        Ok(self.0.lease().await?.call(calls::TerminalPrograms(id)).await?)
    }

    pub async fn attach(&self, id: TerminalId) -> Result<Exchange<calls::AttachTerminal>> {
        Ok(self.0.lease().await?.open(calls::AttachTerminal(id)).await?.1)
    }
}
