//! Random graphs return the same before and after, at every size.

use fastrand::Rng;
use hashbrown::HashMap;

use super::compute::{Array, kernels, read};
use super::simplify;
use crate::base::text::join;
use crate::ir::{DType, Model};
use crate::trees::pipeline::{Operands, Prepared};
use crate::{Loader, Overrides};

/// The batch and the length at which each graph is run.
const SIZES: [[usize; 2]; 3] = [[2, 3], [1, 1], [5, 2]];

/// One size of a value, at each of [`SIZES`].
type Sizes = [usize; SIZES.len()];

#[derive(Clone)]
struct Made {
    name: String,
    shape: Vec<Sizes>,
}

/// Writes a graph in ONNX's text syntax, from the idioms that exporters leave behind.
struct Writer {
    rng: Rng,
    lines: Vec<String>,
    made: Vec<Made>,
}

impl Writer {
    fn node(&mut self, call: &str) -> String {
        let name = format!("v{}", self.lines.len());
        self.lines.push(format!("{name} = {call}"));
        name
    }

    fn list(&mut self, items: &[i64]) -> String {
        self.node(&format!(
            "Constant<value = int64[{}] {{{}}}>()",
            items.len(),
            join(items, ", ")
        ))
    }

    /// The sizes of `of`, as an exporter computes them: some from its shape, and some as they were.
    fn size(&mut self, of: &Made, axis: usize) -> String {
        match of.shape[axis] {
            [a, b, c] if a == b && b == c && self.rng.bool() => self.list(&[a as i64]),
            _ if self.rng.bool() => self.node(&format!(
                "Shape<start = {axis}, end = {}>({})",
                axis + 1,
                of.name
            )),
            _ => {
                let [shape, index] = [
                    self.node(&format!("Shape({})", of.name)),
                    self.list(&[axis as i64]),
                ];
                self.node(&format!("Gather({shape}, {index})"))
            }
        }
    }

    fn reshape(&mut self, input: &Made, axis: usize) -> (String, Vec<Sizes>) {
        let mut shape = input.shape.clone();
        let mut sizes: Vec<_> = (0..shape.len())
            .map(|axis| self.size(input, axis))
            .collect();
        if axis > 0 && self.rng.bool() {
            let [size, gone] = [sizes.remove(axis), sizes.remove(axis - 1)];
            let merged = if self.rng.bool() {
                self.list(&[-1])
            } else {
                self.node(&format!("Mul({size}, {gone})"))
            };
            sizes.insert(axis - 1, merged);
            let removed = shape.remove(axis);
            shape[axis - 1] = std::array::from_fn(|at| shape[axis - 1][at] * removed[at]);
        } else {
            let other = self.rng.usize(..shape.len());
            sizes.swap(axis, other);
            shape.swap(axis, other);
        }
        let target = self.node(&format!("Concat<axis = 0>({})", sizes.join(", ")));
        (format!("Reshape({}, {target})", input.name), shape)
    }

    fn slice(&mut self, input: &Made, axis: usize) -> (String, Vec<Sizes>) {
        let (start, end, step) = [
            (0, 99, 1),
            (0, 1, 1),
            (-1, 99, 1),
            (-1, -99, -1),
            (0, 99, 2),
        ][self.rng.usize(..5)];
        let mut shape = input.shape.clone();
        shape[axis] = shape[axis]
            .map(|len| crate::base::index::slice_bounds(start, end, step, len as i64).1 as usize);
        let bounds = [start, end, axis as i64, step].map(|item| self.list(&[item]));
        (
            format!("Slice({}, {})", input.name, bounds.join(", ")),
            shape,
        )
    }

