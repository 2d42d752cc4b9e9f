//! If, Loop, Scan and function calls, as a series of passes through a graph.
//!
//! The engine could run them whole, but then it would neither show their values nor round them.

use super::datum::{Datum, Taint};
use super::step_model::{Bindings, resolved};
use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::{AttributeValue, DType, Graph, Node};
use crate::ops::Property;
use crate::weights::{Array, count_of};

/// The Scan of earlier opsets has a batch axis, and is left to the engine.
pub const FIRST_PLAIN_SCAN: i64 = 9;

/// An argument that a node leaves out is `None`.
pub type Arguments = Vec<Option<Datum>>;

/// A node that is part of the way through its passes.
#[derive(Clone)]
pub struct Control<'m> {
    pub graph: Graph<'m>,
    kind: Kind,
    passes: usize,
    /// What the next pass gets from the last one; at the end, the node's first results.
    carried: Arguments,
    /// For each further result, its part from each pass.
    collected: Vec<Vec<Datum>>,
}

#[derive(Clone)]
enum Kind {
    Once,
    Loop { limit: f64, goes_on: bool },
    Scan(Scan),
}

#[derive(Clone)]
struct Scan {
    inputs: Vec<(Datum, Sweep)>,
    outputs: Vec<Sweep>,
    length: usize,
}

/// How the passes go along one array.
#[derive(Clone, Copy, Default)]
struct Sweep {
    axis: i64,
    is_reversed: bool,
}

pub fn may_be_stepped(node: Node<'_>) -> bool {
    let properties = [Property::Branches, Property::Loops, Property::Scans];
    node.function().is_some() || properties.into_iter().any(|wanted| node.is(wanted))
}

impl<'m> Control<'m> {
    /// `None` leaves the node to the engine: it makes no pass, so that only the engine knows the
    /// types of its stacked results, or it is faulty, and the engine will say how.
    pub fn start(
        node: Node<'m>,
        arguments: &[Option<Datum>],
        bindings: &Bindings<'m>,
    ) -> Option<Self> {
        let attribute = |name: &str| resolved(node.attribute(name)?.value(), bindings);
        let graph = |name: &str| match attribute(name)? {
            AttributeValue::Graph(id) => Some(node.model.graph(id)),
            _ => None,
        };
        let number = |slot: usize, if_absent: Option<f64>| match arguments.get(slot)? {
            Some(datum) => datum.array()?.only(),
            None => if_absent,
        };
        let new = |graph, kind, carried: &[Option<Datum>]| Self {
            graph,
            kind,
            passes: 0,
            carried: carried.to_vec(),
            collected: Vec::new(),
        };
        if let Some(function) = node.function() {
            return Some(new(function.body(), Kind::Once, arguments));
        }
        if node.is(Property::Branches) {
            let branch = if number(0, None)? == 0.0 {
                "else_branch"
            } else {
                "then_branch"
            };
            return Some(new(graph(branch)?, Kind::Once, &[]));
        }
        let body = graph("body")?;
        if node.is(Property::Loops) {
            let limit = number(0, Some(f64::INFINITY))?;
            let goes_on = limit > 0.0 && number(1, Some(1.0))? != 0.0;
            let fits = body.outputs().len() + 1 >= arguments.len();
            let kind = Kind::Loop { limit, goes_on };
            let stacks_nothing = body.outputs().len() + 1 == arguments.len();
            return (fits && (goes_on || stacks_nothing)).then(|| new(body, kind, &arguments[2..]));
        }
        node.opset().filter(|&opset| opset >= FIRST_PLAIN_SCAN)?;
        let sweep = |side: &str, position: usize| {
            let entry = |list: &str| {
                let list = attribute(&format!("scan_{side}_{list}")).and_then(AttributeValue::ints);
                list.and_then(|list| list.get(position))
                    .copied()
                    .unwrap_or(0)
            };
            Sweep {
                axis: entry("axes"),
                is_reversed: entry("directions") != 0,
            }
        };
        let scanned = usize::try_from(attribute("num_scan_inputs")?.int()?).ok()?;
        let (states, scanned) = arguments.split_at(arguments.len().checked_sub(scanned)?);
        let inputs = scanned.iter().enumerate();
        let inputs = inputs.map(|(at, input)| Some((input.clone()?, sweep("input", at))));
        let outputs = 0..body.outputs().len().checked_sub(states.len())?;
        let scan = Scan::new(
            inputs.collect::<Option<_>>()?,
            outputs.map(|at| sweep("output", at)).collect(),
        )?;
        Some(new(body, Kind::Scan(scan), states))
    }

    pub fn passes(&self) -> usize {
        self.passes
    }

