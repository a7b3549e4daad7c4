//! Making an edit's changes in a text, and saying why one does not fit.

use super::catalog::Change;
use super::files::FILE_BYTES;
use super::reading::numbered;

/// The search for the nearest text compares so many of the edit's lines with so many of the file's.
const PROBES: usize = 4;
const SEARCHED_LINES: usize = 50_000;
const COMPARED_BYTES: usize = 200;
const LEAST_LIKENESS: f64 = 0.3;
const SHOWN_LINES: usize = 30;

/// The new text, and in how many places it changed. The error is for the model.
pub fn apply(mut text: String, changes: &[Change]) -> Result<(String, usize), String> {
    let mut total = 0;
    for (at, change) in changes.iter().enumerate() {
        let (new, places) = replaced(&text, change).map_err(|why| match changes.len() {
            1 => why,
            all => format!("Edit {} of {all} failed, so none was made. {why}", at + 1),
        })?;
        (text, total) = (new, total + places);
    }
    Ok((text, total))
}

fn replaced(text: &str, change: &Change) -> Result<(String, usize), String> {
    let [old, new] = [&change.old_text, &change.new_text].map(|text| text.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("old_text is empty. To make or replace a whole file, use write.".into());
    }
    if old == new {
        return Err("old_text and new_text are the same, so nothing would change.".into());
    }
    // If only some of the new lines start with a number, it may be a part of them.
    let is_numbered = |line: &str| split_number(line).is_some();
    let is_clear = new.lines().all(is_numbered) || !new.lines().any(is_numbered);
    let [old, new] = match is_clear && !text.contains(&old) && quotes_numbered_lines(text, &old) {
        true => [old, new].map(|it| without_numbers(&it)),
        false => [old, new],
    };
    match text.matches(&old).count() {
        0 => Err(miss(text, &old)),
        places if places > 1 && !change.replace_all => {
            let line_of =
                |(at, _): (usize, &str)| (text[..at].matches('\n').count() + 1).to_string();
            let lines: Vec<String> = text.match_indices(&old).take(5).map(line_of).collect();
            Err(format!(
                "old_text occurs {places} times, as on lines {}. Add the lines around it, or set replace_all.",
                lines.join(", ")
            ))
        }
        places if text.len() - places * old.len() + places * new.len() > FILE_BYTES => {
            Err("The result would be too large.".into())
        }
        places => Ok((text.replace(&old, &new), places)),
    }
}

/// Small models copy lines as `read` shows them, often with a space for its tab.
fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once(['\t', ' '])?;
    Some((number.parse().ok()?, rest))
}

/// Whether each line of `old` is a number, and then that very line of `text`.
fn quotes_numbered_lines(text: &str, old: &str) -> bool {
    let lines: Vec<&str> = text.lines().collect();
    let is_quoted =
        |(number, rest): (usize, &str)| lines.get(number.wrapping_sub(1)) == Some(&rest);
    old.lines().all(|line| split_number(line).is_some_and(is_quoted))
        && !without_numbers(old).is_empty()
}

fn without_numbers(text: &str) -> String {
    text.split_inclusive('\n')
        .map(|line| split_number(line).map_or(line, |(_, rest)| rest))
        .collect()
}

fn miss(text: &str, old: &str) -> String {
    let unnumbered: Option<Vec<&str>> =
        old.lines().filter(|line| !line.is_empty()).map(without_number).collect();
    let (cause, wanted) = match unnumbered.filter(|lines| !lines.is_empty()) {
        Some(lines) => (
            " It starts with line numbers, which read adds. Leave them out of old_text and new_text.",
            lines,
        ),
        None => ("", old.lines().collect()),
    };
    let lines: Vec<&str> = text.lines().take(SEARCHED_LINES).collect();
    let Some(start) = nearest(&lines, &wanted) else {
        return format!(
            "old_text is not in the file.{cause} Read it again and copy the text exactly."
        );
    };
    let found = &lines[start..lines.len().min(start + wanted.len())];
    let words = |lines: &[&str]| lines.concat().replace(char::is_whitespace, "");
    let cause = if cause.is_empty() && words(found) == words(&wanted) {
        " It differs only in spaces or tabs."
    } else {
        cause
    };
    let shown: String = (start + 1..)
        .zip(found)
        .take(SHOWN_LINES)
        .map(|(number, line)| numbered(number, line))
        .collect();
    format!("old_text is not in the file.{cause} The nearest text, with line numbers, is:\n{shown}")
}

