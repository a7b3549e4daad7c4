//! Whose server a model is on. Those that speak chat completions each have rules of their own.

use crate::Model;
use crate::catalogue::{Entry, OPENAI_HOST};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Vendor {
    OpenAi,
    Gemini,
    DeepSeek,
    Kimi,
    OpenRouter,
    Ollama,
    LlamaCpp,
    Vllm,
    #[default]
    Other,
}

impl Vendor {
    /// By what the server showed of itself, then by its address, then by the model's name.
    pub fn of(model: &Model, shown: Self, entry: Option<&Entry>) -> Self {
        let (host, name) = (model.host(), model.name.trim_start_matches("models/"));
        let is = |domain: &str, prefix: &str| {
            host.contains(domain) || (name.starts_with(prefix) && !name.contains('/'))
        };
        if shown != Self::Other {
            shown
        } else if host == "openrouter.ai" {
            Self::OpenRouter
        } else if host == OPENAI_HOST || entry.is_some_and(|entry| entry.host == OPENAI_HOST) {
            Self::OpenAi
        } else if is("generativelanguage.googleapis.com", "gemini-") {
            Self::Gemini
        } else if is("api.deepseek.com", "deepseek-") {
            Self::DeepSeek
        } else if is("api.moonshot.", "kimi-") {
            Self::Kimi
        } else {
            Self::Other
        }
    }

    pub fn is_self_hosted(self) -> bool {
        matches!(self, Self::Ollama | Self::LlamaCpp | Self::Vllm)
    }

    pub fn how_to_widen(self) -> &'static str {
        match self {
            Self::Ollama => "Restart Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more.",
            Self::LlamaCpp => "Restart llama-server with a larger --ctx-size.",
            Self::Vllm => "Restart vLLM with a larger --max-model-len.",
            Self::OpenAi
            | Self::Gemini
            | Self::DeepSeek
            | Self::Kimi
            | Self::OpenRouter
            | Self::Other => "Check its size in Settings, or choose a model with a larger one.",
        }
    }
}
