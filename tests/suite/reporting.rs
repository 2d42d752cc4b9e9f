//! What `find`, `cost` and the listings make of particular models.

use serde_json::{Value, json};

use crate::support::onnx::{Message, graph, int, model, new, node, tensor, value};
use crate::support::run;

fn report(arguments: &[&str], model: &Message) -> Value {
    let all = [&[arguments[0], "-", "--json"], &arguments[1..]].concat();
    run(&all, &model.0).json()
}

fn pair(key: &str, value: &str) -> Message {
    new().bytes(1, key).bytes(2, value)
}

#[test]
fn find_takes_the_errors_of_five_runtimes() {
    let nodes = [
        node("Relu x > a").named("Relu_1"),
        node("Relu a > b").named("Relu_10"),
        node("MatMul b square > c"),
        node("MatMul c wrong > d"),
        node("Sqrt x > e"),
        node("Sqrt a > f"),
    ];
    let model = model(graph(
        &["x=2,3", "square=3,3", "wrong=4,4"],
        nodes,
        &["d", "e", "f"],
    ));
    for (message, result) in [
        (
            "FAIL : Node () Op (MatMul) [ShapeInferenceError] Incompatible dimensions",
            "d",
        ),
        (
            "Inference error(s): (op_type:MatMul): bad\n(op_type:Sqrt): no type",
            "d",
        ),
        (
            "Type 'tensor(int64)' of input parameter (a) of operator (Sqrt) in node () is invalid.",
            "f",
        ),
        (
            "while running FusedGemm node. Name:'fused Relu_10/Fusion' Status Message: no",
            "b",
        ),
        ("Bad node spec for node. Name:  OpType: Sqrt", "e"),
        (
            "Could not find any implementation for node {ForeignNode[Relu_10...Relu_1]}.",
            "b",
        ),
        ("While parsing node number 2 [MatMul]:", "c"),
        ("[6] Invalid Node - Relu_10", "b"),
        (
            r#"Err value: "Failed analyse for node #0 \"Relu_10.cast-0\" Cast""#,
            "b",
        ),
        (
            "node with 1 inputs and 1 outputs: [Relu]:(onnx_node!Relu_10) from domain='ai.onnx'",
            "b",
        ),
    ] {
        assert_eq!(
            report(&["find", message], &model)[0]["outputs"][0]["value"],
            result,
            "{message}"
        );
    }
}

#[test]
fn a_whole_operator_name_is_no_prefix() {
    let model = model(graph(&["x"], [node("GreaterOrEqual x x > y")], &["y"]));
    assert_eq!(run(&["find", "-", "op:Great"], &model.0).code, 0);
    assert_eq!(run(&["find", "-", "op:Greater"], &model.0).code, 1);
}

#[test]
fn metadata_stays_with_its_owner() {
    let weight = tensor("w", 1, &[1])
        .bytes(9, [0; 4])
        .bytes(16, pair("state", "frozen"));
    let annotation = new().bytes(1, "y").bytes(2, pair("SCALE_TENSOR", "w"));
    let graph = graph(
        &[],
        [node("Mul x w > y").bytes(9, pair("line", "7"))],
        &["y"],
    )
    .bytes(11, value("x=1").bytes(4, pair("unit", "m")))
    .bytes(5, weight)
    .bytes(14, annotation)
    .bytes(16, pair("stage", "draft"));
    let model = model(graph).bytes(14, pair("ir_version", "mine"));
    assert_eq!(
        report(&["info"], &model)["metadata"],
        json!({"ir_version": "10", "metadata_props.ir_version": "mine", "graph.stage": "draft"})
    );
    assert_eq!(
        report(&["nodes"], &model)[0]["metadata"],
        json!({"line": "7"})
    );
    assert_eq!(
        report(&["tensor", "w"], &model)["metadata"],
        json!({"state": "frozen"})
    );
    let values = report(&["values"], &model);
    let of = |name: &str| {
        &values
            .as_array()
            .unwrap()
            .iter()
            .find(|value| value["name"] == name)
            .unwrap()["metadata"]
    };
    assert_eq!(*of("x"), json!({"unit": "m"}));
    assert_eq!(*of("y"), json!({"quantization.SCALE_TENSOR": "w"}));
}

#[test]
fn what_follows_from_weights_is_no_activation() {
    let nodes = [node("Neg w > turned"), node("MatMul x turned > y")];
    let model = model(graph(&["x=1,8"], nodes, &["y"]).bytes(5, tensor("w", 1, &[8, 4])));
    assert_eq!(
        report(&["cost"], &model)["peak_activation_bytes"],
        4 * (8 + 4)
    );
}

#[test]
fn a_byte_of_packed_weights_holds_several_parameters() {
    let product = node("com.microsoft:MatMulNBits x w > y")
        .with("K", int(16))
        .with("N", int(3))
        .with("bits", int(4));
    let model = model(graph(&["x=1,16"], [product], &["y"]).bytes(5, tensor("w", 2, &[3, 1, 8])));
    for command in ["info", "cost"] {
        assert_eq!(report(&[command], &model)["parameters"], 16 * 3);
    }
}

#[test]
fn attention_costs_only_the_keys_in_use() {
    let attention = node("com.microsoft:GroupQueryAttention q k k past past seen total > y a b")
        .with("num_heads", int(2))
        .with("kv_num_heads", int(1));
    let inputs = ["q=1,1,8", "k=1,1,4", "past=1,1,100,4", "seen"];
    let model =
        model(graph(&inputs, [attention], &["y"]).bytes(5, tensor("total", 6, &[]).int(5, 3)));
    assert_eq!(report(&["cost"], &model)["macs"], 2 * 8 * 3);
}

#[test]
fn the_peak_is_an_expression_however_many_sizes_compete() {
    let inputs: Vec<_> = (0..12).map(|at| format!("x{at}=n{at}")).collect();
    let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
    let nodes = (0..12).map(|at| node(&format!("Relu x{at} > unused{at}")));
    let outputs: Vec<_> = (0..12).map(|at| format!("x{at}")).collect();
    let outputs: Vec<_> = outputs.iter().map(String::as_str).collect();
    let model = model(graph(&inputs, nodes, &outputs));
    let peak = report(&["cost"], &model)["peak_activation_bytes"]
        .as_str()
        .unwrap()
        .to_owned();
    let size = |axis: &str| axis[1..].parse::<i64>().unwrap() + 1;
    let found = crate::support::expression::evaluate(&onnxtui::Size::Symbol(peak), &size);
    // All inputs stay, and the largest is there twice.
    assert_eq!(found, Some(4 * ((1..=12).sum::<i64>() + 12)));
}
