//! Common subexpression elimination. A node that repeats another, or changes nothing, loses its readers.

use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::ops::ControlFlow;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::facts::draws_random_numbers;
use super::no_ops;
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::ir::{AttributeValue, DType, Graph, GraphId, Node, Tensor, Value, ValueId};
use crate::ops::{ML, STANDARD, Standard};
use crate::rewrite::plan::Wire;
use crate::shape::Scalar;
use crate::shape::dim::Dim;
use crate::weights::Chunk;

/// A tensor is read to its end only if another starts with the same elements.
const SAMPLE: u64 = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Fingerprint<'m> {
    dtype: DType,
    dims: &'m [i64],
    /// Bit for bit, so that 0.0 is not -0.0.
    start: Vec<u8>,
    /// A hash of all elements, if `start` does not hold them all.
    digest: Option<u64>,
}

/// What makes two results equal.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Expression {
    Call {
        operator: usize,
        inputs: SmallVec<[Wire; 2]>,
        outputs: SmallVec<[bool; 8]>,
        attributes: Vec<String>,
    },
    /// A small tensor of sizes.
    Sizes {
        dtype: DType,
        shape: Vec<Dim>,
        elements: Vec<Dim>,
    },
}

struct Cse<'m, 'r, 'a> {
    pass: &'a mut PassContext<'m, 'r>,
    /// The first constant with each content, in any graph.
    firsts: HashMap<Fingerprint<'m>, Value<'m>>,
    /// For each constant, the first with its content.
    classes: HashMap<ValueId, ValueId>,
    /// The member of each class that a graph keeps.
    kept: HashMap<(GraphId, ValueId), Value<'m>>,
    /// What the nodes so far compute, in this graph and those around it.
    available: HashMap<Expression, Value<'m>>,
    digests: HashMap<ValueId, Option<u64>>,
    hashing: RandomState,
}

pub fn merge(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let model = pass.facts.model;
    let mut cse = Cse {
        pass,
        firsts: HashMap::new(),
        classes: HashMap::new(),
        kept: HashMap::new(),
        available: HashMap::new(),
        digests: HashMap::new(),
        hashing: RandomState::new(),
    };
    model.roots().for_each(|root| cse.graph(root));
    Ok(())
}

fn for_bytes(tensor: Tensor<'_>, count: u64, mut visit: impl FnMut(&[u8])) -> Option<()> {
    tensor.dtype().filter(|&dtype| dtype != DType::String)?;
    let read = tensor.read(0..count, &mut |chunk| {
        if let Chunk::Numbers(_, bytes) = chunk {
            visit(bytes);
        }
        ControlFlow::Continue(())
    });
    read.ok()
}

