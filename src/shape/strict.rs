//! Sizes that a rewrite may rely on, because they hold for every input on which the model runs.
//!
//! The sizes on the screen take an axis to be at least 1 and a float to hold a size exactly. Here
//! they may not. Where 0 makes the exact size a matter of cases, it gets a symbol of its own, and
//! the same case always gets the same symbol.

use std::cell::RefCell;

use hashbrown::HashMap;

use super::dim::{Dim, Dims};
use super::fact::{Content, Fact, Shape};
use super::scalar::Scalar;
use crate::ir::{DType, Node, Type};
use crate::ops::{Binary, Family, Property, Standard, Unary};

/// A broadcast of more sizes than this is not recognised when it comes again.
const MAX_MEMBERS: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    /// The broadcast of these sizes, which are sorted.
    Broadcast(Vec<Dim>),
    /// An item of a Reshape's target, or the input's size where the item is 0.
    Target { item: Dim, copied: Dim },
    /// What a -1 comes to, from an input's sizes and the target's other sizes.
    Rest { given: Shape, asked: Shape },
}

#[derive(Default)]
pub struct Strict {
    symbols: RefCell<HashMap<Definition, Dim>>,
    definitions: RefCell<HashMap<Dim, Definition>>,
    /// For a symbol, a plainer size that it equals unless that size is 0.
    roots: RefCell<HashMap<Dim, Dim>>,
}

impl Strict {
    fn symbol(&self, d: &Dims, definition: Definition) -> Dim {
        if let Some(&symbol) = self.symbols.borrow().get(&definition) {
            return symbol;
        }
        let symbol = d.fresh();
        let (is_positive, root) = match &definition {
            Definition::Broadcast(members) => {
                let root = self.root(members[0]);
                let is_shared = members.iter().all(|&member| self.root(member) == root);
                (
                    members.iter().all(|&member| d.at_most(1, member)),
                    if is_shared { root } else { symbol },
                )
            }
            &Definition::Target { item, copied } => (d.at_most(1, copied), self.root(item)),
            Definition::Rest { .. } => (false, symbol),
        };
        if is_positive {
            d.assume_at_least(symbol, 1);
        }
        self.roots.borrow_mut().insert(symbol, root);
        self.symbols.borrow_mut().insert(definition.clone(), symbol);
        self.definitions.borrow_mut().insert(symbol, definition);
        symbol
    }

    fn root(&self, size: Dim) -> Dim {
        self.roots.borrow().get(&size).copied().unwrap_or(size)
    }

    /// Whether `size` is `other` wherever `other` is not 0.
    fn follows(&self, size: Dim, other: Dim) -> bool {
        let definitions = self.definitions.borrow();
        self.root(size) == other
            || matches!(definitions.get(&size), Some(&Definition::Target { item, .. }) if item == other)
    }

    /// The broadcast of two sizes, either of which may be 0 or 1.
    pub fn broadcast(&self, d: &Dims, left: Dim, right: Dim) -> Dim {
        if !left.is_known() || !right.is_known() {
            return Dim::UNKNOWN;
        }
        let members_of = |size| match self.definitions.borrow().get(&size) {
            Some(Definition::Broadcast(members)) => members.clone(),
            _ => vec![size],
        };
        // A broadcast with 0 is 0, and any other is the larger size.
        let absorbs = |size: Dim, other: Dim| {
            size == other
                || self.follows(other, size)
                || d.at_most(other, size) && d.at_most(d.min(size, 1), other)
        };
        if absorbs(left, right) {
            return left;
        }
        if absorbs(right, left) {
            return right;
        }
        let mut members = members_of(left);
        for size in members_of(right) {
            if !members.iter().any(|&member| absorbs(member, size)) {
                members.retain(|&member| !absorbs(size, member));
                members.push(size);
            }
        }
        members.sort_unstable();
        match *members {
            [only] => only,
            _ if members.len() > MAX_MEMBERS => Dim::UNKNOWN,
            _ => self.symbol(d, Definition::Broadcast(members)),
        }
    }

    /// The size that a Reshape gives an axis for `item`, where a 0 stands for `copied`.
    pub fn target(&self, d: &Dims, item: Dim, copied: Dim) -> Dim {
        if d.at_most(1, item) || is_zero_with(d, copied, item) {
            item
        } else if self.follows(copied, item) {
            copied
        } else if copied.is_known() {
            self.symbol(d, Definition::Target { item, copied })
        } else {
            Dim::UNKNOWN
        }
    }

