//! Keeping a command's output to a size that events and a model can hold.

/// The beginning streams live. The end is kept too, because that is where failures are told.
const HEAD_BYTES: usize = 192 * 1024;
const TAIL_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    /// How much of the head has been handed out.
    taken: usize,
    tail: Vec<u8>,
    dropped: usize,
}

impl Output {
    pub fn push(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.dropped += self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES)).len();
    }

    /// What is new, short of a character that is still incomplete.
    pub fn take_new(&mut self) -> String {
        let new = &self.head[self.taken..];
        let incomplete = new.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let whole = &new[..new.len() - incomplete];
        self.taken += whole.len();
        String::from_utf8_lossy(whole).into()
    }

    pub fn take_rest(self) -> String {
        let gap = if self.dropped > 0 { gap(self.dropped) } else { String::new() };
        String::from_utf8_lossy(&[&self.head[self.taken..], gap.as_bytes(), &self.tail].concat())
            .into()
    }
}

/// At most about `bytes` of `text`, mostly from its end.
pub fn ends_of(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(bytes / 4);
    let tail = text.ceil_char_boundary(text.len() - bytes * 3 / 4);
    format!("{}{}{}", &text[..head], gap(tail - head), &text[tail..])
}

fn gap(bytes: usize) -> String {
    format!("\n[… {bytes} bytes left out …]\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_between_chunks_stays_whole() {
        let mut output = Output::default();
        output.push(b"A\xe2");
        assert_eq!(output.take_new(), "A");
        output.push(b"\x94\x80B\xff");
        assert_eq!(output.take_new() + &output.take_rest(), "─B\u{fffd}");
    }

    #[test]
    fn a_flood_keeps_both_ends_and_says_what_it_dropped() {
        let mut output = Output::default();
        output.push(b"first");
        output.push(&[b'x'; HEAD_BYTES + TAIL_BYTES]);
        output.push(b"last");
        let kept = output.take_rest();
        assert!(kept.starts_with("first") && kept.ends_with("last"));
        assert!(kept.contains("[… 9 bytes left out …]"));
    }
}