fn fingerprint(tensor: Tensor<'_>) -> Option<Fingerprint<'_>> {
    let mut start = Vec::new();
    for_bytes(tensor, SAMPLE, |bytes| start.extend(bytes))?;
    Some(Fingerprint {
        dtype: tensor.dtype()?,
        dims: tensor.dims(),
        start,
        digest: None,
    })
}

impl<'m> Cse<'m, '_, '_> {
    fn graph(&mut self, graph: Graph<'m>) {
        graph
            .initializers()
            .for_each(|weight| self.constant(weight));
        let mut own = Vec::new();
        for node in graph.nodes() {
            node.subgraphs().for_each(|inner| self.graph(inner));
            match node.writes().next() {
                Some(first) if first.tensor().is_some() => self.constant(first),
                Some(first) if !self.is_bypassed(node) => self.merge_repeat(node, first, &mut own),
                _ => {}
            }
        }
        for expression in own {
            self.available.remove(&expression);
        }
    }

    fn constant(&mut self, value: Value<'m>) {
        let Some(class) = self.class(value) else {
            return;
        };
        self.classes.insert(value.id(), class);
        let key = (value.graph().id(), class);
        let kept = *self.kept.entry(key).or_insert(value);
        if !value.is_output() {
            self.pass
                .replace(value, kept, Simplification::MergedConstant);
        }
    }

    fn class(&mut self, value: Value<'m>) -> Option<ValueId> {
        let tensor = self.pass.facts.constant(value)?;
        let fingerprint = fingerprint(tensor)?;
        let first = *self.firsts.entry(fingerprint.clone()).or_insert(value);
        if first == value || tensor.element_count()? <= SAMPLE {
            return Some(first.id());
        }
        let [of_first, own] = [first, value].map(|value| {
            Some(Fingerprint {
                digest: Some(self.digest(value)?),
                ..fingerprint.clone()
            })
        });
        self.firsts.insert(of_first?, first);
        Some(self.firsts.entry(own?).or_insert(value).id())
    }

    fn digest(&mut self, value: Value<'m>) -> Option<u64> {
        *self.digests.entry(value.id()).or_insert_with(|| {
            let mut hasher: DefaultHasher = self.hashing.build_hasher();
            for_bytes(value.tensor()?, u64::MAX, |bytes| hasher.write(bytes))?;
            Some(hasher.finish())
        })
    }

    fn is_bypassed(&mut self, node: Node<'m>) -> bool {
        let is_read = |value: Value<'_>| value.is_output() || value.consumers().len() > 0;
        let mut results = node.outputs().map(|port| port.value());
        let Some(first) = results.next().filter(|&first| is_read(first)) else {
            return false;
        };
        let source = no_ops::passes_on(self.pass.facts, node);
        source.is_some_and(|source| {
            !results.any(is_read) && self.pass.replace(first, source, Simplification::NoOp)
        })
    }

    /// `own` collects what this graph adds to the values in sight.
    fn merge_repeat(&mut self, node: Node<'m>, first: Value<'m>, own: &mut Vec<Expression>) {
        let expressions = [self.sizes(node, first), self.call(node)];
        let mut candidates = expressions.iter().flatten();
        let Some(&earlier) = candidates.find_map(|one| self.available.get(one)) else {
            for expression in expressions.into_iter().flatten() {
                if !node.graph().is_main() || node.model.functions().len() > 0 {
                    own.push(expression.clone());
                }
                self.available.insert(expression, first);
            }
            return;
        };
        let producer = earlier.producer().into_iter();
        let others = producer.flat_map(|(earlier, _)| earlier.writes().skip(1));
        let pairs = node.writes().zip([earlier].into_iter().chain(others));
        let replaced = pairs
            .filter(|&(value, earlier)| self.pass.wiring.replace(value, earlier))
            .count();
        if replaced > 0 {
            self.pass.note(Simplification::MergedNode);
        }
    }

    fn sizes(&self, node: Node<'m>, value: Value<'m>) -> Option<Expression> {
        let facts = self.pass.facts;
        let size = |element: &Scalar| match element {
            Scalar::Int(size) => size.known(),
            _ => None,
        };
        let elements = facts.elements(value)?.iter().map(size);
        let elements: Vec<_> = elements.collect::<Option<_>>()?;
        if node.outputs().len() != 1 || !elements.iter().any(|size| size.is_symbolic()) {
            return None;
        }

        Some(Expression::Sizes {
            dtype: facts.dtype(value)?,
            shape: facts.shape(value)?.into(),
            elements,
        })
    }

    fn call(&self, node: Node<'m>) -> Option<Expression> {
        let facts = self.pass.facts;
        // An Identity, which would keep an output's name, does not take sequences in every opset.
        let returns_container = |value: Value<'_>| {
            value.is_output() && facts.fact(value).is_none_or(|fact| fact.is_container())
        };
        let is_pure = [STANDARD, ML].contains(&node.domain())
            && facts.model.inference().has_rule(node)
            && node.function().is_none()
            && !draws_random_numbers(node);
        if !is_pure || node.writes().any(returns_container) {
            return None;
        }

        let input = |&id: &ValueId| match self.pass.wiring.resolve(Wire::Old(id)) {
            Wire::Old(id) => Wire::Old(*self.classes.get(&id).unwrap_or(&id)),
            added => added,
        };
        let mut inputs: SmallVec<_> = node.input_ids().iter().map(input).collect();
        if matches!(
            node.standard(),
            Some(Standard::Add | Standard::And | Standard::Equal | Standard::Mul | Standard::Or)
        ) && !node.has_attribute("broadcast")
        {
            inputs.sort_unstable();
        }
        let spelled = node.attributes().map(|attribute| match attribute.value() {
            AttributeValue::Tensor(id) => {
                let tensor = Some(node.model.tensor(id))
                    .filter(|tensor| tensor.element_count() == Some(1))?;
                let Fingerprint { dtype, start, .. } = fingerprint(tensor)?;
                Some(format!("{} = {dtype} {start:?}", attribute.name()))
            }
            AttributeValue::Unknown => None,
            _ => Some(format!("{attribute:?}")),
        });
        let mut attributes: Vec<_> = spelled.collect::<Option<_>>()?;
        attributes.sort_unstable();
        let outputs = node.outputs().map(|port| port.value().is_skipped());
        Some(Expression::Call {
            operator: node.operator_index(),
            inputs,
            outputs: outputs.collect(),
            attributes,
        })
    }
}
