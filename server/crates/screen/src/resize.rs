//! A new size. Earlier lines are wrapped anew. The cursor's own is only cut, since its program redraws it.

use crate::emulator::Emulator;
use crate::grid::{Grid, SavedCursor};
use crate::row::Row;
use crate::style::Style;

impl Emulator {
    pub fn resize(&mut self, (cols, rows): (usize, usize)) {
        for grid in [&mut self.grid, &mut self.other] {
            *grid = grid.resized(cols, rows);
        }
    }
}

impl Grid {
    fn resized(&self, cols: usize, rows: usize) -> Self {
        let line_start = self.rows[..=self.y].iter().rposition(|row| !row.is_wrapped);
        let kept_from = line_start.filter(|_| !self.is_alternate).unwrap_or(0);
        // Rows come and go beneath the cursor first, unless it is in the last one.
        let below = match self.rows.len() - 1 - self.y {
            0 => 0,
            below => (below + rows).saturating_sub(self.rows.len()),
        };
        let (mut new, mut above) = (Emulator::new(cols, rows), String::new());
        self.write_lines(&self.rows[..kept_from], &mut above);
        new.feed(&above);
        let (mut new, mut is_row_taken) = (new.grid, kept_from + self.scrollback.len() > 0);
        new.is_alternate = self.is_alternate;
        let empty = Row::empty(cols, Style::default());
        for y in kept_from..=self.y + below {
            if std::mem::replace(&mut is_row_taken, true) {
                new.advance(Style::default());
            }
            *new.row() = self.rows.get(y).unwrap_or(&empty).clone();
            new.row().resize(cols);
        }
        (new.x, new.y) = (self.x.min(cols - 1), new.y - below);
        let shared = cols.min(self.cols);
        new.tabs[..shared].copy_from_slice(&self.tabs[..shared]);
        let saved_y = (self.saved.y + new.scrollback.len() + new.y)
            .saturating_sub(self.scrollback.len() + self.y);
        Self { saved: SavedCursor { y: saved_y, ..self.saved }, ..new }
    }
}
