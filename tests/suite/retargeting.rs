//! Other opsets, releases and batches. `scripts/check_retargeting.py` holds the numbers to onnxruntime.

use onnxtui::{
    Edit, ErrorKind, LoadedModel, Loader, Overrides, Requirements, Severity, Size, Target, Type,
};

use crate::support::folder::Scratch;
use crate::support::{fixtures, run};

fn text(opset: i64, graph: &str) -> String {
    format!(r#"<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g {graph}"#)
}

fn load(opset: i64, graph: &str) -> LoadedModel {
    Loader::new().load_bytes(text(opset, graph)).unwrap()
}

fn edited(model: &LoadedModel, edit: Edit) -> onnxtui::Result<LoadedModel> {
    let mut editor = model.edit()?;
    editor.apply(edit)?;
    editor.model()
}

fn errors(model: &LoadedModel) -> Vec<String> {
    let problems = model.check(&Requirements::new()).problems.into_iter();
    let errors = problems.filter(|problem| problem.severity() == Severity::Error);
    errors.map(|problem| problem.message().into()).collect()
}

fn output_types(model: &LoadedModel) -> Vec<Type> {
    model
        .main_graph()
        .outputs()
        .map(|output| model.shapes().type_of(output))
        .collect()
}

fn operators(model: &LoadedModel) -> Vec<&str> {
    model
        .main_graph()
        .nodes()
        .map(|node| node.op_type())
        .collect()
}

#[test]
fn a_conversion_is_refused_or_valid_and_keeps_the_types_of_the_outputs() {
    let mut converted = 0;
    for path in [fixtures("shapes"), fixtures("operators")].concat() {
        let model = Loader::new().load_path(&path).unwrap();
        if !errors(&model).is_empty() {
            continue;
        }
        for opset in [11, 13, 17, 18, 21, 29] {
            let result = match edited(&model, Edit::opset(opset)) {
                Ok(result) => result,
                Err(error) => {
                    let is_named =
                        !error.obstacles().is_empty() || error.kind() == ErrorKind::Unsupported;
                    assert!(is_named, "{} to {opset}: {error}", path.display());
                    continue;
                }
            };
            converted += 1;
            assert_eq!(errors(&result), [""; 0], "{} to {opset}", path.display());
            for (old, new) in output_types(&model).iter().zip(output_types(&result)) {
                assert_eq!(old.dtype(), new.dtype(), "{} to {opset}", path.display());
                let sizes = old
                    .shape()
                    .unwrap_or_default()
                    .iter()
                    .zip(new.shape().unwrap_or_default());
                for (old, new) in sizes.filter_map(|(old, new)| old.fixed().zip(new.fixed())) {
                    assert_eq!(old, new, "{} to {opset}", path.display());
                }
            }
        }
    }
    assert!(converted > 150, "{converted}");
}

#[test]
fn an_expansion_stays_in_its_scope_and_its_unread_constant_goes() {
    let model = load(
        20,
        r#"(float[n,4] x) => (float[n,1] y) <int64[1] axes = {1}, float[1] spare = {1}> {
        ["/block/Gelu"] a = Gelu(x)  ["/block/Mean"] y = ReduceMean(a, axes) }"#,
    );
    let result = edited(&model, Edit::opset(13)).unwrap();
    assert_eq!(
        operators(&result),
        ["Div", "Erf", "Add", "Mul", "Mul", "ReduceMean"]
    );
    assert!(
        result
            .main_graph()
            .nodes()
            .all(|node| node.name().starts_with("/block/"))
    );
    let weights: Vec<_> = result
        .main_graph()
        .initializers()
        .map(|weight| weight.name())
        .collect();
    assert!(
        weights.contains(&"spare") && !weights.contains(&"axes"),
        "{weights:?}"
    );
}

