//! From risk factors to a level and a reason.

use std::collections::{BTreeMap, BTreeSet};

use choir_types::{Decision, Factor, Level, Profile, Zone, headline};

#[derive(Default)]
pub struct Findings {
    /// Each with the first thing that it was found in.
    factors: BTreeMap<Factor, String>,
    pub(crate) zones: BTreeSet<Zone>,
}

impl Findings {
    pub fn add(&mut self, factor: Factor, found_in: &str) {
        self.factors.entry(factor).or_insert_with(|| headline(found_in).replace('`', "'"));
    }

    /// A reason need not quote the whole of the action that it stands beside.
    pub(crate) fn unquote(&mut self, whole: &str) {
        self.factors
            .values_mut()
            .filter(|found_in| found_in.trim() == whole.trim())
            .for_each(String::clear);
    }

    /// The strictest factor wins.
    pub fn decision(&self, profile: Profile) -> Decision {
        let level_of = |factor: Factor| match (profile, factor) {
            (Profile::Strict, Factor::Command) => Level::B,
            (Profile::Strict, Factor::ShellLine) => Level::C,
            _ => factor.level(),
        };
        let mut level = self.factors.keys().copied().map(level_of).max().unwrap_or(Level::A);
        let mut reasons: Vec<String> = Vec::new();
        for (factor, found_in) in self.factors.iter().rev() {
            match (level_of(*factor), found_in.as_str()) {
                (Level::A, _) => {}
                (Level::B | Level::C, _) if level == Level::Deny => {}
                (_, "") => reasons.push(format!("{}.", factor.describe())),
                _ => reasons.push(format!("{}: `{found_in}`.", factor.describe())),
            }
        }
        if level == Level::A {
            reasons.push("Nothing about it is known to be risky.".into());
        } else if profile == Profile::Unattended && level != Level::Deny {
            level = Level::Deny;
            reasons.push("The unattended profile refuses what would need asking.".into());
        }
        Decision {
            level,
            reason: reasons.join(" "),
            factors: self.factors.keys().copied().collect(),
            zones: self.zones.iter().copied().collect(),
        }
    }
}
