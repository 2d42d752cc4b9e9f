//! Finds the weights that are worth quantising, and how their readers use them.

use hashbrown::HashSet;

use super::calibration::MAX_SCALED;
use super::matrix::{Matrix, extend_reaches, reach};
use crate::base::error::Result;
use crate::ir::{Attributes, Node, NodeId, Value};
use crate::ops::Standard::{Conv, Gather, Gemm, Identity, MatMul, Transpose};
use crate::ops::{Family, Property};
use crate::rewrite::builder::Known;

/// A smaller weight gains less than the nodes for its scales cost.
pub const MIN_ELEMENTS: usize = 1024;
/// A small filter is quantised too, so that it does not part a chain of integer kernels.
pub const MIN_FILTER_ELEMENTS: usize = 64;
/// Each row of a table has a scale of four bytes.
const MIN_TABLE_COLUMNS: usize = 16;
/// The stem holds at most this part of all filters.
const STEM_DIVISOR: usize = 400;
const MAX_MOVES: usize = 4;

/// Which axis of a product's weight is that of its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outputs {
    Rows,
    Columns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Product(Outputs),
    Lookup,
    Filter,
    /// It reaches a layer in another way, so it is only stored in integers.
    Other,
}

#[derive(Clone, Copy)]
pub struct Reader<'m> {
    pub node: Node<'m>,
    pub slot: usize,
    pub role: Role,
}

pub struct Weight<'m> {
    pub value: Value<'m>,
    pub matrix: Matrix<'m>,
    /// All that read it. Their roles are the same, but that a table may be a product's weight too.
    pub readers: Vec<Reader<'m>>,
    /// The largest magnitude that each input channel of a product meets.
    pub input_reaches: Vec<f32>,
}

impl<'m> Weight<'m> {
    pub fn outputs(&self) -> Outputs {
        match self.readers[0].role {
            Role::Product(outputs) => outputs,
            _ => Outputs::Rows,
        }
    }

    /// The counts of the input and the output channels.
    pub fn channels(&self) -> (usize, usize) {
        match self.outputs() {
            Outputs::Rows => (self.matrix.columns, self.matrix.rows),
            Outputs::Columns => (self.matrix.rows, self.matrix.columns),
        }
    }

    pub fn is_table(&self) -> bool {
        self.readers
            .iter()
            .any(|reader| reader.role == Role::Lookup)
    }

    /// The values that are multiplied by it, and have their channels last.
    pub fn product_inputs(&self) -> impl Iterator<Item = Value<'m>> {
        let products = self
            .readers
            .iter()
            .filter(|it| matches!(it.role, Role::Product(_)));
        products.filter_map(|reader| reader.node.input_at(0))
    }
}

/// In the file's order. One that holds a mask's fill is left out, and so is a network's stem.
pub fn find<'m>(known: &Known<'m>) -> Result<Vec<Weight<'m>>> {
    let mut weights = Vec::new();
    for (value, _) in known.model.weights() {
        let Some(mut weight) = unread(known, value) else {
            continue;
        };
        let (outputs, mut reaches) = (weight.outputs(), Vec::new());
        weight.matrix.for_each_row(|_, row| {
            if outputs == Outputs::Columns {
                reaches.push(reach(row));
            } else {
                extend_reaches(&mut reaches, row);
            }
            Ok(())
        })?;
        if reach(&reaches) < MAX_SCALED {
            weight.input_reaches = reaches;
            weights.push(weight);
        }
    }
    drop_stem(&mut weights);
    Ok(weights)
}

/// The first convolutions have few channels, so that they gain least from integers and lose most.
fn drop_stem(weights: &mut Vec<Weight<'_>>) {
    let filters = weights
        .iter()
        .filter(|weight| weight.readers[0].role == Role::Filter);
    let mut filters: Vec<_> = filters
        .map(|weight| (weight.readers[0].node.id(), weight.matrix.count()))
        .collect();
    filters.sort_unstable();
    let mut left = filters.iter().map(|(_, count)| count).sum::<usize>() / STEM_DIVISOR;
    let fits = |&(node, count): &(NodeId, usize)| {
        left = left.checked_sub(count)?;
        Some(node)
    };
    let stem: HashSet<_> = filters.iter().map_while(fits).collect();
    weights.retain(|weight| !stem.contains(&weight.readers[0].node.id()));
}

