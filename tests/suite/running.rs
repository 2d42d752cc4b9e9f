//! `run` and `compare`. `cargo test -- --ignored` runs those tests that need onnxruntime.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Ran, run};

const HEAD: &str = r#"<ir_version: 10, opset_import: ["" : 20]>"#;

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
