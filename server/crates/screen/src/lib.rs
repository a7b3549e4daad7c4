//! What a terminal shows, kept so that a new viewer can be given the same picture.
//!
//! Terminals differ in many corners, and a redraw is right only if it agrees with the viewer. So this
//! is no general emulator: it does what xterm.js does, and its tests compare the two.

mod emulator;
mod framing;
mod grid;
mod redraw;
mod resize;
mod row;
mod sequences;
mod style;

use choir_types::{TerminalSize, limits};

use self::emulator::Emulator;

/// As many as the desktop keeps.
const SCROLLBACK_ROWS: usize = 5000;
/// With this much waiting, at least half of it is dropped.
const DEFERRED_BYTES: usize = 2 * 1024 * 1024;

pub struct Screen {
    parser: vte::Parser,
    emulator: Emulator,
    /// Output with no escape sequence in it. In a flood most of it scrolls out of reach
    /// unseen, and dropping that part costs far less than emulating it.
    deferred: Vec<u8>,
    /// The start of a character or a sequence whose rest has not been printed yet.
    unfinished: Vec<u8>,
}

/// As plain text, with colours and redrawn lines resolved.
pub fn last_lines(output: &[u8]) -> String {
    let mut emulator = Emulator::new(200, 20);
    emulator.feed(&String::from_utf8_lossy(output).replace('\n', "\r\n"));
    let mut text = String::new();
    for row in &emulator.grid.rows {
        text += if row.is_wrapped { "" } else { "\n" };
        text += &row.plain_text();
    }
    text.trim_matches('\n').trim_end().into()
}

impl Screen {
    pub fn new(size: TerminalSize) -> Self {
        let (cols, rows) = bounded(size);
        let (parser, deferred, unfinished) = Default::default();
        Self { parser, emulator: Emulator::new(cols, rows), deferred, unfinished }
    }

    pub fn size(&self) -> TerminalSize {
        let grid = &self.emulator.grid;
        TerminalSize { rows: grid.rows.len() as u16, cols: grid.cols as u16 }
    }

    /// Whether that is a new size.
    pub fn resize(&mut self, size: TerminalSize) -> bool {
        let is_new = bounded(size) != bounded(self.size());
        if is_new {
            self.catch_up();
            self.emulator.resize(bounded(size));
        }
        is_new
    }

    pub fn feed(&mut self, output: &[u8]) {
        let has_escape = [&self.unfinished, output]
            .iter()
            .any(|it| memchr::memchr(framing::ESCAPE, it).is_some());
        if has_escape {
            self.catch_up();
        }
        self.deferred.append(&mut self.unfinished);
        self.deferred.extend(output);
        let whole = self.deferred.len() - framing::unfinished_bytes(&self.deferred);
        self.unfinished = self.deferred.split_off(whole);
        if has_escape {
            self.emulate();
        } else if self.deferred.len() > DEFERRED_BYTES {
            self.drop_unreachable();
        }
    }

    /// While a shell takes a command, a number that is new for each prompt. The prompt must be marked
    /// with OSC 133, since a line editor alone may be reading a password.
    pub fn prompt(&self) -> Option<u64> {
        (self.emulator.is_at_prompt && self.emulator.modes.has(2004))
            .then_some(self.emulator.prompts)
    }

    /// Bytes that put a terminal of this size into this one's state. They hold no query, so a
    /// program never gets a second answer to one.
    pub fn redraw(&mut self) -> Vec<u8> {
        self.catch_up();
        [self.emulator.redraw().as_bytes(), &self.unfinished].concat()
    }

    fn drop_unreachable(&mut self) {
        let reachable_rows = SCROLLBACK_ROWS + 2 * usize::from(self.size().rows);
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
        self.parser.advance(&mut self.emulator, String::from_utf8_lossy(&output).as_bytes());
    }
}

/// Columns and rows.
fn bounded(size: TerminalSize) -> (usize, usize) {
    [size.cols, size.rows].map(|cells| cells.clamp(2, limits::TERMINAL_CELLS_A_SIDE).into()).into()
}
