//! All that is known of a model. The person's figures come first, then the server's, then the catalogue's.

use choir_api::{Effort, FigureSource, ListedModel, ModelApi, ModelInfo, Prices};

use crate::catalogue::{self, Entry};
use crate::discovery::{Found, Reported};
use crate::usage::{ASSUMED_PRICES, Tariff};
use crate::vendor::Vendor;
use crate::{Model, address};

/// The first refusal corrects it.
const GUESSED_WINDOW: u64 = 128_000;
const GUESSED_OUTPUT: u64 = 16_384;

pub struct Profile {
    pub vendor: Vendor,
    pub window: u64,
    pub window_source: FigureSource,
    pub output: Option<u64>,
    pub tariff: Tariff,
    pub efforts: Vec<Effort>,
    pub takes_pictures: bool,
    /// False only if it is known not to.
    pub may_reason: bool,
    pub thinks_adaptively: bool,
    /// OpenAI's chat completions take tools only with reasoning turned off.
    pub must_skip_reasoning: bool,
}

impl Profile {
    pub fn known(model: &Model, found: &Found) -> Self {
        let entry = catalogue::find(&model.host(), &model.name);
        Self::of(model, &found.reported, found.learned_window, entry.as_ref())
    }

    pub fn of(
        model: &Model,
        reported: &Reported,
        learned: Option<u64>,
        entry: Option<&Entry>,
    ) -> Self {
        // Open weights on one's own server only share a name with the maker's service.
        let entry = entry.filter(|_| !reported.vendor.is_self_hosted());
        let vendor = Vendor::of(model, reported.vendor, entry);
        let (window, window_source) = [
            (model.entered.context_tokens, FigureSource::Entered),
            (reported.context, FigureSource::Server),
            (entry.map(|entry| entry.context), FigureSource::Catalogue),
        ]
        .into_iter()
        .find_map(|(window, source)| Some((window?, source)))
        .unwrap_or((GUESSED_WINDOW, FigureSource::Unknown));
        let (window, window_source) = match learned {
            Some(learned) if learned < window => (learned, FigureSource::Server),
            _ => (window, window_source),
        };
        let thinks_adaptively =
            reported.adaptive.or(entry.map(|entry| entry.adaptive)).unwrap_or_default();
        let must_skip_reasoning = model.api == ModelApi::Openai
            && vendor == Vendor::OpenAi
            && entry.is_some_and(Entry::can_skip_reasoning);
        let efforts = match (&reported.efforts, entry) {
            (Some(efforts), _) => efforts.clone(),
            _ if must_skip_reasoning || vendor == Vendor::LlamaCpp => Vec::new(),
            (_, Some(_)) if model.api == ModelApi::Anthropic && !thinks_adaptively => Vec::new(),
            (_, Some(entry)) => entry.efforts(),
            (None, None) => vec![Effort::Low, Effort::Medium, Effort::High],
        };
        Self {
            vendor,
            window,
            window_source,
            output: model.entered.output_tokens.or(reported.output).or(entry.map(|it| it.output)),
            tariff: tariff(model, reported, entry),
            efforts,
            takes_pictures: reported
                .pictures
                .or(entry.map(|entry| entry.pictures))
                .unwrap_or(vendor != Vendor::DeepSeek),
            may_reason: entry.is_none_or(|entry| entry.reasons),
            thinks_adaptively,
            must_skip_reasoning,
        }
    }

    /// What to ask for. Compaction keeps a quarter of the window free.
    pub fn reply_tokens(&self) -> u64 {
        self.output.unwrap_or(GUESSED_OUTPUT).min(self.window / 4)
    }

    /// The nearest level that it has, and of two the lower.
    pub fn effort_for(&self, wanted: Option<Effort>) -> Option<Effort> {
        let wanted = wanted? as i8;
        self.efforts.iter().copied().min_by_key(|effort| (*effort as i8 - wanted).abs())
    }

    pub fn listed(self, model: String) -> ListedModel {
        ListedModel {
            model,
            context_tokens: (self.window_source != FigureSource::Unknown).then_some(self.window),
            prices: self.tariff.known_prices(),
        }
    }

    pub fn info(self, model: &Model) -> ModelInfo {
        ModelInfo {
            id: model.id.clone(),
            api: model.api,
            url: model.url.clone(),
            model: model.name.clone(),
            context_tokens: self.window,
            context_source: self.window_source,
            output_tokens: self.output,
            prices: self.tariff.known_prices().unwrap_or_default(),
            price_source: self.tariff.source,
            entered: model.entered,
            efforts: self.efforts,
            anthropic_workspace: model.anthropic_workspace.clone(),
            has_key: model.key.is_some(),
            from_server: model.id == choir_api::ModelId::of_server(),
        }
    }
}

