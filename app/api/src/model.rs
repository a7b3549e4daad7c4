//! The models that a user has saved, what they cost, and testing them.

use serde::{Deserialize, Serialize};

use crate::{Effort, ModelId, Tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq, Hash)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ModelApi {
    Anthropic,
    /// Chat completions, from any server that is compatible with OpenAI's.
    Openai,
    /// OpenAI's Responses API.
    Responses,
}

impl ModelApi {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai | Self::Responses => "https://api.openai.com/v1",
        }
    }

    pub fn default_model(self) -> &'static str {
        match self {
            Self::Anthropic => "claude-sonnet-5-6",
            // The newest that takes tools on chat completions.
            Self::Openai => "gpt-5.4",
            Self::Responses => "gpt-6.1-sol",
        }
    }
}

/// A provider that Settings offers by name.
pub struct ProviderPreset {
    pub name: &'static str,
    pub api: ModelApi,
    pub url: &'static str,
    /// Where a key is made. A server of one's own has none.
    pub keys_page: Option<&'static str>,
}

const fn hosted(
    name: &'static str,
    api: ModelApi,
    url: &'static str,
    keys_page: &'static str,
) -> ProviderPreset {
    ProviderPreset { name, api, url, keys_page: Some(keys_page) }
}

const fn local(name: &'static str, url: &'static str) -> ProviderPreset {
    ProviderPreset { name, api: ModelApi::Openai, url, keys_page: None }
}

#[rustfmt::skip]
pub const PROVIDERS: [ProviderPreset; 9] = [
    hosted("Anthropic", ModelApi::Anthropic, "https://api.anthropic.com", "https://platform.claude.com/settings/keys"),
    hosted("OpenAI", ModelApi::Responses, "https://api.openai.com/v1", "https://platform.openai.com/api-keys"),
    hosted("Gemini", ModelApi::Openai, "https://generativelanguage.googleapis.com/v1beta/openai", "https://aistudio.google.com/apikey"),
    hosted("DeepSeek", ModelApi::Openai, "https://api.deepseek.com", "https://platform.deepseek.com/api_keys"),
    hosted("Kimi", ModelApi::Openai, "https://api.moonshot.ai/v1", "https://platform.moonshot.ai/console/api-keys"),
    hosted("OpenRouter", ModelApi::Openai, "https://openrouter.ai/api/v1", "https://openrouter.ai/settings/keys"),
    local("Ollama", "http://localhost:11434/v1"),
    local("llama.cpp", "http://localhost:8080/v1"),
    local("vLLM", "http://localhost:8000/v1"),
];

impl ProviderPreset {
    pub fn at(url: &str) -> Option<&'static Self> {
        let root = |url| str::trim_end_matches(url, '/').trim_end_matches("/v1");
        PROVIDERS.iter().find(|preset| root(preset.url) == root(url))
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// Where these two are absent, such tokens cost what other input does.
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    pub fn of(self, tokens: Tokens) -> f64 {
        let plain = tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_written);
        (plain as f64 * self.input
            + tokens.cached as f64 * self.cache_read.unwrap_or(self.input)
            + tokens.cache_written as f64 * self.cache_write.unwrap_or(self.input)
            + tokens.output as f64 * self.output)
            / 1e6
    }
}

/// Where a model's prices or its context window come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FigureSource {
    #[default]
    Entered,
    /// The model's server reported it.
    Server,
    Catalogue,
    /// The model runs on one's own network, so it costs nothing.
    Local,
    /// Prices are then 0 and mean nothing, and the window is a cautious guess.
    Unknown,
}

/// What a person entered, which wins over all that Choir finds out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct EnteredFigures {
    pub context_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelInfo {
    #[serde(default = "ModelId::of_server")]
    pub id: ModelId,
    pub api: ModelApi,
    pub url: String,
    pub model: String,
    pub context_tokens: u64,
    #[serde(default)]
    pub context_source: FigureSource,
    /// The most that one reply can be, if that is known.
    pub output_tokens: Option<u64>,
    pub prices: Prices,
    #[serde(default)]
    pub price_source: FigureSource,
    #[serde(default)]
    pub entered: EnteredFigures,
    /// The levels that it takes. Empty if it has none.
    #[serde(default)]
    pub efforts: Vec<Effort>,
    pub anthropic_workspace: Option<String>,
    /// The key itself is never sent back.
    pub has_key: bool,
    /// The server's default, rather than this user's own choice.
    pub from_server: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelSettings {
    /// The default: what a thread uses unless it has chosen another.
    pub current: Option<ModelInfo>,
    /// All that a thread can choose, the server's own too.
    #[serde(default)]
    pub models: Vec<ModelInfo>,
}

/// Has no `Debug`, so that the key cannot reach a log by accident.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelUpdate {
    pub api: ModelApi,
    pub url: Option<String>,
    pub model: Option<String>,
    /// Leave out any figure to have Choir find it.
    pub context_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
    /// `wrkspc_…`, for a key of Anthropic's that spans several of its workspaces.
    pub anthropic_workspace: Option<String>,
    /// Leave it out to use the key that is saved for this URL. Empty means that it needs none.
    pub key: Option<String>,
}

impl ModelUpdate {
    pub fn new(api: ModelApi) -> Self {
        Self {
            api,
            url: None,
            model: None,
            context_tokens: None,
            output_tokens: None,
            input_price: None,
            output_price: None,
            cache_read_price: None,
            cache_write_price: None,
            anthropic_workspace: None,
            key: None,
        }
    }

    pub fn figures(&self) -> EnteredFigures {
        EnteredFigures {
            context_tokens: self.context_tokens,
            output_tokens: self.output_tokens,
            input_price: self.input_price,
            output_price: self.output_price,
            cache_read_price: self.cache_read_price,
            cache_write_price: self.cache_write_price,
        }
    }
}

/// One of the models that a provider lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ListedModel {
    pub model: String,
    pub context_tokens: Option<u64>,
    pub prices: Option<Prices>,
}

/// What a real round trip with a tool showed. It ends at the first step that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelTest {
    pub works: bool,
    pub steps: Vec<ModelTestStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelTestStep {
    pub name: String,
    pub outcome: ModelTestOutcome,
    /// What was found, or what to fix.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ModelTestOutcome {
    Passed,
    Warning,
    Failed,
}
