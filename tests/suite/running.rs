//! `run` and `compare`. `cargo test -- --ignored` runs those tests that need onnxruntime.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Ran, run};

const HEAD: &str =
    r#"<ir_version: 10, opset_import: ["" : 20, "ai.onnx.ml": 3, "com.microsoft": 1, "local": 1]>"#;

/// Each graph becomes a file, whose path follows the command's name.
fn on_graphs(command: &str, graphs: &[&str], options: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for (index, graph) in graphs.iter().enumerate() {
        let path = folder.path().join(format!("{index}.onnxtxt"));
        std::fs::write(&path, format!("{HEAD} {graph}")).unwrap();
        paths.push(path.to_str().unwrap().to_owned());
    }
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    run(
        &[&[command], &paths[..], options, &["--json"]].concat(),
        b"",
    )
}

fn report(ran: &Ran, status: i32) -> Value {
    assert_eq!(ran.code, status, "{}", ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

#[test]
fn without_the_library_the_message_says_how_to_get_it() {
    let done = Command::new(PROGRAM)
        .args(["run", "assets/tagger.onnx"])
        .env("ORT_DYLIB_PATH", "no-such-library.so")
        .output()
        .unwrap();
    let message = String::from_utf8(done.stderr).unwrap();
    assert_eq!(done.status.code(), Some(2));
    assert!(
        message.contains("no-such-library.so") && message.contains("pip install"),
        "{message}"
    );
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_nan_is_traced_to_its_start() {
    let graph = "g (float[3] x) => (float[3] y) { square = Mul(x, x)  root = Sqrt(x)  y = \
                 Add(root, square) }";
    let found = report(&on_graphs("run", &[graph], &["--input", "x=[4,-1,9]"]), 1);
    assert_eq!(found["first_non_finite"], "root");
    let last = found["values"].as_array().unwrap().last().unwrap();
    assert_eq!(
        [&last["min"], &last["max"], &last["nans"]],
        [&json!(18.0), &json!(84.0), &json!(1)]
    );
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_half_precision_model_overflows_where_the_hardware_would() {
    let graph = |dtype| {
        format!("g ({dtype}[1] x) => ({dtype}[1] y) {{ square = Mul(x, x)  y = Sqrt(square) }}")
    };
    let input = ["--input", "x=[300]"];
    let half = report(&on_graphs("run", &[&graph("float16")], &input), 1);
    assert_eq!(half["first_non_finite"], "square");
    let single = report(&on_graphs("run", &[&graph("float")], &input), 0);
    assert_eq!(single["too_large_for_float16"], json!(["square"]));
}

#[test]
#[ignore = "needs onnxruntime"]
fn an_error_of_the_engine_is_shown_at_its_node() {
    let graph = "g (float[3] x, int64[1] i) => (float[1] y) { [pick] y = Gather(x, i) }";
    let found = report(&on_graphs("run", &[graph], &["--input", "i=[7]"]), 2);
    assert_eq!(found["error"]["node"], "pick");
}

#[test]
#[ignore = "needs onnxruntime"]
fn the_step_that_differs_is_the_culprit() {
    let graph = |middle| {
        format!("g (float[64] x) => (float[64] y) {{ a = Exp(x)  b = {middle}(a)  y = Neg(b) }}")
    };
    let both = on_graphs(
        "compare",
        &[&graph("Tanh"), &graph("Sigmoid")],
        &["--min-sqnr", "60"],
    );
    assert_eq!(report(&both, 1)["culprit"], "b");
}

#[test]
#[ignore = "needs onnxruntime"]
fn both_models_draw_the_same_random_numbers() {
    let graph =
        "g (float[64] x) => (float[64] y) { noise = RandomNormalLike(x)  y = Add(x, noise) }";
    let both = on_graphs("compare", &[graph, graph], &["--min-sqnr", "200"]);
    assert_eq!(report(&both, 0)["culprit"], Value::Null);
}

#[test]
fn a_wheel_without_the_library_is_called_too_old() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(
        root.path()
            .join("lib/python3.9/site-packages/onnxruntime/capi"),
    )
    .unwrap();
    let done = Command::new(PROGRAM)
        .args(["run", "assets/tagger.onnx"])
        .env_remove("ORT_DYLIB_PATH")
        .env("VIRTUAL_ENV", root.path())
        .output()
        .unwrap();
    let message = String::from_utf8(done.stderr).unwrap();
    assert!(
        message.contains("from 1.19 on") && message.contains("--upgrade"),
        "{message}"
    );
}

/// The statistics of the value `y`.
fn result_of(graph: &str, options: &[&str]) -> Value {
    let ran = on_graphs("run", &[graph], &[options, &["--value", "y"]].concat());
    report(&ran, 0)["values"][0].clone()
}

#[test]
#[ignore = "needs onnxruntime"]
fn optionals_functions_and_loops_of_no_passes_run() {
    let twice = r#"<domain: "local", opset_import: ["": 20]> twice (a) => (b) { b = Add(a, a) }"#;
    let empty =
        "g (float[1] x) => (bool y) { o = Optional<type: type_proto = float[1]>()  p = Identity(o)
                 y = OptionalHasElement(p) }";
    assert_eq!(result_of(empty, &[])["max"], 0.0);
    let given = "g (optional(float[1]) x) => (float[1] y) { y = OptionalGetElement(x) }";
    assert_eq!(result_of(given, &["--input", "x=[3]"])["max"], 3.0);
    let mapped = format!(
        "g (seq(float[1]) x) => (float[1] y) {{
            s = SequenceMap<body = b (float[1] i) => (float[1] o) {{ o = local.twice(i) }}>(x)
            y = ConcatFromSequence<axis = 0>(s) }} {twice}"
    );
    assert_eq!(result_of(&mapped, &["--input", "x=[3]"])["max"], 6.0);
    let unrun = r#"g (float[3, 2] x, int64 n) => (float[?, ?] y) { y = Loop<body =
        b (int64 i, bool on) => (bool still, float[?] row) { still = Identity(on)  row = Gather(x, i) }>(n, "") }"#;
    assert_eq!(
        result_of(unrun, &["--input", "n=0"])["shape"],
        json!([0, 2])
    );
    let skipping = r#"g (float[1, 1, 4] q, float[1, 2, 3, 2] k) => (float[1, 2, 1, 3] y) {
        o, "", "", y = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, k) }"#;
    assert_eq!(result_of(skipping, &[])["shape"], json!([1, 2, 1, 3]));
}

