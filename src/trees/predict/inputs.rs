//! How rows map onto the graph's inputs.

use super::column::Column;
use crate::base::error::{Error, Result};
use crate::base::index::count;
use crate::ir::{DType, Size, Type, ValueId};
use crate::loader::LoadedModel;
use crate::trees::pipeline::{Array, Cell, Program, Values};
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
        let trees_read = program
            .ensembles
            .iter()
            .map(|(_, ensemble)| ensemble.forest.width)
            .max()
            .unwrap_or(0);
        for input in model.main_graph().inputs() {
            let name = input.name();
            let found = model.shapes().type_of(input);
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
            let row = match row
                .iter()
                .map(|size| usize::try_from(size.fixed()?).ok())
                .collect()
            {
                Some(row) => row,
                None if only_input
                    && row.len() == 1
                    && input
                        .consumers()
                        .all(|(node, _)| crate::trees::ensemble::Ensemble::is_one(node)) =>
                {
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
            match batch {
                None => inputs.fixed_rows = Some(1),
                // A number that the user gave for a free axis binds nothing.
                Some(Size::Fixed(rows @ 1..))
                    if !row_wise
                        && input
                            .declared_type()
                            .and_then(Type::shape)
                            .and_then(<[Size]>::first)
                            == batch =>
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
        let targets: usize = program
            .ensembles
            .iter()
            .map(|(_, ensemble)| ensemble.head.targets)
            .sum();
        inputs.batch_rows = (BATCH_CELLS / width.max(trees_read).max(targets)).clamp(1, 4096);
        Ok(inputs)
    }

    pub fn shapes(&self, rows: usize) -> Vec<(ValueId, DType, Vec<usize>)> {
        let shape = |input: &Input| {
            input
                .has_batch_axis
                .then_some(rows)
                .into_iter()
                .chain(input.row.iter().copied())
                .collect()
        };
        self.list
            .iter()
            .map(|input| (input.id, input.dtype, shape(input)))
            .collect()
    }

    pub fn columns(&self, model: &LoadedModel, categories: Vec<Vec<Element>>) -> Vec<Column> {
        let names = self.list.iter().flat_map(|input| {
            let name = model.value(input.id).name();
            let width = count(&input.row);
            (0..width).map(move |at| {
                (
                    if width == 1 {
                        name.to_owned()
                    } else {
                        format!("{name}[{at}]")
                    },
                    input.dtype,
                )
            })
        });
        names
            .zip(categories)
            .map(|((name, dtype), categories)| Column::new(name, dtype, categories))
            .collect()
    }

    /// The inputs for a batch of `size` rows. Too few rows are repeated to fill it.
    pub fn arrays(&self, rows: &[Cell], size: usize) -> Values {
        let width = self.list.iter().map(|input| count(&input.row)).sum();
        let mut start = 0;
        let array = |(input, (id, dtype, shape)): (&Input, _)| {
            let columns = start..start + count(&input.row);
            start = columns.end;
            if columns.len() * size == rows.len() && columns.len() == width {
                return (id, Array::from_cells(dtype, shape, rows).into());
            }
            let cells = rows
                .chunks_exact(width)
                .cycle()
                .take(size)
                .flat_map(|row| &row[columns.clone()]);
            (id, Array::from_cells(dtype, shape, cells).into())
        };
        self.list.iter().zip(self.shapes(size)).map(array).collect()
    }
}
