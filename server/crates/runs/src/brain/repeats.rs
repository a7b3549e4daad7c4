//! Notices a model that makes one failing call over and over, with nothing changed in between.

use std::collections::HashMap;

use choir_api::headline;
use choir_models::ToolCall;
use serde_json::Value;

use crate::tools::only_reads;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 4;

#[derive(Default)]
pub struct Repeats {
    /// In how many replies each call has failed.
    failures: HashMap<String, u32>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Fine,
    Warn(String),
    Stop(String),
}

impl Repeats {
    /// Takes one reply's calls, each with whether it failed.
    pub fn judge(&mut self, outcomes: &[(&ToolCall, bool)]) -> Verdict {
        let mut counted = HashMap::new();
        for (call, failed) in outcomes {
            // Parsed, so that spacing makes no difference.
            let arguments: Option<Value> = serde_json::from_str(&call.arguments).ok();
            let key = format!(
                "{} {}",
                call.name,
                arguments.as_ref().map_or(call.arguments.clone(), Value::to_string)
            );
            let subject = arguments
                .iter()
                .filter_map(Value::as_object)
                .flatten()
                .find_map(|(_, value)| value.as_str());
            let named = headline(&format!("{} {}", call.name, subject.unwrap_or_default()));
            if *failed && counted.insert(key.clone(), named).is_none() {
                *self.failures.entry(key).or_default() += 1;
            } else if !failed && !only_reads(&call.name) && call.name != "plan" {
                // It may have changed what made the others fail.
                self.failures.clear();
            }
        }
        let worst = counted
            .into_iter()
            .filter_map(|(key, named)| Some((*self.failures.get(&key)?, named)))
            .max();
        match worst {
            Some((STOP_AT.., call)) => Verdict::Stop(format!(
                "The model repeated one failing call {STOP_AT} times, so the run was stopped: `{call}`. Tell it what to try, or choose another model."
            )),
            Some((WARN_AT, call)) => Verdict::Warn(format!(
                "This call has now failed {WARN_AT} times: {call}\nDo not make it again. Try something else, or say what stops you."
            )),
            _ => Verdict::Fine,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failing_tests_between_edits_are_no_loop_but_between_reads_they_are() {
        let call = |name: &str| ToolCall { name: name.into(), ..ToolCall::default() };
        for (between, is_stopped) in [("edit", false), ("read", true)] {
            let mut repeats = Repeats::default();
            let verdicts = [(); 4]
                .map(|()| repeats.judge(&[(&call(between), false), (&call("execute"), true)]));
            assert_eq!(
                matches!(verdicts, [_, Verdict::Fine, Verdict::Warn(_), Verdict::Stop(_)]),
                is_stopped
            );
        }
    }
}