    /// The inputs of the next pass, if there is to be one.
    pub fn next_inputs(&self) -> Option<Arguments> {
        let carried = self.carried.iter().cloned();
        match &self.kind {
            Kind::Once => (self.passes == 0).then(|| carried.collect()),
            &Kind::Loop { limit, goes_on } => {
                let counter = [(DType::Int64, self.passes as f64), (DType::Bool, 1.0)];
                // Some exporters declare these with one axis, and the runtime follows them.
                let scalars = counter.into_iter().zip(self.graph.formal_inputs()).map(
                    |((dtype, number), input)| {
                        let shape = input.declared_type().and_then(|known| known.shape());
                        let dims = vec![1; shape.map_or(0, <[_]>::len).min(1)];
                        Array::of_numbers(dtype, dims, [number].into_iter()).map(Datum::from)
                    },
                );
                (goes_on && (self.passes as f64) < limit).then(|| scalars.chain(carried).collect())
            }
            Kind::Scan(scan) => (self.passes < scan.length)
                .then(|| carried.chain(scan.slices(self.passes)).collect()),
        }
    }

    /// Takes the graph's outputs at the end of a pass.
    pub fn take_outputs(&mut self, mut outputs: Arguments) -> Result<()> {
        self.passes += 1;
        match &mut self.kind {
            Kind::Once => {
                self.carried = outputs;
                return Ok(());
            }
            Kind::Loop { goes_on, .. } => {
                let condition = outputs.remove(0).and_then(|datum| datum.array()?.only());
                let fault = || Error::malformed("its body's condition is not one truth value");
                *goes_on = condition.ok_or_else(fault)? != 0.0;
            }
            Kind::Scan(_) => {}
        }
        let parts = outputs.split_off(self.carried.len());
        self.carried = outputs;
        self.collected.resize_with(parts.len(), Vec::new);
        for (collected, part) in self.collected.iter_mut().zip(parts) {
            collected.extend(part);
        }
        Ok(())
    }

    pub fn results(self) -> Result<Arguments> {
        let mut results = self.carried;
        for (position, parts) in self.collected.into_iter().enumerate() {
            let sweep = match &self.kind {
                Kind::Scan(scan) => scan.outputs[position],
                _ => Sweep::default(),
            };
            let fault =
                || Error::input("the results of its passes differ in shape, and cannot be stacked");
            results.push(Some(stacked(parts, sweep).ok_or_else(fault)?));
        }
        Ok(results)
    }
}

impl Scan {
    fn new(inputs: Vec<(Datum, Sweep)>, outputs: Vec<Sweep>) -> Option<Self> {
        let length_of = |(input, sweep): &(Datum, Sweep)| {
            let array = input.array().filter(|array| array.dtype.bits() % 8 == 0)?;
            Some(array.dims[index::wrapped(sweep.axis, array.dims.len())?] as usize)
        };
        let length = length_of(inputs.first()?).filter(|&length| length > 0)?;
        let agree = inputs.iter().all(|input| length_of(input) == Some(length));
        agree.then_some(Self {
            inputs,
            outputs,
            length,
        })
    }

    fn slices(&self, pass: usize) -> impl Iterator<Item = Option<Datum>> {
        self.inputs.iter().map(move |(input, sweep)| {
            let array = input.array()?;
            let axis = index::wrapped(sweep.axis, array.dims.len())?;
            let at = if sweep.is_reversed {
                self.length - 1 - pass
            } else {
                pass
            };
            let inner = count_of(&array.dims[axis + 1..]);
            let starts =
                (0..count_of(&array.dims[..axis])).map(|outer| (outer * self.length + at) * inner);
            let mut dims = array.dims.clone();
            dims.remove(axis);
            let slice = Array::joined(
                array.dtype,
                dims,
                starts.map(|start| (array, start..start + inner)),
            )?;
            Some(Datum {
                taint: input.taint,
                weight: input.weight,
                ..slice.into()
            })
        })
    }
}

fn stacked(mut parts: Vec<Datum>, sweep: Sweep) -> Option<Datum> {
    let taint = Taint::worst_of(parts.iter().filter_map(Datum::full_taint));
    if sweep.is_reversed {
        parts.reverse();
    }
    let first = parts.first()?.array()?;
    let is_alike = |part: &&Array| part.dims == first.dims && part.dtype == first.dtype;
    let arrays = parts.iter().map(|part| part.array().filter(is_alike));
    let arrays: Vec<_> = arrays.collect::<Option<_>>()?;
    let axis = index::wrapped(sweep.axis, first.dims.len() + 1)?;
    let inner = count_of(&first.dims[axis..]);
    let runs = (0..count_of(&first.dims[..axis])).flat_map(|outer| {
        arrays
            .iter()
            .map(move |&part| (part, outer * inner..(outer + 1) * inner))
    });
    let mut dims = first.dims.clone();
    dims.insert(axis, arrays.len() as i64);
    Some(Datum {
        taint,
        ..Array::joined(first.dtype, dims, runs)?.into()
    })
}
