//! The library gives what the program prints, and runs networks in a program other than ours.

use onnxtui::{
    Array, CompareOptions, DrawOptions, Edit, Inputs, LoadedModel, Loader, Predictor, Requirements,
    Runtime, Tolerance, Verification,
};
use serde_json::{Value, to_value};

use crate::support::run;

fn load(path: &str) -> LoadedModel {
    Loader::new().load_path(path).unwrap()
}

fn printed(line: &str) -> Value {
    let words: Vec<_> = line.split(' ').chain(["--json"]).collect();
    serde_json::from_str(&run(&words, b"").out).unwrap()
}

#[test]
fn each_result_serialises_as_its_command_does() {
    let [tagger, baked, iris] =
        ["tagger", "baked", "iris"].map(|name| load(&format!("assets/{name}.onnx")));
    let predictor = Predictor::new(&iris).unwrap();
    let explanation = predictor.explain(&["6", "3", "4.9", "1.6"], None).unwrap();
    // By way of text, since a float32 has its shortest digits only there.
    let explanation = serde_json::from_str(&serde_json::to_string(&explanation).unwrap());
    for (line, result) in [
        (
            "check assets/baked.onnx --static",
            to_value(baked.check(&Requirements::new().static_sizes())),
        ),
        ("cost assets/tagger.onnx", to_value(tagger.cost(2))),
        (
            "find assets/tagger.onnx op:Conv",
            to_value(tagger.find("op:Conv")),
        ),
        (
            "draw assets/tagger.onnx",
            to_value(tagger.draw(&DrawOptions::default()).unwrap()),
        ),
        (
            "diff assets/tagger.onnx assets/baked.onnx",
            to_value(tagger.diff(&baked, &Tolerance::new()).unwrap()),
        ),
        ("explain assets/iris.onnx --row 6,3,4.9,1.6", explanation),
    ] {
        assert_eq!(result.unwrap(), printed(line), "{line}");
    }
}

#[test]
fn a_mistyped_code_or_kind_and_an_array_that_is_not_filled_are_refused() {
    let model = load("assets/baked.onnx");
    let mut report = model.check(&Requirements::new());
    assert!(report.allow("baked-axes").is_err() && !report.problems.is_empty());
    report.allow("baked-axis").unwrap();
    assert!(report.entries().all(|entry| entry.code != "baked-axis"));
    assert!(Tolerance::new().ignore("names").is_err());
    for dims in [vec![3], vec![-1, 0], vec![i64::MAX, i64::MAX]] {
        assert!(
            Array::new(dims.clone(), &[1_u8, 2]).is_err()
                && Array::from_strings(dims, &["a"]).is_err()
        );
    }
    assert!(Array::new([1], &[1_u8]).unwrap().to_vec::<i8>().is_err());
}

#[test]
fn a_program_that_does_not_serve_is_never_started_again() {
    let model = load("assets/tagger.onnx");
    let error = Runtime::isolated()
        .run(&model, &Inputs::new())
        .err()
        .unwrap();
    assert!(error.to_string().contains("Runtime::serve"), "{error}");
}

#[test]
#[ignore = "needs onnxruntime"]
fn arrays_go_through_a_network_in_this_process() {
    let text = r#"<ir_version: 10, opset_import: ["": 17]>
        g (float[n] x) => (float[n] y) { [square] s = Mul(x, x)  [minus] y = Neg(s) }"#;
    let model = Loader::new().load_bytes(text).unwrap();
    let inputs = Inputs::new().array("x", Array::new([3], &[1.5_f32, -2.0, 0.0]).unwrap());
    let runtime = Runtime::in_process();
    let report = runtime.run(&model, &inputs).unwrap();
    let output = report.outputs().unwrap()[0].clone();
    drop(report);
    assert_eq!(output.to_vec::<f32>().unwrap(), [-2.25, -4.0, 0.0]);

    let mut editor = model.edit().unwrap();
    editor
        .apply(Edit::op_type(model.find("'square")[0].id(), "Add"))
        .unwrap();
    let other = editor.model().unwrap();
    let report = runtime
        .compare(&model, &other, &inputs, &CompareOptions::default())
        .unwrap();
    assert!(!report.passes().unwrap());
    assert_eq!(report.culprit().unwrap().name(), "s");
    assert_eq!(report.pairs().last().unwrap().largest_difference, 8.0);
    let found = runtime
        .verify(&model, &other, editor.edits(), &inputs)
        .unwrap();
    assert!(matches!(found, Verification::Differs { .. }));

    let stopped = runtime.progress(&|_| false).run(&model, &inputs).unwrap();
    assert!(stopped.outputs().is_err());
}
