//! The whole drawing in Braille dots, with the part that is in sight picked out.

use ratatui::buffer::Buffer;
use ratatui::layout::{self as screen, Position};

use super::window::Window;
use super::xy;
use crate::app::tui::widgets::area::{cut_left, cut_top};
use crate::app::tui::widgets::theme::{ACCENT, DIM};
use crate::inspect::drawing::{Cell, Drawing, Rect};

/// The bit of each dot of a Braille character, by row and column.
const DOTS: [[u8; 2]; 4] = [[1, 8], [2, 16], [4, 32], [64, 128]];
const NO_DOTS: u32 = 0x2800;

/// Maps the drawing's cells to dots.
struct Scale {
    /// The dots, without the scroll bar on their left.
    area: screen::Rect,
    whole: Rect,
}

impl Scale {
    /// `None` if all is in sight.
    fn of(drawing: &Drawing, window: Window) -> Option<Self> {
        let rows = (drawing.height as u32).div_ceil(DOTS.len() as u32);
        let rows = u16::try_from(rows).unwrap_or(u16::MAX);
        let (area, _) = cut_top(cut_left(window.minimap, 1).1, rows);
        let whole = drawing.bounds();
        (!area.is_empty() && !window.shows_all()).then_some(Self { area, whole })
    }

    fn size(&self) -> Cell {
        xy(
            i32::from(self.area.width) * 2,
            i32::from(self.area.height) * 4,
        )
    }

    /// The dots that a part of the drawing touches.
    fn dots(&self, rect: Rect) -> Rect {
        let scaled = |at: i32, dots: i32, whole: i32| {
            (i64::from(at.clamp(0, whole - 1)) * i64::from(dots) / i64::from(whole)) as i32
        };
        let dot = |x, y| {
            xy(
                scaled(x, self.size().x, self.whole.width),
                scaled(y, self.size().y, self.whole.height),
            )
        };
        let first = dot(rect.x, rect.y);
        let span = dot(rect.right() - 1, rect.bottom() - 1) - first;
        Rect::at(first, span.x + 1, span.y + 1)
    }
}

/// The cell of the drawing that a position on the minimap stands for.
pub fn cell_at(drawing: &Drawing, window: Window, at: Position) -> Option<Cell> {
    let Scale { area, whole } =
        Scale::of(drawing, window).filter(|scale| scale.area.contains(at))?;
    let middle = |offset: u16, cells: u16, whole: i32| {
        ((2 * i64::from(offset) + 1) * i64::from(whole) / (2 * i64::from(cells))) as i32
    };
    Some(xy(
        middle(at.x - area.x, area.width, whole.width),
        middle(at.y - area.y, area.height, whole.height),
    ))
}

pub fn draw(buffer: &mut Buffer, drawing: &Drawing, window: Window) {
    let Some(scale) = Scale::of(drawing, window) else {
        return;
    };
    let area = scale.area;
    let mut patterns = vec![0; area.area() as usize];
    for drawn in &drawing.boxes {
        let dots = scale.dots(drawn.title.rect());
        for x in dots.x..dots.right() {
            let [x, y] = [x as usize, dots.y as usize];
            patterns[y / 4 * usize::from(area.width) + x / 2] |= DOTS[y % 4][x % 2];
        }
    }
    let in_sight = scale.dots(window.view);
    for (at, pattern) in area.positions().zip(patterns) {
        let corner = xy(i32::from(at.x - area.x) * 2, i32::from(at.y - area.y) * 4);
        let is_in_sight = |width| Rect::at(corner, width, 4).meets(in_sight);
        let symbol = match pattern {
            0 => ' ',
            _ => char::from_u32(NO_DOTS + u32::from(pattern)).unwrap_or(' '),
        };
        let style = if is_in_sight(2) { ACCENT } else { DIM };
        buffer[at].set_char(symbol).set_style(style);
        if at.x == area.x {
            let is_thumb = is_in_sight(scale.size().x);
            let (bar, style) = if is_thumb {
                ('┃', ACCENT)
            } else {
                ('╎', DIM)
            };
            buffer[(at.x - 1, at.y)].set_char(bar).set_style(style);
        }
    }
}
