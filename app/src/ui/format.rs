//! Numbers for people.

pub fn bytes(size: u64) -> String {
    let units = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "kB")];
    match units.into_iter().find(|(unit, _)| size >= *unit) {
        Some((unit, name)) => format!("{}.{} {name}", size / unit, size % unit * 10 / unit),
        None => format!("{size} B"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_their_edges() {
        assert_eq!([999, 1000, 1_950_000].map(bytes), ["999 B", "1.0 kB", "1.9 MB"]);
        assert_eq!([999, 59_999, 60_000].map(duration), ["999 ms", "59.9 s", "1 min 0 s"]);
        assert_eq!([999, 1_000_007].map(thousands), ["999", "1,000,007"]);
    }
}
