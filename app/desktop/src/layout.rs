//! The window manager, as plain data.

use serde::{Deserialize, Serialize};

use super::TabSet;
use super::snap::Snap;

/// The style sheets turn windows into cards below the same width.
const PHONE_WIDTH: i32 = 640;
pub const MIN_SIZE: Size = Size { width: 380, height: 240 };
const CASCADE: i32 = 32;
const MARGIN: i32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: i32,
    pub height: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

/// What a drag holds: the title bar, or the edges given as -1 (left, top), 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grip {
    Title,
    Edge(i8, i8),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub id: u32,
    pub app: String,
    /// What it shows, in the app's own terms: a path, a run, a terminal.
    pub subject: Option<String>,
    /// Shown before the app's name.
    pub caption: Option<String>,
    /// As the person left it. A smaller screen shows it [fitted](Rect::fitted), but keeps this.
    pub rect: Rect,
    pub minimised: bool,
    pub snap: Option<Snap>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// From the back to the front.
    pub windows: Vec<Window>,
    last_id: u32,
}

impl Size {
    pub fn is_phone(self) -> bool {
        self.width < PHONE_WIDTH
    }
}

impl Window {
    pub fn shown(&self, area: Size) -> Rect {
        self.snap.map_or(self.rect.fitted(area), |snap| snap.rect(area))
    }

    pub fn toggle_maximised(&mut self) {
        self.snap = (self.snap != Some(Snap::Full)).then_some(Snap::Full);
    }

    pub fn change_tabs(&mut self, change: impl FnOnce(&mut TabSet)) {
        let mut tabs = TabSet::of(self.subject.as_deref());
        change(&mut tabs);
        self.subject = tabs.subject();
    }
}

impl Rect {
    pub fn fitted(self, area: Size) -> Self {
        let (width, height) = (self.width.min(area.width), self.height.min(area.height));
        let (x, y) =
            (self.x.min(area.width - width).max(0), self.y.min(area.height - height).max(0));
        Self { x, y, width, height }
    }

    pub fn dragged(self, grip: Grip, (dx, dy): (i32, i32), area: Size) -> Self {
        let Grip::Edge(horizontal, vertical) = grip else {
            return Self { x: self.x + dx, y: self.y + dy, ..self }.fitted(area);
        };
        let stretch = |edge: i8, start: i32, length: i32, by: i32, least: i32, most: i32| match edge
        {
            0 => (start, length),
            1 => (start, (length + by).min(most - start).max(least)),
            _ => {
                let moved = (start + by).min(start + length - least).max(0);
                (moved, start + length - moved)
            }
        };
        let (x, width) = stretch(horizontal, self.x, self.width, dx, MIN_SIZE.width, area.width);
        let (y, height) = stretch(vertical, self.y, self.height, dy, MIN_SIZE.height, area.height);
        Self { x, y, width, height }
    }

    fn overlap(self, other: Self) -> i64 {
        let width = (self.x + self.width).min(other.x + other.width) - self.x.max(other.x);
        let height = (self.y + self.height).min(other.y + other.height) - self.y.max(other.y);
        i64::from(width.max(0)) * i64::from(height.max(0))
    }
}

impl Layout {
    pub fn open(&mut self, app: &str, subject: Option<String>, size: Size, area: Size) {
        self.last_id += 1;
        let rect = self.free_place(size, area);
        self.windows.push(Window {
            id: self.last_id,
            app: app.into(),
            subject,
            rect,
            ..Window::default()
        });
    }

    pub fn get(&self, id: u32) -> Option<&Window> {
        self.windows.iter().find(|window| window.id == id)
    }

    pub fn change(&mut self, id: u32, change: impl FnOnce(&mut Window)) {
        self.windows.iter_mut().find(|window| window.id == id).map(change);
    }

    pub fn close(&mut self, id: u32) {
        self.windows.retain(|window| window.id != id);
    }

    pub fn raise(&mut self, id: u32) {
        self.change(id, |window| window.minimised = false);
        self.windows.sort_by_key(|window| window.id == id);
    }

    pub fn minimise_all(&mut self) {
        self.windows.iter_mut().for_each(|window| window.minimised = true);
    }

    pub fn front(&self) -> Option<u32> {
        self.windows.iter().rfind(|window| !window.minimised).map(|window| window.id)
    }

