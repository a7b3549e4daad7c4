//! Which agents there are, and what the person is told of who pays for their model.

use std::sync::Arc;

use choir_api::{AGENTS, AgentPreset, ModelInfo, headline};
use choir_models::ModelError;
use choir_workspaces::Workspace;

use super::probe::Installation;
use crate::{Result, RunError};

const UNCOUNTED: &str = "Choir does not count what that spends.";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Pi,
    Claude,
    Codex,
    Gemini,
    /// In `choir.toml`.
    Declared,
}

pub struct ExternalAgent {
    name: String,
    pub(super) kind: Kind,
    pub(super) preset: Option<&'static AgentPreset>,
    pub(super) command: String,
    /// The thread's. The person's own sign-in comes before it.
    pub(super) model: Option<ModelInfo>,
    /// In the workspace where the run was asked for, which it may be working in a copy of.
    had_sign_in: bool,
}

impl ExternalAgent {
    /// Refuses an agent that could not start in this workspace.
    pub async fn find(
        workspace: &Arc<Workspace>,
        name: &str,
        model: Option<ModelInfo>,
    ) -> Result<Self> {
        let preset = AGENTS.iter().find(|preset| preset.name == name);
        let command = match preset {
            Some(preset) => preset.command.into(),
            None => declared_command(workspace, name).await?,
        };
        let kind = match name {
            "pi" => Kind::Pi,
            "claude" => Kind::Claude,
            "codex" => Kind::Codex,
            "gemini" => Kind::Gemini,
            _ => Kind::Declared,
        };
        let mut agent =
            Self { name: name.into(), kind, preset, command, model, had_sign_in: false };
        if preset.is_some() {
            agent.had_sign_in = agent.probe(&*workspace.sandbox().await?).await?.has_sign_in;
        }
        Ok(agent)
    }

    pub(super) fn require_model(&self, has_sign_in: bool) -> Result<()> {
        match self.kind == Kind::Pi && self.model.is_none() && !has_sign_in {
            true => Err(ModelError::NotConfigured.into()),
            false => Ok(()),
        }
    }

    pub fn title(&self) -> &str {
        self.preset.map_or(&self.name, |preset| preset.title)
    }

    pub(super) fn uses_sign_in(&self, found: &Installation) -> bool {
        found.has_sign_in && self.kind != Kind::Declared
    }

    pub(super) fn model_name(&self, found: &Installation) -> String {
        match self.model.as_ref().filter(|_| self.kind == Kind::Pi && !found.has_sign_in) {
            Some(model) => format!("{}, through pi", model.model),
            None => format!("chosen by {}", self.title()),
        }
    }

    pub(super) fn sign_in_notice(&self, found: &Installation) -> Option<String> {
        let title = self.title();
        if self.uses_sign_in(found) {
            Some(format!("{title} uses your own sign-in, and not the key in Settings. {UNCOUNTED}"))
        } else {
            self.had_sign_in.then(|| {
                format!(
                    "Your sign-in to {title} is not here, since a copy gets only one that is shared in Environment. It uses the model in Settings, if it can."
                )
            })
        }
    }

    /// For what the agent itself reports, where that is news.
    pub(super) fn credentials_notice(
        &self,
        found: &Installation,
        label: &str,
        is_sign_in: bool,
    ) -> Option<String> {
        let title = self.title();
        match (self.uses_sign_in(found), is_sign_in) {
            (true, _) => None,
            (false, true) => Some(format!(
                "{title} uses your own sign-in ({label}), and not the key in Settings. {UNCOUNTED}"
            )),
            (false, false) => found.has_sign_in.then(|| {
                format!(
                    "{title} uses a key ({label}), and not your sign-in to Claude. To use that, begin its command with `env -u ANTHROPIC_API_KEY -u ANTHROPIC_BASE_URL`."
                )
            }),
        }
    }
}

async fn declared_command(workspace: &Workspace, name: &str) -> Result<String> {
    let declared = choir_verify::newest_manifest(workspace)
        .await?
        .map_err(|mistake| RunError::BadRequest(mistake.to_string()))?;
    let found = declared.agents.into_iter().find(|(declared, _)| declared == name);
    found.map(|(_, command)| command).ok_or_else(|| {
        let presets = AGENTS.map(|preset| preset.name).join(", ");
        RunError::BadRequest(format!(
            "There is no agent {:?}. Use one of {presets}, or declare it in choir.toml.",
            headline(name)
        ))
    })
}
