//! The graph view and the walk.

use onnxtui::{Element, Loader, Size, ValueKind, WalkEvent};

use crate::support::onnx::*;

#[test]
fn labels_are_unique_and_never_take_a_real_name() {
    let nodes = [
        node("Relu x > a"),
        node("Relu a > b").named("Relu"),
        node("Relu b > c").named("Relu"),
        node("Neg c > d").named("Relu_1"),
        node("my:Relu d > e"),
    ];
    let model = load(graph(&["x"], nodes, &["e"]));
    let labels: Vec<_> = model
        .main_graph()
        .nodes()
        .map(|node| node.label())
        .collect();
    assert_eq!(labels, ["Relu_2", "Relu", "Relu_3", "Relu_1", "my.Relu"]);
}

#[test]
fn values_have_kinds_and_ports_have_names() {
    let model = load(
        graph(
            &["x", "top"],
            [node("Clip x _ top > y"), node("Split lost > p q")],
            &["y"],
        )
        .bytes(5, vector("top", &[1])),
    );
    let ports: Vec<_> = model
        .main_graph()
        .nodes()
        .flat_map(|node| node.inputs())
        .map(|port| (port.name().unwrap(), port.value().kind()))
        .collect();
    assert_eq!(
        ports,
        [
            ("input", ValueKind::Input),
            ("min", ValueKind::Skipped),
            ("max", ValueKind::Initializer),
            ("input", ValueKind::Unknown)
        ]
    );
    assert_eq!(model.main_graph().inputs().count(), 1);
    let (split, index) = find(&model, "q").producer().unwrap();
    assert_eq!(
        (
            split.op_type(),
            index,
            split.outputs().nth(1).unwrap().name()
        ),
        ("Split", 1, Some("outputs"))
    );
}

fn nested() -> onnxtui::LoadedModel {
    let shadowing = graph(&["x"], [node("Add x t > u").named("inner")], &["u"]);
    let several = new()
        .each(
            11,
            [
                graph(&[], [node("Neg x > v").named("first")], &["v"]),
                graph(&[], [], &[]),
            ],
        )
        .int(20, 10);
    let nodes = [
        node("Relu x > t").named("a"),
        node("my:Run > y")
            .named("b")
            .with("body", subgraph(shadowing))
            .with("cases", several),
    ];
    load(graph(&["x"], nodes, &["y"]))
}

#[test]
fn names_resolve_by_scope() {
    let model = nested();
    let readers = |value: onnxtui::Value<'_>| {
        value
            .consumers()
            .map(|(node, _)| node.label().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        readers(model.main_graph().inputs().next().unwrap()),
        ["a", "first"]
    );
    assert_eq!(readers(find(&model, "t")), ["inner"]);
    assert_eq!(
        find(&model, "u").graph().captures().collect::<Vec<_>>(),
        [find(&model, "t")]
    );
}

#[test]
fn the_walk_enters_and_leaves_each_graph_once() {
    let model = nested();
    let trace = |walk: onnxtui::Walk<'_>| {
        let word = |event| match event {
            WalkEvent::Enter(graph) => format!("({}", graph.path()),
            WalkEvent::Node(node) => node.label().to_owned(),
            _ => ")".to_owned(),
        };
        walk.map(word).collect::<Vec<_>>().join(" ")
    };
    let walk = || model.main_graph().walk();
    assert_eq!(
        trace(walk()),
        "( a b (b>body inner ) (b>cases[0] first ) (b>cases[1] ) )"
    );
    assert_eq!(
        trace(walk().reversed()),
        "( b (b>cases[1] ) (b>cases[0] first ) (b>body inner ) a )"
    );
    assert_eq!(
        trace(walk().enter_if(|node| node.label() != "b")),
        "( a b )"
    );
}

#[test]
fn the_callback_wins_over_shapes_and_shapes_win_over_axes() {
    let loader = Loader::new()
        .axis("n", 2)
        .input_shape("a", [5])
        .input_shape("b", ["m", "7"])
        .shape_callback(|sizes, name, index| {
            assert_eq!(sizes, Some(&[Size::from("n")][..]));
            (name == "a" && index == 0).then(|| vec![Size::Fixed(9)])
        });
    let model = loader
        .load_bytes(model(graph(&["a=n", "b=n", "c=n"], [], &[])).0)
        .unwrap();
    let types: Vec<_> = model
        .main_graph()
        .inputs()
        .map(|input| model.shapes().type_of(input).to_string())
        .collect();
    assert_eq!(types, ["f32 [9]", "f32 [m, 7]", "f32 [2]"]);
}

#[test]
fn names_that_differ_only_in_invalid_bytes_stay_apart() {
    let nodes = [&b"v\xff"[..], b"v\xfe", b"v\\xff"]
        .map(|name| new().bytes(1, "x").bytes(2, name).bytes(4, "Relu"));
    let model = load(graph(
        &["x"],
        nodes
            .into_iter()
            .chain([new().bytes(1, b"v\xff").bytes(4, "Neg")]),
        &[],
    ));
    let readers: Vec<_> = model
        .values()
        .skip(1)
        .map(|value| value.consumers().len())
        .collect();
    assert_eq!(readers, [1, 0, 0]);
}

#[test]
fn narrow_and_sparse_tensors_decode_as_the_format_defines() {
    let sparse = new()
        .bytes(1, vector("sparse", &[7, 8]))
        .bytes(2, tensor("", 7, &[2, 2]).ints(7, &[1, 0, 0, 1]))
        .ints(3, &[2, 2]);
    let tensors = [
        tensor("int4", 22, &[3]).bytes(9, [0x7f, 0x08]),
        tensor("typed_int4", 22, &[3]).ints(5, &[0x7f, 0x08]),
        tensor("e4m3", 17, &[3]).bytes(9, [0x7e, 0x01, 0xb8]),
        tensor("e2m3", 27, &[2]).bytes(9, [0x1f, 0x0a]),
        tensor("half", 10, &[1]).ints(5, &[0xc000]),
    ];
    let model = load(graph(&[], [], &[]).each(5, tensors).bytes(15, sparse));
    let numbers = |name| {
        find(&model, name)
            .tensor()
            .unwrap()
            .elements(0..9)
            .unwrap()
            .iter()
            .filter_map(Element::to_f64)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [numbers("int4"), numbers("typed_int4")],
        [[-1.0, 7.0, -8.0]; 2]
    );
    assert_eq!(numbers("e4m3"), [448.0, 2_f64.powi(-9), -1.0]);
    assert_eq!(
        [numbers("e2m3"), numbers("half"), numbers("sparse")],
        [vec![7.5, -1.0], vec![-2.0], vec![0.0, 8.0, 7.0, 0.0]]
    );
}
