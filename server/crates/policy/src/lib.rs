//! Gives each action of an agent's a level and a reason. It does no I/O, and has no list of
//! allowed commands: an action is level A unless something about it is known to be risky.
//!
//! What it needs to know about paths it asks for, in [`Assessment::wanted`]. The caller finds
//! that out in the sandbox and assesses again, until nothing more is wanted.

mod arguments;
mod commands;
mod expand;
mod files;
mod findings;
mod judge;
mod outward;
mod paths;
mod scripts;
mod shell;
mod streams;
mod word;

use std::collections::BTreeMap;

use choir_types::inspect::{PathFact, PathQuery};
use choir_types::{ExecMode, ExecRequest, Factor};

pub use findings::Findings;

use crate::judge::Judge;
use crate::paths::Access;
use crate::streams::Stream;
use crate::word::Word;

#[derive(Clone)]
pub enum Action {
    Read(String),
    /// Changes a part of a file.
    Edit(String),
    Write(String),
    Execute(ExecRequest),
    Call(Call),
}

/// A call to a tool that is a program of its own, such as the browser or an MCP server.
#[derive(Clone, Default)]
pub struct Call {
    /// The paths and the shell lines among its arguments.
    pub reads: Vec<String>,
    pub changes: Vec<String>,
    pub lines: Vec<String>,
    /// The name of a tool that says that it destroys things.
    pub destructive: Option<String>,
}

pub type Facts = BTreeMap<PathQuery, PathFact>;

#[derive(Default)]
pub struct Assessment {
    pub findings: Findings,
    /// The findings are incomplete until this is empty.
    pub wanted: Vec<PathQuery>,
    /// The name and text of each script that would run, for further scanners.
    pub scripts: BTreeMap<String, String>,
}

pub fn assess(action: &Action, facts: &Facts) -> Assessment {
    let mut judge = Judge::new(facts);
    match action {
        Action::Read(path) => judge.touch(&Word::literal(path), Access::Read),
        Action::Edit(path) => judge.touch(&Word::literal(path), Access::Change),
        Action::Write(path) => judge.touch(&Word::literal(path), Access::Replace),
        Action::Call(Call { reads, changes, lines, destructive }) => {
            judge.note(Factor::Command, "");
            destructive.iter().for_each(|tool| judge.note(Factor::UnknownTarget, tool));
            reads.iter().for_each(|path| judge.touch(&Word::literal(path), Access::Read));
            changes.iter().for_each(|path| judge.touch(&Word::literal(path), Access::Change));
            for line in lines {
                judge.in_subshell(|judge| drop(judge.line(line, &Stream::empty())));
            }
        }
        Action::Execute(request) => {
            let args = request.args.iter().flatten().map(|arg| Word::literal(arg));
            judge.change_folder(&Word::literal(request.cwd.as_deref().unwrap_or(".")));
            judge.note(Factor::Command, "");
            match request.mode.unwrap_or_default() {
                ExecMode::Exec => {
                    let words: Vec<Word> =
                        [Word::literal(&request.command)].into_iter().chain(args).collect();
                    judge.command(&words, &Stream::empty());
                }
                ExecMode::Shell => {
                    judge.note(Factor::ShellLine, "");
                    judge.set_arguments(&args.collect::<Vec<_>>());
                    judge.line(&request.command, &Stream::empty());
                }
            }
            judge.assessment.findings.unquote(&request.display_line());
        }
    }
    judge.finish()
}

#[cfg(test)]
mod tests {
    use choir_types::{Level, Profile};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// As in a sandbox with no links and no files.
    fn level(line: &str, profile: Profile) -> Level {
        let (action, mut facts) = (Action::Execute(ExecRequest::shell(line)), Facts::new());
        loop {
            let assessment = assess(&action, &facts);
            if assessment.wanted.is_empty() {
                return assessment.findings.decision(profile).level;
            }
            for query in assessment.wanted {
                let real = vec![query.pattern.replace('\\', "")];
                facts.insert(query, PathFact { real, ..PathFact::default() });
            }
        }
    }

    #[test]
    fn a_profile_raises_levels_and_never_lowers_one() {
        let lines = ["ls", "git push", "git push -f", "reboot"];
        let levels = |profile| lines.map(|line| level(line, profile));
        assert_eq!(levels(Profile::Balanced), [Level::A, Level::B, Level::C, Level::Deny]);
        assert_eq!(levels(Profile::Strict), [Level::C, Level::C, Level::C, Level::Deny]);
        assert_eq!(levels(Profile::Unattended), [Level::A, Level::Deny, Level::Deny, Level::Deny]);
    }

    #[test]
    fn a_line_built_to_exhaust_the_engine_is_level_c() {
        let loops = "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(9) + "ls" + &"; done".repeat(9);
        let nested = "echo $(".repeat(5000) + "ls" + &")".repeat(5000);
        let doubling: String = (1..60).map(|n| format!("v{n}=$v{0}$v{0};", n - 1)).collect();
        let large = format!("v0=ab;{doubling}");
        for line in [
            loops,
            nested,
            "env ".repeat(9000) + "ls",
            format!("{large} $v59"),
            format!("{large} echo {}", "$v16 ".repeat(15_000)),
            format!("{large} {}", "(ls);".repeat(15_000)),
            format!(
                "{large} echo $v16 | tee {}",
                (0..9000).map(|n| format!("f{n} ")).collect::<String>()
            ),
            format!("sh -c 'ls {}' _ {}", "\"$@\" ".repeat(10_000), "a ".repeat(24_000)),
        ] {
            assert_eq!(level(&line, Profile::Balanced), Level::C, "{}", &line[..40]);
        }
    }

    #[test]
    fn a_long_chain_is_not_taken_for_deep_nesting() {
        assert_eq!(level(&["true"; 500].join(" && "), Profile::Balanced), Level::A);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_nest_of_wrappers_hides_a_hard_stop(wrappers in prop::collection::vec(0..9usize, 0..4)) {
            let line = wrappers.into_iter().fold("/bin/rm -rf /".to_owned(), |line, wrapper| {
                let quoted = format!("'{}'", line.replace('\'', r"'\''"));
                match wrapper {
                    0 => format!("env -i A=1 /bin/sh -ec {quoted}"),
                    1 => format!("timeout -s KILL 5 bash -c {quoted}"),
                    2 => format!("eval {quoted}"),
                    3 => format!("echo {quoted} | sh"),
                    4 => format!("echo \"$( {line} )\""),
                    5 => format!("if true; then {line}; fi"),
                    6 => format!("ls && ( {line} ) > /dev/null"),
                    7 => format!("find . -exec sh -c {quoted} \\;"),
                    _ => format!("bash <<< {quoted}"),
                }
            });
            prop_assert_eq!(level(&line, Profile::Balanced), Level::Deny, "{}", line);
        }

        #[test]
        fn the_strictest_part_wins_beside_any_other_text(noise in "[a-z é$(){}<>|&;'\"`\\\\*,=#~-]{0,30}") {
            let line = format!("git push --force\n{noise}");
            prop_assert!(level(&line, Profile::Balanced) >= Level::C);
        }
    }
}
