//! Finds the scopes of integer products. onnxruntime's quantisers make them, and the nodes around
//! them, without the metadata of the nodes that they replace.

use super::exporters::is_in_leaf_module;
use super::placement::{Placer, module_names, module_of};
use super::scopes::ScopeId;
use super::weights::weight_behind;
use crate::ir::Node;
use crate::ops::{Binary, Property};

/// A product is converted, scaled, and given its bias.
const MAX_STEPS: usize = 4;

fn readers(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.successors()
        .filter(move |reader| reader.graph() == node.graph())
}

fn is_sum(node: Node<'_>) -> bool {
    node.is(Property::Combines(Binary::Add))
}

impl Placer<'_> {
    /// `nodes` are those of one graph, in the order in which they run.
    pub(super) fn place_quantised(&mut self, nodes: &[Node<'_>]) {
        let mut is_adopted = hashbrown::HashSet::new();
        for &product in nodes {
            if self.home(product).is_some() || !product.is(Property::ComputesOnIntegers) {
                continue;
            }
            let steps = self.steps_from(product);
            let Some(home) = self.by_name(product).or_else(|| self.by_place(&steps)) else {
                continue;
            };
            for step in steps {
                self.homes[step.id().index()] = Some(home);
                is_adopted.insert(step.id());
            }
        }
        // What quantises an input, or multiplies two scales, goes with the products that it serves.
        for &node in nodes.iter().rev() {
            let serves = (node.is(Property::Quantises) || node.is(Property::Rescales))
                && self.home(node).is_none()
                && readers(node).all(|reader| is_adopted.contains(&reader.id()));
            if serves {
                let homes = readers(node).filter_map(|reader| self.home(reader));
                self.homes[node.id().index()] = homes.reduce(|a, b| self.scopes.common(a, b));
                is_adopted.insert(node.id());
            }
        }
    }

    /// The product, and the nodes behind it that the quantiser has made too.
    fn steps_from<'m>(&self, product: Node<'m>) -> Vec<Node<'m>> {
        let next = |&step: &Node<'m>| match Vec::from_iter(readers(step).take(2))[..] {
            [reader] if self.home(reader).is_none() => Some(reader),
            _ => None,
        };
        let later = std::iter::successors(next(&product), next).take(MAX_STEPS - 1);
        let made = later.take_while(|&step| step.is(Property::Rescales) || is_sum(step));
        [product].into_iter().chain(made).collect()
    }

    /// The module in its weight's name, within the scopes that there are.
    fn by_name(&mut self, product: Node<'_>) -> Option<ScopeId> {
        let mut inputs = product.inputs();
        let mut rest = inputs.find_map(|port| module_of(port.value(), product.id()))?;
        let mut scope = ScopeId::root(product.graph().id());
        while !rest.is_empty() {
            let mut ends = rest
                .match_indices('.')
                .map(|(at, _)| at)
                .chain([rest.len()])
                .take(MAX_STEPS);
            let known = ends.find_map(|end| Some((self.scopes.child(scope, &rest[..end])?, end)));
            let Some((child, end)) = known else { break };
            scope = child;
            rest = rest[end..].trim_start_matches('.');
        }
        Some(module_names(rest).fold(scope, |scope, name| self.scopes.enter(scope, name)))
    }

    /// The scope that a product beside this node would be in.
    fn around(&self, node: Node<'_>) -> Option<ScopeId> {
        let home = self.home(node)?;
        if is_in_leaf_module(node) {
            self.scopes[home].parent
        } else {
            Some(home)
        }
    }

    /// A product goes with its bias, or else with what reads it. One that ends a branch, which is
    /// then added to the main line, goes with that branch.
    fn by_place(&self, steps: &[Node<'_>]) -> Option<ScopeId> {
        let reader = readers(*steps.last()?).find(|&reader| self.home(reader).is_some())?;
        if is_sum(reader) && reader.reads().any(|value| weight_behind(value).is_some()) {
            return self.home(reader);
        }
        let below = self.around(reader)?;
        let earlier = |node: &Node<'_>| Some(node.input_at(0)?.producer()?.0.id());
        let model = reader.model;
        let sources =
            std::iter::successors(Some(steps[0]), |node| Some(model.node(earlier(node)?)));
        let above = sources.take(MAX_STEPS).find_map(|node| self.around(node));
        match above {
            Some(above) if is_sum(reader) && self.scopes[above].parent == Some(below) => {
                Some(above)
            }
            _ => Some(below),
        }
    }
}
