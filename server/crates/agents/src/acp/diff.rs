//! ACP gives an edit as the text before and after. This turns that into a unified diff's hunks.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::calls::diffs_in;
use crate::items_of;

/// Of all the text of one edit. A larger one shows no diff.
const COMPARED_BYTES: usize = 4 * choir_types::limits::MIB;
const COMPARED_PIECES: usize = 100;
const COMPARED_WITHIN: Duration = Duration::from_millis(50);

pub fn hunks_of(call: &Value) -> String {
    let pieces: Vec<_> = diffs_in(call)
        .take(COMPARED_PIECES)
        .map(|diff| ["oldText", "newText"].map(|side| diff[side].as_str().unwrap_or_default()))
        .collect();
    if pieces.iter().flatten().map(|text| text.len()).sum::<usize>() > COMPARED_BYTES {
        return String::new();
    }
    let deadline = Instant::now() + COMPARED_WITHIN;
    // Claude sends pieces of the file, and for each a location with its first line.
    let first_lines = items_of(&call["locations"]).map(|place| place["line"].as_u64());
    let mut patch = String::new();
    for ([old, new], first) in pieces.into_iter().zip(first_lines.chain(std::iter::repeat(None))) {
        let skipped = first.and_then(|line| u32::try_from(line).ok()).unwrap_or(1).max(1) - 1;
        let range = |lines: std::ops::Range<usize>| {
            let start = skipped as usize + lines.start + usize::from(!lines.is_empty());
            format!("{start},{}", lines.len())
        };
        let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
        let diff = choir_diff::of_lines(&old, &new, deadline - Instant::now());
        for hunk in diff.grouped_ops(3) {
            let (Some(top), Some(end)) = (hunk.first(), hunk.last()) else { continue };
            let before = range(top.old_range().start..end.old_range().end);
            let after = range(top.new_range().start..end.new_range().end);
            patch += &format!("@@ -{before} +{after} @@\n");
            for change in hunk.iter().flat_map(|step| diff.iter_changes(step)) {
                patch += &format!("{}{}\n", change.tag(), change.value());
            }
        }
    }
    patch
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_piece_of_a_file_keeps_its_line_numbers_and_a_new_file_starts_at_one() {
        let diff = |old: Value| json!([{"type": "diff", "oldText": old, "newText": "a\nc"}]);
        let piece = json!({"content": diff(json!("a\nb")), "locations": [{"line": 40}]});
        assert_eq!(hunks_of(&piece), "@@ -40,2 +40,2 @@\n a\n-b\n+c\n");
        assert_eq!(hunks_of(&json!({"content": diff(json!(null))})), "@@ -0,0 +1,2 @@\n+a\n+c\n");
    }
}
