//! Asking a model's server for its list of models, and for what it knows of one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Effort, ListedModel, ModelApi, Prices, wire_name};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::dialects::Need;
use crate::failure::Failure;
use crate::profile::Profile;
use crate::vendor::Vendor;
use crate::{ModelClient, Result, address, catalogue, stream};

const ANSWER_WITHIN: Duration = Duration::from_secs(8);
const ANSWER_BYTES: usize = 16 * 1024 * 1024;
const LISTED_MODELS: usize = 2000;
const FRESH_FOR: Duration = Duration::from_secs(3600);
/// A server of one's own is quick to ask, and is often restarted with other flags.
const LOCAL_FRESH_FOR: Duration = Duration::from_secs(5);
const NOT_IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// OpenAI and Gemini list these beside the models that can hold a conversation.
const NOT_FOR_CHAT: [&str; 12] = [
    "embed",
    "whisper",
    "tts",
    "dall-e",
    "moderation",
    "transcribe",
    "realtime",
    "audio",
    "imagen",
    "gpt-image",
    "sora",
    "veo-",
];

/// What a server says of a model.
#[derive(Clone, Default, PartialEq)]
pub struct Reported {
    pub vendor: Vendor,
    pub context: Option<u64>,
    pub output: Option<u64>,
    pub prices: Option<Prices>,
    pub pictures: Option<bool>,
    pub adaptive: Option<bool>,
    pub efforts: Option<Vec<Effort>>,
    pub calls_tools: Option<bool>,
}

/// Shared by a model's clients.
pub type Findings = Arc<Mutex<Found>>;

#[derive(Default)]
pub struct Found {
    pub reported: Reported,
    /// The window that a refusal or a truncation showed.
    pub learned_window: Option<u64>,
    /// What the server's refusals have shown that it needs.
    pub needs: Vec<Need>,
    at: Option<Instant>,
}

impl ModelClient {
    /// Unless the server was asked lately. One that does not answer leaves things as they were.
    pub async fn discover(&self) {
        let fresh_for =
            if address::is_local(&self.model.url) { LOCAL_FRESH_FOR } else { FRESH_FOR };
        if self.findings.lock().at.is_none_or(|at| at.elapsed() > fresh_for) {
            self.rediscover().await;
        }
    }

    pub(crate) async fn rediscover(&self) {
        let reported = self.ask_server().await;
        let mut found = self.findings.lock();
        if let Some(reported) = reported.filter(|reported| *reported != found.reported) {
            (found.reported, found.learned_window) = (reported, None);
        }
        found.at = Some(Instant::now());
    }

    pub async fn list(&self) -> Result<Vec<ListedModel>> {
        let list = self.get(self.list_route()).await.map_err(|failure| self.error_of(failure))?;
        let row = |entry: &Value| {
            let name = entry["id"].as_str()?.trim_start_matches("models/");
            let reported = reported_in(entry);
            (reported.calls_tools != Some(false)).then_some(())?;
            NOT_FOR_CHAT.iter().all(|word| !name.contains(word)).then_some(())?;
            let model = crate::Model {
                name: name.into(),
                entered: Default::default(),
                ..self.model.clone()
            };
            let entry = catalogue::find(&model.host(), name);
            Some(Profile::of(&model, &reported, None, entry.as_ref()).listed(model.name))
        };
        Ok(entries(&list).filter_map(row).take(LISTED_MODELS).collect())
    }

    fn list_route(&self) -> String {
        let paged = self.model.api == ModelApi::Anthropic;
        self.model.route(if paged { "/models?limit=1000" } else { "/models" })
    }

