//! A terminal's state, and what printing and moving do to it.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthChar;

use crate::grid::{Grid, SavedCursor};
use crate::row::Cell;
use crate::style::Style;

pub const ORIGIN: u16 = 6;
pub const AUTO_WRAP: u16 = 7;
pub const CURSOR_SHOWN: u16 = 25;
/// What DEC's special graphics has from `` ` `` on.
const LINE_DRAWING: &str = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

/// The private modes that are set.
#[derive(Clone)]
pub struct Modes(pub BTreeSet<u16>);

#[derive(Clone, Copy, Default)]
pub struct Charsets {
    /// Whether G0 and G1 draw lines.
    pub designated: [bool; 2],
    pub shifted: usize,
    pub draws_lines: bool,
}

pub struct Emulator {
    pub grid: Grid,
    /// The one that is not shown.
    pub other: Grid,
    pub style: Style,
    pub modes: Modes,
    pub inserts: bool,
    pub charsets: Charsets,
    pub cursor_shape: u16,
    pub title: String,
    pub prompts: u64,
    pub is_at_prompt: bool,
    /// Just printed, so that a mark can join it or REP repeat it.
    pub last_printed: Option<char>,
}

impl Default for Modes {
    fn default() -> Self {
        Self([AUTO_WRAP, CURSOR_SHOWN].into())
    }
}

impl Modes {
    pub fn has(&self, mode: u16) -> bool {
        self.0.contains(&mode)
    }
}

impl Emulator {
    pub fn new(cols: usize, rows: usize) -> Self {
        let style = Style::default();
        Self {
            grid: Grid::new(cols, rows, style, false),
            other: Grid::new(cols, rows, style, true),
            style,
            modes: Modes::default(),
            inserts: false,
            charsets: Charsets::default(),
            cursor_shape: 0,
            title: String::new(),
            prompts: 0,
            is_at_prompt: false,
            last_printed: None,
        }
    }

    pub fn feed(&mut self, output: &str) {
        vte::Parser::new().advance(self, output.as_bytes());
    }

    pub fn put(&mut self, character: char) {
        let graphic =
            (character as usize).checked_sub('`' as usize).filter(|_| self.charsets.draws_lines);
        let character = graphic.and_then(|at| LINE_DRAWING.chars().nth(at)).unwrap_or(character);
        let (grid, style) = (&mut self.grid, self.style);
        let width = match character.width() {
            None => return,
            Some(0) if self.last_printed.is_some() && grid.x > 0 => {
                let x = grid.x;
                let base = grid.row().cells[..x].iter_mut().rfind(|cell| cell.width > 0);
                let free = base.and_then(|cell| cell.text.iter_mut().find(|it| **it == '\0'));
                return free.into_iter().for_each(|free| *free = character);
            }
            Some(width) => width.clamp(1, 2),
        };
        self.last_printed = Some(character);
        if grid.x + width > grid.cols && self.modes.has(AUTO_WRAP) {
            let rest = grid.x..grid.cols;
            grid.row().erase(rest, style);
            grid.advance(style.background());
            (grid.row().is_wrapped, grid.x) = (true, 0);
        } else if grid.x + width > grid.cols {
            grid.x = grid.cols - 1;
            if width == 2 {
                return;
            }
        }
        let (x, row) = (grid.x, &mut grid.rows[grid.y]);
        if self.inserts {
            row.insert(x, width, style);
        }
        row.erase(x..x + width, style);
        row.cells[x + width - 1].width = 0;
        row.cells[x] = Cell { text: [character, '\0', '\0'], width: width as u8, style };
        grid.x += width;
    }

    pub fn keep_cursor_inside(&mut self) {
        let grid = &mut self.grid;
        grid.x = grid.x.min(grid.cols - 1);
        grid.y = match self.modes.has(ORIGIN) {
            true => grid.y.clamp(grid.top, grid.bottom),
            false => grid.y.min(grid.rows.len() - 1),
        };
    }

    /// In origin mode xterm.js counts from the margin, even where the row came from the cursor.
    pub fn move_to(&mut self, x: usize, y: usize) {
        (self.grid.x, self.grid.y) =
            (x, y + if self.modes.has(ORIGIN) { self.grid.top } else { 0 });
        self.keep_cursor_inside();
    }

    pub fn move_by(&mut self, right: isize, down: isize) {
        self.keep_cursor_inside();
        self.move_to(
            self.grid.x.saturating_add_signed(right),
            self.grid.y.saturating_add_signed(down),
        );
    }

    pub fn save_cursor(&mut self) {
        let Self { grid, style, charsets, .. } = self;
        let y = grid.scrollback.len() + grid.y;
        grid.saved = SavedCursor { x: grid.x, y, style: *style, draws_lines: charsets.draws_lines };
    }

    pub fn restore_cursor(&mut self) {
        let SavedCursor { x, y, style, draws_lines } = self.grid.saved;
        (self.grid.x, self.grid.y) = (x, y.saturating_sub(self.grid.scrollback.len()));
        (self.style, self.charsets.draws_lines) = (style, draws_lines);
        self.keep_cursor_inside();
    }

    pub fn show_alternate(&mut self, is_wanted: bool) {
        let Self { grid, other, .. } = self;
        if grid.is_alternate == is_wanted {
            return;
        } else if is_wanted {
            let empty = Grid::new(grid.cols, grid.rows.len(), self.style.background(), true);
            *other = Grid { saved: other.saved, ..empty };
        }
        (other.x, other.y) = (grid.x, grid.y);
        std::mem::swap(grid, other);
    }
}
