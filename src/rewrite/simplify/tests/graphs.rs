//! Writes random graphs from the idioms that exporters leave behind.

use fastrand::Rng;

use crate::base::text::join;

/// The batch and the length at which each graph must run.
pub const SIZES: [[usize; 2]; 3] = [[2, 3], [1, 1], [5, 2]];

/// One size of a value, at each of [`SIZES`].
type Sizes = [usize; SIZES.len()];

#[derive(Clone)]
struct Made {
    name: String,
    shape: Vec<Sizes>,
}

/// Writes one graph in ONNX's text syntax.
struct Writer {
    /// It sets the names of a body apart from those around it.
    prefix: String,
    rng: Rng,
    lines: Vec<String>,
    made: Vec<Made>,
}

impl Writer {
    fn node(&mut self, call: &str) -> String {
        let name = format!("{}{}", self.prefix, self.lines.len());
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

    /// Any value so far that has this shape, which may come from the other input.
    fn alike(&mut self, shape: &[Sizes]) -> Made {
        let alike: Vec<_> = self
            .made
            .iter()
            .filter(|made| made.shape == shape)
            .collect();
        alike[self.rng.usize(..alike.len())].clone()
    }

    /// A size as an exporter computes it: from the shape of some value, or as it was.
    fn size(&mut self, of: &Made, axis: usize) -> String {
        let of = &self.alike(&of.shape);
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
            (-2, 99, 1),
        ][self.rng.usize(..6)];
        let mut shape = input.shape.clone();
        shape[axis] = shape[axis]
            .map(|len| crate::base::index::slice_bounds(start, end, step, len as i64).1 as usize);
        let bounds = [start, end, axis as i64, step].map(|item| self.list(&[item]));
        (
            format!("Slice({}, {})", input.name, bounds.join(", ")),
            shape,
        )
    }

    /// A size that is scaled as a float and rounded, as for a Resize.
    fn scaled_size(&mut self, input: &Made, axis: usize) -> String {
        let size = self.size(input, axis);
        let size = self.node(&format!("Cast<to = 1>({size})"));
        let number = self.rng.u8(1..30);
        let number = self.node(&format!("Constant<value_float = {number}.0>()"));
        let scale = if self.rng.bool() {
            let inverse = self.node(&format!("Reciprocal({size})"));
            self.node(&format!("Mul({inverse}, {number})"))
        } else {
            self.node(&format!("Div({number}, {size})"))
        };
        let scaled = self.node(&format!("Mul({size}, {scale})"));
        let rounding = ["Floor", "Ceil"][self.rng.usize(..2)];
        self.node(&format!("{rounding}({scaled})"))
    }

    /// A Loop that makes as many passes as an axis is long, up to two. Each pass appends the input
    /// to one value, and adds what its own nodes make of the input to another.
    fn repeat(&mut self, input: &Made, axis: usize) -> (String, Vec<Sizes>) {
        let [size, most] = [self.size(input, axis), self.list(&[2])];
        let passes = self.node(&format!("Min({size}, {most})"));
        let passes = self.node(&format!("Squeeze({passes})"));
        let zero = self.node("Constant<value_float = 0.0>()");
        let p = format!("{}{}_", self.prefix, self.lines.len());
        let mut body = Writer {
            prefix: format!("{p}v"),
            rng: self.rng.fork(),
            lines: Vec::new(),
            made: vec![input.clone()],
        };
        (0..3).for_each(|_| body.step());
        let (name, last) = (&input.name, &body.made[3].name);
        let free = vec!["?"; input.shape.len()].join(", ");
        let text = format!(
            "body (int64 {p}i, bool {p}on, float[{free}] {p}grown, float {p}sum) \
             => (bool {p}still, float[{free}] {p}longer, float {p}more) {{
                {}
                {p}still = Identity({p}on)
                {p}longer = Concat<axis = {axis}>({p}grown, {name})
                {p}sizes = Shape({p}longer)
                {p}floats = Cast<to = 1>({p}sizes)
                {p}bulk = ReduceSum<keepdims = 0>({p}floats)
                {p}top = ReduceMax<keepdims = 0>({last})
                {p}both = Add({p}top, {p}bulk)
                {p}more = Add({p}sum, {p}both)
            }}",
            body.lines.join("\n")
        );
        self.lines.push(format!(
            "{p}all, {p}total = Loop<body = {text}>({passes}, \"\", {name}, {zero})"
        ));
        let mut shape = input.shape.clone();
        shape[axis] = shape[axis].map(|size| size * (1 + size.min(2)));
        (format!("Add({p}all, {p}total)"), shape)
    }

    fn step(&mut self) {
        let newest = self.made.len().saturating_sub(3);
        let input = self.made[self.rng.usize(newest..self.made.len())].clone();
        let Made { name, shape } = &input;
        let axis = self.rng.usize(..shape.len());
        let mut new = shape.clone();
        let (call, shape) = match self.rng.u8(..17) {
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
                let other = self.alike(shape).name;
                let twin = self.node(&format!("Neg({other})"));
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
            11 | 12 => (format!("Add({name}, {})", self.alike(shape).name), new),
            13 => (
                format!("Add({name}, {})", self.scaled_size(&input, axis)),
                new,
            ),
            14 if self.prefix == "v" && shape[axis].iter().all(|&size| size < 9) => {
                self.repeat(&input, axis)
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

pub fn random_graph(seed: u64) -> String {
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
    let z = Made {
        name: "z".into(),
        ..x.clone()
    };
    let mut writer = Writer {
        prefix: "v".into(),
        rng: Rng::with_seed(seed),
        lines: Vec::new(),
        made: vec![w, z, x],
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
        "<ir_version: 10, opset_import: [\"\": 18]>\ng (float[batch, length, 4] x, \
         float[batch, length, 4] z) => ({}) \
         <float[2, 3] w = {{1.5, -2, 0, 7, 0.25, 3}}> {{\n{}\n}}",
        join(outputs, ", "),
        writer.lines.join("\n")
    )
}
