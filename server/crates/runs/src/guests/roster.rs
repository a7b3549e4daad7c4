//! Which agents there are, and how each is installed and started.

use choir_agents::{AcpSession, GATE_EXTENSION, Input, OutputPipe, PiSession, Session};
use choir_api::{AGENTS, AgentPreset, ExecRequest, ModelApi, ModelInfo, headline};
use choir_models::ModelError;
use choir_sandbox::Sandbox;
use choir_verify::Manifest;
use choir_workspaces::{Execution, Workspace, exec_spec};
use serde_json::json;

use crate::{Result, RunError};

const PI: &str = "pi";
/// Written anew for each run, and apart from the person's own `~/.pi`. Only the sandbox knows the gate's address.
const START_PI: &str = r#"export PI_CODING_AGENT_DIR=~/.local/share/choir/pi
mkdir -p "$PI_CODING_AGENT_DIR"
printf %s "${PI_MODELS/@GATE@/${ANTHROPIC_BASE_URL:-$OPENAI_BASE_URL}}" > "$PI_CODING_AGENT_DIR/models.json"
printf %s "$PI_GATE" > "$PI_CODING_AGENT_DIR/gate.mjs"
unset PI_MODELS PI_GATE
exec pi --mode rpc --no-session --offline --no-approve --provider choir --model "$PI_CHOSEN" -e "$PI_CODING_AGENT_DIR/gate.mjs""#;

const CODEX: &str = "codex";
/// Codex takes another address only from a file. The person's own sign-in comes first.
const START_CODEX: &str = r#"if [ "$CODEX_SETTINGS" ] && [ ! -e ~/.codex/auth.json ]; then
export CODEX_HOME=~/.local/share/choir/codex
mkdir -p "$CODEX_HOME"
printf %s "${CODEX_SETTINGS/@GATE@/$OPENAI_BASE_URL}" > "$CODEX_HOME/config.toml"
fi
# Its own sandbox cannot start inside ours, and only this mode does without it.
INITIAL_AGENT_MODE=agent-full-access exec codex-acp"#;

pub struct Guest {
    name: String,
    /// With none, `choir.toml` declares it.
    preset: Option<&'static AgentPreset>,
    command: String,
    /// An ACP agent may have a sign-in of its own instead.
    model: Option<ModelInfo>,
}

impl Guest {
    pub async fn find(workspace: &Workspace, name: &str, model: Option<ModelInfo>) -> Result<Self> {
        let (preset, name) = (AGENTS.iter().find(|preset| preset.name == name), name.to_owned());
        if name == PI && model.is_none() {
            return Err(ModelError::NotConfigured.into());
        } else if let Some(preset) = preset {
            return Ok(Self { name, command: preset.command.into(), preset: Some(preset), model });
        }
        let declared = Manifest::newest(workspace)
            .await?
            .map_err(|mistake| RunError::BadRequest(mistake.to_string()))?;
        let Some((_, command)) =
            declared.agents.into_iter().find(|(declared, _)| *declared == name)
        else {
            let presets = AGENTS.map(|preset| preset.name).join(", ");
            return Err(RunError::BadRequest(format!(
                "There is no agent {:?}. Use one of {presets}, or declare it in choir.toml.",
                headline(&name)
            )));
        };
        Ok(Self { name, preset, command, model })
    }

    pub fn title(&self) -> &str {
        self.preset.map_or(&self.name, |preset| preset.title)
    }

    pub fn model_name(&self) -> String {
        match self.model.as_ref().filter(|_| self.name == PI) {
            Some(model) => format!("{}, through pi", model.model),
            None => format!("chosen by {}", self.title()),
        }
    }

    /// The line that installs it, unless it is there.
    pub async fn missing(&self, sandbox: &Sandbox) -> Result<Option<String>> {
        let Some(preset) = self.preset else { return Ok(None) };
        let search = ExecRequest::shell(&format!(
            "command -v {}",
            preset.command.split(' ').next().unwrap_or_default()
        ));
        let is_there = Execution::start(sandbox, exec_spec(&search, choir_store::new_id())?)
            .await?
            .reply()
            .await?
            .exit_code
            == 0;
        Ok((!is_there).then(|| format!("npm install --global --prefix ~/.local --engine-strict --no-audit --no-fund --loglevel http {}", preset.package)))
    }

    /// A bash line, and its variables.
    pub fn launch(&self) -> (String, Vec<(String, String)>) {
        let (line, variables) = match &self.model {
            Some(model) if self.name == PI => {
                let (api, key) = match model.api {
                    ModelApi::Anthropic => ("anthropic-messages", "$ANTHROPIC_API_KEY"),
                    ModelApi::Openai => ("openai-completions", "$OPENAI_API_KEY"),
                };
                // The address comes before the model's name, so it is what the shell replaces.
                let models = format!(
                    r#"{{"providers": {{"choir": {{"baseUrl": "@GATE@", "api": "{api}", "apiKey": "{key}", "models": {}}}}}}}"#,
                    json!([{"id": model.model, "contextWindow": model.context_tokens, "input": ["text", "image"]}])
                );
                (
                    START_PI,
                    vec![
                        ("PI_MODELS", models),
                        ("PI_GATE", GATE_EXTENSION.into()),
                        ("PI_CHOSEN", model.model.clone()),
                    ],
                )
            }
            model if self.name == CODEX => {
                let settings = |model: &ModelInfo| {
                    format!(
                        "model_providers.choir = {{name = 'Choir', base_url = '@GATE@', env_key = 'OPENAI_API_KEY'}}\n\
 model_provider = 'choir'\nmodel = {}\nanalytics.enabled = false\nfeatures.plugins = false\n",
                        json!(model.model)
                    )
                };
                let usable = model.iter().filter(|model| model.api == ModelApi::Openai);
                (START_CODEX, usable.map(|model| ("CODEX_SETTINGS", settings(model))).collect())
            }
            model => {
                let chosen = model
                    .iter()
                    .filter(|model| model.api == ModelApi::Anthropic)
                    .map(|model| ("ANTHROPIC_MODEL", model.model.clone()));
                let for_claude = [
                    // Or each run would ask the person about hosts for updates and statistics.
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
                    // The policy judges each command as if it began at the workspace's root.
                    ("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1".into()),
                ];
                (self.command.as_str(), chosen.chain(for_claude).collect())
            }
        };
        (line.into(), variables.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    pub fn session(&self, input: Input, output: OutputPipe, folder: String) -> Box<dyn Session> {
        if self.name == PI {
            Box::new(PiSession::new(input, output))
        } else {
            Box::new(AcpSession::new(input, output, folder))
        }
    }
}
