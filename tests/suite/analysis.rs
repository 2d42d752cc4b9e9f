//! `tensor`, `cost` and `check`.

use serde_json::{Value, json};

use crate::support::onnx::*;
use crate::support::run;

fn ask(arguments: &[&str], graph: Message) -> Value {
    serde_json::from_str(
        &run(
            &[&[arguments[0], "-", "--json"], &arguments[1..]].concat(),
            &model(graph).0,
        )
        .out,
    )
    .unwrap()
}

fn weight(name: &str, dims: &[i64], values: &[f32]) -> Message {
    let count = dims.iter().product::<i64>() as usize;
    tensor(name, 1, dims).bytes(
        9,
        values
            .iter()
            .cycle()
            .take(count)
            .flat_map(|value| value.to_le_bytes())
            .collect::<Vec<_>>(),
    )
}

#[test]
fn statistics_span_chunks_and_leave_out_what_is_not_finite() {
    let pattern = [
        1e6 - 1.0,
        1e6 + 1.0,
        f32::NAN,
        1e6 + 1.0,
        1e6 - 1.0,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    let found = ask(
        &["tensor", "w", "--limit", "3"],
        graph(&[], [], &["w"]).bytes(5, weight("w", &[7, 10_000], &pattern)),
    );
    assert_eq!(found["values"], json!([999_999.0, 1_000_001.0, "NaN"]));
    assert_eq!(
        json!([
            found["min"],
            found["max"],
            found["zeros"],
            found["nans"],
            found["infinities"]
        ]),
        json!([999_999.0, 1_000_001.0, 0, 20_000, 10_000])
    );
    assert!(
        (found["mean"].as_f64().unwrap() - 1e6).abs() < 1e-6
            && (found["std"].as_f64().unwrap() - 1.0).abs() < 1e-9
    );
}

#[test]
fn a_huge_sparse_tensor_is_not_walked() {
    let sparse = new()
        .bytes(1, vector("s", &[-3]))
        .bytes(2, vector("", &[1]))
        .ints(3, &[1 << 50]);
    let found = ask(
        &["tensor", "s", "--limit", "2"],
        graph(&[], [], &["s"]).bytes(15, sparse),
    );
    assert_eq!(
        json!([found["values"], found["min"], found["zeros"]]),
        json!([[0, -3], -3.0, (1_u64 << 50) - 1])
    );
}

#[test]
fn real_values_follow_the_axis_and_the_blocks() {
    let real = |dequantise: Message, scale_dims: &[i64]| {
        let stored = [
            tensor("q", 3, &[2, 3]).bytes(9, [1, 2, 3, 4, 5, 0xff]),
            weight("scale", scale_dims, &[1.0, 10.0, 100.0, 1000.0]),
            tensor("zero", 3, scale_dims).bytes(9, [1; 4]),
        ];
        ask(
            &["tensor", "q"],
            graph(&[], [dequantise], &["y"]).each(5, stored),
        )["real"]["values"]
            .clone()
    };
    let dequantise = || node("DequantizeLinear q scale zero > y");
    assert_eq!(
        real(dequantise(), &[3]),
        json!([0.0, 10.0, 200.0, 3.0, 40.0, -200.0])
    );
    assert_eq!(
        real(dequantise().with("axis", int(0)), &[2]),
        json!([0.0, 1.0, 2.0, 30.0, 40.0, -20.0])
    );
    assert_eq!(
        real(dequantise().with("block_size", int(2)), &[2, 2]),
        json!([0.0, 1.0, 20.0, 300.0, 400.0, -2000.0])
    );
}

#[test]
fn npy_widens_what_numpy_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.npy");
    ask(
        &["tensor", "w", "--npy", path.to_str().unwrap()],
        graph(&[], [], &["w"]).bytes(5, tensor("w", 22, &[1, 3]).bytes(9, [0x7f, 0x08])),
    );
    let bytes = std::fs::read(path).unwrap();
    assert!(bytes[12..].starts_with(b"{'descr': '<i1', 'fortran_order': False, 'shape': (1,3,)}"));
    assert_eq!(bytes[127..], [b'\n', 0xff, 7, 0xf8]);
}

#[test]
fn cost_counts_a_shared_weight_once_and_a_loop_for_each_trip() {
    let body = graph(&["i", "go", "v"], [node("MatMul v w > u")], &["go", "u"]);
    let nodes = [
        node("MatMul x w > a").named("/block/first"),
        node("Loop trips _ a > b")
            .named("/block/loop")
            .with("body", subgraph(body)),
        node("my:Op b > y"),
    ];
    let model = || {
        graph(&["x=n,4"], nodes.clone(), &["y"])
            .each(5, [weight("w", &[4, 4], &[1.0]), vector("trips", &[3])])
    };
    let found = ask(&["cost"], model());
    assert_eq!(
        json!([
            found["parameters"],
            found["bytes"],
            found["macs"],
            found["uncounted"]
        ]),
        json!([17, 72, "64*n", ["Op"]])
    );
    assert_eq!(
        found["scopes"],
        json!([{"name": "/block", "nodes": 2, "parameters": 17, "bytes": 72, "macs": "64*n"}])
    );
    assert_eq!(
        ask(&["cost", "--axis", "n=5"], model())["operators"][0],
        json!({"name": "MatMul", "nodes": 2, "parameters": 16, "bytes": 64, "macs": 320})
    );
}

