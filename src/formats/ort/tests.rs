use crate::Loader;
use crate::formats::flat::ort::*;
use crate::tests::flatbuffers::{assert_weights_stay_on_disk, damage, large_weights, serialised};

fn names(list: &str) -> Option<Vec<String>> {
    Some(list.split_whitespace().map(Into::into).collect())
}

fn node(domain: &str, op: &str, inputs: &str, output: &str, attrs: Vec<Attr>) -> Node {
    Node {
        domain: Some(domain.into()),
        op: Some(op.into()),
        inputs: names(inputs),
        outputs: names(output),
        attrs: Some(attrs),
        ..Node::default()
    }
}

fn file(graph: Graph) -> Vec<u8> {
    let opsets = ["", "com.microsoft", "ai.onnx.ml"].map(|domain| Opset {
        domain: Some(domain.into()),
        version: if domain.is_empty() { 18 } else { 1 },
    });
    let model = Model {
        opsets: Some(opsets.into()),
        graph: Some(graph.into()),
        ..Model::default()
    };
    let plain = serialised(Root {
        format_version: Some("6".into()),
        model: Some(model.into()),
    });
    // The identifier goes after the root's offset, where planus does not put it.
    let (offset, tables) = plain.split_first_chunk().unwrap();
    [
        &(u32::from_le_bytes(*offset) + 8).to_le_bytes()[..],
        b"ORTM\0\0\0\0",
        tables,
    ]
    .concat()
}

/// The fused node comes last, and only the branches read it.
fn network() -> Vec<u8> {
    let branch = |name: &str| {
        let graph = Graph {
            nodes: Some(vec![node("", "Neg", "t", "u", vec![])]),
            outputs: names("u"),
            ..Graph::default()
        };
        Attr {
            name: Some(name.into()),
            kind: 5,
            graph: Some(graph.into()),
            ..Attr::default()
        }
    };
    let axes = [
        AxisSize {
            kind: 2,
            number: 0,
            name: Some("batch".into()),
        },
        AxisSize {
            kind: 1,
            number: 2,
            name: None,
        },
    ]
    .map(|size| Axis {
        size: Some(size.into()),
    });
    let detail = TypeDetail::TensorType(
        TensorType {
            element: 1,
            shape: Some(
                Shape {
                    axes: Some(axes.into()),
                }
                .into(),
            ),
        }
        .into(),
    );
    let data = Some([1_f32, 2.0].map(f32::to_le_bytes).concat());
    file(Graph {
        nodes: Some(vec![
            node(
                "",
                "If",
                "c",
                "y",
                vec![branch("then_branch"), branch("else_branch")],
            ),
            node("com.microsoft", "FusedMatMul", "x w", "t", vec![]),
        ]),
        initializers: Some(vec![Tensor {
            name: Some("w".into()),
            dims: Some(vec![2, 1]),
            element: 1,
            data,
            ..Tensor::default()
        }]),
        values: Some(vec![Value {
            name: Some("x".into()),
            unread: None,
            info: Some(
                TypeInfo {
                    unread: None,
                    detail: Some(detail),
                }
                .into(),
            ),
        }]),
        inputs: names("x c"),
        outputs: names("y"),
        ..Graph::default()
    })
}

#[test]
fn nodes_come_in_execution_order_with_live_axes_and_weights() {
    let model = Loader::new()
        .axis("batch", 7)
        .load_bytes(network())
        .unwrap();
    assert_eq!(
        model
            .main_graph()
            .walk()
            .nodes()
            .map(|node| node.op_type())
            .collect::<Vec<_>>(),
        ["FusedMatMul", "If", "Neg", "Neg"]
    );
    assert_eq!(
        model
            .shapes()
            .type_of(model.main_graph().outputs().next().unwrap())
            .to_string(),
        "f32 7x1"
    );
    assert_eq!(
        model.weights().next().unwrap().1.elements(1..2).unwrap(),
        [crate::Element::Float(2.0)]
    );
    assert_eq!(
        model.opsets().collect::<Vec<_>>(),
        [("", 18), ("com.microsoft", 1)]
    );
    assert_eq!(
        crate::inspect::check::graph(&model, &Default::default()),
        []
    );
}

#[test]
fn damage_gives_errors_and_no_panic() {
    damage(&network());
}

#[test]
fn opening_reads_no_weights_of_a_graph_or_a_subgraph() {
    let holding = || Graph {
        initializers: Some(vec![Tensor {
            name: Some("w".into()),
            dims: Some(vec![100_000]),
            element: 2,
            data: Some(large_weights()),
            ..Tensor::default()
        }]),
        ..Graph::default()
    };
    let branch = Attr {
        name: Some("then_branch".into()),
        kind: 5,
        graph: Some(holding().into()),
        ..Attr::default()
    };
    let nesting = Graph {
        nodes: Some(vec![node("", "If", "c", "y", vec![branch])]),
        ..Graph::default()
    };
    for graph in [holding(), nesting] {
        assert_weights_stay_on_disk(file(graph), super::weights::locate);
    }
}
