//! An ACP session's mode, model and effort: what they are, and the requests that set them.

use choir_types::Effort;
use serde_json::{Value, json};

use super::{AcpOptions, Request};
use crate::event::{NAME_BYTES, shortened};
use crate::items_of;

/// The mode in which Claude and Gemini ask, and do not decide for themselves.
const ASKING_MODE: &str = "default";
/// In the order in which they are set, since the model decides which efforts there are.
const CATEGORIES: [&str; 3] = ["mode", "model", "thought_level"];

#[derive(Default)]
pub struct Settings {
    /// The older form, for modes alone.
    modes: Value,
    options: Value,
    mode: Value,
    /// How many of [`CATEGORIES`] have been seen to.
    settled: usize,
}

impl Settings {
    /// Takes any reply or update that can name them.
    pub fn read(&mut self, news: &Value) {
        if news["configOptions"].is_array() {
            self.options = news["configOptions"].clone();
            self.mode =
                self.option("mode").map_or(self.mode.clone(), |mode| mode["currentValue"].clone());
        }
        if news["modes"].is_object() {
            self.modes = news["modes"]["availableModes"].clone();
            self.mode = news["modes"]["currentModeId"].clone();
        }
        if let Some(mode) = news.get("currentModeId") {
            self.mode = mode.clone();
        }
    }

    pub fn mode_name(&self) -> Option<String> {
        let listed = items_of(&self.modes).find(|mode| mode["id"] == self.mode).or_else(|| {
            choices_of(self.option("mode")?).find(|choice| choice["value"] == self.mode)
        });
        let name = listed.and_then(|mode| mode["name"].as_str()).or(self.mode.as_str())?;
        Some(shortened(name, NAME_BYTES))
    }

    /// The next request to make before the first prompt, less the session's id.
    pub fn next_change(&mut self, wanted: &AcpOptions) -> Option<(Request, Value)> {
        while let Some(&category) = CATEGORIES.get(self.settled) {
            self.settled += 1;
            let change = match category {
                "mode" => self.ask_first(),
                "model" => self
                    .set(category, wanted.model.as_deref())
                    .map(|params| (Request::SetOption, params)),
                _ => self
                    .set(category, self.nearest(wanted.effort))
                    .map(|params| (Request::SetOption, params)),
            };
            if change.is_some() {
                return change;
            }
        }
        None
    }

    fn ask_first(&mut self) -> Option<(Request, Value)> {
        let change = if self.mode == ASKING_MODE {
            return None;
        } else if items_of(&self.modes).any(|mode| mode["id"] == ASKING_MODE) {
            (Request::SetMode, json!({"modeId": ASKING_MODE}))
        } else {
            (Request::SetModeOption, self.set("mode", Some(ASKING_MODE))?)
        };
        // If the agent refuses, there is no prompt.
        self.mode = json!(ASKING_MODE);
        Some(change)
    }

    /// `None` if it is so already, or the agent has no such choice.
    fn set(&self, category: &str, value: Option<&str>) -> Option<Value> {
        let (option, value) = (self.option(category)?, value?);
        (option["currentValue"] != value && choices_of(option).any(|one| one["value"] == value))
            .then(|| json!({"configId": option["id"], "value": value}))
    }

    fn nearest(&self, wanted: Option<Effort>) -> Option<&str> {
        let wanted = wanted? as u8;
        let distance = |choice: &Value| {
            let level: Effort = serde_json::from_value(choice["value"].clone()).ok()?;
            Some((level as u8).abs_diff(wanted))
        };
        let levels = choices_of(self.option("thought_level")?)
            .filter_map(|choice| Some((distance(choice)?, choice["value"].as_str()?)));
        levels.min_by_key(|(distance, _)| *distance).map(|(_, value)| value)
    }

    fn option(&self, category: &str) -> Option<&Value> {
        items_of(&self.options).find(|option| option["category"] == category)
    }
}

/// They may come in groups.
fn choices_of(option: &Value) -> impl Iterator<Item = &Value> {
    items_of(&option["options"])
        .flat_map(|entry| std::iter::once(entry).chain(items_of(&entry["options"])))
}
