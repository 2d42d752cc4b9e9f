//! `tree`: plumbing, scopes, repeats and groups.

use serde_json::{Value, json};

use crate::support::onnx::*;
use crate::support::run;

fn weight(name: &str, dims: &[i64]) -> Message {
    tensor(name, 1, dims).bytes(9, vec![0; 4 * dims.iter().product::<i64>() as usize])
}

fn tree(graph: Message) -> Value {
    run(&["tree", "-", "--all", "--json"], &model(graph).0).json()
}

fn text(arguments: &[&str], graph: Message) -> String {
    let ran = run(arguments, &model(graph).0);
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.out
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}

fn noted(node: Message, key: &str, value: &str) -> Message {
    node.bytes(
        9,
        new()
            .bytes(1, format!("pkg.torch.onnx.{key}"))
            .bytes(2, value),
    )
}

#[test]
fn plumbing_is_what_reads_no_data() {
    let returning = |name| subgraph(graph(&[], [], &[name]));
    let cases = [
        (node("Shape x > size"), true),
        (node("ConstantOfShape size > mask"), true),
        (node("CastLike mask x > like"), true),
        (node("Transpose table > turned"), true),
        (node("Gather table size > looked_up"), false),
        (node("Gather sizes size > picked"), true),
        (node("RandomNormalLike x > noise"), false),
        (
            node("If like > chosen")
                .with("then_branch", returning("mask"))
                .with("else_branch", returning("mask")),
            true,
        ),
        (
            node("If like > passed")
                .with("then_branch", returning("x"))
                .with("else_branch", returning("mask")),
            false,
        ),
        (node("Add x mask > y"), false),
        (node("Identity size > returned"), false),
    ];
    let hidden: Value = cases.iter().map(|&(_, is_hidden)| is_hidden).collect();
    let whole = graph(&["x=n,4"], cases.map(|(node, _)| node), &["y", "returned"])
        .each(5, [weight("table", &[3, 4]), vector("sizes", &[1, 2])]);
    assert_eq!(column(&tree(whole)["nodes"], "plumbing"), hidden);
}

#[test]
fn scopes_come_from_names_or_from_the_neighbours() {
    let nodes = [
        node("Relu x > a").named("/layer1/layer1.0/act/Relu"),
        node("Relu a > b").named("fused_1"),
        node("Relu b > c").named("/layer1/layer1.1/Relu"),
        node("Relu c > y").named("fused_2"),
    ];
    assert_eq!(
        column(&tree(graph(&["x=n"], nodes, &["y"]))["nodes"], "scope"),
        json!([["layer1", "0", "act"], ["layer1"], ["layer1", "1"], []])
    );
}

#[test]
fn scopes_come_from_weights_where_nothing_else_tells() {
    let nodes = [
        node("MatMul x val_7 > a"),
        node("Add a net.layer.0.dense.bias > b"),
        node("Relu b > c"),
        node("Mul c net.layer.1.weight > y"),
    ];
    let weights = [
        weight("val_7", &[4, 4]),
        weight("net.layer.0.dense.bias", &[4]),
        weight("net.layer.1.weight", &[4]),
    ];
    let dense = json!(["net", "layer.0", "dense"]);
    assert_eq!(
        column(
            &tree(graph(&["x=n,4"], nodes, &["y"]).each(5, weights))["nodes"],
            "scope"
        ),
        json!([dense, dense, ["net"], ["net", "layer.1"]])
    );
}

#[test]
fn metadata_gives_classes_and_lines_of_source_that_search_finds() {
    let trace = "File \"/src/net.py\", line 12, in forward\n    x = self.gate(x)\n  File \
                 \"/lib/torch/nn/modules/activation.py\", line 133, in forward\n    return \
                 F.relu(input)";
    let inner = noted(
        node("Relu x > a").named("node_1"),
        "name_scopes",
        "['', 'blocks.0', 'blocks.0.gate', 'relu']",
    );
    let inner = noted(
        inner,
        "class_hierarchy",
        "['main.Net', 'net.Block', 'torch.nn.ReLU', 'aten.relu.default']",
    );
    let whole = graph(
        &["x=n"],
        [
            noted(inner, "stack_trace", trace),
            node("Neg a > y").named("node_2"),
        ],
        &["y"],
    );

    let found = tree(whole.clone());
    assert_eq!(
        column(&found["scopes"], "path"),
        json!([["blocks.0"], ["blocks.0", "gate"]])
    );
    assert_eq!(column(&found["scopes"], "class"), json!(["Block", "ReLU"]));
    assert_eq!(
        column(&found["nodes"], "source"),
        json!(["/src/net.py:12", null])
    );
    for query in ["block", "net.py:12", "self.gate", "blocks.0.gate relu"] {
        let hits = run(&["find", "-", query, "--json"], &model(whole.clone()).0).json();
        assert_eq!(column(&hits, "name"), json!(["node_1"]), "{query}");
    }
    assert!(text(&["cost", "-"], whole).contains("/blocks.0/gate"));
}

