//! Joining the person's unsaved edits with a change that another made meanwhile.

use diffy::{ConflictStyle, MergeOptions};

/// Long enough that no file holds such a line of its own.
const MARKER_LENGTH: usize = 61;

/// Both edits together, three times. They differ only where the edits clash.
pub struct Merged {
    pub mine: String,
    pub theirs: String,
    /// With my lines, and then theirs.
    pub both: String,
}

pub fn merge(base: &str, mine: &str, theirs: &str) -> Merged {
    // With an end to every line, a marker always has a line of its own.
    let [base, mine, theirs] = [base, mine, theirs].map(|text| format!("{text}\n"));
    let merged = MergeOptions::new()
        .set_conflict_style(ConflictStyle::Merge)
        .set_conflict_marker_length(MARKER_LENGTH)
        .merge(&base, &mine, &theirs);
    let markers = [('<', [true, false, true]), ('=', [false, true, true]), ('>', [true; 3])]
        .map(|(sign, sides)| (sign.to_string().repeat(MARKER_LENGTH), sides));
    let (mut all, mut sides, mut next) = (<[String; 3]>::default(), [true; 3], 0);
    for line in merged.unwrap_or_else(|marked| marked).split_inclusive('\n') {
        if line.trim_end().trim_end_matches(" ours").trim_end_matches(" theirs") == markers[next].0
        {
            (sides, next) = (markers[next].1, (next + 1) % markers.len());
        } else {
            all.iter_mut()
                .zip(sides)
                .filter(|(_, takes)| *takes)
                .for_each(|(text, _)| text.push_str(line));
        }
    }
    let [mine, theirs, both] = all.map(|text| text.strip_suffix('\n').unwrap_or(&text).into());
    Merged { mine, theirs, both }
}

#[cfg(test)]
mod tests {
    fn merge(base: &str, mine: &str, theirs: &str) -> [String; 2] {
        let merged = super::merge(base, mine, theirs);
        [merged.mine, merged.theirs]
    }

    #[test]
    fn edits_apart_are_joined_and_a_clash_keeps_both_sides() {
        assert_eq!(merge("a\nb\nc", "A\nb\nc", "a\nb\nC\n"), ["A\nb\nC\n"; 2]);
        assert_eq!(
            merge("a\nb\nc\nd\ne", "A\nb\nc\nd\nmine", "a\nb\nC\nd\ntheirs"),
            ["A\nb\nC\nd\nmine", "A\nb\nC\nd\ntheirs"]
        );
        assert_eq!(super::merge("a\nb", "a\nmine", "a\ntheirs").both, "a\nmine\ntheirs");
        let ruled = |middle: &str| format!("{0}\n{middle}\n{0}", "=".repeat(super::MARKER_LENGTH));
        assert_eq!(merge(&ruled("a"), &ruled("b"), &ruled("c")), [ruled("b"), ruled("c")]);
    }
}
