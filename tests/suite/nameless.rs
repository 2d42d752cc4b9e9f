//! Structure that is found from the graph alone. Each network is built from known parts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::run;

/// A graph in ONNX's text form. Each node is named after its result.
#[derive(Default)]
struct Net {
    weights: Vec<String>,
    nodes: Vec<String>,
}

impl Net {
    fn constant(&mut self, dims: &[usize], number: f64) -> String {
        let name = format!("w{}", self.weights.len());
        let elements = vec![format!("{number:?}"); dims.iter().product()].join(",");
        let shape = format!("{dims:?}").replace("[]", "");
        self.weights
            .push(format!("float{shape} {name} = {{{elements}}}"));
        name
    }

    /// An operand that is a number stands for a stored scalar.
    fn op(&mut self, operator: &str, operands: &[&str]) -> String {
        let operand = |text: &&str| match text.parse() {
            Ok(number) => self.constant(&[], number),
            Err(_) => text.to_string(),
        };
        let operands = Vec::from_iter(operands.iter().map(operand)).join(", ");
        let name = format!("v{}", self.nodes.len());
        self.nodes
            .push(format!("[{name}] {name} = {operator}({operands})"));
        name
    }

    /// Each step reads the one before as `_`, and `x` as `x`.
    fn chain(&mut self, x: &str, steps: &str) -> String {
        let mut results = vec![x.to_owned()];
        for step in steps.split("; ") {
            let (operator, operands) = step.split_once(" of ").unwrap();
            let operand = |word: &str| match (word, word.strip_prefix('#')) {
                ("_", _) => results[results.len() - 1].clone(),
                ("x", _) => x.to_owned(),
                (_, Some(step)) => results[step.parse::<usize>().unwrap()].clone(),
                _ => word.to_owned(),
            };
            let operands = Vec::from_iter(operands.split(' ').map(operand));
            results.push(self.op(
                operator,
                &Vec::from_iter(operands.iter().map(String::as_str)),
            ));
        }
        results.pop().unwrap()
    }

    fn conv(&mut self, x: &str, [from, to]: [usize; 2], stride: usize) -> String {
        let weight = self.constant(&[to, from, 1, 1], 1.0);
        let result = self.op(
            &format!("Conv<strides = [{stride}, {stride}]>"),
            &[x, &weight],
        );
        self.op("Relu", &[&result])
    }

    fn linear(&mut self, x: &str, [from, to]: [usize; 2]) -> String {
        let (weight, bias) = (self.constant(&[from, to], 1.0), self.constant(&[to], 0.0));
        self.chain(x, &format!("MatMul of x {weight}; Add of _ {bias}"))
    }

    fn residual(&mut self, x: &str, width: usize) -> String {
        let wide = self.conv(x, [width, 2 * width], 1);
        let narrow = self.conv(&wide, [2 * width, width], 1);
        self.op("Add", &[x, &narrow])
    }

    fn text(&self, shape: &str, output: &str) -> Vec<u8> {
        let (weights, nodes) = (self.weights.join(", "), self.nodes.join("\n"));
        let weights = if weights.is_empty() {
            weights
        } else {
            format!("<{weights}>")
        };
        format!(
            "<ir_version: 10, opset_import: [\"\": 17]>\n\
             g (float[{shape}] x, float[{shape}] y) => (float[] {output}) {weights} {{ {nodes} }}"
        )
        .into_bytes()
    }

    fn tree(&self, output: &str) -> Value {
        run(&["tree", "-", "--json"], &self.text("1, 2, 32, 32", output)).json()
    }

    fn outline(&self, shape: &str, output: &str, depth: &str) -> String {
        run(&["tree", "-", "--depth", depth], &self.text(shape, output)).out
    }
}

fn classes(tree: &Value) -> Vec<&str> {
    let scopes = tree["scopes"].as_array().unwrap().iter();
    scopes.filter_map(|scope| scope["class"].as_str()).collect()
}

fn has_rows(text: &str, rows: &[&str]) {
    let mut lines = text.lines();
    for row in rows {
        assert!(lines.any(|line| line.contains(row)), "no {row} in\n{text}");
    }
}

