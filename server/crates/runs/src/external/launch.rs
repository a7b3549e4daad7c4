//! How each agent is started: with the thread's model through the gate, or with its own sign-in.

use choir_agents::GATE_EXTENSION;
use choir_api::{Effort, FigureSource, ModelApi, ModelInfo};
use serde_json::{Map, Value, json};

use super::ExternalAgent;
use super::roster::Kind;

/// The sandbox's own are for the default model, and an agent would prefer them to a sign-in.
const FORGET_KEYS: &str =
    "unset ANTHROPIC_BASE_URL ANTHROPIC_API_KEY OPENAI_BASE_URL OPENAI_API_KEY";
const ANTHROPIC_KEY: &str = r#"gate=${CHOIR_GATE_MODEL_URL%/v1}
export ANTHROPIC_BASE_URL=$gate ANTHROPIC_API_KEY=$CHOIR_GATE_MODEL_KEY"#;
const OPENAI_KEY: &str = r#"gate=$CHOIR_GATE_MODEL_URL
export OPENAI_BASE_URL=$gate OPENAI_API_KEY=$CHOIR_GATE_MODEL_KEY"#;

/// Its files are written anew for each run, and apart from the person's own `~/.pi`.
const START_PI: &str = r#"ours=~/.local/share/choir/pi
mkdir -p "$ours"
printf %s "$CHOIR_PI_GATE" > "$ours/gate.mjs"
if [ "$CHOIR_PI_MODEL" ]; then
  printf %s "${CHOIR_PI_MODELS/@GATE@/$gate}" > "$ours/models.json"
  printf %s "$CHOIR_PI_SETTINGS" > "$ours/settings.json"
  set -- --agent-dir "$ours" --provider choir --model "$CHOIR_PI_MODEL"
fi
[ "$CHOIR_PI_EFFORT" ] && set -- "$@" --thinking "$CHOIR_PI_EFFORT"
[ "$CHOIR_PI_SESSION" ] && set -- "$@" --session-id "$CHOIR_PI_SESSION"
unset "${!CHOIR_PI_@}"
exec pi --mode rpc --offline --no-approve --session-dir "$ours/sessions" -e "$ours/gate.mjs" "$@""#;

/// Codex takes another address only from a file.
const START_CODEX: &str = r#"if [ "$CODEX_SETTINGS" ]; then
  export CODEX_HOME=~/.local/share/choir/codex
  mkdir -p "$CODEX_HOME"
  printf %s "${CODEX_SETTINGS/@GATE@/$gate}" > "$CODEX_HOME/config.toml"
fi
# Its own sandbox cannot start inside ours, and only this mode does without it.
INITIAL_AGENT_MODE=agent-full-access exec codex-acp"#;

/// A declared agent gets these too, since it may be Claude's adapter.
const CLAUDE_VARIABLES: [(&str, &str); 4] = [
    // Or each run would ask the person about hosts for updates and statistics.
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    // The policy judges each command as if it began at the workspace's root.
    ("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1"),
    // Without its task list it has no plan to show.
    ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"),
    // Its process is ended once it has answered, and its session must be on disk by then.
    ("CLAUDE_CODE_EAGER_FLUSH", "1"),
];

pub struct Launch {
    /// For bash.
    pub script: String,
    pub variables: Vec<(String, String)>,
    /// The name of the model that the gate relays to, if the agent is to use it.
    pub model: Option<String>,
}

impl ExternalAgent {
    pub(super) fn launch(
        &self,
        uses_sign_in: bool,
        session: Option<&str>,
        effort: Option<Effort>,
    ) -> Launch {
        let speaks = |model: &&ModelInfo| match self.kind {
            Kind::Pi | Kind::Declared => true,
            Kind::Claude => model.api == ModelApi::Anthropic,
            Kind::Codex => model.api != ModelApi::Anthropic,
            Kind::Gemini => false,
        };
        let model = self.model.as_ref().filter(speaks).filter(|_| !uses_sign_in);
        let key = model.map_or("", |model| match model.api {
            ModelApi::Anthropic => ANTHROPIC_KEY,
            ModelApi::Openai | ModelApi::Responses => OPENAI_KEY,
        });
        let (start, variables) = match self.kind {
            Kind::Pi => (START_PI, for_pi(model, session, effort)),
            Kind::Codex => (START_CODEX, for_codex(model, effort)),
            Kind::Claude | Kind::Declared => (self.command.as_str(), for_claude(model)),
            Kind::Gemini => (self.command.as_str(), Vec::new()),
        };
        Launch {
            script: format!("{FORGET_KEYS}\n{key}\n{start}"),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            model: model.map(|model| model.model.clone()),
        }
    }
}

