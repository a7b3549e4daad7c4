//! One row of cells, and the same as text once it has scrolled off.

use std::ops::Range;

use crate::style::Style;

#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    /// A character and its combining marks. The rest is `\0`.
    pub text: [char; 3],
    /// 0 for the right half of a wide character.
    pub width: u8,
    pub style: Style,
}

#[derive(Clone)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// Whether it goes on from the row above.
    pub is_wrapped: bool,
}

/// A small part of what its cells would take.
#[derive(Default)]
pub struct Line {
    /// It starts and ends in the default style.
    pub text: String,
    /// How many cells at its end are empty.
    pub gap: usize,
    pub is_wrapped: bool,
    pub starts_wide: bool,
}

impl Cell {
    pub fn empty(style: Style) -> Self {
        Self { text: ['\0'; 3], width: 1, style }
    }

    pub fn write(&self, out: &mut String) {
        match self.text {
            _ if self.width == 0 => {}
            ['\0', ..] => out.push(' '),
            [only, '\0', ..] => out.push(only),
            text => out.extend(text.iter().take_while(|it| **it != '\0')),
        }
    }
}

impl Row {
    pub fn empty(cols: usize, style: Style) -> Self {
        Self { cells: vec![Cell::empty(style); cols], is_wrapped: false }
    }

    /// So that no wide character has a half on each side of this column's left edge.
    pub fn split_at(&mut self, x: usize, style: Style) {
        if x > 0 && self.cells.get(x).is_some_and(|cell| cell.width == 0) {
            self.cells[x - 1..=x].fill(Cell::empty(style));
        }
    }

    pub fn erase(&mut self, Range { start, end }: Range<usize>, style: Style) {
        let end = end.min(self.cells.len());
        self.split_at(start, style);
        self.split_at(end, style);
        self.cells[start.min(end)..end].fill(Cell::empty(style));
    }

    pub fn insert(&mut self, x: usize, count: usize, style: Style) {
        let (cols, count) = (self.cells.len(), count.min(self.cells.len() - x));
        self.split_at(x, style);
        self.erase(cols - count..cols, style);
        self.cells[x..].rotate_right(count);
    }

    pub fn delete(&mut self, x: usize, count: usize, style: Style) {
        let count = count.min(self.cells.len() - x);
        self.erase(x..x + count, style);
        self.cells[x..].rotate_left(count);
    }

    pub fn resize(&mut self, cols: usize) {
        self.split_at(cols, Style::default());
        self.cells.resize(cols, Cell::empty(Style::default()));
    }

    fn used(&self) -> &[Cell] {
        let empty = Cell::empty(Style::default());
        &self.cells[..self.cells.iter().rposition(|cell| *cell != empty).map_or(0, |last| last + 1)]
    }

    pub fn plain_text(&self) -> String {
        let mut text = String::new();
        self.used().iter().for_each(|cell| cell.write(&mut text));
        text
    }

    /// `text` is for its memory.
    pub fn to_line(&self, mut text: String) -> Line {
        let (used, mut style) = (self.used(), Style::default());
        text.clear();
        for cell in used {
            if std::mem::replace(&mut style, cell.style) != cell.style {
                style.write(&mut text);
            }
            cell.write(&mut text);
        }
        if style != Style::default() {
            text += "\x1b[m";
        }
        let (gap, starts_wide) = (self.cells.len() - used.len(), self.cells[0].width == 2);
        Line { text, gap, is_wrapped: self.is_wrapped, starts_wide }
    }
}