/// Layers whose weights have these widths. The first also prepares `table` for all of them.
fn layers(widths: &[i64]) -> Message {
    let mut nodes = vec![node("Neg table > shared").named("/layer.0/Neg")];
    let mut weights = Vec::new();
    for (index, &width) in widths.iter().enumerate() {
        let steps = [
            format!("Mul v{index} w{index} > a{index}"),
            format!("Add a{index} shared > v{}", index + 1),
        ];
        nodes.extend(steps.map(|step| node(&step).named(format!("/layer.{index}/{}", &step[..3]))));
        weights.push(weight(&format!("w{index}"), &[width]));
    }
    graph(
        &["v0=n,4", "table=4"],
        nodes,
        &[&format!("v{}", widths.len())],
    )
    .each(5, weights)
}

#[test]
fn repeats_fold_and_one_that_differs_stands_out() {
    let first = json!(["layer.0"]);
    assert_eq!(
        column(&tree(layers(&[4, 4, 4, 1]))["scopes"], "same_as"),
        json!([null, first, first, null])
    );
    let printed = text(&["tree", "-", "--depth", "1"], layers(&[4, 4, 4, 1]));
    let rows: Vec<_> = printed
        .lines()
        .filter(|line| line.contains("▸ layer"))
        .collect();
    assert!(
        matches!(rows[..], [run, odd] if run.contains("layer.0 … 2  ×3") && odd.contains("differs")),
        "{printed}"
    );
}

#[test]
fn numbered_inputs_are_one_row_with_their_total_size() {
    let inputs = [
        "past.0.key=b,256",
        "ids=b",
        "past.1.key=b,256",
        "past.10.key=b,512",
        "mask0=b",
        "mask1=b",
    ];
    let whole = graph(&inputs, [node("Relu ids > y")], &["y"]);
    assert_eq!(
        tree(whole.clone())["input_groups"],
        json!([{"pattern": "past.*.key", "inputs": ["past.0.key", "past.1.key", "past.10.key"]}])
    );
    let printed = text(&["tree", "-"], whole);
    assert!(
        printed.contains("past.*.key (3)  4.00 KiB·b") && !printed.contains("past.0"),
        "{printed}"
    );
}

#[test]
fn a_row_carries_what_its_plumbing_supplies() {
    let scalar = |name| tensor(name, 1, &[]).float(4, 0.5);
    let nodes = [
        node("DequantizeLinear stored half > w"),
        node("MatMul x w > a"),
        node("Sub half a > b"),
        node("Div b half > y"),
    ];
    let stored = tensor("stored", 3, &[4, 6]).bytes(9, [0; 24]);
    let printed = text(
        &["tree", "-"],
        graph(&["x=n,4"], nodes, &["y"]).each(5, [stored, scalar("half")]),
    );
    assert!(
        ["MatMul i8 4×6", "Sub 0.5 x", "Div 0.5 "]
            .iter()
            .all(|row| printed.contains(row)),
        "{printed}"
    );
    assert!(!printed.contains("Dequantize"));
}

#[test]
fn the_headline_matches_how_the_examples_were_built() {
    for (file, headline) in [
        ("encoder", "Transformer, 4 layers, width 16, 2 heads"),
        (
            "tagger",
            "Convolutional, 3 layers deep, 1 residual sum, 8 channels",
        ),
        ("iris", "Tree ensemble, 10 trees"),
    ] {
        let printed = run(&["tree", &format!("assets/{file}.onnx")], b"").out;
        assert!(printed.contains(headline), "{printed}");
    }
}

#[test]
fn the_headline_counts_each_use_of_a_shared_layer_and_tells_of_convolutions() {
    let layer = (0..3).flat_map(|turn| {
        let steps = [
            format!("MatMul x{turn} w > q{turn}"),
            format!("Softmax q{turn} > s{turn}"),
            format!("MatMul s{turn} q{turn} > a{turn}"),
            format!("Relu a{turn} > x{}", turn + 1),
        ];
        let named = move |(at, step): (usize, String)| {
            node(&step).named(format!("/layers.0/step_{turn}_{at}"))
        };
        steps.into_iter().enumerate().map(named)
    });
    let rest = [
        "Conv x3 kernel > c",
        "Conv c kernel > d",
        "MatMul style u > e",
        "MatMul e u > f",
        "MatMul f u > g",
        "Add d g > y",
    ];
    let weights = [
        weight("w", &[8, 8]),
        weight("kernel", &[8, 8, 1]),
        weight("u", &[1, 1]),
    ];
    let nodes = layer.chain(rest.map(node));
    let whole = graph(&["x0=1,8,8", "style=1,1"], nodes, &["y"]).each(5, weights);
    let printed = text(&["tree", "-"], whole);
    let headline = "Transformer with convolutions, 3 attention layers, width 8";
    assert!(printed.contains(headline), "{printed}");
}

