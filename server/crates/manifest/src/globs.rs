//! The globs of a verifier's `paths` and `tests`.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const USUAL_TESTS: &str = "test tests spec specs __tests__ __snapshots__ __mocks__ testdata e2e
    test.* tests.* test_* test-*.* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* conftest.py
    *Test.java *Tests.java *Test.kt *Tests.cs *Test.php *Tests.swift";

pub static TESTS: LazyLock<GlobSet> =
    LazyLock::new(|| of(USUAL_TESTS.split_whitespace()).expect("these globs are right"));

/// The error has the place of the pattern that is wrong.
pub fn of<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, (usize, String)> {
    let mut all = GlobSetBuilder::new();
    for (at, written) in patterns.enumerate() {
        // A folder covers what is in it, and a bare name is found at any depth.
        let top = match written.trim_start_matches("./").trim_matches('/') {
            "" | "." => "*".into(),
            pattern if written.contains('/') => pattern.into(),
            pattern => format!("**/{pattern}"),
        };
        for pattern in [format!("{top}/**"), top] {
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            all.add(glob.map_err(|error| (at, format!("{}.", error.kind())))?);
        }
    }
    all.build().map_err(|error| (0, error.to_string()))
}
