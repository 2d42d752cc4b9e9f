//! `diff`.

use serde_json::{Value, json};

use crate::support::onnx::*;
use crate::support::run;

/// The JSON, the text and the exit status.
fn diff(a: Message, b: Message) -> (Value, String, i32) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, model(b)).unwrap();
    let path = file.path().to_str().unwrap();
    let a = model(a).0;
    let text = run(&["diff", "-", path], &a);
    (
        serde_json::from_str(&run(&["diff", "-", path, "--json"], &a).out).unwrap(),
        text.out,
        text.code,
    )
}

/// `label:what,what` for each entry.
fn brief(found: &Value, list: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let entry = |entry: &Value| {
        let changes: Vec<_> = entry["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| text(&change["what"]))
            .collect();
        format!("{}:{}", text(&entry["label"]), changes.join(","))
    };
    found[list].as_array().unwrap().iter().map(entry).collect()
}

fn weight(name: &str, values: &[f32]) -> Message {
    tensor(name, 1, &[values.len() as i64]).bytes(
        9,
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect::<Vec<_>>(),
    )
}

#[test]
fn each_kind_of_change_is_told_where_it_is() {
    let build = |axis, inner: &str, last: &str, w| {
        let branch = subgraph(graph(&[], [node(inner).named("inner")], &["t"]));
        let nodes = [
            node("Softmax x > a").named("soft").with("axis", int(axis)),
            node("If c > b")
                .named("if")
                .with("then_branch", branch.clone())
                .with("else_branch", subgraph(graph(&[], [], &["a"]))),
            node(last).named("last"),
        ];
        graph(&["x=2", "c"], nodes, &["y"]).bytes(5, weight("w", &[f32::NAN, w]))
    };
    let original = || build(0, "Neg a > t", "Sum b w > y", 1.0);
    let (found, _, code) = diff(original(), original());
    assert_eq!(
        (code, &found["added"], &found["removed"], &found["changed"]),
        (0, &json!([]), &json!([]), &json!([]))
    );
    let (found, _, code) = diff(original(), build(-1, "Abs a > t", "Sum a w > y", 1.25));
    assert_eq!(
        (code, brief(&found, "changed")),
        (
            1,
            ["soft:attribute", "inner:op", "last:wiring", "w:values"]
                .map(String::from)
                .into()
        )
    );
    assert_eq!(
        (
            &found["changed"][1]["graph"],
            &found["changed"][3]["largest_difference"]
        ),
        (&json!("if>then_branch"), &json!(0.25))
    );
}

/// Each node reads its predecessor and an earlier node. `extra` puts one more node after that
/// position.
fn random_graph(seed: u64, prefix: &str, extra: Option<usize>) -> Message {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut nodes = vec![node(&format!("Relu x > {prefix}0")).named(format!("{prefix}n0"))];
    for at in 1..30 {
        let op = ["Add", "Mul", "Sub"][rng.usize(..3)];
        let other = rng.usize(..at);
        let mut last = format!("{prefix}{}", at - 1);
        if extra == Some(at) {
            nodes.push(node(&format!("Tanh {last} > extra")).named("extra"));
            last = "extra".into();
        }
        nodes.push(
            node(&format!("{op} {last} {prefix}{other} > {prefix}{at}"))
                .named(format!("{prefix}n{at}")),
        );
    }
    graph(
        &["x=2"],
        nodes
            .into_iter()
            .chain([node(&format!("Identity {prefix}29 > y"))]),
        &["y"],
    )
}

#[test]
fn renaming_everything_is_just_that_and_hides_no_insertion() {
    for seed in 0..12 {
        let (_, text, _) = diff(random_graph(seed, "a", None), random_graph(seed, "b", None));
        assert!(
            text.contains("~ 30 nodes renamed") && text.ends_with("\n30 changed\n"),
            "{text}"
        );
        let at = 1 + 2 * seed as usize;
        let (found, text, _) = diff(
            random_graph(seed, "a", None),
            random_graph(seed, "b", Some(at)),
        );
        let rewired: Vec<_> = brief(&found, "changed")
            .into_iter()
            .filter(|entry| !entry.ends_with(":name,output-name"))
            .collect();
        let expected = (
            vec!["extra:".to_owned()],
            vec![],
            vec![format!("an{at}:wiring,name,output-name")],
        );
        assert_eq!(
            (brief(&found, "added"), brief(&found, "removed"), rewired),
            expected,
            "{text}"
        );
    }
}

#[test]
fn quantisation_reads_as_such() {
    let float = graph(
        &["x=1,2"],
        [
            node("MatMul x w > m").named("mm"),
            node("Relu m > y").named("relu"),
        ],
        &["y"],
    )
    .bytes(5, weight("w", &[0.5, 1.25]));
    let nodes = [
        node("DynamicQuantizeLinear x > q s z"),
        node("Mul s w_scale > both"),
        node("MatMulInteger q w_quantized z > i").named("mm_quant"),
        node("Cast i > f").with("to", int(1)),
        node("Mul f both > m"),
        node("Relu m > y").named("relu"),
    ];
    let weights = [
        tensor("w_quantized", 3, &[2]).bytes(9, [1, 2]),
        weight("w_scale", &[0.5]),
    ];
    let (_, text, _) = diff(float, graph(&["x=1,2"], nodes, &["y"]).each(5, weights));
    let titles: Vec<_> = text
        .lines()
        .filter(|line| line.starts_with(['~', '+', '-']))
        .collect();
    assert_eq!(
        titles,
        [
            "~ 1 MatMul quantised, now MatMulInteger",
            "~ 1 weight quantised",
            "+ 4 nodes added with the quantisation"
        ]
    );
    assert!(
        text.contains("largest difference 0.25, 1 of 2 differ"),
        "{text}"
    );
}

#[test]
fn an_integer_operator_with_many_more_ports_keeps_its_partner() {
    let float = graph(&["x=1,2"], [node("MatMul x w > y").named("mm")], &["y"]);
    let nodes = [
        node("QuantizeLinear x s z > q"),
        node("QLinearMatMul q s z w_quantized s z s z > i").named("mm_quant"),
        node("DequantizeLinear i s z > y"),
    ];
    let weights = [
        tensor("w_quantized", 3, &[2]).bytes(9, [1, 2]),
        weight("s", &[0.5]),
        tensor("z", 3, &[1]).bytes(9, [0]),
    ];
    let (_, text, _) = diff(
        float.bytes(5, weight("w", &[0.5, 1.25])),
        graph(&["x=1,2"], nodes, &["y"]).each(5, weights),
    );
    assert!(
        text.contains("~ 1 MatMul quantised, now QLinearMatMul"),
        "{text}"
    );
}

#[test]
fn large_weights_are_compared_to_the_end_however_they_are_stored() {
    let mut values: Vec<_> = (0..300_000).map(|at| at as f32).collect();
    let raw = weight("w", &values);
    values[299_999] += 2.0;
    let typed = tensor("w", 1, &[300_000]).bytes(
        4,
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect::<Vec<_>>(),
    );
    let (found, ..) = diff(
        graph(&[], [], &["w"]).bytes(5, raw),
        graph(&[], [], &["w"]).bytes(5, typed),
    );
    assert_eq!(
        (
            &found["changed"][0]["largest_difference"],
            &found["changed"][0]["differing_elements"]
        ),
        (&json!(2.0), &json!(1))
    );
}

#[test]
fn a_weight_that_only_one_side_can_read_is_a_difference() {
    let with = |weight| graph(&[], [], &["w"]).bytes(5, weight);
    let whole = || with(weight("w", &[1.0]));
    let absent = || with(external(tensor("w", 1, &[1]), "absent"));
    assert_eq!(
        [
            diff(whole(), absent()).2,
            diff(absent(), whole()).2,
            diff(absent(), absent()).2
        ],
        [1, 1, 0]
    );
}

#[test]
fn a_dropped_layer_is_found_by_its_weights_when_no_name_helps() {
    let build = |prefix: &str, layers: &[u8]| {
        let layer = |at: usize| {
            [
                node(&format!("Mul {prefix}{at} {prefix}w{at} > {prefix}m{at}")),
                node(&format!("Relu {prefix}m{at} > {prefix}{}", at + 1)),
            ]
        };
        let weights = layers
            .iter()
            .enumerate()
            .map(|(at, &id)| weight(&format!("{prefix}w{at}"), &[id.into(); 16]));
        graph(
            &[&format!("{prefix}0=16")],
            (0..layers.len()).flat_map(layer),
            &[&format!("{prefix}{}", layers.len())],
        )
        .each(5, weights)
    };
    let (found, text, _) = diff(build("a", &[1, 2, 3, 4]), build("b", &[1, 3, 4]));
    let removed = found["removed"].as_array().unwrap();
    assert!(
        removed.len() == 2 && removed.iter().any(|node| node["weights"] == json!(["aw1"])),
        "{text}"
    );
    assert!(!text.contains("other values"), "{text}");
}

#[test]
fn merged_constants_are_not_rewiring() {
    let build = |second: &str, value| {
        graph(
            &["x=1"],
            [node("Add x one > a"), node(&format!("Mul a {second} > y"))],
            &["y"],
        )
        .each(5, [weight("one", &[1.0]), weight("other", &[value])])
    };
    assert_eq!(
        brief(&diff(build("other", 1.0), build("one", 1.0)).0, "changed"),
        ["Mul:equal-constant"]
    );
    assert_eq!(
        brief(&diff(build("other", 2.0), build("one", 2.0)).0, "changed"),
        ["Mul:wiring"]
    );
}

#[test]
fn a_default_that_is_spelled_out_is_told_from_a_change() {
    let silent = || graph(&["x=2,3"], [node("Flatten x > y")], &["y"]);
    let given = |axis| {
        graph(
            &["x=2,3"],
            [node("Flatten x > y").with("axis", int(axis))],
            &["y"],
        )
    };
    let changed = |a, b| brief(&diff(a, b).0, "changed");
    assert_eq!(
        [changed(silent(), given(1)), changed(given(1), silent())],
        [["Flatten:default"]; 2]
    );
    assert_eq!(changed(silent(), given(-1)), ["Flatten:attribute"]);
}
