//! Optimised graphs and events as onnxruntime writes them, made by hand.

use serde_json::{Value, json};

use super::report::{Profile, Timing};
use super::tagged::Tagged;
use super::totals::Totals;
use super::{events, mapping};
use crate::loader::{LoadedModel, Loader};
use crate::run::tests::model;

fn event(name: &str, op: &str, start: u64, duration: u64) -> Value {
    json!({"name": format!("{name}_kernel_time"), "ts": start, "dur": duration, "args": {"op_name": op}})
}

/// Also gives the tagged copy.
fn profile(original: &LoadedModel, optimised: &str, run: &[Value]) -> (Profile, LoadedModel) {
    let folder = tempfile::tempdir().unwrap();
    let [copy, file] = ["copy.onnx", "events.json"].map(|name| folder.path().join(name));
    let tagged = Tagged::write(original, &copy).unwrap();
    let end = [json!({"name": "model_run", "ts": 0, "dur": 0})];
    std::fs::write(&file, Value::from([run, &end].concat()).to_string()).unwrap();
    let timing = Timing {
        load_ms: 0.0,
        memory_bytes: None,
        runs_ms: vec![1.0],
    };
    let found = mapping::profile(
        &tagged,
        Some(&model(optimised)),
        &events::read(&file).unwrap(),
        timing,
    );
    (
        found,
        Loader::new()
            .load_bytes(std::fs::read(copy).unwrap())
            .unwrap(),
    )
}

fn labels(of: &LoadedModel, profile: &Profile) -> Vec<String> {
    let nodes = profile
        .kernels
        .iter()
        .map(|it| &it.nodes)
        .chain([&profile.removed]);
    nodes
        .map(|all| Vec::from_iter(all.iter().map(|&it| of.node(it).label())).join(" "))
        .collect()
}

#[test]
fn a_blocked_conv_is_told_from_its_twin_by_its_fourth_input() {
    let original = model(
        "g (float[1, 1, 2, 2] x) => (float[] y) <float[1, 1, 1, 1] w = {2}> {
            [fold] v = Neg(w)  [left] a = Conv(x, v)  [norm] n = Mul(a, w)  [right] b = Conv(x, w)
            [sum] s = Add(n, b)  [act] y = Relu(s) }",
    );
    let optimised = r##"g (float[1, 1, 2, 2] x) => (float[] "#5.0#") <float[1] w = {2}> {
        [ReorderInput] t0 = ReorderInput(x)  ["#2.0#_nchwc"] t1 = Conv(t0, w)
        ["#3.0#_nchwc"] t2 = Conv <activation = "Relu"> (t0, w, w, t1)
        [ReorderOutput] "#5.0#" = ReorderOutput(t2) }"##;
    let run = [
        event("ReorderInput", "ReorderInput", 0, 1),
        event("#2.0#_nchwc", "Conv", 2, 1),
        event("#3.0#_nchwc", "Conv", 4, 1),
        event("ReorderOutput", "ReorderOutput", 6, 1),
    ];
    let (found, _) = profile(&original, optimised, &run);
    assert_eq!(
        labels(&original, &found),
        ["", "left norm", "right sum act", "", "fold"]
    );
}

#[test]
fn a_loop_has_only_its_own_time_and_its_scope_has_all() {
    let graph = |[outer, inner, last]: [&str; 3]| {
        format!(
            r#"g (float[2] x, int64 n) => (float[2] z) {{
                ["{outer}"] y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] v) => (bool c, float[2] w) {{
                    ["{inner}"] w = Neg(v) }}>
                ["{last}"] z = Abs(y) }}"#
        )
    };
    let original = model(&graph(["/body/Loop", "/step/Neg", "/head/Abs"]));
    let run = [
        event("@0@", "Neg", 10, 20),
        event("@0@", "Neg", 40, 30),
        event("@1@", "Loop", 0, 100),
        event("@2@", "Abs", 100, 7),
    ];
    let (found, _) = profile(&original, &graph(["@1@", "@0@", "@2@"]), &run);
    assert_eq!(
        labels(&original, &found),
        ["/body/Loop", "/step/Neg", "/head/Abs", ""]
    );
    let times: Vec<_> = found.kernels.iter().map(|it| (it.ms, it.calls)).collect();
    assert_eq!(times, [(0.05, 1), (0.05, 2), (0.007, 1)]);
    let totals = Totals::new(&original, &[], found);
    let root = totals.structure.scopes.ids().next().unwrap();
    assert!((totals.scopes[&root].ms - 0.107).abs() < 1e-12);
}

#[test]
fn a_function_is_inlined_and_shown_as_its_call() {
    let original = model(
        r#"g (float[2] x) => (float[2] y) { [one] a = local.F <k = 0.5> (x)  [two] y = local.F <k = 0.25> (a) }
        <domain: "local", opset_import: ["": 21]> F <k> (p) => (q) { q = LeakyRelu <alpha: float = @k> (p) }"#,
    );
    let optimised =
        r#"g (float[2] x) => (float[2] y) { ["@0@"] a = LeakyRelu(x)  ["@1@"] y = LeakyRelu(a) }"#;
    let run = [
        event("@0@", "LeakyRelu", 0, 1),
        event("@1@", "LeakyRelu", 2, 1),
    ];
    let (found, copy) = profile(&original, optimised, &run);
    assert_eq!(labels(&original, &found), ["one", "two", ""]);
    let alphas = copy
        .main_graph()
        .nodes()
        .map(|node| crate::ir::Attributes::float(&node, "alpha"));
    assert_eq!(Vec::from_iter(alphas), [Some(0.5), Some(0.25)]);
}
