//! Summarises a scope: by its class, or else by its most prominent idioms and operators.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Captions, MAX_SUMMED, Phrase, Tone};
use crate::base::text::{counted, join};
use crate::inspect::outline::Place;
use crate::inspect::structure::{has_weights, is_linear, weight_behind};
use crate::ir::Node;
use crate::ops::{Family, Idiom, Property};

/// These classes only hold other modules, and say nothing themselves.
const CONTAINERS: [&str; 3] = ["Sequential", "ModuleList", "ModuleDict"];
const MAX_LISTED: usize = 3;

/// The earlier, the more a node says about the part of a network that it is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prominence {
    Attention,
    Layer,
    Control,
    Activation,
    Reduction,
}

fn term_of_idiom(idiom: Idiom) -> (Prominence, &'static str) {
    let prominence = match (idiom, idiom.family()) {
        (Idiom::Attention, _) => Prominence::Attention,
        (_, Family::Layer) => Prominence::Layer,
        (_, Family::Activation) => Prominence::Activation,
        _ => Prominence::Reduction,
    };
    (prominence, idiom.name())
}

fn prominence(node: Node<'_>) -> Option<Prominence> {
    let is_lookup =
        node.is(Property::LooksUp) && node.input_at(0).and_then(weight_behind).is_some();
    match node.op().family {
        _ if is_lookup || node.function().is_some() => Some(Prominence::Layer),
        Family::Layer => Some(Prominence::Layer),
        Family::Control => Some(Prominence::Control),
        Family::Activation => Some(Prominence::Activation),
        // A mean is a piece of a normalisation, and tells nothing alone.
        Family::Reduction if node.inputs().len() > 2 || node.has_attribute("kernel_shape") => {
            Some(Prominence::Reduction)
        }
        _ => None,
    }
}

/// `2 Conv, Relu`: the first few by rank, and then by number.
fn listed<'a, R: Ord + Copy>(things: impl Iterator<Item = (R, &'a str)>) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for thing in things {
        *counts.entry(thing).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&((rank, _), count)| (rank, Reverse(count)));
    let text = |&((_, name), count): &((R, &str), usize)| {
        if count == 1 {
            name.to_owned()
        } else {
            format!("{count} {name}")
        }
    };
    (!counts.is_empty()).then(|| join(counts.iter().take(MAX_LISTED).map(text), ", "))
}

impl<'a> Captions<'a> {
    /// The class of the outermost of the scopes that share the item's row.
    pub fn class(self, item: usize) -> Option<&'a str> {
        let scopes = &self.outline.structure.scopes;
        let depth = self
            .outline
            .parent(item)
            .map_or(0, |parent| self.outline.scope_depth(parent));
        let own = scopes
            .ancestry(self.outline.innermost_scope(item)?)
            .take_while(|&scope| scopes[scope].depth > depth);
        own.filter_map(|scope| scopes[scope].class.as_deref())
            .filter(|class| !CONTAINERS.contains(class))
            .last()
    }

    pub(super) fn kind_of_scope(self, item: usize) -> Vec<Phrase> {
        let odd = self.outline.items[item]
            .differs
            .then(|| Phrase::new("differs  ", Tone::Warning));
        let class = self
            .class(item)
            .map(|class| Phrase::new(class, Tone::Plain));
        odd.into_iter()
            .chain([class.unwrap_or_else(|| self.summary(item))])
            .collect()
    }

    /// A summary of what the item holds. For a run of repeats, it describes one of them.
    pub(super) fn summary(self, item: usize) -> Phrase {
        let entry = &self.outline.items[item];
        let each = match entry.place {
            Place::Repeats(repeats) => entry.shown_nodes / repeats.count,
            _ => entry.shown_nodes,
        } as usize;
        let described = || self.blocks(item).or_else(|| self.operators(item, each));
        Phrase::new(
            match (entry.plumbing, each) {
                (true, _) => "plumbing".into(),
                (_, ..MAX_SUMMED) if let Some(text) = described() => text,
                _ => counted(each, "node"),
            },
            Tone::Summary,
        )
    }

    /// The classes of a list of modules.
    fn blocks(self, item: usize) -> Option<String> {
        if self.outline.place(item).is_synthetic() || self.outline.structure.scopes.are_inferred() {
            return None;
        }
        let mut classes = Vec::new();
        for child in self.outline.shown_children(item) {
            let times = match self.outline.place(child) {
                Place::Repeats(repeats) => repeats.count as usize,
                Place::Scope { .. } => 1,
                _ => return None,
            };
            classes.extend(std::iter::repeat_n(((), self.class(child)?), times));
        }
        listed(classes.into_iter())
    }

    /// What the node adds to the item's summary. Of an idiom's nodes, one speaks for all.
    fn term(self, node: Node<'a>, item: usize) -> Option<(Prominence, &'a str)> {
        let structure = &self.outline.structure;
        let idioms = structure.known_idioms().into_iter();
        let around = idioms.flat_map(|idioms| idioms.around(node.id()));
        let within = self.outline.extent(item);
        let spelled = around.filter(|it| within.contains(&self.outline.item_of_node(it.anchor)));
        match (spelled.last(), node.op().idiom()) {
            (Some(spelled), _) => {
                (spelled.anchor == node.id()).then(|| term_of_idiom(spelled.idiom))
            }
            (None, Some(idiom)) => Some(term_of_idiom(idiom)),
            _ if is_linear(node) && has_weights(node) => Some(term_of_idiom(Idiom::Linear)),
            _ => Some((prominence(node)?, node.op_type())),
        }
    }

    /// The prominent terms among the item's first `count` nodes, or else all if they are few.
    fn operators(self, item: usize, count: usize) -> Option<String> {
        let items = self.outline.items[self.outline.extent(item)]
            .iter()
            .filter(|item| !item.plumbing);
        let nodes = items
            .filter_map(|item| match item.place {
                Place::Node(id) => Some(self.model.node(id)),
                _ => None,
            })
            .take(count);
        let prominent = nodes.clone().filter_map(|node| self.term(node, item));
        listed(prominent)
            .or_else(|| (count <= MAX_LISTED).then(|| join(nodes.map(Node::op_type), ", ")))
    }
}
