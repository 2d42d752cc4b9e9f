//! Where the Run tab's panes go.

use super::{GRID, INPUTS, PLOT, STATISTICS, VALUES, VERDICT};
use crate::app::tui::component::{Layout, View, compact_layout};
use crate::app::tui::widgets::area::{cut_bottom, cut_left, cut_top, fitted, share};

/// On a narrower screen, the inputs get a pane only while they are edited.
const ROOM_FOR_INPUTS: u16 = 110;
/// The height in which the figures and the grid both fit.
const ROOM_FOR_GRID: u16 = 19;

pub struct Contents<'a> {
    pub has_run: bool,
    pub has_heat_map: bool,
    pub input_rows: usize,
    /// At a given width.
    pub verdict_lines: &'a dyn Fn(usize) -> usize,
}

pub fn arrange(view: View<'_>, contents: Contents<'_>) -> Layout {
    let area = view.area;
    let for_verdict = |width: u16, percent| {
        let lines = (contents.verdict_lines)(width.saturating_sub(2).into());
        fitted(lines, share(area.height, percent))
    };
    if !contents.has_run {
        let (text, inputs) = cut_top(area, for_verdict(area.width, 60));
        return vec![(VALUES, text), (INPUTS, inputs)];
    }
    if contents.has_heat_map && (view.is_on(VALUES) || view.is_on(GRID)) {
        let (list, map) = cut_left(area, share(area.width, 45));
        return vec![(VALUES, list), (GRID, map)];
    }
    if let Some(layout) = compact_layout(view, VALUES, Some(VERDICT)) {
        return layout;
    }
    let (mut layout, rest) = if view.is_on(INPUTS) {
        let (inputs, rest) = cut_top(area, fitted(contents.input_rows, share(area.height, 45)));
        (vec![(INPUTS, inputs)], rest)
    } else {
        let width = if area.width < ROOM_FOR_INPUTS {
            area.width
        } else {
            share(area.width, 58)
        };
        let percent = if view.is_on(VERDICT) { 60 } else { 40 };
        let (top, rest) = cut_top(area, for_verdict(width, percent).max(4));
        let (verdict, inputs) = cut_left(top, width);
        (vec![(VERDICT, verdict), (INPUTS, inputs)], rest)
    };
    let (plot, bottom) = cut_top(rest, share(rest.height, 38).min(11));
    let (list, side) = cut_left(bottom, share(bottom.width, 58));
    let for_grid = match side.height {
        ROOM_FOR_GRID.. => share(side.height, 45),
        _ if view.is_on(GRID) => side.height,
        _ => 0,
    };
    let (stats, grid) = cut_bottom(side, for_grid);
    layout.extend([(PLOT, plot), (VALUES, list)]);
    layout.extend([(STATISTICS, stats), (GRID, grid)]);
    layout
}
