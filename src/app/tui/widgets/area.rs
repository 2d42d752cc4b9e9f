//! Cutting up the screen.

use ratatui::layout::{Margin, Position, Rect};

/// The first `height` lines, and the rest.
pub fn cut_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    let rest = Rect::new(area.x, area.y + height, area.width, area.height - height);
    (Rect { height, ..area }, rest)
}

/// The rest, and the last `height` lines.
pub fn cut_bottom(area: Rect, height: u16) -> (Rect, Rect) {
    cut_top(area, area.height.saturating_sub(height))
}

/// The first `width` columns, and the rest.
pub fn cut_left(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    let rest = Rect::new(area.x + width, area.y, area.width - width, area.height);
    (Rect { width, ..area }, rest)
}

/// The rest, and the last `width` columns.
pub fn cut_right(area: Rect, width: u16) -> (Rect, Rect) {
    cut_left(area, area.width.saturating_sub(width))
}

/// What is left under the first `lines`.
pub fn below(area: Rect, lines: usize) -> Rect {
    cut_top(area, lines.try_into().unwrap_or(u16::MAX)).1
}

/// The room within a pane's border.
pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

/// The line of a pane's room that `at` is on.
pub fn line_at(pane: Rect, at: Position) -> Option<usize> {
    let room = inside(pane);
    room.contains(at).then(|| usize::from(at.y - room.y))
}

pub fn share(length: u16, percent: u32) -> u16 {
    (u32::from(length) * percent / 100) as u16
}

/// The height of a pane with room for `lines`, up to `most`.
pub fn fitted(lines: usize, most: u16) -> u16 {
    lines.saturating_add(2).min(most.into()) as u16
}