#[test]
fn info_fills_in_an_output_that_has_no_shape_but_not_in_json() {
    let whole = graph(&["x=n,4"], [node("Transpose x > y")], &["y"]);
    assert!(text(&["info", "-"], whole.clone()).contains("y  f32 [4, n]  (inferred)"));
    assert_eq!(
        run(&["info", "-", "--json"], &model(whole).0).json()["outputs"][0]["shape"],
        Value::Null
    );
}

#[test]
fn cost_stays_aligned_with_free_axes() {
    let printed = run(&["cost", "assets/encoder.onnx"], b"").out;
    for table in printed.split("\n\n").skip(1) {
        let mut widths: Vec<_> = table.lines().map(|line| line.chars().count()).collect();
        widths.dedup();
        assert!(widths.len() == 1 && table.contains("·b·s"), "{table}");
    }
}

#[test]
fn check_counts_notes_that_are_alike() {
    let masks = ["m0", "m1", "m2"].map(|name| tensor(name, 1, &[]).float(4, f32::NEG_INFINITY));
    let whole = graph(&["x=n"], [node("Max x m0 m1 m2 > y")], &["y=n"]);
    let whole = whole.bytes(2, "masked").each(5, masks);
    let printed = text(&["check", "-"], whole.clone());
    assert!(
        printed.matches("non-finite-weight").count() == 1
            && printed.contains("(3 like this")
            && printed.contains("3 notes"),
        "{printed}"
    );
    assert_eq!(
        run(&["check", "-", "--json"], &model(whole).0)
            .json()
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn a_module_that_is_called_twice_stands_at_each_call() {
    let nodes = [
        node("Relu x > a").named("/act/Relu"),
        node("Neg a > b").named("/Neg"),
        node("Relu b > y").named("/act/Relu_1"),
    ];
    let printed = text(&["tree", "-"], graph(&["x=n"], nodes, &["y"]));
    let operators: Vec<_> = printed
        .split_whitespace()
        .filter(|word| ["Relu", "Neg"].contains(word))
        .collect();
    assert_eq!(operators, ["Relu", "Neg", "Relu"], "{printed}");
}

#[test]
fn only_the_package_torch_is_passed_over_for_the_line_of_source() {
    for (own, package) in [
        (
            "/envs/torch/lib/site-packages/shop/net.py",
            "/envs/torch/lib/site-packages/torch/nn/x.py",
        ),
        ("/home/me/torch/net.py", "/src/pytorch/torch/_ops.py"),
    ] {
        let trace =
            format!("File \"{own}\", line 4, in f\n  a\n File \"{package}\", line 9, in g\n  b");
        let found = tree(graph(
            &["x=n"],
            [noted(node("Relu x > y"), "stack_trace", &trace)],
            &["y"],
        ));
        assert_eq!(found["nodes"][0]["source"], format!("{own}:4"));
    }
}

#[test]
fn quantised_products_go_back_into_their_scopes() {
    let placed =
        |text, scopes: &str| noted(node(text), "name_scopes", &format!("['', {scopes}, 'op']"));
    let product = |input: &str, factor: &str, result: &str| {
        [
            format!("MatMulInteger {input} {factor} > {result}_whole"),
            format!("Cast {result}_whole > {result}_float"),
            format!("Mul {result}_float scale > {result}"),
        ]
        .map(|text| node(&text))
    };
    let mut nodes = vec![node("DynamicQuantizeLinear x > small scale")];
    nodes.extend(product("small", "w0", "q"));
    nodes.extend(product("small", "block.mix.k.weight_quantized", "k"));
    nodes.extend(product("small", "w1", "v"));
    nodes.push(placed(
        "Add q bias > biased",
        "'block', 'block.mix', 'block.mix.q'",
    ));
    nodes.push(placed("Sum biased k v > mixed", "'block', 'block.mix'"));
    nodes.push(node("DynamicQuantizeLinear mixed > again"));
    nodes.extend(product("again", "w2", "out"));
    nodes.push(placed("Add x out > y", "'block'"));
    let names = ["w0", "w1", "w2", "bias", "block.mix.k.weight_quantized"];
    let whole = graph(&["x=4,4"], nodes, &["y"]).each(5, names.map(|name| weight(name, &[4, 4])));
    let cost = run(&["cost", "-", "--depth", "3", "--json"], &model(whole).0).json();
    let scopes = cost["scopes"].as_array().unwrap();
    let macs = |name| scopes.iter().find(|scope| scope["name"] == name).unwrap()["macs"].clone();
    assert_eq!(
        ["/block/mix", "/block/mix/q", "/block/mix/k"].map(macs),
        [256, 64, 64]
    );
}
