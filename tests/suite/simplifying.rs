//! What `simplify` does to a graph, and what it must leave alone.

use onnxtui::{Edit, LoadedModel, Loader, Overrides};

use crate::support::onnx::find;
use crate::support::run;

const HEAD: &str = r#"<ir_version: 10, opset_import: ["": 18, "acme": 1]>"#;

fn simplified(graph: &str) -> LoadedModel {
    let mut editor = Loader::new()
        .load_bytes(format!("{HEAD} g {graph}"))
        .unwrap()
        .edit()
        .unwrap();
    editor.apply(Edit::simplify(Overrides::new())).unwrap();
    editor.model().unwrap()
}

fn operators(graph: &str) -> String {
    let model = simplified(graph);
    let names: Vec<_> = model
        .main_graph()
        .walk()
        .nodes()
        .map(|node| node.op_type())
        .collect();
    names.join(" ")
}

fn elements(model: &LoadedModel, name: &str) -> Vec<f64> {
    let elements = find(model, name).tensor().unwrap().elements(0..99).unwrap();
    elements
        .iter()
        .map(|element| element.to_f64().unwrap())
        .collect()
}

#[test]
fn a_computed_target_becomes_constant_and_the_axes_stay_free() {
    let model = simplified(
        "(float[b, s, 8] x) => (float[b, s, 2, 4] y) <int64[2] heads = {2, 4}> {
            lead = Shape<end = 2>(x)  target = Concat<axis = 0>(lead, heads)  y = Reshape(x, \
         target) }",
    );
    assert_eq!(model.main_graph().nodes().len(), 1);
    assert_eq!(elements(&model, "y_shape"), [0.0, 0.0, 2.0, 4.0]);
    assert_eq!(model.axes().len(), 2);
}

#[test]
fn a_normalisation_goes_into_the_convolution() {
    let model = simplified(
        "(float[1, 1, h] x) => (float[1, 2, h] y)
         <float[2, 1, 1] w = {3, 4}, float[2] gain = {2, 6}, float[2] bias = {1, 0}, float[2] mean \
         = {5, 1}, float[2] var = {4, 9}> {
            c = Conv(x, w)  y = BatchNormalization<epsilon = 0.0>(c, gain, bias, mean, var) }",
    );
    assert_eq!(model.main_graph().nodes().len(), 1);
    assert_eq!(elements(&model, "w"), [3.0, 8.0]);
    assert_eq!(elements(&model, "w.bias"), [-4.0, -2.0]);
}

#[test]
fn a_branch_moves_out_with_names_of_its_own() {
    let branch = "then_branch = t () => (float[2] r) <float[2] k = {2, 3}> { [\"n\"] r = Mul(x, \
                  k) }, else_branch = e () => (float[2] r) { r = Neg(x) }";
    let other = branch.replace("{2, 3}", "{4, 5}");
    let model = simplified(&format!(
        "(float[2] x) => (float[2] y) <bool yes = {{1}}> {{ a = If<{branch}>(yes)  b = \
         If<{other}>(yes)  y = Sub(a, b) }}"
    ));
    let nodes: Vec<_> = model.main_graph().nodes().collect();
    let factor = |at: usize| elements(&model, nodes[at].inputs().nth(1).unwrap().value().name());
    assert_eq!([factor(0), factor(1)], [[2.0, 3.0], [4.0, 5.0]]);
    assert_ne!(nodes[0].name(), nodes[1].name());
}

#[test]
fn what_is_not_certain_stays() {
    for (why, left, graph) in [
        (
            "random",
            "RandomNormalLike RandomNormalLike Sub",
            "(float[2] x) => (float[2] y) { a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = \
             Sub(a, b) }",
        ),
        (
            "too large",
            "ConstantOfShape Add",
            "(float x) => (float[999, 999] y) <int64[2] s = {999, 999}> { a = \
             ConstantOfShape<value = float[1] {2}>(s)  y = Add(x, a) }",
        ),
        (
            "a default",
            "Neg Add",
            "(float x, float k) => (float y) <float k = {2}> { a = Neg(k)  y = Add(x, a) }",
        ),
        (
            "rounds",
            "Cast Cast",
            "(float[2] x) => (float[2] y) { a = Cast<to = 10>(x)  y = Cast<to = 1>(a) }",
        ),
        (
            "widens",
            "Mul",
            "(float[1] x) => (float[3] y) <float[3] k = {1, 1, 1}> { y = Mul(x, k) }",
        ),
        (
            "quantised",
            "DequantizeLinear MatMul",
            "(float[1, 1] x) => (float[1, 1] y) <int8[1, 1] q = {3}, float s = {0.5}> { w = \
             DequantizeLinear(q, s)  y = MatMul(x, w) }",
        ),
        (
            "may be empty",
            "Size Cast",
            "(float[n] x) => (bool y) { a = Size(x)  y = Cast<to = 9>(a) }",
        ),
        (
            "only declared",
            "Secret Shape",
            "(float[2] x) => (int64[1] y) <float[5] a> { a = acme.Secret(x)  y = Shape(a) }",
        ),
        (
            "one name for two axes",
            "Transpose Shape",
            "(float[n, n] x) => (int64[2] y) { a = Transpose(x)  y = Shape(a) }",
        ),
    ] {
        assert_eq!(operators(graph), left, "{why}");
    }
}

#[test]
fn the_command_says_what_it_did_and_refuses_a_broken_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let command = ["simplify", "-", "--force", "-o", path.to_str().unwrap()];
    let model = format!(
        "{HEAD} g (float[2] x) => (float[2] y) {{ a = Identity(x)  b = Exp(x)  y = Neg(a) }}"
    );
    let said = run(&command, model.as_bytes()).out;
    assert!(
        said.contains("dropped 1 node that no output needs")
            && said.contains("removed 1 node that changed nothing"),
        "{said}"
    );
    let report = run(&[&command[..], &["--json"]].concat(), model.as_bytes()).json();
    assert_eq!([&report["nodes_before"], &report["total_nodes"]], [3, 1]);
    let refusal = run(&command, model.replace("Neg(a)", "Neg(z)").as_bytes());
    assert!(
        refusal.code == 2 && refusal.err.contains("nothing defines \"z\""),
        "{}",
        refusal.err
    );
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
            ran.code == 0 && ran.err.contains("at 2 sizes") && path.exists(),
            "{}",
            ran.err
        );
    }
}