#[test]
fn macs_follow_each_operators_definition() {
    for (inputs, tested, expected) in [
        (
            &["a=2,6,8,8", "b=4,3,3,3"][..],
            node("Conv a b > y").with("group", int(2)),
            2 * 4 * 6 * 6 * 27,
        ),
        (
            &["a=1,4,5,5", "b=4,3,2,2"],
            node("ConvTranspose a b > y"),
            100 * 12,
        ),
        (
            &["a=7,2", "b=7,3"],
            node("Gemm a b > y").with("transA", int(1)),
            2 * 7 * 3,
        ),
        (
            &["a=5,2,3", "b=1,16,3", "c=1,16,4"],
            node("LSTM a b c > _ y"),
            10 * 16 * 7,
        ),
        (
            &["a=2,3,4", "b=2,4,5"],
            node("Einsum a b > y").with("equation", new().bytes(4, "...ij,...jk")),
            2 * 3 * 4 * 5,
        ),
        (
            &["a=1,2,3,4", "b=1,2,5,4", "c=1,2,5,6"],
            node("Attention a b c > y"),
            2 * 3 * 5 * (4 + 6),
        ),
        (&["a=9", "b=9"], node("Mul a b > y"), 0),
    ] {
        assert_eq!(
            ask(&["cost"], graph(inputs, [tested], &["y"]))["macs"],
            expected,
            "{inputs:?}"
        );
    }
}

#[test]
fn a_skip_connection_stays_live() {
    let peak = |last| {
        ask(
            &["cost"],
            graph(
                &["x=10"],
                [node("Relu x > a"), node("Neg a > b"), node(last)],
                &["y"],
            ),
        )["peak_activation_bytes"]
            .clone()
    };
    assert_eq!([peak("Relu b > y"), peak("Add b x > y")], [80, 120]);
}

#[test]
fn check_names_each_problem_and_fails_only_on_an_error() {
    let relu = || graph(&["x=2"], [node("Relu x > y")], &["y"]);
    let adds = |stored| graph(&["x=2"], [node("Add x w > y")], &["y"]).bytes(5, stored);
    for (graph, expected, code) in [
        (relu(), "", 0),
        (
            graph(&["x=2"], [node("Add x b > a"), node("Neg a > b")], &["b"]),
            "error cycle",
            1,
        ),
        (
            graph(&["x=2"], [node("Neg a > y"), node("Neg x > a")], &["y"]),
            "warning unsorted",
            0,
        ),
        (
            graph(&[], [node("Neg lost > y")], &["y"]),
            "error dangling-input",
            1,
        ),
        (
            relu().bytes(1, node("Neg x > y")),
            "error duplicate-output",
            1,
        ),
        (relu().bytes(1, node("Neg x > z")), "warning dead-node", 0),
        (
            relu().bytes(5, vector("w", &[1])),
            "warning unused-initializer",
            0,
        ),
        (
            graph(&["x=2"], [node("my:Op x > y")], &["y"]),
            "error missing-opset",
            1,
        ),
        (adds(weight("w", &[3], &[1.0])), "error shape-conflict", 1),
        (
            adds(weight("w", &[2], &[1.0, f32::NAN])),
            "error non-finite-weight",
            1,
        ),
        (
            adds(weight("w", &[2], &[0.0, f32::NEG_INFINITY])),
            "note non-finite-weight",
            0,
        ),
        (
            adds(weight("w", &[2], &[f32::MIN])),
            "warning fp16-range",
            0,
        ),
        (adds(weight("w", &[], &[1e-12])), "note fp16-range", 0),
        (adds(tensor("w", 1, &[2])), "error unreadable-weight", 1),
        (
            adds(external(tensor("w", 1, &[2]), "gone.bin")),
            "error missing-external-data",
            1,
        ),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, model(graph).0).unwrap();
        let path = file.path().to_str().unwrap();
        let ran = run(&["check", path, "--json", "--allow=checker-refuses"], b"");
        let found: Vec<Value> = serde_json::from_str(&ran.out).unwrap();
        let found: Vec<_> = found
            .iter()
            .map(|problem| {
                format!(
                    "{} {}",
                    problem["severity"].as_str().unwrap(),
                    problem["code"].as_str().unwrap()
                )
            })
            .collect();
        assert_eq!((found.join(", ").as_str(), ran.code), (expected, code));
    }
}

#[test]
fn a_cost_that_leaves_an_operator_out_is_a_lower_bound() {
    let text = br#"<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>
        g (float[2, 3] x, float[3, 4] w) => (float[2, 4] y) {
          ["/block/product"] p = MatMul(x, w)
          ["/block/secret"] y = acme.Secret(p)
        }"#;
    let shown = crate::support::run(&["cost", "-"], text).out;
    assert!(
        shown.contains("at least 24") && shown.contains("≥24"),
        "{shown}"
    );
    let report = crate::support::run(&["cost", "-", "--json"], text).json();
    assert_eq!(report["macs_is_partial"], true);
    assert_eq!(report["scopes"][0]["macs_is_partial"], true);
    assert_eq!(report["operators"][0].get("macs_is_partial"), None);
}
