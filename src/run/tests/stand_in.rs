//! An engine for the operators that work element by element.

use std::cell::Cell;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::ir::{DType, Node};
use crate::loader::Loader;
use crate::ops::Property;
use crate::run::{Content, Engine, NodeModel};
use crate::weights::{Array, Buffer};

#[derive(Default)]
pub struct StandIn {
    /// Each result holds a clone.
    alive: Arc<()>,
    /// The most results that were in memory at once.
    pub peak: Cell<usize>,
}

struct Counted {
    bytes: Vec<u8>,
    _alive: Arc<()>,
}

impl Buffer for Counted {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

pub fn numbers(array: &Array) -> Vec<f64> {
    let mut all = Vec::new();
    array.for_each_chunk(|numbers| all.extend_from_slice(numbers));
    all
}

impl Engine for StandIn {
    fn name(&self) -> String {
        "a stand-in".into()
    }

    fn run(&self, step: NodeModel<'_>) -> Result<Vec<Content>> {
        let model = Loader::new().load_bytes(step.model)?;
        let graph = model.main_graph();
        let node = graph.nodes().next().unwrap();
        // A step brings its weights along only after it has been refused without them.
        if step.inputs.is_empty() || graph.initializers().len() > 0 {
            return Err(Error::unsupported("it has no kernel"));
        }
        let given = |value| step.inputs[graph.inputs().position(|input| input == value).unwrap()];
        let arrays: Vec<_> = node
            .reads()
            .map(|value| given(value).array().unwrap())
            .collect();
        let largest = arrays.iter().max_by_key(|array| array.count()).unwrap();
        if arrays
            .iter()
            .any(|array| array.count() != 1 && array.dims != largest.dims)
        {
            return Err(Error::input("the shapes do not broadcast"));
        }
        let operands: Vec<_> = arrays.iter().map(|array| numbers(array)).collect();
        if largest.count() > 0 && operands.iter().any(Vec::is_empty) {
            return Err(Error::input("an input has no numbers"));
        }
        let element = |index: usize| {
            let row: Vec<_> = operands.iter().map(|all| all[index % all.len()]).collect();
            compute(node, &row).ok_or_else(|| Error::unsupported("it has no kernel"))
        };
        let results = (0..largest.count())
            .map(element)
            .collect::<Result<Vec<_>>>()?;
        let dtype = result_type(node, &arrays);
        let array = Array::of_numbers(dtype, largest.dims.clone(), results.into_iter()).unwrap();
        self.peak
            .set(self.peak.get().max(Arc::strong_count(&self.alive)));
        let held = Counted {
            bytes: array.bytes().into(),
            _alive: self.alive.clone(),
        };
        Ok(vec![Content::Array(Array::of_buffer(
            dtype, array.dims, held,
        ))])
    }
}

/// It quantises to uint8 alone.
fn compute(node: Node<'_>, row: &[f64]) -> Option<f64> {
    Some(match *row {
        [x] if let Some(unary) = node.op().unary() => unary.apply(x),
        [a, b] if let Some(binary) = node.op().binary() => binary.on_floats(a, b),
        [x] if node.is(Property::Forwards) => x,
        [x, scale, zero] if node.is(Property::Quantises) => {
            ((x / scale).round_ties_even() + zero).clamp(0.0, 255.0)
        }
        [x, scale, zero] if node.is(Property::Dequantises) => (x - zero) * scale,
        _ => return None,
    })
}

fn result_type(node: Node<'_>, arrays: &[&Array]) -> DType {
    match node.attribute("to").and_then(|to| to.value().int()) {
        Some(code) => DType::from_onnx(code).unwrap(),
        None if node.is(Property::Quantises) => DType::UInt8,
        None if node.is(Property::Dequantises) => DType::Float32,
        None if node
            .op()
            .binary()
            .is_some_and(|binary| binary.orderings().is_some()) =>
        {
            DType::Bool
        }
        None => arrays[0].dtype,
    }
}
