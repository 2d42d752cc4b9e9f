//! The selection's producers, drawn upwards, and its consumers, drawn downwards.

use hashbrown::HashSet;
use ratatui::Frame;
use ratatui::text::Span;

use super::GraphTab;
use crate::app::tui::session::Session;
use crate::app::tui::widgets::cells::{name_cell, type_cell, widest};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{self, DIM, PLAIN, STRONG};
use crate::base::text::{clip, width};
use crate::inspect::outline::{Outline, Place};
use crate::ir::{Model, NodeId, Value};

/// A node with more neighbours than this shows the first ones; the ports pane has them all.
const MAX_BRANCHES: usize = 12;
/// More neighbours are examined than shown, since some are left out as plumbing.
const MAX_CANDIDATES: usize = 4 * MAX_BRANCHES;
/// A pane of this height shows three steps each way, and a shorter one two.
const TALL: usize = 14;

pub struct Neighbour<'m> {
    pub place: Place,
    /// The lines that join this row to the selection.
    branch: String,
    /// The value on the edge. The selection itself has none.
    edge: Option<Value<'m>>,
    /// The node is also reached another way, as across a skip connection.
    again: bool,
}

pub struct Neighbourhood<'m> {
    pub rows: Vec<Neighbour<'m>>,
    /// The selection's row.
    pub centre: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Upstream,
    Downstream,
}

#[derive(Clone, Copy)]
struct Hop<'m> {
    to: Place,
    edge: Value<'m>,
}

struct Traversal<'m, 'o> {
    model: &'m Model,
    outline: &'o Outline,
    direction: Direction,
    seen: HashSet<NodeId>,
    rows: Vec<Neighbour<'m>>,
}

impl<'m> Traversal<'m, '_> {
    fn hops(&self, from: Place) -> Vec<Hop<'m>> {
        let to_source = |edge: Value<'m>| Place::definition(edge).map(|to| Hop { to, edge });
        let to_readers = |edge: Value<'m>| {
            let readers = edge.consumers().take(MAX_CANDIDATES);
            let nodes = readers.map(|(node, _)| Place::Node(node.id()));
            let output = edge.is_output().then_some(Place::Output(edge.id()));
            nodes.chain(output).map(move |to| Hop { to, edge })
        };
        let mut hops: Vec<_> = match (from, self.direction) {
            (Place::Node(id), Direction::Upstream) => {
                let hops = self.model.node(id).reads().filter_map(to_source);
                hops.take(MAX_CANDIDATES).collect()
            }
            (Place::Output(value), Direction::Upstream) => {
                Vec::from_iter(to_source(self.model.value(value)))
            }
            (Place::Node(_) | Place::Input(_) | Place::Initializer(_), Direction::Downstream) => {
                let hops = from.values(self.model).flat_map(to_readers);
                hops.take(MAX_CANDIDATES).collect()
            }
            _ => Vec::new(),
        };
        hops.dedup_by_key(|hop| hop.to);
        hops
    }

    /// Weights and shape arithmetic are shown only next to the selection.
    fn grow(&mut self, from: Place, prefix: &str, depth: usize) {
        let outline = self.outline;
        let is_followed = |place| !outline.is_plumbing(place) || outline.is_plumbing(from);
        let mut hops = self.hops(from);
        hops.retain(|hop| prefix.is_empty() || is_followed(hop.to));
        hops.truncate(MAX_BRANCHES);
        // Siblings are marked before any of them grows, so that a node shows in full where it is
        // nearest.
        let is_repeat = |hop: &Hop<'m>| matches!(hop.to, Place::Node(id) if !self.seen.insert(id));
        let repeats: Vec<_> = hops.iter().map(is_repeat).collect();

        for (index, (hop, again)) in hops.iter().zip(repeats).enumerate() {
            let is_last = index + 1 == hops.len();
            let corner = match self.direction {
                _ if !is_last => "├ ",
                Direction::Upstream => "┌ ",
                Direction::Downstream => "└ ",
            };
            self.rows.push(Neighbour {
                place: hop.to,
                branch: format!("{prefix}{corner}"),
                edge: Some(hop.edge),
                again,
            });
            if !again && depth > 1 && is_followed(hop.to) {
                let stem = if is_last { "  " } else { "│ " };
                self.grow(hop.to, &format!("{prefix}{stem}"), depth - 1);
            }
        }
    }
}

impl GraphTab {
    pub(super) fn neighbourhood<'m>(&self, model: &'m Model, height: usize) -> Neighbourhood<'m> {
        let place = self.tree.place();
        let traversal = |direction| {
            let outline = self.tree.outline();
            let mut traversal = Traversal {
                model,
                outline,
                direction,
                seen: HashSet::new(),
                rows: Vec::new(),
            };
            traversal.grow(place, "", if height >= TALL { 3 } else { 2 });
            traversal.rows
        };
        let mut rows = traversal(Direction::Upstream);
        rows.reverse();
        let centre = rows.len();
        if place.subject().is_some() {
            rows.push(Neighbour {
                place,
                branch: "● ".into(),
                edge: None,
                again: false,
            });
        }
        rows.extend(traversal(Direction::Downstream));
        Neighbourhood { rows, centre }
    }
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let model = session.model();
    let rows = tab.neighbourhood(model, panel.height()).rows;
    let captions = session.captions(tab.tree.outline());
    let type_of = |row: &Neighbour<'_>| Some(captions.type_text(row.edge?));
    let types = Vec::from_iter(rows.iter().map(|row| type_of(row).unwrap_or_default()));
    let type_width = widest(&types).min(panel.width() * 2 / 5);

    panel.list(frame, "Neighbours", tab.neighbours, rows.len(), |index| {
        let row = &rows[index];
        let (tag, tag_style) = match row.place {
            Place::Node(id) => (
                model.node(id).op_type(),
                theme::family(model.node(id).op().family),
            ),
            Place::Input(_) => ("input", DIM),
            Place::Output(_) => ("output", DIM),
            _ => ("weight", DIM),
        };
        let tag = clip(tag, panel.width() / 4) + if row.again { " (again) " } else { " " };
        let taken = width(&row.branch) + width(&tag) + type_width + 1;
        let name_width = panel.width().saturating_sub(taken);
        let name = row.place.subject().map_or("", |it| it.name(model));
        let name_style = if row.edge.is_none() { STRONG } else { PLAIN };
        let mut line = Span::styled(row.branch.clone(), DIM) + Span::styled(tag, tag_style);
        line.extend(name_cell(name, name_width, name_style, None));
        line + Span::raw(" ") + type_cell(&types[index], type_width, DIM)
    });
}
