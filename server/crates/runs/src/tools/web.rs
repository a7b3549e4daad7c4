//! The `fetch` and `browser` tools. Both run in the sandbox, so the gate sees all that they reach.

use std::time::Duration;

use choir_api::limits;
use choir_daemon_rpc::helper::BrowserRequest;
use choir_workspaces::Execution;

use super::helper::Helper;
use super::{Outcome, Toolbox, mistake};
use crate::{Result, RunError};

const BROWSER_WITHIN: Duration = Duration::from_secs(180);
const URL_BYTES: usize = 8000;

impl Toolbox {
    pub(super) async fn fetch(&self, url: &str, call: u32) -> Result<Outcome> {
        if url.len() > URL_BYTES || url.contains('\0') {
            return mistake(format!("A URL can be {URL_BYTES} bytes, with no NUL."));
        }
        let spec =
            self.own_command(&call.to_string(), &["fetch", url], limits::EXEC_DEFAULT_TIMEOUT_MS);
        let reply = Execution::start(&self.sandbox, spec).await?.reply();
        let reply = self.stop.run_until_cancelled(reply).await.ok_or(RunError::Stopped)??;
        match reply.exit_code {
            0 if reply.truncated => {
                Ok((reply.stdout + "\n[The rest of the page is left out.]").into())
            }
            0 => Ok(reply.stdout.into()),
            _ if reply.timed_out => mistake("The page did not arrive in 2 minutes."),
            _ => mistake(reply.stderr.trim()),
        }
    }

    pub(super) async fn browse(&self, request: &BrowserRequest, call: u32) -> Result<Outcome> {
        let mut slot = self.browser.lock().await;
        let helper = match slot.take().filter(Helper::is_running) {
            Some(helper) => helper,
            None => self.start_helper("browser", &call.to_string()).await?,
        };
        Ok(self.ask_helper(slot.insert(helper), request, BROWSER_WITHIN).await?.into())
    }
}
