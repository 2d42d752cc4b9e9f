//! `info`, `nodes`, `values` and `find`.

use serde_json::json;

use crate::support::run;

const MODEL: &str = "assets/tagger.onnx";

fn field(arguments: &[&str], name: &str) -> Vec<String> {
    run(arguments, b"")
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[name].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn info_shows_declared_shapes_until_something_is_overridden() {
    let info = run(&["info", MODEL, "--json"], b"").json();
    assert_eq!(
        (
            &info["total_nodes"],
            &info["axes"],
            &info["operators"]["Conv"]
        ),
        (&json!(23), &json!(["batch", "length"]), &json!(2))
    );
    assert_eq!(
        info["outputs"],
        json!([{"name": "tags", "dtype": "float32", "shape": ["batch", "steps", 5]}])
    );
    let info = run(
        &[
            "info",
            MODEL,
            "--json",
            "--axis",
            "batch=9",
            "--shape",
            "tokens=2x7",
        ],
        b"",
    )
    .json();
    assert_eq!(info["outputs"][0]["shape"], json!([2, 4, 5]));
    assert_eq!(run(&[MODEL], b"").out, run(&["info", MODEL], b"").out);
}

#[test]
fn nodes_follows_the_walk_options() {
    assert_eq!(
        field(&["nodes", MODEL, "--json"], "op")[15..],
        [
            "If",
            "Identity",
            "Constant",
            "Loop",
            "ReduceMean",
            "Mean",
            "Identity",
            "Softmax"
        ]
    );
    assert_eq!(
        field(
            &["nodes", MODEL, "--json", "--top-level", "--reverse"],
            "op"
        )[..3],
        ["Softmax", "If", "MatMul"]
    );
    let functions = field(
        &[
            "nodes",
            "tests/fixtures/shapes/control.onnx",
            "--json",
            "--functions",
        ],
        "graph",
    );
    assert_eq!(functions.last().unwrap(), "local.Twice");
}

#[test]
fn a_conflict_is_a_finding_and_a_bad_override_is_a_failure() {
    let conflict = run(&["values", MODEL, "--axis", "length=600"], b"");
    assert!(
        conflict.code == 0 && conflict.err.contains("shape-conflict at /embed/Add"),
        "{}",
        conflict.err
    );
    for (option, cause) in [
        ("--axis=bach=1", "batch, length"),
        ("--axis=batch=-2", "negative"),
        ("--shape=x=1", "tokens, smooth"),
        ("--axis=batch=2*", "at the end"),
    ] {
        let ran = run(&["values", MODEL, option], b"");
        assert!(
            ran.code == 2 && ran.err.contains(cause),
            "{option}: {}",
            ran.err
        );
    }
}

#[test]
fn find_puts_the_best_match_first() {
    let find = |query| field(&["find", MODEL, query, "--json"], "label");
    for (query, best) in [
        ("layer1conv", "/encoder/layer.1/conv/Conv"),
        ("blended", "/smooth/Mean"),
        ("head.weight", "/head/MatMul"),
        ("op:Add layer", "/encoder/layer.1/Add"),
        ("/head/MatMul/MatMulScaleFusion/", "/head/MatMul"),
        (
            "Non-zero status code returned while running Gather node. \
             Name:'/embed/Gather_1/Fused/' Status Message: oops",
            "/embed/Gather_1",
        ),
        (
            "[ONNXRuntimeError] : 1 : FAIL : Node (/embed/Add) Op (Add) [ShapeInferenceError] \
             Incompatible dimensions",
            "/embed/Add",
        ),
    ] {
        assert_eq!(find(query)[0], best, "{query}");
    }
    assert_eq!(find("op:conv").len(), 2);
    assert_eq!(run(&["find", MODEL, "'layer1conv"], b"").code, 1);
}

#[test]
fn every_report_has_a_text_form_for_every_model() {
    for path in crate::support::fixtures("shapes") {
        for command in ["info", "nodes", "values", "cost", "check"] {
            let ran = run(&[command, path.to_str().unwrap()], b"");
            assert!(
                ran.code < 2 && !ran.out.is_empty(),
                "{command} {path:?}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn a_word_that_is_no_file_is_an_unknown_command() {
    for line in [
        "upload",
        "visualise assets/iris.onnx",
        "translate assets/iris.onnx -o new.onnx",
    ] {
        let ran = run(&Vec::from_iter(line.split(' ')), b"");
        assert!(
            ran.code == 2 && ran.err.contains("there is no command"),
            "{}",
            ran.err
        );
    }
    assert!(!run(&["absent.onnx"], b"").err.contains("command"));
}