    fn step(&mut self) {
        let newest = self.made.len().saturating_sub(3);
        let input = self.made[self.rng.usize(newest..self.made.len())].clone();
        let Made { name, shape } = &input;
        let axis = self.rng.usize(..shape.len());
        let mut new = shape.clone();
        let (call, shape) = match self.rng.u8(..13) {
            0 => (
                format!(
                    "{}({name})",
                    ["Identity", "Neg", "Abs"][self.rng.usize(..3)]
                ),
                new,
            ),
            1 | 2 => self.reshape(&input, axis),
            3 | 4 => self.slice(&input, axis),
            5 | 6 => {
                let mut order: Vec<_> = (0..shape.len()).collect();
                self.rng.shuffle(&mut order);
                (
                    format!("Transpose<perm = [{}]>({name})", join(&order, ", ")),
                    order.iter().map(|&axis| shape[axis]).collect(),
                )
            }
            7 if shape.len() < 5 => {
                new.insert(axis, [1; 3]);
                (
                    format!("Unsqueeze({name}, {})", self.list(&[axis as i64])),
                    new,
                )
            }
            8 if shape[axis].iter().all(|&size| size < 9) => {
                new[axis] = new[axis].map(|size| 2 * size);
                let twin = self.node(&format!("Neg({name})"));
                (format!("Concat<axis = {axis}>({name}, {twin})"), new)
            }
            9 => {
                let to = [1, 6, 9, 10, 11][self.rng.usize(..5)];
                let between = self.node(&format!("Cast<to = {to}>({name})"));
                (format!("Cast<to = 1>({between})"), new)
            }
            10 => {
                let sizes = self.node(&format!("Shape({name})"));
                let filling = self.rng.u8(..3);
                let filled = self.node(&format!(
                    "ConstantOfShape<value = float[1] {{{filling}}}>({sizes})"
                ));
                (
                    format!("{}({name}, {filled})", ["Add", "Mul"][self.rng.usize(..2)]),
                    new,
                )
            }
            _ => {
                let number = ["0.0", "1.0", "2.5"][self.rng.usize(..3)];
                let constant = self.node(&format!("Constant<value_float = {number}>()"));
                let operands = if self.rng.bool() {
                    [name, &constant]
                } else {
                    [&constant, name]
                };
                (
                    format!(
                        "{}({})",
                        ["Add", "Mul", "Sub"][self.rng.usize(..3)],
                        join(operands, ", ")
                    ),
                    new,
                )
            }
        };
        let name = self.node(&call);
        self.made.push(Made { name, shape });
    }
}

fn random_graph(seed: u64) -> String {
    let x = Made {
        name: "x".into(),
        shape: vec![
            SIZES.map(|[batch, _]| batch),
            SIZES.map(|[_, length]| length),
            [4; 3],
        ],
    };
    let w = Made {
        name: "w".into(),
        shape: vec![[2; 3], [3; 3]],
    };
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        lines: Vec::new(),
        made: vec![w, x],
    };
    (0..14).for_each(|_| writer.step());
    let outputs = writer.made.iter().rev().step_by(3).take(4);
    let outputs = outputs.map(|made| {
        format!(
            "float[{}] {}",
            vec!["?"; made.shape.len()].join(", "),
            made.name
        )
    });
    format!(
        "<ir_version: 10, opset_import: [\"\": 18]>\ng (float[batch, length, 4] x) => ({}) \
         <float[2, 3] w = {{1.5, -2, 0, 7, 0.25, 3}}> {{\n{}\n}}",
        join(outputs, ", "),
        writer.lines.join("\n")
    )
}

fn outputs(model: &Model, [batch, length]: [usize; 2]) -> Vec<(String, Array)> {
    let graph = model.main_graph();
    let numbers = (0..batch * length * 4).map(|at| at as f64 * 0.37 - 2.0);
    let mut values: HashMap<_, _> = model
        .weights()
        .map(|(value, tensor)| (value.id(), read(tensor).unwrap()))
        .collect();
    values.insert(
        graph.inputs().next().unwrap().id(),
        Array::floats(DType::Float32, vec![batch, length, 4], numbers),
    );
    for node in graph.nodes().filter(|node| node.inputs().len() > 0) {
        let inputs = node.input_ids().iter().map(|id| values.get(id)).collect();
        let operands = Operands {
            node,
            inputs,
            ensemble: None,
            prepared: &Prepared::default(),
        };
        let results = kernels::find(node).unwrap()(&operands).unwrap();
        values.extend(node.output_ids().iter().copied().zip(results));
    }
    graph
        .outputs()
        .map(|output| (output.name().into(), values[&output.id()].clone()))
        .collect()
}

#[test]
fn a_simplified_graph_returns_the_same() {
    let (mut nodes_before, mut nodes_after) = (0, 0);
    for seed in 0..120 {
        let text = random_graph(seed);
        let model = Loader::new().load_bytes(text.as_str()).unwrap();
        let free = simplify(&model, &Overrides::new()).unwrap().model;
        for sizes in SIZES {
            assert_eq!(
                outputs(&free, sizes),
                outputs(&model, sizes),
                "at {sizes:?} in\n{text}"
            );
        }
        let [batch, length] = SIZES[seed as usize % SIZES.len()];
        let pinned = simplify(
            &model,
            &Overrides::new()
                .axis("batch", batch as u64)
                .axis("length", length as u64),
        )
        .unwrap();
        assert_eq!(
            outputs(&pinned.model, [batch, length]),
            outputs(&model, [batch, length]),
            "pinned in\n{text}"
        );
        assert!(
            simplify(&free, &Overrides::new())
                .unwrap()
                .tally
                .0
                .is_empty(),
            "a second time finds more in\n{text}"
        );
        nodes_before += model.node_id_count();
        nodes_after += free.node_id_count();
    }
    assert!(
        3 * nodes_after < nodes_before,
        "{nodes_after} of {nodes_before} nodes are left"
    );
}
