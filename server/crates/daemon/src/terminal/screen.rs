//! What a terminal shows, kept so that a new viewer can be given the same picture.

use std::collections::VecDeque;
use std::num::NonZeroU16;

use choir_types::{TerminalSize, limits};
use vt100::capture::{BasicFormattedCaptureState, RowContents};

const SCROLLBACK_ROWS: usize = 2000;
/// With this much waiting, at least half of it is dropped.
const DEFERRED_BYTES: usize = 1024 * 1024;
const ESCAPE: u8 = 0x1b;
/// vt100 drops U+FFFD, so this noncharacter keeps its place.
const UNREADABLE: &str = "\u{fdd0}";
const RESET: &str = "\x1bc";
const ENTER_ALTERNATE: &str = "\x1b[?1049h";
const LEAVE_ALTERNATE: &str = "\x1b[?1049l";

pub struct Screen {
    parser: vt100::Parser<Scrollback>,
    /// Output with no escape sequence in it. In a flood most of it scrolls out of reach
    /// unseen, and dropping that part costs far less than emulating it.
    deferred: Vec<u8>,
    /// Whether an escape sequence may still be open, so that the next output is part of it.
    after_escape: bool,
    /// The start of a character whose rest has not been printed yet.
    unfinished: Vec<u8>,
}

/// Rows as text with colour codes: a small part of what rows of cells would take.
#[derive(Default)]
struct Scrollback {
    rows: VecDeque<String>,
    capture: BasicFormattedCaptureState,
}

impl vt100::Callbacks for Scrollback {
    fn on_scroll(&mut self, contents: RowContents<'_>, alternate_screen: bool) {
        if alternate_screen {
            return;
        }
        let full = self.rows.len() == SCROLLBACK_ROWS;
        let mut row = if full { self.rows.pop_front().unwrap_or_default() } else { String::new() };
        row.clear();
        let _ = contents.write_formatted_basic(&mut row, &mut self.capture);
        self.rows.push_back(row);
    }
}

/// As plain text, with colours and redrawn lines resolved.
pub fn last_lines(output: &[u8]) -> String {
    let (rows, cols) = bounded(TerminalSize { rows: 20, cols: 200 });
    let mut parser = vt100::Parser::new(rows, cols, 0);
    parser.process(String::from_utf8_lossy(output).replace('\n', "\r\n").as_bytes());
    parser.screen().contents().trim_matches('\n').trim_end().into()
}

impl Screen {
    pub fn new(size: TerminalSize) -> Self {
        let (rows, cols) = bounded(size);
        let parser = vt100::Parser::new_with_callbacks(rows, cols, 0, Scrollback::default());
        Self { parser, deferred: Vec::new(), after_escape: false, unfinished: Vec::new() }
    }

    pub fn size(&self) -> TerminalSize {
        let (rows, cols) = self.parser.screen().size();
        TerminalSize { rows: rows.get(), cols: cols.get() }
    }

    pub fn resize(&mut self, size: TerminalSize) {
        self.catch_up();
        let (rows, cols) = bounded(size);
        self.parser.set_size(rows, cols);
    }

    pub fn feed(&mut self, output: &[u8]) {
        let has_escape = memchr::memchr(ESCAPE, output).is_some();
        if has_escape {
            self.catch_up();
        }
        self.deferred.append(&mut self.unfinished);
        self.deferred.extend(output);
        self.unfinished =
            self.deferred.split_off(self.deferred.len() - unfinished_bytes(&self.deferred));
        if std::mem::replace(&mut self.after_escape, has_escape) || has_escape {
            self.emulate();
        } else if self.deferred.len() > DEFERRED_BYTES {
            self.drop_unreachable();
        }
    }

    /// Bytes that put any terminal into this one's state. They hold no query, so a program
    /// never gets a second answer to one.
    pub fn redraw(&mut self) -> Vec<u8> {
        self.catch_up();
        let screen = self.parser.screen();
        let mut picture = String::from(RESET);
        let scrollback = &self.parser.callbacks().rows;
        if !scrollback.is_empty() {
            let text: String = scrollback.iter().map(String::as_str).collect();
            picture += &text.strip_prefix('\n').unwrap_or(&text).replace('\n', "\r\n");
            picture += "\x1b[m";
            picture += &"\r\n".repeat(self.size().rows.into());
        }
        if screen.alternate_screen() {
            let mut beneath = vt100::Parser::default();
            *beneath.screen_mut() = screen.clone();
            beneath.process(LEAVE_ALTERNATE.as_bytes());
            picture += &beneath.screen().contents_formatted();
            picture += ENTER_ALTERNATE;
        }
        picture += &screen.state_formatted();
        [picture.replace(UNREADABLE, "\u{fffd}").as_bytes(), &self.unfinished].concat()
    }

