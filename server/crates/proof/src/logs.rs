//! What can be told from a failed command's output.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use choir_api::ProbeResult;
use regex::Regex;

/// Of rustc, Go, tsc, C and C++, C#, Java, Python and Node.js. Each is anchored where a test's own
/// message, such as one about an expected `SyntaxError`, would not be.
const BUILD_FAILURES: &str = r"(?mx)
    ^error:\ could\ not\ compile | ^error\[E\d{4}\] | \[(build|setup)\ failed\]$ | \berror\ (TS|CS)\d{4}:
    | ^\S+:\d+:\d+:\ (fatal\ )?error:\ | :\ undefined\ reference\ to\ | COMPILATION\ ERROR | ^>?\ ?Compilation\ failed
    | ^(E\ +|\ Exception\ during\ run:\ )?(SyntaxError|IndentationError|ModuleNotFoundError|ImportError):\x20
    | ^(\#\ |\ Exception\ during\ run:\ )?(SyntaxError:\ |Error:\ Cannot\ find\ module\ |Error\ \[ERR_MODULE_NOT_FOUND\])
    | Test\ suite\ failed\ to\ run | :\ syntax\ error\ near\ unexpected | :\ Syntax\ error:\ ";
const FAILURES: &str =
    r"(?i)fail|error|not ok|panicked|no such file|not found|expected|^\s*(✗|✖|●|\d+\) )";

static BUILD_FAILURE: LazyLock<Regex> = LazyLock::new(|| compiled(BUILD_FAILURES));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| compiled(FAILURES));
/// Times, counts, addresses and temporary names, which differ between two runs.
static PASSING_WORD: LazyLock<Regex> = LazyLock::new(|| compiled(r"/tmp/\S*|\b\d\w*"));
/// A line that sums up a run differs as soon as a test is added.
static TALLY: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"(?i)\b\d+ (failed|failing|failures?|errors?)\b|\b(failures|errors)[=:] ?\d|^(#|ℹ) fail \d",
    )
});
static PASSED: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^\s*(✓|✔|ok |PASS)|\.\.\. ok$|PASSED"));

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("these patterns are right")
}

pub fn tells_of_broken_build(log: &str) -> bool {
    BUILD_FAILURE.is_match(log)
}

/// As an overlay answers the renaming of a folder.
pub fn tells_of_refused_rename(log: &str) -> bool {
    log.contains("EXDEV") || log.contains("ross-device link")
}

/// The lines that say what went wrong.
pub fn failure_lines(log: &str) -> BTreeSet<String> {
    let failures = log
        .lines()
        .filter(|line| FAILURE.is_match(line) && !PASSED.is_match(line) && !TALLY.is_match(line));
    failures.map(|line| PASSING_WORD.replace_all(line.trim(), "").into()).collect()
}

/// Whether an earlier failure is, for the most part, still among today's.
pub fn is_like(earlier: &ProbeResult, today: &ProbeResult) -> bool {
    let [lines, todays] = [earlier, today].map(|one| failure_lines(&one.log));
    let shared = lines.intersection(&todays).count();
    (earlier.outcome, earlier.exit_code) == (today.outcome, today.exit_code)
        && (lines.is_empty() || shared * 2 > lines.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_that_broke_is_told_from_a_test_that_speaks_of_one() {
        for (log, is_build) in [
            ("error[E0425]: cannot find function `f` in this scope", true),
            ("FAIL\texample.com/m [build failed]", true),
            ("a.ts(1,7): error TS2322: Type 'string' is not assignable", true),
            ("a.c:3:5: error: unknown type name", true),
            ("E   ImportError: cannot import name 'f' from 'm'", true),
            ("x\nSyntaxError: Unexpected token '}'", true),
            ("# Error: Cannot find module './gone'", true),
            ("AssertionError: SyntaxError not raised", false),
            ("  1) throws SyntaxError: on bad JSON", false),
            ("error: test failed, to rerun pass `--lib`", false),
        ] {
            assert_eq!(tells_of_broken_build(log), is_build, "{log}");
        }
    }

    #[test]
    fn failure_lines_do_not_depend_on_times_or_on_tests_that_pass() {
        let first = "  ✔ handles an error\nFAIL: test_sum in /tmp/a8x (12ms)\nRan 3 tests";
        assert_eq!(failure_lines(first), failure_lines("FAIL: test_sum in /tmp/zq1 (9ms)"));
        assert_eq!(
            failure_lines("== 1 failed, 1 passed in 0.1s ==\nFAILED (failures=1)\n# fail 2"),
            [].into()
        );
        assert_ne!(failure_lines(first), failure_lines("FAIL: test_mean in /tmp/zq1 (9ms)"));
    }
}
