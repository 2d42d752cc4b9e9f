//! The part of the drawing that the pane shows.

use ratatui::layout::{self as screen, Position};

use super::xy;
use crate::app::tui::widgets::area::cut_right;
use crate::inspect::drawing::{Cell, Drawing, Rect};

const MINIMAP_WIDTH: u16 = 8;
/// A narrower pane has no room for the minimap.
const MIN_WIDTH_FOR_MINIMAP: u16 = 50;
/// Marks stand just outside the boxes.
const MARGIN: i32 = 1;
/// The rows that stay in sight beyond the selection.
const LOOKAHEAD: i32 = 3;

#[derive(Clone, Copy)]
pub struct Window {
    /// In the cells of the drawing.
    pub view: Rect,
    whole: Rect,
    /// On the screen.
    pub area: screen::Rect,
    pub minimap: screen::Rect,
}

/// The window's start and length along one axis, and the drawing's length.
#[derive(Clone, Copy)]
struct Extent {
    start: i32,
    length: i32,
    whole: i32,
}

impl Extent {
    /// Clamps `start`, so that the window goes no further out of the drawing than it is.
    fn moved_to(self, start: i32) -> i32 {
        let end = self.whole + MARGIN - self.length;
        let (low, high) = (end.min(-MARGIN), end.max(-MARGIN));
        start.clamp(low.min(self.start), high.max(self.start))
    }

    /// What is far out of sight comes to the middle, and the rest just far enough.
    fn showing(self, from: i32, to: i32, lookahead: i32) -> i32 {
        let spare = ((self.length - (to - from)) / 2).max(0);
        let is_far = to + self.length / 2 < self.start || from > self.start + self.length * 3 / 2;
        let lookahead = if is_far { spare } else { lookahead.min(spare) };
        let start = self.start.max(to + lookahead - self.length);
        self.moved_to(start.min(from - lookahead))
    }
}

impl Window {
    pub fn new(drawing: &Drawing, origin: Cell, room: screen::Rect) -> Self {
        let (area, minimap) = Self::split(room);
        Self {
            view: Rect::at(origin, area.width.into(), area.height.into()),
            whole: drawing.bounds(),
            area,
            minimap,
        }
    }

    fn split(room: screen::Rect) -> (screen::Rect, screen::Rect) {
        let has_minimap = room.width >= MIN_WIDTH_FOR_MINIMAP;
        cut_right(room, if has_minimap { MINIMAP_WIDTH } else { 0 })
    }

    /// The width of the widest drawing that needs no scrolling sideways.
    pub fn columns_in(room: screen::Rect) -> usize {
        usize::from(Self::split(room).0.width).saturating_sub(2 * MARGIN as usize)
    }

    fn across(self) -> Extent {
        Extent {
            start: self.view.x,
            length: self.view.width,
            whole: self.whole.width,
        }
    }

    fn down(self) -> Extent {
        Extent {
            start: self.view.y,
            length: self.view.height,
            whole: self.whole.height,
        }
    }

    pub fn shows_all(self) -> bool {
        self.view.contains(Cell::default())
            && self
                .view
                .contains(xy(self.whole.width - 1, self.whole.height - 1))
    }

    pub fn cell_at(self, at: Position) -> Cell {
        self.view.corner()
            + xy(
                i32::from(at.x) - i32::from(self.area.x),
                i32::from(at.y) - i32::from(self.area.y),
            )
    }

    pub fn position_of(self, cell: Cell) -> Option<Position> {
        let Cell { x, y } = cell - self.view.corner();
        self.view
            .contains(cell)
            .then(|| Position::new(self.area.x + x as u16, self.area.y + y as u16))
    }

    /// The origin that shows the top of the drawing, centred.
    pub fn at_top(self) -> Cell {
        xy((self.whole.width - self.view.width) / 2, 0)
    }

    pub fn panned(self, by: Cell) -> Cell {
        xy(
            self.across().moved_to(self.view.x + by.x),
            self.down().moved_to(self.view.y + by.y),
        )
    }

    pub fn centred_on(self, cell: Cell) -> Cell {
        self.panned(cell - self.view.centre())
    }

    pub fn showing(self, rect: Rect) -> Cell {
        xy(
            self.across().showing(rect.x, rect.right(), MARGIN),
            self.down().showing(rect.y, rect.bottom(), LOOKAHEAD),
        )
    }

    /// Moved sideways as little as will show the whole width, if the pane has room for that.
    pub fn uncut(self) -> Cell {
        let rightmost = self.whole.width + MARGIN - self.view.width;
        if rightmost > -MARGIN {
            return self.view.corner();
        }
        xy(self.view.x.clamp(rightmost, -MARGIN), self.view.y)
    }
}
