//! Which values around convolutions are rounded to 8 bits, so that onnxruntime runs them in integers.
//!
//! A convolution needs its input and its result rounded. The last ones stay in float, since what
//! they give is the model's answer.

use hashbrown::{HashMap, HashSet};

use super::calibration::Calibration;
use super::grid::Grid;
use super::weights::{Role, Weight};
use crate::ir::{Attributes, DType, Model, Node, NodeId, Value, ValueId, upstream};
use crate::ops::Standard::{Add, Concat, HardSwish, MaxPool, Mul, Resize, Sigmoid, Split};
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
        let grid = |value| grid_of(value, calibration);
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
            if node
                .writes()
                .all(|result| feeds_a_layer.has(result) && !result.is_output())
            {
                rounding.extend_through(node, calibration);
            }
        }
        rounding
    }

    /// A node between integer kernels is one too, if onnxruntime has it as such.
    fn extend_through(&mut self, node: Node<'_>, calibration: &Calibration) {
        let is_rounded = |value: Value<'_>| self.results.contains(&value.id());
        let Some(input) = node.input_at(0) else {
            return;
        };
        let is_ready = match node.standard() {
            // The other operand may be a convolution's input.
            Some(Add) => {
                node.reads().any(is_rounded)
                    && node
                        .reads()
                        .all(|operand| self.grids.contains_key(&operand.id()))
            }
            Some(Concat | Mul) => node.reads().all(is_rounded),
            Some(Sigmoid) => is_rounded(input) && floor_of(input) == SILU_FLOOR,
            _ => is_rounded(input) && picks(node),
        };
        if !is_ready {
            return;
        }
        let grids: Vec<_> = if picks(node) {
            node.writes()
                .take(if node.standard() == Some(Split) {
                    usize::MAX
                } else {
                    1
                })
                .map(|result| (result.id(), self.grids[&input.id()]))
                .collect()
        } else {
            Vec::from_iter(
                end_of(node).and_then(|end| Some((end.id(), grid_of(end, calibration)?))),
            )
        };
        for (value, grid) in grids {
            self.grids.insert(value, grid);
            self.results.insert(value);
            self.integer_nodes.insert(node.id());
        }
    }
}

/// Whether its results only hold elements of its input, and so keep its grid.
fn picks(node: Node<'_>) -> bool {
    match node.standard() {
        Some(MaxPool | Split) => true,
        Some(Resize) => node.text("mode").is_none_or(|mode| mode == "nearest"),
        _ => false,
    }
}

fn grid_of(value: Value<'_>, calibration: &Calibration) -> Option<Grid> {
    Some(Grid::best(calibration.map_of(value.id())?, floor_of(value)))
}

/// All that may be rounded behind these convolutions.
pub fn candidates(model: &Model, convolutions: &HashSet<NodeId>) -> HashSet<ValueId> {
    let mut found = HashSet::new();
    for node in nodes(model) {
        let may_follow =
            picks(node) || matches!(node.standard(), Some(Add | Concat | Mul | Sigmoid));
        if convolutions.contains(&node.id())
            || may_follow && node.reads().any(|value| found.contains(&value.id()))
        {
            found.extend(node.writes().skip(1).chain(end_of(node)).map(Value::id));
        }
    }
    found
}