    async fn ask_server(&self) -> Option<Reported> {
        let model = &self.model;
        let ask = async |is_wanted: bool, url: String| match is_wanted {
            true => self.get(url).await.ok(),
            false => None,
        };
        let name = utf8_percent_encode(&model.name, NOT_IN_A_SEGMENT);
        let (is_anthropic, may_be_own) = (model.api == ModelApi::Anthropic, !model.is_hosted());
        let (one, list, props, loaded) = tokio::join!(
            ask(is_anthropic, model.route(&format!("/models/{name}"))),
            ask(may_be_own || !is_anthropic, self.list_route()),
            ask(may_be_own, format!("{}/props", model.root())),
            ask(may_be_own, format!("{}/api/ps", model.root())),
        );
        let is_named = |name: &Value| {
            let plain = |name| str::trim_start_matches(name, "models/").trim_end_matches(":latest");
            name.as_str().is_some_and(|name| plain(name) == plain(&model.name))
        };
        let listed = list.iter().flat_map(entries).find(|entry| is_named(&entry["id"]));
        let mut reported = one.as_ref().or(listed).map(reported_in);
        if let Some(props) = props.filter(|props| props["default_generation_settings"].is_object())
        {
            let reported = reported.get_or_insert_default();
            reported.vendor = Vendor::LlamaCpp;
            reported.context =
                count(&props["default_generation_settings"]["n_ctx"]).or(reported.context);
            reported.pictures = props["modalities"]["vision"].as_bool();
            reported.calls_tools = props["chat_template_caps"]["supports_tool_calls"].as_bool();
        } else if let Some(loaded) = loaded.as_ref().and_then(|loaded| loaded["models"].as_array())
        {
            let own = loaded.iter().find(|one| is_named(&one["name"]) || is_named(&one["model"]));
            let reported = reported.get_or_insert_default();
            reported.vendor = Vendor::Ollama;
            reported.context = own.and_then(|own| count(&own["context_length"]));
        }
        reported
    }

    async fn get(&self, url: String) -> std::result::Result<Value, Failure> {
        let sent = self.model.authorised(self.http.get(url)).timeout(ANSWER_WITHIN).send().await;
        let response = sent.map_err(|error| Failure::of_connection(&error, &self.model.url))?;
        let body = stream::body_of(stream::accepted(response).await?, ANSWER_BYTES).await;
        serde_json::from_slice(&body).map_err(|_| {
            Failure::Final("The model server's list is not JSON. Check its URL in Settings.".into())
        })
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.get("data").unwrap_or(list).as_array().into_iter().flatten()
}

fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| *count > 0)
}

/// One entry of any server's list.
fn reported_in(entry: &Value) -> Reported {
    let first = |places: &[&str]| places.iter().find_map(|place| count(entry.pointer(place)?));
    let has = |list: &Value, item: &str| Some(list.as_array()?.iter().any(|one| one == item));
    let can = &entry["capabilities"];
    let price = |name: &str| {
        let per_token: f64 = entry["pricing"][name].as_str()?.parse().ok()?;
        // Rounded, so that 0.0000025 does not become 2.5000000000000004.
        (0.0..1.0).contains(&per_token).then(|| (per_token * 1e12).round() / 1e6)
    };
    let prices = price("prompt").zip(price("completion")).map(|(input, output)| Prices {
        input,
        output,
        cache_read: price("input_cache_read"),
        cache_write: price("input_cache_write"),
    });
    let takes = |effort: &Effort| can["effort"][wire_name(effort)]["supported"] == true;
    Reported {
        vendor: if entry.get("max_model_len").is_some() {
            Vendor::Vllm
        } else if entry.get("top_provider").is_some() {
            Vendor::OpenRouter
        } else {
            Vendor::Other
        },
        context: first(&[
            "/max_input_tokens",
            "/context_length",
            "/max_model_len",
            "/meta/n_ctx",
            "/context_window",
            "/max_context_length",
        ]),
        output: first(&[
            "/max_tokens",
            "/top_provider/max_completion_tokens",
            "/max_completion_tokens",
        ]),
        prices,
        pictures: can["image_input"]["supported"]
            .as_bool()
            .or(has(&entry["architecture"]["input_modalities"], "image")),
        adaptive: can["thinking"]["types"]["adaptive"]["supported"].as_bool(),
        efforts: can["effort"].is_object().then(|| Effort::ALL.into_iter().filter(takes).collect()),
        calls_tools: has(&entry["supported_parameters"], "tools"),
    }
}
