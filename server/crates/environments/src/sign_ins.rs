//! One sign-in to an outside agent, shared by the workspaces that its owner chose.
//!
//! An agent replaces its tokens as it goes, and the old ones stop working. So a file that one
//! workspace has renewed becomes the one that all get.

use choir_api::{AgentSignIn, Event, UserId, WorkspaceId};
use choir_daemon_rpc::HomeFile;
use secrecy::ExposeSecret;

use crate::{Personal, Result, invalid};

pub(crate) const FILES: [(&str, &str); 2] =
    [("claude", ".claude/.credentials.json"), ("codex", ".codex/auth.json")];

pub struct SignIn {
    pub file: HomeFile,
    agent: String,
    sealed: String,
}

/// Beneath the home folder.
pub fn sign_in_file(agent: &str) -> Result<&'static str> {
    let found = FILES.iter().find(|(known, _)| *known == agent);
    found.map_or_else(|| invalid("`agent` must be `claude` or `codex`."), |(_, file)| Ok(*file))
}

fn purpose(user: &UserId, agent: &str) -> String {
    format!("sign-in of {user} to {agent}")
}

impl Personal {
    pub async fn agent_sign_ins(&self, user: &UserId) -> Result<Vec<AgentSignIn>> {
        let shared = self.store.shared_sign_ins(user).await?;
        let listed = |(agent, _): (&str, _)| AgentSignIn {
            agent: agent.into(),
            workspaces: shared
                .iter()
                .filter(|(own, _)| own == agent)
                .map(|(_, id)| id.clone())
                .collect(),
        };
        Ok(FILES.map(listed).into())
    }

    pub async fn sign_ins_of(&self, user: &UserId, workspace: &WorkspaceId) -> Result<Vec<SignIn>> {
        let opened = |(agent, sealed): (String, String)| {
            let content =
                self.vault.unseal(&sealed, &purpose(user, &agent))?.expose_secret().into();
            let file =
                HomeFile { path: sign_in_file(&agent).ok()?.into(), content, is_sign_in: true };
            Some(SignIn { file, agent, sealed })
        };
        Ok(self.store.sign_ins_of(user, workspace).await?.into_iter().filter_map(opened).collect())
    }

    /// `found` is what that workspace has now. It is taken if no other workspace has shared one.
    pub async fn share_sign_in(
        &self,
        user: &UserId,
        workspace: &WorkspaceId,
        agent: &str,
        shared: bool,
        found: Option<String>,
    ) -> Result<()> {
        let event =
            Event::SignInShared { workspace_id: workspace.clone(), agent: agent.into(), shared };
        let mut changed = self.events.begin(user, event).await?;
        if shared && self.store.shared_sign_ins(user).await?.iter().all(|(other, _)| other != agent)
        {
            let Some(found) = found else {
                return invalid(format!(
                    "There is no sign-in to share yet. Run `{agent}` in this workspace's Terminal, and sign in there first."
                ));
            };
            changed
                .tx
                .insert_sign_in(user, agent, &self.vault.seal(&found.into(), &purpose(user, agent)))
                .await?;
        }
        changed.tx.share_sign_in(user, agent, workspace, shared).await?;
        Ok(changed.commit().await?)
    }

    pub async fn renew_sign_in(&self, user: &UserId, old: &SignIn, content: String) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        tx.renew_sign_in(
            user,
            &old.sealed,
            &self.vault.seal(&content.into(), &purpose(user, &old.agent)),
        )
        .await?;
        Ok(tx.commit().await?)
    }
}