fn unread<'m>(known: &Known<'m>, value: Value<'m>) -> Option<Weight<'m>> {
    let tensor = known
        .constant(value)
        .filter(|tensor| tensor.dims().len() >= 2)?;
    let mut readers = Vec::new();
    let is_plain = add_readers(
        value,
        tensor.dims().len(),
        Outputs::Columns,
        MAX_MOVES,
        &mut readers,
    );
    let as_product = |reader: &Reader<'_>| match reader.role {
        Role::Lookup => Role::Product(Outputs::Rows),
        role => role,
    };
    let first = readers.first().map(as_product);
    if !is_plain
        || readers
            .iter()
            .any(|reader| Some(as_product(reader)) != first)
    {
        if !feeds_only_layers(value, MAX_MOVES) {
            return None;
        }
        let role = Role::Other;
        readers = value
            .consumers()
            .map(|(node, slot)| Reader { node, slot, role })
            .collect();
    }
    let first = readers.first()?;
    let (row_axes, least) = match first.role {
        Role::Filter => (1, MIN_FILTER_ELEMENTS),
        _ if first.node.is(Property::Convolves) => (1, MIN_ELEMENTS),
        _ => (tensor.dims().len() - 1, MIN_ELEMENTS),
    };
    let matrix = Matrix::of(tensor, row_axes).filter(|matrix| matrix.count() >= least)?;
    let has_short_rows =
        matches!(first.role, Role::Lookup | Role::Other) && matrix.columns < MIN_TABLE_COLUMNS;
    (!has_short_rows).then_some(Weight {
        value,
        matrix,
        readers,
        input_reaches: Vec::new(),
    })
}

/// Whether all readers are products, lookups or convolutions. `last` is what the stored tensor
/// has along the value's last axis.
fn add_readers<'m>(
    value: Value<'m>,
    rank: usize,
    last: Outputs,
    moves: usize,
    readers: &mut Vec<Reader<'m>>,
) -> bool {
    let first = if last == Outputs::Rows {
        Outputs::Columns
    } else {
        Outputs::Rows
    };
    let mut add = |node: Node<'m>, slot| {
        let role = match (node.standard(), slot) {
            (Some(MatMul), 1) if rank == 2 => Role::Product(last),
            (Some(Gemm), 1) if rank == 2 && !node.flag("transA") => {
                Role::Product(if node.flag("transB") { first } else { last })
            }
            (Some(Gather), 0)
                if rank == 2 && first == Outputs::Rows && node.int_or("axis", 0) == 0 =>
            {
                Role::Lookup
            }
            (Some(Conv), 1) if rank > 2 => Role::Filter,
            (Some(operator @ (Identity | Transpose)), 0) if moves > 0 => {
                let swaps = operator == Transpose && node.ints("perm") != Some(&[0, 1]);
                let last = if swaps { first } else { last };
                return (rank == 2 || !swaps)
                    && node
                        .writes()
                        .all(|result| add_readers(result, rank, last, moves - 1, readers));
            }
            _ => return false,
        };
        readers.push(Reader { node, slot, role });
        true
    };
    !value.is_output() && value.consumers().all(|(node, slot)| add(node, slot))
}

/// Anchors, masks and positions are large constants too, and must stay exact.
fn feeds_only_layers(value: Value<'_>, moves: usize) -> bool {
    let takes = |(node, slot): (Node<'_>, usize)| match node.op().family {
        _ if !node.op().reads_elements(slot) => true,
        Family::Layer => slot < 2 + usize::from(node.is(Property::Recurs)),
        _ if node.is(Property::LooksUp) => moves == MAX_MOVES && value.consumers().len() > 1,
        family if family == Family::Movement || node.is(Property::Forwards) => {
            slot == 0
                && moves > 0
                && node
                    .writes()
                    .all(|result| feeds_only_layers(result, moves - 1))
        }
        _ => false,
    };
    !value.is_output() && value.consumers().all(takes)
}
