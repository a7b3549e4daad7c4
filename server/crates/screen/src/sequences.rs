//! What each control and escape sequence does. Queries are for the viewer to answer.

use crate::emulator::{AUTO_WRAP, CURSOR_SHOWN, Charsets, Emulator, Modes, ORIGIN};
use crate::grid::SavedCursor;
use crate::style::Style;

const KEYPAD: u16 = 66;
const BRACKETED_PASTE: u16 = 2004;
/// Cursor keys, focus reports, and those that have names here.
const PLAIN_MODES: [u16; 7] = [1, 1004, ORIGIN, AUTO_WRAP, CURSOR_SHOWN, KEYPAD, BRACKETED_PASTE];
/// Of each, one at most is set.
const MOUSE_MODES: [&[u16]; 2] = [&[9, 1000, 1002, 1003], &[1006, 1016]];

impl vte::Perform for Emulator {
    fn print(&mut self, character: char) {
        self.put(character);
    }

    fn execute(&mut self, control: u8) {
        self.last_printed = None;
        match control {
            b'\r' => self.grid.x = 0,
            b'\n' | 0x0b | 0x0c => {
                if self.grid.advance(self.style.background()) {
                    self.grid.row().is_wrapped = false;
                }
                self.grid.x = self.grid.x.min(self.grid.cols - 1);
            }
            0x08 => {
                self.keep_cursor_inside();
                self.grid.x = self.grid.x.saturating_sub(1);
            }
            b'\t' => self.grid.tab(1, true),
            0x0e | 0x0f => {
                self.charsets.shifted = usize::from(control == 0x0e);
                self.charsets.draws_lines = self.charsets.designated[self.charsets.shifted];
            }
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, parameters: &[&[u8]], _: bool) {
        self.last_printed = None;
        if let [b"0" | b"2", title @ ..] = parameters {
            self.title = String::from_utf8_lossy(&title.join(&b';')).replace(char::is_control, "");
        } else if let [b"133", b"A", ..] = parameters {
            self.prompts += 1;
            self.is_at_prompt = true;
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, last: u8) {
        self.last_printed = None;
        match (intermediates, last) {
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'D' | b'E') => {
                self.keep_cursor_inside();
                self.grid.advance(self.style.background());
                self.grid.x *= usize::from(last == b'D');
            }
            ([], b'M') => {
                self.keep_cursor_inside();
                match self.grid.y == self.grid.top {
                    true => self.grid.insert_rows(self.grid.top, 1, self.style.background()),
                    false => self.grid.y = self.grid.y.saturating_sub(1),
                }
            }
            ([], b'H') => self.set_tab(true),
            ([], b'=' | b'>') => self.set_mode(KEYPAD, last == b'='),
            ([], b'c') => {
                let mut new = Self::new(self.grid.cols, self.grid.rows.len());
                new.set_mode(CURSOR_SHOWN, self.modes.has(CURSOR_SHOWN));
                *self =
                    Self { title: std::mem::take(&mut self.title), prompts: self.prompts, ..new };
            }
            ([slot @ (b'(' | b')')], name) => {
                let (charsets, slot) = (&mut self.charsets, usize::from(*slot == b')'));
                charsets.designated[slot] = name == b'0';
                if charsets.shifted == slot {
                    charsets.draws_lines = name == b'0';
                }
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, prefix: &[u8], _: bool, last: char) {
        let mut numbers = parameters.iter().map(|one| one[0]);
        let repeated = self.last_printed.take();
        match (prefix, last) {
            ([], 'm') => self.style.apply(parameters),
            ([], 'h' | 'l') if numbers.any(|mode| mode == 4) => self.inserts = last == 'h',
            (b"?", 'h' | 'l') => numbers.for_each(|mode| self.set_mode(mode, last == 'h')),
            (b" ", 'q') => self.cursor_shape = numbers.next().unwrap_or(0),
            (b"!", 'p') => self.reset_softly(),
            ([], 'b') => {
                // Programs repeat within a row, and more would let a few bytes cost much time.
                let count = usize::from(numbers.next().unwrap_or(0)).clamp(1, self.grid.cols);
                repeated.into_iter().cycle().take(count).for_each(|it| self.put(it));
                self.last_printed = None;
            }
            ([] | b"?", 'J' | 'K') => self.erase(last == 'J', numbers.next().unwrap_or(0)),
            ([], _) => {
                self.edit_or_move(last, [(); 2].map(|()| numbers.next().unwrap_or(0).into()))
            }
            _ => {}
        }
    }
}

impl Emulator {
    fn edit_or_move(&mut self, command: char, [first, second]: [usize; 2]) {
        let (count, blank) = (first.max(1), self.style.background());
        if "@PXLM".contains(command) {
            self.keep_cursor_inside();
        }
        let (x, y, top, bottom) = (self.grid.x, self.grid.y, self.grid.top, self.grid.bottom);
        let up = -(y.checked_sub(top).unwrap_or(count).min(count) as isize);
        let down = bottom.checked_sub(y).unwrap_or(count).min(count) as isize;
        match command {
            'A' | 'F' => self.move_by(0, up),
            'B' | 'E' => self.move_by(0, down),
            'C' | 'a' => self.move_by(count as isize, 0),
            'D' => self.move_by(-(count as isize), 0),
            'e' => self.move_by(0, count as isize),
            'G' | '`' => self.move_to(count - 1, y),
            'd' => self.move_to(x, count - 1),
            'H' | 'f' => self.move_to(second.max(1) - 1, count - 1),
            'I' | 'Z' => self.grid.tab(count, command == 'I'),
            'g' if first == 0 => self.set_tab(false),
            'g' if first == 3 => self.grid.tabs.fill(false),
            '@' => self.grid.row().insert(x, count, blank),
            'P' => self.grid.row().delete(x, count, blank),
            'X' => self.grid.row().erase(x..x + count, blank),
            'L' | 'M' if !(top..=bottom).contains(&y) => return,
            'L' => self.grid.insert_rows(y, count, blank),
            'M' => self.grid.delete_rows(y, count, blank),
            'S' => self.grid.delete_rows(top, count, blank),
            'T' => self.grid.insert_rows(top, count, Style::default()),
            's' => self.save_cursor(),
            'u' => self.restore_cursor(),
            'r' => {
                let rows = self.grid.rows.len();
                let end = if second == 0 { rows } else { second.min(rows) };
                if end > count {
                    (self.grid.top, self.grid.bottom) = (count - 1, end - 1);
                    self.move_to(0, 0);
                }
            }
            _ => {}
        }
        if "EFLM".contains(command) {
            self.grid.x = 0;
        }
    }

    fn erase(&mut self, is_display: bool, part: u16) {
        let (grid, blank) = (&mut self.grid, self.style.background());
        let (x, y, cols, rows) = (grid.x, grid.y, grid.cols, grid.rows.len());
        let (cells, other_rows) = match part {
            0 => (x..cols, y + 1..rows),
            1 => (0..x + 1, 0..y),
            2 => (0..cols, 0..rows),
            3 if is_display => return grid.scrollback.clear(),
            _ => return,
        };
        grid.row().is_wrapped &= cells.start > 0 || (part == 1 && !is_display);
        grid.row().erase(cells, blank);
        if is_display {
            grid.clear_rows(other_rows, blank);
        }
        if is_display && part == 1 && x + 1 >= cols {
            // The next row no longer goes on from this one. xterm.js counts it from the top of the scrollback.
            let lines = grid.scrollback.iter_mut().map(|line| &mut line.is_wrapped);
            let mut all = lines.chain(grid.rows.iter_mut().map(|row| &mut row.is_wrapped));
            all.nth(y + 1).into_iter().for_each(|is_wrapped| *is_wrapped = false);
        }
    }

    fn set_tab(&mut self, is_stop: bool) {
        self.grid.tabs.get_mut(self.grid.x).into_iter().for_each(|tab| *tab = is_stop);
    }

    fn set_mode(&mut self, mode: u16, is_on: bool) {
        let rivals = MOUSE_MODES.into_iter().find(|all| all.contains(&mode));
        self.modes
            .0
            .retain(|other| *other != mode && !rivals.is_some_and(|all| all.contains(other)));
        if is_on && (rivals.is_some() || PLAIN_MODES.contains(&mode)) {
            self.modes.0.insert(mode);
        }
        if is_on && matches!(mode, 1048 | 1049) {
            self.save_cursor();
        }
        match mode {
            ORIGIN => self.move_to(0, 0),
            BRACKETED_PASTE => self.is_at_prompt = false,
            47 | 1047 | 1049 => self.show_alternate(is_on),
            _ => {}
        }
        if !is_on && matches!(mode, 1048 | 1049) {
            self.restore_cursor();
        }
    }

    fn reset_softly(&mut self) {
        self.modes.0.retain(|mode| !PLAIN_MODES.contains(mode));
        self.modes.0.extend(Modes::default().0);
        (self.style, self.inserts, self.charsets, self.cursor_shape) =
            (Style::default(), false, Charsets::default(), 0);
        let grid = &mut self.grid;
        (grid.top, grid.bottom) = (0, grid.rows.len() - 1);
        grid.saved = SavedCursor { y: grid.scrollback.len(), ..SavedCursor::default() };
    }
}
