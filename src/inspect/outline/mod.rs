//! The whole tree as one list in reading order. It never changes; folding only picks from it.

mod build;
mod calls;
mod chains;
mod first_view;
mod folds;
mod gutter;
mod lanes;
mod names;
mod place;
mod runs;

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

pub use folds::{Depth, Folds};
pub use gutter::Gutters;
#[cfg(feature = "cli")]
pub use place::Subject;
pub use place::{Chain, Place, Repeats, Section, Side};

use super::parameters::{ParameterCount, held_by};
use super::structure::{Group, Scope, ScopeId, Structure, weight_behind};
use crate::ir::{Model, NodeId, Value, ValueId};
use gutter::Gutter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    ByScope,
    FileOrder,
}

pub struct Item {
    pub place: Place,
    pub parent: Option<u32>,
    /// One past the item's last descendant.
    pub end: u32,
    /// The number of nodes that the item is or holds, without plumbing.
    pub shown_nodes: u32,
    /// The item holds only plumbing.
    pub plumbing: bool,
    /// The scope is numbered like siblings that repeat, but has another structure.
    pub differs: bool,
}

pub struct Outline {
    pub grouping: Grouping,
    pub structure: Arc<Structure>,
    pub items: Vec<Item>,
    node_items: Vec<u32>,
    input_items: HashMap<ValueId, u32>,
    /// The gutters that would take too long to work out in each frame.
    gutters: HashMap<usize, Arc<Gutter>>,
}

impl Outline {
    pub fn new(model: &Model, structure: Arc<Structure>, grouping: Grouping) -> Self {
        let mut outline = build::outline(model, structure, grouping);
        outline.gutters = gutter::of_large_items(&outline, model);
        outline
    }

    pub fn place(&self, item: usize) -> Place {
        self.items[item].place
    }

    pub fn parent(&self, item: usize) -> Option<usize> {
        self.items[item].parent.map(|parent| parent as usize)
    }

    /// The item itself, then its parent, and so on.
    pub fn ancestry(&self, item: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(item), |&item| self.parent(item))
    }

    /// The item and all its descendants.
    pub fn extent(&self, item: usize) -> Range<usize> {
        item..self.items[item].end as usize
    }

    pub fn children(&self, item: usize) -> impl Iterator<Item = usize> {
        self.siblings(item + 1..self.extent(item).end)
    }

    /// The children that are not plumbing.
    pub fn shown_children(&self, item: usize) -> impl Iterator<Item = usize> {
        self.children(item)
            .filter(|&child| !self.items[child].plumbing)
    }

    fn siblings(&self, within: Range<usize>) -> impl Iterator<Item = usize> {
        let inside = move |item: usize| (item < within.end).then_some(item);
        std::iter::successors(inside(within.start), move |&item| {
            inside(self.extent(item).end)
        })
    }

    pub fn has_children(&self, item: usize) -> bool {
        self.extent(item).len() > 1
    }

    pub fn section(&self, wanted: Section) -> Option<usize> {
        let is_wanted = |&item: &usize| matches!(self.place(item), Place::Section(section, _) if section == wanted);
        self.siblings(0..self.items.len()).find(is_wanted)
    }

    /// The item that holds the main graph's nodes.
    pub fn main(&self) -> usize {
        self.section(Section::Nodes).unwrap_or(0)
    }

    /// The item's nodes, without those in their subgraphs.
    pub fn nodes_within(&self, item: usize) -> impl Iterator<Item = NodeId> {
        let mut at = item;
        std::iter::from_fn(move || {
            while at < self.items[item].end as usize {
                if let Place::Node(id) = self.items[at].place {
                    at = self.items[at].end as usize;
                    return Some(id);
                }
                at += 1;
            }
            None
        })
    }

    /// The weights of the item's nodes, also those that reach them through a conversion.
    pub fn weights_within(&self, item: usize, model: &Model) -> ParameterCount {
        // The plumbing that lies within a chain may serve any node.
        let is_chain = matches!(self.place(item), Place::Chain(_));
        let nodes = self
            .nodes_within(item)
            .filter(|&node| !is_chain || !self.structure.plumbing.hides(node));
        held_by(nodes.map(|node| model.node(node)), weight_behind)
    }

    /// The scope that the item's children lie in, unless they are at the top of their graph.
    pub fn scope_at(&self, item: usize) -> Option<ScopeId> {
        let mut places = self.ancestry(item).map(|item| self.place(item));
        match places.find(|place| !place.is_synthetic())? {
            Place::Scope { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The scope of the item's row, if that is an idiom.
    pub fn idiom_at(&self, item: usize) -> Option<&Scope> {
        let Place::Scope { id, .. } = self.place(item) else {
            return None;
        };
        Some(&self.structure.scopes[id]).filter(|scope| scope.basis.is_idiom())
    }

    /// How many levels of scopes lie above the item's children, within their graph.
    pub fn scope_depth(&self, item: usize) -> usize {
        self.scope_at(item)
            .map_or(0, |scope| self.structure.scopes[scope].depth)
    }

    /// Whether the item stands for the repeats after the first.
    pub fn is_rest(&self, item: usize) -> bool {
        let repeats = |item: usize| matches!(self.place(item), Place::Repeats(_));
        repeats(item) && self.parent(item).is_some_and(repeats)
    }

    pub fn group(&self, side: Side, index: u32) -> &Group {
        &side.groups(&self.structure)[index as usize]
    }

    pub fn item_of_node(&self, node: NodeId) -> usize {
        self.node_items[node.index()] as usize
    }

    /// The node that writes the value, or the input that it is.
    pub fn item_of_source(&self, value: Value<'_>) -> Option<usize> {
        match value.producer() {
            Some((producer, _)) => Some(self.item_of_node(producer.id())),
            None => self.input_items.get(&value.id()).map(|&item| item as usize),
        }
    }

    /// Whether the place is a weight, or a node that handles no data.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn is_plumbing(&self, place: Place) -> bool {
        match place {
            Place::Node(id) => self.structure.plumbing.hides(id),
            Place::Initializer(_) => true,
            _ => false,
        }
    }

    /// A scope that this outline lacks is found by its last node.
    pub fn find(&self, place: Place) -> Option<usize> {
        let Some(node) = place.last_node() else {
            return self.items.iter().position(|item| item.place == place);
        };
        let of_node = self.item_of_node(node);
        self.ancestry(of_node)
            .find(|&item| self.place(item) == place)
            .or(Some(of_node))
    }
}
