//! The unchanged lines between hunks.

use std::ops::Range;

use choir_api::DiffLine;

const CONTEXT_LINES: usize = 3;

/// The new file's lines that are left out before the hunk `at`, from 0. After the last hunk, the range is open.
pub fn gap(hunks: &[Vec<DiffLine>], at: usize) -> Range<usize> {
    let earlier = at.checked_sub(1).and_then(|earlier| hunks.get(earlier));
    let start = earlier.and_then(|hunk| hunk.last()?.new).unwrap_or(0);
    let has_more = |hunk: &Vec<DiffLine>| {
        hunk.iter().rev().take_while(|line| line.is_context()).count() == CONTEXT_LINES
    };
    match hunks.get(at) {
        Some(hunk) => start..hunk.first().and_then(|line| line.new).unwrap_or(0).saturating_sub(1),
        None if earlier.is_some_and(has_more) => start..usize::MAX,
        None => 0..0,
    }
}

/// `None` if `text` is not the file that the hunks are of.
pub fn lines_in_gap(hunks: &[Vec<DiffLine>], at: usize, text: &str) -> Option<Vec<DiffLine>> {
    let all: Vec<_> = text.lines().map(DiffLine::shown).collect();
    let is_there = |line: &DiffLine| {
        line.new.is_none_or(|new| all.get(new.wrapping_sub(1)) == Some(&line.text))
    };
    let beside = hunks.get(at).map_or(hunks.last()?.last(), |hunk| hunk.first())?;
    let (old, new) = beside.old.zip(beside.new).filter(|_| hunks.iter().flatten().all(is_there))?;
    let line = |place: usize| {
        let text = all.get(place)?.clone();
        Some(DiffLine { old: (place + 1 + old).checked_sub(new), new: Some(place + 1), text })
    };
    Some(gap(hunks, at).map_while(line).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_numbered_on_both_sides_and_only_from_the_same_file() {
        let line = |old, new: usize| DiffLine { old, new: Some(new), text: new.to_string() };
        let hunks = [vec![
            line(Some(3), 3),
            line(None, 4),
            line(Some(4), 5),
            line(Some(5), 6),
            line(Some(6), 7),
        ]];
        let text = "1\n2\n3\n4\n5\n6\n7\n8\n";
        assert_eq!(lines_in_gap(&hunks, 0, text).unwrap(), [line(Some(1), 1), line(Some(2), 2)]);
        assert_eq!(lines_in_gap(&hunks, 1, text).unwrap(), [line(Some(7), 8)]);
        assert_eq!(lines_in_gap(&hunks, 0, &format!("0\n{text}")), None);
    }
}
