//! Any line gets a level in a bounded number of rounds, and none hides a risky line before it.
#![no_main]

use choir_policy::{Action, Facts, assess};
use choir_types::inspect::PathFact;
use choir_types::{ExecRequest, Level, Profile};

/// As in a sandbox with no links and no files.
fn level(line: &str) -> Level {
    let (action, mut facts) = (Action::Execute(ExecRequest::shell(line)), Facts::new());
    loop {
        let assessment = assess(&action, &facts);
        if assessment.wanted.is_empty() {
            return assessment.findings.decision(Profile::Balanced).level;
        }
        let known = facts.len();
        for query in assessment.wanted {
            let real = vec![query.pattern.replace('\\', "")];
            facts.insert(query, PathFact { real, ..PathFact::default() });
        }
        assert!(facts.len() > known, "it asks again for what it was told");
    }
}

libfuzzer_sys::fuzz_target!(|line: &str| {
    assert!(level(&format!("git push --force\n{line}")) >= Level::C);
});
