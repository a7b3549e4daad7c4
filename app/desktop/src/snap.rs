//! Halves, quarters and the whole of the window area.

use serde::{Deserialize, Serialize};

use super::layout::{Rect, Size};

const GAP: i32 = 6;
/// How near an edge the pointer must be, and how near a corner along it.
const EDGE: i32 = 12;
const CORNER: i32 = 110;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Snap {
    Full,
    /// -1 is left or top, and 1 is right or bottom. A half has 0 for its second.
    Part(i8, i8),
}

impl Snap {
    /// For a window that is let go with the pointer here.
    pub fn at((x, y): (i32, i32), area: Size) -> Option<Self> {
        let side = |at: i32, length: i32, reach: i32| {
            i8::from(at >= length - reach) - i8::from(at <= reach)
        };
        match (side(x, area.width, EDGE), side(x, area.width, CORNER), y <= 0) {
            (0, _, false) => None,
            (0, 0, true) => Some(Self::Full),
            (_, horizontal, _) => Some(Self::Part(horizontal, side(y, area.height, CORNER))),
        }
    }

    /// One key goes round a side's half and its two quarters.
    pub fn next_on_side(current: Option<Self>, side: i8) -> Self {
        match current {
            Some(Self::Part(same, 0)) if same == side => Self::Part(side, -1),
            Some(Self::Part(same, -1)) if same == side => Self::Part(side, 1),
            _ => Self::Part(side, 0),
        }
    }

    pub fn rect(self, area: Size) -> Rect {
        let Self::Part(horizontal, vertical) = self else {
            return Rect { x: 0, y: 0, width: area.width, height: area.height };
        };
        let span = |side: i8, length: i32| match (side, (length - 3 * GAP) / 2) {
            (0, _) => (GAP, length - 2 * GAP),
            (1, half) => (length - GAP - half, half),
            (_, half) => (GAP, half),
        };
        let ((x, width), (y, height)) = (span(horizontal, area.width), span(vertical, area.height));
        Rect { x, y, width, height }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_give_halves_corners_give_quarters_and_the_top_gives_all() {
        let area = Size { width: 1000, height: 600 };
        let snaps = [(3, 300), (999, 590), (60, -5), (500, -5), (500, 599), (60, 30)]
            .map(|pointer| Snap::at(pointer, area));
        assert_eq!(
            snaps,
            [
                Some(Snap::Part(-1, 0)),
                Some(Snap::Part(1, 1)),
                Some(Snap::Part(-1, -1)),
                Some(Snap::Full),
                None,
                None
            ]
        );
        assert_eq!(Snap::Part(1, 1).rect(area), Rect { x: 503, y: 303, width: 491, height: 291 });
    }
}
