//! Numbers for people, and text for shells.

pub fn bytes(size: u64) -> String {
    let units = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "kB")];
    match units.into_iter().find(|(unit, _)| size >= *unit) {
        Some((unit, name)) => format!("{}.{} {name}", size / unit, size % unit * 10 / unit),
        None => format!("{size} B"),
    }
}

/// For memory and limits, which are set in powers of two.
pub fn binary_bytes(size: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(unit, _)| size >= *unit) {
        Some((unit, name)) if size % unit * 10 / unit == 0 => format!("{} {name}", size / unit),
        Some((unit, name)) => format!("{}.{} {name}", size / unit, size % unit * 10 / unit),
        None => format!("{size} B"),
    }
}

/// In the largest unit that fits twice.
pub fn span(seconds: u64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (unit, name) =
        units.into_iter().find(|(unit, _)| seconds >= 2 * unit).unwrap_or((1, "second"));
    crate::plural((seconds / unit) as usize, name)
}

pub fn dollars(amount: f64) -> String {
    let (cents, fine) = ((amount * 100.0).round() as u64, (amount * 10_000.0).ceil() as u64);
    match fine {
        1..100 => format!("$0.{fine:04}"),
        _ => format!("${}.{:02}", thousands(cents / 100), cents % 100),
    }
}

/// `unpriced` says that some of the calls had no known price.
pub fn cost(amount: f64, unpriced: bool) -> String {
    match unpriced {
        false => dollars(amount),
        true if amount == 0.0 => "Price unknown".into(),
        true => format!("Over {}", dollars(amount)),
    }
}

pub fn duration(milliseconds: i64) -> String {
    match milliseconds / 1000 {
        ..1 => format!("{milliseconds} ms"),
        seconds @ ..60 => format!("{seconds}.{} s", milliseconds % 1000 / 100),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        above => format!("{},{:03}", thousands(above), number % 1000),
    }
}

/// As one word of a shell line.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Names a character, on the line around byte `at`, that looks like a space or a plain quote and is not.
pub fn odd_character(text: &str, at: usize) -> Option<String> {
    let start = text.get(..at)?.rfind('\n').map_or(0, |end| end + 1);
    // What is inside a string or a comment does no harm.
    let line = text[start..].lines().next()?.split('"').step_by(2).flat_map(str::chars);
    line.take_while(|character| *character != '#').find_map(|character| {
        let (name, cure) = match character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => {
                ("a no-break space", "Type a plain space in its place")
            }
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
                ("an invisible character", "Type the line again")
            }
            '\u{2018}'..='\u{201f}' => ("a curly quote", "Type a straight one in its place"),
            _ if character.is_whitespace() && !character.is_ascii() => {
                ("an unusual space", "Type a plain space in its place")
            }
            _ => return None,
        };
        Some(format!(
            "It has {name} (U+{:04X}), as pasted text often does. {cure}",
            u32::from(character)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_their_edges() {
        assert_eq!([999, 1000, 1_950_000].map(bytes), ["999 B", "1.0 kB", "1.9 MB"]);
        assert_eq!([999, 59_999, 60_000].map(duration), ["999 ms", "59.9 s", "1 min 0 s"]);
        assert_eq!([1 << 30, 3 << 19].map(binary_bytes), ["1 GiB", "1.5 MiB"]);
        assert_eq!([1, 119, 604_800].map(span), ["1 second", "119 seconds", "7 days"]);
        assert_eq!(
            [0.0, 0.00001, 0.01, 1234.5].map(dollars),
            ["$0.00", "$0.0001", "$0.01", "$1,234.50"]
        );
        assert_eq!([999, 1_000_007].map(thousands), ["999", "1,000,007"]);
    }
}
