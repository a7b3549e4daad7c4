//! Tests that live in the file that they test, as Rust's do.

use choir_api::WsPath;

/// For each line, whether it is in a `#[cfg(test)]` module or a `#[test]` function at the top level.
/// Such an item ends at the next line that starts with `}`, as rustfmt leaves it.
pub fn mark(path: &WsPath, lines: &[&str]) -> Vec<bool> {
    let (mut marks, mut at) = (vec![false; lines.len()], 0);
    while at < lines.len() && path.name().ends_with(b".rs") {
        let starts = ["#[cfg(test)]", "#[cfg(all(test", "#[test]", "#[tokio::test"];
        if starts.iter().any(|start| lines[at].starts_with(start)) {
            let is_end = |line: &&str| {
                line.starts_with('}')
                    || (!line.starts_with([' ', '\t']) && line.trim_end().ends_with([';', '}']))
            };
            let end = lines[at..].iter().position(is_end).map_or(lines.len(), |last| at + last + 1);
            let gap = lines[..at].iter().rev().take_while(|line| line.trim().is_empty()).count();
            marks[at - gap..end].fill(true);
            at = end - 1;
        }
        at += 1;
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_module_is_marked_and_the_code_around_it_is_not() {
        let text = "-#[cfg(test)]|-mod testing;|+fn a() {}|-|-#[cfg(test)]|-mod tests {|-    fn b() {|-    }|-}|+fn c() {|+}";
        let (marks, lines): (Vec<_>, Vec<_>) =
            text.split('|').map(|it| (it.starts_with('-'), &it[1..])).unzip();
        assert_eq!(mark(&WsPath::parse(b"src/a.rs").unwrap(), &lines), marks);
        assert!(!mark(&WsPath::parse(b"a.md").unwrap(), &lines).contains(&true));
    }
}
