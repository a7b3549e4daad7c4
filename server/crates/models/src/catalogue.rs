//! What the catalogue that is built in says of a model. `build.rs` makes it.

use std::collections::HashMap;

use choir_api::{Effort, Prices, wire_name};
use serde::Deserialize;

const CATALOGUE: &str = include_str!(concat!(env!("OUT_DIR"), "/catalogue.tsv"));
pub const OPENAI_HOST: &str = "api.openai.com";
/// Their models keep their names behind a proxy.
const MAKERS: [&str; 6] = [
    "api.anthropic.com",
    OPENAI_HOST,
    "generativelanguage.googleapis.com",
    "api.deepseek.com",
    "api.moonshot.ai",
    "api.x.ai",
];

#[derive(Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub host: &'static str,
    pub context: u64,
    pub output: u64,
    pub cost: Cost,
    pub pictures: bool,
    pub reasons: bool,
    /// Anthropic's `thinking.type`.
    pub adaptive: bool,
    takes_effort: bool,
    /// A level that is `null` is one that it lacks.
    levels: HashMap<String, Option<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cost {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    /// Dearer prices for a long request.
    pub tiers: Vec<Cost>,
    pub input_tokens_above: u64,
}

impl Cost {
    /// The catalogue gives 0 where it has no price, as for a router that picks the model.
    pub fn prices(&self) -> Option<Prices> {
        let own = |price: f64| (price > 0.0).then_some(price);
        (self.input > 0.0).then(|| Prices {
            input: self.input,
            output: self.output,
            cache_read: own(self.cache_read),
            cache_write: own(self.cache_write),
        })
    }
}

impl Entry {
    pub fn efforts(&self) -> Vec<Effort> {
        let has = |effort: &Effort| match self.levels.get(&wire_name(effort)) {
            Some(level) => level.is_some(),
            None => *effort <= Effort::High,
        };
        Effort::ALL.into_iter().filter(|_| self.reasons && self.takes_effort).filter(has).collect()
    }

    pub fn can_skip_reasoning(&self) -> bool {
        self.levels.get("off").is_some_and(|level| level.as_deref() == Some("none"))
    }
}

pub fn find(host: &str, name: &str) -> Option<Entry> {
    let name = name.strip_prefix("models/").unwrap_or(name);
    let named = |name: &str, fits: &dyn Fn(&str) -> bool| {
        CATALOGUE.lines().find_map(|line| {
            let (host, rest) = line.split_once('\t')?;
            let figures = rest.strip_prefix(name)?.strip_prefix('\t').filter(|_| fits(host))?;
            Some(Entry { host, ..serde_json::from_str(figures).ok()? })
        })
    };
    [name, undated(name)].into_iter().find_map(|name| {
        named(name, &|listed| listed == host).or_else(|| named(name, &|it| MAKERS.contains(&it)))
    })
}

/// Without a final `-20260101` or `-2026-01-01`.
fn undated(name: &str) -> &str {
    let is_date = |end: &str| end.replace('-', "").parse::<u32>().is_ok_and(|day| day > 20_000_000);
    name.rfind("-20").filter(|at| is_date(&name[*at..])).map_or(name, |at| &name[..at])
}

#[cfg(test)]
mod tests {
    use choir_api::ModelApi;

    use super::*;

    #[test]
    fn every_line_can_be_read_and_the_default_models_are_there() {
        assert!(CATALOGUE.lines().count() > 300);
        for line in CATALOGUE.lines() {
            let mut parts = line.split('\t');
            assert!(find(parts.next().unwrap(), parts.next().unwrap()).is_some(), "{line}");
        }
        for api in [ModelApi::Anthropic, ModelApi::Openai, ModelApi::Responses] {
            assert!(find("proxy.example", api.default_model()).is_some(), "{api:?}");
        }
    }

    #[test]
    fn a_dated_name_is_its_model_and_a_resellers_price_stays_its_own() {
        assert_eq!(find(OPENAI_HOST, "gpt-5.4-2026-03-05").unwrap().output, 128_000);
        assert!(find("openrouter.ai", "openai/gpt-5.4").is_some());
        assert!(find("proxy.example", "openai/gpt-5.4").is_none());
    }
}
