//! Keeping a command's output to a size that events and a model can hold.

use std::collections::VecDeque;

use choir_api::limits::MIB;
use choir_text::Screen;

/// The beginning streams live. The end is kept too, because that is where failures are told.
const HEAD_BYTES: usize = 192 * 1024;
const TAIL_BYTES: usize = 64 * 1024;
/// Of each end. Together they fit in a file that `read` opens.
const MODEL_END_BYTES: usize = 3 * MIB;
const RENDERED_AT_ONCE: usize = 64 * 1024;

pub struct Output {
    head: Vec<u8>,
    /// How much of the head has been handed out.
    taken: usize,
    tail: VecDeque<u8>,
    dropped: usize,
    head_room: usize,
    tail_bytes: usize,
}

impl Output {
    pub fn for_transcript() -> Self {
        Self::keeping(HEAD_BYTES, TAIL_BYTES)
    }

    pub fn for_model() -> Self {
        Self::keeping(MODEL_END_BYTES, MODEL_END_BYTES)
    }

    fn keeping(head_room: usize, tail_bytes: usize) -> Self {
        Self {
            head: Vec::new(),
            taken: 0,
            tail: VecDeque::new(),
            dropped: 0,
            head_room,
            tail_bytes,
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(self.head_room));
        self.head_room -= head.len();
        self.head.extend(head);
        self.tail.extend(tail);
        self.dropped += self.tail.drain(..self.tail.len().saturating_sub(self.tail_bytes)).len();
    }

    /// For output that was lost before it got here.
    pub fn skip(&mut self, bytes: usize) {
        if bytes > 0 {
            self.push(gap(bytes).as_bytes());
        }
    }

    /// As a screen would show it.
    pub fn on_screen(self) -> String {
        let (mut screen, mut shown) = (Screen::default(), Self::for_model());
        let printed = self.take_rest();
        let mut rest = printed.as_str();
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(rest.floor_char_boundary(RENDERED_AT_ONCE));
            screen.push(chunk);
            shown.push(screen.take_scrolled().as_bytes());
        }
        shown.push(screen.visible().as_bytes());
        shown.take_rest()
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
        String::from_utf8_lossy(
            &[&self.head[self.taken..], gap.as_bytes(), &Vec::from(self.tail)].concat(),
        )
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
        let mut output = Output::for_transcript();
        output.push(b"A\xe2");
        assert_eq!(output.take_new(), "A");
        output.push(b"\x94\x80B\xff");
        assert_eq!(output.take_new() + &output.take_rest(), "─B\u{fffd}");
    }

    #[test]
    fn long_text_reaches_the_model_unchanged() {
        let (text, mut output) = ("é 你\n".repeat(RENDERED_AT_ONCE), Output::for_model());
        text.as_bytes().chunks(1000).for_each(|chunk| output.push(chunk));
        assert!(output.on_screen() == text);
    }

    #[test]
    fn a_flood_keeps_both_ends_and_says_what_it_dropped() {
        let mut output = Output::for_transcript();
        output.push(b"first");
        output.push(&[b'x'; HEAD_BYTES + TAIL_BYTES]);
        output.push(b"last");
        let kept = output.take_rest();
        assert!(kept.starts_with("first") && kept.ends_with("last"));
        assert!(kept.contains("[… 9 bytes left out …]"));
    }
}
