//! The whole tree as one list in reading order. It never changes; folding only picks from it.

mod build;
mod place;
mod plumbing;

use std::hash::BuildHasher;

pub use place::{Place, Section, Subject};

use crate::ir::{Model, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    ByScope,
    FileOrder,
}

pub struct Item {
    pub place: Place,
    pub parent: Option<u32>,
    /// One past its last descendant.
    pub end: u32,
    pub depth: u16,
    /// It holds only constants and shape arithmetic.
    pub plumbing: bool,
}

pub struct Outline {
    pub grouping: Grouping,
    pub items: Vec<Item>,
    node_items: Vec<u32>,
}

impl Outline {
    pub fn new(model: &Model, grouping: Grouping) -> Self {
        build::outline(model, grouping)
    }

    /// The item itself, then its parent, and so on.
    pub fn ancestry(&self, item: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(item), |&item| Some(self.items[item].parent? as usize))
    }

    /// The item's nodes, without those in their subgraphs.
    pub fn nodes_within(&self, item: usize) -> impl Iterator<Item = NodeId> {
        let mut at = item;
        std::iter::from_fn(move || {
            while at < self.items[item].end as usize {
                if let Place::Node { id, .. } = self.items[at].place {
                    at = self.items[at].end as usize;
                    return Some(id);
                }
                at += 1;
            }
            None
        })
    }

    /// For each item, a hash of the names on the way to it, which other versions of the model
    /// share.
    pub fn paths(&self, model: &Model, hasher: &impl BuildHasher) -> Vec<u64> {
        let mut paths: Vec<u64> = Vec::with_capacity(self.items.len());
        for Item { place, parent, .. } in &self.items {
            let parent = parent.map(|parent| paths[parent as usize]);
            paths.push(hasher.hash_one((
                parent,
                std::mem::discriminant(place),
                place.short_name(model),
            )));
        }
        paths
    }

    pub fn has_children(&self, item: usize) -> bool {
        self.items[item].end as usize > item + 1
    }

    pub fn is_only_child(&self, item: usize) -> bool {
        let Some(parent) = self.items[item].parent.map(|parent| parent as usize) else {
            return false;
        };
        parent + 1 == item && self.items[parent].end == self.items[item].end
    }

    pub fn item_of_node(&self, node: NodeId) -> usize {
        self.node_items[node.index()] as usize
    }

    /// Whether the place is a weight, or a node that only computes constants and shapes.
    pub fn is_plumbing(&self, place: Place) -> bool {
        match place {
            Place::Node { id, .. } => self.items[self.item_of_node(id)].plumbing,
            Place::Initializer(_) => true,
            _ => false,
        }
    }

    /// Another outline's scopes are found by their last node.
    pub fn find(&self, place: Place) -> Option<usize> {
        match place {
            Place::Node { id, .. } | Place::Scope { last: id, .. } => Some(self.item_of_node(id)),
            _ => self.items.iter().position(|item| item.place == place),
        }
    }
}
