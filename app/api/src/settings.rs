//! The model in use, and the isolation in force.

use serde::{Deserialize, Serialize};

use crate::{Limit, Tokens};

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Prices {
    pub input: f64,
    pub output: f64,
}

impl Prices {
    /// No API reports its prices, and a spending cap must hold before anyone has entered them.
    pub const ASSUMED: Self = Self { input: 3.0, output: 15.0 };

    /// Cached input is counted at a tenth of the price.
    pub fn of(self, tokens: Tokens) -> f64 {
        let input = tokens.input as f64 - 0.9 * tokens.cached.min(tokens.input) as f64;
        (input * self.input + tokens.output as f64 * self.output) / 1e6
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ModelApi {
    Anthropic,
    /// Chat completions, from OpenAI or any compatible server.
    Openai,
}

impl ModelApi {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai => "https://api.openai.com/v1",
        }
    }

    pub fn default_model(self) -> &'static str {
        match self {
            Self::Anthropic => "claude-sonnet-5-6",
            Self::Openai => "gpt-5.4",
        }
    }

    pub fn default_context_tokens(self) -> u64 {
        match self {
            Self::Anthropic => 200_000,
            Self::Openai => 128_000,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelInfo {
    pub api: ModelApi,
    pub url: String,
    pub model: String,
    pub context_tokens: u64,
    pub prices: Prices,
    /// The key itself is never sent back.
    pub has_key: bool,
    /// The server's default, rather than this user's own choice.
    pub from_server: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelSettings {
    pub current: Option<ModelInfo>,
}

/// Has no `Debug`, so that the key cannot reach a log by accident.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ModelUpdate {
    pub api: ModelApi,
    pub url: Option<String>,
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    /// Leave it out to keep the saved key, which works only while the URL stays the same.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Isolation {
    /// The provider's name, such as `bubblewrap`.
    pub tier: String,
    /// False in host mode, where commands run with the server's own rights.
    pub confined: bool,
    pub limits: Vec<Limit>,
    /// How the tier runs here, such as `KVM`.
    pub engine: Option<String>,
    /// Those that a workspace can be given, with the default first.
    pub tiers: Vec<crate::Tier>,
    /// Why sandboxes cannot start, with the cure. While this is set, nothing runs.
    pub problem: Option<String>,
}