#[test]
#[ignore = "needs onnxruntime"]
fn each_draw_has_numbers_of_its_own() {
    // A uniform number has a mean of 0.5 and a deviation of 0.289.
    for seed in ["", "<seed = 1.0>"] {
        let graph = format!(
            r#"g (float[1] x, int64 n) => (float[?, 1] y) {{ y = Loop<body = b (int64 i, bool on)
               => (bool still, float[1] one) {{ still = Identity(on)  one = RandomUniformLike{seed}(x) }}>(n, "") }}"#
        );
        let y = result_of(&graph, &["--input", "n=400"]);
        let [mean, std] = ["mean", "std"].map(|key| y[key].as_f64().unwrap());
        assert!(
            (mean - 0.5).abs() < 0.06 && (std - 0.289).abs() < 0.04,
            "{y}"
        );
    }
    let calls = r#"g (float[400] x) => (float[400] y) { a = local.noise(x)  b = local.noise(x)  y = Sub(a, b) }
        <domain: "local", opset_import: ["": 20]> noise (a) => (b) { b = RandomNormalLike(a) }"#;
    let std = result_of(calls, &[])["std"].as_f64().unwrap();
    assert!((std - 2_f64.sqrt()).abs() < 0.2, "{std}");
    let dropout = "g (float[64] x) => (float[64] y) <float r = {0.5}, bool on = {1}> { y = Dropout(x, r, on) }";
    report(
        &on_graphs("compare", &[dropout, dropout], &["--min-sqnr", "200"]),
        0,
    );
}

