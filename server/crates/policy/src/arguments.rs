//! Reading a command's options and operands by the usual conventions.

use crate::word::Word;

pub struct Arguments<'a>(pub &'a [Word]);

fn short_options(word: &Word) -> Option<&str> {
    word.pattern
        .strip_prefix('-')
        .filter(|letters| !letters.is_empty() && !letters.starts_with('-'))
}

impl<'a> Arguments<'a> {
    /// Whether any of these short or long options is given.
    pub fn has(&self, letters: &str, names: &[&str]) -> bool {
        self.0.iter().take_while(|word| word.pattern != "--").any(|word| {
            let long = word.pattern.strip_prefix("--").and_then(|option| option.split('=').next());
            let mut short = short_options(word)
                .unwrap_or_default()
                .chars()
                .take_while(char::is_ascii_alphanumeric);
            long.is_some_and(|name| names.contains(&name))
                || short.any(|letter| letters.contains(letter))
        })
    }

    /// Each value of one option, however it is attached.
    pub fn values(&self, letter: char, names: &[&str]) -> Vec<Word> {
        let value = |(at, word): (usize, &Word)| {
            let next = self.0.get(at + 1).cloned();
            if let Some(letters) = short_options(word) {
                let (before, attached) = letters.split_once(letter)?;
                before.chars().all(|other| other.is_ascii_alphabetic()).then_some(())?;
                return if attached.is_empty() {
                    next
                } else {
                    word.after(&format!("-{before}{letter}"))
                };
            }
            let option = word.pattern.strip_prefix("--")?;
            let name = names.iter().find(|name| option.split('=').next() == Some(name))?;
            word.after(&format!("--{name}=")).or(next)
        };
        self.0.iter().enumerate().filter_map(value).collect()
    }

    /// What is not an option. `valued` lists, with spaces between, the options that take a value.
    pub fn operands(&self, valued: &str) -> Vec<&'a Word> {
        let (mut operands, mut rest) = (Vec::new(), self.0);
        while !rest.is_empty() {
            let after = Arguments(rest).after_options(valued);
            if rest[..rest.len() - after.len()].last().is_some_and(|last| last.pattern == "--") {
                operands.extend(after);
                break;
            }
            operands.extend(after.first());
            rest = after.get(1..).unwrap_or_default();
        }
        operands
    }

    /// Everything from the first operand on.
    pub fn after_options(&self, valued: &str) -> &'a [Word] {
        let mut at = 0;
        while let Some(option) = self.0.get(at).map(|word| word.pattern.as_str())
            && option.starts_with('-')
            && option != "-"
        {
            at += if valued.split(' ').any(|known| known == option) { 2 } else { 1 };
            if option == "--" {
                break;
            }
        }
        self.0.get(at..).unwrap_or_default()
    }
}
