//! `--verify`. These need onnxruntime, so `cargo test -- --ignored` runs them.

use crate::support::{Ran, run};

/// Runs a command on the graph with `--verify`, and checks that it writes exactly if it succeeds.
fn verified(graph: &str, words: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let text = format!(r#"<ir_version: 10, opset_import: ["": 18, "ai.onnx.ml": 3]> g {graph}"#);
    let rest = ["-", "--verify", "-o", path.to_str().unwrap()];
    let ran = run(&[&words[..1], &rest, &words[1..]].concat(), text.as_bytes());
    assert_eq!(path.exists(), ran.code == 0, "{}", ran.err);
    ran
}

#[test]
#[ignore = "needs onnxruntime"]
fn verify_writes_only_what_returns_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let verified = |words: &[&str]| {
        run(
            &[
                words,
                &[
                    "assets/tagger.onnx",
                    "--verify",
                    "--force",
                    "-o",
                    path.to_str().unwrap(),
                ],
            ]
            .concat(),
            b"",
        )
    };
    let refusal = verified(&["save", "--remove", "/encoder/layer.0/act/Relu"]);
    assert!(
        refusal.code == 1 && refusal.err.contains("differs by up to") && !path.exists(),
        "{}",
        refusal.err
    );
    let truncated = verified(&["save", "--output-type", "tags=int8"]);
    assert!(truncated.code == 1 && !path.exists(), "{}", truncated.err);
    for words in [
        &["simplify"][..],
        &["save", "--output-type", "tags=float16"],
        &["save", "--rename", "tags", "shares"],
        &[
            "save",
            "--bind",
            "smooth=true",
            "--input-type",
            "tokens=int32",
            "--simplify",
        ],
    ] {
        let ran = verified(words);
        assert!(
            ran.code == 0 && ran.err.contains("verified: ") && path.exists(),
            "{}",
            ran.err
        );
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_change_is_found_on_whatever_input_it_shows() {
    let set_op = |to| ["save", "--set-op", "step", to];
    let branches = |first, second| {
        format!(
            "then_branch = t () => (float[4] a) {{ {first} a = Exp(x) }},
             else_branch = e () => (float[4] b) {{ {second} b = Exp(x) }}"
        )
    };
    let [in_then, in_else] = [branches("[step]", ""), branches("", "[step]")];
    for (why, graph, words) in [
        (
            "only below 0",
            "(float[8] x) => (float[8] y) { [step] y = Relu(x) }".into(),
            &set_op("Abs")[..],
        ),
        (
            "beside a mask",
            "(float[3] x) => (float[3] y) <float[3] mask = {0, -1e9, -1e9}>
             { [step] a = Tanh(x)  y = Add(a, mask) }".into(),
            &set_op("Sin"),
        ),
        (
            "only with padding",
            "(float[1, 8] x, float[1, 8] mask) => (float[1, 8] y) { [step] y = Mul(x, mask) }".into(),
            &["save", "--remove", "step"],
        ),
        (
            "in a branch on a switch",
            format!("(float[4] x, bool use_cache) => (float[4] y) {{ y = If<{in_then}>(use_cache) }}"),
            &set_op("Neg"),
        ),
        (
            "in a branch on a number",
            format!(
                "(float[4] x, int64 mode) => (float[4] y) <int64 k = {{44}}>
                 {{ c = Less(mode, k)  y = If<{in_else}>(c) }}"
            ),
            &set_op("Neg"),
        ),
        (
            "at a size of 0",
            "(float[n, 2, 2] x) => (float[n, 4] y) <int64[2] s = {0, 4}> { y = Reshape(x, s) }".into(),
            &["save", "--set-const", "s", "[0,-1]"],
        ),
        (
            "where namesakes differ",
            "(float[n] x, float[n] z) => (int64[1] y) { [step] y = Shape(x) }".into(),
            &["save", "--set-input", "step", "0", "z"],
        ),
        (
            "under noise",
            "(float[8] x) => (float[8] y) { n = RandomNormalLike(x)  [step] a = Exp(x)  y = Add(a, n) }".into(),
            &set_op("Neg"),
        ),
        (
            "in a sequence",
            "(float[4] x) => (seq(float[4]) y) { [step] a = Exp(x)  y = SequenceConstruct(x, a) }".into(),
            &set_op("Neg"),
        ),
        (
            "in a classifier's maps",
            "(float[1, 2] x) => (seq(map(int64, float)) y)
             { [step] a = Exp(x)  y = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(a) }".into(),
            &set_op("Neg"),
        ),
    ] {
        let ran = verified(&graph, words);
        assert_eq!(ran.code, 1, "{why}: {}", ran.err);
        let sound = verified(&graph, &["simplify"]);
        assert!(sound.err.contains("verified: "), "{why}: {}", sound.err);
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn what_has_not_been_shown_is_not_called_verified() {
    let nans = "a = Sub(x, k)  b = Log(a)  [step] c = Tanh(b)";
    for (graph, cause) in [
        (format!("(float[4] x) => (float[4] c) <float k = {{9}}> {{ {nans} }}"), "c is all NaN"),
        (
            format!("(float[4] x) => (float[8] y) <float k = {{9}}> {{ {nans}  y = Concat<axis = 0>(x, c) }}"),
            "the change to step",
        ),
        (
            "(float[4] x) => (float[4] y) <float k = {9}> { [step] a = Tanh(x)  b = Sub(a, k)  y = Relu(b) }".into(),
            "y is all 0",
        ),
        (
            "(float[4] x) => (float[4] y) <float k = {2}> {
                s = Sin(x)  top = ReduceMax<keepdims = 0>(s)  c = Greater(top, k)
                y = If<then_branch = t () => (float[4] a) { [step] a = Exp(x) },
                       else_branch = e () => (float[4] b) { b = Abs(x) }>(c) }".into(),
            "the change to step",
        ),
    ] {
        let ran = verified(&graph, &["save", "--set-op", "step", "Neg"]);
        assert!(ran.code == 2 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn both_models_get_the_same_numbers_in_another_type() {
    let graph = "(float[8] x) => (float[8] y) <float k = {128}> { y = Sub(x, k) }";
    for retyping in ["x=uint8", "x=float16", "x=float64"] {
        let ran = verified(graph, &["save", "--input-type", retyping]);
        assert!(ran.err.contains("agree exactly"), "{}", ran.err);
    }
    let words = [
        "save",
        "--input-type",
        "x=uint8",
        "--input",
        "x=[1,2,3,4,5,6,7,8.5]",
    ];
    assert!(verified(graph, &words).err.contains("cannot hold"));
}

#[test]
#[ignore = "needs onnxruntime"]
fn the_axes_that_stay_free_are_varied_after_one_is_fixed() {
    let graph = "(float[b, h, w] x, float[b, h, w] z) => (float[b, h, w] y) { a = Identity(x)  y = Add(a, z) }";
    for words in [
        &["simplify", "--axis", "b=1"][..],
        &["save", "--axis", "b=1", "--simplify"],
    ] {
        let ran = verified(graph, words);
        assert!(
            ran.err.contains("verified: ") && !ran.err.contains("at 1 size"),
            "{}",
            ran.err
        );
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_branch_that_cannot_run_and_a_constant_output_need_no_other_inputs() {
    for graph in [
        "(float[2] x) => (float[2] y) <bool no = {0}> { y = If<then_branch = t () => (float[2] a)
         { a = Exp(x) }, else_branch = e () => (float[2] b) { b = Neg(x) }>(no) }",
        "() => (float[2] y) <int64[1] s = {2}> { y = ConstantOfShape(s) }",
    ] {
        let ran = verified(graph, &["simplify"]);
        assert!(ran.err.contains("verified: "), "{}", ran.err);
    }
}
