//! The most bytes of activations that are live at once.

use super::Cost;
use crate::ir::{Model, Node, NodeId, Value};
use crate::ops::Property;
use crate::shape::CallId;
use crate::shape::dim::{Dim, Dims, Substitution};

/// The sizes that may be the peak, none provably below another, that are kept while axes are free.
const MAX_PEAK_CANDIDATES: usize = 128;

#[derive(Clone)]
pub struct Peak {
    /// The live bytes at each point that may be the peak, with its node.
    candidates: Vec<(Dim, NodeId)>,
    is_partial: bool,
}

impl Peak {
    pub fn bytes(&self, dims: &Dims) -> Dim {
        self.candidates
            .iter()
            .fold(Dim::ZERO, |peak, &(bytes, _)| dims.max(peak, bytes))
    }

    /// The node then running, if that does not depend on the axes.
    pub fn node(&self) -> Option<NodeId> {
        match self.candidates[..] {
            [(_, node)] => Some(node),
            _ => None,
        }
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn substituted(&self, substitution: &Substitution) -> Self {
        let of_candidate = |&(bytes, node): &(Dim, NodeId)| (substitution.of(bytes), node);
        let mut candidates: Vec<_> = self.candidates.iter().map(of_candidate).collect();
        if candidates
            .iter()
            .all(|(bytes, _)| bytes.constant().is_some())
        {
            candidates.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.constant()));
            candidates.truncate(1);
        }
        Self {
            candidates,
            ..*self
        }
    }

    pub fn text(&self, model: &Model, dims: &Dims) -> String {
        let bytes = self.bytes(dims);
        let size = match bytes.constant() {
            Some(bytes) => crate::base::text::byte_size(bytes.unsigned_abs()),
            None if bytes.is_known() => format!("{} bytes", dims.text(bytes)),
            None => {
                let count = self.candidates.len();
                return format!("the largest of {count} expressions; fix the axes, or see --json");
            }
        };
        let bound = if self.is_partial { "at least " } else { "" };
        let place = self
            .node()
            .map(|node| format!(" at {}", model.node(node).label()));
        format!("{bound}{size}{}", place.unwrap_or_default())
    }
}

impl<'m> Cost<'m> {
    pub fn peak(&self) -> Peak {
        Peak {
            candidates: self.main.peaks.clone(),
            is_partial: self.peak_is_partial,
        }
    }

    /// The peak as an expression, even one that is too large to be a [`Dim`].
    pub fn peak_expression(&self) -> String {
        fn largest(sizes: &[String]) -> String {
            match sizes {
                [] => "0".into(),
                [only] => only.clone(),
                _ => {
                    let (left, right) = sizes.split_at(sizes.len() / 2);
                    format!("max({}, {})", largest(left), largest(right))
                }
            }
        }
        let peaks = self
            .main
            .peaks
            .iter()
            .map(|&(bytes, _)| self.dims.text(bytes));
        largest(&peaks.collect::<Vec<_>>())
    }

    pub(super) fn activation_bytes(&mut self, value: Value<'m>, call: Option<CallId>) -> Dim {
        let fact = self.shapes.view(call).fact(value);
        let d = &self.dims;
        let (item, count) = fact
            .as_sequence()
            .map_or((fact, Dim::ONE), |sequence| (&sequence.item, sequence.len));
        let bytes = item.shape.as_ref().zip(item.dtype).map(|(shape, dtype)| {
            d.ceil_div(
                d.product(&[d.product(shape), count, i64::from(dtype.bits()).into()]),
                8,
            )
        });
        // A size that depends on the data has no name that a reader could put a number to.
        let bytes = bytes.filter(|&bytes| bytes.is_known() && d.newest_fresh(bytes) == 0);
        self.peak_is_partial |= bytes.is_none() && count != 0;
        bytes.unwrap_or(Dim::ZERO)
    }

    pub(super) fn offer_peak(&mut self, peaks: &mut Vec<(Dim, NodeId)>, bytes: Dim, node: NodeId) {
        if !bytes.is_known() {
            self.peak_is_partial = true;
        } else if !peaks
            .iter()
            .any(|&(other, _)| self.dims.at_most(bytes, other))
        {
            peaks.retain(|&(other, _)| !self.dims.at_most(other, bytes));
            if peaks.len() < MAX_PEAK_CANDIDATES {
                peaks.push((bytes, node));
            } else {
                self.peak_is_partial = true;
            }
        }
    }

    pub(super) fn is_constant(&self, value: Value<'_>) -> bool {
        value.tensor().is_some() || self.is_folded[value.id().index()]
    }

    /// Notes whether the node's results follow from weights alone.
    pub(super) fn fold(&mut self, node: Node<'m>) {
        let is_folded = node.reads().next().is_some()
            && node.reads().all(|value| self.is_constant(value))
            && !node.is(Property::Random)
            && node.subgraphs().next().is_none();
        for value in node.writes() {
            self.is_folded[value.id().index()] = is_folded;
        }
        if let Some(function) = node.function() {
            for (parameter, argument) in function.body().formal_inputs().zip(node.inputs()) {
                self.is_folded[parameter.id().index()] = self.is_constant(argument.value());
            }
        }
    }
}