#[test]
fn a_function_is_known_by_what_it_computes() {
    const MEAN: &str = "ReduceMean<axes = [-1]>";
    let rms = format!("Mul of x x; {MEAN} of _; Add of _ 1e-5; Sqrt of _; Div of x _");
    let layer_norm = |second: &str| {
        format!("{MEAN} of x; Sub of x _; Pow of _ 2; {second} of _; Sqrt of _; Div of #2 _")
    };
    let cases: [(&str, &[&str]); 13] = [
        ("Sigmoid of x; Mul of _ x", &["SiLU"]),
        (
            "Identity of x; Sigmoid of _; Cast<to = 1> of _; Mul of x _",
            &["SiLU"],
        ),
        ("Sigmoid of y; Mul of _ x; Add of _ x", &[]),
        ("Mul of x 1.702; Sigmoid of _; Mul of _ x", &["QuickGELU"]),
        (
            "Add of x 3; Clip of _ 0 6; Mul of x _; Div of _ 6",
            &["HardSwish"],
        ),
        ("Add of x 2; Clip of _ 0 6; Mul of x _; Div of _ 6", &[]),
        (
            "Div of x 1.4142; Erf of _; Add of 1 _; Mul of x 0.5; Mul of #3 _",
            &["GELU"],
        ),
        ("Softplus of x; Tanh of _; Mul of x _", &["Mish"]),
        // The Sigmoid is read from outside, so it cannot be folded away.
        ("Sigmoid of x; Mul of _ x; Concat<axis = 0> of _ #1", &[]),
        (&rms, &["RMSNorm"]),
        (&rms.replace(MEAN, "ReduceSum"), &[]),
        (&layer_norm(MEAN), &["LayerNorm"]),
        (&layer_norm("ReduceMean<axes = [1]>"), &["RMSNorm"]),
    ];
    for (steps, expected) in cases {
        let mut net = Net::default();
        let output = net.chain("x", steps);
        assert_eq!(classes(&net.tree(&output)), expected, "{steps}");
    }
}

#[test]
fn two_results_of_one_node_are_not_one_value() {
    let mut net = Net::default();
    net.nodes.push("a, b = Split<axis = 1>(x)".into());
    let output = net.chain("a", "Sigmoid of b; Mul of x _");
    assert_eq!(classes(&net.tree(&output)), [""; 0]);
}

#[test]
fn a_convolutional_network_falls_into_stages_and_repeated_blocks() {
    let mut net = Net::default();
    let mut x = "x".to_owned();
    let mut ends = Vec::new();
    for width in 2..6 {
        x = net.conv(&x, [width, width + 1], 2);
        x = net.conv(&x, [width + 1, width + 1], 1);
        for _ in 0..3 {
            x = net.residual(&x, width + 1);
        }
        ends.push(x.clone());
    }
    let scales = "float[4] scales = {1, 1, 2, 2}";
    net.weights.push(scales.into());
    x = net.chain(
        &x,
        &format!("Resize of x  scales; Concat<axis = 1> of _ {}", ends[2]),
    );
    x = net.conv(&x, [11, 1], 1);
    has_rows(
        &net.outline("1, 2, 32, 32", &x, "2"),
        &[
            "Convolutional, 33 layers deep, 12 residual sums, 1 skip connection",
            "stage.0",
            "Conv 1×1 /2 + Relu",
            "block.0 … 2  ×3",
            "stage.3",
            "stage.4",
            "Resize",
            "inferred from the graph",
        ],
    );
}

#[test]
fn a_transformer_falls_into_layers_that_begin_with_their_attention() {
    let mut net = Net::default();
    let mask = net.chain("y", "Sub of 1 x; Mul of _ -1e4");
    let mut x = net.linear("x", [4, 4]);
    let norm = |net: &mut Net, x: &str| {
        let scale = net.constant(&[4], 1.0);
        net.op("LayerNormalization", &[x, &scale])
    };
    for _ in 0..3 {
        let normed = norm(&mut net, &x);
        let [q, k, v] = [(); 3].map(|()| net.linear(&normed, [4, 4]));
        let steps = format!(
            "Transpose<perm = [0, 2, 1]> of {k}; MatMul of {q} _; Add of _ {mask}; Softmax of _; MatMul of _ {v}"
        );
        let mixed = net.chain(&x, &steps);
        let projected = net.linear(&mixed, [4, 4]);
        x = net.op("Add", &[&x, &projected]);
        let normed = norm(&mut net, &x);
        let wide = net.linear(&normed, [4, 8]);
        let wide = net.op("Relu", &[&wide]);
        let narrow = net.linear(&wide, [8, 4]);
        x = net.op("Add", &[&x, &narrow]);
    }
    x = norm(&mut net, &x);
    has_rows(
        &net.outline("1, 4, 4", &x, "4"),
        &[
            "Transformer, 3 layers, width 4",
            "layer.0 … 2  ×3",
            "Attention",
            "query",
            "key",
            "value",
            "output",
            "Linear 4×8 + Relu",
            "layer.1 … 2  ×2",
            "LayerNormalization",
        ],
    );
}

