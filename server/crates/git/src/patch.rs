//! Reads `git diff -z --raw --patch`: a list of files with exact names, and then their patches.

use choir_api::DiffLine;

pub struct FilePatch<'a> {
    /// Its status, such as `M`.
    pub letter: u8,
    pub path: &'a [u8],
    pub moved_from: Option<&'a [u8]>,
    modes: [&'a [u8]; 2],
    /// Empty if the output ended before it.
    header: Vec<&'a [u8]>,
    pub hunks: Vec<Hunk<'a>>,
}

/// Its lines with their endings, from the one with `@@`.
pub struct Hunk<'a>(Vec<&'a [u8]>);

/// `None` if the two parts do not agree.
pub fn parse(output: &[u8], is_cut: bool) -> Option<Vec<FilePatch<'_>>> {
    let (mut rest, mut files) = (output, Vec::new());
    while rest.starts_with(b":") {
        let mut field = || {
            let end = rest.iter().position(|byte| *byte == 0)?;
            let field = &rest[..end];
            rest = &rest[end + 1..];
            Some(field)
        };
        let words: Vec<_> = field()?[1..].split(|byte| *byte == b' ').collect();
        let letter = *words.get(4)?.first()?;
        let moved_from = if b"RC".contains(&letter) { Some(field()?) } else { None };
        let (path, modes, header, hunks) = (field()?, [words[0], words[1]], Vec::new(), Vec::new());
        files.push(FilePatch { letter, path, moved_from, modes, header, hunks });
    }
    // A file that became a link, or the reverse, is deleted and then added.
    let times = |(at, file): (usize, &FilePatch)| vec![at; 1 + usize::from(file.letter == b'T')];
    let mut owners = files.iter().enumerate().flat_map(times).collect::<Vec<_>>().into_iter();
    let mut current = None;
    for line in rest.strip_prefix(b"\0").unwrap_or(rest).split_inclusive(|byte| *byte == b'\n') {
        if line.starts_with(b"diff --git ") {
            current = Some((owners.next()?, false));
        }
        let Some((at, is_in_hunk)) = &mut current else { continue };
        let file = &mut files[*at];
        if line.starts_with(b"@@ ") {
            *is_in_hunk = true;
            file.hunks.push(Hunk(Vec::new()));
        }
        match file.hunks.last_mut().filter(|_| *is_in_hunk) {
            Some(hunk) => hunk.0.push(line),
            None => file.header.push(line),
        }
    }
    if let Some((at, _)) = current.filter(|_| is_cut) {
        (files[at].header, files[at].hunks) = (Vec::new(), Vec::new());
    }
    (is_cut || owners.next().is_none()).then_some(files)
}

impl FilePatch<'_> {
    /// The ids of both sides.
    pub fn version(&self) -> Option<String> {
        let ids = self.header.iter().find_map(|line| line.strip_prefix(b"index "))?;
        Some(choir_api::headline(&String::from_utf8_lossy(ids)))
    }

    /// Whether each side is a pointer and nothing else, or is absent.
    pub fn is_lfs_pointer(&self) -> bool {
        let [hunk] = &self.hunks[..] else { return false };
        let is_number = |text: &str, label, radix| {
            text.strip_prefix(label)
                .is_some_and(|digits: &str| digits.chars().all(|c| c.is_digit(radix)))
        };
        [false, true].into_iter().all(|is_new| {
            let side =
                hunk.lines().filter(|line| if is_new { line.new } else { line.old }.is_some());
            match &side.take(4).map(|line| line.text).collect::<Vec<_>>()[..] {
                [version, id, size] => {
                    version == "version https://git-lfs.github.com/spec/v1"
                        && is_number(id, "oid sha256:", 16)
                        && is_number(size, "size ", 10)
                }
                other => other.is_empty(),
            }
        })
    }

    /// What its lines cannot show.
    pub fn notes(&self) -> Vec<String> {
        let [old, new] = self.modes.map(String::from_utf8_lossy);
        let signs = |sign: u8| self.hunks.iter().flat_map(move |hunk| hunk.with_sign(sign));
        let has_returns = |sign| signs(sign).next().map(|line| line.ends_with(b"\r\n"));
        let facts = [
            (self.header.is_empty(), "Too large to show".into()),
            (
                self.header.iter().any(|line| line.starts_with(b"Binary ")),
                "Binary, or over 2 MiB".into(),
            ),
            (self.is_lfs_pointer(), "In Git LFS".into()),
            (old != new && !b"AD".contains(&self.letter), format!("Mode {old} → {new}")),
            (old == "160000" || new == "160000", "Another repository".into()),
            (
                has_returns(b'-').zip(has_returns(b'+')).is_some_and(|(old, new)| old != new),
                "Line endings changed".into(),
            ),
        ];
        facts.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect()
    }

    /// A patch for `git apply` with only the hunk that looks so.
    pub fn only(&self, shown: &[DiffLine], is_reverse: bool) -> Option<Vec<u8>> {
        let is_it = |hunk: &&Hunk| hunk.lines().eq(shown.iter().cloned());
        let hunk = self.hunks.iter().find(is_it).filter(|_| self.letter == b'M')?;
        let names = self.header.iter().filter(|line| {
            [&b"diff --git "[..], b"--- ", b"+++ "].iter().any(|start| line.starts_with(start))
        });
        // Without the hunks before it, both sides start at the same line. git would take the nearest that looks alike.
        let start =
            shown.iter().find_map(|line| if is_reverse { line.new } else { line.old }).unwrap_or(0);
        let [old, new] =
            [|line: &&DiffLine| line.old.is_some(), |line: &&DiffLine| line.new.is_some()]
                .map(|is_on_side| shown.iter().filter(is_on_side).count());
        let range = format!("@@ -{start},{old} +{start},{new} @@\n");
        Some(
            names
                .copied()
                .chain([range.as_bytes()])
                .chain(hunk.0[1..].iter().copied())
                .collect::<Vec<_>>()
                .concat(),
        )
    }
}

