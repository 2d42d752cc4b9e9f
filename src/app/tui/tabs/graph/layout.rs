//! Where the Graph tab's panes go. One with nothing to show gets no room, unless it has the focus.

use ratatui::layout::Rect;

use super::{ATTRIBUTES, NEIGHBOURS, PORTS, TREE};
use crate::app::tui::component::{Layout, Pane, View, compact_layout};
use crate::app::tui::panes::axes;
use crate::app::tui::widgets::area::{cut_bottom, cut_left, cut_right, cut_top, inside, share};

/// On a narrower screen the rows need all the width, and the other panes go under them.
const SIDE_BY_SIDE: u16 = 110;
const MAX_SIDE_WIDTH: u16 = 64;
/// The height in which the ports, the attributes and the neighbours all fit.
const ROOM_FOR_THREE: u16 = 22;
/// The height of the lower panes when the main one needs the room.
const LOW_BAND: u16 = 4;

/// What there is to show.
#[derive(Clone, Copy)]
pub struct Contents {
    pub has_attributes: bool,
    pub has_neighbours: bool,
    /// The panes below need only a glance: the selection is a heading, or the drawing is showing.
    pub is_brief: bool,
}

/// The room of the outline on the first screen.
pub fn first_room(area: Rect) -> Rect {
    inside(if area.width < SIDE_BY_SIDE {
        cut_bottom(area, LOW_BAND).0
    } else {
        cut_side(area).0
    })
}

fn cut_side(area: Rect) -> (Rect, Rect) {
    cut_right(area, share(area.width, 34).min(MAX_SIDE_WIDTH))
}

pub fn arrange(view: View<'_>, contents: Contents) -> Layout {
    match compact_layout(view, TREE, None) {
        Some(layout) => layout,
        None if view.area.width < SIDE_BY_SIDE => stacked(view, contents),
        None => side_by_side(view, contents),
    }
}

fn stacked(view: View<'_>, contents: Contents) -> Layout {
    let area = view.area;
    let for_axes = axes::height(view, share(area.height, 45));
    let height = match view.focus {
        Some(TREE) if contents.is_brief => LOW_BAND,
        Some(TREE) => share(area.height, 36).clamp(LOW_BAND, 12),
        Some(Pane::Axes) => for_axes,
        _ => share(area.height, 60),
    };
    let (tree, band) = cut_bottom(area, height);
    let shapes = view.session.shapes();
    let are_axes_in_use = !shapes.overrides().is_empty() || !shapes.problems().is_empty();
    let beside_ports = match view.focus {
        Some(pane @ (ATTRIBUTES | NEIGHBOURS | Pane::Axes)) => Some(pane),
        _ if contents.has_attributes && !are_axes_in_use => Some(ATTRIBUTES),
        _ => (for_axes > 0).then_some(Pane::Axes),
    };
    let Some(other) = beside_ports else {
        return vec![(TREE, tree), (PORTS, band)];
    };
    let for_ports = if view.is_on(other) { 40 } else { 58 };
    let (ports, rest) = cut_left(band, share(band.width, for_ports));
    vec![(TREE, tree), (PORTS, ports), (other, rest)]
}

fn side_by_side(view: View<'_>, contents: Contents) -> Layout {
    let (tree, side) = cut_side(view.area);
    let most_for_axes = share(side.height, if view.is_on(Pane::Axes) { 60 } else { 34 });
    let (upper, axes) = cut_bottom(side, axes::height(view, most_for_axes));

    // Each pane takes a percentage of what is left.
    let has_room_for_neighbours = contents.has_neighbours && upper.height >= ROOM_FOR_THREE;
    let [for_ports, for_attributes] =
        match (view.focus, contents.has_attributes, has_room_for_neighbours) {
            (Some(NEIGHBOURS), ..) => [35, 0],
            (Some(ATTRIBUTES), ..) => [35, 100],
            (_, true, true) => [44, 38],
            (_, true, false) => [64, 100],
            (_, false, true) => [55, 0],
            (_, false, false) => [100, 0],
        };
    let (ports, rest) = cut_top(upper, share(upper.height, for_ports));
    let (attributes, neighbours) = cut_top(rest, share(rest.height, for_attributes));
    vec![
        (TREE, tree),
        (PORTS, ports),
        (ATTRIBUTES, attributes),
        (NEIGHBOURS, neighbours),
        (Pane::Axes, axes),
    ]
}