fn without_number(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix(|first: char| first.is_ascii_digit())?;
    let rest = rest.trim_start_matches(|next: char| next.is_ascii_digit());
    ["\t", ": ", "|", " |", "→", "  "]
        .iter()
        .find_map(|mark| rest.strip_prefix(mark))
        .or(rest.is_empty().then_some(rest))
}

/// Where the lines most like `wanted` start.
fn nearest(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    fn compared(line: &str) -> &str {
        let line = line.trim();
        &line[..line.floor_char_boundary(COMPARED_BYTES)]
    }
    let mut probes: Vec<(usize, &str)> = wanted
        .iter()
        .copied()
        .map(compared)
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
        .collect();
    probes.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    probes.truncate(PROBES);
    let likeness = |start: usize| {
        let each = probes.iter().filter_map(|(at, probe)| {
            Some(strsim::sorensen_dice(probe, compared(lines.get(start + at)?)))
        });
        each.sum::<f64>() / probes.len() as f64
    };
    let scored = (0..lines.len()).rev().map(|start| (start, likeness(start)));
    Some(scored.filter(|(_, score)| *score >= LEAST_LIKENESS).max_by(|a, b| a.1.total_cmp(&b.1))?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "import os\n\ndef total(items):\n\treturn sum(items)\n\nprint(total([]))\n";

    fn edit(changes: &[(&str, &str)]) -> Result<String, String> {
        let change = |(old, new): &(&str, &str)| Change {
            old_text: (*old).into(),
            new_text: (*new).into(),
            replace_all: false,
        };
        apply(TEXT.into(), &changes.iter().map(change).collect::<Vec<_>>()).map(|(text, _)| text)
    }

    #[test]
    fn each_change_sees_the_one_before() {
        assert!(
            edit(&[("import os", "import re"), ("import re\r\n", "import io\n")])
                .unwrap()
                .starts_with("import io\n\ndef")
        );
    }

    #[test]
    fn lines_that_are_quoted_with_their_own_numbers_are_edited_without_them() {
        let edited = TEXT.replace("import os", "import re");
        for (old, new) in [("1 import os", "1 import re"), ("1\timport os\n", "import re\n")] {
            assert_eq!(edit(&[(old, new)]), Ok(edited.clone()));
        }
        assert!(edit(&[("1 import os", "import os\n3 * 4")]).is_err());
        assert!(edit(&[("2 import os", "2 import re")]).is_err());
        assert!(edit(&[("import os", "import os")]).unwrap_err().contains("the same"));
    }

    #[test]
    fn a_miss_says_why() {
        let nearest = "is:\n3\tdef total(items):\n4\t\treturn sum(items)\n";
        for (old, parts) in [
            ("def total(item):\n\treturn sum(item)", ["not in the file. The nearest", nearest]),
            ("def total(items):\n    return sum(items)", ["only in spaces or tabs", nearest]),
            (
                "7\tdef total(items):\n8\t\treturn sum(items)",
                ["line numbers, which read adds", nearest],
            ),
            ("zzzz", ["not in the file", "Read it again"]),
            ("total", ["2 times", "lines 3, 6"]),
        ] {
            let why = edit(&[(old, "x")]).unwrap_err();
            assert!(parts.iter().all(|part| why.contains(part)), "{why}");
        }
    }
}
