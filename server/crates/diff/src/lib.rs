//! Line diffs, bounded in time. `similar` is generic and slow to compile, so only this crate calls it.

use std::time::Duration;

pub use similar::{ChangeTag, DiffTag, DiffableStr, TextDiff};

/// A line ends at a line feed, a carriage return or both, and keeps its ending.
pub fn of_text<'a>(old: &'a str, new: &'a str, within: Duration) -> TextDiff<'a, 'a, str> {
    of_lines(&old.tokenize_lines(), &new.tokenize_lines(), within)
}

/// After `within` the diff is still right, though it may not be the shortest.
#[inline(never)]
pub fn of_lines<'a>(old: &[&'a str], new: &[&'a str], within: Duration) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(within).newline_terminated(true).diff_slices(old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_keeps_line_endings_and_marks_a_missing_one() {
        let diff = of_text("a\r\nb\n", "a\r\nc", Duration::from_secs(60));
        let patch = "@@ -1,2 +1,2 @@\n a\r\n-b\n+c\n\\ No newline at end of file\n";
        assert_eq!(diff.unified_diff().to_string(), patch);
    }

    #[test]
    fn a_diff_with_no_time_still_holds_both_sides() {
        let text = |step: usize| (0..500).map(|n| format!("{}\n", n * step % 97)).collect();
        let (old, new): (String, String) = (text(3), text(5));
        let diff = of_text(&old, &new, Duration::ZERO);
        let without = |tag: ChangeTag| -> String {
            diff.iter_all_changes().filter(|one| one.tag() != tag).map(|one| one.value()).collect()
        };
        assert_eq!(without(ChangeTag::Insert), old);
        assert_eq!(without(ChangeTag::Delete), new);
    }
}