type Variables = Vec<(&'static str, String)>;

/// As every vendor and agent spells it.
fn word_for(effort: Effort) -> String {
    json!(effort).as_str().unwrap_or_default().into()
}

fn nearest(model: &ModelInfo, wanted: Option<Effort>) -> Option<Effort> {
    let wanted = wanted? as u8;
    model.efforts.iter().copied().min_by_key(|level| (*level as u8).abs_diff(wanted))
}

/// The efforts of a model that nobody lists are a guess.
fn is_known_to_think(model: &ModelInfo) -> bool {
    !model.efforts.is_empty() && model.context_source != FigureSource::Unknown
}

fn for_pi(model: Option<&ModelInfo>, session: Option<&str>, wanted: Option<Effort>) -> Variables {
    let effort = model.map_or(wanted, |model| nearest(model, wanted));
    let mut variables = vec![("CHOIR_PI_GATE", GATE_EXTENSION.to_owned())];
    variables.extend(session.map(|id| ("CHOIR_PI_SESSION", id.into())));
    variables.extend(effort.map(|effort| ("CHOIR_PI_EFFORT", word_for(effort))));
    if let Some(model) = model {
        // pi's own figures would leave a small window no room at all.
        let share = model.context_tokens / 4;
        let compaction =
            json!({"reserveTokens": share.min(16_384), "keepRecentTokens": share.min(20_000)});
        variables.extend([
            ("CHOIR_PI_MODEL", model.model.clone()),
            ("CHOIR_PI_MODELS", pi_models(model, effort.is_some()).to_string()),
            ("CHOIR_PI_SETTINGS", json!({"compaction": compaction}).to_string()),
        ]);
    }
    variables
}

/// pi sees only the gate's address, so it must be told what the server behind it takes.
fn pi_models(model: &ModelInfo, has_effort: bool) -> Value {
    let has_levels = is_known_to_think(model) || has_effort;
    let (api, reasons, compat) = match model.api {
        ModelApi::Anthropic => {
            ("anthropic-messages", has_levels, json!({"forceAdaptiveThinking": has_levels}))
        }
        // Only then does it say `strict: false`, without which every argument is required.
        ModelApi::Responses => {
            ("openai-responses", has_levels, json!({"supportsStrictMode": true}))
        }
        ModelApi::Openai => {
            let is_openai = model.url == model.api.default_url();
            let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
            // Many refuse tools with an effort, so none is sent unless the person chose one.
            (
                "openai-completions",
                has_effort,
                json!({"supportsStore": is_openai, "maxTokensField": limit}),
            )
        }
    };
    let level = |effort| {
        (word_for(effort), json!(model.efforts.contains(&effort).then(|| word_for(effort))))
    };
    let mut described = json!({
        "id": model.model,
        "contextWindow": model.context_tokens,
        "input": ["text", "image"],
        "reasoning": reasons,
        "thinkingLevelMap": Effort::ALL.into_iter().map(level).collect::<Map<_, _>>(),
        "compat": compat,
    });
    if let Some(most) = model.output_tokens {
        described["maxTokens"] = json!(most);
    }
    // The address comes before the model's name, so it is what the shell replaces.
    let provider = json!({"api": api, "apiKey": "$CHOIR_GATE_MODEL_KEY", "baseUrl": "@GATE@", "models": [described]});
    json!({"providers": {"choir": provider}})
}

fn for_codex(model: Option<&ModelInfo>, effort: Option<Effort>) -> Variables {
    let settings = |model: &ModelInfo| {
        let effort = nearest(model, effort)
            .map(|effort| format!("model_reasoning_effort = {}", json!(effort)));
        format!(
            "model_providers.choir = {{name = 'Choir', base_url = '@GATE@', env_key = 'OPENAI_API_KEY'}}\n\
             model_provider = 'choir'\nmodel = {}\nmodel_context_window = {}\n\
             analytics.enabled = false\nfeatures.plugins = false\n{}\n",
            json!(model.model),
            model.context_tokens,
            effort.unwrap_or_default()
        )
    };
    // Without this tool it has no plan to show.
    let plans = json!({"tools.update_plan.enabled": true}).to_string();
    let settings = model.map(|model| ("CODEX_SETTINGS", settings(model)));
    settings.into_iter().chain([("CODEX_CONFIG", plans)]).collect()
}

fn for_claude(model: Option<&ModelInfo>) -> Variables {
    let mut variables: Variables =
        CLAUDE_VARIABLES.map(|(name, value)| (name, value.into())).into();
    let model = model.filter(|model| model.api == ModelApi::Anthropic);
    variables.extend(model.map(|model| ("ANTHROPIC_MODEL", model.model.clone())));
    // Otherwise its thoughts come empty. The setting also asks for adaptive thinking.
    if model.is_none_or(is_known_to_think) {
        variables.push(("CLAUDE_CODE_THINKING_DISPLAY", "summarized".into()));
    }
    variables
}