fn tariff(model: &Model, reported: &Reported, entry: Option<&Entry>) -> Tariff {
    let flat = |prices, source| Tariff { prices, source, tiers: Vec::new() };
    let found = match (reported.prices, entry.and_then(|entry| Some((entry.cost.prices()?, entry))))
    {
        (Some(prices), _) => flat(prices, FigureSource::Server),
        (_, Some((prices, entry))) => {
            let tier = |cost: &catalogue::Cost| Some((cost.input_tokens_above, cost.prices()?));
            let tiers = entry.cost.tiers.iter().filter_map(tier).collect();
            Tariff { prices, source: FigureSource::Catalogue, tiers }
        }
        _ if address::is_local(&model.url) && reported.vendor != Vendor::OpenRouter => {
            flat(Prices::default(), FigureSource::Local)
        }
        _ => flat(ASSUMED_PRICES, FigureSource::Unknown),
    };
    let entered = model.entered;
    let is_unknown = found.source == FigureSource::Unknown;
    let (has_input, has_output) = (entered.input_price.is_some(), entered.output_price.is_some());
    let has_cache = entered.cache_read_price.or(entered.cache_write_price).is_some();
    if !has_input && !has_output && !has_cache {
        return found;
    }
    let with_entered = |base: Prices| {
        let input = entered.input_price.unwrap_or(base.input);
        // A cache price that was not entered keeps its ratio to input: the model's own, or else the usual one.
        let ratios = match base {
            Prices { input: own @ 1e-9.., cache_read, cache_write, .. } if !is_unknown => {
                (cache_read.map(|price| price / own), cache_write.map(|price| price / own))
            }
            _ => (Some(0.1), (model.api == ModelApi::Anthropic).then_some(1.25)),
        };
        Prices {
            input,
            output: entered.output_price.unwrap_or(base.output),
            cache_read: entered.cache_read_price.or(ratios.0.map(|ratio| ratio * input)),
            cache_write: entered.cache_write_price.or(ratios.1.map(|ratio| ratio * input)),
        }
    };
    Tariff {
        prices: with_entered(found.prices),
        // Half a price is no price.
        source: if is_unknown && !(has_input && has_output) {
            FigureSource::Unknown
        } else {
            FigureSource::Entered
        },
        tiers: found
            .tiers
            .into_iter()
            .map(|(above, prices)| (above, with_entered(prices)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use choir_api::{ModelId, ModelUpdate, Tokens};

    use super::*;
    use crate::Usage;

    fn profile(url: &str, name: &str, reported: Reported, input_price: Option<f64>) -> Profile {
        let (url, model) = (Some(url.into()), Some(name.into()));
        let update =
            ModelUpdate { url, model, input_price, ..ModelUpdate::new(ModelApi::Responses) };
        let model = Model::new(ModelId::of_server(), update).unwrap();
        Profile::of(&model, &reported, None, catalogue::find(&model.host(), name).as_ref())
    }

    fn cost(profile: &Profile, input: u64, cached: u64, cache_written: u64) -> f64 {
        let tokens = Tokens { input, output: 1000, cached, cache_written };
        (profile.tariff.charge(&Usage { tokens, ..Usage::default() }).usd * 1e6).round()
    }

    #[test]
    fn cache_reads_writes_and_long_requests_have_their_own_prices() {
        let claude =
            profile("https://api.anthropic.com", "claude-sonnet-5-6", Reported::default(), None);
        assert_eq!(
            cost(&claude, 100_000, 80_000, 10_000),
            20_000.0 + 8_000.0 + 25_000.0 + 10_000.0
        );
        let gpt = profile("https://api.openai.com/v1", "gpt-6.1-sol", Reported::default(), None);
        assert_eq!(
            (cost(&gpt, 272_000, 0, 0), cost(&gpt, 300_000, 0, 0)),
            (554_000.0, 1_215_000.0)
        );
    }

    #[test]
    fn the_persons_price_wins_then_the_servers_and_an_unknown_one_is_not_made_up() {
        let listed = Prices { input: 7.0, output: 1.0, ..Prices::default() };
        let priced = Reported { prices: Some(listed), ..Reported::default() };
        let own = Reported { vendor: Vendor::Vllm, ..Reported::default() };
        for (url, name, reported, entered, source, micro_dollars) in [
            (
                "https://a.example",
                "gpt-5.4",
                priced.clone(),
                Some(1.0),
                FigureSource::Entered,
                2000.0,
            ),
            ("https://a.example", "gpt-5.4", priced, None, FigureSource::Server, 8000.0),
            (
                "http://localhost:4000",
                "gpt-5.4",
                Reported::default(),
                None,
                FigureSource::Catalogue,
                17_500.0,
            ),
            ("http://10.0.0.2/v1", "deepseek-v4-pro", own, None, FigureSource::Local, 0.0),
            ("http://gpu-box:8080/v1", "mine", Reported::default(), None, FigureSource::Local, 0.0),
            ("https://a.example", "mine", Reported::default(), None, FigureSource::Unknown, 0.0),
            (
                "https://a.example",
                "mine",
                Reported::default(),
                Some(1.0),
                FigureSource::Unknown,
                0.0,
            ),
        ] {
            let profile = profile(url, name, reported, entered);
            assert_eq!(
                (profile.tariff.source, cost(&profile, 1000, 0, 0)),
                (source, micro_dollars),
                "{url}"
            );
        }
    }

    #[test]
    fn an_effort_becomes_the_nearest_that_the_model_has() {
        let of = |name| {
            profile("https://a.example", name, Reported::default(), None)
                .effort_for(Some(Effort::Max))
        };
        assert_eq!(
            ["gpt-6.1-sol", "gpt-5.4", "gpt-4o"].map(of),
            [Some(Effort::Max), Some(Effort::Xhigh), None]
        );
    }
}
