//! The made-up inputs on which a rewrite that is right for ordinary ones may still be wrong.

use hashbrown::HashSet;

use crate::ir::{DType, Graph, GraphId, Model, Node, Type, Value, upstream};
use crate::loader::LoadedModel;
use crate::ops::Property;
use crate::run::inputs::{Inputs, Unlike, Values, Variant};

/// Each trial is a run of both models.
const MAX_EMPTY_AXES: usize = 8;
const MAX_INPUTS_APART: usize = 8;
const MAX_FILLINGS: usize = 10;

/// Larger sizes and other values, sizes of 1 and 0, and unequal sizes under one name.
pub fn of_sizes(model: &LoadedModel, usual: &Inputs) -> Vec<Inputs> {
    let axes = || model.axes().iter().enumerate();
    let empty = axes().filter(|(_, axis)| !axis.is_derived());
    let empty = empty.map(|(number, _)| Variant::Empty(number));
    let shared = axes().filter(|(_, axis)| axis.uses().len() > 1);
    // The first few uses of each axis come before the many of a cache.
    let mut apart: Vec<_> = shared
        .flat_map(|(axis, shared)| {
            let uses = shared.uses().iter().enumerate();
            uses.map(move |(rank, &(input, _))| (rank, axis, input))
        })
        .collect();
    apart.sort_unstable();
    let apart = apart.into_iter().take(MAX_INPUTS_APART);
    let apart = apart.flat_map(|(_, axis, input)| {
        [Unlike::One, Unlike::Longer].map(|size| Variant::Apart { axis, input, size })
    });
    let others = [Variant::Batched, Variant::All(1)]
        .into_iter()
        .chain(empty.take(MAX_EMPTY_AXES))
        .chain(apart);
    let with = |variant| Inputs {
        sizing: usual.sizing.with(variant),
        ..usual.clone()
    };
    let mut trials: Vec<_> = others.map(with).collect();
    trials.insert(0, wide(&with(Variant::Larger)));
    trials
}

/// Other values at the same sizes.
pub fn wide(usual: &Inputs) -> Inputs {
    Inputs {
        values: Values::Wide,
        ..usual.clone()
    }
}

/// Inputs by name, each with a number to fill it with that may run a body which has not run.
pub fn fillings(model: &Model, has_run: &HashSet<GraphId>) -> Vec<(String, i64)> {
    let is_missed = |body: Graph<'_>| !has_run.contains(&body.id());
    let graphs = model
        .graphs()
        .filter(|graph| graph.is_main() || !is_missed(*graph));
    let owners = graphs.flat_map(Graph::nodes);
    let owners = owners.filter(|node| node.subgraphs().any(is_missed));
    let deciding = |owner: Node<'_>| 1 + usize::from(owner.is(Property::Loops));
    let conditions = owners.flat_map(|owner| owner.inputs().take(deciding(owner)));
    let reads_elements = |node: Node<'_>, slot| node.op().reads_elements(slot);
    let conditions = conditions.map(|port| port.value());
    let sources = upstream(model, conditions, reads_elements, |_| true);

    // A condition turns at the constants that it compares with.
    let mut numbers = vec![0, 1, -1];
    let comparisons = model.graphs().flat_map(Graph::nodes).filter(|node| {
        let compares = node
            .op()
            .binary()
            .is_some_and(|op| op.orderings().is_some());
        compares && node.writes().any(|result| sources.has(result))
    });
    for bound in comparisons.flat_map(Node::reads).filter_map(sole_number) {
        let bound = bound.round() as i64;
        numbers.extend([bound, bound.saturating_add(1), bound.saturating_sub(1)]);
    }
    let mut tried = HashSet::new();
    numbers.retain(|&number| tried.insert(number));

    let inputs = model
        .main_graph()
        .inputs()
        .filter(|&input| sources.has(input));
    let inputs: Vec<_> = inputs.collect();
    let mut fillings = Vec::new();
    for number in numbers {
        for input in &inputs {
            let is_bool = input.declared_type().and_then(Type::dtype) == Some(DType::Bool);
            if !is_bool || (0..=1).contains(&number) {
                fillings.push((input.name().into(), number));
            }
        }
    }
    fillings.truncate(MAX_FILLINGS);
    fillings
}

fn sole_number(value: Value<'_>) -> Option<f64> {
    let tensor = value
        .tensor()
        .filter(|tensor| tensor.element_count() == Some(1))?;
    tensor.elements(0..1).ok()?.first()?.to_f64()
}
