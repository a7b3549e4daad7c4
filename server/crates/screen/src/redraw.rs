//! The output that takes a terminal from any state to this one.

use std::fmt::Write;

use crate::emulator::{AUTO_WRAP, CURSOR_SHOWN, Emulator, ORIGIN};
use crate::grid::{Grid, TAB_WIDTH};
use crate::row::Row;

impl Emulator {
    pub fn redraw(&self) -> String {
        let (grid, mut out) = (&self.grid, String::from("\x1bc"));
        let (normal, alternate) =
            if grid.is_alternate { (&self.other, grid) } else { (grid, &self.other) };
        normal.write_whole(&mut out);
        out += "\x1b[?47h\x1b[H";
        if grid.is_alternate {
            alternate.write_whole(&mut out);
        } else {
            alternate.write_saved_cursor(&mut out);
            out += "\x1b[?47l";
        }
        let set = |is_on| if is_on { 'h' } else { 'l' };
        for mode in self.modes.0.iter().chain(&[CURSOR_SHOWN]) {
            let _ = write!(out, "\x1b[?{mode}{}", set(self.modes.has(*mode)));
        }
        let y = grid.y.saturating_sub(if self.modes.has(ORIGIN) { grid.top } else { 0 });
        // Only printing leaves the cursor past the last column.
        let cells = &grid.rows[grid.y].cells;
        let last = cells.iter().rposition(|cell| cell.width > 0).filter(|_| grid.x == grid.cols);
        move_to(&mut out, last.unwrap_or(grid.x), y);
        if let Some(last) = last {
            cells[last].style.write(&mut out);
            cells[last].write(&mut out);
        }
        self.style.write(&mut out);
        let [first, second] = self.charsets.designated.map(charset);
        let _ = write!(
            out,
            "\x1b[?7{}\x1b[4{}\x1b[{} q\x1b({first}\x1b){second}{}",
            set(self.modes.has(AUTO_WRAP)),
            set(self.inserts),
            self.cursor_shape,
            ['\x0f', '\x0e'][self.charsets.shifted],
        );
        if !self.title.is_empty() {
            let _ = write!(out, "\x1b]2;{}\x07", self.title);
        }
        out
    }
}

fn charset(draws_lines: bool) -> char {
    if draws_lines { '0' } else { 'B' }
}

fn move_to(out: &mut String, x: usize, y: usize) {
    let _ = write!(out, "\x1b[{};{}H", y + 1, x + 1);
}

impl Grid {
    /// The scrollback and then `rows`, as text that wraps by itself where it wrapped before.
    pub fn write_lines(&self, rows: &[Row], out: &mut String) {
        let (rows, mut gap_above) =
            (Vec::from_iter(rows.iter().map(|row| row.to_line(String::new()))), None);
        for line in self.scrollback.iter().chain(&rows) {
            let wraps = line.is_wrapped && gap_above.is_some();
            match gap_above.replace(line.gap) {
                // The row that it went on from has scrolled away.
                None if line.is_wrapped => *out += "\x1b[9999G  \x1b[S\x1b[H\x1b[X",
                None => {}
                Some(_) if !wraps => *out += "\r\n",
                Some(1) if line.starts_wide && !line.text.starts_with('\x1b') => {}
                Some(gap) => out.extend(std::iter::repeat_n(' ', gap)),
            }
            *out += &line.text;
            if wraps && line.text.is_empty() {
                *out += " \r\x1b[X";
            } else if wraps && line.gap > 0 && line.text.starts_with('\x1b') {
                // A row that scrolls in has the background of its first character.
                *out += "\x1b[K";
            }
        }
    }

    fn write_whole(&self, out: &mut String) {
        self.write_lines(&self.rows, out);
        if self.tabs.iter().enumerate().any(|(x, is_stop)| *is_stop != (x % TAB_WIDTH == 0)) {
            *out += "\x1b[3g";
            for x in (0..self.cols).filter(|x| self.tabs[*x]) {
                move_to(out, x, 0);
                *out += "\x1bH";
            }
        }
        self.write_saved_cursor(out);
        if (self.top, self.bottom) != (0, self.rows.len() - 1) {
            let _ = write!(out, "\x1b[{};{}r", self.top + 1, self.bottom + 1);
        }
    }

    fn write_saved_cursor(&self, out: &mut String) {
        move_to(out, self.saved.x, self.saved.y.saturating_sub(self.scrollback.len()));
        self.saved.style.write(out);
        let _ = write!(out, "\x1b({}\x1b7\x1b(B\x1b[m", charset(self.saved.draws_lines));
    }
}
