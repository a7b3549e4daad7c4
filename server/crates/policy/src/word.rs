//! A shell word, as far as it can be known without running anything.

use crate::streams::Origin;

/// Stands for a part that is known only when the line runs.
const HOLE: char = '\u{1}';
const SPECIAL: &str = "\\*?[]{},~ \t\n";
const MAX_BYTES: usize = 256 * 1024;
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// A glob in which a backslash marks what was quoted.
    pub pattern: String,
    pub origin: Origin,
}

/// What does not fit becomes unknown.
pub fn append(text: &mut String, more: &str) {
    match text.len() + more.len() > MAX_BYTES {
        true => text.push(HOLE),
        false => *text += more,
    }
}

impl Word {
    pub fn literal(text: &str) -> Self {
        let mut pattern = String::new();
        for character in text.chars() {
            pattern.extend(SPECIAL.contains(character).then_some('\\'));
            pattern.push(character);
        }
        Self::bare(&pattern)
    }

    pub fn bare(pattern: &str) -> Self {
        Self { pattern: pattern.into(), origin: Origin::Plain }
    }

    pub fn unknown(origin: Origin) -> Self {
        Self { pattern: HOLE.into(), origin }
    }

    /// With spaces at which it can be split again.
    pub fn joined(words: &[Self]) -> Self {
        let mut all = Self::default();
        for (place, word) in words.iter().enumerate() {
            all.pattern.extend((place > 0).then_some(' '));
            all.push(word);
        }
        all
    }

    pub fn push(&mut self, more: &Self) {
        self.origin = self.origin.max(more.origin);
        append(&mut self.pattern, &more.pattern);
    }

    /// About what a copy of it takes.
    pub fn bytes(&self) -> usize {
        self.pattern.len() + 2 * size_of::<Self>()
    }

    pub fn text(&self) -> String {
        self.characters().map(|(_, character, _)| character).collect()
    }

    /// For a reason that a person reads.
    pub fn shown(&self) -> String {
        self.text().replace(HOLE, "…")
    }

    pub fn is_known(&self) -> bool {
        !self.pattern.contains(HOLE)
    }

    pub fn starts_unknown(&self) -> bool {
        self.pattern.starts_with(HOLE)
    }

    pub fn is_glob(&self) -> bool {
        self.characters().any(|(_, character, quoted)| !quoted && "*?".contains(character))
    }

    pub fn after(&self, prefix: &str) -> Option<Self> {
        Some(Self { pattern: self.pattern.strip_prefix(prefix)?.into(), origin: self.origin })
    }

    pub fn last_part(&self) -> Self {
        Self {
            pattern: self.pattern.rsplit('/').next().unwrap_or_default().into(),
            origin: self.origin,
        }
    }

    /// As the value of a variable is when it is not in quotes.
    pub fn unquoted(&self) -> Self {
        let mut pattern = String::new();
        for (_, character, quoted) in self.characters() {
            pattern.extend((quoted && "\\{},~".contains(character)).then_some('\\'));
            pattern.push(character);
        }
        Self { pattern, origin: self.origin }
    }

    /// The words that it becomes by splitting at spaces and expanding braces.
    pub fn fields(&self) -> Vec<Self> {
        let (mut left, mut start) = (Vec::new(), 0);
        for (at, character, quoted) in self.characters() {
            if !quoted && character.is_ascii_whitespace() {
                left.extend((at > start).then(|| self.pattern[start..at].to_owned()));
                start = at + 1;
            }
        }
        left.push(self.pattern[start..].into());
        left.reverse();
        let (mut fields, mut alternatives) = (Vec::new(), 0);
        while let Some(pattern) = left.pop() {
            let word = Self { pattern, origin: self.origin };
            match word.alternatives() {
                Some(all) if alternatives + all.len() <= MAX_ALTERNATIVES => {
                    alternatives += all.len();
                    left.extend(all.into_iter().rev());
                }
                Some(_) => fields.push(Self::unknown(self.origin)),
                None => fields.push(word),
            }
        }
        fields
    }

    /// Expands the first innermost `{a,b}`.
    fn alternatives(&self) -> Option<Vec<String>> {
        let mut marks = Vec::new();
        for (at, character, _) in self.characters().filter(|(.., quoted)| !quoted) {
            match character {
                '{' => marks = vec![at],
                ',' if !marks.is_empty() => marks.push(at),
                '}' if marks.len() > 1 => {
                    marks.push(at);
                    let (head, tail) = (&self.pattern[..marks[0]], &self.pattern[at + 1..]);
                    let one =
                        |ends: &[usize]| [head, &self.pattern[ends[0] + 1..ends[1]], tail].concat();
                    return Some(marks.windows(2).take(MAX_ALTERNATIVES + 1).map(one).collect());
                }
                _ => {}
            }
        }
        None
    }

    /// Each with its place in the pattern, and whether it is quoted.
    fn characters(&self) -> impl Iterator<Item = (usize, char, bool)> {
        let mut all = self.pattern.char_indices();
        std::iter::from_fn(move || match all.next()? {
            (_, '\\') => all.next().map(|(at, character)| (at, character, true)),
            (at, character) => Some((at, character, false)),
        })
    }
}