impl Hunk<'_> {
    pub fn lines(&self) -> impl Iterator<Item = DiffLine> {
        let range = String::from_utf8_lossy(self.0[0]);
        let start = |word: usize| {
            let number = range.split(' ').nth(word)?.get(1..)?.split(',').next()?;
            number.parse::<u32>().ok().map(|number| number as usize)
        };
        let mut next = [start(1).unwrap_or(0), start(2).unwrap_or(0)];
        self.0[1..].iter().filter(|line| b" +-".contains(&line[0])).map(move |line| {
            let mut number = |side: usize, other_sign: u8| {
                (line[0] != other_sign).then(|| {
                    next[side] += 1;
                    next[side] - 1
                })
            };
            let (old, new) = (number(0, b'+'), number(1, b'-'));
            DiffLine { old, new, text: DiffLine::shown(&String::from_utf8_lossy(&line[1..])) }
        })
    }

    fn with_sign(&self, sign: u8) -> impl Iterator<Item = &[u8]> {
        self.0.iter().copied().filter(move |line| line[0] == sign && line.ends_with(b"\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &[u8] = b":100644 120000 1 2 T\0t\0:100644 100755 3 4 M\0a\nb\0\0\
        diff --git a/t b/t\n@@ -1 +0,0 @@\n-x\ndiff --git a/t b/t\n@@ -0,0 +1 @@\n+a\n\\ No newline\n\
        diff --git one\nold mode 100644\n--- two\n+++ three\n@@ -4,2 +7,2 @@ fn\n diff --git \n--- c\n+d\n";

    #[test]
    fn lines_that_only_start_as_a_pointers_do_are_shown() {
        let output = b":000000 100644 0 1 A\0s\0\0diff --git a/s b/s\n@@ -0,0 +1,3 @@\n+size ; a\n+size ; b\n+size 1\n";
        assert!(!parse(output, false).unwrap()[0].is_lfs_pointer());
    }

    #[test]
    fn each_patch_goes_to_its_file_and_no_line_of_a_file_is_taken_for_a_header() {
        let files = parse(OUTPUT, false).unwrap();
        assert_eq!((files[0].hunks.len(), files[1].path), (2, &b"a\nb"[..]));
        let lines: Vec<_> = files[1].hunks[0].lines().collect();
        let numbers: Vec<_> = lines.iter().map(|line| (line.old, line.new)).collect();
        assert_eq!(numbers, [(Some(4), Some(7)), (Some(5), None), (None, Some(8))]);
        assert_eq!(
            files[1].only(&lines, false).unwrap(),
            b"diff --git one\n--- two\n+++ three\n@@ -4,2 +4,2 @@\n diff --git \n--- c\n+d\n"
        );
        assert_eq!((files[1].only(&lines[1..], false), files[1].notes().len()), (None, 1));
    }

    #[test]
    fn no_start_of_an_output_panics_and_one_that_was_cut_shows_no_half_file() {
        for length in 0..=OUTPUT.len() {
            for file in parse(&OUTPUT[..length], true).unwrap_or_default().iter().skip(1) {
                assert_eq!((file.hunks.len(), &*file.notes()[0]), (0, "Too large to show"));
            }
        }
    }
}