    /// The size for a -1 with `allowzero`, which onnxruntime works out from the sizes on both sides
    /// that are not 0.
    pub fn rest(&self, d: &Dims, given: &[Dim], others: &[Dim]) -> Dim {
        let definition = Definition::Rest {
            given: given.into(),
            asked: others.into(),
        };
        let mut given = Shape::from(given);
        let mut asked = Shape::new();
        for &size in others {
            match given.iter().position(|&other| other == size) {
                Some(at) => _ = given.remove(at),
                None => asked.push(size),
            }
        }
        if given.iter().chain(&asked).all(|&size| d.at_most(1, size)) {
            d.floor_div(d.product(&given), d.product(&asked))
        } else if given.contains(&Dim::UNKNOWN) {
            Dim::UNKNOWN
        } else {
            self.symbol(d, definition)
        }
    }
}

/// Whether `size` is 0 wherever `other` is.
pub fn is_zero_with(d: &Dims, size: Dim, other: Dim) -> bool {
    size == other || d.exact_div(size, other).is_some() || d.at_most(size, other)
}

/// Whether every runtime computes the same bits for a result of this type.
pub fn is_reproducible(node: Node<'_>, dtype: DType) -> bool {
    let op = node.op();
    if !dtype.is_float() || op.family == Family::Constant {
        return true;
    }
    if op.family == Family::Movement && !op.has(Property::Converts) || op.has(Property::Clamps) {
        return true;
    }
    match (op.unary(), op.binary(), node.standard()) {
        (_, _, Some(Standard::Identity | Standard::Trilu | Standard::Where)) => true,
        (_, Some(Binary::Min | Binary::Max), _) => true,
        // A CPU computes 16-bit floats with 32 bits, and may not round between two nodes.
        _ if dtype.bits() < 32 => false,
        (Some(unary), ..) => !matches!(
            unary,
            Unary::Exp | Unary::Log | Unary::Sigmoid | Unary::Softplus | Unary::Tanh
        ),
        (_, Some(binary), _) => {
            binary != Binary::Pow && op.family != Family::Reduction && node.inputs().len() <= 2
        }
        (_, _, standard) => op.has(Property::Converts) || standard == Some(Standard::Range),
    }
}

/// Forgets the floats in a node's result that a runtime may round otherwise.
pub fn forget_rounded(node: Node<'_>, fact: &mut Fact) {
    let is_ratio = |element: &Scalar| matches!(element, Scalar::Ratio(..));
    let has_ratio = match &fact.content {
        Content::Elements(elements) => elements.iter().any(is_ratio),
        Content::Filled(element) => is_ratio(element),
        _ => return,
    };
    if has_ratio
        || fact
            .dtype
            .is_some_and(|dtype| !is_reproducible(node, dtype))
    {
        fact.content = Content::Unknown;
    }
}

/// A Loop of no passes gives its stacked results the sizes that the body declares.
pub fn allow_for_no_passes(d: &Dims, node: Node<'_>, outputs: &mut [Fact]) {
    let Some(body) = node.subgraphs().next() else {
        return;
    };
    let carried = node.inputs().len().saturating_sub(2);
    for (fact, item) in outputs.iter_mut().zip(body.outputs().skip(1)).skip(carried) {
        let Some((&count, sizes)) = fact.sizes().split_first() else {
            continue;
        };
        if d.at_most(1, count) {
            continue;
        }
        let agreed = |(&size, declared)| {
            if size == super::declared::fixed(declared) {
                size
            } else {
                Dim::UNKNOWN
            }
        };
        fact.shape = match item.declared_type().and_then(Type::shape) {
            Some(declared) if declared.len() == sizes.len() => {
                let sizes = sizes.iter().zip(declared).map(agreed);
                Some(Shape::from_iter([count].into_iter().chain(sizes)))
            }
            _ => None,
        };
    }
}

/// onnxruntime's Concat checks no size of an empty input. Off the joined axis, its result has the
/// sizes of the first input with elements, or else of the first.
pub fn joined_sizes(d: &Dims, inputs: &[&[Dim]], axis: usize, joined: &mut [Dim]) {
    let is_filled = |shape: &&&[Dim]| shape.iter().all(|&size| d.at_most(1, size));
    let filled = inputs.iter().find(is_filled);
    for (at, size) in joined.iter_mut().enumerate().filter(|&(at, _)| at != axis) {
        let mut candidates = inputs
            .iter()
            .enumerate()
            .filter(|&(slot, shape)| slot == 0 || !shape.contains(&Dim::ZERO));
        if let Some(&filled) = filled.and_then(|shape| shape.get(at)) {
            *size = filled;
        } else if candidates.any(|(_, shape)| shape.get(at) != Some(size)) {
            *size = Dim::UNKNOWN;
        }
    }
}
