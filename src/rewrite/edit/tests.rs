use super::{Edit, Editor};
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::ir::{DType, Graph, Model, Value};
use crate::rewrite::write::declared;
use crate::{LoadedModel, Loader};

const MODEL: &str = r#"<ir_version: 10, opset_import: ["": 18]>
g (float[n, 2] x, float[2] k, float[2] m, bool flag) => (float[n, 2] y, float[2, n] z, float[2] w)
<float[2] bias = {1, 2}, float[n, 2] b, float[2, n] t, float[2, n] u> {
    [A] a = Relu(x)  [B] b = Abs(a)  [C] c = Add(b, k)  [D] d, mask = Dropout(c)  [E] e = Neg(d)
    [Y] y = Mul(e, bias)  [T] t = Transpose(y)  [U] u = Tanh(t)  [Z] z = Exp(u)
    [W] w = If(flag) <then_branch = one () => (float[2] p) { [O] o = Sin(m)  [P] p = Add(o, k) },
                      else_branch = two () => (float[2] q) { [Q] q = Cos(bias) }>
}"#;
const NODES: [&str; 12] = ["A", "B", "C", "D", "E", "Y", "T", "U", "Z", "O", "P", "Q"];
const VALUES: [&str; 19] = [
    "x",
    "k",
    "m",
    "bias",
    "a",
    "b",
    "c",
    "d",
    "mask",
    "e",
    "y",
    "t",
    "u",
    "z",
    "w",
    "new",
    "newer",
    "x_float32",
    "y_float32",
];

/// An edit that goes by names, as on the command line.
fn edit(seed: u64, editor: &Editor) -> Result<Edit> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let value = VALUES[rng.usize(..VALUES.len())];
    let other = VALUES[rng.usize(..VALUES.len())];
    let label = NODES[rng.usize(..NODES.len())];
    let main = editor.subject().main_graph().id();
    let node = || {
        let (origin, ids) = editor.origin();
        let id = origin.nodes_labelled(label)[0].id();
        let found = ids.map_or(Some(id), |ids| ids.node(id));
        found.ok_or_else(|| Error::input("it is removed"))
    };
    Ok(match rng.usize(..14) {
        0..3 => Edit::remove(node()?),
        3 => Edit::add_output(value),
        4 => Edit::remove_output(value),
        5 | 6 => Edit::input_type(value, DType::Float64),
        7 | 8 => Edit::output_type(value, DType::Float64),
        9 => Edit::bind(value, "[3, 4]"),
        10 => Edit::rename(main, value, other),
        11 => Edit::input(node()?, 0, value),
        12 if label != "D" => Edit::op_type(node()?, "Identity"),
        _ => Edit::constant(main, value, "[5, 6]"),
    })
}

/// What would be saved, but for the order of the nodes.
fn described(edited: &LoadedModel) -> Vec<String> {
    let model: Model = declared(edited, edited.overrides()).unwrap().model;
    let graph = model.main_graph();
    let typed = |value: Value<'_>| format!("{}: {:?}", value.name(), value.declared_type());
    let mut lines: Vec<_> = model
        .graphs()
        .flat_map(Graph::nodes)
        .map(|node| {
            let results = join(node.writes().map(Value::name), " ");
            let arguments = join(node.inputs().map(|port| port.value().name()), " ");
            format!("{results} = {}({arguments})", node.op_type())
        })
        .collect();
    let weights = model.weights();
    lines.extend(
        weights.map(|(value, tensor)| format!("{} {:?}", value.name(), tensor.elements(0..2))),
    );
    lines.sort();
    lines.extend(graph.inputs().chain(graph.outputs()).map(typed));
    lines
}

#[test]
fn edits_that_are_made_together_give_what_they_give_one_by_one() {
    let loader = Loader::new().axis("n", 3);
    let models = [Loader::new(), loader].map(|loader| loader.load_bytes(MODEL).unwrap());
    for round in 0..300 {
        let model = &models[round as usize % 2];
        let mut single = model.edit().unwrap();
        let mut seeds = Vec::new();
        let mut refused = None;
        for seed in 100 * round..100 * round + 16 {
            match edit(seed, &single).and_then(|edit| single.apply(edit)) {
                Ok(_) => seeds.push(seed),
                Err(error) => refused = Some((seeds.len(), seed, error)),
            }
        }
        let together = |seeds: &[u64]| {
            let mut editor = model.edit().unwrap();
            let made = editor.apply_all(seeds.len(), &|at, editor| edit(seeds[at], editor));
            made.map(|_| editor)
                .map_err(|failure| (failure.index, failure.cause))
        };
        let words = join(single.words(), " ");
        let mut batched = together(&seeds).unwrap();
        for _ in 0..2 {
            let [found, expected] = [&batched, &single].map(|editor| editor.model().unwrap());
            assert_eq!(described(&found), described(&expected), "{words}");
            batched.undo();
            single.undo();
        }
        if let Some((index, seed, error)) = refused {
            seeds.insert(index, seed);
            assert_eq!(together(&seeds).err(), Some((index, error)), "{words}");
        }
    }
}

#[test]
fn many_edits_build_the_model_once() {
    const COUNT: usize = 20;
    let list = |item: &dyn Fn(usize) -> String| join((0..COUNT).map(item), ", ");
    let layer = |at| {
        format!(
            "[A{at}] a{at} = Add(x{at}, k{at}) [B{at}] b{at} = Abs(a{at}) [C{at}] c{at} = Neg(b{at}) \
             [D{at}] d{at} = Exp(c{at}) [Y{at}] y{at} = Sin(d{at}) [Z{at}] z{at} = Cos(a{at})"
        )
    };
    let text = format!(
        r#"<ir_version: 10, opset_import: ["": 18]> g ({}) => ({}) {{ {} }}"#,
        list(&|at| format!("float[1] x{at}, float[1] k{at}")),
        list(&|at| format!("float[1] y{at}, float[1] z{at}")),
        join((0..COUNT).map(layer), " ")
    );
    let model = Loader::new().load_bytes(text).unwrap();
    let node = |name: String| model.nodes_labelled(&name)[0].id();
    let edits_of = |at| {
        [
            Edit::input_type(format!("x{at}"), DType::Float16),
            Edit::rename(model.main_graph().id(), format!("x{at}"), format!("in{at}")),
            Edit::bind(format!("k{at}"), "1"),
            Edit::add_output(format!("a{at}")),
            Edit::output_type(format!("a{at}"), DType::Float16),
            Edit::remove_output(format!("z{at}")),
            Edit::remove(node(format!("Z{at}"))),
            Edit::remove(node(format!("Y{at}"))),
            Edit::remove(node(format!("D{at}"))),
            Edit::remove(node(format!("B{at}"))),
            Edit::op_type(node(format!("C{at}")), "Tanh"),
        ]
    };
    let edits: Vec<_> = (0..COUNT).flat_map(edits_of).collect();
    let mut editor = model.edit().unwrap();
    let made = editor.apply_all::<Error>(edits.len(), &|at, _| Ok(edits[at].clone()));
    assert!(made.is_ok());
    assert!(editor.records.iter().all(|record| record.stage == 0));
    let lines = described(&editor.model().unwrap());
    for line in [
        "y7 = Tanh(a7_float32)",
        "a7_float32 = Add(x7_float32 k7)",
        "x7_float32 = Cast(in7)",
    ] {
        assert!(
            lines.iter().any(|found| found == line),
            "{line} in {lines:?}"
        );
    }
}
