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
        (
            "one name in two inputs",
            "Shape Shape Sub",
            "(float[n] x, float[n] z) => (int64[1] y) { a = Shape(x)  b = Shape(z)  y = Sub(a, b) }",
        ),
        (
            "a -1 beside a 0",
            "Shape Shape Mul Concat Reshape",
            "(float[n, m, 4] x) => (float[n, k] y) <int64[1] four = {4}> { a = Shape<end = 1>(x)
             b = Shape<start = 1, end = 2>(x)  c = Mul(b, four)  t = Concat<axis = 0>(a, c)  y = Reshape(x, t) }",
        ),
        (
            "a computed 0 copies a size",
            "Shape Concat Reshape Shape",
            "(float[a, b] x, float[n] z) => (int64[1] y) <int64[1] rest = {-1}> { c = Shape(z)
             t = Concat<axis = 0>(c, rest)  r = Reshape(x, t)  y = Shape<end = 1>(r) }",
        ),
        (
            "an empty part may have other sizes",
            "Concat Shape Shape Sub",
            "(float[a, p] x, float[b, n] z) => (int64[1] y) { c = Concat<axis = 1>(x, z)
             s = Shape<end = 1>(c)  t = Shape<end = 1>(x)  y = Sub(s, t) }",
        ),
        (
            "a float may not hold a size",
            "Shape Cast Cast Sub",
            "(float[n] x) => (int64[1] y) { s = Shape(x)  f = Cast<to = 1>(s)  i = Cast<to = 7>(f)  y = Sub(s, i) }",
        ),
        (
            "rounding decides an index",
            "Reciprocal Mul Cast",
            "(float[2] x, float[2] z) => (int64[2] y) { r = Reciprocal(z)  m = Mul(x, r)  y = Cast<to = 7>(m) }",
        ),
        (
            "a runtime's own logarithm decides an index",
            "Log Cast",
            "() => (int64[2] y) <float[2] k = {7.389056, 3}> { l = Log(k)  y = Cast<to = 7>(l) }",
        ),
        (
            "the sign of a zero reaches a divisor",
            "Add Reciprocal",
            "(float[2] x) => (float[2] y) <float k = {0}> { a = Add(x, k)  y = Reciprocal(a) }",
        ),
    ] {
        assert_eq!(operators(graph), left, "{why}");
    }
}

#[test]
fn what_the_graph_proves_goes() {
    for (why, left, graph) in [
        (
            "its own -1 shows that the batch is not 0",
            "Reshape",
            "(float[n, m, 4] x) => (float[n, k] y) <int64[1] rest = {-1}> { a = Shape<end = 1>(x)
             t = Concat<axis = 0>(a, rest)  y = Reshape(x, t) }",
        ),
        (
            "a sum has the shape of what it has been added to",
            "Add Add Reshape",
            "(float[n, 8] x, float[n, 8] z) => (float[n, 2, 4] y) <int64[2] heads = {2, 4}> { a = Add(x, z)
             s = Shape<end = 1>(a)  b = Add(a, x)  t = Concat<axis = 0>(s, heads)  y = Reshape(b, t) }",
        ),
        (
            "nothing follows from the rounding",
            "Div",
            "(float[2] x, float[2] z) => (float[2] y) { r = Reciprocal(z)  y = Mul(x, r) }",
        ),
        (
            "the sign of a zero is lost on the way",
            "Exp Reciprocal",
            "(float[2] x) => (float[2] y) <float k = {0}> { a = Add(x, k)  e = Exp(a)  y = Reciprocal(e) }",
        ),
        (
            "arithmetic on a fill",
            "Shape ConstantOfShape",
            "(float[n] x) => (float[n] y) <float k = {3}> { s = Shape(x)
             f = ConstantOfShape<value = float[1] {2}>(s)  m = Mul(f, k)  y = Neg(m) }",
        ),
        (
            "two parts of free sizes",
            "Shape Shape Concat Concat Split Sub",
            "(float[n] x, float[m] z) => (float[k] y) <int64 i = {0}, int64 j = {1}> { a = Shape(x)  b = Shape(z)
             sizes = Concat<axis = 0>(a, b)  all = Concat<axis = 0>(x, z)  parts = SplitToSequence(all, sizes)
             p = SequenceAt(parts, i)  q = SequenceAt(parts, j)  y = Sub(p, q) }",
        ),
        (
            "only namesakes that differ fit",
            "Concat Add",
            "(float[n] x, float[n] z) => (float[k] y) <float[2] two = {1, 2}> { a = Identity(x)
             b = Concat<axis = 0>(a, two)  y = Add(b, z) }",
        ),
    ] {
        assert_eq!(operators(graph), left, "{why}");
    }
}

#[test]
fn a_folded_sum_loses_no_small_terms() {
    let ones = vec!["1"; 2000].join(", ");
    let model = simplified(&format!(
        "() => (float[1] y) <float[2001] k = {{16777216, {ones}}}> {{ y = ReduceSum(k) }}"
    ));
    assert_eq!(elements(&model, "y"), [16_779_216.0]);
}