    /// What a click on its taskbar button does.
    pub fn toggle(&mut self, id: u32) {
        match self.front() == Some(id) {
            true => self.change(id, |window| window.minimised = true),
            false => self.raise(id),
        }
    }

    /// Where it hides least, nudged off any window that starts there. That is the centre, or else against
    /// the edges of the screen and of other windows.
    fn free_place(&self, Size { width, height }: Size, area: Size) -> Rect {
        let (right, bottom) = (area.width - width - MARGIN, area.height - height - MARGIN);
        let centre = ((right + MARGIN) / 2, (bottom + MARGIN) / 3);
        let shown = || {
            self.windows
                .iter()
                .filter(|window| !window.minimised)
                .map(|window| if window.snap.is_some() { window.shown(area) } else { window.rect })
        };
        let (mut across, mut down) =
            (vec![centre.0, right, MARGIN], vec![centre.1, MARGIN, bottom]);
        for other in shown() {
            across.extend([other.x + other.width + MARGIN, other.x - width - MARGIN]);
            down.extend([other.y + other.height + MARGIN, other.y - height - MARGIN]);
        }
        let places = across.iter().flat_map(|x| down.iter().map(move |y| (*x, *y)));
        let places = places.map(|(x, y)| Rect {
            x: x.max(MARGIN).min(right).max(0),
            y: y.max(MARGIN).min(bottom).max(0),
            width,
            height,
        });
        let hidden_by = |place: &Rect| shown().map(|rect| rect.overlap(*place)).sum::<i64>();
        let mut place = places.min_by_key(hidden_by).unwrap_or_default();
        while shown().any(|rect| (rect.x, rect.y) == (place.x, place.y)) {
            place = Rect { x: place.x + CASCADE, y: place.y + CASCADE, ..place };
        }
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AREA: Size = Size { width: 1400, height: 800 };
    const RECT: Rect = Rect { x: 100, y: 100, width: 600, height: 400 };

    fn with_windows(count: usize) -> Layout {
        let mut layout = Layout::default();
        (0..count).for_each(|_| layout.open("app", None, MIN_SIZE, AREA));
        layout
    }

    #[test]
    fn a_new_window_takes_a_gap_that_is_neither_the_centre_nor_a_corner() {
        let mut layout = with_windows(2);
        for (id, x, width) in [(1, 0, 200), (2, 700, 700)] {
            layout.change(id, |window| window.rect = Rect { x, y: 0, width, height: 800 });
        }
        layout.open("app", None, Size { width: 400, height: 300 }, AREA);
        let new = layout.get(3).unwrap().rect;
        assert!(new.x >= 200 && new.x + new.width <= 700, "{new:?}");
    }

    #[test]
    fn minimising_or_closing_the_front_window_uncovers_the_one_used_before_it() {
        let mut layout = with_windows(3);
        layout.raise(1);
        layout.toggle(1);
        assert_eq!(layout.front(), Some(3));
        layout.close(3);
        assert_eq!(layout.front(), Some(2));
        layout.toggle(1);
        assert_eq!(layout.front(), Some(1));
    }

    #[test]
    fn no_two_windows_open_in_the_same_place() {
        let places: std::collections::HashSet<_> =
            with_windows(12).windows.iter().map(|w| (w.rect.x, w.rect.y)).collect();
        assert_eq!(places.len(), 12);
    }

    #[test]
    fn a_window_cannot_be_dragged_out_of_reach() {
        assert_eq!(RECT.dragged(Grip::Title, (-999, 9999), AREA), Rect { x: 0, y: 400, ..RECT });
        let phone = Size { width: 390, height: 300 };
        assert_eq!(RECT.fitted(phone), Rect { x: 0, y: 0, width: 390, height: 300 });
    }

    #[test]
    fn resizing_leaves_the_opposite_edges_where_they_are() {
        let least = Rect { x: 320, y: 260, width: MIN_SIZE.width, height: MIN_SIZE.height };
        assert_eq!(RECT.dragged(Grip::Edge(-1, -1), (999, 999), AREA), least);
        assert_eq!(RECT.dragged(Grip::Edge(1, 0), (9999, 50), AREA), Rect { width: 1300, ..RECT });
    }
}
