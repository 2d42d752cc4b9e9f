//! The selection's producers, drawn upwards, and its consumers, drawn downwards.

use hashbrown::HashSet;

use crate::app::tui::navigate::{definition, node_row};
use crate::app::tui::state::Explorer;
use crate::inspect::outline::Kind;
use crate::ir::{Node, Value};

/// A node with more neighbours than this shows the first ones; the ports pane has them all.
const MAX_BRANCHES: usize = 12;

pub struct Neighbour<'m> {
    /// The lines that join it to the selection.
    pub branch: String,
    pub kind: Kind,
    /// The value on the edge.
    pub edge: Option<Value<'m>>,
    /// It is also reached another way, as across a skip connection.
    pub again: bool,
}

struct Spread<'m> {
    explorer: &'m Explorer,
    upstream: bool,
    seen: HashSet<crate::ir::NodeId>,
    rows: Vec<Neighbour<'m>>,
}

impl<'m> Spread<'m> {
    fn adjacent(&self, kind: Kind) -> Vec<(Kind, Value<'m>)> {
        let model = self.explorer.model();
        let readers = |value: Value<'m>| {
            let nodes = value
                .consumers()
                .take(4 * MAX_BRANCHES)
                .map(|(node, _): (Node<'m>, _)| node_row(node));
            nodes
                .chain(value.is_output().then_some(Kind::Output(value.id())))
                .map(move |kind| (kind, value))
        };
        let source = |value: Value<'m>| Some((definition(value)?, value));
        let mut adjacent: Vec<_> = match (kind, self.upstream) {
            (Kind::Node { id, .. }, true) => model
                .node(id)
                .reads()
                .filter_map(source)
                .take(4 * MAX_BRANCHES)
                .collect(),
            (Kind::Node { id, .. }, false) => model
                .node(id)
                .writes()
                .flat_map(readers)
                .take(4 * MAX_BRANCHES)
                .collect(),
            (Kind::Output(value), true) => source(model.value(value)).into_iter().collect(),
            (Kind::Input(value) | Kind::Initializer(value), false) => {
                readers(model.value(value)).collect()
            }
            _ => Vec::new(),
        };
        adjacent.dedup_by_key(|&mut (kind, _)| kind);
        adjacent
    }

    /// Weights and shape arithmetic are shown only next to the selection.
    fn grow(&mut self, from: Kind, prefix: &str, steps: usize) {
        let outline = &self.explorer.tree.outline;
        let is_followed = |kind| !outline.is_plumbing(kind) || outline.is_plumbing(from);
        let mut adjacent = self.adjacent(from);
        adjacent.retain(|&(kind, _)| prefix.is_empty() || is_followed(kind));
        adjacent.truncate(MAX_BRANCHES);
        let is_new: Vec<_> = adjacent
            .iter()
            .map(|&(kind, _)| {
                if let Kind::Node { id, .. } = kind {
                    self.seen.insert(id)
                } else {
                    true
                }
            })
            .collect();
        for (index, (&(kind, edge), is_new)) in adjacent.iter().zip(is_new).enumerate() {
            let (corner, below) = match (index + 1 == adjacent.len(), self.upstream) {
                (false, _) => ("├ ", "│ "),
                (true, true) => ("┌ ", "  "),
                (true, false) => ("└ ", "  "),
            };
            self.rows.push(Neighbour {
                branch: format!("{prefix}{corner}"),
                kind,
                edge: Some(edge),
                again: !is_new,
            });
            if is_new && steps > 1 && is_followed(kind) {
                self.grow(kind, &format!("{prefix}{below}"), steps - 1);
            }
        }
    }
}

impl Explorer {
    /// The rows, and which of them is the selection. A tall pane shows three steps each way, and a short one two.
    pub fn neighbours(&self, height: usize) -> (Vec<Neighbour<'_>>, usize) {
        let kind = self.tree.kind();
        let spread = |upstream| {
            let mut spread = Spread {
                explorer: self,
                upstream,
                seen: HashSet::new(),
                rows: Vec::new(),
            };
            spread.grow(kind, "", if height >= 14 { 3 } else { 2 });
            spread.rows
        };
        let mut rows = spread(true);
        rows.reverse();
        let centre = rows.len();
        rows.extend(kind.subject().map(|_| Neighbour {
            branch: "● ".into(),
            kind,
            edge: None,
            again: false,
        }));
        rows.extend(spread(false));
        (rows, centre)
    }
}
