//! Terminals. The daemon owns them; their bytes pass through the server and are not kept.

use std::sync::Arc;

use choir_api::{Terminal, TerminalId, TerminalSize};
use choir_daemon::protocol::{Request, TerminalRequest};
use choir_sandbox::Exchange;
use choir_store::new_id;

use crate::{Result, Workspace};

impl Workspace {
    pub async fn open_terminal(self: &Arc<Self>, size: TerminalSize) -> Result<Terminal> {
        let id: TerminalId = new_id();
        self.ask(TerminalRequest::Open(id.clone(), size)).await?.replies.next::<()>().await?;
        Ok(Terminal { id })
    }

    pub async fn terminals(self: &Arc<Self>) -> Result<Vec<Terminal>> {
        let ids: Vec<TerminalId> = self.ask(TerminalRequest::List).await?.replies.next().await?;
        Ok(ids.into_iter().map(|id| Terminal { id }).collect())
    }

    pub async fn close_terminal(self: &Arc<Self>, id: TerminalId) -> Result<()> {
        Ok(self.ask(TerminalRequest::Close(id)).await?.replies.next().await?)
    }

    /// What closing it would end, beside its shell.
    pub async fn terminal_programs(self: &Arc<Self>, id: TerminalId) -> Result<Vec<String>> {
        Ok(self.ask(TerminalRequest::Programs(id)).await?.replies.next().await?)
    }

    /// The exchange then carries the terminal's input and output.
    pub async fn attach_terminal(self: &Arc<Self>, id: TerminalId) -> Result<Exchange> {
        let mut exchange = self.ask(TerminalRequest::Attach(id)).await?;
        exchange.replies.next::<()>().await?;
        Ok(exchange)
    }

    async fn ask(self: &Arc<Self>, request: TerminalRequest) -> Result<Exchange> {
        Ok(self.sandbox().await?.open(Request::Terminal(request)).await?)
    }
}
