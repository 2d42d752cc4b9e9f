//! Where the Graph tab's panes go.

use super::{ATTRIBUTES, NEIGHBOURS, PORTS, TREE};
use crate::app::tui::component::{Layout, Pane, View, cramped};
use crate::app::tui::panes::axes;
use crate::app::tui::widgets::area::{cut_bottom, cut_left, cut_top, fitted, share};

const MAX_SIDE_WIDTH: u16 = 84;
/// The height in which the ports, the attributes and the neighbours all fit.
const ROOM_FOR_THREE: u16 = 22;

pub fn arrange(view: View<'_>, has_attributes: bool) -> Layout {
    if let Some(layout) = cramped(view, TREE, None) {
        return layout;
    }
    let width = view.area.width;
    let (tree, side) = cut_left(
        view.area,
        share(width, 58).max(width.saturating_sub(MAX_SIDE_WIDTH)),
    );
    let most_for_axes = share(side.height, if view.is_on(Pane::Axes) { 60 } else { 34 });
    let (upper, axes) = cut_bottom(side, fitted(axes::wanted_lines(view), most_for_axes));

    // Each takes a percentage of what is left. Where three do not fit, the neighbours show only
    // with the focus.
    let [for_ports, for_attributes] = match view.focus {
        Some(NEIGHBOURS) => [35, 0],
        Some(ATTRIBUTES) => [35, 100],
        _ if upper.height >= ROOM_FOR_THREE => [44, 38],
        _ if has_attributes => [64, 100],
        _ => [100, 0],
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
