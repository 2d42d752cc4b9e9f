//! How rows map onto the graph's inputs.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::column::{Categories, Column};
use crate::base::error::{Error, Result};
use crate::base::index::count;
use crate::ir::{DType, Size, Type, Value, ValueId};
use crate::kernels::{Cell, Grouping, WideArray};
use crate::loader::LoadedModel;
use crate::trees::ensemble::Ensemble;
use crate::trees::pipeline::{Feed, Program, Values, vocabulary};
use crate::weights::Element;

const MAX_COLUMNS: usize = 1 << 20;
/// About how many numbers the widest step of one batch should hold.
const BATCH_CELLS: usize = 1 << 19;

struct Input {
    id: ValueId,
    dtype: DType,
    /// The shape of one row.
    row: Vec<usize>,
    has_batch_axis: bool,
    grouping: Grouping,
}

impl Input {
    /// A map has a column for each key that is read from it.
    fn of_map(input: Value<'_>, entry: &Type) -> Result<Self> {
        let mut keys = Vec::new();
        for (node, _) in input.consumers() {
            keys.extend(vocabulary(node)?);
        }
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        let (Some(dtype), [_, ..]) = (entry.dtype(), &keys[..]) else {
            return Err(Error::unsupported(format!(
                "the input {} is a map whose keys no node lists",
                input.name()
            )));
        };
        Ok(Self {
            id: input.id(),
            dtype,
            row: vec![keys.len()],
            has_batch_axis: true,
            grouping: Grouping::Keys(keys.into()),
        })
    }
}

pub struct Inputs {
    list: Vec<Input>,
    /// The only batch size that the graph is known to work at.
    pub fixed_rows: Option<usize>,
    pub batch_rows: usize,
    pub open_width: bool,
}

impl Inputs {
    pub fn of(model: &LoadedModel, program: &Program) -> Result<Self> {
        let mut inputs = Self {
            list: Vec::new(),
            fixed_rows: None,
            batch_rows: 1,
            open_width: false,
        };
        let only_input = model.main_graph().inputs().count() == 1;
        let row_wise = program.is_row_wise(model);
        let ensembles = || program.ensembles.iter().map(|(_, ensemble)| ensemble);
        let trees_read = ensembles().map(|one| one.forest.width).max().unwrap_or(0);
        for input in model.main_graph().inputs() {
            let name = input.name();
            let found = model.shapes().type_of(input);
            if let Type::Map(_, entry) = &found {
                inputs.list.push(Input::of_map(input, entry)?);
                // A graph takes one map at a time.
                inputs.fixed_rows = inputs.fixed_rows.or((!row_wise).then_some(1));
                continue;
            }
            let dtype = found
                .dtype()
                .filter(|dtype| matches!(found, Type::Tensor(_)) && !dtype.is_complex());
            let dtype = dtype.ok_or_else(|| {
                Error::unsupported(format!(
                    "the input {name} is {found}, which cannot be typed as a row"
                ))
            })?;
            let (batch, row) = match found.shape() {
                None => (Some(&Size::Unknown), &[Size::Unknown][..]),
                Some(row @ [Size::Fixed(2..)]) if only_input => (None, row),
                Some(shape) => (shape.first(), shape.get(1..).unwrap_or_default()),
            };
            let sizes = row.iter().map(|size| usize::try_from(size.fixed()?).ok());
            let feeds_only_trees = || input.consumers().all(|(node, _)| Ensemble::is_one(node));
            let row = match sizes.collect() {
                Some(row) => row,
                None if only_input && row.len() == 1 && feeds_only_trees() => {
                    inputs.open_width = true;
                    vec![trees_read.max(1)]
                }
                None => {
                    return Err(Error::input(format!(
                        "the input {name} has no fixed width; give one, as in --shape \
                         '{name}=[1,30]'"
                    )));
                }
            };
            let declared = input.declared_type().and_then(Type::shape);
            match batch {
                None => inputs.fixed_rows = Some(1),
                // A number that the user gave for a free axis binds nothing.
                Some(Size::Fixed(rows @ 1..))
                    if !row_wise && declared.and_then(<[Size]>::first) == batch =>
                {
                    inputs.fixed_rows = inputs.fixed_rows.or(usize::try_from(*rows).ok());
                }
                Some(_) => {}
            }
            inputs.list.push(Input {
                id: input.id(),
                dtype,
                row,
                has_batch_axis: batch.is_some(),
                grouping: Grouping::Plain,
            });
        }
        let width = inputs.list.iter().fold(0_usize, |width, input| {
            width.saturating_add(count(&input.row))
        });
        if !(1..=MAX_COLUMNS).contains(&width.saturating_mul(inputs.fixed_rows.unwrap_or(1))) {
            return Err(Error::limit(format!(
                "predictions take from 1 to {MAX_COLUMNS} columns, counting each row of a fixed \
                 batch"
            )));
        }
        let targets: usize = ensembles().map(|one| one.head.targets).sum();
        inputs.batch_rows = (BATCH_CELLS / width.max(trees_read).max(targets)).clamp(1, 4096);
        Ok(inputs)
    }

    /// Makes batches smaller if a step between the inputs and the trees is wider than both.
    pub fn fit_batch_to(&mut self, widest_row: usize) {
        self.batch_rows = self.batch_rows.min(BATCH_CELLS / widest_row.max(1)).max(1);
    }

    pub fn feeds(&self, rows: usize) -> Vec<Feed> {
        let feed = |input: &Input| {
            let batch = input.has_batch_axis.then_some(rows);
            Feed {
                id: input.id,
                dtype: input.dtype,
                shape: batch.into_iter().chain(input.row.iter().copied()).collect(),
                grouping: input.grouping.clone(),
            }
        };
        self.list.iter().map(feed).collect()
    }

    pub fn columns(&self, model: &LoadedModel, categories: Vec<Arc<[Element]>>) -> Vec<Column> {
        // Columns that go through one encoder share its table.
        let mut tables = HashMap::new();
        let mut categories = categories.iter().map(|list| {
            let table = tables.entry(Arc::as_ptr(list));
            Arc::clone(table.or_insert_with(|| Categories::new(list.clone()).into()))
        });
        let mut columns = Vec::new();
        for input in &self.list {
            let name = model.value(input.id).name();
            let width = count(&input.row);
            for (at, categories) in (0..width).zip(&mut categories) {
                columns.push(match &input.grouping {
                    Grouping::Keys(keys) => {
                        Column::of_key(keys[at].clone(), input.dtype, categories)
                    }
                    _ if width == 1 => Column::new(name.into(), input.dtype, categories),
                    _ => Column::new(format!("{name}[{at}]"), input.dtype, categories),
                });
            }
        }
        columns
    }

    /// The inputs for a batch of `size` rows. Too few rows are repeated to fill it.
    pub fn arrays(&self, rows: &[Cell], size: usize) -> Values {
        let width = self.list.iter().map(|input| count(&input.row)).sum();
        let mut start = 0;
        let array = |(input, feed): (&Input, Feed)| {
            let columns = start..start + count(&input.row);
            start = columns.end;
            let array = if columns.len() * size == rows.len() && columns.len() == width {
                WideArray::from_cells(feed.dtype, feed.shape, rows)
            } else {
                let filled = rows.chunks_exact(width).cycle().take(size);
                let cells = filled.flat_map(|row| &row[columns.clone()]);
                WideArray::from_cells(feed.dtype, feed.shape, cells)
            };
            (feed.id, array.grouped(feed.grouping).into())
        };
        self.list.iter().zip(self.feeds(size)).map(array).collect()
    }
}
