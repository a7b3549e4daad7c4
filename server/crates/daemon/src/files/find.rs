//! A person's search, for plain text in any case. Caches and git's own data are passed over.

use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use choir_daemon_rpc::Fault;
use choir_types::{Hit, Hits, WsPath};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use ignore::WalkBuilder;

use super::Root;
use super::search::{invalid, is_cache, searcher};

/// So many of the longest paths still fit in one frame.
const MAX_HITS: usize = 80;
const SEARCH_FOR: Duration = Duration::from_secs(5);
const SHOWN_CHARS: usize = 200;
const CHARS_BEFORE_MATCH: usize = 40;

pub fn find(root: &Root, text: &str, path: &WsPath, in_contents: bool) -> Result<Hits, Fault> {
    let walk = WalkBuilder::new(root.mounted_folder(path)?)
        .standard_filters(false)
        .filter_entry(|entry| !is_cache(entry))
        .build();
    let matcher = RegexMatcherBuilder::new()
        .fixed_strings(true)
        .case_insensitive(true)
        .build(text)
        .map_err(invalid)?;
    let mut searcher = searcher();
    let (wanted, began, mut ranked, mut is_cut) =
        (text.to_lowercase(), Instant::now(), Vec::new(), false);

    for entry in walk.flatten().skip(1) {
        is_cut = began.elapsed() > SEARCH_FOR || (in_contents && ranked.len() > MAX_HITS);
        if is_cut {
            break;
        }
        let relative = entry.path().strip_prefix(root.path()).unwrap_or(entry.path());
        let (Ok(encoded_path), Some(kind)) =
            (WsPath::parse(relative.as_os_str().as_bytes()), entry.file_type())
        else {
            continue;
        };
        let hit = Hit { encoded_path, is_folder: kind.is_dir(), line: None, text: None };
        if !in_contents {
            ranked.extend(rank(&wanted, &hit.encoded_path).map(|rank| (rank, hit)));
        } else if kind.is_file() {
            let collect = Lossy(|number, line| {
                ranked.push((
                    0,
                    Hit { line: Some(number), text: Some(excerpt(line, &wanted)), ..hit.clone() },
                ));
                Ok(ranked.len() <= MAX_HITS)
            });
            // One unreadable file should not hide the matches in the rest.
            let _ = super::search::search_text(&mut searcher, &matcher, entry.path(), collect);
        }
    }
    ranked
        .sort_by(|one, other| (one.0, &one.1.encoded_path).cmp(&(other.0, &other.1.encoded_path)));
    Ok(Hits {
        more: is_cut || ranked.len() > MAX_HITS,
        items: ranked.into_iter().take(MAX_HITS).map(|(_, hit)| hit).collect(),
    })
}

/// Every word must be in the path, and the last in the name. Lower is better.
fn rank(wanted: &str, path: &WsPath) -> Option<usize> {
    let (whole, name) = (path.to_string().to_lowercase(), path.display_name().to_lowercase());
    let words = || wanted.split([' ', '/']).filter(|word| !word.is_empty());
    words()
        .all(|word| whole.contains(word))
        .then_some(name.find(words().next_back()?)?.min(1) * 10_000 + whole.len())
}

fn excerpt(line: &str, wanted: &str) -> String {
    let (line, lower) = (line.trim(), line.trim().to_lowercase());
    let skipped =
        lower[..lower.find(wanted).unwrap_or(0)].chars().count().saturating_sub(CHARS_BEFORE_MATCH);
    (skipped > 0)
        .then_some('…')
        .into_iter()
        .chain(line.chars().skip(skipped).take(SHOWN_CHARS))
        .collect()
}
