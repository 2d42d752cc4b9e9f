//! Random graphs return the same before and after, on every input that they take.

mod graphs;

use hashbrown::HashMap;

use super::compute::read;
use super::simplify;
use crate::ir::{Attributes, DType, Graph, Model, Node, ValueId};
use crate::kernels::{self, Operands, Prepared, WideArray};
use crate::ops::{Property, Standard};
use crate::{Loader, Overrides};
use graphs::{SIZES, random_graph};

/// The batch and the length of each of the two inputs.
type Feed = [[usize; 2]; 2];

/// Sizes of 0 and 1, unequal namesakes, and lengths at which a float's rounding shows. A graph need
/// not run on these.
const UNUSUAL: [Feed; 11] = [
    [[0, 3], [0, 3]],
    [[2, 0], [2, 0]],
    [[0, 0], [0, 0]],
    [[1, 0], [0, 1]],
    [[1, 3], [2, 3]],
    [[2, 3], [1, 3]],
    [[2, 1], [2, 6]],
    [[2, 6], [2, 1]],
    [[0, 2], [3, 2]],
    [[1, 25], [1, 25]],
    [[1, 41], [1, 41]],
];

type Values = HashMap<ValueId, WideArray>;

fn run_graph(
    graph: Graph<'_>,
    inputs: Vec<WideArray>,
    values: &mut Values,
) -> Option<Vec<WideArray>> {
    values.extend(graph.formal_inputs().map(|input| input.id()).zip(inputs));
    for node in graph.nodes().filter(|node| node.inputs().len() > 0) {
        let results = if node.is(Property::Loops) {
            run_loop(node, values)?
        } else {
            run_node(node, values)?
        };
        values.extend(node.output_ids().iter().copied().zip(results));
    }
    let outputs = graph.outputs().map(|output| values[&output.id()].clone());
    Some(outputs.collect())
}

fn run_loop(node: Node<'_>, values: &mut Values) -> Option<Vec<WideArray>> {
    let ids = node.input_ids();
    let passes = values[&ids[0]].integers().unwrap()[0];
    let mut carried: Vec<_> = ids[2..].iter().map(|id| values[id].clone()).collect();
    for pass in 0..passes {
        let counter = WideArray::ints(DType::Int64, Vec::new(), [pass]);
        let goes_on = WideArray::ints(DType::Bool, Vec::new(), [1]);
        let inputs = [vec![counter, goes_on], carried].concat();
        carried = run_graph(node.subgraphs().next()?, inputs, values)?.split_off(1);
    }
    Some(carried)
}

fn run_node(node: Node<'_>, values: &Values) -> Option<Vec<WideArray>> {
    let operands = Operands {
        node,
        inputs: node.input_ids().iter().map(|id| values.get(id)).collect(),
        prepared: &Prepared::default(),
    };
    let results = kernels::find(node).unwrap()(&operands).ok()?;
    // The kernel allows a -1 beside a size of 0, which onnxruntime does not.
    if node.standard() == Some(Standard::Reshape) && !node.flag("allowzero") {
        let target = operands.input(1).unwrap().integers().unwrap();
        let mut sizes = target.iter().zip(&results[0].shape);
        if target.contains(&-1) && sizes.any(|(&item, &size)| item != -1 && size == 0) {
            return None;
        }
    }
    Some(results)
}

/// Each output's shape and elements. `None` if the model does not run.
fn outputs(model: &Model, feed: Feed) -> Option<Vec<String>> {
    let input = |([batch, length], step): ([usize; 2], f64)| {
        let numbers = (0..batch * length * 4).map(|at| at as f64 * step - 2.0);
        WideArray::floats(DType::Float32, vec![batch, length, 4], numbers)
    };
    let weights = model
        .weights()
        .map(|(value, tensor)| (value.id(), read(tensor).unwrap()));
    let inputs = feed.into_iter().zip([0.37, 0.5]).map(input).collect();
    let results = run_graph(model.main_graph(), inputs, &mut weights.collect())?;
    // Adding 0 makes the two zeros one, and text makes a NaN equal to itself.
    let text = |array: &WideArray| {
        let numbers = array.numbers().unwrap();
        let numbers: Vec<_> = numbers.iter().map(|number| number + 0.0).collect();
        format!("{:?} {numbers:?}", array.shape)
    };
    Some(results.iter().map(text).collect())
}

#[test]
fn a_simplified_graph_returns_the_same() {
    let rounds = std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(1, |text| text.parse().unwrap());
    let (mut nodes_before, mut nodes_after, mut unusual_runs) = (0, 0, 0);
    for seed in 0..150 * rounds {
        let text = random_graph(seed);
        let model = Loader::new().load_bytes(text.as_str()).unwrap();
        let free = simplify(&model, &Overrides::new()).unwrap().model;
        for feed in SIZES.map(|sizes| [sizes; 2]).into_iter().chain(UNUSUAL) {
            let Some(expected) = outputs(&model, feed) else {
                assert!(
                    UNUSUAL.contains(&feed),
                    "it does not run at {feed:?}:\n{text}"
                );
                continue;
            };
            unusual_runs += u64::from(UNUSUAL.contains(&feed));
            assert_eq!(
                outputs(&free, feed),
                Some(expected),
                "at {feed:?} in\n{text}"
            );
        }
        let sizes = SIZES[seed as usize % SIZES.len()];
        let [batch, length] = sizes.map(|size| size as u64);
        let fixed = Overrides::new().axis("batch", batch).axis("length", length);
        let pinned = simplify(&model, &fixed).unwrap().model;
        let feed = [sizes; 2];
        assert_eq!(
            outputs(&pinned, feed),
            outputs(&model, feed),
            "pinned in\n{text}"
        );
        let again = simplify(&free, &Overrides::new()).unwrap().tally;
        assert!(again.0.is_empty(), "a second time finds more in\n{text}");
        nodes_before += model.node_id_count();
        nodes_after += free.node_id_count();
    }
    assert!(unusual_runs > 750 * rounds, "{unusual_runs} unusual runs");
    assert!(
        2 * nodes_after < nodes_before,
        "{nodes_after} of {nodes_before} nodes are left"
    );
}