#[test]
#[ignore = "needs onnxruntime"]
fn made_up_inputs_that_stop_a_run_are_varied_and_else_named() {
    let at = |offset| {
        format!(
            "g (float[1] x, int64[4] i) => (float[4] y) <int64 k = {{{offset}}}>
             {{ j = Add(i, k)  y = Gather(x, j) }}"
        )
    };
    assert_eq!(result_of(&at(0), &[])["shape"], json!([4]));
    let stopped = on_graphs("run", &[&at(9)], &[]);
    assert_eq!(report(&stopped, 2)["error"]["made_up"], json!(["i"]));
    assert!(
        stopped
            .err
            .contains("may be the cause. Give i with --input"),
        "{}",
        stopped.err
    );
    let given = on_graphs("run", &[&at(9)], &["--input", "i=[0,0,0,0]"]);
    assert!(!given.err.contains("made-up"), "{}", given.err);
}

#[test]
#[ignore = "needs onnxruntime"]
fn the_answer_is_named_and_held_to_what_was_expected() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("names.txt"), "gull\ntern\nskua\n").unwrap();
    let graph = |op| format!("g (float[1, 3] x) => (float[1, 3] y) {{ y = {op}(x) }}");
    let with = |op, more: &[&str]| {
        on_graphs(
            "run",
            &[&graph(op)],
            &[&["--input", "x=[[1,-3,2]]"], more].concat(),
        )
    };
    let found = report(
        &with(
            "Abs",
            &["--labels", &path("names.txt"), "--npz", &path("abs.npz")],
        ),
        0,
    );
    assert_eq!(
        found["outputs"][0]["top"][0],
        json!({"index": 1, "label": "tern", "value": 3.0})
    );
    report(&with("Abs", &["--expect", &path("abs.npz")]), 0);
    // The squares sum to 14, and the error is 3.
    let found = report(&with("Relu", &["--expect", &path("abs.npz")]), 1);
    let figure = found["outputs"][0]["expected_sqnr_db"].as_f64().unwrap();
    assert!((figure - 10.0 * (14.0_f64 / 9.0).log10()).abs() < 1e-6);
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_default_session_hides_an_overflow_that_the_verdict_does_not() {
    let graph = |dtype| {
        format!("g ({dtype}[2] x) => ({dtype}[2] y) {{ [mul] s = Mul(x, x)  [root] y = Sqrt(s) }}")
    };
    let options = ["--input", "x=[300,2]", "--min-sqnr", "30"];
    let found = report(
        &on_graphs("compare", &[&graph("float"), &graph("float16")], &options),
        1,
    );
    assert_eq!(found["outputs"][0]["sqnr_db"], "-Infinity");
    assert_eq!(found["nodes_to_exclude"], json!(["mul", "root"]));
    let alone = report(&on_graphs("compare", &[&graph("float")], &options), 0);
    assert_eq!(alone["outputs"][0]["session_sqnr_db"], "Infinity");
}

#[test]
#[ignore = "needs onnxruntime"]
fn the_cpu_never_stands_in_for_an_absent_provider() {
    let ran = run(&["run", "assets/tagger.onnx", "--provider", "abacus"], b"");
    assert!(
        ran.code == 2 && ran.err.contains("abacus") && ran.err.contains("cpu"),
        "{}",
        ran.err
    );
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_fused_kernel_stands_for_all_its_nodes() {
    let graph =
        "g (float[2, 2] x) => (float[2, 2] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}> {
        [fold] v = Neg(w)  [product] p = MatMul(x, v)  [bias] s = Add(p, b)  [act] y = Relu(s) }";
    let found = report(&on_graphs("profile", &[graph, graph], &["--runs", "3"]), 0);
    let model = &found["models"][1];
    assert_eq!(
        model["kernels"][0]["nodes"],
        json!(["product", "bias", "act"])
    );
    assert_eq!(model["kernels"][0]["macs"], 8);
    assert_eq!(model["removed"], json!([{"label": "fold", "graph": ""}]));
}
