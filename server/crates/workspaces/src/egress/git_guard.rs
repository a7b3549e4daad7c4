//! The host's side of the guard in a linked folder: it asks the person what the daemon asks it.

use std::sync::{Arc, Weak};

use choir_api::Profile;
use choir_daemon_rpc::{Exchange, Sandbox, calls};

use super::Egress;
use crate::egress::questions::{Answer, Topic};

const CHANGE_CHARS: usize = 10_000;

impl Egress {
    pub(crate) async fn answer_git_guard(
        self: Arc<Self>,
        mut watch: Exchange<calls::WatchGitGuard>,
        sandbox: Weak<Sandbox>,
    ) {
        while let Ok(change) = watch.replies.wait().await {
            let change: String = change.chars().take(CHANGE_CHARS).collect();
            let refusal = self.refusal_of(&change).await;
            if let Some((why, sandbox)) = refusal.zip(sandbox.upgrade()) {
                let change = change.replace('\n', " ");
                let notice = format!(
                    "“{change}” could change what git executes on the host, so in a linked folder it needs approval. {why}"
                );
                let _ = sandbox.call(calls::Notify(notice)).await;
            }
            let _ = watch.requests.send(&refusal.is_none()).await;
        }
    }

    async fn refusal_of(self: &Arc<Self>, change: &str) -> Option<&'static str> {
        if self.rules().profile == Profile::Unattended {
            return Some("The unattended profile asks nothing.");
        }
        let ask = || self.answer_about(Topic::GitChange(change.into()));
        let answer = match ask() {
            Answer::Open(answered) => {
                answered.await;
                ask()
            }
            answer => answer,
        };
        match answer {
            Answer::Pass(_) => None,
            Answer::Refused => Some("The person refused it."),
            Answer::TooMany => Some("Too many questions are open to ask another."),
            Answer::Open(_) => {
                Some("Nobody has answered yet: allow it in the desktop, then try again.")
            }
        }
    }
}
