//! Which values around convolutions are rounded to 8 bits, so that onnxruntime runs them in integers.
//!
//! A convolution needs its input and its result rounded. The last ones stay in float, since what
//! they give is the model's answer.

use hashbrown::{HashMap, HashSet};

use super::calibration::Calibration;
use super::grid::Grid;
use super::weights::{Role, Weight};
use crate::ir::{Attributes, DType, Node, NodeId, Value, ValueId, upstream};
use crate::ops::Standard::{Add, HardSwish, MaxPool, Mul, Resize, Sigmoid};
use crate::ops::{Property, STANDARD};
use crate::rewrite::builder::Known;
use crate::rewrite::retarget::nodes;

/// Below these, SiLU is within 0.003 of 0, and hard-swish is 0.
const SILU_FLOOR: f32 = -8.0;
const HARD_SWISH_FLOOR: f32 = -3.0;

#[derive(Default)]
pub struct Rounding {
    pub grids: HashMap<ValueId, Grid>,
    /// These are rounded where they are made, for all readers.
    pub results: HashSet<ValueId>,
    /// These read each input that has a grid rounded.
    pub integer_nodes: HashSet<NodeId>,
}

pub fn only_reader(value: Value<'_>) -> Option<Node<'_>> {
    let (reader, _) = value.consumers().next()?;
    (value.consumers().len() == 1 && !value.is_output() && reader.graph() == value.graph())
        .then_some(reader)
}

/// The node's result, after the Relu or the Clip whose work a range can do.
pub fn end_of(node: Node<'_>) -> Option<Value<'_>> {
    let result = node.writes().next()?;
    match only_reader(result) {
        Some(clamp) if clamp.is(Property::Clamps) && clamp.domain() == STANDARD => {
            clamp.writes().next()
        }
        _ => Some(result),
    }
}

fn floor_of(value: Value<'_>) -> f32 {
    let mut readers: Vec<_> = value.consumers().map(|(reader, _)| reader).collect();
    readers.sort_by_key(|reader| reader.id());
    match readers[..] {
        [swish] if swish.standard() == Some(HardSwish) => HARD_SWISH_FLOOR,
        [gate, product]
            if (gate.standard(), product.standard()) == (Some(Sigmoid), Some(Mul))
                && gate.writes().next().and_then(only_reader) == Some(product) =>
        {
            SILU_FLOOR
        }
        _ => f32::MIN,
    }
}

impl Rounding {
    /// `weights` are those that are converted.
    pub fn of(
        known: &Known<'_>,
        weights: &[&Weight<'_>],
        calibration: &Calibration,
        kept: &HashSet<NodeId>,
    ) -> Self {
        let model = known.model;
        let readers = || weights.iter().flat_map(|weight| &weight.readers);
        let layer_inputs = readers()
            .filter(|it| it.role != Role::Lookup)
            .filter_map(|it| it.node.input_at(0));
        let feeds_a_layer = upstream(
            model,
            layer_inputs,
            |node, slot| node.op().reads_elements(slot),
            |_| true,
        );
        let grid =
            |value: Value<'_>| Some(Grid::best(calibration.map_of(value.id())?, floor_of(value)));
        let mut rounding = Self::default();
        for node in readers()
            .filter(|it| it.role == Role::Filter)
            .map(|it| it.node)
        {
            let has_plain_bias = node
                .input_at(2)
                .is_none_or(|bias| known.constant(bias).is_some());
            if let Some((input, end)) = node.input_at(0).zip(end_of(node))
                && has_plain_bias
                && known.dtype(input) == Some(DType::Float32)
                && feeds_a_layer.has(end)
                && let Some((of_input, of_end)) = grid(input).zip(grid(end))
            {
                rounding
                    .grids
                    .extend([(input.id(), of_input), (end.id(), of_end)]);
                rounding.results.insert(end.id());
                rounding.integer_nodes.insert(node.id());
            }
        }
        for node in nodes(model).filter(|node| !kept.contains(&node.id())) {
            rounding.extend_through(node);
        }
        rounding
    }

    /// A sum, a pool or a resize between integer kernels is one too.
    fn extend_through(&mut self, node: Node<'_>) {
        let is_rounded = |value: Value<'_>| self.results.contains(&value.id());
        let grid = |value: Value<'_>| self.grids.get(&value.id()).copied();
        let (Some(input), Some(result), Some(end)) =
            (node.input_at(0), node.writes().next(), end_of(node))
        else {
            return;
        };
        let picks = node.standard() == Some(MaxPool)
            || node.standard() == Some(Resize)
                && node.text("mode").is_none_or(|mode| mode == "nearest");
        let (value, grid) = match (grid(input), grid(end)) {
            (Some(same), _) if picks && is_rounded(input) && !result.is_output() => (result, same),
            (_, Some(own))
                if node.standard() == Some(Add)
                    && node.reads().any(is_rounded)
                    && node.reads().all(|operand| grid(operand).is_some()) =>
            {
                (end, own)
            }
            _ => return,
        };
        self.grids.insert(value.id(), grid);
        self.results.insert(value.id());
        self.integer_nodes.insert(node.id());
    }
}
