//! The `Range` header, as RFC 9110 section 14 has it.

use std::ops::Range;

#[derive(Debug, PartialEq)]
pub enum Wanted {
    /// Also for a header that is malformed or has several ranges, which a server may ignore.
    Whole,
    Part(Range<u64>),
    Unsatisfiable,
}

pub fn wanted(header: &str, size: u64) -> Wanted {
    let number = |text: &str| {
        let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        digits.then(|| text.parse().unwrap_or(u64::MAX))
    };
    let range =
        header.strip_prefix("bytes=").and_then(|range| match range.trim().split_once('-')? {
            ("", suffix) => Some(size.saturating_sub(number(suffix)?)..size),
            (first, "") => Some(number(first)?..size),
            (first, last) => {
                let (first, last) = (number(first)?, number(last)?);
                (first <= last).then(|| first..last.saturating_add(1).min(size))
            }
        });
    match range {
        None => Wanted::Whole,
        Some(range) if range.is_empty() => Wanted::Unsatisfiable,
        Some(range) => Wanted::Part(range),
    }
}

#[cfg(test)]
mod tests {
    use super::Wanted::*;

    #[test]
    fn ranges_are_read_as_the_rfc_says() {
        let cases = [
            ("bytes=0-1", Part(0..2)),
            ("bytes=4-", Part(4..10)),
            ("bytes=-3", Part(7..10)),
            ("bytes=-30", Part(0..10)),
            ("bytes=8-99999999999999999999999", Part(8..10)),
            ("bytes=10-", Unsatisfiable),
            ("bytes=-0", Unsatisfiable),
            ("bytes=5-2", Whole),
            ("bytes=0-1,4-5", Whole),
            ("lines=0-1", Whole),
        ];
        for (header, expected) in cases {
            assert_eq!(super::wanted(header, 10), expected, "{header}");
        }
    }
}
