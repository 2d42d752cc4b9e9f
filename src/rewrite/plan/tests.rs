use fastrand::Rng;

use super::{NewNode, Operator, Plan, Position, Rewritten, Wire};
use crate::inspect::check;
use crate::ir::{Graph, Model, Node, Storage, Value};
use crate::rewrite::{Cut, extract};
use crate::{LoadedModel, Loader};

/// Both have subgraphs that capture values, and the second has a function.
const MODELS: [&str; 2] = ["assets/tagger.onnx", "tests/fixtures/shapes/control.onnx"];

fn load(path: &str) -> LoadedModel {
    Loader::new().load_path(path).unwrap()
}

fn nodes(model: &Model) -> Vec<Node<'_>> {
    model.graphs().flat_map(Graph::nodes).collect()
}

fn new_node(name: &str, input: Wire, output: Wire) -> NewNode {
    let operator = Operator {
        domain: String::new(),
        name: name.into(),
        opset: 17,
    };
    NewNode {
        name: String::new(),
        operator,
        inputs: vec![input],
        outputs: vec![output],
        attributes: Vec::new(),
        rest: super::Rest::None,
    }
}

fn bytes(model: &Model) -> Vec<u8> {
    let mut bytes = vec![0; model.source.len() as usize];
    model.source.read_at(0, &mut bytes).unwrap();
    bytes
}

/// Puts an Identity in front of some inputs, in any graph.
fn with_identities(model: &Model, rng: &mut Rng) -> (Plan, usize) {
    let mut plan = Plan::default();
    let mut count = 0;
    for node in nodes(model) {
        if let Some(input) = node.input_at(0)
            && rng.bool()
        {
            let copy = plan.add_value(format!("copy {count}"));
            plan.add_node(
                model,
                Position::Before(node.id()),
                new_node("Identity", Wire::Old(input.id()), copy),
            );
            plan.set_input(node, 0, copy);
            count += 1;
        }
    }
    (plan, count)
}

#[test]
fn an_empty_plan_changes_no_byte_and_no_id() {
    for model in MODELS.map(load) {
        let Rewritten { model: new, ids } = Plan::default().apply(&model).unwrap();
        assert_eq!(bytes(&new), bytes(&model));
        assert!(ids.keeps_values());
        assert!(
            nodes(&model)
                .iter()
                .all(|node| ids.node(node.id()) == Some(node.id()))
        );
    }
}

#[test]
fn ids_follow_added_nodes_and_come_back_when_they_are_removed() {
    let mut rng = Rng::with_seed(14);
    for model in MODELS.map(load).iter().cycle().take(20) {
        let (plan, count) = with_identities(model, &mut rng);
        let grown = plan.apply(model).unwrap();
        assert_eq!(nodes(&grown.model).len(), nodes(model).len() + count);
        assert!(grown.model.graphs().all(|graph| !graph.is_unsorted()));
        for old in nodes(model) {
            let new = grown.model.node(grown.ids.node(old.id()).unwrap());
            assert_eq!((new.name(), new.op_type()), (old.name(), old.op_type()));
            assert_eq!(Some(new.graph().id()), grown.ids.graph(old.graph().id()));
        }
        for old in model.values() {
            let new = grown.model.value(grown.ids.value(old.id()).unwrap());
            assert_eq!((new.name(), new.kind()), (old.name(), old.kind()));
        }

        let mut undoing = Plan::default();
        for copy in grown
            .model
            .values()
            .filter(|value| value.name().starts_with("copy "))
        {
            let (identity, _) = copy.producer().unwrap();
            undoing.remove_node(identity);
            for (reader, slot) in copy.consumers() {
                undoing.set_input(reader, slot, Wire::Old(identity.input_ids()[0]));
            }
        }
        let shrunk = undoing.apply(&grown.model).unwrap();
        for old in nodes(model) {
            let back = grown.ids.node(old.id()).and_then(|id| shrunk.ids.node(id));
            assert_eq!(back, Some(old.id()));
            assert_eq!(shrunk.model.node(old.id()).input_ids(), old.input_ids());
        }
        let gone = nodes(&grown.model)
            .into_iter()
            .filter(|node| shrunk.ids.node(node.id()).is_none());
        assert_eq!(gone.count(), count);
    }
}

#[test]
fn a_new_node_takes_over_the_result_of_one_with_subgraphs() {
    let model = load(MODELS[0]);
    let branch = model
        .main_graph()
        .nodes()
        .find(|node| node.op_type() == "If")
        .unwrap();
    let input = branch.subgraphs().flat_map(Graph::captures).next().unwrap();
    let result = branch.writes().next().unwrap();
    let mut plan = Plan::default();
    plan.remove_node(branch);
    let mut gelu = new_node("Gelu", Wire::Old(input.id()), Wire::Old(result.id()));
    gelu.operator = Operator {
        domain: "com.microsoft".into(),
        opset: 1,
        ..gelu.operator
    };
    plan.add_node(&model, Position::EndOf(model.main_graph().id()), gelu);

    let Rewritten { model: new, ids } = plan.apply(&model).unwrap();
    let result = new.value(ids.value(result.id()).unwrap());
    assert_eq!(
        result.producer().unwrap().0.qualified_op(),
        "com.microsoft.Gelu"
    );
    assert!(new.opsets().any(|opset| opset == ("com.microsoft", 1)));
    assert!(new.edited.values.contains(&result.id()) && new.edited.rewired);
    assert_eq!(new.graphs().len(), 1);
    assert!(
        branch
            .subgraphs()
            .all(|graph| ids.graph(graph.id()).is_none())
    );
    // The weights are still runs of the old file.
    assert!(
        new.weights()
            .any(|(_, tensor)| matches!(tensor.storage(), Storage::Raw(_)))
    );
    assert!(check::weights(&new, &|_| true).unwrap().is_empty());
}

#[test]
fn ids_follow_a_part_out_of_its_subgraph() {
    let model = load(MODELS[0]);
    let body = model.graphs().find(|graph| graph.role() == "body").unwrap();
    let cut = Cut::of_graph(body).unwrap();
    let mut plan = Plan::default();
    extract::plan(&mut plan, &cut, model.shapes(), extract::Sizes::Kept).unwrap();

    let Rewritten { model: part, ids } = plan.apply(&model).unwrap();
    assert_eq!(ids.graph(body.id()), Some(part.main_graph().id()));
    let moved: Vec<_> = body
        .nodes()
        .map(|node| part.node(ids.node(node.id()).unwrap()))
        .collect();
    assert_eq!(moved, nodes(&part));
    let is_kept = |value: &Value<'_>| ids.value(value.id()).is_some();
    assert_eq!(
        model.values().filter(is_kept).count(),
        part.values().count()
    );
}
