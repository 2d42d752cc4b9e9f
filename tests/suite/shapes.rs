//! Shape inference.

use std::collections::BTreeMap;

use fastrand::Rng;
use onnxtui::{DType, LoadedModel, Loader, Overrides, Type};
use serde::Deserialize;

use crate::support::expression::evaluate;
use crate::support::fixtures;
use crate::support::onnx::*;

fn inferred(model: &LoadedModel, overrides: Overrides, name: &str) -> String {
    model
        .infer(&overrides)
        .unwrap()
        .type_of(find(model, name))
        .to_string()
}

/// What scripts/make_shape_fixtures.py records about one model.
#[derive(Deserialize)]
struct Answers {
    oracle: String,
    /// The sizes that depend on data, each as `value[axis]`.
    open: Vec<String>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    axes: BTreeMap<String, u64>,
    values: BTreeMap<String, Truth>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Truth {
    Tensor(String, Vec<i64>),
    /// A sequence, a map or an optional, in onnxruntime's notation.
    Container(String),
}

fn in_onnxruntimes_notation(found: &Type) -> String {
    let element = |dtype: Option<DType>| dtype.map_or("?", DType::name).replace("float32", "float");
    match found {
        Type::Sequence(item) => format!("seq({})", in_onnxruntimes_notation(item)),
        Type::Optional(inner) => format!("optional({})", in_onnxruntimes_notation(inner)),
        Type::Map(key, value) => {
            format!("map({},{})", element(*key), in_onnxruntimes_notation(value))
        }
        _ => format!("tensor({})", element(found.dtype())),
    }
}

impl Answers {
    fn agree(&self, run: &Run, name: &str, found: &Type) -> bool {
        let (dtype, sizes) = match &run.values[name] {
            Truth::Tensor(dtype, sizes) => (dtype, sizes),
            Truth::Container(notation) => return in_onnxruntimes_notation(found) == *notation,
        };
        let size_agrees = |(axis, size)| match evaluate(size, &|symbol| run.axes[symbol] as i64) {
            Some(number) => number == sizes[axis],
            None => self.open.contains(&format!("{name}[{axis}]")),
        };
        found.dtype().map(DType::name) == Some(dtype)
            && found.shape().is_some_and(|shape| {
                shape.len() == sizes.len() && shape.iter().enumerate().all(size_agrees)
            })
    }
}

#[test]
fn types_equal_the_oracles_with_numbers_and_with_symbols() {
    let mut faults = Vec::new();
    for path in fixtures("shapes") {
        let model = Loader::new().load_path(&path).unwrap();
        let answers: Answers =
            serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        for run in &answers.runs {
            let overrides = run
                .axes
                .iter()
                .fold(Overrides::new(), |overrides, (name, &size)| {
                    overrides.axis(name, size)
                });
            for shapes in [model.shapes(), &model.infer(&overrides).unwrap()] {
                faults.extend(
                    shapes
                        .problems()
                        .iter()
                        .map(|problem| format!("{path:?}: {}", problem.message())),
                );
                for (name, truth) in &run.values {
                    let found = shapes.type_of(find(&model, name));
                    if !answers.agree(run, name, &found) {
                        faults.push(format!(
                            "{path:?}: {name} is {found}, but {} gives {truth:?}",
                            answers.oracle
                        ));
                    }
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// One random step from `v{at}` to `v{at + 1}`, which keeps the rank at 3.
fn random_step(rng: &mut Rng, at: usize, body: Message) -> Message {
    let step = |text: &str| {
        node(
            &text
                .replace("IN", &format!("v{at}"))
                .replace("OUT", &format!("v{}", at + 1))
                .replace('#', &at.to_string()),
        )
    };
    let constants = |body: Message, lists: &[&[i64]]| {
        body.each(
            5,
            lists
                .iter()
                .zip('a'..)
                .map(|(list, letter)| vector(&format!("{letter}{at}"), list)),
        )
    };
    let bound =
        |rng: &mut Rng| [rng.i64(-9..9), rng.i64(-9..9), i64::MAX, -i64::MAX][rng.usize(..4)];
    let axis = rng.i64(0..3);
    match rng.u8(..8) {
        0 => constants(
            body,
            &[
                &[bound(rng)],
                &[bound(rng)],
                &[axis],
                &[[1, 2, 3, -1, -2][rng.usize(..5)]],
            ],
        )
        .bytes(1, step("Slice IN a# b# c# d# > OUT")),
        1 => {
            let pool = step("MaxPool IN > OUT")
                .with("kernel_shape", ints(&[rng.i64(2..4)]))
                .with("strides", ints(&[rng.i64(1..4)]));
            body.bytes(
                1,
                pool.with("pads", ints(&[rng.i64(0..2), rng.i64(0..2)]))
                    .with("ceil_mode", int(rng.i64(0..2))),
            )
        }
        2 => constants(
            body,
            &[&[0, rng.i64(0..3), rng.i64(0..3), 0, rng.i64(0..3), 1]],
        )
        .bytes(1, step("Pad IN a# > OUT")),
        3 => body.bytes(1, step("Concat IN IN > OUT").with("axis", int(axis))),
        4 => body.bytes(
            1,
            step("Transpose IN > OUT").with("perm", ints(&[[0, 2, 1], [2, 0, 1]][rng.usize(..2)])),
        ),
        5 => constants(body, &[&[0, -1, rng.i64(1..3)]]).bytes(1, step("Reshape IN a# > OUT")),
        6 => body.bytes(
            1,
            step("Split IN > rest# OUT")
                .with("axis", int(axis))
                .with("num_outputs", int(2)),
        ),
        _ => {
            let arithmetic = step(&format!(
                "{} s# a# > t#",
                ["Add", "Div", "Mod", "Min", "Max", "Mul"][rng.usize(..6)]
            ));
            constants(body, &[&[rng.i64(1..6)]]).each(
                1,
                [
                    step("Shape IN > s#"),
                    arithmetic,
                    step("ConstantOfShape t# > OUT"),
                ],
            )
        }
    }
}

#[test]
fn substituting_into_symbols_agrees_with_inferring_from_numbers() {
    let mut rng = Rng::with_seed(7);
    let mut compared = 0;
    for _ in 0..600 {
        let model = load((0..5).fold(graph(&["v0=a,b,c"], [], &[]), |body, at| {
            random_step(&mut rng, at, body)
        }));
        let sizes = [rng.u64(1..5), rng.u64(1..20), rng.u64(3..60)];
        let pinned = model
            .infer(
                &Overrides::new()
                    .axis("a", sizes[0])
                    .axis("b", sizes[1])
                    .axis("c", sizes[2]),
            )
            .unwrap();
        let numbers = |name: &str| {
            pinned
                .type_of(find(&model, name))
                .shape()
                .and_then(|shape| {
                    shape
                        .iter()
                        .map(|size| size.fixed())
                        .collect::<Option<Vec<_>>>()
                })
        };
        // Expressions are promised for models that run, and in which no tensor is empty.
        if (0..=5).any(|at| numbers(&format!("v{at}")).is_none_or(|shape| shape.contains(&0))) {
            continue;
        }
        for name in (1..=5).map(|at| format!("v{at}")) {
            let found = model.shapes().type_of(find(&model, &name));
            for (size, number) in found.shape().unwrap().iter().zip(numbers(&name).unwrap()) {
                let value = evaluate(size, &|axis| {
                    sizes[usize::from(axis.as_bytes()[0] - b'a')] as i64
                });
                assert!(
                    value.is_none_or(|value| value == number as i64),
                    "{found} at {sizes:?} is not {number}"
                );
                compared += usize::from(value.is_some());
            }
        }
    }
    assert!(compared > 1500, "only {compared} sizes were compared");
}

#[test]
fn a_conflict_is_reported_once_with_both_origins() {
    let model = Loader::new()
        .axis("length", 600)
        .load_path("assets/tagger.onnx")
        .unwrap();
    let [problem] = model.shapes().problems() else {
        panic!("{:?}", model.shapes())
    };
    assert_eq!(model.node(problem.node().unwrap()).label(), "/embed/Add");
    assert!(
        problem
            .message()
            .contains("600 is axis 1 (length) of the input tokens"),
        "{}",
        problem.message()
    );
    assert!(
        problem
            .message()
            .contains("512 is axis 0 of the stored tensor embed.positions"),
        "{}",
        problem.message()
    );
}

#[test]
fn a_baked_axis_names_its_constant_and_size() {
    let findings = |nodes: Vec<Message>, target: &[i64]| {
        let model = load(
            graph(&["x=b,s,384", "one=1,1,1"], nodes, &["y"]).bytes(5, vector("target", target)),
        );
        model
            .shapes()
            .problems()
            .iter()
            .map(|problem| {
                format!(
                    "{} {}",
                    problem.code(),
                    problem.message().split(", although").next().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    let reshape = || vec![node("Reshape x target > y")];
    assert_eq!(
        findings(reshape(), &[1, 128, 12, 32]),
        ["baked-axis Reshape: the constant target = [1,128,12,32] pins b*s to 128"]
    );
    assert_eq!(
        findings(reshape(), &[-1, 128, 12, 32]),
        ["baked-axis Reshape: the constant target = [-1,128,12,32] pins s to 128"]
    );
    assert_eq!(
        findings(
            vec![node("Expand one target > e"), node("Add x e > y")],
            &[1, 128, 1]
        ),
        ["baked-axis Expand: the constant target = [1,128,1] pins s to 128"]
    );
    for harmless in [&[0, 0, 12, 32][..], &[-1, 384], &[0, -1, 64]] {
        assert_eq!(findings(reshape(), harmless), [""; 0]);
    }
}

#[test]
fn derived_and_unnamed_axes_follow_and_can_be_set() {
    let model = load(graph(
        &["x=past,s", "mask=past + s", "image=?,-1"],
        [node("NonZero x > found"), node("Transpose found > y")],
        &["y"],
    ));
    assert_eq!(
        inferred(
            &model,
            Overrides::new().axis("past", 3).axis("s", "2*n"),
            "mask"
        ),
        "f32 [2*n + 3]"
    );
    assert_eq!(
        inferred(&model, Overrides::new().axis("image_dim1", 5), "image"),
        "f32 [image_dim0, 5]"
    );
    assert_eq!(
        ["found", "y"].map(|name| inferred(&model, Overrides::new(), name)),
        ["i64 [2, ?1]", "i64 [?1, 2]"]
    );
}

#[test]
fn declared_shapes_stand_in_for_an_unknown_operator_until_they_are_stale() {
    let nodes = [
        node("my:Op x > named"),
        node("my:Op x > baked"),
        node("Neg x > beside"),
        node("Reshape x gone > unread"),
    ];
    let declared = ["named=n,16", "baked=1,16", "beside=9,9", "unread=n,2,4"].map(value);
    let model = load(
        graph(&["x=n,8"], nodes, &[])
            .each(13, declared)
            .bytes(5, external(tensor("gone", 7, &[3]), "gone.bin")),
    );
    let all = |overrides: Overrides| {
        ["named", "baked", "beside", "unread"].map(|name| inferred(&model, overrides.clone(), name))
    };
    assert_eq!(
        all(Overrides::new()),
        ["f32 [n, 16]", "f32 1x16", "f32 [n, 8]", "f32 [n, 2, 4]"]
    );
    assert_eq!(
        all(Overrides::new().axis("n", 4)),
        ["f32 4x16", "f32 [?1, ?2]", "f32 4x8", "f32 4x2x4"]
    );
    assert_eq!(
        all(Overrides::new().shape("x", [4, 3]))[..3],
        ["f32 [...]", "f32 [...]", "f32 4x3"]
    );
    assert_eq!(
        ["named", "beside"].map(|name| model.shapes().is_declared(find(&model, name))),
        [true, false]
    );
}

#[test]
fn a_function_has_shapes_for_each_call() {
    let model = Loader::new()
        .load_path("tests/fixtures/shapes/control.onnx")
        .unwrap();
    let types: Vec<_> = model
        .shapes()
        .calls()
        .map(|call| call.type_of(find(&model, "v")).to_string())
        .collect();
    assert_eq!(types, ["f32 [2*s, b]", "f32 [2*s, 2*b]"]);
}

#[test]
fn a_conflict_in_a_loop_counts_only_as_far_as_the_loop_runs() {
    let severities = |trips: &str| {
        let body = graph(&["i", "go", "v"], [node("Add v other > w")], &["go", "w"]);
        let looped = node(&format!("Loop {trips} _ x > y")).with("body", subgraph(body));
        let model = load(
            graph(&["x=2", "other=3", "some"], [looped], &["y"])
                .each(5, [vector("none", &[0]), vector("two", &[2])]),
        );
        model
            .shapes()
            .problems()
            .iter()
            .map(|problem| problem.severity().name())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        ["none", "some", "two"].map(severities),
        ["", "warning", "error"]
    );
}

#[test]
fn an_axis_name_in_a_body_says_nothing_about_the_graph_outside() {
    let text = r#"<ir_version: 10, opset_import: ["" : 17, "acme" : 1]>
        g (float[batch, 4] x) => (float[batch, 4] y) {
          y = acme.Search <body = b (float[batch, 4] rows) => (float[batch, 4] next) { next = Neg(rows) }> (x)
        }"#;
    let model = Loader::new().load_bytes(text).unwrap();
    let two = || Overrides::new().axis("batch", 2);
    assert_eq!(inferred(&model, two(), "y"), "f32 2x4");
    assert!(inferred(&model, two(), "next").starts_with("f32 [?"));
}

/// Two sizes depend on data, and a third only while `n` is free.
const WITH_OPEN_SIZES: &str = r#"<ir_version: 10, opset_import: ["" : 18]>
    g (float[1, n] x) => (int64[?, ?] pairs) <float[2] scales = {1, 0.3}> {
      small = Resize(x, "", scales)
      found = NonZero(small)
      pairs = Concat<axis = 1>(found, found)
      distinct, first = Unique(x)
    }"#;

#[test]
fn a_size_that_depends_on_data_keeps_its_number_and_can_be_set() {
    let model = Loader::new().load_bytes(WITH_OPEN_SIZES).unwrap();
    let set = |name: &str, size: &str| Overrides::new().axis(name, size);
    assert_eq!(inferred(&model, Overrides::new(), "pairs"), "i64 [2, 2*?2]");
    assert_eq!(inferred(&model, set("n", "10"), "pairs"), "i64 [2, 2*?2]");
    assert_eq!(
        inferred(&model, set("?2", "5").axis("n", 10), "pairs"),
        "i64 2x10"
    );
    assert_eq!(
        inferred(&model, set("?2", "hits"), "pairs"),
        "i64 [2, 2*hits]"
    );
    assert_eq!(inferred(&model, set("?3", "n - 1"), "first"), "i64 [n - 1]");
    let refusal = model.infer(&set("?9", "1")).unwrap_err().to_string();
    assert!(
        refusal.contains("no size ?9") && refusal.contains("?1, ?2, ?3"),
        "{refusal}"
    );
}

#[test]
fn a_supposed_size_is_not_written_into_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.onnx");
    let model = Loader::new()
        .axis("?2", 5)
        .load_bytes(WITH_OPEN_SIZES)
        .unwrap();
    model
        .save(&path, &onnxtui::SaveOptions::new().all_shapes(true))
        .unwrap();
    let saved = Loader::new().load_path(&path).unwrap();
    assert_eq!(
        find(&saved, "pairs").declared_type().unwrap().to_string(),
        "i64 [2, ?]"
    );
}
