//! Short ways to add the nodes and constants that rewrites need most.

use super::Site;
use crate::formats::onnx::encode::NewAttribute::{Int, Ints};
use crate::ir::DType;
use crate::ops::Standard::{self, *};
use crate::rewrite::plan::Wire;
use crate::weights::Array;

impl Site<'_, '_> {
    pub fn op(&self, operator: Standard, inputs: &[Wire]) -> Wire {
        self.op_with(operator, inputs, [])
    }

    /// A node with the attribute `axis`.
    pub fn op_along(&self, operator: Standard, inputs: &[Wire], axis: i64) -> Wire {
        self.op_with(operator, inputs, [("axis", Int(axis))])
    }

    pub fn ints(&self, items: &[i64]) -> Wire {
        self.constant(Array::of_integers(
            DType::Int64,
            vec![items.len() as i64],
            items,
        ))
    }

    pub fn int(&self, value: i64) -> Wire {
        self.constant(Array::of_integers(DType::Int64, Vec::new(), &[value]))
    }

    pub fn numbers(&self, dtype: DType, dims: Vec<i64>, numbers: &[f64]) -> Wire {
        match Array::of_numbers(dtype, dims.clone(), numbers.iter().copied()) {
            Some(array) => self.constant(array),
            None => self.cast(self.numbers(DType::Float64, dims, numbers), dtype),
        }
    }

    pub fn number(&self, dtype: DType, value: f64) -> Wire {
        self.numbers(dtype, Vec::new(), &[value])
    }

    pub fn cast(&self, x: Wire, to: DType) -> Wire {
        self.op_with(Cast, &[x], [("to", Int(to.onnx_code().into()))])
    }

    /// A Cast, if the types differ.
    pub fn convert(&self, x: Wire, from: DType, to: DType) -> Wire {
        if from == to { x } else { self.cast(x, to) }
    }

    pub fn reshape(&self, x: Wire, target: &[i64]) -> Wire {
        self.op(Reshape, &[x, self.ints(target)])
    }

    pub fn transpose(&self, x: Wire, perm: &[usize]) -> Wire {
        if perm.is_sorted() {
            return x;
        }
        let perm = perm.iter().map(|&axis| axis as i64).collect();
        self.op_with(Transpose, &[x], [("perm", Ints(perm))])
    }

    /// The other axes keep their order.
    pub fn move_axis(&self, x: Wire, rank: usize, from: usize, to: usize) -> Wire {
        let mut perm: Vec<_> = (0..rank).filter(|&axis| axis != from).collect();
        perm.insert(to, from);
        self.transpose(x, &perm)
    }

    pub fn unsqueeze(&self, x: Wire, axes: &[i64]) -> Wire {
        if axes.is_empty() {
            return x;
        }
        self.op_with(Unsqueeze, &[x], [("axes", Ints(axes.into()))])
    }

    pub fn squeeze(&self, x: Wire, axes: &[i64]) -> Wire {
        if axes.is_empty() {
            return x;
        }
        self.op_with(Squeeze, &[x], [("axes", Ints(axes.into()))])
    }

    /// The axes stay, with the size 1.
    pub fn reduce(&self, operator: Standard, x: Wire, axes: &[i64]) -> Wire {
        self.op_with(operator, &[x], [("axes", Ints(axes.into()))])
    }

    pub fn slice(&self, x: Wire, axis: i64, start: i64, end: i64) -> Wire {
        let bounds = [("starts", start), ("ends", end), ("axes", axis)];
        self.op_with(
            Slice,
            &[x],
            bounds.map(|(name, item)| (name, Ints(vec![item]))),
        )
    }

    pub fn slice_by(&self, x: Wire, axis: i64, [start, end, step]: [i64; 3]) -> Wire {
        let [start, end, axis, step] = [start, end, axis, step].map(|item| self.ints(&[item]));
        self.op(Slice, &[x, start, end, axis, step])
    }

    /// Joins lists of integers, in a constant if they all are.
    pub fn join(&self, lists: &[Wire]) -> Wire {
        let known: Option<Vec<_>> = lists.iter().map(|&list| self.integers_in(list)).collect();
        match (known, lists) {
            (Some(known), _) => self.ints(&known.concat()),
            (None, &[only]) => only,
            (None, _) => self.op_along(Concat, lists, 0),
        }
    }

    /// The items at these places in a list of integers, in a constant if that is one.
    pub fn pick(&self, list: Wire, places: &[usize]) -> Wire {
        let picked = |all: Vec<i64>| places.iter().map(|&at| all.get(at).copied()).collect();
        if let Some::<Vec<i64>>(items) = self.integers_in(list).and_then(picked) {
            return self.ints(&items);
        }
        let places: Vec<_> = places.iter().map(|&at| at as i64).collect();
        self.op(Gather, &[list, self.ints(&places)])
    }

    /// The size of an axis, as a scalar.
    pub fn size(&self, x: Wire, axis: i64) -> Wire {
        self.op(Gather, &[self.op(Shape, &[x]), self.int(axis)])
    }

    /// 0, 1, and so on, up to a scalar.
    pub fn count_to(&self, end: Wire) -> Wire {
        self.op(Range, &[self.int(0), end, self.int(1)])
    }
}