#[test]
fn dots_and_semicolons_in_names_are_understood() {
    let scope_of_first = |name: fn(usize) -> String| {
        let mut net = Net::default();
        let output = net.chain("x", &["Neg of _"; 8].join("; "));
        for (at, node) in net.nodes.iter_mut().enumerate() {
            *node = node.replace(&format!("[v{at}]"), &format!("[\"{}\"]", name(at)));
        }
        net.tree(&output)["nodes"][0]["scope"].to_string()
    };
    let dotted = scope_of_first(|at| format!("trunk.blocks.{}.Neg_{at}", at / 2));
    assert_eq!(dotted, r#"["trunk","blocks.0"]"#);
    assert_eq!(scope_of_first(|at| format!("p2o.Neg.{at}")), "[]");
    assert_eq!(scope_of_first(|at| format!("relu_{at}.tmp_0")), "[]");
    assert_eq!(
        scope_of_first(|at| format!("a/Neg_{at};b/c/Neg")),
        r#"["a"]"#
    );
}

/// No path leaves a scope and comes back, and no node is lost, however the graph is wired.
#[test]
fn scopes_are_convex_in_any_graph() {
    let mut rng = fastrand::Rng::with_seed(31);
    for _ in 0..60 {
        let mut net = Net::default();
        let mut values = vec!["x".to_owned(), "y".to_owned()];
        for _ in 0..rng.usize(5..80) {
            let mut pick = || {
                let reach = if rng.u8(..4) == 0 { values.len() } else { 2 };
                values[values.len() - 1 - rng.usize(..reach)].clone()
            };
            let (a, b) = (pick(), pick());
            values.push(match rng.u8(..12) {
                0..3 => net.conv(&a, [2, 2], rng.usize(1..3)),
                3 => net.linear(&a, [2, 2]),
                4 => net.residual(&a, 2),
                5 => net.chain(&a, "Sigmoid of x; Mul of x _"),
                6 => net.chain(&a, "QuantizeLinear of x 0.1; DequantizeLinear of _ 0.1"),
                7 => net.chain(
                    &a,
                    &format!("MatMul of x {b}; Softmax of _; MatMul of _ {b}"),
                ),
                8 => net.op(
                    ["Transpose", "Identity", "GlobalAveragePool"][rng.usize(..3)],
                    &[&a],
                ),
                _ => net.op(
                    ["Add", "Mul", "Concat<axis = 1>"][rng.usize(..3)],
                    &[&a, &b],
                ),
            });
        }
        let tree = net.tree(&values[values.len() - 1]);
        let nodes = tree["nodes"].as_array().unwrap();
        assert_eq!(nodes.len(), net.nodes.len());

        let mut above: Vec<BTreeSet<usize>> = Vec::new();
        let mut members = BTreeMap::<String, BTreeSet<usize>>::new();
        for (at, (line, node)) in net.nodes.iter().zip(nodes).enumerate() {
            let operands = line.split_once('(').unwrap().1.split([',', ' ', ')']);
            let sources = operands.filter_map(|name| name.strip_prefix('v')?.parse::<usize>().ok());
            let all = sources.flat_map(|source| above[source].iter().copied().chain([source]));
            above.push(all.collect());
            let path = node["scope"].as_array().unwrap();
            for depth in 1..=path.len() {
                members
                    .entry(format!("{:?}", &path[..depth]))
                    .or_default()
                    .insert(at);
            }
        }
        for (scope, inside) in &members {
            let mut upstream = inside.iter().flat_map(|&node| &above[node]);
            let stray =
                upstream.find(|&&it| !inside.contains(&it) && !above[it].is_disjoint(inside));
            assert_eq!(stray, None, "{scope} in\n{}", net.nodes.join("\n"));
        }
    }
}
