//! Where output can be cut, so that a viewer who joins there misses no half of anything.

pub const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// A longer one, such as a picture, is cut all the same.
const SEQUENCE_BYTES: usize = 4096;

/// How many bytes at the end only begin a sequence or a character.
pub fn unfinished_bytes(output: &[u8]) -> usize {
    let end = &output[output.len().saturating_sub(SEQUENCE_BYTES)..];
    let mut open = None;
    for start in memchr::memrchr_iter(ESCAPE, end).take(2) {
        let rest = &end[start + 1..end.len() - open.unwrap_or(0)];
        if is_finished(rest) {
            break;
        }
        open = Some(end.len() - start);
        // An escape with nothing after it may be the end of a string.
        if !rest.is_empty() {
            break;
        }
    }
    open.unwrap_or_else(|| unfinished_character(output))
}

fn is_finished(after_escape: &[u8]) -> bool {
    match after_escape {
        [b'[', rest @ ..] => rest.iter().any(|byte| *byte >= b'@'),
        [b']', rest @ ..] => rest.contains(&BELL),
        [b'P' | b'X' | b'^' | b'_', ..] => false,
        rest => rest.iter().any(|byte| *byte >= b'0'),
    }
}

fn unfinished_character(output: &[u8]) -> usize {
    let last_bytes = &output[output.len().saturating_sub(3)..];
    let tail = last_bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
        tail.len()
    } else {
        0
    }
}