#[test]
fn a_function_is_inlined_only_if_its_calls_need_different_bodies() {
    for (second, functions) in [("x", 1), ("z", 0)] {
        let model = load(
            13,
            &format!(
                r#"(float[2,3] x, float[2,3,4] z) => (a, b) {{ a = local.F(x)  b = local.F({second}) }}
            <domain: "local", opset_import: ["": 13]> F (p) => (q) {{ q = Softmax<axis = 0>(p) }}"#
            ),
        );
        let result = edited(&model, Edit::opset(11)).unwrap();
        assert_eq!(result.functions().len(), functions);
        assert_eq!(output_types(&result), output_types(&model));
    }
}

#[test]
fn every_node_in_the_way_is_named_and_nothing_is_written() {
    let folder = Scratch::new();
    folder.put(
        "m.onnxtxt",
        text(
            20,
            r#"(string[n] s, float[n] x) => (string[n] t, float[n] y) {
        [first] u = StringConcat(s, s)  [second] t = StringConcat(u, s)  [innocent] y = Gelu(x) }"#,
        ),
    );
    let ran = folder.run("save m.onnxtxt --opset 17 -o out.onnx");
    assert!(
        ran.code == 1 && ran.err.contains("first, second: ") && !ran.err.contains("innocent"),
        "{}",
        ran.err
    );
    assert!(!folder.path("out.onnx").exists());
}

/// onnxruntime 1.20 has no kernel for this, and 1.23 has.
#[test]
fn a_release_gets_a_wider_type_for_a_kernel_that_it_lacks() {
    let model = load(14, "(uint8[n] x) => (uint8[n] y) { y = Add(x, x) }");
    let old: Target = "onnxruntime-cpu@1.20".parse().unwrap();
    let report = model.check(&Requirements::new().target(old));
    assert!(!report.passes() && report.oldest_target().is_some_and(|oldest| oldest != old));
    let result = edited(&model, Edit::for_target(old)).unwrap();
    assert!(result.check(&Requirements::new().target(old)).passes());
    assert_eq!(operators(&result).last(), Some(&"Cast"));
}

#[test]
fn check_takes_many_models_and_allows_one_finding() {
    let folder = Scratch::new();
    folder.put(
        "a.onnxtxt",
        text(
            17,
            r#"(float[1] x) => (float[1] y) { y = Neg(x)  ["p,q:0"] u = Abs(x)  [r] v = Abs(x) }"#,
        ),
    );
    folder.put(
        "b.onnxtxt",
        text(17, "(float[1] x) => (float[1] y) { y = Neg(x) }"),
    );
    let ran = folder.run("check b.onnxtxt a.onnxtxt --deny warning --allow dead-node:p,q:0 --json");
    let found: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, found.as_array().unwrap().len()), (1, 1));
    assert!(found[0]["model"] == "a.onnxtxt" && found[0]["node"] == "r");
    let ran = folder.run("check absent.onnx b.onnxtxt");
    assert!(
        ran.code == 2 && ran.out.ends_with("1 of 2 models pass\n"),
        "{}",
        ran.out
    );
}

/// Each with its outputs' shapes once the batch is free.
const BATCHES: &[(&str, &str)] = &[
    (
        "(float[1,4,6] x) => (y) <int64[3] s = {1,2,-1}> { y = Reshape(x, s) }",
        "[n, 2, 12]",
    ),
    (
        "(float[1,t,6] x) => (y) <int64[3] s = {2,-1,3}, int64[3] r = {1,-1,6}> { a = Reshape(x, s)  b = Softmax(a)  y = Reshape(b, r) }",
        "[n, t, 6]",
    ),
    (
        "(float[1,t,6] x) => (y) <int64[4] s = {1,0,2,3}> { y = Reshape(x, s) }",
        "[n, t, 2, 3]",
    ),
    (
        "(float[1,t,6] x) => (y) <int64[3] s = {2,0,3}, int64[3] r = {1,0,6}> { a = Reshape(x, s)  b = Softmax(a)  y = Reshape(b, r) }",
        "[n, t, 6]",
    ),
    (
        "(float[1,2,3] x) => (y) <float[1,1,3] token = {1,2,3}> { y = Concat<axis = 1>(token, x) }",
        "[n, 3, 3]",
    ),
    (
        "(float[1,2,3] x) => (y) { m = ReduceMax<keepdims = 0>(x)  y = Div(x, m) }",
        "[n, 2, 3]",
    ),
    (
        "(float[1,2,3] x) => (y) { a = Squeeze(x)  y = Transpose(a) }",
        "[n, 3, 2]",
    ),
    (
        "(float[b,2,3] x) => (y) <int64[2] s = {2,-1}> { a = Reshape(x, s)  y = Softmax(a) }",
        "[n, 6]",
    ),
    (
        "(float[1,3] x) => (y) <int64 passes = {3}, float[1,3] zeros = {0,0,0}> { y = Loop(passes, \"\", zeros) <body = b (int64 i, bool c, float[1,3] h) => (bool d, float[1,3] k) { d = Identity(c)  k = Add(h, x) }> }",
        "[n, 3]",
    ),
];

