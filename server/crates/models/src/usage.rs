//! The tokens that a call used, in any dialect, and what they cost.

use choir_api::{FigureSource, Prices, Tokens};
use serde_json::Value;

/// A spending cap must hold even where no price is known.
pub(crate) const ASSUMED_PRICES: Prices =
    Prices { input: 3.0, output: 15.0, cache_read: Some(0.3), cache_write: None };
/// Anthropic's price for a write that lasts an hour, against that of input.
const HOUR_WRITE_RATIO: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Tokens,
    /// The part of `cache_written` that is kept for an hour.
    pub(crate) written_for_an_hour: u64,
    /// OpenRouter says what it charged.
    pub(crate) billed_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    /// 0 if it is unpriced.
    pub usd: f64,
    pub unpriced: bool,
    /// What counts towards a spending cap.
    pub capped_usd: f64,
}

pub(crate) struct Tariff {
    /// If they are unknown, what a spending cap assumes.
    pub prices: Prices,
    pub source: FigureSource,
    /// Other prices, each for input above a size.
    pub tiers: Vec<(u64, Prices)>,
}

impl Tariff {
    pub fn known_prices(&self) -> Option<Prices> {
        (self.source != FigureSource::Unknown).then_some(self.prices)
    }

    pub fn charge(&self, usage: &Usage) -> Charge {
        let priced = |usd| Charge { usd, unpriced: false, capped_usd: usd };
        match (self.source, usage.billed_usd) {
            (source, Some(billed)) if source != FigureSource::Entered => priced(billed),
            (FigureSource::Unknown, _) => {
                Charge { usd: 0.0, unpriced: true, capped_usd: self.prices.of(usage.tokens) }
            }
            _ => {
                let tier = self.tiers.iter().rfind(|(above, _)| usage.tokens.input > *above);
                let prices = tier.map_or(self.prices, |(_, prices)| *prices);
                let dearer_by =
                    HOUR_WRITE_RATIO * prices.input - prices.cache_write.unwrap_or(prices.input);
                priced(
                    prices.of(usage.tokens)
                        + usage.written_for_an_hour as f64 * dearer_by.max(0.0) / 1e6,
                )
            }
        }
    }
}

impl Usage {
    /// Takes in any dialect's `usage`. Its counts are running totals.
    pub(crate) fn count(&mut self, usage: &Value) {
        let at = |place: &str| usage.pointer(place).and_then(Value::as_u64).unwrap_or_default();
        let raise =
            |count: &mut u64, seen: &[u64]| *count = seen.iter().copied().fold(*count, u64::max);
        let (read, written) = (at("/cache_read_input_tokens"), at("/cache_creation_input_tokens"));
        let Tokens { input, output, cached, cache_written } = &mut self.tokens;
        // Only Anthropic leaves the cache out of its input.
        raise(
            input,
            &[
                at("/input_tokens").saturating_add(read).saturating_add(written),
                at("/prompt_tokens"),
            ],
        );
        // Gemini counts its thinking in the total alone.
        let beyond_prompt =
            usage.get("prompt_tokens").map_or(0, |_| at("/total_tokens").saturating_sub(*input));
        raise(output, &[at("/output_tokens"), at("/completion_tokens"), beyond_prompt]);
        raise(cached, &[read, at("/prompt_cache_hit_tokens"), at("/cached_tokens")]);
        raise(cache_written, &[written]);
        for details in ["/prompt_tokens_details", "/input_tokens_details"] {
            raise(cached, &[at(&format!("{details}/cached_tokens"))]);
            raise(cache_written, &[at(&format!("{details}/cache_write_tokens"))]);
        }
        raise(&mut self.written_for_an_hour, &[at("/cache_creation/ephemeral_1h_input_tokens")]);
        // With a key of the person's own at OpenRouter, `cost` is only its fee.
        let upstream = usage["cost_details"]["upstream_inference_cost"]
            .as_f64()
            .filter(|_| usage["is_byok"] == true);
        let billed = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or_default());
        self.billed_usd = billed.filter(|cost| *cost >= 0.0).or(self.billed_usd);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_vendors_count_comes_to_the_same_tokens() {
        for (usage, cache_written) in [
            (
                json!({"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 9}),
                20,
            ),
            (
                json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}, "output_tokens": 9, "total_tokens": 109}),
                20,
            ),
            (
                json!({"prompt_tokens": 100, "prompt_cache_hit_tokens": 70, "completion_tokens": 9}),
                0,
            ),
            (
                json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70}, "completion_tokens": 2, "total_tokens": 109}),
                0,
            ),
        ] {
            let mut counted = Usage::default();
            counted.count(&usage);
            assert_eq!(
                counted.tokens,
                Tokens { input: 100, output: 9, cached: 70, cache_written },
                "{usage}"
            );
        }
    }

    #[test]
    fn an_hours_write_costs_more_and_an_unknown_price_still_meets_the_cap() {
        let mut usage = Usage::default();
        usage.count(&json!({"cache_creation_input_tokens": 2_000_000, "cache_creation": {"ephemeral_1h_input_tokens": 1_000_000}}));
        let prices = Prices { input: 2.0, cache_write: Some(2.5), ..Prices::default() };
        let charge = |source| Tariff { prices, source, tiers: Vec::new() }.charge(&usage);
        assert_eq!(charge(FigureSource::Catalogue).usd, 6.5);
        assert_eq!(
            charge(FigureSource::Unknown),
            Charge { usd: 0.0, unpriced: true, capped_usd: 5.0 }
        );
    }
}
