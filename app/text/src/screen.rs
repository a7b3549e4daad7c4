//! A program's output as a screen would show it: overwritten text is gone, and so are colours.
//!
//! Unlike a terminal it never wraps a line, and keeps tabs.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

/// How far up the cursor can go.
const ROWS: usize = 100;
/// How far a sequence can move it to the right, since that fills the line with spaces.
const JUMP_COLUMNS: usize = 256;
/// A longer line can no longer be overwritten, which bounds the memory.
const LINE_CHARS: usize = 16 * 1024;

pub fn on_screen(output: &str) -> String {
    let mut screen = Screen::default();
    screen.push(output);
    screen.take_scrolled() + &screen.visible()
}

#[derive(Default)]
pub struct Screen {
    parser: Parser,
    grid: Grid,
}

#[derive(Default)]
struct Grid {
    scrolled: String,
    rows: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
    /// The row and the column.
    saved: (usize, usize),
}

impl Screen {
    /// A sequence can be split between two calls. It takes whole characters, because vte can lose
    /// the byte that follows a split one.
    pub fn push(&mut self, output: &str) {
        self.parser.advance(&mut self.grid, output.as_bytes());
    }

    /// The text that can no longer change, since this was last called.
    pub fn take_scrolled(&mut self) -> String {
        std::mem::take(&mut self.grid.scrolled)
    }

    /// What follows the scrolled text, as it now stands.
    pub fn visible(&self) -> String {
        let Grid { rows, row, .. } = &self.grid;
        let last = rows.iter().rposition(|line| !line.is_empty()).unwrap_or(0).max(*row);
        let line = |at| rows.get(at).into_iter().flatten().collect::<String>();
        (0..=last).map(line).collect::<Vec<_>>().join("\n")
    }
}

impl Grid {
    fn line(&mut self) -> &mut Vec<char> {
        if self.rows.len() <= self.row {
            self.rows.resize(self.row + 1, Vec::new());
        }
        &mut self.rows[self.row]
    }

    fn scroll(&mut self) {
        self.scrolled.extend(self.rows.pop_front().unwrap_or_default());
        self.scrolled.push('\n');
        (self.row, self.saved.0) = (self.row - 1, self.saved.0.saturating_sub(1));
    }

    fn move_to(&mut self, row: usize, column: usize) {
        (self.row, self.column) = (row.min(ROWS - 1), column.min(self.column.max(JUMP_COLUMNS)));
    }

    fn erase_line(&mut self, mode: usize) {
        let (column, line) = (self.column, self.line());
        match mode {
            0 => line.truncate(column),
            1 if column + 1 < line.len() => line[..=column].fill(' '),
            _ => line.clear(),
        }
    }
}

impl Perform for Grid {
    fn print(&mut self, character: char) {
        if self.column >= LINE_CHARS {
            while self.row > 0 {
                self.scroll();
            }
            let line = std::mem::take(self.line());
            self.scrolled.extend(line);
            self.column = 0;
        }
        let (column, line) = (self.column, self.line());
        if line.len() <= column {
            line.resize(column + 1, ' ');
        }
        line[column] = character;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                (self.row, self.column) = (self.row + 1, 0);
                if self.row == ROWS {
                    self.scroll();
                }
            }
            b'\r' => self.column = 0,
            b'\x08' => self.column = self.column.saturating_sub(1),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let param = |at| params.iter().nth(at).map_or(0, |values| usize::from(values[0]));
        let (count, row, column) = (param(0).max(1), self.row, self.column);
        match action {
            _ if !intermediates.is_empty() => {}
            'A' => self.move_to(row.saturating_sub(count), column),
            'B' => self.move_to(row + count, column),
            'C' => self.move_to(row, column + count),
            'D' => self.move_to(row, column.saturating_sub(count)),
            'E' => self.move_to(row + count, 0),
            'F' => self.move_to(row.saturating_sub(count), 0),
            'G' => self.move_to(row, count - 1),
            'H' | 'f' => self.move_to(count - 1, param(1).saturating_sub(1)),
            'J' if param(0) == 0 => {
                self.erase_line(0);
                self.rows.truncate(row + 1);
            }
            'J' if param(0) == 2 => self.rows.clear(),
            'K' => self.erase_line(param(0)),
            's' => self.saved = (row, column),
            'u' => (self.row, self.column) = self.saved,
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        match (intermediates, byte) {
            ([], b'7') => self.saved = (self.row, self.column),
            ([], b'8') => (self.row, self.column) = self.saved,
            ([], b'c') => {
                *self = Self { scrolled: std::mem::take(&mut self.scrolled), ..Self::default() }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_overwritten_or_erased_is_gone() {
        for (output, shown) in [
            ("10%\r20%\r100%\ndone\n", "100%\ndone\n"),
            ("a\r\nb\r\n", "a\nb\n"),
            ("working\rok", "okrking"),
            ("working\r\x1b[Kok", "ok"),
            ("working\x1b[2K\x1b[1Gok", "ok"),
            ("|\x08/\x08-\x08!", "!"),
            ("a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2\n"),
            ("keep\na\nb\n\x1b[2F\x1b[Jc\n", "keep\nc\n"),
            ("old\nold\n\x1b[2J\x1b[Hnew\n", "new\n"),
            ("at \x1b71\x1b82", "at 2"),
            ("\x1b[?25l\x1b[1;31mred\x1b[0m\t\x1b]8;;http://a\x07link\x1b]8;;\x07", "red\tlink"),
        ] {
            assert_eq!(on_screen(output), shown, "{output:?}");
        }
    }

    #[test]
    fn plain_text_is_unchanged_however_long_and_however_it_is_split() {
        let text = "é 你\n\n".repeat(3 * ROWS) + &"─".repeat(3 * LINE_CHARS) + "\nend  \n\n";
        let (mut screen, mut shown) = (Screen::default(), String::new());
        for chunk in text.split_inclusive(['é', '─']) {
            screen.push(chunk);
            shown += &screen.take_scrolled();
        }
        assert_eq!(shown + &screen.visible(), text);
    }

    #[test]
    fn a_far_jump_makes_little_text() {
        assert!(on_screen("\x1b[65535;65535Hx\x1b[65535C\x1b[65535By").len() < 1000);
    }
}