#[test]
fn a_freed_batch_reaches_the_outputs() {
    for (graph, shape) in BATCHES {
        let result = edited(&load(17, graph), Edit::free_batch("n", &Overrides::new())).unwrap();
        assert_eq!(
            output_types(&result)[0].to_string(),
            format!("f32 {shape}"),
            "{graph}"
        );
        assert!(result.shapes().problems().is_empty(), "{graph}");
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_freed_batch_equals_single_runs() {
    let folder = Scratch::new();
    for (graph, _) in BATCHES.iter().filter(|(graph, _)| !graph.contains("[b,")) {
        folder.put("m.onnxtxt", text(17, graph));
        let ran = folder.succeed("save m.onnxtxt --free-batch n --verify --force -o out.onnx");
        assert!(
            ran.err.contains("a batch agrees with single runs"),
            "{graph}: {}",
            ran.err
        );
    }
    // Verifying also gives the two inputs unequal batches, which broadcast.
    let graph = "(float[b,3] x, float[b,3] state) => (float[b,3] y) { y = Add(x, state) }";
    folder.put("m.onnxtxt", text(17, graph));
    folder.succeed("save m.onnxtxt --free-batch n --verify --force -o out.onnx");
    // This edit comes after the batch is free, and is the same for one sample.
    folder.put("m.onnxtxt", text(17, "(float[1,3] x) => (float[1,3] y) { [mean] m = ReduceMean<axes = [1]>(x)  y = Sub(x, m) }"));
    let ran = folder
        .run("save m.onnxtxt --free-batch n --set-attr mean axes [0,1] --verify -o mixed.onnx");
    assert!(
        ran.code == 1 && ran.err.contains("in a batch"),
        "{}",
        ran.err
    );
}

#[test]
fn a_length_that_leads_a_mask_is_no_batch_and_a_state_has_it_second() {
    let model = load(
        17,
        "(float[b,t] x, float[t,t] mask, float[2,b,4] state) => (y) { y = MatMul(x, mask) }",
    );
    let result = edited(&model, Edit::free_batch("n", &Overrides::new())).unwrap();
    let place = |input| {
        result
            .shapes()
            .type_of(input)
            .shape()?
            .iter()
            .position(|size| *size == Size::from("n"))
    };
    assert_eq!(
        Vec::from_iter(result.main_graph().inputs().map(place)),
        [Some(0), None, Some(1)]
    );
}

#[test]
fn a_conflict_says_which_sizes_would_work() {
    let halves = text(
        17,
        "(float[h] x) => (y) <int64[2] s = {-1,16}> { y = Reshape(x, s) }",
    );
    let ran = run(&["check", "-", "--axis", "h=100"], halves.as_bytes());
    assert!(
        ran.out
            .contains("h must be a multiple of 16; try 96 or 112."),
        "{}",
        ran.out
    );
    let ran = run(
        &["check", "assets/tagger.onnx", "--axis", "length=600"],
        b"",
    );
    assert!(
        ran.out.contains("length must be at most 512."),
        "{}",
        ran.out
    );
}