#[test]
fn a_reduction_without_axes_still_squares() {
    let model = simplified(
        "() => (float[2] y) <float[2] k = {-2, 3}> { y = ReduceSumSquare<noop_with_empty_axes = 1>(k) }",
    );
    assert_eq!(elements(&model, "y"), [4.0, 9.0]);
}

#[test]
fn a_scaling_goes_into_each_group_of_a_transposed_convolution() {
    let model = simplified(
        "(float[1, 4, h] x) => (float[1, 4, h] y)
         <float[4, 2, 1] w = {1, 1, 1, 1, 1, 1, 1, 1}, float[4, 1] gain = {1, 2, 3, 4}> {
            c = ConvTranspose<group = 2>(x, w)  y = Mul(c, gain) }",
    );
    assert_eq!(
        elements(&model, "w"),
        [1.0, 2.0, 1.0, 2.0, 3.0, 4.0, 3.0, 4.0]
    );
}

#[test]
fn the_result_declares_and_spells_what_a_runtime_needs_to_load_it() {
    let model = simplified(
        "(float[2, 6] x) => (float[a, b, c] y, float[2, 3] p) <int64[1] rest = {-1}> {
            rows = Shape<end = 1>(x)  t = Concat<axis = 0>(rows, rest)  r = Reshape(x, t)
            y = Neg(r)  p, q = Split<axis = 1>(x) }",
    );
    assert_eq!(
        find(&model, "y").declared_type().unwrap().to_string(),
        "f32 2x6"
    );
    assert_eq!(elements(&model, "p_lengths"), [3.0, 3.0]);
}

#[test]
fn an_if_keeps_the_sequence_that_an_identity_could_not_take() {
    let branch = "() => (seq(float) s) { s = SequenceConstruct(x) }";
    let text = format!(
        r#"<ir_version: 7, opset_import: ["": 13]> g (float x) => (seq(float) y) <bool yes = {{1}}>
           {{ y = If<then_branch = t {branch}, else_branch = e {branch}>(yes) }}"#
    );
    let mut editor = Loader::new().load_bytes(text).unwrap().edit().unwrap();
    editor.apply(Edit::simplify(Overrides::new())).unwrap();
    let model = editor.model().unwrap();
    assert_eq!(model.main_graph().nodes().next().unwrap().op_type(), "If");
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
fn sizes_that_may_differ_are_not_left_under_one_name() {
    let model = simplified(
        "(float[n, 8] x, float[n, 8] z) => (float y) <int64[2] heads = {2, 4}> {
            s = Shape<end = 1>(x)  t = Concat<axis = 0>(s, heads)  a = Reshape(x, t)  b = Exp(a)
            u = Shape<end = 1>(z)  v = Concat<axis = 0>(u, heads)  c = Reshape(z, v)
            d = ReduceMax<keepdims = 0>(b)  e = ReduceMax<keepdims = 0>(c)  y = Add(d, e) }",
    );
    // The runtime follows `n` from x by itself, and is told that z has another size.
    assert!(find(&model, "a").declared_type().is_none());
    let rows = &find(&model, "c").declared_type().unwrap().shape().unwrap()[0];
    assert_eq!(rows.to_string(), "unk__0");
}

#[test]
fn a_bound_that_has_become_constant_is_given_as_a_scalar() {
    let range = |count| {
        format!(
            "(float[{count}] x) => (int64[?] y) <int64 from = {{0}}, int64 by = {{1}}>
             {{ to = Shape(x)  y = Range(from, to, by) }}"
        )
    };
    assert_eq!(elements(&simplified(&range(3)), "y"), [0.0, 1.0, 2.0]);
    // This one is too long to store, and onnxruntime does not load it with a constant list.
    let model = simplified(&range(999_999));
    let node = model.main_graph().nodes().next().unwrap();
    let limit = node.input("limit").next().unwrap().tensor().unwrap();
    assert!(limit.dims().is_empty());
}

#[test]
fn a_result_with_an_error_that_the_original_hid_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let model = format!(
        "{HEAD} g (int64[2] x) => (int64[2] y) <float k = {{0}}>
         {{ s = Sin(k)  i = Cast<to = 7>(s)  y = Div(x, i) }}"
    );
    let ran = run(
        &["simplify", "-", "-o", path.to_str().unwrap()],
        model.as_bytes(),
    );
    assert!(
        ran.code == 1 && ran.err.contains("by 0") && !path.exists(),
        "{}",
        ran.err
    );
}

#[test]
fn an_input_of_the_wrong_form_is_refused_beside_free_axes_too() {
    let text = format!(
        "{HEAD} g (float[n] x, float[n] z) => (float[n] y) <float[2] low = {{0, 1}}>
         {{ a = Add(x, z)  y = Clip(a, low) }}"
    );
    let mut editor = Loader::new().load_bytes(text).unwrap().edit().unwrap();
    let refusal = editor.apply(Edit::simplify(Overrides::new())).unwrap_err();
    assert!(refusal.to_string().contains("cannot run"), "{refusal}");
}