    fn drop_unreachable(&mut self) {
        let reachable_rows = SCROLLBACK_ROWS + usize::from(self.size().rows);
        let by_bytes = self.deferred.len().saturating_sub(DEFERRED_BYTES / 2);
        let by_rows = memchr::memrchr_iter(b'\n', &self.deferred).nth(reachable_rows + 1);
        // From the carriage return before it, which fixes the column.
        self.deferred.drain(..by_rows.unwrap_or(0).saturating_sub(1).max(by_bytes));
    }

    fn catch_up(&mut self) {
        self.drop_unreachable();
        self.emulate();
    }

    fn emulate(&mut self) {
        let output = std::mem::take(&mut self.deferred);
        self.parser
            .process(String::from_utf8_lossy(&output).replace('\u{fffd}', UNREADABLE).as_bytes());
    }
}

fn bounded(size: TerminalSize) -> (NonZeroU16, NonZeroU16) {
    let side = |cells: u16| {
        NonZeroU16::new(cells.clamp(2, limits::TERMINAL_CELLS_A_SIDE)).unwrap_or(NonZeroU16::MIN)
    };
    (side(size.rows), side(size.cols))
}

fn unfinished_bytes(output: &[u8]) -> usize {
    let last_bytes = &output[output.len().saturating_sub(3)..];
    let tail = last_bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
        tail.len()
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const SIZE: TerminalSize = TerminalSize { rows: 5, cols: 20 };

    fn viewer() -> vt100::Parser {
        let (rows, cols) = bounded(SIZE);
        vt100::Parser::new(rows, cols, SCROLLBACK_ROWS)
    }

    fn everything(parser: &mut vt100::Parser) -> (String, String) {
        let now = parser.screen().state_formatted();
        parser.screen_mut().set_scrollback(usize::MAX);
        (now, parser.screen().contents())
    }

    /// Compares a viewer that saw all of `before` with one that was given a redraw instead.
    fn assert_same_picture(before: &[impl AsRef<[u8]>], after: &[u8]) {
        let (mut screen, mut watched, mut joined) = (Screen::new(SIZE), viewer(), viewer());
        for output in before {
            screen.feed(output.as_ref());
            watched.process(output.as_ref());
        }
        joined.process(&screen.redraw());
        watched.process(after);
        joined.process(after);
        assert_eq!(everything(&mut joined), everything(&mut watched));
    }

    #[test]
    fn a_flood_keeps_its_colour_and_its_last_rows() {
        let lines: String = (0..200_000).map(|number| format!("{number}\r\n")).collect();
        let flood = [b"\x1b[3".as_slice(), b"1m"].into_iter().chain(lines.as_bytes().chunks(4093));
        assert_same_picture(&flood.collect::<Vec<_>>(), b"end");
    }

    #[test]
    fn a_character_split_around_the_redraw_stays_whole() {
        assert_same_picture(&[b"A\xe2".as_slice(), b"\x94"], b"\x80B");
    }

    #[test]
    fn a_byte_that_is_not_text_keeps_its_place() {
        let mut screen = Screen::new(SIZE);
        screen.feed(b"B\xffC");
        assert!(String::from_utf8(screen.redraw()).unwrap().contains("B\u{fffd}C"));
    }

    #[test]
    fn leaving_a_full_screen_program_shows_what_was_beneath_it() {
        assert_same_picture(
            &["$ vim\r\n", ENTER_ALTERNATE, "\x1b[?1htext"],
            LEAVE_ALTERNATE.as_bytes(),
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_redraw_shows_what_a_viewer_saw(
            output in prop::collection::vec("[a-z]{1,5}\r\n|é\r\n|\x1b\\[3[0-7]m|\x1b\\[m", 0..40)
        ) {
            assert_same_picture(&output, b"x");
        }
    }
}
