//! One of a terminal's two buffers: its rows, cursor, margins and tab stops.

use std::collections::VecDeque;

use crate::SCROLLBACK_ROWS;
use crate::row::{Line, Row};
use crate::style::Style;

pub const TAB_WIDTH: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct SavedCursor {
    pub x: usize,
    /// From the top of the scrollback.
    pub y: usize,
    pub style: Style,
    pub draws_lines: bool,
}

pub struct Grid {
    pub cols: usize,
    pub rows: Vec<Row>,
    pub scrollback: VecDeque<Line>,
    pub is_alternate: bool,
    /// It is `cols` after a character in the last column, until the next one wraps.
    pub x: usize,
    pub y: usize,
    /// The scroll region's first and last rows.
    pub top: usize,
    pub bottom: usize,
    pub tabs: Vec<bool>,
    pub saved: SavedCursor,
}

impl Grid {
    pub fn new(cols: usize, rows: usize, style: Style, is_alternate: bool) -> Self {
        Self {
            cols,
            rows: vec![Row::empty(cols, style); rows],
            scrollback: VecDeque::new(),
            is_alternate,
            x: 0,
            y: 0,
            top: 0,
            bottom: rows - 1,
            tabs: (0..cols).map(|x| x % TAB_WIDTH == 0).collect(),
            saved: SavedCursor::default(),
        }
    }

    pub fn row(&mut self) -> &mut Row {
        &mut self.rows[self.y]
    }

    /// One row down. False if that scrolled, or it is at the bottom of the screen.
    pub fn advance(&mut self, style: Style) -> bool {
        if self.y == self.bottom {
            if self.top == 0 && !self.is_alternate {
                let is_full = self.scrollback.len() == SCROLLBACK_ROWS;
                let oldest = self.scrollback.pop_front_if(|_| is_full).unwrap_or_default();
                self.scrollback.push_back(self.rows[0].to_line(oldest.text));
            }
            self.delete_rows(self.top, 1, style);
            return false;
        }
        let has_room = self.y + 1 < self.rows.len();
        self.y += usize::from(has_room);
        has_room
    }

    pub fn delete_rows(&mut self, y: usize, count: usize, style: Style) {
        let count = count.min(self.bottom + 1 - y);
        self.clear_rows(y..y + count, style);
        self.rows[y..=self.bottom].rotate_left(count);
    }

    pub fn insert_rows(&mut self, y: usize, count: usize, style: Style) {
        let count = count.min(self.bottom + 1 - y);
        self.rows[y..=self.bottom].rotate_right(count);
        self.clear_rows(y..y + count, style);
    }

    pub fn clear_rows(&mut self, which: std::ops::Range<usize>, style: Style) {
        for row in &mut self.rows[which] {
            row.erase(0..self.cols, style);
            row.is_wrapped = false;
        }
    }

    pub fn tab(&mut self, count: usize, is_forward: bool) {
        for _ in 0..if self.x < self.cols { count.min(self.cols) } else { 0 } {
            self.x = match is_forward {
                true => (self.x + 1..self.cols).find(|x| self.tabs[*x]).unwrap_or(self.cols - 1),
                false => (0..self.x).rfind(|x| self.tabs[*x]).unwrap_or(0),
            };
        }
    }
}
